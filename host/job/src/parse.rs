//! From a job file's text to a `Job`.

use super::extensions::get_extension_format;
use super::tree::{Item, Node, Table};
use super::{Choice, Expected, Files, Input, Job, LimitSettings, Output, Overwrite, UsageError};
use super::{Partitioning, PluginSpec, Reduce, STANDARD, Source, limits};
use crate::query::Query;
use crate::role::{COPY_ROWS, HANDOVER};
use anyhow::Result;
use millrace_codecs::Codec;
use std::io::Read;
use std::path::Path;

/// A job that lists 100,000 paths is a tenth of this.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// An input's number travels with each value, in 16 bits.
const MAX_INPUTS: usize = 10_000;
/// A chain runs on one thread's stack, of which each plugin may use 512 KiB.
const MAX_MAPPERS: usize = 20;
/// Each task makes a file.
const MAX_TASKS: usize = 1_000_000;

pub const JOB_KEYS: &[&str] =
    &["input", "reduce", "query", "functions", "output", "outputs", "limits", "params", "jobs"];
/// Those that a step has.
pub const STEP_KEYS: &[&str] = JOB_KEYS.split_at(4).0;
/// Those that describe the last job, and not its file.
pub const LAST_JOB_KEYS: &[&str] = JOB_KEYS.split_at(7).0;
pub const INPUT_KEYS: &[&str] = &[
    "path",
    "job",
    "recursive",
    "hidden-files",
    "discard-outputs",
    "format",
    "mapper",
    "split-size",
    "compression",
    "tag",
    "key-type",
    "value-type",
    "dispatcher",
    "choices",
    "bad-records",
];
pub const CHOICE_KEYS: &[&str] = &["format", "mapper", "key-type", "value-type"];
pub const REDUCE_KEYS: &[&str] =
    &["reducer", "combiner", "tasks", "partitioner", "group-by", "order", "key-type", "value-type"];
pub const OUTPUT_KEYS: &[&str] = &[
    "path",
    "overwrite",
    "single-file",
    "table",
    "columns",
    "format",
    "compression",
    "name",
    "router",
    "key-type",
    "value-type",
];
/// Those that `[outputs.NAME]` has too.
pub const FILES_KEYS: &[&str] = OUTPUT_KEYS.split_at(5).1;

pub fn read_source(path: &Path) -> Result<Source> {
    let unreadable =
        |reason: &dyn std::fmt::Display| UsageError(format!("cannot read the job file {}: {reason}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|reason| unreadable(&reason))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(unreadable(&"it is over 64 MiB").into());
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        return Err(unreadable(&format_args!("line {line} is not UTF-8; save the file as UTF-8")).into());
    }
    Ok(Source { path: path.into(), text: text.into() })
}

impl Job {
    /// One job's own tables, with their parameters filled. A step's output is the handover to the next job.
    pub(super) fn from_tree(root: &Node, is_step: bool) -> Result<Self> {
        let (job, path) = (root.table(JOB_KEYS)?, root.location.source.path.clone());
        let (directory, mut blank) = (path.parent().unwrap_or(Path::new("")).to_owned(), Self::blank(&root.location));
        let lacks = |table: &str| match root.location.span.is_empty() {
            true => UsageError(format!("{} has no {table} table", path.display())).into(),
            false => root.location.usage_error(format_args!("this job has no {table} table")),
        };
        blank.query = job.get("query", Node::text)?.map(|text| Query { text, parameters: Default::default() });
        let has_query = blank.query.is_some();
        let conflicts = [
            ("reduce", "`query` takes the place of [reduce]; give one of them a step of its own"),
            ("outputs", "a job with a `query` has one output"),
        ];
        for (key, reason) in if has_query {
            &conflicts[..]
        } else {
            &[("functions", "[functions] are for a `query`, and this job has none")]
        } {
            job.node(key).map_or(Ok(()), |node| Err(node.location.usage_error(reason)))?;
        }
        for (name, node) in job.get("functions", Node::entries)?.unwrap_or_default() {
            blank.functions.push((name.clone(), plugin(node)?));
        }
        let inputs = job.node("input").map(Node::one_or_many).unwrap_or_default();
        if inputs.is_empty() && !has_query {
            return Err(lacks("[[input]]"));
        }
        if let Some(extra) = inputs.get(MAX_INPUTS) {
            return Err(extra
                .location
                .usage_error(format_args!("a job can have {MAX_INPUTS} inputs; give one a list of paths")));
        }
        for (name, node) in job.get("outputs", Node::entries)?.unwrap_or_default() {
            blank.named_outputs.push((name.clone(), files(&node.table(FILES_KEYS)?)?));
        }
        blank.output.files.format = PluginSpec::named(HANDOVER, &root.location);
        let mut parsed_inputs = Vec::<Input>::new();
        let mut tags = std::collections::HashSet::new();
        for (input_index, node) in inputs.iter().enumerate() {
            let parsed = parsed_inputs.push_mut(input(input_index, node)?);
            if has_query && !tags.insert(parsed.tag.clone()) {
                return Err(node.location.usage_error(format_args!(
                    "two inputs have the `tag` `{}`, which names a table; give one input a list of paths",
                    parsed.tag
                )));
            }
            // A query reads straight from a format, which can then skip columns and rows.
            if has_query && parsed.dispatcher.is_none() && node.table(INPUT_KEYS)?.node("mapper").is_none() {
                parsed.choices[0].mappers.clear();
            }
        }
        Ok(Self {
            inputs: parsed_inputs,
            reduce: job.get("reduce", reduce)?,
            output: if is_step { blank.output } else { job.get("output", output)?.ok_or_else(|| lacks("[output]"))? },
            limits: job.get("limits", |node| LimitSettings::parse(node, &directory))?.unwrap_or_default(),
            path,
            directory,
            tables: root.clone(),
            ..blank
        })
    }
}

fn plugin(node: &Node) -> Result<PluginSpec> {
    let entries = match &node.value {
        Item::Text(name) => return Ok(PluginSpec::named(name, &node.location)),
        Item::Table(entries) => entries,
        _ => return Err(node.expected("a plugin's name or path, or a table with `plugin` and its options")),
    };
    let (mut name, mut options, mut files) = (None, Vec::new(), Vec::new());
    for (key, value) in entries {
        match key.as_str() {
            "plugin" => name = Some(value.text()?),
            "files" => {
                files = value
                    .entries()?
                    .iter()
                    .map(|(name, path)| Ok((name.value.clone(), path.text()?)))
                    .collect::<Result<_>>()?
            }
            _ => options.push((key.clone(), value.clone())),
        }
    }
    let name =
        name.ok_or_else(|| node.location.usage_error("this table needs a `plugin`, to say whose options these are"))?;
    Ok(PluginSpec { name, options, files })
}

fn plugin_or(table: &Table<'_>, key: &str, default: &str) -> Result<PluginSpec> {
    Ok(table.get(key, plugin)?.unwrap_or_else(|| PluginSpec::named(default, table.location)))
}

/// The `mapper` of `table`: one plugin, or a list of them.
fn parse_mappers(table: &Table<'_>) -> Result<Vec<PluginSpec>> {
    let Some(node) = table.node("mapper") else { return Ok(vec![PluginSpec::named("identity", table.location)]) };
    let count = node.one_or_many().len();
    if !(1..=MAX_MAPPERS).contains(&count) {
        return Err(node
            .location
            .usage_error(format_args!("`mapper` has {count} plugins; expected 1 to {MAX_MAPPERS}")));
    }
    node.one_or_many().iter().map(plugin).collect()
}

fn expected(table: &Table<'_>) -> Result<Expected> {
    let side = |key| table.located(key, |node| node.with(str::parse));
    Ok(Expected { key: side("key-type")?, value: side("value-type")? })
}

fn codec(node: &Node) -> Result<Option<Codec>> {
    let codecs = Codec::ALL.map(|codec| (codec.name(), Some(codec)));
    node.choice("compression", &[&codecs[..], &[("none", None)]].concat())
}

fn path(node: &Node) -> Result<super::Spanned<String>> {
    Some(node.text()?).filter(|path| !path.is_empty()).ok_or_else(|| node.location.usage_error("this path is empty"))
}

fn choice(name: &str, table: &Table<'_>, types: Expected) -> Result<Choice> {
    Ok(Choice { name: name.into(), format: plugin_or(table, "format", "text")?, mappers: parse_mappers(table)?, types })
}

fn input(number: usize, node: &Node) -> Result<Input> {
    let table = node.table(INPUT_KEYS)?;
    let (job, paths) = (table.get("job", path)?, table.node("path").map(Node::one_or_many).unwrap_or_default());
    let of_files = ["path", "recursive", "hidden-files", "format", "compression", "dispatcher"]
        .iter()
        .find_map(|key| table.node(key));
    match (&job, of_files) {
        (Some(_), Some(stray)) => {
            return Err(stray.location.usage_error("this is for files, and the input is a job's records"));
        }
        (None, _) if paths.is_empty() => {
            return Err(table.location.usage_error("this table needs a `path`, or a `job`"));
        }
        _ => {}
    }
    let discard_outputs = table.node("discard-outputs").map(Node::one_or_many).unwrap_or_default();
    if let (None, [stray, ..]) = (&job, discard_outputs) {
        return Err(stray.location.usage_error("`discard-outputs` is for an input that has a `job`"));
    }
    let dispatcher = table.get("dispatcher", plugin)?;
    let mut choices = match (&dispatcher, table.node("choices"), table.node("format").or(table.node("mapper"))) {
        (None, None, _) => vec![choice("", &table, Expected::default())?],
        (None, Some(choices), _) => {
            return Err(choices.location.usage_error("`choices` needs a `dispatcher` to pick among them"));
        }
        (Some(plugin), None, _) => {
            return Err(plugin.name.location.usage_error("a dispatcher needs [input.choices.NAME] tables"));
        }
        (Some(_), Some(_), Some(stray)) => {
            return Err(stray.location.usage_error("with a dispatcher, this belongs in each choice"));
        }
        (Some(_), Some(choices), None) => {
            let read = |(name, node): &(super::Spanned<String>, Node)| {
                let table = node.table(CHOICE_KEYS)?;
                choice(name, &table, expected(&table)?)
            };
            choices.entries()?.iter().map(read).collect::<Result<_>>()?
        }
    };
    if let Some(job) = &job {
        choices[0].format = PluginSpec::named(HANDOVER, &job.location);
    }
    Ok(Input {
        paths: paths.iter().map(path).collect::<Result<_>>()?,
        job,
        step: None,
        recursive: table.get("recursive", Node::boolean)?.unwrap_or(false),
        hidden_files: table.get("hidden-files", Node::boolean)?.unwrap_or(false),
        discard_outputs: discard_outputs.iter().map(|name| Ok(name.text()?.value)).collect::<Result<_>>()?,
        split_size: table.get("split-size", |node| node.with(limits::size))?,
        compression: table.get("compression", codec)?,
        tag: table.get("tag", |node| node.with(|tag| Ok(tag.into())))?.unwrap_or_else(|| number.to_string()),
        types: expected(&table)?,
        dispatcher,
        choices,
        max_bad_records: table
            .get("bad-records", |node| node.table(&["max"])?.required("max")?.parsed("a whole number"))?
            .unwrap_or(0),
    })
}

fn reduce(node: &Node) -> Result<Reduce> {
    let table = node.table(REDUCE_KEYS)?;
    let tasks = table.get("tasks", |node| match node.parsed("a whole number")? {
        0 => Err(node.location.usage_error("`tasks` must be at least 1; for a map-only job, leave [reduce] out")),
        tasks @ ..=MAX_TASKS => Ok(tasks),
        _ => Err(node.location.usage_error(format_args!("`tasks` can be at most {MAX_TASKS}"))),
    })?;
    let partitioner = match plugin_or(&table, "partitioner", "hash")? {
        spec if !["hash", "range"].contains(&spec.name.as_str()) => Partitioning::Plugin(spec),
        ref spec if let Some((option, _)) = spec.options.first() => {
            return Err(option
                .location
                .usage_error(format_args!("the `{}` partitioner has no options", spec.name.value)));
        }
        spec if spec.name.value == "hash" => Partitioning::Hash,
        _ => Partitioning::Range,
    };
    let direction = |node: &Node| node.choice("order", &[("ascending", false), ("descending", true)]);
    Ok(Reduce {
        reducer: plugin_or(&table, "reducer", "identity")?,
        combiner: table.get("combiner", plugin)?,
        tasks: tasks.unwrap_or(1),
        partitioner,
        group_by: table.located("group-by", |node| node.parsed("a number of fields"))?,
        descending: table.located("order", |node| node.one_or_many().iter().map(direction).collect())?,
        types: expected(&table)?,
    })
}

fn output(node: &Node) -> Result<Output> {
    let table = node.table(OUTPUT_KEYS)?;
    let modes = [("false", Overwrite::Never), ("true", Overwrite::All), ("partitions", Overwrite::Partitions)];
    let overwrite = table.located("overwrite", |node| node.choice("`overwrite`", &modes))?;
    let overwrite = overwrite.unwrap_or_else(|| table.location.holding(Overwrite::Never));
    let (path, mut files) = (path(table.required("path")?)?, files(&table)?);
    let is_single_file = table.get("single-file", Node::boolean)?.unwrap_or(false);
    let is_database = millrace_postgres::is_url(&path);
    let (unwanted, reason): (&[_], _) = match path.as_str() {
        _ if is_database => {
            (&["single-file", "format", "compression", "name", "router"], "files, and the output is a database")
        }
        STANDARD => {
            (&["single-file", "table", "columns", "name", "router"], "another kind of output than standard output")
        }
        _ if is_single_file => (&["table", "columns", "name", "router"], "another kind of output than a single file"),
        _ => (&["table", "columns"], "an output whose `path` is a postgres:// URL"),
    };
    if let Some(stray) = unwanted.iter().find_map(|key| table.node(key)) {
        return Err(stray.location.usage_error(format_args!("this is for {reason}")));
    } else if !is_database {
        if is_single_file {
            apply_file_extension(&table, &path, &mut files)?;
        }
        return Ok(Output { path, overwrite, files, is_single_file, table: None });
    } else if overwrite.value == Overwrite::Partitions {
        return Err(overwrite
            .location
            .usage_error("a table is appended to, or with `overwrite = true` has all its rows replaced"));
    }
    files.format = PluginSpec::named(COPY_ROWS, &path.location);
    let columns = table.get("columns", |node| node.one_or_many().iter().map(Node::text).collect())?;
    Ok(Output {
        path,
        overwrite,
        files,
        is_single_file,
        table: Some(super::Table { name: table.required("table")?.text()?, columns }),
    })
}

/// Takes the format and codec of the single file `path` from its extension, where `table` does not set them.
fn apply_file_extension(table: &Table<'_>, path: &super::Spanned<String>, files: &mut Files) -> Result<()> {
    if super::paths::split_root(path)?.0.is_some() {
        return Err(path.location.usage_error("a single file must be local; on HDFS or S3, name a directory"));
    }
    let codec = Codec::of_file_name(path.as_bytes()).map_err(|reason| path.location.usage_error(reason))?;
    match &files.compression {
        Some(set) if codec.is_some_and(|codec| set.value != Some(codec)) => {
            return Err(set.location.usage_error(format_args!("this disagrees with the extension of {}", path.value)));
        }
        None if codec.is_some() => files.compression = Some(path.location.holding(codec)),
        _ => {}
    }
    let promised = get_extension_format(path.as_bytes());
    if let Some(promised) = promised.filter(|promised| promised.is_binary && codec.is_some()) {
        let message = format_args!(
            "a .{} file is compressed inside; drop the last extension, and set `compression`",
            promised.extension
        );
        return Err(path.location.usage_error(message));
    } else if let Some(promised) = promised.filter(|_| table.node("format").is_none()) {
        let unknown = || {
            path.location
                .usage_error(format_args!("no stock format writes .{} files; set `format`", promised.extension))
        };
        files.format = PluginSpec::named(promised.output_format.ok_or_else(unknown)?, &path.location);
        let tab = (path.location.holding("separator".to_owned()), path.location.holding(Item::Text("\t".into())));
        files.format.options.extend((promised.extension == "tsv").then_some(tab));
        files.has_default_format = false;
    }
    Ok(())
}

fn files(table: &Table<'_>) -> Result<Files> {
    let (name, router) = (table.get("name", Node::text)?, table.get("router", plugin)?);
    if let (Some(name), Some(_)) = (&name, &router) {
        return Err(name.location.usage_error("files are named by `name` or by `router`, not by both"));
    }
    // Under a textual extension the default stays `text`, for records that a plugin has already formatted.
    let promised = name.as_ref().and_then(|name| get_extension_format(name.as_bytes()));
    let by_extension = promised.filter(|promised| promised.is_binary).and_then(|promised| promised.output_format);
    let format = plugin_or(table, "format", by_extension.unwrap_or("text"))?;
    let has_default_format = table.node("format").is_none() && by_extension.is_none();
    let compression = table.located("compression", codec)?;
    Ok(Files { format, has_default_format, compression, name, router, types: expected(table)? })
}
