//! What a job file says, as plain data.

use crate::limits::LimitSettings;
use crate::location::{SourceLocation, Spanned};
use crate::query::Query;
use crate::role::Role;
use crate::tree::{Item, Node};
use millrace_codecs::Codec;
use millrace_records::Type;
use std::path::PathBuf;

/// What a job file says.
#[derive(Clone, Debug)]
pub struct Job {
    /// The job file.
    pub path: PathBuf,
    /// Its path, or its name among its file's `[jobs]`.
    pub name: String,
    /// Where its relative paths start.
    pub directory: PathBuf,
    /// The `[[input]]` tables.
    pub inputs: Vec<Input>,
    /// None for a map-only job.
    pub reduce: Option<Reduce>,
    /// In place of `reduce`.
    pub query: Option<Query>,
    /// The `[functions]` table: each plugin, and the name that the query calls it by.
    pub functions: Vec<(Spanned<String>, PluginSpec)>,
    /// The `[output]` table.
    pub output: Output,
    /// The `[outputs.NAME]` tables.
    pub named_outputs: Vec<(Spanned<String>, Files)>,
    /// For a step: the named outputs that the inputs which read it have asked to drop.
    pub discarded_outputs: Vec<String>,
    /// The `[limits]` table.
    pub limits: LimitSettings,
    /// Every job that must run before it, each after those that it reads. A step's own list is empty.
    pub steps: Vec<Job>,
    /// Lines to show before it runs.
    pub warnings: Vec<String>,
    /// What it was read from, with the parameters filled.
    pub(crate) tables: Node,
    /// Whether it was made up to pass its last step's records on.
    pub is_relay: bool,
}

/// A plugin as the job names it.
#[derive(Clone, Debug)]
pub struct PluginSpec {
    /// A stock name, a path or a reference.
    pub name: Spanned<String>,
    /// Its options, by name.
    pub options: Vec<(Spanned<String>, Node)>,
    /// Lookup files by name.
    pub files: Vec<(String, Spanned<String>)>,
}

/// An `[[input]]` table.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Files, directories or globs.
    pub paths: Vec<Spanned<String>>,
    /// In place of paths: a job, and its place in the last job's `steps`.
    pub job: Option<Spanned<String>>,
    /// The index of that job in the last job's `steps`.
    pub step: Option<usize>,
    /// Whether subdirectories are read.
    pub recursive: bool,
    /// Whether listings include the files that Hadoop hides.
    pub hidden_files: bool,
    /// The named outputs of the step that it reads whose records are dropped.
    pub discard_outputs: Vec<String>,
    /// In bytes, if it is set.
    pub split_size: Option<u64>,
    /// Overrides each file's extension; `Some(None)` is "none".
    pub compression: Option<Option<Codec>>,
    /// What reducers know its values by.
    pub tag: String,
    /// What its format must give.
    pub types: Expected,
    /// The plugin that picks one of `choices` for each file.
    pub dispatcher: Option<PluginSpec>,
    /// Just one, with no name, unless there is a dispatcher.
    pub choices: Vec<Choice>,
    /// How many records may be skipped.
    pub max_bad_records: u64,
}

/// One way to read an input's files.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Its key in `choices`.
    pub name: String,
    /// The input format.
    pub format: PluginSpec,
    /// The chain that the records go through, in order. Only in a job with a query can it be empty.
    pub mappers: Vec<PluginSpec>,
    /// What the format must give.
    pub types: Expected,
}

/// A table's `key-type` and `value-type`.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The `key-type`.
    pub key: Option<Spanned<Type>>,
    /// The `value-type`.
    pub value: Option<Spanned<Type>>,
}

/// The `[reduce]` table.
#[derive(Clone, Debug)]
pub struct Reduce {
    /// The reducer.
    pub reducer: PluginSpec,
    /// The combiner, if there is one.
    pub combiner: Option<PluginSpec>,
    /// How many part files there are.
    pub tasks: usize,
    /// How keys are assigned to tasks.
    pub partitioner: Partitioning<PluginSpec>,
    /// How many leading fields of a key name its group.
    pub group_by: Option<Spanned<usize>>,
    /// Whether to sort descending: once for the whole key, or for each of its fields.
    pub descending: Option<Spanned<Vec<bool>>>,
    /// What the mappers must emit.
    pub types: Expected,
}

/// How keys are dealt to reduce tasks.
#[derive(Clone, Debug)]
pub enum Partitioning<P> {
    /// As Hadoop's HashPartitioner.
    Hash,
    /// In ranges, so that the parts are in total order.
    Range,
    /// As a plugin says.
    Plugin(P),
}

/// The `[output]` table.
#[derive(Clone, Debug)]
pub struct Output {
    /// A path, a URL or `-`.
    pub path: Spanned<String>,
    /// What may be replaced.
    pub overwrite: Spanned<Overwrite>,
    /// How its records become files.
    pub files: Files,
    /// Whether `path` names one file that holds all parts, in place of a directory.
    pub is_single_file: bool,
    /// If the path is a database's.
    pub table: Option<Table>,
}

/// Where in a database the records go.
#[derive(Clone, Debug)]
pub struct Table {
    /// `NAME` or `SCHEMA.NAME`.
    pub name: Spanned<String>,
    /// The column for each field, if the job lists them.
    pub columns: Option<Vec<Spanned<String>>>,
}

/// What an existing output is in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// The job is refused.
    Never,
    /// It is replaced.
    All,
    /// The directories that this run writes files in are replaced.
    Partitions,
}

/// How one output's records become files.
#[derive(Clone, Debug)]
pub struct Files {
    /// The output format.
    pub format: PluginSpec,
    /// Whether `format` is `text` only because the job names none.
    pub has_default_format: bool,
    /// The codec, if it is set; an inner none is "none".
    pub compression: Option<Spanned<Option<Codec>>>,
    /// The template for file names.
    pub name: Option<Spanned<String>>,
    /// In place of `name`: the plugin that names each record's file.
    pub router: Option<PluginSpec>,
    /// What it must get.
    pub types: Expected,
}

impl Job {
    /// One input with no path, and every default, for a command to fill in.
    pub fn blank(location: &SourceLocation) -> Self {
        let (named, types) = (|name| PluginSpec::named(name, location), Expected::default());
        let choice = Choice {
            name: String::new(),
            format: named("text"),
            mappers: vec![named("identity")],
            types: types.clone(),
        };
        let input = Input { tag: "0".into(), choices: vec![choice], ..Input::default() };
        let files = Files {
            format: named("text"),
            has_default_format: false,
            compression: None,
            name: None,
            router: None,
            types,
        };
        Self {
            path: PathBuf::new(),
            name: String::new(),
            directory: PathBuf::new(),
            inputs: vec![input],
            reduce: None,
            query: None,
            functions: Vec::new(),
            output: Output {
                path: location.holding(String::new()),
                overwrite: location.holding(Overwrite::Never),
                files,
                is_single_file: false,
                table: None,
            },
            named_outputs: Vec::new(),
            discarded_outputs: Vec::new(),
            limits: LimitSettings::default(),
            steps: Vec::new(),
            warnings: Vec::new(),
            tables: location.holding(Item::Table(Vec::new())),
            is_relay: false,
        }
    }
}

impl Input {
    /// What it reads, as the job file spells that.
    pub fn shown(&self) -> String {
        self.paths.iter().chain(&self.job).map(|path| path.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl PluginSpec {
    /// With no options.
    pub fn named(name: &str, location: &SourceLocation) -> Self {
        Self { name: location.holding(name.into()), options: Vec::new(), files: Vec::new() }
    }
}

impl Expected {
    /// The place of the first type that `records` does not satisfy, and a sentence on it.
    pub fn unmet(&self, records: &millrace_records::RecordType) -> Option<(&SourceLocation, String)> {
        [("key", &self.key, &records.key), ("value", &self.value, &records.value)].into_iter().find_map(
            |(side, wanted, found)| {
                let wanted = wanted.as_ref().filter(|wanted| !found.satisfies(wanted))?;
                Some((&wanted.location, format!("{side}s of type {found}, but `{side}-type` is {}", wanted.value)))
            },
        )
    }
}

impl Job {
    /// Every plugin that it and its steps name, in the order that records meet them.
    pub fn plugins(&self) -> Vec<(&PluginSpec, Role)> {
        let mut all: Vec<_> = self.steps.iter().flat_map(Self::plugins).collect();
        for input in &self.inputs {
            all.extend(input.dispatcher.iter().map(|spec| (spec, Role::Dispatcher)));
            for choice in &input.choices {
                all.push((&choice.format, Role::InputFormat));
                all.extend(choice.mappers.iter().map(|spec| (spec, Role::Mapper)));
            }
        }
        all.extend(self.functions.iter().map(|(_, spec)| (spec, Role::Function)));
        if let Some(reduce) = &self.reduce {
            all.extend(reduce.combiner.iter().map(|spec| (spec, Role::Combiner)));
            if let Partitioning::Plugin(spec) = &reduce.partitioner {
                all.push((spec, Role::Partitioner));
            }
            all.push((&reduce.reducer, Role::Reducer));
        }
        for Files { router, format, .. } in
            [&self.output.files].into_iter().chain(self.named_outputs.iter().map(|(_, files)| files))
        {
            all.extend(router.iter().map(|spec| (spec, Role::Router)).chain([(format, Role::OutputFormat)]));
        }
        all
    }
}
