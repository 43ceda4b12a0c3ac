//! What all of one run's plugins and buffers share.

use crate::watchdog::Watchdog;
use millrace_job::Limits;
use millrace_system::{MemoryPool, Stats, ThreadPools};
use parking_lot::Mutex;
use std::sync::Arc;

/// Takes each line that is meant for the user, from any thread.
pub type MessageSink = Arc<dyn Fn(&str) + Send + Sync>;

/// The resources and limits of one run.
pub struct Env {
    /// The limits in force.
    pub limits: Limits,
    /// Counts every buffer and plugin against `limits.memory`.
    pub memory_pool: Arc<MemoryPool>,
    /// For parallel loops; tasks have threads of their own.
    pub thread_pools: ThreadPools,
    /// The counts for the summary and the progress bar.
    pub stats: Stats,
    /// Enforces `limits.plugin_timeout`, if the owner of the run ticks it.
    pub watchdog: Watchdog,
    /// Set while a job runs. While one is planned counters are not kept, as no record is being processed.
    pub seed: Mutex<Option<u64>>,
    /// Shows a line to the user.
    pub print_message: MessageSink,
}

impl Env {
    /// An environment with nothing counted yet.
    pub fn new(limits: Limits, print_message: MessageSink) -> Arc<Self> {
        Arc::new(Self {
            memory_pool: MemoryPool::new(limits.memory, limits.hard_memory()),
            thread_pools: ThreadPools::new(limits.threads),
            stats: Stats::default(),
            watchdog: Watchdog::new(limits.plugin_timeout),
            seed: Mutex::default(),
            print_message,
            limits,
        })
    }
}
