//! Sorts records by their key bytes, within a memory budget.
//!
//! - A [`Shuffle`] takes records from each thread's [`Writer`], and gives them back as [`ReduceKeyRange`]s, whose
//!   [`SortBatch`]es a [`Sorter`] puts in order.
//! - An [`Encoding`] turns columns into bytes that sort as their values do, and [`Table`] numbers such keys.
//!
//! It may import `system`, `records` and `codecs`. It knows nothing of jobs, WebAssembly or SQL.
//!
//! It is a sample sort. Writers gather records in a `Chunk`, and deal each full chunk into key ranges,
//! the buckets, that a sample of the first one chose. That makes a run, kept in the writer's `Slab` or
//! spilled with it. A reader collects one bucket from all runs and sorts it in cache, so each record is
//! sorted once and nothing is merged. A bucket that turns out too large is dealt again.

mod blocks;
mod chunk;
mod context;
mod encoding;
mod gather;
mod hash;
mod key_ranges;
mod level;
mod ranges;
mod read_ahead;
mod record;
mod settings;
mod slab;
mod sort_batch;
mod sorter;
mod speeds;
mod splitters;
mod table;

pub use encoding::{Encoded, Encoding, Scratch};
pub use hash::hash_partitions;
pub use level::Writer;
pub use ranges::KeySample;
pub use record::{Record, corrupt, prefetch, put_varint, take_varint};
pub use settings::{GroupLength, HEAD, Settings};
pub use sort_batch::{ReduceKeyRange, SortBatch};
pub use sorter::Sorter;
pub use table::{MAX_KEYS, Table};

use anyhow::Result;
use context::Context;
use level::Level;
use millrace_system::{Count, TaskScheduler, WorkerHandle};
use read_ahead::ReadAhead;
use std::sync::{Arc, OnceLock};

/// One job's records, on their way from writers to readers.
pub struct Shuffle {
    context: Arc<Context>,
    level: Arc<Level>,
}

impl Shuffle {
    /// An empty one.
    pub fn new(settings: Settings) -> Self {
        let context = Arc::new(Context {
            settings,
            spilled: Count::default(),
            spills: Count::default(),
            discards: OnceLock::new(),
            speeds: speeds::SpillCostModel::new(),
        });
        Self { level: Level::new(&context), context }
    }

    /// For a pass that only samples keys.
    pub fn discard(&self) {
        self.context.discards.get_or_init(|| ());
    }

    /// A writer for one thread.
    pub fn writer(&self) -> Writer {
        self.level.writer()
    }

    /// Runs `worker` on each thread, as `TaskScheduler::run` does, with the units for tasks and a sorter for their loads.
    pub fn read(
        &self,
        units: &[ReduceKeyRange],
        worker: impl Fn(&WorkerHandle<'_>, Sorter<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let settings = &self.context.settings;
        ReadAhead::during(&self.context, units, |ahead| {
            TaskScheduler::run(units.len(), settings.threads, |turn| {
                worker(turn, Sorter::new(&settings.memory_pool, ahead))
            })
        })
    }

    /// Once all writers are flushed: pieces of work that cover the keys in order.
    pub fn units(&self) -> Result<Vec<ReduceKeyRange>> {
        key_ranges::plan(&self.level)
    }

    /// How many bytes have gone to disk.
    pub fn bytes_spilled(&self) -> u64 {
        self.context.spilled.get()
    }
}
