//! The interface between aggregate functions and the operators that group rows.

use crate::error::RowError;
use crate::vector::{Buffer, Vector};
use std::ops::Range;

/// The states of one aggregate for groups that are numbered from 0. `groups` has the group index of each row.
pub trait Accumulator: Send {
    /// Adds empty states up to `group_count`. A count of 0 clears all states and frees their memory.
    fn resize(&mut self, group_count: usize);

    /// Adds rows, with one vector for each of [`Aggregate::arguments`](super::Aggregate::arguments).
    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]);

    /// Returns the partial states of `groups`, with one vector for each state field.
    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>>;

    /// Adds partial states that [`export`](Self::export) returned.
    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]);

    /// Gives an aggregate that has an [`order_by`](super::Aggregate::order_by) its rows, in that order within each
    /// group. If the group's rows were first counted by `update` or `merge`, a quantile keeps only those it needs.
    fn update_sorted(&mut self, _groups: &[u32], _arguments: &[Vector<'_>]) {}

    /// Returns the results of `groups`, or the first group whose result overflows.
    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError>;

    /// Returns the bytes that the states occupy.
    fn get_memory_size(&self) -> usize;
}

pub(super) fn resize_states<T: Clone>(states: &mut Vec<T>, group_count: usize, empty_state: T) {
    states.resize(group_count, empty_state);
    if group_count == 0 {
        states.shrink_to_fit();
    }
}

pub(super) fn get_allocated_size<T>(states: &Vec<T>) -> usize {
    states.capacity() * size_of::<T>()
}

/// Starts loading the states of `groups` if `states` is larger than the cache, so that the misses overlap.
pub(super) fn prefetch_states<T>(states: &[T], groups: &[u32]) {
    const CACHE_BYTES: usize = 256 << 10;
    if size_of_val(states) > CACHE_BYTES {
        groups.iter().for_each(|group| millrace_shuffle::prefetch(states.as_ptr().wrapping_add(*group as usize)));
    }
}

/// Calls `add_value` with the group index and value of each row that is not null.
#[inline(always)]
pub(super) fn visit_valid_rows<T: Copy>(
    groups: &[u32],
    values: &[T],
    validity: &Option<Buffer<'_, bool>>,
    mut add_value: impl FnMut(usize, T),
) {
    let rows = groups.iter().zip(values);
    match validity.as_deref() {
        None => rows.for_each(|(group, value)| add_value(*group as usize, *value)),
        Some(validity) => (rows.zip(validity).filter(|(_, is_valid)| **is_valid))
            .for_each(|((group, value), _)| add_value(*group as usize, *value)),
    }
}

/// `count`: of rows if there is no argument, and otherwise of values that are not null.
#[derive(Default)]
pub(super) struct CountAccumulator {
    pub counts: Vec<i64>,
}

impl Accumulator for CountAccumulator {
    fn resize(&mut self, group_count: usize) {
        resize_states(&mut self.counts, group_count, 0);
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        prefetch_states(&self.counts, groups);
        match (&mut self.counts[..], arguments.first().and_then(|argument| argument.validity.as_deref())) {
            ([count], None) => *count += groups.len() as i64,
            (counts, None) => groups.iter().for_each(|group| counts[*group as usize] += 1),
            (counts, Some(validity)) => {
                groups
                    .iter()
                    .zip(validity)
                    .for_each(|(group, is_valid)| counts[*group as usize] += i64::from(*is_valid));
            }
        }
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        vec![self.counts[groups].to_vec().into()]
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        visit_valid_rows(groups, states[0].get_values::<i64>(), &None, |group, count| self.counts[group] += count);
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        Ok(self.export(groups).remove(0))
    }

    fn get_memory_size(&self) -> usize {
        get_allocated_size(&self.counts)
    }
}
