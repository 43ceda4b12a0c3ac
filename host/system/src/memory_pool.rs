//! One memory budget for every buffer and plugin in a job.

use super::format_limit;
use anyhow::{Result, bail};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// Counts the memory in use, and spills what it can when that is too much.
pub struct MemoryPool {
    limit: usize,
    hard_limit: usize,
    used: AtomicUsize,
    holders: Mutex<Vec<Weak<dyn Reclaim>>>,
}

/// Memory whose contents can move to disk.
pub trait Reclaim: Send + Sync {
    /// How much `reclaim` would free.
    fn reclaimable(&self) -> usize;
    /// Moves its contents to disk, and releases their memory.
    fn reclaim(&self) -> Result<()>;
}

/// Part of the budget, given back when dropped.
pub struct MemoryReservation {
    memory_pool: Arc<MemoryPool>,
    bytes: usize,
}

impl MemoryPool {
    /// Past `limit` it spills; past `hard_limit` with nothing left to spill, it fails.
    pub fn new(limit: usize, hard_limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, hard_limit, used: AtomicUsize::new(0), holders: Mutex::default() })
    }

    /// A reservation of no bytes yet.
    pub fn new_reservation(self: &Arc<Self>) -> MemoryReservation {
        MemoryReservation { memory_pool: self.clone(), bytes: 0 }
    }

    /// Adds `holder` to those that may be asked to spill.
    pub fn register(&self, holder: Weak<dyn Reclaim>) {
        self.holders.lock().push(holder);
    }

    /// Spills until the budget holds. The caller must not hold a lock that a `Reclaim` takes.
    pub fn spill_until_within_limit(&self) -> Result<()> {
        while self.used.load(Relaxed) > self.limit {
            let holders: Vec<_> = self.holders.lock().iter().filter_map(Weak::upgrade).collect();
            let sized = holders.iter().map(|holder| (holder.reclaimable(), holder));
            match sized.filter(|(bytes, _)| *bytes > 0).max_by_key(|(bytes, _)| *bytes) {
                Some((_, largest)) => largest.reclaim()?,
                None if self.used.load(Relaxed) <= self.hard_limit => break,
                None => bail!(
                    "the job needs more than {} for its plugins and the records in hand; raise `memory`, or lower `threads`",
                    format_limit(self.hard_limit)
                ),
            }
        }
        Ok(())
    }
}

impl MemoryReservation {
    /// How many bytes it has reserved.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Changes its size, spilling others to make room.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        let grows = bytes > self.bytes;
        self.set(bytes);
        if grows { self.memory_pool.spill_until_within_limit() } else { Ok(()) }
    }

    /// Changes its size without making room, which `MemoryPool::spill_until_within_limit` must then do.
    #[inline]
    pub fn set(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.memory_pool.used.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            self.bytes = bytes;
        }
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.set(0);
    }
}
