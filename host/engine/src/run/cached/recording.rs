//! A cache entry's messages: the calls that a `MapOutputSink` got, to be made again on another.

use crate::cache::{Cache, EntryReader, EntryWriter, Node};
use crate::plan::{Plan, Reduce};
use crate::run::bad_records::BadRecord;
use crate::run::combine::{Keys, PartialAggregator};
use crate::run::sink::{MapOutputSink, MapPhase};
use anyhow::{Context, Result};
use millrace_records::{Batch, BatchBuilder, Builder, Column, Kind, RecordType};
use millrace_shuffle::Encoded;
use std::fmt;

/// The first byte of each message.
const BEGIN: u8 = 0;
const RECORDS: u8 = 1;
const NAMED_RECORDS: u8 = 2;
const PARTIALS: u8 = 3;
const REJECT: u8 = 4;
const END: u8 = 5;
const COUNT: u8 = 6;

/// Ends a recording that will not be kept. Its splits are then mapped straight into the job.
#[derive(Debug)]
pub struct NotKept;

impl fmt::Display for NotKept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the cache cannot keep this")
    }
}

impl std::error::Error for NotKept {}

/// One thread's recordings. With a combiner, an entry has partial results in place of the main stream.
pub struct Recorder<'a> {
    phase: &'a MapPhase<'a>,
    tape: CacheEntryEncoder<'a>,
    first_split: usize,
    split: usize,
    /// Of this entry alone; the input's total is judged when it is played.
    rejected: u64,
    folding: Option<PartialAggregator<'a>>,
}

#[derive(Default)]
struct CacheEntryEncoder<'a> {
    entry: Option<EntryWriter<'a>>,
    message: Vec<u8>,
}

impl CacheEntryEncoder<'_> {
    /// A message is its kind, its numbers, its texts behind their lengths, and perhaps a batch.
    fn put(&mut self, kind: u8, numbers: &[u64], texts: &[&[u8]], batch: Option<&Batch<'_>>) -> Result<()> {
        let message = &mut self.message;
        message.clear();
        message.push(kind);
        message.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        texts.iter().for_each(|text| message.extend((text.len() as u64).to_le_bytes().iter().chain(*text)));
        batch.into_iter().for_each(|batch| batch.write_frame(message));
        if self.entry.as_mut().is_some_and(|entry| entry.push(message)) { Ok(()) } else { Err(NotKept.into()) }
    }

    fn put_partials(&mut self, keys: Encoded<'_>, partials: &Column<'_>) -> Result<()> {
        let mut own = Builder::new(&Kind::Bytes.into());
        (0..partials.rows).for_each(|row| own.push_bytes(keys.get(row)));
        self.put(PARTIALS, &[], &[], Some(&Batch { keys: own.column(), values: partials.clone() }))
    }
}

impl<'a> Recorder<'a> {
    pub fn new(phase: &'a MapPhase<'a>) -> Self {
        Self { phase, tape: CacheEntryEncoder::default(), first_split: 0, split: 0, rejected: 0, folding: None }
    }

    /// Records a node's splits as `calls` gives them. Returns true if it is kept, which `calls` may forbid.
    pub fn record(
        &mut self,
        cache: &'a Cache,
        node: &Node,
        calls: impl FnOnce(&mut dyn MapOutputSink) -> Result<bool>,
    ) -> Result<bool> {
        (self.tape.entry, self.first_split, self.rejected) = (Some(cache.write(node.key)), node.splits.start, 0);
        let recorded = calls(self).and_then(|wanted| self.drain().map(|()| wanted));
        self.folding.take_if(|_| recorded.is_err());
        // The seed depends on every input file, which the key does not.
        let (plan, entry) = (self.phase.plan, self.tape.entry.take());
        let mut plugins = plan
            .map_pipelines
            .iter()
            .flat_map(|pipeline| pipeline.get_plugins())
            .chain(plan.reduce.iter().flat_map(|reduce| &reduce.combiner));
        Ok(recorded?
            && !plugins.any(|plugin| plugin.asked_for_seed.get().is_some())
            && entry.is_some_and(EntryWriter::keep))
    }

    fn fold(&mut self, reduce: &'a Reduce, keys: Keys<'_>, values: &Column<'_>) -> Result<()> {
        let plan = self.phase.plan;
        let folding = PartialAggregator::of(
            &mut self.folding,
            &plan.env,
            reduce,
            reduce.source_of[plan.splits[self.split].pipeline],
        )?;
        folding.fold(keys, values, |keys, partials| self.tape.put_partials(keys, partials))
    }

    fn drain(&mut self) -> Result<()> {
        self.folding
            .iter_mut()
            .try_for_each(|folding| folding.drain(|keys, partials| self.tape.put_partials(keys, partials)))
    }
}

impl MapOutputSink for Recorder<'_> {
    fn begin_split(&mut self, number: usize) -> Result<()> {
        self.split = number;
        self.tape.put(BEGIN, &[(number - self.first_split) as u64], &[], None)
    }

    fn emit(&mut self, output: Option<&str>, batch: &Batch<'_>) -> Result<()> {
        if let Some(reduce) =
            self.phase.plan.reduce.as_ref().filter(|reduce| output.is_none() && reduce.combiner.is_some())
        {
            return self.fold(reduce, Keys::OfRecords(&batch.keys), &batch.values);
        }
        let types = RecordType::new(batch.keys.ty.clone(), batch.values.ty.clone());
        let mut compact = BatchBuilder::new(&types);
        compact.extend(batch, 0..batch.rows());
        match output {
            None => self.tape.put(RECORDS, &[], &[], Some(&compact.batch())),
            Some(name) => {
                let [key, value] = [&types.key, &types.value].map(ToString::to_string);
                // A field's name may have characters that the types' syntax cannot carry.
                anyhow::ensure!((key.parse(), value.parse()) == (Ok(types.key), Ok(types.value)), NotKept);
                self.tape.put(NAMED_RECORDS, &[], &[name, &key, &value].map(str::as_bytes), Some(&compact.batch()))
            }
        }
    }

    fn partials(&mut self, keys: Encoded<'_>, partials: &Column<'_>) -> Result<()> {
        self.phase.plan.reduce.iter().try_for_each(|reduce| self.fold(reduce, Keys::OfPartials(keys), partials))
    }

    fn reject(&mut self, record: BadRecord, at: u64) -> Result<()> {
        self.rejected += 1;
        self.phase.bad.check_bad_record_limit(&record, at, self.rejected)?;
        self.tape.put(
            REJECT,
            &[record.offset.unwrap_or(u64::MAX), record.link_index as u64],
            &[record.reason.as_bytes()],
            None,
        )
    }

    fn end_split(&mut self, counts: [u64; 2]) -> Result<()> {
        self.tape.put(END, &counts, &[], None)
    }

    fn count(&mut self, name: &str, amount: i64) -> Result<()> {
        self.tape.put(COUNT, &[amount as u64], &[name.as_bytes()], None)
    }
}

/// What is left of a message.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn number(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.number()? as usize;
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    fn batch<'t>(&self, types: &'t RecordType) -> Option<Batch<'t>>
    where
        'a: 't,
    {
        Batch::from_frame(types, self.0).ok().filter(|batch| batch.validate().is_ok())
    }
}

/// Makes an entry's calls on `sink`.
pub fn play(
    plan: &Plan,
    entry: EntryReader,
    node: &Node,
    sink: &mut dyn MapOutputSink,
    unreadable: &dyn Fn() -> String,
) -> Result<()> {
    let mut split = node.splits.start;
    let source =
        plan.reduce.as_ref().map(|reduce| &reduce.sources[usize::from(reduce.source_of[plan.splits[split].pipeline])]);
    let partials = source
        .and_then(|source| source.partials.as_ref())
        .map(|partials| RecordType::new(Kind::Bytes, partials.ty().clone()));
    for message in entry.messages() {
        let mut call = || {
            let (kind, fields) = message.split_first().map(|(kind, rest)| (*kind, Fields(rest)))?;
            let fields = &mut { fields };
            Some(match kind {
                BEGIN => {
                    split = node.splits.clone().nth(fields.number()? as usize)?;
                    sink.begin_split(split)
                }
                RECORDS => sink.emit(None, &fields.batch(&plan.map_pipelines[plan.splits[split].pipeline].emits)?),
                NAMED_RECORDS => {
                    let (name, types) = (
                        fields.text()?,
                        RecordType { key: fields.text()?.parse().ok()?, value: fields.text()?.parse().ok()? },
                    );
                    sink.emit(Some(name), &fields.batch(&types)?)
                }
                PARTIALS => {
                    let batch = fields.batch(partials.as_ref()?)?;
                    sink.partials(Encoded { heap: batch.keys.heap, spans: batch.keys.fixed() }, &batch.values)
                }
                REJECT => {
                    let (offset, link_index) =
                        (Some(fields.number()?).filter(|offset| *offset != u64::MAX), fields.number()? as usize);
                    BadRecord::new(split, offset, link_index, fields.text()?)
                        .replay(plan, |record| sink.reject(record, 0))
                }
                END => sink.end_split([fields.number()?, fields.number()?]),
                COUNT => fields.number().zip(fields.text()).map(|(amount, name)| sink.count(name, amount as i64))?,
                _ => return None,
            })
        };
        call().with_context(unreadable)??;
    }
    Ok(())
}
