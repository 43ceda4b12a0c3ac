//! Joins with a side that is small enough for one hash table, which all threads share.

use super::join_matcher::{JoinInputs, JoinMatcher};
use super::{Chunk, Downstream, MAX_CHUNK_ROWS, Operator, ScanDecoder, get_chunk_rows, get_max_row_bytes, take_rows};
use crate::logical::JoinKind;
use crate::physical::{JoinPlan, OperatorKind, Stage};
use crate::row::{RowEncoder, RowFormat};
use crate::types::Field;
use crate::vector::{NULL_INDEX, Vector};
use anyhow::{Context, Result};
use millrace_records::Batch;
use millrace_shuffle::Table;
use millrace_system::{MemoryPool, MemoryReservation, profile};
use std::sync::Arc;

/// A row's share of the hash table, its encoded key and its offset.
const ROW_OVERHEAD_BYTES: usize = 56;

/// The build side of a broadcast join.
pub struct BroadcastTable {
    keys: Table,
    /// The rows of key `n` are `offsets[n]..offsets[n + 1]`, in input order.
    offsets: Vec<u32>,
    columns: Vec<Vector<'static>>,
    has_unique_keys: bool,
    max_row_bytes: usize,
    _reservation: MemoryReservation,
}

/// Returns about how much of a broadcast table `batch` would take. The sum does not depend on how rows are batched.
pub fn measure_broadcast_bytes(batch: &Batch<'_>) -> u64 {
    let mut sizes = vec![ROW_OVERHEAD_BYTES; batch.rows()];
    batch.values.add_row_bytes(&mut sizes);
    sizes.into_iter().sum::<usize>() as u64
}

impl BroadcastTable {
    /// Builds the table that `stage` probes for the stage `source_index`, whose columns are `fields`.
    /// `read_batches` calls its argument with each batch of that stage's output, in order.
    pub fn build(
        stage: &Stage,
        source_index: usize,
        fields: &[Field],
        memory_pool: &Arc<MemoryPool>,
        read_batches: impl FnOnce(&mut dyn FnMut(&Batch<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let _activity = profile::during("query: build broadcast table (serial)");
        let join = stage.get_operators().find_map(|operator| match &operator.kind {
            OperatorKind::Probe { join, stage_index } if *stage_index == source_index => Some(join),
            _ => None,
        });
        let join = join.context("the stage does not probe this table")?;
        let decoder = ScanDecoder::for_stage(fields);
        let mut encoder = RowEncoder::default();
        let mut keys = Table::new()?;
        let mut key_indexes = Vec::new();
        let mut batch_indexes = Vec::new();
        let mut parts =
            Vec::from_iter(join.build_types.iter().map(|data_type| vec![Vector::new_null(data_type, 0).compact()]));
        read_batches(&mut |batch| {
            let mut columns = decoder.decode(batch);
            let mut row_count = batch.rows();
            if let Some(is_unmatchable) = join.find_unmatchable_rows(&columns) {
                let rows = Vec::from_iter((0..row_count as u32).filter(|row| !is_unmatchable[*row as usize]));
                columns = take_rows(&columns, &rows);
                row_count = rows.len();
            }
            let (key_columns, value_columns) = columns.split_at(join.matches_null.len());
            keys.number(encoder.encode(key_columns, row_count, RowFormat::Key), &mut batch_indexes)?;
            key_indexes.extend_from_slice(&batch_indexes);
            parts.iter_mut().zip(value_columns).for_each(|(parts, column)| parts.push(column.compact()));
            Ok(())
        })?;

        let mut offsets = vec![0u32; keys.len() + 1];
        key_indexes.iter().for_each(|index| offsets[*index as usize + 1] += 1);
        (1..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
        let has_unique_keys = keys.len() == key_indexes.len();
        let mut sorted_rows = Vec::from_iter((0..key_indexes.len() as u32).filter(|_| !has_unique_keys));
        sorted_rows.sort_by_key(|row| key_indexes[*row as usize]);
        let columns = Vec::from_iter(parts.into_iter().map(|parts| {
            let mut column = Vector::concat(&parts);
            column.validity.take_if(|validity| !validity.contains(&false));
            if has_unique_keys { column } else { column.take(&sorted_rows) }
        }));
        let mut reservation = memory_pool.new_reservation();
        reservation.set(
            keys.bytes_with(0) + size_of_val(&offsets[..]) + columns.iter().map(Vector::get_memory_size).sum::<usize>(),
        );
        Ok(Self {
            keys,
            offsets,
            max_row_bytes: get_max_row_bytes(&columns),
            columns,
            has_unique_keys,
            _reservation: reservation,
        })
    }
}

pub struct Probe<'r> {
    plan: &'r JoinPlan,
    table: &'r BroadcastTable,
    matcher: JoinMatcher<'r>,
    encoder: RowEncoder,
    /// For each row of the chunk, the index of its key in the table, or `NULL_INDEX`.
    key_indexes: Vec<u32>,
}

impl<'r> Probe<'r> {
    pub fn new(plan: &'r JoinPlan, table: &'r BroadcastTable) -> Self {
        Self { plan, table, matcher: JoinMatcher::new(plan), encoder: RowEncoder::default(), key_indexes: Vec::new() }
    }

    /// Joins when each row has at most one match, whose key index is its build row.
    fn emit_single_matches(&self, probe: &Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let keeps_matched = self.plan.kind != JoinKind::Anti;
        let keeps_unmatched = self.plan.keeps_unmatched_probe_rows();
        if keeps_matched && (keeps_unmatched || !self.key_indexes.contains(&NULL_INDEX)) {
            return self.plan.emit_pairs(probe, None, &self.table.columns, &self.key_indexes, next);
        }
        let is_kept = Vec::from_iter(self.key_indexes.iter().map(|index| (*index != NULL_INDEX) == keeps_matched));
        let probe_rows = crate::vector::get_set_indexes(&is_kept);
        let build_rows = Vec::from_iter(probe_rows.iter().map(|row| self.key_indexes[*row as usize]));
        self.plan.emit_pairs(probe, Some(&probe_rows), &self.table.columns, &build_rows, next)
    }
}

impl Operator for Probe<'_> {
    fn push(&mut self, mut chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: probe broadcast table");
        let table = self.table;
        let key_columns = Vec::from_iter(chunk.columns.drain(..self.plan.matches_null.len()));
        table.keys.find(self.encoder.encode(&key_columns, chunk.row_count, RowFormat::Key), &mut self.key_indexes);
        let has_single_matches = table.has_unique_keys
            && self.plan.residuals.is_empty()
            && get_chunk_rows(table.max_row_bytes) == MAX_CHUNK_ROWS;
        if has_single_matches || self.plan.needs_only_first_match() {
            return self.emit_single_matches(&chunk, next);
        }
        let max_chunk_rows = get_chunk_rows(table.max_row_bytes + get_max_row_bytes(&chunk.columns));
        let mut inputs = JoinInputs { probe: &chunk, build: &table.columns, is_build_matched: &mut [], max_chunk_rows };
        for (row, index) in self.key_indexes.iter().enumerate() {
            if let Some(&[start, end, ..]) = table.offsets.get(*index as usize..) {
                self.matcher.add_candidates(row as u32, start..end, &mut inputs, next)?;
            }
            self.matcher.end_probe_row(row as u32);
        }
        self.matcher.flush(&mut inputs, next)
    }
}
