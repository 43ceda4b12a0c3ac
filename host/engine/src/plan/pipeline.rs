//! A job and its steps, all planned before any runs.

use super::guard::check_destination;
use super::model::{IntermediateOutput, Plan};
use crate::input::{Entry, InputFile};
use crate::output::{Destination, TaskName, resolve};
use crate::plugins::fetch_job_plugins;
use crate::session::Session;
use anyhow::Result;
use millrace_job::{Job, UsageError};
use millrace_records::RecordType;
use millrace_runtime::Wasm;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub struct Pipeline {
    pub session: Arc<Session>,
    /// Each after those that it reads; the job itself is last.
    pub plans: Vec<Plan>,
    pub intermediate_outputs: Vec<IntermediateOutput>,
    /// The plugins that were fetched, by their names in the job.
    pub remote: HashMap<String, Wasm>,
}

impl Pipeline {
    pub fn new(mut job: Job, session: &Arc<Session>, destination: Destination) -> Result<Self> {
        session.env.stats.begin("plan", 0);
        let mut pipeline = Self {
            session: session.clone(),
            plans: Vec::new(),
            intermediate_outputs: Vec::new(),
            remote: fetch_job_plugins(&job, &session.plugins)?,
        };
        for step in std::mem::take(&mut job.steps) {
            let plan = pipeline.plan(step, Destination::Step(destination.get_preview()))?;
            pipeline.intermediate_outputs.push(IntermediateOutput {
                types: plan.emitted_types(),
                parts: Vec::new(),
                record_count: 0,
            });
            pipeline.plans.push(plan);
        }
        let last = pipeline.plan(job, destination)?;
        check_destination(&last, &pipeline.plans)?;
        pipeline.plans.push(last);
        Ok(pipeline)
    }

    fn plan(&self, job: Job, destination: Destination) -> Result<Plan> {
        Plan::new(job, &self.session, destination, &self.remote, |plan, readers| {
            plan.add_inputs(readers, &self.intermediate_outputs)
        })
    }

    /// Whether a step is really the job itself, which the last plan only passes on.
    pub fn is_relayed(&self, number: usize) -> bool {
        self.plans.get(number + 1).is_some_and(|next| next.job.is_relay)
    }

    /// Refuses a cache that the commit would replace.
    pub fn check_cache(&self, directory: &Path) -> Result<()> {
        if let Some(Destination::Directory(output)) = self.plans.last().map(|last| &last.destination) {
            anyhow::ensure!(
                !resolve(directory)?.starts_with(resolve(&output.path)?),
                UsageError(format!("the cache cannot be inside the output {}", output.display_path.display()))
            );
        }
        Ok(())
    }

    /// A plan's splits, now that the steps it reads have run.
    pub fn plan_again(&mut self, number: usize) -> Result<()> {
        let old = &self.plans[number];
        if old.job.inputs.iter().any(|input| input.step.is_some()) {
            old.env.stats.begin("plan", 0);
            self.plans[number] = self.plan(old.job.clone(), old.destination.clone())?;
        }
        Ok(())
    }

    /// Takes note of the parts that a step has left in `directory`. `digest` stands for their contents.
    pub fn hand_over(&mut self, number: usize, directory: &Path, digest: u128, record_count: u64) -> Result<()> {
        self.intermediate_outputs[number].record_count = record_count;
        let plan = &self.plans[number];
        let tasks: Vec<_> = match &plan.reduce {
            _ if let Some(query) = &plan.query => vec![(TaskName::Reduce(0), &query.compiled.result_types)],
            Some(reduce) => (0..reduce.tasks).map(|task| (TaskName::Reduce(task), &reduce.emits)).collect(),
            None => plan
                .splits
                .iter()
                .enumerate()
                .map(|(task, split)| (TaskName::Map(task), &plan.map_pipelines[split.pipeline].emits))
                .collect(),
        };
        // A file that has no records may still have a header.
        let keeps_empty = self.is_relayed(number);
        let mut written: HashMap<_, _> = millrace_stores::list(directory, "", |_| true)?.into_iter().collect();
        let part = |(task, types): (TaskName, &Arc<RecordType>)| {
            let path = directory.join(task.to_string());
            // A sample leaves some parts unwritten.
            let found = written.remove(&path).filter(|found| found.size > 0 || keeps_empty)?;
            let file = InputFile { digest: Some(digest), ..InputFile::new(path, found, None) };
            Some((Entry::new(Path::new(&plan.job.name).join(task.to_string()), vec![file]), types.clone()))
        };
        self.intermediate_outputs[number].parts = tasks.into_iter().filter_map(part).collect();
        Ok(())
    }

    fn draw(&self, f: &mut fmt::Formatter<'_>, number: usize, margin: &str, drawn: &mut [bool]) -> fmt::Result {
        let job = &self.plans[number].job;
        if std::mem::replace(&mut drawn[number], true) {
            return writeln!(f, "{} (as above; it runs once)", job.name);
        }
        writeln!(f, "{}", job.name)?;
        for (index, input) in job.inputs.iter().enumerate() {
            let (branch, below) = if index + 1 == job.inputs.len() { ("└─", "   ") } else { ("├─", "│  ") };
            write!(f, "{margin}{branch} ")?;
            match input.step {
                Some(step) => self.draw(f, step, &format!("{margin}{below}"), drawn)?,
                None => writeln!(f, "{}", input.shown())?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = &self.plans[..] {
            return only.fmt(f);
        }
        self.draw(f, self.plans.len() - 1, "", &mut vec![false; self.plans.len()])?;
        self.plans.iter().try_for_each(|plan| write!(f, "\njob {}\n{plan}", plan.job.name))
    }
}
