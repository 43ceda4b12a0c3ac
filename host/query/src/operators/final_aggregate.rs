//! The reduce side of an aggregation, over the records that `PartialAggregate` describes.

use super::partial_aggregate::STATE_TAG;
use super::{Chunk, Downstream, MAX_CHUNK_BYTES, MAX_CHUNK_ROWS, Reducer, StageResources};
use crate::aggregate::Accumulator;
use crate::physical::AggregatePlan;
use crate::row::{decode_group_keys, decode_rows, split_shuffle_key};
use crate::types::DataType;
use crate::vector::Vector;
use anyhow::{Result, anyhow};
use millrace_records::{Span, append, span, span_range};
use millrace_shuffle::{Encoded, Scratch, corrupt, take_varint};
use millrace_system::{MemoryReservation, profile};

pub struct FinalAggregate<'r> {
    plan: &'r AggregatePlan,
    row_columns: Vec<usize>,
    /// One entry per call, in these three.
    state_types: Vec<Vec<DataType>>,
    accumulators: Vec<Box<dyn Accumulator>>,
    streams: Vec<PendingRecords>,
    rows: PendingRecords,
    states: PendingRecords,
    /// The keys of the groups that have not been emitted. The last may have more records to come.
    group_keys: Scratch,
    /// The last key of the previous `push`, to recognise a duplicate.
    last_key: Vec<u8>,
    reservation: MemoryReservation,
}

/// Records of the current `push` that have not reached the accumulators.
#[derive(Clone, Default)]
struct PendingRecords {
    groups: Vec<u32>,
    spans: Vec<Span>,
}

impl PendingRecords {
    /// Adds the last `length` bytes of the key or value at `record`.
    #[inline(always)]
    fn push(&mut self, group: usize, record: Span, length: usize) {
        let end = span_range(record).end;
        self.groups.push(group as u32);
        self.spans.push(span(end - length, end));
    }

    fn drain<'t>(
        &mut self,
        heap: &[u8],
        types: impl IntoIterator<Item = &'t DataType>,
        consume: impl FnOnce(&[u32], &[Vector<'_>]),
    ) {
        if !self.groups.is_empty() {
            consume(&self.groups, &decode_rows(Encoded { heap, spans: &self.spans }, types));
            self.groups.clear();
            self.spans.clear();
        }
    }
}

impl<'r> FinalAggregate<'r> {
    pub fn new(plan: &'r AggregatePlan, resources: &StageResources) -> Self {
        let state_types = plan.calls.iter().map(|call| {
            let fields = if call.is_combinable() { call.aggregate.get_state_fields() } else { Vec::new() };
            fields.into_iter().map(|field| field.data_type).collect()
        });
        Self {
            plan,
            row_columns: plan.get_row_columns(),
            state_types: state_types.collect(),
            accumulators: plan.calls.iter().map(|call| call.aggregate.create_accumulator()).collect(),
            streams: vec![PendingRecords::default(); plan.calls.len()],
            rows: PendingRecords::default(),
            states: PendingRecords::default(),
            group_keys: Scratch::default(),
            last_key: Vec::new(),
            reservation: resources.memory_pool.new_reservation(),
        }
    }

    fn accumulate(&mut self, key_heap: &[u8], value_heap: &[u8]) -> Result<()> {
        let Self { plan, row_columns, state_types, accumulators, .. } = self;
        accumulators.iter_mut().for_each(|accumulator| accumulator.resize(self.group_keys.spans.len()));
        self.states.drain(value_heap, state_types.iter().flatten(), |groups, mut states| {
            for ((call, accumulator), types) in plan.calls.iter().zip(&mut *accumulators).zip(&*state_types) {
                let own_states = states.split_off(..types.len()).unwrap_or_default();
                if call.is_combinable() {
                    accumulator.merge(groups, own_states);
                }
            }
        });
        self.rows.drain(value_heap, row_columns.iter().map(|column| &plan.input_types[*column]), |groups, columns| {
            for (call, accumulator) in
                plan.calls.iter().zip(&mut *accumulators).filter(|(call, _)| call.is_combinable())
            {
                let get_argument =
                    |column: &usize| columns[row_columns.partition_point(|other| other < column)].clone();
                accumulator.update(groups, &Vec::from_iter(call.argument_columns.iter().map(get_argument)));
            }
        });
        for ((call, accumulator), stream) in plan.calls.iter().zip(&mut *accumulators).zip(&mut self.streams) {
            let types = call.argument_columns.iter().map(|column| &plan.input_types[*column]);
            match call.orders.is_empty() {
                true => stream.drain(key_heap, types, |groups, arguments| accumulator.update(groups, arguments)),
                false => {
                    stream.drain(value_heap, types, |groups, arguments| accumulator.update_sorted(groups, arguments))
                }
            }
        }
        let state_bytes: usize = accumulators.iter().map(|accumulator| accumulator.get_memory_size()).sum();
        self.reservation.resize(state_bytes + self.group_keys.heap.len())
    }

    fn emit_groups(&mut self, next: &mut Downstream<'_, '_>) -> Result<()> {
        let group_count = self.group_keys.spans.len();
        let mut columns = decode_group_keys(self.group_keys.encoded(), &self.plan.input_types[..self.plan.key_count]);
        for accumulator in &mut self.accumulators {
            accumulator.resize(group_count);
            columns.push(
                accumulator.finish(0..group_count).map_err(|error| anyhow!("an aggregate failed: {}", error.reason))?,
            );
            accumulator.resize(0);
        }
        next.push(Chunk::new(group_count, columns))?;
        self.group_keys.clear();
        self.reservation.set(0);
        Ok(())
    }
}

impl Reducer for FinalAggregate<'_> {
    fn push(&mut self, keys: Encoded<'_>, values: Encoded<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: final aggregate");
        let last_key = std::mem::take(&mut self.last_key);
        let mut previous_key = &last_key[..];
        for row in 0..keys.spans.len() {
            let key = keys.get(row);
            let (group_key, mut suffix) = split_shuffle_key(key).ok_or_else(corrupt)?;
            // Different groups nearly always differ in their hashes.
            let is_same_group = key.first_chunk::<4>() == previous_key.first_chunk()
                && previous_key.starts_with(&key[..key.len() - suffix.len()]);
            if !is_same_group {
                if self.group_keys.spans.len() >= MAX_CHUNK_ROWS || self.reservation.bytes() > MAX_CHUNK_BYTES {
                    self.accumulate(keys.heap, values.heap)?;
                    self.emit_groups(next)?;
                }
                self.group_keys.push_with(|output| append(output, group_key));
            }
            let group = self.group_keys.spans.len() - 1;
            let value = values.get(row);
            if suffix.is_empty() {
                let (tag, payload) = value.split_first().ok_or_else(corrupt)?;
                let pending = if *tag == STATE_TAG { &mut self.states } else { &mut self.rows };
                pending.push(group, values.spans[row], payload.len());
            } else {
                let call_index = take_varint(&mut suffix).ok_or_else(corrupt)?;
                let call = self.plan.calls.get(call_index).ok_or_else(corrupt)?;
                match (call.aggregate.is_distinct && key == previous_key, call.orders.is_empty()) {
                    (true, _) => {}
                    (false, true) => self.streams[call_index].push(group, keys.spans[row], suffix.len()),
                    (false, false) => self.streams[call_index].push(group, values.spans[row], value.len()),
                }
            }
            previous_key = key;
        }
        self.last_key = previous_key.into();
        self.accumulate(keys.heap, values.heap)
    }

    fn finish(&mut self, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: final aggregate");
        // Without keys there is one range of keys, and one row even for no input.
        if self.plan.key_count == 0 && self.group_keys.spans.is_empty() {
            self.group_keys.push_with(|_| ());
        }
        self.last_key.clear();
        self.emit_groups(next)
    }
}
