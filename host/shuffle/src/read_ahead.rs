//! Reads spills in order before their loads are wanted, so that threads sort while the disk works.
//!
//! A load should fit the cache, and a read should be long: with output being written too, reading 1 GB took 0.55 s in
//! pieces of 32 KiB and 0.26 s in pieces of 256 KiB. So neighbouring loads are read together, as a stretch.

use super::gather::Fetched;
use crate::context::Context;
use crate::sort_batch::{ReduceKeyRange, SortBatch};
use anyhow::Result;
use millrace_system::profile;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;

const READ_BYTES: u64 = 256 << 10;

pub struct ReadAhead {
    /// Each stretch as one load, which has the number of its first.
    stretches: Vec<SortBatch>,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// For each stretch, how far it has got and how many of its loads are still to come.
    progress: Vec<(Progress, usize)>,
    /// All before it have been begun.
    next: usize,
    spare: Vec<Fetched>,
    ended: bool,
}

enum Progress {
    Waiting,
    InputFormatContext,
    Ready(Arc<Fetched>),
    /// Its loads read for themselves, if any are left.
    Passed,
}

impl ReadAhead {
    /// Runs `work` with readers, which only wait for the disk and so take no core.
    pub(super) fn during<T>(context: &Context, units: &[ReduceKeyRange], work: impl FnOnce(Option<&Self>) -> T) -> T {
        let (settings, spills) = (&context.settings, context.spills.get());
        if spills == 0 {
            return work(None);
        }
        let (readers, allowed) = (settings.threads + 3, settings.memory as u64 / 8);
        let wanted = (spills * READ_BYTES).min(allowed / readers as u64);
        let (mut stretches, mut progress) = (Vec::<SortBatch>::new(), Vec::<(_, usize)>::new());
        for load in units.iter().flat_map(|unit| &unit.loads) {
            if !stretches.last_mut().is_some_and(|last| last.bytes + load.bytes <= wanted && last.extend(load)) {
                stretches.push(load.clone());
                progress.push((Progress::Waiting, 0));
            }
            progress.last_mut().into_iter().for_each(|(_, loads)| *loads += 1);
        }
        let largest = stretches.iter().map(|stretch| stretch.bytes).max().unwrap_or(0);
        let readers = readers.min((allowed / largest.max(1)) as usize);
        let spare = (0..readers).map(|_| Fetched::new(&settings.memory_pool)).collect();
        let ahead = Self {
            stretches,
            state: Mutex::new(State { progress, next: 0, spare, ended: false }),
            changed: Condvar::new(),
        };
        std::thread::scope(|scope| {
            (0..readers)
                .for_each(|_| _ = std::thread::Builder::new().name("disk".into()).spawn_scoped(scope, || ahead.read()));
            let result = work(Some(&ahead));
            ahead.state.lock().ended = true;
            ahead.changed.notify_all();
            result
        })
    }

    fn read(&self) {
        let mut state = self.state.lock();
        loop {
            self.changed.wait_while(&mut state, |state| state.spare.is_empty() && !state.ended);
            let waiting =
                (state.next..self.stretches.len()).find(|at| matches!(state.progress[*at].0, Progress::Waiting));
            let Some((at, mut buffer)) = waiting.filter(|_| !state.ended).and_then(|at| Some((at, state.spare.pop()?)))
            else {
                return;
            };
            (state.progress[at].0, state.next) = (Progress::InputFormatContext, at + 1);
            // What it fails to read, its loads will try for themselves, and report.
            _ = MutexGuard::unlocked(&mut state, || buffer.read(&self.stretches[at]));
            state.progress[at].0 = Progress::Ready(Arc::new(buffer));
            self.changed.notify_all();
        }
    }

    /// Calls `take` with what has been read of a load, if anything. Each load may come here once.
    pub(super) fn with(&self, load: &SortBatch, take: impl FnOnce(Option<&Fetched>) -> Result<()>) -> Result<()> {
        let at = self.stretches.partition_point(|stretch| stretch.number <= load.number) - 1;
        let (waiting, mut state) = (profile::during(profile::WAITING_FOR_DISK), self.state.lock());
        self.changed.wait_while(&mut state, |state| matches!(state.progress[at].0, Progress::InputFormatContext));
        let Progress::Ready(fetched) = &state.progress[at].0 else {
            state.progress[at].0 = Progress::Passed;
            drop(state);
            return take(None);
        };
        let fetched = fetched.clone();
        drop(waiting);
        let taken = MutexGuard::unlocked(&mut state, || take(Some(&fetched)));
        drop(fetched);
        state.progress[at].1 -= 1;
        if state.progress[at].1 == 0
            && let Progress::Ready(fetched) = std::mem::replace(&mut state.progress[at].0, Progress::Passed)
        {
            state.spare.extend(Arc::into_inner(fetched));
            self.changed.notify_all();
        }
        taken
    }
}
