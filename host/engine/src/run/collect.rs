//! Takes one thread's mapped records into the shuffle, by way of the combiner and the partitioner.

use super::combine::{Keys, PartialAggregator};
use crate::plan::{Plan, Reduce};
use anyhow::Result;
use millrace_job::Partitioning;
use millrace_records::{Batch, Builder, Column, Kind, RecordType};
use millrace_runtime::Partitioner;
use millrace_shuffle::{self as shuffle, Encoded, KeySample, Scratch, Shuffle, corrupt, hash_partitions};
use millrace_system::profile;

pub struct Collector<'a> {
    plan: &'a Plan,
    partitioning_writer: PartitioningWriter<'a>,
    /// The combiner of the input being read.
    folding: Option<PartialAggregator<'a>>,
    input_index: usize,
    keys: Scratch,
}

/// What follows the combiner.
struct PartitioningWriter<'a> {
    reduce: &'a Reduce,
    writer: shuffle::Writer,
    partitioner: Option<Partitioner>,
    partitions: Vec<u32>,
    sample: KeySample,
    values: Scratch,
}

impl<'a> Collector<'a> {
    pub fn new(plan: &'a Plan, reduce: &'a Reduce, shuffle: &Shuffle) -> Result<Self> {
        let partitioner = match &reduce.partitioner {
            Partitioning::Plugin(plugin) => {
                Some(Partitioner::open(plugin, &RecordType::new(reduce.group_type.clone(), Kind::Null))?)
            }
            _ => None,
        };
        let (writer, sample) = (shuffle.writer(), KeySample::new(reduce.tasks));
        let partitioning_writer = PartitioningWriter {
            reduce,
            writer,
            partitioner,
            partitions: Vec::new(),
            sample,
            values: Scratch::default(),
        };
        Ok(Self { plan, partitioning_writer, folding: None, input_index: 0, keys: Scratch::default() })
    }

    /// Tasks come in ascending order, each of one input.
    pub fn begin_task(&mut self, task: usize, input: usize) -> Result<()> {
        let same_input = std::mem::replace(&mut self.input_index, input) == input;
        // Other threads have had the tasks between, so only a combiner that takes any order may go on.
        if let Some(folding) = &self.folding {
            if !(same_input && folding.any_order()) {
                self.drain()?;
            }
            self.folding.take_if(|_| !same_input);
        }
        self.partitioning_writer.writer.begin_task(task)
    }

    pub fn push(&mut self, pipeline: usize, batch: &Batch<'_>) -> Result<()> {
        let (_activity, reduce) = (profile::during("encode and partition"), self.partitioning_writer.reduce);
        if reduce.combiner.is_some() {
            return self.fold(pipeline, Keys::OfRecords(&batch.keys), &batch.values);
        }
        self.partitioning_writer.push(
            reduce.source_of[pipeline],
            reduce.keys.encode(&batch.keys, &mut self.keys),
            Some(&batch.keys),
            &batch.values,
        )
    }

    pub fn fold(&mut self, pipeline: usize, keys: Keys<'_>, values: &Column<'_>) -> Result<()> {
        let (reduce, partitioning_writer) = (self.partitioning_writer.reduce, &mut self.partitioning_writer);
        let source = reduce.source_of[pipeline];
        PartialAggregator::of(&mut self.folding, &self.plan.env, reduce, source)?.fold(
            keys,
            values,
            |keys, partials| partitioning_writer.push(source, keys, None, partials),
        )
    }

    fn drain(&mut self) -> Result<()> {
        let Some(folding @ &mut PartialAggregator { source, .. }) = self.folding.as_mut() else { return Ok(()) };
        folding.drain(|keys, partials| self.partitioning_writer.push(source, keys, None, partials))
    }

    pub fn finish(mut self) -> Result<KeySample> {
        self.drain()?;
        self.partitioning_writer.writer.flush()?;
        Ok(self.partitioning_writer.sample)
    }
}

impl PartitioningWriter<'_> {
    /// `typed` is the keys again, if they are at hand as a column.
    fn push(&mut self, source: u16, keys: Encoded<'_>, typed: Option<&Column<'_>>, values: &Column<'_>) -> Result<()> {
        let reduce = self.reduce;
        if reduce.partitioned() {
            let mut decoded = Builder::new(reduce.keys.ty());
            if typed.is_none() {
                (0..values.rows)
                    .try_for_each(|row| reduce.keys.decode(keys.get(row), &mut decoded))
                    .ok_or_else(corrupt)?;
            }
            let mut groups = typed.cloned().unwrap_or_else(|| decoded.column());
            groups.ty = &reduce.group_type;
            groups.children.truncate(reduce.group_type.children.len());
            match &mut self.partitioner {
                Some(plugin) => self.partitions = plugin.partition(reduce.tasks as u32, groups)?,
                None => hash_partitions(&groups, reduce.tasks as u32, &mut self.partitions),
            }
        } else if reduce.tasks > 1 {
            for key in (0..values.rows).map(|row| keys.get(row)) {
                self.sample.add(
                    &key[..reduce
                        .group_by
                        .and_then(|fields| reduce.keys.prefix_length(key, fields))
                        .unwrap_or(key.len())],
                );
            }
        }
        let from = &reduce.sources[usize::from(source)];
        let values = from.partials.as_ref().unwrap_or(&from.values).encode(values, &mut self.values);
        self.writer.push(source, keys, values, &self.partitions)
    }
}
