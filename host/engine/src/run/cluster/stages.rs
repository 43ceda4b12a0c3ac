//! Has the driver run a job's stages, and adds up what its tasks report.

use super::driver::Driver;
use super::frames::{self, ABORTED, ALIVE, BLOCK, END, FAILURE, JOB, PASSED, REPORT, STAGE};
use super::messages::{Failure, Report};
use super::shipping::JobBundle;
use crate::output::Attempted;
use crate::plan::Plan;
use crate::run::bad_records::{BadRecord, BadRecords};
use anyhow::{Result, anyhow, ensure};
use millrace_job::UsageError;
use millrace_shuffle::KeySample;
use std::collections::BTreeMap;
use std::time::Duration;

/// How long Spark may take to start a first task before the user is told.
const QUIET_START: Duration = Duration::from_secs(30);

pub struct Stages<'a> {
    driver: &'a mut Driver,
    plan: &'a Plan,
    shipment: JobBundle,
    bad: &'a BadRecords<'a>,
    files: Vec<Attempted>,
    sample: KeySample,
}

/// How far one stage has got.
struct Progress {
    name: &'static str,
    /// For each task: whether it has succeeded.
    ended: Vec<bool>,
    /// The bytes of blocks that its tasks have made.
    shuffled: u64,
}

impl<'a> Stages<'a> {
    pub fn new(driver: &'a mut Driver, plan: &'a Plan, shipment: JobBundle, bad: &'a BadRecords<'a>) -> Self {
        let sample = KeySample::new(plan.reduce.as_ref().map_or(1, |reduce| reduce.tasks));
        Self { driver, plan, shipment, bad, files: Vec::new(), sample }
    }

    /// Returns the files of the attempts that count.
    pub fn run(mut self) -> Result<Vec<Attempted>> {
        let (maps, writers, reduce) = (self.shipment.tasks.len(), self.shipment.job.writers, self.plan.reduce.as_ref());
        if let Some(reduce) = reduce.filter(|_| self.shipment.job.cuts.is_none()) {
            self.run_stages(&[("sample", maps)])?;
            self.shipment.job.cuts = Some(reduce.cuts(std::mem::replace(&mut self.sample, KeySample::new(1))));
        }
        let stages = [("map", maps), ("reduce", self.plan.get_reduce_task_count().unwrap_or(0)), ("write", writers)];
        self.run_stages(&Vec::from_iter(stages.into_iter().filter(|(_, tasks)| *tasks > 0))).map(|()| self.files)
    }

    fn submit(&mut self, stages: &[(&'static str, usize)]) -> Result<()> {
        self.driver.send(JOB, 0, &postcard::to_vec(&self.shipment.job)?);
        for (number, task) in self.shipment.tasks.iter().enumerate() {
            self.driver.send(BLOCK, number, &postcard::to_vec(task)?);
        }
        for (name, tasks) in stages {
            // What mappers emit to named outputs has nothing to do in the reduce stage.
            if *name == "reduce" && self.plan.outputs.len() > 1 {
                self.driver.send(PASSED, self.shipment.job.writers, &[]);
            }
            self.driver.send(STAGE, *tasks, &[]);
        }
        self.driver.send(END, 0, &[]);
        Ok(())
    }

    fn run_stages(&mut self, stages: &[(&'static str, usize)]) -> Result<()> {
        self.submit(stages)?;
        let progress =
            |(name, tasks): &(&'static str, usize)| Progress { name, ended: vec![false; *tasks], shuffled: 0 };
        let (mut stages, stats): (Vec<_>, _) = (stages.iter().map(progress).collect(), &self.plan.env.stats);
        stats.begin(stages[0].name, self.plan.input_bytes);
        let (mut failures, mut timeout, mut left) = (BTreeMap::new(), QUIET_START, stages[0].ended.len());
        loop {
            let Some(frames::Frame { kind, bytes }) =
                self.driver.next(std::mem::replace(&mut timeout, Duration::MAX))?
            else {
                (self.plan.env.print_message)(&format!(
                    "waiting for Spark to give the job an executor{}",
                    self.driver.log_tail()
                ));
                continue;
            };
            match kind {
                REPORT => {
                    let report: Report = postcard::from_bytes(&bytes)?;
                    let stage = report.stage;
                    failures.remove(&(stage, report.task));
                    if !std::mem::replace(&mut stages[stage].ended[report.task], true) {
                        stages[stage].shuffled += report.shuffled[1];
                        self.take(report)?;
                        left -= 1;
                    }
                    if let Some(next) = stages.get(stage + 1).filter(|_| left == 0) {
                        stats.begin(next.name, stages[stage].shuffled);
                        left = next.ended.len();
                    }
                }
                FAILURE => {
                    let failure: Failure = postcard::from_bytes(&bytes)?;
                    if stages.get(failure.stage).is_some_and(|stage| stage.ended.get(failure.task) == Some(&false)) {
                        failures.insert((failure.stage, failure.task), failure);
                    }
                }
                ABORTED => {
                    let reason = String::from_utf8_lossy(&bytes);
                    let given_up = || anyhow!("Spark gave the job up: {}", reason.lines().next().unwrap_or_default());
                    let first = failures.values().find(|failure| failure.is_final).or(failures.values().next());
                    return Err(first.map_or_else(given_up, |failure| self.error(failure)));
                }
                ALIVE => continue,
                _ => {
                    let all_ended = stages.iter().flat_map(|stage| &stage.ended).all(|ended| *ended);
                    ensure!(all_ended, "Spark ended the job without a report from each task{}", self.driver.log_tail());
                    return Ok(());
                }
            }
            // As in a local job, the error is the first in task order.
            let is_first = |failure: &&Failure| stages[failure.stage].ended[..failure.task].iter().all(|ended| *ended);
            if let Some(failure) = failures.values().find(|failure| failure.is_final).filter(is_first) {
                return Err(self.error(failure));
            }
        }
    }

    fn take(&mut self, report: Report) -> Result<()> {
        let (stats, mapped) =
            (&self.plan.env.stats, self.shipment.tasks.get(report.task).filter(|_| report.stage == 0));
        stats.progress.add(mapped.map_or(report.shuffled[0], |task| {
            self.plan.splits[task.splits()].iter().map(|split| self.plan.split_bytes(split)).sum()
        }));
        if let Some(sample) = report.sample {
            self.sample.merge(sample);
            return Ok(());
        }
        self.repeat(&report.said);
        stats.counts().into_iter().zip(report.counts).for_each(|(count, more)| _ = count.add(more));
        report.counters.iter().try_for_each(|(name, amount)| stats.count(name, *amount))?;
        self.files.extend(report.files);
        let first = mapped.map_or(0, |task| task.splits().start);
        report.bad.into_iter().try_for_each(|record| {
            let record = BadRecord { split: first + record.split, ..record };
            record.replay(self.plan, |record| self.bad.add(record, 0))
        })
    }

    /// A plugin's lines keep to its allowance for the whole job.
    fn repeat(&self, lines: &[String]) {
        for line in lines {
            let own = self.plan.plugins.iter().find_map(|plugin| Some((plugin, plugin.log.own_line(line)?)));
            own.map_or_else(|| (self.plan.env.print_message)(line), |(plugin, line)| plugin.log.line(line.as_bytes()));
        }
    }

    fn error(&self, failure: &Failure) -> anyhow::Error {
        self.repeat(&failure.said);
        if failure.is_usage_error {
            UsageError(failure.message.clone()).into()
        } else {
            anyhow!(failure.message.clone())
        }
    }
}
