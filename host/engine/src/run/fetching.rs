//! Asks a server for map tasks' bytes before they start.

use crate::input::Entry;
use crate::plan::{Plan, Split};
use anyhow::Result;
use millrace_stores::{File, ReadAhead};
use millrace_system::MemoryReservation;
use parking_lot::Mutex;
use std::ops::Range;

/// What a format is likely to read of a file's start, and past a split's end.
const MARGIN: u64 = 128 << 10;
/// A format that lists its splits may read few of their bytes, but a file this small is one request either way.
const SMALL_FILE: u64 = 1 << 20;

/// What has been asked for each of some runs of splits, which threads take in order.
pub struct InputPrefetcher<'a> {
    plan: &'a Plan,
    bundles: &'a [Range<usize>],
    /// How many bundles have been asked for, and those of them that no thread has taken.
    asked: Mutex<(usize, Vec<(usize, Fetched)>)>,
}

pub struct Fetched {
    pub ahead: ReadAhead,
    _reservation: MemoryReservation,
}

/// What a split is sure to read.
fn ranges<'a>(plan: &Plan, split: &Split, entry: &'a Entry) -> impl Iterator<Item = (File<'a>, Range<u64>)> + use<'a> {
    let (is_read_whole, Split { start, end, .. }) = (!plan.map_pipelines[split.pipeline].lists_splits, *split);
    entry.files.iter().flat_map(move |file| {
        let is_read = is_read_whole || file.codec.is_some() || file.size <= SMALL_FILE;
        [Some(0..MARGIN), is_read.then_some(start..end.saturating_add(MARGIN))]
            .into_iter()
            .flatten()
            .map(|range| (file.listed(), range))
    })
}

impl<'a> InputPrefetcher<'a> {
    /// None if every file is local.
    pub fn new(plan: &'a Plan, bundles: &'a [Range<usize>]) -> Option<Self> {
        plan.files().any(|file| file.is_remote()).then(|| Self { plan, bundles, asked: Mutex::default() })
    }

    /// A bundle's reads. It also begins those of the bundle that this thread is likely to take next.
    pub fn take(&self, bundle: usize) -> Result<Option<Fetched>> {
        let (plan, limits, (count, waiting)) = (self.plan, &self.plan.env.limits, &mut *self.asked.lock());
        while *count < self.bundles.len().min(bundle + limits.threads + 1) {
            let (ahead, mut reservation) =
                (ReadAhead::new(limits.fetched_bytes()), plan.env.memory_pool.new_reservation());
            reservation.set(limits.fetched_bytes());
            let splits = &plan.splits[self.bundles[*count].clone()];
            ahead.expect(splits.iter().flat_map(|split| ranges(plan, split, plan.entry(split))))?;
            waiting.push((*count, Fetched { ahead, _reservation: reservation }));
            *count += 1;
        }
        Ok(waiting.iter().position(|(number, _)| *number == bundle).map(|at| waiting.swap_remove(at).1))
    }
}
