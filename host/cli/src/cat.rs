//! `host cat`: a map-only job whose output is standard output.

use crate::console::print;
use crate::supervise::{create_session, supervise};
use anyhow::Result;
use millrace_engine::input::{detect_format, list_unknown_files};
use millrace_engine::output::{Destination, Preview};
use millrace_engine::plan::Pipeline;
use millrace_engine::plugins::DownloadPolicy;
use millrace_engine::run::{Engine, run};
use millrace_job::parse_name_value;
use millrace_job::{self as job, Job, LimitSettings, PluginSpec, SourceLocation, StockPlugin};
use millrace_records::{Kind, RecordType};
use millrace_runtime::Env;
use millrace_system::excerpt;
use std::io::IsTerminal;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Cat {
    /// Files, directories or globs, here or at hdfs:// or s3://; or - for standard input
    #[arg(required = true)]
    paths: Vec<String>,
    /// A stock input format or a .wasm file [default: by each file's magic bytes or extension]
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    /// An option of the format
    #[arg(short, long = "option", value_name = "NAME=VALUE", value_parser = parse_name_value)]
    options: Vec<(String, String)>,
    /// Read subdirectories too
    #[arg(short, long)]
    recursive: bool,
    /// Stop after N records
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    limits: LimitSettings,
}

impl Cat {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session(self.limits.over(&LimitSettings::default()), stock, DownloadPolicy::DEFAULT);
        supervise(&session, move |session| {
            let preview = self.limit.map(|max_records| Preview { max_records, is_sampled: false });
            let mut pipeline = Pipeline::new(self.job(&session.env)?, session, Destination::Stdout(preview))?;
            if std::io::stdout().is_terminal() {
                print_column_names(&pipeline.plans[0].emitted_types())?;
            }
            run(&mut pipeline, Engine::Local(None)).map(drop)
        })
    }

    fn job(&self, env: &Arc<Env>) -> Result<Job> {
        let location = SourceLocation::command_line();
        let mut job = Job::blank(&location);
        job.output.files.format = crate::run::make_preview_format();
        let template = job.inputs.remove(0);
        let input = |paths: &[String], format: &str| {
            let paths = paths.iter().map(|path| location.holding(path.clone())).collect();
            let mut input = job::Input { paths, recursive: self.recursive, ..template.clone() };
            input.choices[0].format = millrace_author::spec(format, &self.options);
            // As `hadoop fs -text` does, it prints plain text as it is, without the offsets.
            if format == "text" && self.format.is_none() {
                input.choices[0].mappers = vec![PluginSpec::named("values", &location)];
            }
            input
        };
        for path in self.paths.chunks(1) {
            if let Some(format) = &self.format {
                job.inputs.push(input(path, format));
                continue;
            }
            let entries = list_unknown_files(&input(path, "text"), &job.directory, env)?;
            let formats =
                entries.iter().map(|entry| Ok((entry.path.to_string_lossy().into_owned(), detect_format(entry, env)?)));
            let formats = formats.collect::<Result<Vec<_>>>()?;
            for same in formats.chunk_by(|a, b| a.1 == b.1) {
                let paths: Vec<_> = same.iter().map(|(path, _)| path.clone()).collect();
                job.inputs.push(input(if same.len() == formats.len() { path } else { &paths }, same[0].1));
            }
        }
        Ok(job)
    }
}
/// Prints a header, if all of `record_types` are rows with the same column names.
fn print_column_names(record_types: &[Arc<RecordType>]) -> Result<()> {
    let format_header = |types: &Arc<RecordType>| {
        let names: Vec<_> = types.columns().iter().map(|column| excerpt(column.name.as_bytes(), 200)).collect();
        (types.value.kind == Kind::Row).then(|| names.join("\t") + "\n")
    };
    let mut headers: Vec<_> = record_types.iter().map(format_header).collect();
    headers.dedup();
    if let [Some(header)] = &headers[..] { print(header) } else { Ok(()) }
}
