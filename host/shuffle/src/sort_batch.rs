//! The pieces of work that readers take.

use crate::level::Level;
use std::ops::Range;
use std::sync::Arc;

/// Consecutive keys for one thread to reduce. A group never spans two units.
pub struct ReduceKeyRange {
    /// No key in it is lower, and every key in earlier units is. With its head, if keys have one.
    pub lower_bound: Vec<u8>,
    /// Its records, in order.
    pub loads: Vec<SortBatch>,
}

/// Records that are sorted together: whole buckets, or some runs' pieces of a bucket of one key.
#[derive(Clone)]
pub struct SortBatch {
    pub(super) level: Arc<Level>,
    pub(super) buckets: Range<usize>,
    pub(super) orders: Range<u64>,
    /// The memory that it takes.
    pub weight: u64,
    pub(super) bytes: u64,
    /// Whether all its keys are known to be equal.
    pub(super) one_key: bool,
    /// Its place among all units' loads.
    pub(super) number: usize,
}

pub const ALL_RUNS: Range<u64> = 0..u64::MAX;

impl SortBatch {
    /// Takes in the next load, if both are whole buckets of one level.
    pub(super) fn extend(&mut self, next: &Self) -> bool {
        let joins = Arc::ptr_eq(&self.level, &next.level) && self.orders == ALL_RUNS && next.orders == ALL_RUNS;
        if joins {
            self.one_key = false;
            (self.buckets.end, self.weight, self.bytes) =
                (next.buckets.end, self.weight + next.weight, self.bytes + next.bytes);
        }
        joins
    }
}
