//! A mapper plugin as a link of the chain.
//!
//! A mapper does not say which input row each of its rows came from, and a later link needs that to report a bad
//! record. For a stateless mapper the host finds out only when asked, by replaying the batch row by row on a second
//! instance. A stateful one cannot be replayed, so before another link it is called with one row at a time.

use super::interface::{MapOperator, OperatorFactory, OperatorOutput, RowOffsets, SplitContext};
use anyhow::{Result, ensure};
use millrace_records::{Batch, BatchBuilder, RecordType};
use millrace_runtime::{HostCallbacks, Mapper, Plugin, PluginError, locate};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

const NO_OFFSETS: &[u64] = &[];

/// A mapper, opened for one type of record.
#[derive(Clone)]
pub struct MapperFactory {
    plugin: Arc<Plugin>,
    input_types: Arc<RecordType>,
    output_types: Arc<RecordType>,
}

impl MapperFactory {
    /// Fails with a usage error unless `plugin` takes `input_types`.
    pub fn new(plugin: &Arc<Plugin>, input_types: &Arc<RecordType>) -> Result<Self> {
        let output_types = Mapper::open(plugin, input_types)?.output;
        Ok(Self { plugin: plugin.clone(), input_types: input_types.clone(), output_types })
    }

    fn open_mapper(&self) -> Result<Mapper> {
        let mapper = Mapper::open(&self.plugin, &self.input_types)?;
        mapper.check_planned_types(&mapper.output, &self.output_types)?;
        Ok(mapper)
    }
}

impl OperatorFactory for MapperFactory {
    fn get_label(&self) -> &'static str {
        self.plugin.label
    }

    fn get_output_types(&self) -> &Arc<RecordType> {
        &self.output_types
    }

    fn get_plugins(&self) -> &[Arc<Plugin>] {
        std::slice::from_ref(&self.plugin)
    }

    fn create_operator(&self, has_next_link: bool) -> Result<Box<dyn MapOperator + '_>> {
        let mapper = self.open_mapper()?;
        let replayer =
            Replayer { factory: self.clone(), path: Vec::new(), tag: String::new(), mapper: RefCell::new(None) };
        Ok(Box::new(MapperOperator { is_called_by_row: has_next_link && !mapper.stateless, mapper, replayer }))
    }
}

struct MapperOperator {
    mapper: Mapper,
    is_called_by_row: bool,
    replayer: Replayer,
}

impl MapOperator for MapperOperator {
    fn start(&mut self, split: &SplitContext<'_>) -> Result<()> {
        split.path.clone_into(&mut self.replayer.path);
        split.tag.clone_into(&mut self.replayer.tag);
        self.mapper.begin_task(split.description);
        self.mapper.start(split.path, split.tag)
    }

    fn process(&mut self, batch: &Batch<'_>, offsets: &dyn RowOffsets, output: &mut dyn OperatorOutput) -> Result<()> {
        if self.is_called_by_row {
            return self.process_by_row(batch, offsets, output);
        }
        let lineage = Lineage { replayer: &self.replayer, batch, offsets, output_ends: OnceCell::new() };
        let label = self.mapper.plugin().label;
        let mut context = MapperContext::new(label, 0..batch.rows(), offsets, output);
        context.destination = Destination::Traced { lineage: &lineage, emitted_count: 0 };
        self.mapper.map(batch, &mut context)
    }

    fn finish(&mut self, output: &mut dyn OperatorOutput) -> Result<()> {
        self.mapper.finish(&mut MapperContext::new(self.mapper.plugin().label, 0..0, &NO_OFFSETS, output))
    }

    fn is_reusable(&self) -> bool {
        self.mapper.stateless
    }
}

impl MapperOperator {
    fn process_by_row(
        &mut self,
        batch: &Batch<'_>,
        offsets: &dyn RowOffsets,
        output: &mut dyn OperatorOutput,
    ) -> Result<()> {
        let factory = &self.replayer.factory;
        let label = factory.plugin.label;
        let mut input = BatchBuilder::new(&factory.input_types);
        let mut buffer = RowBuffer {
            records: BatchBuilder::new(&factory.output_types),
            source_rows: Vec::new(),
            max_bytes: factory.plugin.env.limits.batch_size,
        };
        for row_index in 0..batch.rows() {
            input.truncate(0);
            input.extend(batch, row_index..row_index + 1);
            let mut context = MapperContext::new(label, row_index..row_index + 1, offsets, output);
            context.destination = Destination::Buffered(&mut buffer);
            let mapped = self.mapper.map(&input.batch(), &mut context);
            mapped.map_err(|error| locate(error, Some(label), |error| error.at = Some(row_index as u64)))?;
        }
        buffer.flush(offsets, output)
    }
}

/// A stateful mapper's output, gathered into batches again.
struct RowBuffer {
    records: BatchBuilder,
    /// For each record, the index of the input row that it came from.
    source_rows: Vec<usize>,
    max_bytes: usize,
}

impl RowBuffer {
    fn flush(&mut self, offsets: &dyn RowOffsets, output: &mut dyn OperatorOutput) -> Result<()> {
        if !self.source_rows.is_empty() {
            let get_offset = |row_index: usize| offsets.get_offset(*self.source_rows.get(row_index)?);
            output.emit(None, &self.records.batch(), &ComputedOffsets(get_offset))?;
            self.records.truncate(0);
            self.source_rows.clear();
        }
        Ok(())
    }
}

struct ComputedOffsets<F>(F);

impl<F: Fn(usize) -> Option<u64>> RowOffsets for ComputedOffsets<F> {
    fn get_offset(&self, row_index: usize) -> Option<u64> {
        self.0(row_index)
    }
}

/// How the main stream of one call reaches the next link.
enum Destination<'a> {
    /// As it is, with no offsets.
    Untraced,
    /// As it is. The call has emitted `emitted_count` rows so far.
    Traced {
        lineage: &'a Lineage<'a>,
        emitted_count: usize,
    },
    Buffered(&'a mut RowBuffer),
}

/// What a mapper sees of the host during one call.
struct MapperContext<'a> {
    label: &'static str,
    /// The rows of the operator's batch that the call was given.
    input_rows: std::ops::Range<usize>,
    offsets: &'a dyn RowOffsets,
    output: &'a mut dyn OperatorOutput,
    destination: Destination<'a>,
}

impl<'a> MapperContext<'a> {
    fn new(
        label: &'static str,
        input_rows: std::ops::Range<usize>,
        offsets: &'a dyn RowOffsets,
        output: &'a mut dyn OperatorOutput,
    ) -> Self {
        Self { label, input_rows, offsets, output, destination: Destination::Untraced }
    }
}

impl HostCallbacks for MapperContext<'_> {
    fn emit(&mut self, output_name: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        match (&mut self.destination, output_name) {
            (Destination::Traced { lineage, emitted_count }, None) => {
                let first_row = std::mem::replace(emitted_count, *emitted_count + batch.rows());
                self.output.emit(None, batch, &ComputedOffsets(|row_index| lineage.get_offset(first_row + row_index)))
            }
            (Destination::Buffered(buffer), None) => {
                buffer.records.extend(batch, 0..batch.rows());
                buffer.source_rows.extend(std::iter::repeat_n(self.input_rows.start, batch.rows()));
                let is_full = buffer.records.bytes() + buffer.source_rows.len() >= buffer.max_bytes;
                if is_full { buffer.flush(self.offsets, self.output) } else { Ok(()) }
            }
            _ => self.output.emit(output_name, batch, &NO_OFFSETS),
        }
    }

    fn reject(&mut self, row_index: u64, reason: &str) -> Result<()> {
        ensure!(
            row_index < self.input_rows.len() as u64,
            PluginError::new(self.label, "was stopped", "it rejected a record that it was not given")
        );
        let row_index = self.input_rows.start + row_index as usize;
        self.output.reject(row_index, self.offsets.get_offset(row_index), reason)
    }

    fn count(&mut self, name: &str, amount: i64) -> Option<Result<()>> {
        Some(self.output.count(name, amount))
    }
}

/// Which rows of one input batch a stateless mapper's rows came from.
struct Lineage<'a> {
    replayer: &'a Replayer,
    batch: &'a Batch<'a>,
    offsets: &'a dyn RowOffsets,
    /// For each input row, how many rows had been emitted by its end. It stops at a row that fails.
    output_ends: OnceCell<Vec<usize>>,
}

impl Lineage<'_> {
    fn get_offset(&self, output_row: usize) -> Option<u64> {
        let ends = self.output_ends.get_or_init(|| {
            let mut ends = Vec::new();
            _ = self.replayer.replay(self.batch, &mut ends);
            ends
        });
        let input_row = ends.partition_point(|end| *end <= output_row);
        ends.get(input_row).and_then(|_| self.offsets.get_offset(input_row))
    }
}

/// A second instance of a stateless mapper, opened when the first bad record needs it.
struct Replayer {
    factory: MapperFactory,
    /// The arguments of the current split's `start`.
    path: Vec<u8>,
    tag: String,
    mapper: RefCell<Option<Mapper>>,
}

impl Replayer {
    /// Maps each row of `batch` alone, and appends the running count of emitted rows to `output_ends`.
    fn replay(&self, batch: &Batch<'_>, output_ends: &mut Vec<usize>) -> Result<()> {
        let mut mapper = self.mapper.take().map_or_else(|| self.factory.open_mapper(), Ok)?;
        mapper.begin_task("while locating a bad record");
        mapper.start(&self.path, &self.tag)?;
        let mut input = BatchBuilder::new(&self.factory.input_types);
        let mut counter = RowCounter(0);
        for row_index in 0..batch.rows() {
            input.truncate(0);
            input.extend(batch, row_index..row_index + 1);
            mapper.map(&input.batch(), &mut counter)?;
            output_ends.push(counter.0);
        }
        self.mapper.replace(Some(mapper));
        Ok(())
    }
}

/// Counts the main stream's rows, and discards everything else.
struct RowCounter(usize);

impl HostCallbacks for RowCounter {
    fn emit(&mut self, output_name: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        self.0 += if output_name.is_none() { batch.rows() } else { 0 };
        Ok(())
    }

    fn reject(&mut self, _: u64, _: &str) -> Result<()> {
        Ok(())
    }

    fn count(&mut self, _: &str, _: i64) -> Option<Result<()>> {
        Some(Ok(()))
    }
}
