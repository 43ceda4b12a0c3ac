//! The map side of an aggregation.
//!
//! A group's shuffle records are first its partial states or unaggregated rows, which have no key suffix and merge in
//! any order. Then, for each call that has `distinct` or needs sorted input, comes a stream of that call's arguments,
//! under a suffix of the call's index and the values to sort by. So no group's values need fit in memory.

use super::{Chunk, Downstream, FlushScope, MAX_CHUNK_ROWS, Operator, StageResources, take_rows};
use crate::aggregate::Accumulator;
use crate::physical::{AggregateCall, AggregatePlan};
use crate::row::{GroupKeyEncoder, RowEncoder, RowFormat, write_shuffle_key};
use crate::vector::Vector;
use anyhow::Result;
use millrace_records::append;
use millrace_shuffle::{Encoded, MAX_KEYS, Scratch, Table};
use millrace_system::{MemoryReservation, profile};

/// The first byte of a value without a key suffix.
pub const ROW_TAG: u8 = 0;
pub const STATE_TAG: u8 = 1;
/// A table is first judged at this size. If 95% of rows made a new key, there are over a million keys.
const SAMPLE_KEY_COUNT: usize = 1 << 17;
/// After a poor reduction, this many rows are passed on for each that the table had.
const BYPASS_FACTOR: usize = 64;

impl AggregateCall {
    /// Whether it has a partial state.
    pub fn is_combinable(&self) -> bool {
        !self.aggregate.is_distinct
    }

    pub fn has_stream(&self) -> bool {
        self.aggregate.is_distinct || !self.orders.is_empty()
    }
}

impl AggregatePlan {
    /// Returns the input columns that an unaggregated row carries, in ascending order.
    pub fn get_row_columns(&self) -> Vec<usize> {
        let calls = self.calls.iter().filter(|call| call.is_combinable());
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            calls.flat_map(|call| call.argument_columns.iter().copied()),
        ))
    }
}

pub struct PartialAggregate<'r> {
    plan: &'r AggregatePlan,
    row_columns: Vec<usize>,
    /// `None` if every call has `distinct`.
    groups: Option<AdaptiveTable>,
    accumulators: Vec<(&'r AggregateCall, Box<dyn Accumulator>)>,
    /// The index of each call that has a stream, and with `distinct` the rows that it has already sent.
    streams: Vec<(usize, Option<AdaptiveTable>)>,
    group_keys: GroupKeyEncoder,
    encoders: [RowEncoder; 3],
    shuffle_keys: Scratch,
}

/// A hash table that takes a bounded amount of memory, and is bypassed while keys hardly repeat.
struct AdaptiveTable {
    table: Table,
    /// The index of each of the last chunk's keys.
    indexes: Vec<u32>,
    row_count: usize,
    bypassed_rows_left: usize,
    max_bytes: usize,
    reservation: MemoryReservation,
}

impl AdaptiveTable {
    /// Whether the next `row_count` rows should skip the table.
    fn should_bypass(&mut self, row_count: usize) -> bool {
        let is_bypassed = self.bypassed_rows_left > 0;
        self.bypassed_rows_left = self.bypassed_rows_left.saturating_sub(row_count);
        is_bypassed
    }

    fn insert(&mut self, keys: Encoded<'_>) -> Result<()> {
        self.row_count += keys.spans.len();
        self.table.number(keys, &mut self.indexes)
    }

    /// Accounts for the table and `state_bytes`, and returns whether it must now be emptied.
    fn check_capacity(&mut self, state_bytes: usize) -> Result<bool> {
        let key_count = self.table.len();
        let is_full =
            self.table.bytes_with(2 * MAX_CHUNK_ROWS) + state_bytes > self.max_bytes || key_count > MAX_KEYS / 2;
        let is_ineffective = match is_full {
            true => key_count * 2 > self.row_count,
            false => key_count >= SAMPLE_KEY_COUNT && key_count * 20 > self.row_count * 19,
        };
        if is_ineffective {
            self.bypassed_rows_left = self.row_count * BYPASS_FACTOR;
        }
        self.reservation.resize(self.reservation.bytes().max(self.table.bytes_with(0) + state_bytes))?;
        Ok(is_full || is_ineffective)
    }

    /// `keeps_buffers` is true if more rows are coming.
    fn clear(&mut self, keeps_buffers: bool) -> Result<()> {
        self.row_count = 0;
        // A cleared table keeps its buffers, and so its reservation.
        if keeps_buffers && self.bypassed_rows_left == 0 {
            return self.table.clear();
        }
        self.table = Table::new()?;
        self.reservation.set(0);
        Ok(())
    }
}

/// Replaces `output` by the shuffle key of each of `group_keys`, followed by what `write_suffix` appends for its index.
#[inline(always)]
fn write_keys<'k>(
    output: &mut Scratch,
    group_keys: impl Iterator<Item = &'k [u8]>,
    write_suffix: impl Fn(usize, &mut Vec<u8>),
) {
    output.clear();
    for (index, group_key) in group_keys.enumerate() {
        output.push_with(|output| {
            write_shuffle_key(group_key, output);
            write_suffix(index, output);
        });
    }
}

impl<'r> PartialAggregate<'r> {
    pub fn new(plan: &'r AggregatePlan, resources: &StageResources) -> Result<Self> {
        let table_count = 1 + plan.calls.iter().filter(|call| call.aggregate.is_distinct).count();
        let create_table = || {
            anyhow::Ok(AdaptiveTable {
                table: Table::new()?,
                indexes: Vec::new(),
                row_count: 0,
                bypassed_rows_left: 0,
                max_bytes: resources.max_operator_bytes / table_count,
                reservation: resources.memory_pool.new_reservation(),
            })
        };
        let combinable_calls = plan.calls.iter().filter(|call| call.is_combinable());
        let accumulators = Vec::from_iter(combinable_calls.map(|call| (call, call.aggregate.create_accumulator())));
        let streams = plan.calls.iter().enumerate().filter(|(_, call)| call.has_stream());
        let streams =
            streams.map(|(index, call)| Ok((index, call.aggregate.is_distinct.then(create_table).transpose()?)));
        Ok(Self {
            plan,
            row_columns: plan.get_row_columns(),
            groups: (plan.calls.is_empty() || !accumulators.is_empty()).then(create_table).transpose()?,
            accumulators,
            streams: streams.collect::<Result<_>>()?,
            group_keys: GroupKeyEncoder::default(),
            encoders: Default::default(),
            shuffle_keys: Scratch::default(),
        })
    }

    fn combine(&mut self, chunk: &Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let Some(groups) = &mut self.groups else { return Ok(()) };
        let activity = profile::during("query: look up groups");
        let key_columns = &chunk.columns[..self.plan.key_count];
        // Without keys, one row stands for all.
        let key_row_count = if key_columns.is_empty() { 1 } else { chunk.row_count };
        let keys = self.group_keys.encode(key_columns, key_row_count);
        if !key_columns.is_empty() && groups.should_bypass(chunk.row_count) {
            write_keys(&mut self.shuffle_keys, (0..chunk.row_count).map(|row| keys.get(row)), |_, _| ());
            let columns = chunk.select_columns(&self.row_columns);
            let values = self.encoders[0].encode_tagged(Some(ROW_TAG), &columns, chunk.row_count, RowFormat::Value);
            return next.push_records(self.shuffle_keys.encoded(), values);
        }
        groups.insert(keys)?;
        groups.indexes.resize(chunk.row_count, 0);
        drop(activity);
        let mut state_bytes = 0;
        for (call, accumulator) in &mut self.accumulators {
            accumulator.resize(groups.table.len());
            accumulator.update(&groups.indexes, &chunk.select_columns(&call.argument_columns));
            state_bytes += accumulator.get_memory_size();
        }
        if groups.check_capacity(state_bytes)? { self.emit_states(true, next) } else { Ok(()) }
    }

    fn emit_states(&mut self, keeps_buffers: bool, next: &mut Downstream<'_, '_>) -> Result<()> {
        let Some(groups) = &mut self.groups else { return Ok(()) };
        let keys = groups.table.keys();
        for start in (0..groups.table.len()).step_by(MAX_CHUNK_ROWS) {
            let range = start..groups.table.len().min(start + MAX_CHUNK_ROWS);
            write_keys(&mut self.shuffle_keys, range.clone().map(|group| keys.get(group)), |_, _| ());
            let states =
                Vec::from_iter(self.accumulators.iter().flat_map(|(_, accumulator)| accumulator.export(range.clone())));
            let values = self.encoders[0].encode_tagged(Some(STATE_TAG), &states, range.len(), RowFormat::Value);
            next.push_records(self.shuffle_keys.encoded(), values)?;
        }
        self.accumulators.iter_mut().for_each(|(_, accumulator)| accumulator.resize(0));
        groups.clear(keeps_buffers)
    }

    fn emit_stream(&mut self, stream_index: usize, chunk: &Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let (call_index, sent_rows) = &mut self.streams[stream_index];
        let call = &self.plan.calls[*call_index];
        let [order_encoder, distinct_encoder, value_encoder] = &mut self.encoders;
        let mut columns: [Vec<Vector<'_>>; 3] = [
            chunk.columns[..self.plan.key_count].to_vec(),
            chunk.select_columns(&call.argument_columns),
            chunk.select_columns(&call.order_columns),
        ];
        let mut row_count = chunk.row_count;
        if let Some(sent_rows) = sent_rows
            && !sent_rows.should_bypass(row_count)
        {
            let mut next_new_index = sent_rows.table.len() as u32;
            sent_rows.insert(distinct_encoder.encode(&columns[..2].concat(), row_count, RowFormat::Key))?;
            let is_new = |row: &u32| {
                let is_new = sent_rows.indexes[*row as usize] == next_new_index;
                next_new_index += u32::from(is_new);
                is_new
            };
            let new_rows = Vec::from_iter((0..row_count as u32).filter(is_new));
            columns = columns.map(|columns| take_rows(&columns, &new_rows));
            row_count = new_rows.len();
            if sent_rows.check_capacity(0)? {
                sent_rows.clear(true)?;
            }
        }
        let [key_columns, arguments, order_columns] = &columns;
        let (in_key, in_value): (&[_], &[_]) = match (call.aggregate.is_distinct, call.orders.is_empty()) {
            (true, true) => (arguments, &[]),
            (true, false) => (arguments, arguments),
            (false, _) => (&[], arguments),
        };
        let group_keys = self.group_keys.encode(key_columns, row_count);
        let sort_keys = order_encoder.encode(order_columns, row_count, RowFormat::SortKey(&call.orders));
        let distinct_keys = distinct_encoder.encode(in_key, row_count, RowFormat::Key);
        write_keys(&mut self.shuffle_keys, (0..row_count).map(|row| group_keys.get(row)), |row, output| {
            millrace_shuffle::put_varint(*call_index, output);
            append(output, sort_keys.get(row));
            append(output, distinct_keys.get(row));
        });
        // With `distinct`, which of two equal values is kept must not depend on the order of arrival.
        let format = if call.aggregate.is_distinct { RowFormat::Key } else { RowFormat::Value };
        next.push_records(self.shuffle_keys.encoded(), value_encoder.encode(in_value, row_count, format))
    }
}

impl Operator for PartialAggregate<'_> {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: partial aggregate");
        self.combine(&chunk, next)?;
        (0..self.streams.len()).try_for_each(|stream_index| self.emit_stream(stream_index, &chunk, next))
    }

    fn flush(&mut self, scope: FlushScope, next: &mut Downstream<'_, '_>) -> Result<()> {
        if scope == FlushScope::Ordered {
            return Ok(());
        }
        let _activity = profile::during("query: partial aggregate");
        self.streams
            .iter_mut()
            .filter_map(|(_, sent_rows)| sent_rows.as_mut())
            .try_for_each(|table| table.clear(false))?;
        self.emit_states(false, next)
    }
}
