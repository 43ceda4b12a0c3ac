//! `host run` and `host check`.

use crate::console::{self, print};
use crate::engine::EngineFlags;
use crate::share::LockFlags;
use crate::supervise::{create_session, supervise};
use anyhow::{Context, Result};
use millrace_engine::Session;
use millrace_engine::cache::Cache;
use millrace_engine::input::standard;
use millrace_engine::output::{Destination, Preview};
use millrace_engine::plan::Pipeline;
use millrace_engine::plugins::Locking;
use millrace_engine::run::{Engine, run};
use millrace_job::{Job, LimitSettings, Overwrite, PluginSpec, STANDARD, StockPlugin, parse_name_value, size};
use millrace_system::{printable, profile};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many records `--sample` prints when it is given no number.
const SAMPLE_RECORDS: u64 = 20;

#[derive(clap::Args)]
pub struct JobArgs {
    /// The job file
    job: PathBuf,
    /// A value for ${NAME} in the job file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_name_value)]
    defines: Vec<(String, String)>,
    #[command(flatten)]
    limits: LimitSettings,
    #[command(flatten)]
    lock: LockFlags,
}

#[derive(clap::Args)]
pub struct Run {
    /// Print the summary as JSON on standard output
    #[arg(long)]
    json: bool,
    /// Print the first N records of the result, and write nothing
    #[arg(long, value_name = "N", conflicts_with = "json", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Print N records from a run on about 1 MiB of each input, whose totals and joins are not the job's [default: 20]
    #[arg(long, value_name = "N", num_args = 0..=1, conflicts_with_all = ["json", "cache"], value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<Option<u64>>,
    /// Keep map tasks' results here, and reuse those whose files and plugins have not changed
    #[arg(long, value_name = "DIR", conflicts_with = "limit")]
    cache: Option<PathBuf>,
    /// The most that the cache holds; the least recently used results go first
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "10GiB", requires = "cache")]
    cache_size: u64,
    /// Show where the time went, and write the plugins' sampled stacks to FILE for speedscope
    #[arg(long, value_name = "FILE", require_equals = true, num_args = 0..=1, default_missing_value = "profile.folded")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    engine: EngineFlags,
}

impl JobArgs {
    /// `locking` is what the command does to the lock file without `--locked`.
    fn read(&self, stock: &'static [StockPlugin], locking: Locking) -> Result<(Job, Arc<Session>)> {
        let job = Job::read(&self.job, &self.defines)?;
        let paths = job.steps.iter().chain([&job]).flat_map(|job| &job.inputs).flat_map(|input| &input.paths);
        if let Some(path) = { paths }.find(|path| path.value == STANDARD && job.path == Path::new(standard::PATH)) {
            return Err(path
                .location
                .usage_error("the job file has already come from standard input; save it in a file"));
        }
        job.warnings.iter().for_each(|warning| console::print_message(&format!("warning: {warning}")));
        let session = create_session(self.limits.over(&job.limits), stock, self.lock.get_policy(locking));
        Ok((job, session))
    }

    pub fn check(self, stock: &'static [StockPlugin]) -> Result<()> {
        let (mut job, session) = self.read(stock, Locking::Read)?;
        let plan = supervise(&session, move |session| {
            let destination = Destination::from_job(&mut job)?;
            Ok(Pipeline::new(job, session, destination)?.to_string())
        })?;
        print(&printable(&plan))
    }
}

impl Run {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let max_records = self.limit.or(self.sample.map(|count| count.unwrap_or(SAMPLE_RECORDS)));
        let preview = max_records.map(|max_records| Preview { max_records, is_sampled: self.sample.is_some() });
        let (mut job, session) =
            self.job.read(stock, if preview.is_some() { Locking::Read } else { Locking::Extend })?;
        self.profile.iter().for_each(|_| profile::enable());
        if self.json && job.output.path.value == STANDARD {
            return Err(job.output.path.location.usage_error("`--json` prints to standard output, and so does this"));
        }
        let cluster = self.engine.cluster(self.job.limits.or(&job.limits))?;
        let (cache, cache_size) = (self.cache, self.cache_size);
        let summary = supervise(&session, move |session| {
            let destination = match preview {
                Some(preview) => redirect_to_terminal(&mut job, preview),
                None => Destination::from_job(&mut job)?,
            };
            // Only this process has standard output, or the database's connection.
            let is_relayed = cluster.is_some() && !matches!(destination, Destination::Directory(_));
            let mut pipeline = Pipeline::new(if is_relayed { job.relayed() } else { job }, session, destination)?;
            let cache = cache
                .map(|directory| pipeline.check_cache(&directory).and_then(|()| Cache::open(&directory, cache_size)))
                .transpose()?;
            let summary = run(&mut pipeline, cluster.map_or(Engine::Local(cache), Engine::Spark));
            // The process is about to end, which frees everything far sooner.
            std::mem::forget(pipeline);
            summary
        })?;
        match preview {
            None => console::print_message(&summary.to_string()),
            Some(Preview { is_sampled: true, .. }) => console::print_message(
                "note: this is a sample, from about 1 MiB of each input; totals and joins differ in the whole job",
            ),
            Some(_) => {}
        }
        if let Some(file) = &self.profile {
            console::print_message(&format!(
                "\n{}plugin stacks: {}",
                profile::table(&session.env.stats.timings()),
                file.display()
            ));
            std::fs::write(file, profile::folded_stacks())
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        if self.json { print(&format!("{:#}\n", summary.0)) } else { Ok(()) }
    }
}

/// The `text` format with one line for each row, whatever its fields hold.
pub(crate) fn make_preview_format() -> PluginSpec {
    millrace_author::spec("text", &[("escape".into(), "true".into())])
}

/// Makes the main output of `job` plain text, for standard output.
fn redirect_to_terminal(job: &mut Job, preview: Preview) -> Destination {
    let files = &mut job.output.files;
    if files.format.name.value != "text" {
        files.format = make_preview_format();
    }
    (files.compression, files.name, files.router) = (None, None, None);
    job.output.overwrite.value = Overwrite::Never;
    Destination::Stdout(Some(preview))
}
