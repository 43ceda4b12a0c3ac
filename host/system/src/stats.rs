//! The numbers that a running job keeps.

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const MAX_COUNTERS: usize = 1000;

/// The error of [`Stats::count`] when the job has too many counters.
#[derive(Debug)]
pub struct CounterLimitExceeded;

impl std::fmt::Display for CounterLimitExceeded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it tried to make over {MAX_COUNTERS} counters, which it may not do")
    }
}

impl std::error::Error for CounterLimitExceeded {}

/// A number that threads add to, a batch at a time. It has a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct Count(AtomicU64);

impl Count {
    /// Returns the new total.
    #[inline]
    pub fn add(&self, amount: impl TryInto<u64>) -> u64 {
        let amount = amount.try_into().unwrap_or(0);
        self.0.fetch_add(amount, Relaxed) + amount
    }

    /// The current total.
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Replaces the total with `value`.
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }
}

/// One run's counts, counters and phases.
#[derive(Default)]
pub struct Stats {
    /// The records that formats emitted or rejected.
    pub records_read: Count,
    /// The bad records that were skipped.
    pub records_skipped: Count,
    /// The splits whose results came from the cache.
    pub splits_reused: Count,
    /// The records that the map side emitted.
    pub map_emitted: Count,
    /// The groups that reducers were given.
    pub reduce_groups: Count,
    /// The records that reducers were given.
    pub reduce_read: Count,
    /// The records that reducers emitted.
    pub reduce_emitted: Count,
    /// The records that reached an output.
    pub records_written: Count,
    /// The bytes that shuffles wrote to disk.
    pub bytes_spilled: Count,
    /// The output files that were closed.
    pub files_written: Count,
    /// Their bytes, after compression.
    pub bytes_written: Count,
    /// Bytes done in the current phase.
    pub progress: Count,
    /// Plugins' counters, by name.
    pub counters: Mutex<BTreeMap<String, i64>>,
    phases: Mutex<Vec<Phase>>,
}

/// A step that the whole job takes before the next.
#[derive(Clone, Copy)]
pub struct Phase {
    /// Its name on the progress bar and in the summary.
    pub name: &'static str,
    /// What `progress` will reach; 0 if it is not kept.
    pub bytes: u64,
    started: Instant,
}

impl Stats {
    /// Adds to a plugin's counter.
    pub fn count(&self, name: &str, amount: i64) -> Result<()> {
        let mut counters = self.counters.lock();
        ensure!(counters.len() < MAX_COUNTERS || counters.contains_key(name), CounterLimitExceeded);
        let total = counters.entry(name.into()).or_default();
        *total = total.wrapping_add(amount);
        Ok(())
    }

    /// Starts the counts afresh for a pipeline's next job. Plugins' counters and the phases go on.
    pub fn next_job(&self) {
        self.counts().into_iter().chain([&self.records_skipped, &self.splits_reused]).for_each(|count| count.set(0));
    }

    /// Those that are sums over a job's tasks.
    pub fn counts(&self) -> [&Count; 9] {
        let Self { records_read, map_emitted, bytes_spilled, reduce_groups, reduce_read, reduce_emitted, .. } = self;
        let Self { records_written, files_written, bytes_written, .. } = self;
        [
            records_read,
            map_emitted,
            bytes_spilled,
            reduce_groups,
            reduce_read,
            reduce_emitted,
            records_written,
            files_written,
            bytes_written,
        ]
    }

    /// Ends the current phase and starts `name`, whose `progress` will reach `bytes`.
    pub fn begin(&self, name: &'static str, bytes: u64) {
        self.progress.set(0);
        self.phases.lock().push(Phase { name, bytes, started: Instant::now() });
        crate::profile::begin_phase(name);
    }

    /// The current phase, if one has begun.
    pub fn phase(&self) -> Option<Phase> {
        self.phases.lock().last().copied()
    }

    /// How long each phase took, the last until now. A pipeline's phases of one name are added up.
    pub fn timings(&self) -> Vec<(&'static str, Duration)> {
        let phases = self.phases.lock();
        let ends = phases.iter().skip(1).map(|next| next.started).chain([Instant::now()]);
        let mut timings: Vec<(&str, Duration)> = Vec::new();
        for (phase, end) in phases.iter().zip(ends) {
            match timings.iter_mut().find(|(name, _)| *name == phase.name) {
                Some((_, time)) => *time += end - phase.started,
                None => timings.push((phase.name, end - phase.started)),
            }
        }
        timings
    }
}
