//! Turns a unit's sorted records into the batches that a reducer pulls.

use super::combine::FinalAggregator;
use crate::plan::Reduce;
use anyhow::Result;
use millrace_records::{BatchBuilder, Builder};
use millrace_runtime::{Env, GroupBatch};
use millrace_shuffle::{HEAD, Record, SortBatch, Sorter, corrupt, prefetch};

/// Which task each key belongs to.
#[derive(Clone, Copy)]
pub struct Partitions<'a> {
    pub reduce: &'a Reduce,
    /// The `range` partitioner's.
    pub cuts: &'a [Vec<u8>],
}

impl Partitions<'_> {
    /// For a key as the shuffle holds it, or for the lowest key that starts so.
    pub fn of(self, key: &[u8]) -> usize {
        match key.first_chunk::<HEAD>() {
            _ if !self.reduce.partitioned() => self.cuts.partition_point(|cut| &cut[..] <= key),
            head => head.map_or(0, |head| u32::from_be_bytes(*head) as usize),
        }
    }
}

pub struct ReducerInputReader<'a> {
    env: &'a Env,
    partitions: Partitions<'a>,
    head: usize,
    loads: std::slice::Iter<'a, SortBatch>,
    sorted: Sorted<'a>,
    /// The next record, and how many there are.
    position: usize,
    count: usize,
    /// The key, or with `group-by` the start of it, that the latest record had.
    group: Option<Vec<u8>>,
    /// The latest batch.
    pub batch: BatchBuilder,
    starts: Vec<u32>,
    inputs: Vec<u16>,
}

struct Sorted<'a> {
    sorter: Sorter<'a>,
    merging: Option<FinalAggregator<'a>>,
}

impl Sorted<'_> {
    fn records(&self) -> (&[Record], &[u8]) {
        self.merging.as_ref().map_or_else(|| self.sorter.sorted(), FinalAggregator::merged)
    }
}

impl<'a> ReducerInputReader<'a> {
    pub fn new(env: &'a Env, partitions: Partitions<'a>, sorter: Sorter<'a>) -> Self {
        let reduce = partitions.reduce;
        Self {
            env,
            partitions,
            head: if reduce.partitioned() { HEAD } else { 0 },
            loads: [].iter(),
            sorted: Sorted {
                sorter,
                merging: reduce.combiner.as_ref().map(|plugin| FinalAggregator::new(plugin, reduce)),
            },
            position: 0,
            count: 0,
            group: None,
            batch: BatchBuilder::new(&reduce.takes),
            starts: Vec::new(),
            inputs: Vec::new(),
        }
    }

    pub fn begin(&mut self, loads: &'a [SortBatch]) {
        (self.loads, self.position, self.count, self.group) = (loads.iter(), 0, 0, None);
    }

    /// The task of the unit's next record, if it has any left.
    pub fn next_task(&mut self) -> Result<Option<usize>> {
        while self.position == self.count {
            let Some(load) = self.loads.next() else { return Ok(None) };
            self.sorted.sorter.sort(load)?;
            let (records, buffer) = self.sorted.sorter.sorted();
            self.sorted.merging.iter_mut().try_for_each(|merging| merging.merge(records, buffer, self.head))?;
            (self.position, self.count) = (0, self.sorted.records().0.len());
            self.env.stats.progress.add(load.weight);
        }
        let (records, buffer) = self.sorted.records();
        Ok(Some(self.partitions.of(records[self.position].key(buffer))))
    }

    /// The next batch of a task's records.
    pub fn next(&mut self, task: usize) -> Result<Option<GroupBatch<'_>>> {
        if self.next_task()? != Some(task) {
            return Ok(None);
        }
        self.fill(task).ok_or_else(corrupt)?;
        self.env.stats.reduce_read.add(self.inputs.len());
        self.env.stats.reduce_groups.add(self.starts.len());
        Ok(Some(GroupBatch::new(&self.batch.batch(), &self.starts, &self.inputs)))
    }

    fn fill(&mut self, task: usize) -> Option<()> {
        let (reduce, (records, buffer)) = (self.partitions.reduce, self.sorted.records());
        let mut records = &records[self.position..];
        if self.partitions.of(records.last()?.key(buffer)) != task {
            records = &records[..records.partition_point(|record| self.partitions.of(record.key(buffer)) == task)];
        }
        self.batch.truncate(0);
        self.starts.clear();
        self.inputs.clear();

        let key_of = |record: &Record| record.key(buffer).get(self.head..);
        let (carried, limit, BatchBuilder { keys, values, .. }) =
            (self.group.take(), self.env.limits.batch_size, &mut self.batch);
        let shares_keys = reduce.takes.key.kind.has_heap();
        let size = |record: &Record| {
            let key_length = if record.repeats && shares_keys { 0 } else { record.key_length };
            key_length as usize + record.value_length as usize + 16
        };
        let (mut group, mut row, mut bytes, mut rests) = (carried.as_deref(), 0, 0, Vec::new());
        while let (later @ [record, ..], true) = (&records[row..], bytes < limit) {
            later
                .get(12)
                .into_iter()
                .for_each(|ahead| prefetch(buffer.as_ptr().wrapping_add(ahead.start as usize + 16)));
            let key = key_of(record)?;
            let goes_on = match reduce.group_by {
                Some(_) => group.is_some_and(|group| starts_with(key, group)),
                None => record.repeats || row == 0 && group == Some(key),
            };
            if !goes_on {
                self.starts.push(row as u32);
                group = Some(
                    reduce.group_by.map_or(Some(key), |fields| key.get(..reduce.keys.prefix_length(key, fields)?))?,
                );
            }

            // After a group's first record, the others are taken together, a field at a time.
            let mut fits = |record: &&Record| (bytes < limit).then(|| bytes += size(record)).is_some();
            let follows = goes_on && row > 0;
            let count = match reduce.group_by.zip(group) {
                Some((fields, group)) if follows => {
                    let members = leading(later, |record| key_of(record).is_some_and(|key| starts_with(key, group)));
                    rests.clear();
                    for member in members.iter().take_while(fits) {
                        rests.push(key_of(member)?.get(group.len()..)?);
                    }
                    reduce.keys.decode_rests(fields, &mut rests, keys).map(|()| rests.len())?
                }
                // Several sources' values are decoded one by one anyway.
                None if follows && reduce.sources.len() == 1 => {
                    let count = later.iter().take_while(|record| record.repeats && fits(record)).count();
                    reduce.keys.decode_again(key, count, keys).map(|()| count)?
                }
                _ => {
                    bytes += size(record);
                    if follows {
                        reduce.keys.decode_again(key, 1, keys)?
                    } else {
                        reduce.keys.decode(key, keys)?
                    }
                    1
                }
            };
            decode_values(reduce, &later[..count], buffer, values, &mut self.inputs)?;
            row += count;
        }
        self.group = group.map(Vec::from);
        self.position += row;
        (row > 0).then_some(())
    }
}

/// Adds each record's value, and the number of its input.
#[inline(always)]
fn decode_values(
    reduce: &Reduce,
    records: &[Record],
    buffer: &[u8],
    to: &mut Builder,
    inputs: &mut Vec<u16>,
) -> Option<()> {
    if let ([source], 2..) = (&reduce.sources[..], records.len()) {
        inputs.resize(inputs.len() + records.len(), source.input);
        return source.values.decode_all(records.iter().map(|record| record.value(buffer)), to);
    }
    for record in records {
        let source = reduce.sources.get(usize::from(record.source))?;
        let values = if reduce.mixed { to.push_variant(source.variant) } else { &mut *to };
        source.values.decode(record.value(buffer), values)?;
        inputs.push(source.input);
    }
    Some(())
}

/// The records up to the first that fails a test, as all later ones do. It doubles its steps, as they may be many.
#[inline(always)]
fn leading(records: &[Record], holds: impl Fn(&Record) -> bool) -> &[Record] {
    let mut reach = 1;
    while records.get(reach - 1).is_some_and(&holds) {
        reach *= 2;
    }
    &records[..reach / 2 + records[reach / 2..records.len().min(reach - 1)].partition_point(holds)]
}

/// Without a call or a branch on each byte, as most groups' keys are a few bytes long.
#[inline(always)]
fn starts_with(key: &[u8], group: &[u8]) -> bool {
    let same_at = |at: usize| key.get(at..).and_then(<[u8]>::first_chunk::<4>) == group[at..].first_chunk();
    match group.len() {
        length @ 4..=12 => same_at(0) & same_at(length / 2 - 2) & same_at(length - 4),
        0..4 => key.len() >= group.len() && key.iter().zip(group).all(|(a, b)| a == b),
        _ => key.starts_with(group),
    }
}
