//! `host describe`: a file's format, columns and first rows, as a query sees them.

use crate::console::print;
use crate::query::create_table;
use crate::supervise::{create_session, supervise};
use anyhow::{Context, Result};
use millrace_engine::input::{detect_format, list_unknown_files};
use millrace_engine::output::Destination;
use millrace_engine::plan::Pipeline;
use millrace_engine::plugins::DownloadPolicy;
use millrace_engine::run::{Engine, run};
use millrace_job::{Input, Item, Job, LimitSettings, Query, STANDARD, SourceLocation, StockPlugin, parse_name_value};
use millrace_records::Type;
use millrace_runtime::Env;
use millrace_system::printable;
use std::path::Path;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Describe {
    /// A file, directory or glob, here or at hdfs:// or s3://; or - for standard input
    path: String,
    /// A stock input format or a .wasm file [default: by the first file's magic bytes or extension]
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    /// An option of the format
    #[arg(short, long = "option", value_name = "NAME=VALUE", value_parser = parse_name_value)]
    options: Vec<(String, String)>,
    /// How many rows to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: u64,
    #[command(flatten)]
    limits: LimitSettings,
}

impl Describe {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session(self.limits.over(&LimitSettings::default()), stock, DownloadPolicy::DEFAULT);
        supervise(&session, move |session| {
            let format = self.choose_format(&session.env)?;
            let mut pipeline = Pipeline::new(self.create_job(&format)?, session, Destination::Stdout(None))?;
            let types = pipeline.plans.last().and_then(|plan| plan.emitted_types().pop());
            let columns = types.map(|types| types.columns()).unwrap_or_default();
            let format = millrace_registry::redact_url_query(&format);
            print(&printable(&format!("format: {format}\ncolumns:\n{}\n", format_columns(&columns))))?;
            run(&mut pipeline, Engine::Local(None)).map(drop)
        })
    }

    fn choose_format(&self, env: &Arc<Env>) -> Result<String> {
        if let Some(format) = &self.format {
            return Ok(format.clone());
        }
        let paths = vec![SourceLocation::command_line().holding(self.path.clone())];
        let entries = list_unknown_files(&Input { paths, recursive: true, ..Input::default() }, Path::new(""), env)?;
        let first = entries.first().with_context(|| format!("{} has no files", self.path))?;
        detect_format(first, env).map(String::from)
    }

    fn create_job(&self, format: &str) -> Result<Job> {
        let location = SourceLocation::command_line();
        let to_item = |text: &str| Item::Text(text.into());
        let options = millrace_author::spec(format, &self.options).options;
        let options = options.into_iter().map(|(name, node)| (name.value, node.value));
        let format = create_table(&location, [("plugin".into(), to_item(format))].into_iter().chain(options));
        let input = [
            ("tag", to_item("file")),
            ("path", to_item(&self.path)),
            ("recursive", Item::Boolean(true)),
            ("format", format),
        ];
        let output = [("path", to_item(STANDARD)), ("format", to_item("table"))];
        let tables = [("input", create_table(&location, input)), ("output", create_table(&location, output))];
        let query = Query::from_command_line(&format!("select * from file limit {}", self.limit), &[]);
        Job::from_command_line(&query, location.holding(create_table(&location, tables)))
    }
}

/// A line for each of `columns`, with its name and type.
fn format_columns(columns: &[Type]) -> String {
    let width = columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0).min(40);
    columns.iter().map(|column| format!("  {:width$}  {}\n", column.name, column.clone().named(""))).collect()
}
