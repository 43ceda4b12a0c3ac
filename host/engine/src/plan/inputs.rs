//! From `[[input]]` tables to lanes and splits.

use super::map_pipeline::MapPipeline;
use super::model::{COMPRESSION_GUESS, Input, IntermediateOutput, Plan, Split};
use crate::input::standard::prepare_standard_input;
use crate::input::{Entry, Listing, Rules, Source};
use crate::operator::{MapperFactory, OperatorFactory};
use crate::plugins::PluginSet;
use anyhow::{Result, bail};
use millrace_job::{self as job, Role, suggestion};
use millrace_records::{Kind, RecordType, Type};
use millrace_runtime::{Dispatcher, HostCallbacks, InputFormat, Plugin, PluginError, Scan, Splitting, locate};
use millrace_system::TaskScheduler;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

/// The block size of Hadoop's local file system, so that a map-only job's parts are the same.
const MAP_ONLY_SPLIT_SIZE: u64 = 32 << 20;
/// FileInputFormat lets the last split be this much larger, not to make a tiny one.
const SPLIT_SLOP: f64 = 1.1;
/// What one column of a step's record is guessed to take.
const STEP_VALUE_BYTES: u64 = 16;
const MAX_SPLITS: usize = 10_000_000;
const DISPATCHER_HEAD: usize = 4096;

/// The plugins that read one input.
pub struct Readers {
    dispatcher: Option<Arc<Plugin>>,
    pub(super) choices: Vec<Reader>,
}

pub(super) struct Reader {
    format: Arc<Plugin>,
    mappers: Vec<Arc<Plugin>>,
    /// Set if a query reads the format's records, with no mapper between.
    scan: Option<Scan>,
    splitting: Splitting,
    types: Option<Arc<RecordType>>,
    uniform: bool,
    bundle: Vec<String>,
}

/// What the plugins say of one entry.
struct Examined {
    choice: usize,
    types: Arc<RecordType>,
    listed: Vec<u64>,
}

impl Reader {
    /// `types`, or if the first mapper takes only plain text for its untyped columns, which a `null` option makes
    /// optional, the same with those columns as text.
    fn adapt_untyped_columns(&self, types: Arc<RecordType>) -> Arc<RecordType> {
        let mut plain = RecordType::clone(&types);
        for column in plain.value.children.iter_mut().filter(|column| column.kind == Kind::Optional) {
            if column.children[0].class == Type::UNTYPED {
                *column = column.children[0].clone().named(&column.name);
            }
        }
        let plain = Arc::new(plain);
        let is_accepted = |types| self.mappers.first().is_none_or(|mapper| MapperFactory::new(mapper, types).is_ok());
        if plain != types && !is_accepted(&types) && is_accepted(&plain) { plain } else { types }
    }
}

impl Readers {
    pub fn new(input: &job::Input, plugins: &mut PluginSet<'_>) -> Result<Self> {
        let dispatcher = input.dispatcher.as_ref().map(|spec| plugins.configure(spec, Role::Dispatcher)).transpose()?;
        let mut choices = Vec::new();
        for choice in &input.choices {
            let format = plugins.configure(&choice.format, Role::InputFormat)?;
            let mappers: Vec<_> =
                choice.mappers.iter().map(|spec| plugins.configure(spec, Role::Mapper)).collect::<Result<_>>()?;
            let scan = mappers.is_empty().then(Scan::all);
            let InputFormat { splitting, types, uniform, bundle, .. } = InputFormat::open_scan(&format, scan.as_ref())?;
            if splitting == Splitting::ByDirectory && dispatcher.is_some() {
                return Err(format.location.usage_error("a dispatcher chooses for each file, and this format reads directories; give it an [[input]] of its own"));
            }
            choices.push(Reader { format, mappers, scan, splitting, types, uniform, bundle });
        }
        Ok(Self { dispatcher, choices })
    }

    /// Returns the format, if a query reads its records with no mapper between.
    pub(super) fn get_scanned_format(&self) -> Option<&Arc<Plugin>> {
        if let [Reader { format, scan: Some(_), .. }] = &self.choices[..] { Some(format) } else { None }
    }

    fn rules(&self) -> Rules {
        let by_directory = self.choices.iter().any(|reader| reader.splitting == Splitting::ByDirectory);
        Rules { by_directory, bundles: self.choices.iter().map(|reader| reader.bundle.clone()).collect() }
    }

    /// Asks the plugins about every entry, where they have anything to say. None stands for a skipped one.
    fn examine(
        &self,
        plan: &Plan,
        input: &job::Input,
        entries: &[Entry],
        split_size: u64,
        step: Option<&IntermediateOutput>,
    ) -> Result<Vec<Option<Examined>>> {
        let (env, directory) = (&plan.env, &plan.job.directory);
        let names: Vec<_> = input.choices.iter().map(|choice| choice.name.as_str()).collect();
        let asks = self.dispatcher.is_some()
            || self.choices.iter().any(|reader| reader.types.is_none() || reader.splitting == Splitting::Listed);
        let examined: Vec<_> = entries.iter().map(|_| OnceLock::new()).collect();
        TaskScheduler::run(entries.len(), if asks { env.limits.threads } else { 1 }, |turn| {
            let mut dispatcher = self.dispatcher.as_ref().map(Dispatcher::open).transpose()?;
            let (mut formats, mut buffer) = (Vec::from_iter(self.choices.iter().map(|_| None)), Vec::new());
            let mut examine = |entry: &Entry, handed: Option<&Arc<RecordType>>| {
                let (mut source, mut choice) = (Source::new(entry, env, &mut buffer, false), 0);
                if let Some(dispatcher) = &mut dispatcher {
                    let Some(name) =
                        dispatcher.choose(entry.shown(directory), source.read(0, 0, DISPATCHER_HEAD)?, &names)?
                    else {
                        return Ok(None);
                    };
                    let unknown = || {
                        format!(
                            "it chose `{name}`, which is not in [input.choices]; {}",
                            suggestion(&name, names.iter().copied())
                        )
                    };
                    choice = names.iter().position(|known| *known == name).ok_or_else(|| dispatcher.stop(unknown()))?;
                }
                let reader = &self.choices[choice];
                let lists = reader.splitting == Splitting::Listed && !entry.is_compressed();
                if let (Some(types), false) = (&reader.types, lists) {
                    return Ok(Some(Examined { choice, types: types.clone(), listed: Vec::new() }));
                }
                let format = match &mut formats[choice] {
                    Some(format) => format,
                    unopened => unopened.insert(InputFormat::open_scan(&reader.format, reader.scan.as_ref())?),
                };
                format.begin_task(&format!("on {}", entry.path.display()));
                let whole = entry.split(directory, 0, u64::MAX);
                let types = handed
                    .or(reader.types.as_ref())
                    .cloned()
                    .map_or_else(|| format.probe(&whole, &mut source).map(Arc::new), Ok)?;
                let listed = if lists { format.list_splits(&whole, split_size, &mut source)? } else { Vec::new() };
                if !listed.is_sorted_by(|a, b| a < b) || listed.iter().any(|start| !(1..entry.size()).contains(start)) {
                    return Err(format.stop("the splits that it listed are not ascending offsets inside the file"));
                }
                Ok(Some(Examined { choice, types, listed }))
            };
            while let Some(index) = turn.next() {
                let location = |fault: &mut PluginError| {
                    let offset = fault.at.map(|at| format!(", at byte {at}")).unwrap_or_default();
                    fault.location = Some(format!("on {}{offset}", entries[index].path.display()));
                };
                _ = examined[index].set(
                    examine(&entries[index], step.map(|step| &step.parts[index].1))
                        .map_err(|error| locate(error, None, location))?,
                );
            }
            Ok(())
        })?;
        Ok(examined.into_iter().map(|entry| entry.into_inner().flatten()).collect())
    }
}

impl Plan {
    pub(super) fn add_inputs(&mut self, readers: &[Readers], steps: &[IntermediateOutput]) -> Result<()> {
        self.job.inputs.iter().try_for_each(|input| prepare_standard_input(input, &self.env.limits))?;
        let listings = self.job.inputs.iter().zip(readers).map(|(input, readers)| match input.step {
            Some(step) => Ok(Listing {
                entries: steps[step].parts.iter().map(|(entry, _)| entry.clone()).collect(),
                ..Listing::default()
            }),
            None => Listing::new(input, &self.job.directory, &readers.rules(), &self.env.thread_pools),
        });
        let listings = listings.collect::<Result<Vec<_>>>()?;
        if self.add_pruned_inputs(readers, &listings, steps)? {
            Ok(())
        } else {
            self.add_listed_inputs(readers, listings, steps)
        }
    }

    /// Probes the entries of `listings`, one for each input, and adds their pipelines and splits.
    pub(super) fn add_listed_inputs(
        &mut self,
        readers: &[Readers],
        listings: Vec<Listing>,
        steps: &[IntermediateOutput],
    ) -> Result<()> {
        // With a shuffle, splits only divide the work: enough of them to keep any machine busy.
        let listed_bytes: u64 = listings.iter().flat_map(|listing| &listing.entries).map(Entry::size).sum();
        let shuffled_split_size = (listed_bytes / 256).next_power_of_two().clamp(1 << 20, 64 << 20);
        let default_split_size = if self.job.reduce.is_some() || self.job.query.is_some() {
            shuffled_split_size
        } else {
            MAP_ONLY_SPLIT_SIZE
        };

        for (input, (readers, listing)) in readers.iter().zip(listings).enumerate() {
            self.hidden_paths.extend(listing.get_skipped_data().cloned());
            let Listing { entries, globs, skipped } = listing;
            let split_size = self.job.inputs[input].split_size.unwrap_or(default_split_size);
            let step = self.job.inputs[input].step.map(|step| &steps[step]);
            let (count, found) =
                (entries.len(), readers.examine(self, &self.job.inputs[input], &entries, split_size, step)?);
            let (entries, mut examined): (Vec<_>, Vec<_>) =
                entries.into_iter().zip(found).filter_map(|(entry, found)| Some((entry, found?))).unzip();
            self.skipped_files += skipped.len() + count - entries.len();
            self.input_bytes += entries.iter().map(Entry::size).sum::<u64>();
            let estimated_bytes = match step {
                // The size of a step's files depends on its splits.
                Some(step) => {
                    step.record_count
                        * STEP_VALUE_BYTES
                        * step.types.first().map_or(1, |types| types.columns().len() as u64)
                }
                None => entries
                    .iter()
                    .map(|entry| entry.size() * if entry.is_compressed() { COMPRESSION_GUESS } else { 1 })
                    .sum(),
            };
            self.inputs.push(Input { entries, globs, estimated_bytes });
            if let [Reader { format, scan: Some(scan), types: None, .. }] = &readers.choices[..]
                && let Some(merged) =
                    InputFormat::open_scan(format, Some(scan))?.merge_types(examined.iter().map(|file| &*file.types))?
            {
                let merged = Arc::new(merged);
                examined.iter_mut().for_each(|file| file.types = merged.clone());
            }

            // A table with no columns is an empty file, which has whatever schema the others have.
            let has_columns = |types: &RecordType| *types != RecordType::new(Kind::Null, Kind::Row);
            let schemas = examined.iter().enumerate().rev().filter(|(_, file)| has_columns(&file.types));
            let schemas: HashMap<_, _> = schemas.map(|(at, file)| (file.choice, (at, file.types.clone()))).collect();

            let mut map_pipelines = HashMap::new();
            for (entry, Examined { choice, types, listed }) in examined.into_iter().enumerate() {
                let reader = &readers.choices[choice];
                let borrowed = schemas.get(&choice).filter(|_| reader.uniform && !has_columns(&types));
                let (example, types) = borrowed.cloned().unwrap_or((entry, types));
                let pipeline = match map_pipelines.get(&(choice, types.clone())) {
                    Some(pipeline) => *pipeline,
                    None => *map_pipelines.entry((choice, types.clone())).or_insert(self.add_map_pipeline(
                        input,
                        choice,
                        reader,
                        types,
                        Some(example),
                    )?),
                };
                let found = &self.inputs[input].entries[entry];
                let size =
                    if reader.splitting == Splitting::AnyByte && !found.is_compressed() { found.size() } else { 0 };
                if self.splits.len() + listed.len() + (size / split_size) as usize > MAX_SPLITS {
                    bail!("the job has over {MAX_SPLITS} splits by {}; raise `split-size`", found.path.display());
                }
                let cuts = (1..)
                    .map(|count| count * split_size)
                    .take_while(|cut| (size + split_size - cut) as f64 / split_size as f64 > SPLIT_SLOP);
                let mut start = 0;
                for end in listed.into_iter().chain(cuts).chain([u64::MAX]) {
                    self.splits.push(Split { pipeline, entry, start: std::mem::replace(&mut start, end), end });
                }
            }
            // A mistake should not wait to be found until the day that a file takes this choice.
            for (choice, reader) in readers.choices.iter().enumerate() {
                for types in reader.types.iter().chain(step.iter().flat_map(|step| &step.types)) {
                    if map_pipelines.insert((choice, types.clone()), 0).is_none() {
                        self.add_map_pipeline(input, choice, reader, types.clone(), None)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_map_pipeline(
        &mut self,
        input: usize,
        choice: usize,
        reader: &Reader,
        reads: Arc<RecordType>,
        entry: Option<usize>,
    ) -> Result<usize> {
        let example = entry.map(|entry| self.inputs[input].entries[entry].path.display().to_string());
        let reads = reader.adapt_untyped_columns(reads);
        let table = &self.job.inputs[input];
        if let Some(first) =
            self.map_pipelines.iter().find(|pipeline| reader.uniform && Arc::ptr_eq(&pipeline.format, &reader.format))
        {
            let [this, other] = [&example, &first.example].map(|path| path.as_deref().unwrap_or_default());
            let both = format_args!("{this} has {reads}, and {other} has {}", first.reads);
            return Err(reader.format.location.failure(format_args!(
                "the schemas of the input's files differ: {both}; give each an [[input]] of its own"
            )));
        }
        if let Some((location, unmet)) = table.types.unmet(&reads).or(table.choices[choice].types.unmet(&reads)) {
            let from = example.as_ref().map(|path| format!("in {path}, ")).unwrap_or_default();
            return Err(location.failure(format_args!("{from}{} gives {unmet}", reader.format.label)));
        }
        let mut operators: Vec<Arc<dyn OperatorFactory>> = Vec::new();
        let mut emits = reads.clone();
        for mapper in &reader.mappers {
            let factory = match (MapperFactory::new(mapper, &emits), &example) {
                // A later file may simply differ from the first, which is no fault of the job file.
                (Err(error), Some(path))
                    if self.map_pipelines.iter().any(|known| Arc::ptr_eq(&known.format, &reader.format)) =>
                {
                    bail!("in {path}: {error:#}")
                }
                (Err(error), Some(path)) if reader.types.is_none() => return Err(error.context(format!("in {path}"))),
                (opened, _) => opened?,
            };
            emits = factory.get_output_types().clone();
            operators.push(Arc::new(factory));
        }
        self.map_pipelines.push(MapPipeline {
            input,
            choice,
            format: reader.format.clone(),
            scan: reader.scan.clone(),
            operators,
            location: reader.mappers.last().unwrap_or(&reader.format).location.clone(),
            reads,
            emits,
            lists_splits: reader.splitting == Splitting::Listed,
            example,
        });
        Ok(self.map_pipelines.len() - 1)
    }
}
