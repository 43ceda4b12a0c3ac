//! `host task`: one attempt at one task, for a Spark executor, which is on its standard input and output.

use super::frames::{self, ALIVE, BLOCK, END, FAILURE, Frame, JOB, REPORT};
use super::messages::{Failure, MapTask, Report, SharedJob};
use crate::output::{Attempt, Destination, OutputDirectory, Preview};
use crate::plan::Plan;
use crate::run::bad_records::BadRecords;
use crate::run::feed::Partitions;
use crate::run::job::Running;
use crate::run::map;
use crate::session::Session;
use anyhow::{Context, Result, bail, ensure};
use millrace_job::{Job, LimitSettings, Limits, UsageError};
use millrace_runtime::{PluginError, Wasm};
use millrace_shuffle::Shuffle;
use millrace_system::Count;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsFd;
use std::path::PathBuf;

/// What the executor says of one task.
pub struct TaskSettings {
    pub stage_index: usize,
    pub task_index: usize,
    pub core_count: u64,
    /// Where the executor has put the shipped files.
    pub files: PathBuf,
    pub temp_dir: PathBuf,
}

/// One attempt at one task.
pub struct ClusterTask {
    settings: TaskSettings,
    job: SharedJob,
    executor: Executor,
}

/// The executor's two pipes.
struct Executor {
    input: Mutex<File>,
    output: Mutex<File>,
    /// The bytes of blocks that have come and gone.
    shuffled: [Count; 2],
}

impl Executor {
    fn new() -> Result<Self> {
        let [input, output] = [std::io::stdin().as_fd(), std::io::stdout().as_fd()].map(|pipe| {
            // A whole block then fits, and the two sides need not take turns.
            _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
            pipe.try_clone_to_owned().map(File::from)
        });
        Ok(Self { input: input?.into(), output: output?.into(), shuffled: Default::default() })
    }

    /// Reads a frame of this kind. False at the end of the task's input.
    fn receive(&self, kind: u8, frame: &mut Frame) -> Result<bool> {
        let is_there = frame.read(&mut *self.input.lock())?;
        ensure!(is_there && [kind, END].contains(&frame.kind), "`host task` is for Spark's executors to run");
        Ok(frame.kind == kind)
    }

    fn send(&self, kind: u8, number: usize, bytes: &[u8]) -> Result<()> {
        frames::write(&mut *self.output.lock(), kind, number, bytes).context("the executor has gone")
    }

    fn send_block(&self, partition: usize, block: &[u8]) -> Result<()> {
        self.shuffled[1].add(block.len());
        self.send(BLOCK, partition, block)
    }

    /// Puts all of the task's input in a shuffle. `sources` gives this process's numbers for those of a block's note.
    fn receive_blocks(
        &self,
        shuffle: &Shuffle,
        tasks: usize,
        sources: impl Fn(&[u8]) -> Result<Vec<u16>>,
    ) -> Result<()> {
        let (mut importer, mut frame) = (shuffle.importer(tasks, sources), Frame::default());
        while self.receive(BLOCK, &mut frame)? {
            self.shuffled[0].add(frame.bytes.len());
            importer.push(&frame.bytes)?;
        }
        importer.finish()
    }
}

impl ClusterTask {
    /// Reads the job's description from the executor.
    pub fn receive(settings: TaskSettings) -> Result<Self> {
        let executor = Executor::new()?;
        let mut frame = Frame::default();
        executor.receive(JOB, &mut frame)?;
        Ok(Self { settings, job: postcard::from_bytes(&frame.bytes)?, executor })
    }

    /// The environment variables and current directory of the process that started the job.
    pub fn get_driver_environment(&self) -> (&[(String, String)], &OsStr) {
        (&self.job.variables, &self.job.current_dir)
    }

    /// Fails once the executor has gone.
    pub fn send_heartbeat(&self) -> Result<()> {
        self.executor.send(ALIVE, 0, &[])
    }

    /// Tells the executor the `result` of [`run`](Self::run), and the lines that were printed. Returns its error.
    pub fn send_result(&self, result: Result<Report>, said: Vec<String>) -> Result<()> {
        let stage = self.settings.stage_index;
        let task = self.settings.task_index;
        let error = match result {
            Ok(report) => {
                return self.executor.send(REPORT, 0, &postcard::to_vec(&Report { stage, task, said, ..report })?);
            }
            Err(error) => error,
        };
        let is_usage_error = error.is::<UsageError>();
        let is_final = is_usage_error || error.is::<PluginError>();
        let failure = Failure { stage, task, message: format!("{error:#}"), is_final, is_usage_error, said };
        self.executor.send(FAILURE, 0, &postcard::to_vec(&failure)?).and(Err(error))
    }

    /// By default a task has its cores' share of what a local job would have.
    pub fn get_limits(&self) -> Limits {
        let set = &self.job.limits;
        let machine = LimitSettings::default().over(&LimitSettings::default());
        let memory =
            machine.memory as u64 * self.settings.core_count / (machine.threads as u64).max(self.settings.core_count);
        let own = LimitSettings {
            threads: Some(set.threads.unwrap_or(self.settings.core_count).min(self.settings.core_count)),
            memory: Some(set.memory.unwrap_or(memory)),
            temp_dir: Some(self.settings.temp_dir.clone()),
            ..LimitSettings::default()
        };
        own.over(set)
    }

    fn plan(&self, session: &Session, share: MapTask) -> Result<Plan> {
        let shared = &self.job;
        let mut plugins = HashMap::new();
        for (name, file) in &shared.plugins {
            let bytes =
                std::fs::read(self.settings.files.join(file)).with_context(|| format!("the executor lacks {file}"))?;
            plugins.insert(
                name.clone(),
                Wasm { name: millrace_registry::redact_url_query(name).into(), path: None, bytes: bytes.into() },
            );
        }
        let job = Job::defined(&shared.definition, |path| {
            Some(self.settings.files.join(shared.lookups.get(path)?).to_str()?.into())
        })?;
        let destination = match &shared.cuts {
            // The pass that samples keys writes nothing.
            None => Destination::Step(Some(Preview { max_records: u64::MAX, is_sampled: false })),
            Some(_) if shared.definition.is_step => Destination::Step(None),
            Some(_) => Destination::Directory(OutputDirectory::new(shared.stage.output(), job.output.overwrite.value)?),
        };
        let mut plan =
            Plan::shared(job, session, destination, &shared.map_pipelines, &shared.estimated_sizes, &plugins)?;
        if let Some(progress) = &shared.query_progress {
            plan = plan.plan_next_stage(progress, Some(&self.settings.temp_dir))?;
        }
        plan.restrict_to(share);
        Ok(plan)
    }

    /// Does the task's work, exchanging blocks with the executor.
    pub fn run(&self, session: &Session) -> Result<Report> {
        let Self { job, executor, .. } = self;
        let env = &session.env;
        let mut frame = Frame::default();
        let is_map = self.settings.stage_index == 0 && executor.receive(BLOCK, &mut frame)?;
        let plan =
            &self.plan(session, if is_map { postcard::from_bytes(&frame.bytes)? } else { MapTask::default() })?;
        let reduce_task_count = plan.get_reduce_task_count().filter(|_| self.settings.stage_index < 2);
        let expected_bytes = match reduce_task_count {
            _ if is_map => plan.expected_bytes(),
            Some(task_count) => job.expected_bytes / task_count as u64,
            None => job.expected_bytes / job.writers.max(1) as u64,
        };
        if let Err(reason) = plan.files().try_for_each(|file| file.check_unchanged()) {
            bail!(
                "{reason:#}\n  executors must see local files as this machine does; or use hdfs:// or s3://, and `--shared-dir`"
            );
        }
        *env.seed.lock() = Some(job.seed);
        let (attempt, bad, cuts) = (Attempt::new(&job.stage)?, BadRecords::new(plan), job.cuts.as_deref());
        let mut running = Running::new(plan, attempt.target(), &self.settings.temp_dir, expected_bytes, &bad);
        running.outputs.joins_parts = job.joins_parts;
        let mut sample = None;

        // The partition of the next stage that the first writer has.
        let first_writer = match reduce_task_count.zip(running.shuffle.as_ref()) {
            shuffle if is_map => {
                shuffle.iter().filter(|_| cuts.is_none()).for_each(|(_, shuffle)| shuffle.discard());
                let phase = running.map_phase();
                map::run(&phase)?;
                phase.write_empty_result()?;
                sample = cuts.is_none().then(|| phase.take_sample());
                if let Some(((_, shuffle), cuts)) = shuffle.zip(cuts) {
                    let partition = |key: &[u8]| match &plan.reduce {
                        Some(reduce) => Partitions { reduce, cuts }.of(key),
                        None => plan.stage.as_ref().map_or(0, |stage| stage.get_partition(key)),
                    };
                    shuffle.export(self.settings.task_index, &[], partition, |task, block| {
                        executor.send_block(task, block)
                    })?;
                }
                Some(reduce_task_count.unwrap_or(0))
            }
            Some((_, shuffle)) => {
                executor.receive_blocks(shuffle, job.map_tasks, |_| Ok(Vec::new()))?;
                running.run_reduce_tasks(
                    cuts.unwrap_or_default(),
                    self.settings.task_index..self.settings.task_index + 1,
                )?;
                Some(0)
            }
            None => {
                let routed = &running.outputs.routed;
                executor.receive_blocks(
                    &routed.shuffle,
                    job.map_tasks + plan.get_reduce_task_count().unwrap_or(0),
                    |note| routed.adopt_note(&plan.outputs, note),
                )?;
                running.outputs.finish().map(|()| None)?
            }
        };
        if let Some(first) = first_writer.filter(|_| job.writers > 0) {
            let (routed, order) =
                (&running.outputs.routed, self.settings.stage_index * job.map_tasks + self.settings.task_index);
            let writer = |name: &[u8]| first + twox_hash::XxHash3_64::oneshot(name) as usize % job.writers;
            routed.shuffle.export(order, &routed.note()?, writer, |task, block| executor.send_block(task, block))?;
        }
        running.count_spills();
        plan.plugins.iter().for_each(|plugin| plugin.log.close());
        Ok(Report {
            counts: env.stats.counts().map(Count::get).into(),
            counters: env.stats.counters.lock().clone(),
            bad: bad.take(),
            files: attempt.settle()?,
            sample,
            shuffled: executor.shuffled.each_ref().map(Count::get),
            ..Report::default()
        })
    }
}
