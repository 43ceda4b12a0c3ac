//! Turns a plan into what executors need: files to fetch, a description of the job, and a share for each map task.

use super::driver::Driver;
use super::messages::{MapTask, SharedJob};
use crate::input::{InputFile, standard};
use crate::output::{CleanupRegistry, Stage};
use crate::plan::{Pipeline, Plan};
use crate::run::map;
use anyhow::{Context, Result, ensure};
use millrace_job::{LimitSettings, locate};
use millrace_stores::{ReadAhead, get_metadata};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A map task has about this much, unless the job would then have very few. Larger tasks combine more, and make fewer
/// blocks; smaller ones are quicker to run again.
const TASK_BYTES: u64 = 256 << 20;
const FEWEST_TASKS: u64 = 8;
const MAX_WRITERS: usize = 1000;
/// Those that hdfs-native reads.
pub const HADOOP_FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];

pub struct JobBundle {
    pub job: SharedJob,
    pub tasks: Vec<MapTask>,
    /// Holds a copy of standard input, if the job reads that.
    _input: Option<Stage>,
}

impl JobBundle {
    pub fn new(
        driver: &mut Driver,
        pipeline: &Pipeline,
        job_plan: &Plan,
        plan: &Plan,
        stage: &Stage,
        shared_dir: &Path,
        limits: &LimitSettings,
    ) -> Result<Self> {
        let weight: u64 = plan.splits.iter().map(|split| plan.weight(split)).sum();
        let largest = plan.splits.iter().map(|split| plan.weight(split)).max().unwrap_or(0);
        // With room for one more split, so that no task is left with a sliver.
        let bundles = map::bundles(plan, (weight / FEWEST_TASKS + largest.saturating_sub(1)).min(TASK_BYTES));
        let mut tasks: Vec<_> = bundles.into_iter().map(|splits| plan.share(splits)).collect();
        // Spark's first stage cannot be empty.
        tasks.extend(tasks.is_empty().then(|| plan.share(0..0)));

        let is_standard = |file: &InputFile| file.path == *standard::PATH;
        let copy = plan
            .files()
            .find(|file| is_standard(file))
            .map(|file| copy_of(file, shared_dir, &pipeline.session.cleanup))
            .transpose()?;
        if let Some((_, copy)) = &copy {
            let files = tasks.iter_mut().flat_map(MapTask::files_mut).filter(|file| is_standard(file));
            files.for_each(|file| *file = InputFile { codec: file.codec, ..copy.clone() });
        }

        let main = &plan.outputs[0];
        let joins_parts = (main.has_one_name() || plan.writes_one_file() && !main.is_named_by_record())
            && plan.get_reduce_task_count().unwrap_or(tasks.len()) > 1;
        let writers = match plan.outputs.iter().any(|output| output.is_named_by_record()) {
            true => tasks.len().min(MAX_WRITERS),
            false => joins_parts.into(),
        };
        let in_ranges = plan.reduce.as_ref().is_some_and(|reduce| reduce.tasks > 1 && !reduce.partitioned());
        let paths = tasks.iter().flat_map(MapTask::files).map(|file| file.path.as_path());
        let job = SharedJob {
            definition: job_plan.job.definition(),
            map_pipelines: job_plan.get_map_pipeline_specs(),
            estimated_sizes: job_plan.inputs.iter().map(|input| input.estimated_bytes).collect(),
            query_progress: plan.stage.as_ref().map(|stage| stage.progress.clone()),
            plugins: ship_plugins(driver, pipeline, job_plan)?,
            lookups: ship_lookups(driver, job_plan)?,
            limits: limits.clone(),
            variables: millrace_stores::get_environment(
                paths.chain([stage.directory()]).chain(plan.stage.as_ref().map(|_| shared_dir)),
            )?,
            current_dir: std::env::current_dir().context("cannot find the current directory")?.into(),
            stage: stage.address(),
            seed: plan.seed(),
            expected_bytes: plan.expected_bytes(),
            map_tasks: tasks.len(),
            writers,
            joins_parts,
            cuts: (!in_ranges).then(Vec::new),
        };
        ship_hadoop_settings(driver)?;
        Ok(Self { job, tasks, _input: copy.map(|(stage, _)| stage) })
    }
}

/// Standard input, where executors can read it.
fn copy_of(input: &InputFile, shared_dir: &Path, cleanup: &Arc<CleanupRegistry>) -> Result<(Stage, InputFile)> {
    let (mut stage, name) = (Stage::scratch(shared_dir, cleanup)?, input.path.file_name().unwrap_or_default());
    let mut copy = stage.target().create(name.as_encoded_bytes())?;
    let copied = std::io::copy(&mut input.stream(&ReadAhead::new(0))?, &mut copy).and_then(|_| copy.finish());
    copied.with_context(|| format!("cannot copy standard input to {}", shared_dir.display()))?;
    let path = stage.reveal()?.join(name);
    let found = get_metadata(&path)?.with_context(|| format!("{} went missing", path.display()))?;
    Ok((stage, InputFile::new(path, found, None)))
}

fn ship_plugins(driver: &mut Driver, pipeline: &Pipeline, plan: &Plan) -> Result<Vec<(String, String)>> {
    let mut shipped = BTreeMap::new();
    for (spec, role) in plan.job.plugins() {
        let (name, fetched) = (&spec.name.value, pipeline.remote.get(&spec.name.value));
        let wasm = fetched
            .cloned()
            .map_or_else(|| pipeline.session.plugins.find(name, Some(role), &plan.job.directory), Ok)?;
        // Stock plugins are in the binary.
        if (fetched.is_some() || wasm.path.is_some()) && !shipped.contains_key(name) {
            let file = format!("{}.wasm", hex::encode(Sha256::digest(&wasm.bytes)));
            let is_planned = plan.plugins.iter().any(|plugin| file.starts_with(&plugin.component.digest));
            ensure!(is_planned, "the plugin `{}` changed during the job; run it again", wasm.name);
            driver.ship(&file, |path| Ok(fs::write(path, &wasm.bytes)?))?;
            shipped.insert(name.clone(), file);
        }
    }
    Ok(shipped.into_iter().collect())
}

fn ship_lookups(driver: &mut Driver, plan: &Plan) -> Result<BTreeMap<String, String>> {
    let mut shipped = BTreeMap::new();
    for (_, written) in plan.job.plugins().into_iter().flat_map(|(spec, _)| &spec.files) {
        let path = locate(written, &plan.job.directory)?;
        let mut lookups = plan.plugins.iter().flat_map(|plugin| &plugin.files);
        let source =
            lookups.find(|lookup| lookup.path == path).context("a lookup file was not planned")?.get_local_path();
        let file = format!("{}.lookup", hex::encode(Sha256::digest(path.as_os_str().as_encoded_bytes())));
        driver.ship(&file, |path| Ok(fs::copy(source, path).map(drop)?))?;
        shipped.insert(written.value.clone(), file);
    }
    Ok(shipped)
}

/// For executors that have none of their own.
fn ship_hadoop_settings(driver: &mut Driver) -> Result<()> {
    let in_home = || Some(Path::new(&std::env::var_os("HADOOP_HOME")?).join("etc/hadoop"));
    let Some(directory) = std::env::var_os("HADOOP_CONF_DIR").map(PathBuf::from).or_else(in_home) else {
        return Ok(());
    };
    let mut present = HADOOP_FILES.into_iter().filter(|name| directory.join(name).exists());
    present.try_for_each(|name| driver.ship(name, |path| Ok(fs::copy(directory.join(name), path).map(drop)?)))
}
