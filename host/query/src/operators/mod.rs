//! The operators that run a stage. Each pushes chunks of rows to the next, on the thread of the task that called it.

mod broadcast;
mod chain;
mod evaluate;
mod final_aggregate;
mod join_matcher;
mod merge_join;
mod partial_aggregate;
mod scan;
mod sort;
mod spill;
mod unnest;

pub use broadcast::{BroadcastTable, measure_broadcast_bytes};
pub use chain::{MapChain, ReduceChain};
pub use scan::ScanDecoder;

use crate::error::RowError;
use crate::expr::PluginCaller;
use crate::vector::{Buffer, Values, Vector};
use anyhow::Result;
use millrace_records::{Batch, Column, Kind, RecordType, span_range};
use millrace_shuffle::Encoded;
use millrace_system::MemoryPool;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A chunk's vectors and temporaries stay in the L2 cache.
const MAX_CHUNK_ROWS: usize = 2048;
/// An operator that repeats rows keeps a chunk's text under this, unless one row has more.
const MAX_CHUNK_BYTES: usize = 4 << 20;

/// What all of a stage's tasks share.
pub struct StageResources {
    /// Operators count their tables and buffers here.
    pub memory_pool: Arc<MemoryPool>,
    /// What one thread's partial aggregates or top rows may take before they are passed to the shuffle.
    pub max_operator_bytes: usize,
    /// Where a join spills the rows of one key.
    pub temp_directory: PathBuf,
    /// By the index of the stage that made each.
    pub broadcast_tables: HashMap<usize, BroadcastTable>,
}

/// The task that a chain of operators runs in.
pub trait TaskContext {
    /// Takes rows under a null key, or shuffle records whose keys and values are bytes.
    fn emit(&mut self, batch: &Batch<'_>) -> Result<()>;
    /// Reports that a value failed. In a map task, `row` is the index of its record in the current batch.
    fn reject(&mut self, row: usize, reason: &str) -> Result<()>;
    /// Returns what calls the query's function plugins.
    fn get_plugin_caller(&mut self) -> &mut dyn PluginCaller;
}

/// How much of their buffered state operators must pass on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlushScope {
    /// What must reach the shuffle in input order, before another task's rows do.
    Ordered,
    /// Everything, after which the operators are as new.
    All,
}

/// Some rows.
struct Chunk<'a> {
    row_count: usize,
    columns: Vec<Vector<'a>>,
    /// For each row, the row of the chain's input that it came from; `None` if that is its own index.
    origins: Option<Buffer<'a, u32>>,
}

trait Operator: Send {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()>;

    fn flush(&mut self, _scope: FlushScope, _next: &mut Downstream<'_, '_>) -> Result<()> {
        Ok(())
    }
}

/// Turns sorted shuffle records into rows.
trait Reducer {
    fn push(&mut self, keys: Encoded<'_>, values: Encoded<'_>, next: &mut Downstream<'_, '_>) -> Result<()>;
    /// Ends a range of keys, which no group spans.
    fn finish(&mut self, next: &mut Downstream<'_, '_>) -> Result<()>;
}

/// The rest of a chain.
struct Downstream<'a, 'r> {
    operators: &'a mut [Box<dyn Operator + 'r>],
    /// What the last operator's chunks are emitted as.
    output_type: &'a RecordType,
    context: &'a mut dyn TaskContext,
    /// The index in the task's batch of the chain's first input row.
    first_row: usize,
}

impl<'a> Chunk<'a> {
    fn new(row_count: usize, columns: Vec<Vector<'a>>) -> Self {
        Self { row_count, columns, origins: None }
    }

    fn get_origin(&self, row: usize) -> usize {
        self.origins.as_ref().map_or(row, |origins| origins.get(row).copied().unwrap_or(0) as usize)
    }

    /// Returns the origins of a chunk whose rows are these `rows` of this one.
    fn take_origins(&self, rows: &[u32]) -> Option<Buffer<'static, u32>> {
        Some(rows.iter().map(|row| self.get_origin(*row as usize) as u32).collect())
    }

    fn select_columns(&self, positions: &[usize]) -> Vec<Vector<'a>> {
        positions.iter().map(|position| self.columns[*position].clone()).collect()
    }
}

impl<'r> Downstream<'_, 'r> {
    fn split_first(&mut self) -> Option<(&mut Box<dyn Operator + 'r>, Downstream<'_, 'r>)> {
        let (first, operators) = self.operators.split_first_mut()?;
        Some((
            first,
            Downstream { operators, output_type: self.output_type, context: self.context, first_row: self.first_row },
        ))
    }

    fn push(&mut self, chunk: Chunk<'_>) -> Result<()> {
        match self.split_first() {
            _ if chunk.row_count == 0 => Ok(()),
            Some((operator, mut next)) => operator.push(chunk, &mut next),
            None => self.emit(chunk),
        }
    }

    /// Passes on shuffle records, as a chunk of two columns.
    fn push_records(&mut self, keys: Encoded<'_>, values: Encoded<'_>) -> Result<()> {
        let columns = [keys, values].map(|Encoded { heap, spans }| Vector {
            len: spans.len(),
            validity: None,
            values: Values::Bytes { spans: spans.into(), heap: heap.into() },
        });
        self.push(Chunk::new(keys.spans.len(), columns.into()))
    }

    fn flush(&mut self, scope: FlushScope) -> Result<()> {
        let Some((operator, mut next)) = self.split_first() else { return Ok(()) };
        operator.flush(scope, &mut next)?;
        next.flush(scope)
    }

    fn emit(&mut self, chunk: Chunk<'_>) -> Result<()> {
        let RecordType { key, value } = self.output_type;
        if key.kind == Kind::Bytes {
            let [keys, values] = [0, 1].map(|index| chunk.columns[index].to_buffers(key));
            return self.context.emit(&Batch { keys: keys.as_column(), values: values.as_column() });
        }
        let rows = compact_sparse_text(Vector::new_struct(chunk.row_count, chunk.columns));
        self.context.emit(&Batch { keys: Column::nulls(rows.len), values: rows.to_buffers(value).as_column() })
    }

    /// `errors` are in rows of `chunk`.
    fn reject(&mut self, chunk: &Chunk<'_>, errors: &[RowError]) -> Result<()> {
        let origins =
            Vec::from_iter(errors.iter().map(|error| (self.first_row + chunk.get_origin(error.row), &error.reason)));
        origins.chunk_by(|left, right| left.0 == right.0).try_for_each(|same| self.context.reject(same[0].0, same[0].1))
    }
}

/// An output format is handed whole heaps, which for a broadcast table or a sorted bucket are mostly other rows' text.
fn compact_sparse_text(vector: Vector<'_>) -> Vector<'_> {
    const MAX_HEAP_BYTES_PER_ROW: usize = 128;
    match vector.values {
        Values::Struct(fields) => {
            Vector { values: Values::Struct(fields.into_iter().map(compact_sparse_text).collect()), ..vector }
        }
        Values::Bytes { ref spans, ref heap }
            if heap.len() > MAX_HEAP_BYTES_PER_ROW * vector.len
                && heap.len() > 2 * (Encoded { heap, spans }).bytes() =>
        {
            vector.compact()
        }
        _ => vector,
    }
}

/// Returns about the most bytes of text and list items that one row of `columns` has.
fn get_max_row_bytes(columns: &[Vector<'_>]) -> usize {
    let get_max_length =
        |spans: &[millrace_records::Span]| spans.iter().map(|span| span_range(*span).len()).max().unwrap_or(0);
    let get_column_bytes = |column: &Vector<'_>| match &column.values {
        Values::Bytes { spans, .. } => get_max_length(spans),
        Values::List { spans, items } => get_max_length(spans) * (8 + get_max_row_bytes(std::slice::from_ref(items))),
        Values::Struct(fields) => get_max_row_bytes(fields),
        _ => 0,
    };
    columns.iter().map(get_column_bytes).sum()
}

/// Returns how many rows of `row_bytes` each make a chunk.
fn get_chunk_rows(row_bytes: usize) -> usize {
    (MAX_CHUNK_BYTES / row_bytes.max(1)).clamp(1, MAX_CHUNK_ROWS)
}

fn take_rows<'a>(columns: &[Vector<'a>], rows: &[u32]) -> Vec<Vector<'a>> {
    columns.iter().map(|column| column.take(rows)).collect()
}
