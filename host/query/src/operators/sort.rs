//! `order by`, `limit` and `offset`. The shuffle does the sorting, and keeps equal keys in input order.

use super::{Chunk, Downstream, FlushScope, Operator, Reducer, StageResources, take_rows};
use crate::physical::SortPlan;
use crate::row::{RowEncoder, RowFormat, decode_rows};
use anyhow::Result;
use millrace_records::append;
use millrace_shuffle::{Encoded, Scratch};
use millrace_system::{MemoryReservation, profile};

/// Past this many top rows, the shuffle sorts faster than `TopRows` selects.
const MAX_TOP_ROW_COUNT: u64 = 1 << 16;

/// Makes shuffle records of the rows that can be in the result.
pub struct PartialSort<'r> {
    plan: &'r SortPlan,
    keys: RowEncoder,
    values: RowEncoder,
    /// Without sort keys, the rows that this task has passed on.
    passed_row_count: u64,
    top_rows: Option<TopRows>,
}

struct TopRows {
    row_count: usize,
    keys: Scratch,
    values: Scratch,
    /// `row_count` earlier rows have this key or a lower one.
    threshold: Option<Vec<u8>>,
    max_bytes: usize,
    reservation: MemoryReservation,
}

impl<'r> PartialSort<'r> {
    pub fn new(plan: &'r SortPlan, resources: &StageResources) -> Self {
        let row_count =
            plan.row_range.get_end().filter(|end| !plan.orders.is_empty() && (1..=MAX_TOP_ROW_COUNT).contains(end));
        let top_rows = row_count.map(|row_count| TopRows {
            row_count: row_count as usize,
            keys: Scratch::default(),
            values: Scratch::default(),
            threshold: None,
            max_bytes: resources.max_operator_bytes / 2,
            reservation: resources.memory_pool.new_reservation(),
        });
        Self { plan, keys: RowEncoder::default(), values: RowEncoder::default(), passed_row_count: 0, top_rows }
    }
}

impl Operator for PartialSort<'_> {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: encode sort keys, keep top rows");
        let (key_columns, value_columns) = chunk.columns.split_at(self.plan.orders.len());
        let keys = self.keys.encode(key_columns, chunk.row_count, RowFormat::SortKey(&self.plan.orders));
        let Some(top_rows) = &mut self.top_rows else {
            let limit =
                self.plan.row_range.get_end().filter(|end| key_columns.is_empty() || *end == 0).unwrap_or(u64::MAX);
            let rows = 0..(limit - self.passed_row_count).min(chunk.row_count as u64) as usize;
            self.passed_row_count += rows.len() as u64;
            let values = self.values.encode(value_columns, chunk.row_count, RowFormat::Value);
            return next.push_records(keys.rows(rows.clone()), values.rows(rows));
        };
        let is_candidate =
            |row: &u32| top_rows.threshold.as_ref().is_none_or(|threshold| keys.get(*row as usize) < &threshold[..]);
        let rows = Vec::from_iter((0..chunk.row_count as u32).filter(is_candidate));
        let values = self.values.encode(&take_rows(value_columns, &rows), rows.len(), RowFormat::Value);
        for (index, row) in rows.iter().enumerate() {
            top_rows.keys.push_with(|output| append(output, keys.get(*row as usize)));
            top_rows.values.push_with(|output| append(output, values.get(index)));
        }
        let bytes = top_rows.keys.heap.len() + top_rows.values.heap.len();
        top_rows.reservation.resize(bytes)?;
        if bytes > top_rows.max_bytes {
            top_rows.emit(next)?;
        } else if top_rows.keys.spans.len() >= 2 * top_rows.row_count {
            top_rows.truncate();
        }
        Ok(())
    }

    fn flush(&mut self, _: FlushScope, next: &mut Downstream<'_, '_>) -> Result<()> {
        self.passed_row_count = 0;
        let Some(top_rows) = &mut self.top_rows else { return Ok(()) };
        top_rows.emit(next)?;
        top_rows.threshold = None;
        Ok(())
    }
}

impl TopRows {
    /// Keeps the first `row_count` rows in sorted order.
    fn truncate(&mut self) {
        let keys = self.keys.encoded();
        let mut rows = Vec::from_iter(0..keys.spans.len());
        rows.sort_by_key(|row| keys.get(*row));
        if let Some(last) = rows.get(self.row_count - 1) {
            self.threshold = Some(keys.get(*last).into());
        }
        for buffer in [&mut self.keys, &mut self.values] {
            let old = std::mem::take(buffer);
            rows.iter()
                .take(self.row_count)
                .for_each(|row| buffer.push_with(|output| append(output, old.encoded().get(*row))));
        }
    }

    fn emit(&mut self, next: &mut Downstream<'_, '_>) -> Result<()> {
        self.truncate();
        self.reservation.set(0);
        next.push_records(std::mem::take(&mut self.keys).encoded(), std::mem::take(&mut self.values).encoded())
    }
}

/// Decodes the records in the result's range. With a `limit` or `offset`, one instance gets all records.
pub struct FinalSort<'r> {
    plan: &'r SortPlan,
    record_count: u64,
}

impl<'r> FinalSort<'r> {
    pub fn new(plan: &'r SortPlan) -> Self {
        Self { plan, record_count: 0 }
    }
}

impl Reducer for FinalSort<'_> {
    fn push(&mut self, _: Encoded<'_>, values: Encoded<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: decode sorted rows");
        let to_row = |position: u64| position.saturating_sub(self.record_count).min(values.spans.len() as u64) as usize;
        let rows = to_row(self.plan.row_range.offset)..to_row(self.plan.row_range.get_end().unwrap_or(u64::MAX));
        self.record_count += values.spans.len() as u64;
        next.push(Chunk::new(rows.len(), decode_rows(values.rows(rows), &self.plan.value_types)))
    }

    fn finish(&mut self, _: &mut Downstream<'_, '_>) -> Result<()> {
        Ok(())
    }
}
