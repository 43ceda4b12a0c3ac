//! The thread pools of one session.

use crate::scheduler::STACK_BYTES;
use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use std::sync::{Arc, OnceLock};

/// How many listing requests a server is sent at a time.
const NETWORK_THREADS: usize = 32;

type LazyPool = OnceLock<Result<Arc<ThreadPool>, ThreadPoolBuildError>>;

/// Each pool starts its threads on first use.
pub struct ThreadPools {
    cpu_thread_count: usize,
    cpu: LazyPool,
    network: LazyPool,
}

impl ThreadPools {
    /// `cpu_thread_count` is the job's `threads`.
    pub fn new(cpu_thread_count: usize) -> Self {
        Self { cpu_thread_count, cpu: OnceLock::new(), network: OnceLock::new() }
    }

    /// The pool for compilation, compression and other CPU-bound work.
    pub fn get_cpu_pool(&self) -> Result<&Arc<ThreadPool>> {
        get_pool(&self.cpu, self.cpu_thread_count)
    }

    /// The pool for work that waits on a server.
    pub fn get_network_pool(&self) -> Result<&Arc<ThreadPool>> {
        get_pool(&self.network, NETWORK_THREADS)
    }
}

fn get_pool(pool: &LazyPool, thread_count: usize) -> Result<&Arc<ThreadPool>> {
    let build = || ThreadPoolBuilder::new().num_threads(thread_count).stack_size(STACK_BYTES).build().map(Arc::new);
    pool.get_or_init(build)
        .as_ref()
        .map_err(|error| anyhow!("cannot start {thread_count} threads: {error}; lower `threads`"))
}
