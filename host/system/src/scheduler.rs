//! Runs numbered tasks on several threads, in order.

use crate::profile;
use anyhow::Result;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A chain of plugins shares its thread's stack, and each may use half a megabyte of it.
pub const STACK_BYTES: usize = 16 << 20;

/// Hands out task numbers in ascending order, so a task may wait for an earlier one but never for a
/// later. When one fails, later ones stop and earlier ones finish: the error that the user sees is the
/// first in task order, whatever the threads did.
pub struct TaskScheduler {
    count: usize,
    next: AtomicUsize,
    /// Tasks from this number on should stop.
    stop_from: AtomicUsize,
    failure: Mutex<Option<(usize, anyhow::Error)>>,
}

/// Per-thread handle that claims task indexes from the scheduler and checks for cancellation.
pub struct WorkerHandle<'a> {
    tasks: &'a TaskScheduler,
    current: AtomicUsize,
}

/// The error of a task that stopped because an earlier one failed.
#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an earlier task failed")
    }
}

impl std::error::Error for Cancelled {}

impl TaskScheduler {
    /// Calls `worker` once on each of up to `threads` threads. Each takes tasks until none is left.
    pub fn run(count: usize, threads: usize, worker: impl Fn(&WorkerHandle<'_>) -> Result<()> + Sync) -> Result<()> {
        let tasks = Self { count, next: 0.into(), stop_from: usize::MAX.into(), failure: Mutex::default() };
        let work = || {
            let (turn, _other) = (WorkerHandle { tasks: &tasks, current: 0.into() }, profile::during(profile::OTHER));
            if let Err(error) = worker(&turn) {
                tasks.fail(turn.current.into_inner(), error);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads.min(count) {
                if let Err(error) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                    tasks.fail(0, anyhow::anyhow!("cannot start a thread: {error}; lower `threads`"));
                }
            }
            work();
        });
        tasks.failure.into_inner().map_or(Ok(()), |(_, error)| Err(error))
    }

    fn fail(&self, task: usize, error: anyhow::Error) {
        let mut failure = self.failure.lock();
        if failure.as_ref().is_none_or(|(first, _)| task < *first && !error.is::<Cancelled>()) {
            *failure = Some((task, error));
            self.stop_from.store(task, Relaxed);
        }
    }
}

impl WorkerHandle<'_> {
    /// The next task for this thread.
    pub fn next(&self) -> Option<usize> {
        let task = self.tasks.next.fetch_add(1, Relaxed);
        let wanted = task < self.tasks.count.min(self.tasks.stop_from.load(Relaxed));
        wanted.then(|| self.current.store(task, Relaxed)).map(|()| task)
    }

    /// Whether every task has been taken, so that threads may be falling idle.
    pub fn none_left(&self) -> bool {
        self.tasks.next.load(Relaxed) >= self.tasks.count
    }

    /// Fails if the current task should stop.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.current.load(Relaxed) >= self.tasks.stop_from.load(Relaxed) {
            true => Err(Cancelled.into()),
            false => Ok(()),
        }
    }

    /// Waits for an earlier task to make `ready` true, unless one fails first.
    pub fn wait<T>(&self, signal: &Condvar, guard: &mut MutexGuard<'_, T>, ready: impl Fn(&T) -> bool) -> Result<()> {
        while !ready(guard) {
            let _waiting = profile::during(profile::WAITING_FOR_TURN);
            self.check()?;
            signal.wait_for(guard, Duration::from_millis(20));
        }
        Ok(())
    }
}
