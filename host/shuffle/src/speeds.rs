//! Whether to spill before memory runs out.
//!
//! Fresh memory usually costs a tenth of a second for each gigabyte. In a virtual machine that hands its free pages
//! back to the hypervisor we measured one to two seconds, several times what it costs to write and read back the
//! same bytes on its disk. So both are timed as the job goes, and the cheaper is used.

use super::Settings;
use parking_lot::Mutex;
use std::time::Duration;

/// Smaller spills are read back in pieces too small to be quick.
const SMALLEST_SPILL: u64 = 32 << 20;
/// What a spill's bytes cost, in nanoseconds each, until one has been timed; reading them back costs as much again.
const HOPED_SPILL_COST: f64 = 0.25;
/// Pages that were freed a moment ago are cheap and then run out, so a cost is that of about this many latest bytes.
const RECENT_BYTES: f64 = (32 << 20) as f64;
/// What is left of fresh memory's cost after each spill, so that it is tried again in time.
const PAGE_FAULT_COST_DECAY: f64 = 0.95;

/// In nanoseconds for each byte.
pub struct SpillCostModel {
    fresh_memory: Mutex<f64>,
    spilling: Mutex<f64>,
}

fn update(cost: &Mutex<f64>, bytes: usize, time: Duration) {
    let cost = &mut *cost.lock();
    *cost = (*cost * RECENT_BYTES + time.as_nanos() as f64) / (RECENT_BYTES + bytes as f64);
}

impl SpillCostModel {
    pub fn new() -> Self {
        Self { fresh_memory: 0.0.into(), spilling: HOPED_SPILL_COST.into() }
    }

    pub fn touched(&self, bytes: usize, time: Duration) {
        update(&self.fresh_memory, bytes, time);
    }

    pub fn spilled(&self, bytes: usize, time: Duration) {
        update(&self.spilling, bytes, time);
        *self.fresh_memory.lock() *= PAGE_FAULT_COST_DECAY;
    }

    /// How much to spill, if any, from a slab that holds `used` bytes and would next need fresh memory.
    pub fn worth_spilling(&self, used: usize, settings: &Settings) -> Option<usize> {
        // A job that would fit in memory must not run out of disk for this.
        let has_room = || {
            let free =
                rustix::fs::statvfs(&settings.temp_dir).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
            free / 8 > settings.expected_bytes.max((used * settings.threads) as u64)
        };
        let bytes = SMALLEST_SPILL.max(settings.expected_bytes / 12 / settings.threads as u64) as usize;
        (used >= bytes && *self.fresh_memory.lock() > 2.0 * *self.spilling.lock() && has_room()).then_some(bytes)
    }
}
