//! Runs a pipeline's jobs in order, each into its stage or stream.

use super::bad_records::{self, BadRecords};
use super::cluster::{Cluster, ClusterSettings};
use super::job::Running;
use super::summary::Summary;
use crate::cache::Cache;
use crate::output::{Destination, FileStage, OutputLimitReached, Stage, Stdout, TableLoader, Target, choose_columns};
use crate::plan::{Pipeline, Plan};
use crate::query::{QueryProgress, StageOutput};
use anyhow::{Context, Result};
use millrace_system::profile;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Where tasks run.
pub enum Engine {
    /// In this process, reusing map tasks' results if there is a cache.
    Local(Option<Cache>),
    /// On executors; but for a last job whose output is not a directory, which only this process can write.
    Spark(ClusterSettings),
}

/// What a pipeline's jobs share.
struct Runner {
    cache: Option<Cache>,
    cluster: Option<Cluster>,
    temp_dir: PathBuf,
    /// Where steps hand over.
    shared_dir: PathBuf,
    /// The lines of `_bad-records.jsonl`.
    bad: Vec<String>,
}

pub fn run(pipeline: &mut Pipeline, engine: Engine) -> Result<Summary> {
    let last = pipeline.plans.len() - 1;
    let cleanup = &pipeline.session.cleanup.clone();
    let stage = pipeline.plans[last].get_output_guard().map(|guard| Stage::new(guard, cleanup)).transpose()?;
    let file_stage = match &pipeline.plans[last].destination {
        Destination::File(output) => Some(FileStage::new(output, cleanup)?),
        _ => None,
    };
    let (mut stage, mut scratches, mut steps) = (stage, Vec::new(), Vec::new());
    // Made last so that it is dropped first: tasks must end before their stages are removed.
    let mut runner = Runner::new(
        pipeline,
        engine,
        stage.as_ref().map(Stage::directory).or(file_stage.as_ref().map(FileStage::get_directory)),
    )?;

    for number in 0..last {
        pipeline.plan_again(number)?;
        let (plan, (_, scratch)) =
            (&pipeline.plans[number], scratches.push_mut((number, Stage::scratch(&runner.shared_dir, cleanup)?)));
        let digest = runner.fill(pipeline, plan, scratch);
        let digest = if pipeline.is_relayed(number) {
            digest?
        } else {
            digest.with_context(|| format!("in the step {}", plan.job.name))?
        };
        steps.push(Summary::of(plan, Vec::new()));
        let record_count = plan.env.stats.records_written.get();
        plan.env.stats.next_job();
        pipeline.hand_over(number, &scratch.reveal()?, digest, record_count)?;
        let is_read_later = |step: usize| {
            pipeline.plans[number + 1..].iter().flat_map(|plan| &plan.job.inputs).any(|input| input.step == Some(step))
        };
        scratches.retain(|(step, _)| is_read_later(*step));
    }

    pipeline.plan_again(last)?;
    let plan = &pipeline.plans[last];
    if let Some(stage) = &mut stage {
        runner.fill(pipeline, plan, stage)?;
        runner.cluster.iter_mut().for_each(Cluster::dismiss);
        scratches.clear();
        bad_records::write(&runner.bad, stage.target(), &*plan.env.print_message)?;
    }
    match (stage.take(), &plan.destination) {
        (Some(stage), _) => stage.commit(plan.outputs.iter().filter_map(|output| output.name.clone()).collect())?,
        (None, _) if let Some(file_stage) = file_stage => {
            runner.stream(pipeline, plan, &file_stage).and_then(|()| file_stage.commit())?
        }
        (None, Destination::Table(table)) => {
            let loader = TableLoader::new(table, choose_columns(table, &plan.job, &plan.emitted_types())?);
            runner.stream(pipeline, plan, &loader).and_then(|()| loader.commit(cleanup))?;
        }
        (None, _) => runner
            .stream(pipeline, plan, &Stdout)
            .or_else(|error| if error.is::<OutputLimitReached>() { Ok(()) } else { Err(error) })?,
    }
    drop(runner);
    let relayed = steps.pop_if(|_| pipeline.plans[last].job.is_relay);
    Ok(Summary::of(plan, steps).counting_from(relayed))
}

impl Runner {
    /// `stage` is the directory of the output's, if it has one.
    fn new(pipeline: &Pipeline, engine: Engine, stage: Option<&Path>) -> Result<Self> {
        let chosen = &pipeline.plans[0].env.limits.temp_dir;
        if let Some(directory) = chosen {
            tempfile::tempfile_in(directory)
                .with_context(|| format!("cannot write in the `temp-dir` {}", directory.display()))?;
        }
        // Beside a local output, since the system's temporary directory is often small or in memory.
        let beside = stage.filter(|stage| !millrace_stores::is_url(stage));
        let temp_dir = chosen.as_deref().or(beside).map_or_else(std::env::temp_dir, PathBuf::from);
        let (cache, cluster) = match engine {
            Engine::Local(cache) => (cache, None),
            Engine::Spark(settings) => (None, Some(Cluster::start(settings, pipeline)?)),
        };
        let shared_dir =
            cluster.as_ref().map_or_else(|| temp_dir.clone(), |cluster| cluster.shared_dir(stage, &temp_dir));
        Ok(Self { cache, cluster, temp_dir, shared_dir, bad: Vec::new() })
    }

    /// Runs a job into a stage. With a cache, returns a digest of all that the output depends on.
    fn fill(&mut self, pipeline: &Pipeline, plan: &Plan, stage: &mut Stage) -> Result<u128> {
        self.run_stages(pipeline, plan, |runner, last_plan| runner.fill_directory(pipeline, plan, last_plan, stage))
    }

    /// `plan` is `job_plan`, or the plan of one stage of its query.
    fn fill_directory(&mut self, pipeline: &Pipeline, job_plan: &Plan, plan: &Plan, stage: &mut Stage) -> Result<u128> {
        let Some(cluster) = &mut self.cluster else { return self.run_here(plan, stage.target()) };
        run_job(plan, &mut self.bad, |bad| cluster.run(pipeline, job_plan, plan, stage, &self.shared_dir, bad))
            .map(|()| 0)
    }

    /// Calls `run_last` with `job_plan`; or for a query runs each stage but the last, and calls it with the plan of that.
    fn run_stages(
        &mut self,
        pipeline: &Pipeline,
        job_plan: &Plan,
        run_last: impl FnOnce(&mut Self, &Plan) -> Result<u128>,
    ) -> Result<u128> {
        let Some(query) = &job_plan.query else { return run_last(self, job_plan) };
        let stats = &job_plan.env.stats;
        let first_bad_line = self.bad.len();
        let cluster_task_count = self.cluster.as_ref().map(|_| Cluster::get_query_task_count(job_plan));
        let mut progress = QueryProgress { outputs: Vec::new(), cluster_task_count };
        let mut directories = Vec::<(usize, Stage)>::new();
        let digest = loop {
            stats.begin("plan", 0);
            let plan = job_plan.plan_next_stage(&progress, self.cluster.is_none().then_some(&self.temp_dir))?;
            let Some(stage) = plan.stage.as_ref().filter(|stage| !stage.is_last) else { break run_last(self, &plan)? };
            let mut directory = Stage::scratch(&self.shared_dir, &pipeline.session.cleanup)?;
            let digest = self.fill_directory(pipeline, job_plan, &plan, &mut directory)?;
            [&stats.records_written, &stats.files_written, &stats.bytes_written]
                .into_iter()
                .for_each(|count| count.set(0));
            // Each stage has one reader.
            directories.retain(|(stage_index, _)| !stage.get_stage().reads_stage(*stage_index));
            let output = StageOutput::new(stage.get_stage(), &directory.reveal()?, digest)?;
            directories.push((progress.outputs.len(), directory));
            progress.outputs.push(output);
        };
        // A table that is read twice has its bad records found twice.
        let reads_twice = query.compiled.reads_a_table_twice();
        let mut listed = HashSet::new();
        let duplicate_count =
            self.bad.extract_if(first_bad_line.., |line| reads_twice && !listed.insert(line.clone())).count();
        stats.records_skipped.set(stats.records_skipped.get() - duplicate_count as u64);
        Ok(digest)
    }

    /// Runs the last job into a target that is one file.
    fn stream(&mut self, pipeline: &Pipeline, plan: &Plan, target: &dyn Target) -> Result<()> {
        self.cluster.iter_mut().for_each(Cluster::dismiss);
        self.run_stages(pipeline, plan, |runner, last_plan| runner.run_here(last_plan, target))?;
        bad_records::write(&self.bad, target, &*plan.env.print_message)
    }

    fn run_here(&mut self, plan: &Plan, target: &dyn Target) -> Result<u128> {
        run_job(plan, &mut self.bad, |bad| {
            match Running::new(plan, target, &self.temp_dir, plan.expected_bytes(), bad).run(self.cache.as_ref()) {
                // The bad records so far are still listed.
                Err(error) if error.is::<OutputLimitReached>() && plan.destination.get_record_limit().is_some() => {
                    Ok(0)
                }
                result => result,
            }
        })
    }
}

/// What comes before and after a job's `tasks`, wherever they run. Adds the lines of its bad records to `lines`.
fn run_job<T>(plan: &Plan, lines: &mut Vec<String>, tasks: impl FnOnce(&BadRecords<'_>) -> Result<T>) -> Result<T> {
    let (env, bad) = (&plan.env, BadRecords::new(plan));
    *env.seed.lock() = Some(plan.seed());
    let result = tasks(&bad);
    plan.plugins.iter().for_each(|plugin| plugin.log.close());
    *env.seed.lock() = None;
    let result = result?;

    env.stats.begin("commit", 0);
    let _activity = profile::during("check inputs");
    let files: Vec<_> = plan.files().collect();
    env.thread_pools
        .get_cpu_pool()?
        .install(|| files.par_iter().with_min_len(256).try_for_each(|file| file.check_unchanged()))?;
    lines.extend(bad.lines());
    Ok(result)
}
