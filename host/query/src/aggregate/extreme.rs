//! `min`, `max`, `arg_min` and `arg_max`.

use super::accumulator::{Accumulator, get_allocated_size, prefetch_states, resize_states, visit_valid_rows};
use crate::error::RowError;
use crate::expr::exact::store_i64;
use crate::expr::kernel::zip_values;
use crate::expr::temporal::Interval;
use crate::types::DataType;
use crate::vector::{Vector, get_float_key};
use std::cmp::Ordering;
use std::ops::Range;

#[derive(Clone, Copy)]
struct ExtremeState {
    min_key: i64,
    has_value: bool,
}

/// `min` or `max` of a type whose order is that of 64-bit keys.
pub(super) struct ExtremeAccumulator {
    states: Vec<ExtremeState>,
    data_type: DataType,
    /// All ones for `max`, which is the minimum of the inverted keys.
    inversion_mask: i64,
}

impl ExtremeAccumulator {
    pub fn supports_type(data_type: &DataType) -> bool {
        use DataType::*;
        matches!(
            data_type,
            Boolean | Int32 | Int64 | Float32 | Float64 | Date | Timestamp { .. } | Decimal { precision: ..=18, .. }
        )
    }

    pub fn new(data_type: &DataType, is_max: bool) -> Self {
        Self { states: Vec::new(), data_type: data_type.clone(), inversion_mask: -i64::from(is_max) }
    }
}

impl Accumulator for ExtremeAccumulator {
    fn resize(&mut self, group_count: usize) {
        resize_states(&mut self.states, group_count, ExtremeState { min_key: i64::MAX, has_value: false });
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        let input = &arguments[0];
        let keys = match self.data_type.is_float() {
            true => zip_values(&input.to_f64(), &input.to_f64(), |value, _| get_float_key(value)).into(),
            // Only a value that exceeds its declared precision can need 128 bits.
            false => input.to_i64().unwrap_or_else(|| {
                input.to_i128().iter().map(|value| (*value).clamp(i64::MIN.into(), i64::MAX.into()) as i64).collect()
            }),
        };
        prefetch_states(&self.states, groups);
        let states = &mut self.states[..];
        let inversion_mask = self.inversion_mask;
        visit_valid_rows(groups, &keys, &input.validity, |group, key| {
            // A group's extreme rarely changes, so a branch is faster than a store for every row.
            if key ^ inversion_mask <= states[group].min_key {
                states[group] = ExtremeState { min_key: key ^ inversion_mask, has_value: true };
            }
        });
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        let states = &self.states[groups];
        let keys = states.iter().map(|state| if state.has_value { state.min_key ^ self.inversion_mask } else { 0 });
        let restore_float = |key: i64| match key {
            i64::MAX => f64::NAN,
            _ => f64::from_bits((key ^ ((key >> 63) & i64::MAX)) as u64),
        };
        let values: Vector<'_> = match self.data_type {
            DataType::Boolean => keys.map(|key| key != 0).collect(),
            DataType::Float32 => keys.map(|key| restore_float(key) as f32).collect(),
            DataType::Float64 => keys.map(restore_float).collect(),
            _ => store_i64(keys.collect(), &self.data_type),
        };
        vec![values.with_validity(Some(states.iter().map(|state| state.has_value).collect()))]
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        self.update(groups, states);
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        Ok(self.export(groups).remove(0))
    }

    fn get_memory_size(&self) -> usize {
        get_allocated_size(&self.states)
    }
}

/// A row in the chunks of a [`BestRowAccumulator`].
#[derive(Clone, Copy, PartialEq)]
struct RowLocation {
    chunk: u32,
    row: u32,
}

/// Keeps for each group the row whose last column is least or greatest, for columns of any type.
pub(super) struct BestRowAccumulator {
    column_types: Vec<DataType>,
    is_max: bool,
    best_rows: Vec<Option<RowLocation>>,
    /// Copies of the rows that were best at the end of each batch, as one vector per column.
    chunks: Vec<Vec<Vector<'static>>>,
    chunk_bytes: usize,
    /// `chunk_bytes` after replaced rows were last dropped.
    compacted_bytes: usize,
}

impl BestRowAccumulator {
    /// The approximate size of a vector's header and allocations.
    const VECTOR_OVERHEAD_BYTES: usize = 256;

    pub fn new(column_types: Vec<DataType>, is_max: bool) -> Self {
        Self { column_types, is_max, best_rows: Vec::new(), chunks: Vec::new(), chunk_bytes: 0, compacted_bytes: 0 }
    }

    /// Returns `Less` if `row` of `columns` is better than `best_row` of `best_columns`.
    fn compare_candidates(
        &self,
        columns: &[Vector<'_>],
        row: usize,
        best_columns: &[Vector<'_>],
        best_row: usize,
    ) -> Ordering {
        let key_index = columns.len() - 1;
        let mut order = Ordering::Equal;
        if self.column_types[key_index] == DataType::Interval {
            let get_length = |keys: &Vector<'_>, row| Interval::from_bits(keys.get_integer(row)).get_total_micros();
            order = get_length(&columns[key_index], row).cmp(&get_length(&best_columns[key_index], best_row));
        }
        let order = order.then_with(|| columns[key_index].compare_exactly(row, &best_columns[key_index], best_row));
        let order = if self.is_max { order.reverse() } else { order };
        order.then_with(|| columns[0].compare_exactly(row, &best_columns[0], best_row))
    }

    fn add_chunk(&mut self, chunk: Vec<Vector<'static>>) {
        self.chunk_bytes +=
            chunk.iter().map(|column| column.get_memory_size() + Self::VECTOR_OVERHEAD_BYTES).sum::<usize>();
        self.chunks.push(chunk);
    }

    /// Drops the rows that have been replaced.
    fn compact_chunks(&mut self) {
        let chunk = self.export(0..self.best_rows.len());
        self.chunks.clear();
        self.chunk_bytes = 0;
        self.add_chunk(chunk);
        self.compacted_bytes = self.chunk_bytes;
        for (row, location) in (0..).zip(&mut self.best_rows) {
            *location = location.map(|_| RowLocation { chunk: 0, row });
        }
    }
}

impl Accumulator for BestRowAccumulator {
    fn resize(&mut self, group_count: usize) {
        if group_count == 0 {
            *self = Self::new(std::mem::take(&mut self.column_types), self.is_max);
        }
        self.best_rows.resize(group_count, None);
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        // Until the batch's best rows are copied, this index stands for the batch itself.
        let batch_chunk = self.chunks.len() as u32;
        let mut changed_groups = Vec::new();
        for (row, group) in groups.iter().map(|group| *group as usize).enumerate() {
            let best = self.best_rows[group];
            let is_better = |best: RowLocation| {
                let best_columns = self.chunks.get(best.chunk as usize).map_or(arguments, Vec::as_slice);
                self.compare_candidates(arguments, row, best_columns, best.row as usize).is_lt()
            };
            if arguments.iter().all(|column| column.is_valid(row)) && best.is_none_or(is_better) {
                changed_groups.extend(best.is_none_or(|best| best.chunk != batch_chunk).then_some(group));
                self.best_rows[group] = Some(RowLocation { chunk: batch_chunk, row: row as u32 });
            }
        }
        let mut batch_rows = Vec::new();
        for (row, group) in (0..).zip(changed_groups) {
            batch_rows
                .extend(self.best_rows[group].replace(RowLocation { chunk: batch_chunk, row }).map(|best| best.row));
        }
        if !batch_rows.is_empty() {
            self.add_chunk(arguments.iter().map(|column| column.take(&batch_rows).compact()).collect());
        }
        if self.chunk_bytes > 2 * self.compacted_bytes + (64 << 10) {
            self.compact_chunks();
        }
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        let locations = &self.best_rows[groups];
        let mut sorted_locations =
            Vec::from_iter((0..).zip(locations).filter_map(|(index, best)| Some((index, (*best)?))));
        sorted_locations.sort_by_key(|(_, location): &(usize, _)| location.chunk);
        // Row 0 of the concatenated parts is a null.
        let mut source_rows = vec![0; locations.len()];
        (1..).zip(&sorted_locations).for_each(|(source_row, (index, _))| source_rows[*index] = source_row);
        let gather_column = |(column, data_type): (usize, &DataType)| {
            let parts = sorted_locations.chunk_by(|left, right| left.1.chunk == right.1.chunk).map(|run| {
                self.chunks[run[0].1.chunk as usize][column].take(&Vec::from_iter(run.iter().map(|(_, best)| best.row)))
            });
            Vector::concat(&Vec::from_iter([Vector::new_null(data_type, 1)].into_iter().chain(parts)))
                .take(&source_rows)
        };
        self.column_types.iter().enumerate().map(gather_column).collect()
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        self.update(groups, states);
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        Ok(self.export(groups).remove(0))
    }

    fn get_memory_size(&self) -> usize {
        get_allocated_size(&self.best_rows) + self.chunk_bytes
    }
}
