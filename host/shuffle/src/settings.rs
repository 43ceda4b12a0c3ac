//! How a shuffle is set up, and the sizes that follow from that.

use millrace_system::MemoryPool;
use std::path::PathBuf;
use std::sync::Arc;

/// A bucket, and what it takes to sort it, fit a 1 MiB L2 cache.
const BUCKET_BYTES: u64 = 512 << 10;
/// Dealing into more at once would miss the cache on every write.
const MAX_BUCKETS: u64 = 4096;
/// What a record takes beyond its bytes, while it is dealt or sorted.
pub const RECORD_OVERHEAD: usize = 40;
/// How a shuffle is set up.
pub struct Settings {
    /// Counts its buffers, and has it spill.
    pub memory_pool: Arc<MemoryPool>,
    /// The job's `memory`, in bytes.
    pub memory: usize,
    /// How many writers and readers run at once.
    pub threads: usize,
    /// Where it spills.
    pub temp_dir: PathBuf,
    /// A guess at how much will be written, which affects only speed.
    pub expected_bytes: u64,
    /// Whether each key is stored behind its partition's number, in `HEAD` bytes.
    pub partitioned: bool,
    /// The length of the part of a key that names its group, where that is not the whole key.
    /// None if the bytes end before that part does.
    pub group_length: Option<GroupLength>,
    /// Whether one key's records must be loaded together.
    pub whole_keys: bool,
}

/// See [`Settings::group_length`].
pub type GroupLength = Arc<dyn Fn(&[u8]) -> Option<usize> + Send + Sync>;

/// The bytes of a partition's number.
pub const HEAD: usize = 4;

impl Settings {
    pub(crate) fn head(&self) -> usize {
        if self.partitioned { HEAD } else { 0 }
    }

    pub(crate) fn share(&self) -> usize {
        self.memory / self.threads
    }

    /// The rest of a thread's share is for its chunk, its plugins, and sorting and writing afterwards.
    pub(crate) fn slab_bytes(&self) -> usize {
        self.share() / 4 * 3
    }

    /// Small enough to stay in the L3 cache, unless that would make too many runs.
    pub(crate) fn chunk_bytes(&self) -> usize {
        ((self.expected_bytes / 256).clamp(4 << 20, 32 << 20) as usize).min(self.share() / 16)
    }
}

pub(crate) fn buckets_for(bytes: u64, share: usize) -> usize {
    // Just under a power of two, so that the search among them has no level to spare.
    let wanted = (bytes / BUCKET_BYTES.min(share as u64 / 16).max(1)).clamp(1, MAX_BUCKETS);
    ((1usize << wanted.ilog2()) * 7).div_ceil(8)
}
