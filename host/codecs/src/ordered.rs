//! Parallel work with results in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rayon::ThreadPool;

/// The threads on which blocks are compressed or decompressed.
#[derive(Clone)]
pub struct Parallelism {
    pool: Option<Arc<ThreadPool>>,
    thread_count: usize,
}

impl Parallelism {
    /// Only the calling thread.
    pub const SERIAL: Self = Self { pool: None, thread_count: 1 };

    /// Keeps `thread_count` threads of `pool` busy. Below 2, it is the same as [`SERIAL`](Self::SERIAL).
    pub fn new(pool: &Arc<ThreadPool>, thread_count: usize) -> Self {
        if thread_count > 1 { Self { pool: Some(pool.clone()), thread_count } } else { Self::SERIAL }
    }
}

/// Runs closures on a thread pool and hands back their results in submission order.
///
/// Two jobs for each thread may be in flight, so a worker has its next job while the caller deals
/// with a result. A job's panic is resumed in the caller when its turn comes. Jobs still in flight
/// when this is dropped run to their end, and their results are discarded.
///
/// The caller blocks while it waits, so it must be a plain thread and never a rayon worker.
///
/// ```
/// use millrace_codecs::{Ordered, Parallelism};
///
/// let pool = rayon::ThreadPoolBuilder::new().build().unwrap().into();
/// let mut squares = Ordered::new(Parallelism::new(&pool, 2));
/// let mut results = Vec::new();
/// for n in 0..6 {
///     results.extend(squares.push(move || n * n));
/// }
/// results.extend(std::iter::from_fn(|| squares.pop()));
/// assert_eq!(results, [0, 1, 4, 9, 16, 25]);
/// ```
pub struct Ordered<T> {
    parallelism: Parallelism,
    in_flight: VecDeque<Receiver<thread::Result<T>>>,
}

impl<T: Send + 'static> Ordered<T> {
    /// Creates an empty queue.
    pub fn new(parallelism: Parallelism) -> Self {
        Ordered { parallelism, in_flight: VecDeque::new() }
    }

    /// Starts `job`. If the window is full, waits for the oldest result and returns it.
    ///
    /// With one thread, `job` runs here and its own result is returned.
    #[must_use = "the oldest result is handed back only once"]
    pub fn push(&mut self, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let Some(pool) = &self.parallelism.pool else { return Some(job()) };
        let (sender, receiver) = mpsc::sync_channel(1);
        // Sending fails only when nobody wants the result any more.
        pool.spawn(move || drop(sender.send(panic::catch_unwind(AssertUnwindSafe(job)))));
        self.in_flight.push_back(receiver);
        if self.in_flight.len() < self.parallelism.thread_count.saturating_mul(2) { None } else { self.pop() }
    }

    /// Waits for the oldest result. `None` means that no job is in flight.
    pub fn pop(&mut self) -> Option<T> {
        let result = self.in_flight.pop_front()?.recv().expect("rayon runs every spawned job");
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_parallelism() -> Parallelism {
        Parallelism::new(&rayon::ThreadPoolBuilder::new().build().unwrap().into(), 2)
    }

    #[test]
    fn one_thread_runs_jobs_in_the_caller() {
        let ran_on = Ordered::new(Parallelism::SERIAL).push(|| thread::current().id());
        assert_eq!(ran_on, Some(thread::current().id()));
    }

    #[test]
    fn a_full_window_hands_back_the_oldest_result() {
        let mut jobs = Ordered::new(create_parallelism());
        let results: Vec<_> = (0..6).map(|n| jobs.push(move || n)).collect();
        assert_eq!(results, [None, None, None, Some(0), Some(1), Some(2)]);
    }

    #[test]
    #[should_panic(expected = "from the job")]
    fn a_panic_reaches_the_caller() {
        let mut jobs = Ordered::<()>::new(create_parallelism());
        assert_eq!(jobs.push(|| panic!("from the job")), None);
        jobs.pop();
    }
}
