//! From the `[reduce]` table and the mappers' types to the shape of the shuffle.

use super::map_pipeline::MapPipeline;
use crate::plugins::PluginSet;
use anyhow::Result;
use millrace_job::{self as job, Job, Partitioning, PluginSpec, Role};
use millrace_records::{Kind, RecordType, Type};
use millrace_runtime::{CombinedValues, Combiner, Partitioner, Plugin, Reducer};
use millrace_shuffle::{Encoding, KeySample};
use std::sync::Arc;

pub struct Reduce {
    pub reducer: Arc<Plugin>,
    pub combiner: Option<Arc<Plugin>>,
    pub partitioner: Partitioning<Arc<Plugin>>,
    pub tasks: usize,
    pub group_by: Option<usize>,
    pub keys: Encoding,
    /// The type of the part of a key that picks its task.
    pub group_type: Type,
    pub sources: Vec<Source>,
    /// For each lane, its index in `sources`.
    pub source_of: Vec<u16>,
    pub tags: Vec<String>,
    /// What the reducer takes. Its values are a one-of if the sources' differ.
    pub takes: Arc<RecordType>,
    /// Whether that is so.
    pub mixed: bool,
    pub emits: Arc<RecordType>,
    pub stateless: bool,
}

/// An input's records of one type, or all inputs' if they are combined together. Its number goes through the shuffle with each of them.
pub struct Source {
    pub input: u16,
    pub types: RecordType,
    pub values: Encoding,
    /// How the combiner's partial results are shuffled in place of the values.
    pub partials: Option<Encoding>,
    /// Its place in the reducer's one-of.
    pub variant: usize,
}

/// The table's plugins, before any type is known.
pub struct Configured {
    table: job::Reduce,
    reducer: Arc<Plugin>,
    combiner: Option<Arc<Plugin>>,
    partitioner: Partitioning<Arc<Plugin>>,
}

impl Configured {
    pub fn new(table: &job::Reduce, plugins: &mut PluginSet<'_>) -> Result<Self> {
        Ok(Self {
            table: table.clone(),
            combiner: table.combiner.as_ref().map(|spec| plugins.configure(spec, Role::Combiner)).transpose()?,
            partitioner: match &table.partitioner {
                Partitioning::Hash => Partitioning::Hash,
                Partitioning::Range => Partitioning::Range,
                Partitioning::Plugin(spec) => Partitioning::Plugin(plugins.configure(spec, Role::Partitioner)?),
            },
            reducer: plugins.configure(&table.reducer, Role::Reducer)?,
        })
    }
}

fn describe(pipeline: &MapPipeline) -> String {
    let example = pipeline.example.as_ref().map(|path| format!(", on {path}")).unwrap_or_default();
    format!("{} (input {}{example})", pipeline.get_label(pipeline.operators.len()), pipeline.input)
}

/// The same but for the classes of custom Writables, which the shuffle does not look at.
fn same_keys(a: &Type, b: &Type) -> bool {
    a.satisfies(b) || b.satisfies(a)
}

impl Reduce {
    pub(super) fn new(
        job: &Job,
        pipelines: &[MapPipeline],
        configured: Configured,
        plugins: &mut PluginSet<'_>,
    ) -> Result<Self> {
        let Configured { mut table, mut reducer, combiner, mut partitioner } = configured;
        let combined_values = combiner.as_ref().map(|_| Reducer::get_combined_values(&reducer)).transpose()?;
        if let (Some(combiner), Some(CombinedValues::Unsupported)) = (&combiner, combined_values) {
            return Err(combiner.location.usage_error(format_args!(
                "{} needs every value of a key, and {} would fold them into one; remove `combiner`",
                reducer.label, combiner.label
            )));
        }
        let combines_inputs = combined_values == Some(CombinedValues::PerKey);
        if pipelines.is_empty() {
            // With no file to take types from, there is nothing to check and only empty parts to write.
            reducer = plugins.configure(&PluginSpec::named("identity", &reducer.location), Role::Reducer)?;
            (partitioner, table.group_by, table.descending) = (Partitioning::Hash, None, None);
        }
        let mut key = pipelines.first().map(|pipeline| pipeline.emits.key.clone()).unwrap_or_default();
        pipelines.iter().for_each(|pipeline| key.merge_annotations(&pipeline.emits.key));
        let (mut sources, mut source_of, mut variants) = (Vec::<Source>::new(), Vec::new(), Vec::new());
        for pipeline in pipelines {
            if !same_keys(&pipeline.emits.key, &key) {
                let (first, this) = (describe(&pipelines[0]), describe(pipeline));
                let message = format_args!(
                    "all mappers must emit one key type, but {first} emits {key} and {this} emits {}",
                    pipeline.emits.key
                );
                return Err(pipeline.location.usage_error(message));
            }
            if let Some((location, unmet)) = table.types.unmet(&pipeline.emits) {
                return Err(location.usage_error(format_args!("{} emits {unmet}", describe(pipeline))));
            }
            let (input, value) = (pipeline.input as u16, &pipeline.emits.value);
            let earlier = || sources.iter().enumerate().rev().take_while(|(_, source)| source.input == input);
            let is_shared =
                |source: &Source| source.types.value == *value && (combines_inputs || source.input == input);
            if let Some(known) = sources.iter().rposition(is_shared) {
                source_of.push(known as u16);
                continue;
            }
            if let (Some(combiner), Some((_, other))) = (&combiner, earlier().next()) {
                let both = format_args!("input {input} has values of both {} and {value}", other.types.value);
                return Err(combiner
                    .location
                    .usage_error(format_args!("a combiner makes one value for each key and input, but {both}")));
            }
            source_of.push(
                u16::try_from(sources.len())
                    .map_err(|_| pipeline.location.failure("the inputs have over 65,536 types"))?,
            );
            match variants.iter_mut().find(|known| *known == value) {
                Some(known) => Type::merge_annotations(known, value),
                None => variants.push(value.clone()),
            }
            let types = RecordType::new(key.clone(), value.clone());
            let partials = combiner.as_ref().map(|plugin| Combiner::open(plugin, &types)).transpose()?;
            let partials = partials.map(|combiner| Encoding::of_values(&combiner.partials.value));
            let variant = variants.iter().position(|known| known == value).unwrap_or(0);
            sources.push(Source { input, values: Encoding::of_values(value), types, partials, variant });
        }

        let fields = if key.kind.has_fields() { key.children.len() } else { 0 };
        let mut group_type = key.clone();
        if let Some(count) = &table.group_by {
            if !(1..=fields).contains(count) {
                return Err(count.location.usage_error(format_args!(
                    "`group-by` counts from 1 to the fields of a tuple or row key, and the keys are {key}"
                )));
            }
            group_type.children.truncate(count.value);
        }
        if let Some(order) = table.descending.as_ref().filter(|order| order.len() != 1 && order.len() != fields.max(1))
        {
            return Err(order
                .location
                .usage_error(format_args!("`order` has {} entries, and the keys are {key}", order.len())));
        }
        if let Partitioning::Plugin(plugin) = &partitioner {
            Partitioner::open(plugin, &RecordType::new(group_type.clone(), Kind::Null))?;
        }

        let mixed = variants.len() > 1;
        let value = if mixed { Type::nested(Kind::OneOf, variants) } else { variants.pop().unwrap_or_default() };
        let takes = Arc::new(RecordType::new(key.clone(), value));
        let tags: Vec<_> = job.inputs.iter().map(|input| input.tag.clone()).collect();
        let Reducer { output: emits, stateless, .. } = Reducer::open(&reducer, &takes, &tags)?;
        Ok(Self {
            keys: Encoding::of_keys(&key, table.descending.as_ref().map_or(&[], |order| order)),
            tasks: table.tasks,
            group_by: table.group_by.map(|count| count.value).filter(|count| *count < fields),
            reducer,
            combiner,
            partitioner,
            group_type,
            sources,
            source_of,
            tags,
            takes,
            mixed,
            emits,
            stateless,
        })
    }

    /// The `range` partitioner's, from a sample of all that was mapped.
    pub fn cuts(&self, sample: KeySample) -> Vec<Vec<u8>> {
        sample.cuts(self.tasks, self.combiner.is_none())
    }

    /// Whether keys go through the shuffle behind their task's number. Ranges are cut afterwards.
    pub fn partitioned(&self) -> bool {
        self.tasks > 1 && !matches!(self.partitioner, Partitioning::Range)
    }
}
