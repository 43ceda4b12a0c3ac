//! Where the time went, for `--profile`.
//!
//! Each thread is always in one activity, the innermost `during` guard's, and its time is added to
//! that activity in the current phase. Without `--profile` a guard costs one load.

use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The activity of a worker thread that is in no other.
pub const OTHER: &str = "other";
/// The activity of a thread that waits for a read or write.
pub const WAITING_FOR_DISK: &str = "waiting for the disk";
/// The activity of a thread that waits for an earlier task.
pub const WAITING_FOR_TURN: &str = "waiting for an earlier task";
/// Ends the name of an activity that only one thread can be in at a time.
const SERIAL: &str = "(serial)";

static ENABLED: AtomicBool = AtomicBool::new(false);
static TOTALS: Mutex<Totals> = Mutex::new(Totals { phase: "", times: BTreeMap::new(), stacks: BTreeMap::new() });

struct Totals {
    phase: &'static str,
    times: BTreeMap<(&'static str, &'static str), Duration>,
    stacks: BTreeMap<String, u64>,
}

thread_local! {
    static CURRENT: Cell<Option<(&'static str, Instant)>> = const { Cell::new(None) };
}

/// Starts measuring, for the rest of the process. It must come before any plugin is compiled.
pub fn enable() {
    ENABLED.store(true, Relaxed);
}

/// Whether [`enable`] has been called.
#[inline]
pub fn enabled() -> bool {
    ENABLED.load(Relaxed)
}

pub(crate) fn begin_phase(name: &'static str) {
    TOTALS.lock().phase = name;
}

/// Puts its thread back in the activity that it was in.
pub struct During(Option<Option<&'static str>>);

/// Charges the current thread's time to `activity` until the guard is dropped.
#[inline]
pub fn during(activity: &'static str) -> During {
    During(enabled().then(|| switch(Some(activity))))
}

impl Drop for During {
    #[inline]
    fn drop(&mut self) {
        self.0.map(switch);
    }
}

fn switch(to: Option<&'static str>) -> Option<&'static str> {
    let now = Instant::now();
    let (from, since) = CURRENT.replace(to.map(|activity| (activity, now)))?;
    let mut totals = TOTALS.lock();
    let phase = totals.phase;
    *totals.times.entry((phase, from)).or_default() += now - since;
    Some(from)
}

/// Counts one sample of a plugin's call stack, outermost frame first and joined by `;`.
pub fn sample(stack: String) {
    *TOTALS.lock().stacks.entry(stack).or_default() += 1;
}

/// The samples as folded stacks, which speedscope and flame graph tools open.
pub fn folded_stacks() -> String {
    TOTALS.lock().stacks.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}

/// A table of each phase's activities, in seconds summed over threads.
pub fn table(phases: &[(&'static str, Duration)]) -> String {
    let (totals, mut table) = (TOTALS.lock(), String::new());
    for (phase, wall) in phases {
        let mut times: Vec<_> = totals
            .times
            .iter()
            .filter(|((name, _), _)| name == phase)
            .map(|((_, activity), time)| (*time, *activity))
            .collect();
        times.sort_by(|a, b| b.cmp(a));
        let sum = |wanted: fn(&str) -> bool| {
            times.iter().filter(|(_, name)| wanted(name)).map(|(time, _)| time.as_secs_f64()).sum::<f64>() + 0.0
        };
        let (all, busy) = (sum(|_| true), sum(|name| !name.starts_with("waiting")));
        _ = write!(table, "{phase}: {:.3} s", wall.as_secs_f64());
        _ = match busy > 0.0 {
            true => writeln!(
                table,
                ", {busy:.3} s of work, {:.1}% of it serial",
                100.0 * sum(|name| name.ends_with(SERIAL)) / busy
            ),
            false => writeln!(table),
        };
        for (time, activity) in times.iter().filter(|(time, _)| time.as_micros() >= 500) {
            _ = writeln!(table, "  {:8.3} s {:5.1}%  {activity}", time.as_secs_f64(), 100.0 * time.as_secs_f64() / all);
        }
    }
    table
}
