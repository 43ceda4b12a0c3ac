//! The combiner on both sides of the shuffle: values to partial results, and those to one value.

use super::repeats::GroupIndexCache;
use crate::plan::Reduce;
use anyhow::Result;
use millrace_records::{Builder, Column, append};
use millrace_runtime::{Combiner, Env, Plugin, locate};
use millrace_shuffle::{Encoded, MAX_KEYS, Record, Scratch, Table, corrupt};
use millrace_system::MemoryReservation;
use millrace_system::excerpt;
use millrace_system::profile;
use std::sync::Arc;

/// Past this a table misses the cache so often that it pays only if keys come back.
const LARGE_TABLE_BYTES: usize = 96 << 20;
/// If this many records have hardly a key in common, there are millions, and a table that stays in cache does as well.
const TRIAL_RECORDS: usize = 1 << 17;
/// The offsets of a table's keys are 32 bits.
const MAX_TABLE_BYTES: usize = 2 << 30;

fn open(plugin: &Arc<Plugin>, reduce: &Reduce, source: u16) -> Result<Combiner> {
    let source = &reduce.sources[usize::from(source)];
    let combiner = Combiner::open(plugin, &source.types)?;
    combiner.check_planned_types(&combiner.partials.value, source.partials.as_ref().unwrap_or(&source.values).ty())?;
    Ok(combiner)
}

/// Names the key that the combiner blamed, in place of the record, which it saw only the value of.
fn name_key<'k>(
    error: anyhow::Error,
    label: &str,
    reduce: &Reduce,
    key_at: impl FnOnce(usize) -> Option<&'k [u8]>,
) -> anyhow::Error {
    locate(error, Some(label), |fault| {
        let mut key = Builder::new(reduce.keys.ty());
        fault.record = None;
        if fault.at.and_then(|at| reduce.keys.decode(key_at(at as usize)?, &mut key)).is_some() {
            fault.location = Some(format!("on the key `{}`", excerpt(key.column().get(0).to_string().as_bytes(), 200)));
        }
    })
}

/// The keys of what is to be folded.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    OfRecords(&'a Column<'a>),
    OfPartials(Encoded<'a>),
}

/// One input's records on one thread, folded by key as they are mapped.
pub struct PartialAggregator<'a> {
    pub source: u16,
    reduce: &'a Reduce,
    combiner: Combiner,
    table: Table,
    repeats: GroupIndexCache,
    scratch: Scratch,
    groups: Vec<u32>,
    /// Since the last drain.
    folded: usize,
    /// The plugin's memory at the last drain: it never shrinks, but what it freed is used again.
    drained_at: usize,
    most_bytes: usize,
    reservation: MemoryReservation,
}

impl<'a> PartialAggregator<'a> {
    /// What `held` has for this source, or else a new one. The job must have a combiner, and another source's be drained.
    pub fn of<'h>(held: &'h mut Option<Self>, env: &Env, reduce: &'a Reduce, source: u16) -> Result<&'h mut Self> {
        let known = held.take().filter(|known| known.source == source);
        Ok(held.insert(known.map_or_else(|| Self::new(env, reduce, source), Ok)?))
    }

    fn new(env: &Env, reduce: &'a Reduce, source: u16) -> Result<Self> {
        let plugin = reduce.combiner.as_ref().expect("only jobs with a combiner fold");
        let (combiner, limits) = (open(plugin, reduce, source)?, &env.limits);
        let most_bytes = (limits.memory / limits.threads / 4 * 3).min(MAX_TABLE_BYTES);
        Ok(Self {
            source,
            reduce,
            drained_at: combiner.memory(),
            combiner,
            table: Table::new()?,
            repeats: GroupIndexCache::new(reduce.keys.ty()),
            scratch: Scratch::default(),
            groups: Vec::new(),
            folded: 0,
            most_bytes,
            reservation: env.memory_pool.new_reservation(),
        })
    }

    pub fn any_order(&self) -> bool {
        self.combiner.any_order
    }

    /// Whether to drain before `more` records.
    fn is_full(&self, more: usize) -> bool {
        let (table, plugin) = (self.table.bytes_with(more), self.combiner.memory());
        // Its next growth may double it.
        let plugin_full = plugin > self.drained_at
            && plugin > self.most_bytes.min(self.combiner.plugin().env.limits.plugin_memory) / 3;
        let hardly_repeats = self.folded >= TRIAL_RECORDS && self.folded - self.table.len() < self.folded / 100;
        plugin_full
            || hardly_repeats
            || self.table.len() + more > MAX_KEYS
            || table + plugin.min(self.most_bytes / 3) > self.most_bytes
            || table > LARGE_TABLE_BYTES && self.folded < 2 * self.table.len()
    }

    /// If the table is full, it is first drained into `overflow`.
    pub fn fold(
        &mut self,
        keys: Keys<'_>,
        values: &Column<'_>,
        overflow: impl FnMut(Encoded<'_>, &Column<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.is_full(values.rows) {
            self.drain(overflow)?;
        }
        let (_activity, known) = (profile::during("look up keys to combine"), self.table.len());
        self.reservation.resize(self.reservation.bytes().max(self.table.bytes_with(values.rows)))?;
        match keys {
            Keys::OfPartials(keys) => self.table.number(keys, &mut self.groups)?,
            Keys::OfRecords(keys) => match self.repeats.recall(keys, &mut self.groups) {
                None => self.table.number(self.reduce.keys.encode(keys, &mut self.scratch), &mut self.groups)?,
                Some(unknown) => {
                    let mut found = Vec::new();
                    self.table.number(self.reduce.keys.encode(&unknown, &mut self.scratch), &mut found)?;
                    self.repeats.learn(&found, &mut self.groups);
                }
            },
        }
        self.folded += values.rows;
        let all = self.table.keys();
        if self.combiner.wants_keys && self.table.len() > known {
            let mut new = Builder::new(self.reduce.keys.ty());
            (known..self.table.len())
                .try_for_each(|group| self.reduce.keys.decode(all.get(group), &mut new))
                .ok_or_else(corrupt)?;
            self.combiner.add_keys(new.column())?;
        }
        let folded = self.combiner.fold(&self.groups, matches!(keys, Keys::OfPartials(_)), values.clone());
        let key = |row: usize| self.groups.get(row).map(|group| all.get(*group as usize));
        folded.map_err(|error| name_key(error, self.combiner.plugin().label, self.reduce, key))
    }

    /// Gives `each` all keys and their partial results, and forgets them.
    pub fn drain(&mut self, mut each: impl FnMut(Encoded<'_>, &Column<'_>) -> Result<()>) -> Result<()> {
        if self.table.len() > 0 {
            let (keys, label) = (self.table.keys(), self.combiner.plugin().label);
            let drained = self.combiner.drain(keys.spans.len(), true, |first, partials| {
                each(keys.rows(first..first + partials.rows), partials)
            });
            drained.map_err(|error| {
                name_key(error, label, self.reduce, |group| (group < keys.spans.len()).then(|| keys.get(group)))
            })?;
            (self.folded, self.drained_at) = (0, self.combiner.memory());
            self.repeats.forget();
            self.table.clear()?;
        }
        Ok(())
    }
}

/// Makes sorted partial results into one value for each key and input.
pub struct FinalAggregator<'a> {
    reduce: &'a Reduce,
    plugin: &'a Arc<Plugin>,
    /// By source, opened when first met.
    combiners: Vec<Option<Combiner>>,
    records: Vec<Record>,
    buffer: Vec<u8>,
    scratch: Scratch,
}

impl<'a> FinalAggregator<'a> {
    pub fn new(plugin: &'a Arc<Plugin>, reduce: &'a Reduce) -> Self {
        let combiners = reduce.sources.iter().map(|_| None).collect();
        Self { reduce, plugin, combiners, records: Vec::new(), buffer: Vec::new(), scratch: Scratch::default() }
    }

    /// The last `merge`'s records, and the buffer that they lie in.
    #[inline]
    pub fn merged(&self) -> (&[Record], &[u8]) {
        (&self.records, &self.buffer)
    }

    /// `head` bytes stand before each key.
    pub fn merge(&mut self, sorted: &[Record], from: &[u8], head: usize) -> Result<()> {
        let _activity = profile::during("merge partial results");
        self.records.clear();
        self.buffer.clear();
        // For each source: its groups' places in `records`, and their partial results.
        let mut groups = vec![Vec::new(); self.combiners.len()];
        for partials in sorted.chunk_by(|a, b| b.repeats && a.source == b.source) {
            groups.get_mut(usize::from(partials[0].source)).ok_or_else(corrupt)?.push((self.records.len(), partials));
            self.records.push(partials[0]);
        }
        for (source, groups) in groups.iter().enumerate() {
            groups.chunks(4096).try_for_each(|groups| self.merge_groups(source, groups, from, head))?;
        }
        Ok(())
    }

    fn merge_groups(&mut self, source: usize, groups: &[(usize, &[Record])], from: &[u8], head: usize) -> Result<()> {
        let (reduce, label) = (self.reduce, self.plugin.label);
        let combiner = match &mut self.combiners[source] {
            Some(combiner) => combiner,
            none => none.insert(open(self.plugin, reduce, source as u16)?),
        };
        let (source, key) = (&reduce.sources[source], |group: usize| groups.get(group)?.1[0].key(from).get(head..));
        if combiner.wants_keys {
            let mut keys = Builder::new(reduce.keys.ty());
            (0..groups.len()).try_for_each(|group| reduce.keys.decode(key(group)?, &mut keys)).ok_or_else(corrupt)?;
            combiner.add_keys(keys.column())?;
        }

        let encoding = source.partials.as_ref().unwrap_or(&source.values);
        let (mut partials, mut numbers, mut bytes) = (Builder::new(encoding.ty()), Vec::new(), 0);
        let mut all = groups
            .iter()
            .zip(0..)
            .flat_map(|((_, records), group)| records.iter().map(move |record| (group, record)))
            .peekable();
        while let Some((group, record)) = all.next() {
            encoding.decode(record.value(from), &mut partials).ok_or_else(corrupt)?;
            numbers.push(group);
            bytes += record.value_length as usize + 4;
            if bytes >= self.plugin.env.limits.batch_size || all.peek().is_none() {
                let folded = combiner.fold(&numbers, true, partials.column());
                folded.map_err(|error| name_key(error, label, reduce, |row| key(*numbers.get(row)? as usize)))?;
                partials.truncate(0);
                numbers.clear();
                bytes = 0;
            }
        }

        let drained = combiner.drain(groups.len(), false, |first, values| {
            let values = source.values.encode(values, &mut self.scratch);
            for (row, (at, _)) in groups[first..].iter().take(values.spans.len()).enumerate() {
                let (record, start) = (&mut self.records[*at], u32::try_from(self.buffer.len())?);
                append(&mut self.buffer, record.key(from));
                append(&mut self.buffer, values.get(row));
                (record.start, record.value_length) = (start, values.get(row).len() as u32);
            }
            Ok(())
        });
        drained.map_err(|error| name_key(error, label, reduce, key))
    }
}
