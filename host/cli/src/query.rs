//! `host query`: a job whose inputs are the files that its SQL names.

use crate::console::print;
use crate::share::LockFlags;
use crate::supervise::{create_session, supervise};
use anyhow::Result;
use millrace_engine::input::{detect_format, list_unknown_files};
use millrace_engine::output::Destination;
use millrace_engine::plan::Pipeline;
use millrace_engine::plugins::Locking;
use millrace_engine::query::convert_error;
use millrace_engine::run::{Engine, run};
use millrace_job::{Input, Item, Job, LimitSettings, Node, Query, STANDARD, SourceLocation, StockPlugin};
use millrace_job::{get_extension_format, parse_name_value};
use millrace_query::{FileTable, OptionValue, QuerySource};
use millrace_runtime::Env;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

/// The named arguments of `read` that are keys of `[[input]]`. The others are the format's options.
const INPUT_KEYS: [&str; 6] = ["recursive", "hidden-files", "compression", "split-size", "mapper", "bad-records"];

#[derive(clap::Args)]
pub struct QueryCommand {
    /// A select statement, in which 'PATH' or read('PATH', format => 'NAME', option => value) is a table
    #[arg(value_name = "SQL", allow_hyphen_values = true)]
    sql: String,
    /// A stock output format or a .wasm file [default: by the output's extension; else a table on a terminal, or csv]
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    /// Write the result to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Replace the output file if it exists
    #[arg(long, requires = "output")]
    overwrite: bool,
    /// Print a job file that does the same, and run nothing
    #[arg(long)]
    print_job: bool,
    /// A function plugin, and the name that the query calls it by
    #[arg(long = "function", value_name = "NAME=PLUGIN", value_parser = parse_name_value)]
    functions: Vec<(String, String)>,
    /// A value for ${NAME} in the query
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_name_value)]
    defines: Vec<(String, String)>,
    #[command(flatten)]
    limits: LimitSettings,
    #[command(flatten)]
    lock: LockFlags,
}

pub fn create_table<K: Into<String>>(location: &SourceLocation, entries: impl IntoIterator<Item = (K, Item)>) -> Item {
    Item::Table(entries.into_iter().map(|(key, item)| (location.holding(key.into()), location.holding(item))).collect())
}

fn convert_option(value: &OptionValue, location: &SourceLocation) -> Item {
    match value {
        OptionValue::Text(text) => Item::Text(text.clone()),
        OptionValue::Number(digits) => Item::Number(digits.clone()),
        OptionValue::Boolean(value) => Item::Boolean(*value),
        OptionValue::List(items) => {
            Item::List(items.iter().map(|item| location.holding(convert_option(item, location))).collect())
        }
        OptionValue::Table(entries) => {
            create_table(location, entries.iter().map(|(key, value)| (key, convert_option(value, location))))
        }
    }
}

/// Returns the format that goes with the extension of `table`'s first path, or else with its first file.
fn choose_format(table: &FileTable, location: &SourceLocation, env: &Arc<Env>) -> Result<&'static str> {
    let path = &table.paths[0];
    if let Some(known) = get_extension_format(path.as_bytes()) {
        let message =
            format_args!("no stock format reads .{} files; write read('{path}', format => 'NAME')", known.extension);
        return known.input_format.ok_or_else(|| location.usage_error(message));
    }
    let input = Input { paths: vec![location.holding(path.clone())], recursive: true, ..Input::default() };
    list_unknown_files(&input, Path::new(""), env)?.first().map_or(Ok("text"), |entry| detect_format(entry, env))
}

/// Returns the `[[input]]` table for `table`, which is written at `location`.
fn create_input(table: &FileTable, location: &SourceLocation, env: &Arc<Env>) -> Result<Node> {
    let options = table.options.iter().map(|(name, value)| (name.replace('_', "-"), convert_option(value, location)));
    let (input_options, mut format_options): (Vec<_>, Vec<_>) =
        options.partition(|(name, _)| INPUT_KEYS.contains(&name.as_str()));
    let plugin = match format_options.iter().position(|(name, _)| name == "format") {
        Some(index) => format_options.remove(index).1,
        None => Item::Text(choose_format(table, location, env)?.into()),
    };
    let format = if format_options.is_empty() {
        plugin
    } else {
        create_table(location, [("plugin".into(), plugin)].into_iter().chain(format_options))
    };
    let mut paths = Vec::from_iter(table.paths.iter().map(|path| location.holding(Item::Text(path.clone()))));
    let path = if paths.len() == 1 { paths.remove(0).value } else { Item::List(paths) };
    let entries = [("tag", Item::Text(table.name.clone())), ("path", path), ("format", format)];
    Ok(location.holding(create_table(
        location,
        entries.map(|(key, item)| (key.into(), item)).into_iter().chain(input_options),
    )))
}

impl QueryCommand {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session =
            create_session(self.limits.over(&LimitSettings::default()), stock, self.lock.get_policy(Locking::Read));
        let query = Query::from_command_line(&self.sql, &self.defines);
        let source = QuerySource { text: &query.text, parameters: &query.parameters };
        source.check_syntax().map_err(|error| convert_error(&query, error))?;
        let tables = source.find_file_tables().map_err(|error| convert_error(&query, error))?;
        let mut inputs = Vec::new();
        for (index, table) in tables.iter().enumerate() {
            if tables[..index].iter().all(|earlier| earlier.name != table.name) {
                inputs.push(create_input(table, &query.locate(source.get_byte_range(table.span)), &session.env)?);
            }
        }
        let location = SourceLocation::command_line();
        let functions =
            create_table(&location, self.functions.iter().map(|(name, plugin)| (name, Item::Text(plugin.clone()))));
        let entries =
            [("input", Item::List(inputs)), ("functions", functions), ("output", self.create_output(&location))];
        let mut job = Job::from_command_line(&query, location.holding(create_table(&location, entries)))?;
        if self.print_job {
            // A job file has no `read`, and refers to the input by its tag.
            let mut text = self.sql.clone();
            for table in tables.iter().rev().filter(|table| table.is_function) {
                text.replace_range(
                    source.get_byte_range(table.span),
                    &format!("'{}'", table.name.replace('\'', "''").replace("${", "$${")),
                );
            }
            return print(&job.format_as_toml(&text));
        }

        supervise(&session, move |session| {
            let destination = Destination::from_job(&mut job)?;
            let mut pipeline = Pipeline::new(job, session, destination)?;
            let result = run(&mut pipeline, Engine::Local(None));
            // The process is about to end, which frees everything far sooner.
            std::mem::forget(pipeline);
            result.map(drop)
        })
    }

    fn create_output(&self, location: &SourceLocation) -> Item {
        let is_terminal = self.output.is_none() && !self.print_job && std::io::stdout().is_terminal();
        // The job's parser takes the format from a known extension.
        let has_extension = self.output.as_ref().is_some_and(|path| get_extension_format(path.as_bytes()).is_some());
        let format = self.format.as_deref().or((!has_extension).then_some(if is_terminal { "table" } else { "csv" }));
        let path = self.output.as_deref().unwrap_or(STANDARD);
        let entries = [
            Some(("path", Item::Text(path.into()))),
            (path != STANDARD).then_some(("single-file", Item::Boolean(true))),
            format.map(|format| ("format", Item::Text(format.into()))),
            self.overwrite.then_some(("overwrite", Item::Boolean(true))),
        ];
        create_table(location, entries.into_iter().flatten())
    }
}
