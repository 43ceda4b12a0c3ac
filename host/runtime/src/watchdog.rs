//! Enforces `plugin-timeout` from outside the plugins.
//!
//! A timeout always fails the job, so a runaway plugin never has to be interrupted: the supervising
//! thread cleans up and ends the process. Compiled code then needs no checks in its loops.

use crate::error::PluginError;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// Stops plugins that run for too long without consuming input.
pub struct Watchdog {
    timeout: Duration,
    watches: Mutex<Vec<Weak<Watch>>>,
}

/// What one instance is doing.
pub struct Watch {
    label: &'static str,
    /// False while the host works or waits on its behalf.
    running: AtomicBool,
    /// Microseconds seen running since it last consumed input.
    idle: AtomicU64,
    pub location: Mutex<Option<String>>,
}

impl Watch {
    #[inline]
    pub fn set_running(&self, running: bool) {
        self.running.store(running, Relaxed);
    }

    #[inline]
    pub fn consumed_input(&self) {
        self.idle.store(0, Relaxed);
    }
}

impl Watchdog {
    pub(crate) fn new(timeout: Duration) -> Self {
        Self { timeout, watches: Mutex::default() }
    }

    pub(crate) fn watch(&self, label: &'static str) -> Arc<Watch> {
        let watch = Arc::new(Watch { label, running: false.into(), idle: 0.into(), location: Mutex::default() });
        self.watches.lock().push(Arc::downgrade(&watch));
        watch
    }

    /// Charges one tick to each running plugin. Counting ticks, not the clock, leaves out any time
    /// for which the process was suspended.
    pub fn tick(&self, tick: Duration) -> Result<(), Box<PluginError>> {
        let mut watches = self.watches.lock();
        watches.retain(|watch| watch.strong_count() > 0);
        for watch in watches.iter().filter_map(Weak::upgrade).filter(|watch| watch.running.load(Relaxed)) {
            if Duration::from_micros(watch.idle.fetch_add(tick.as_micros() as u64, Relaxed)) >= self.timeout {
                let reason = format_args!(
                    "it ran for {:?} without consuming input; if that is right, raise `plugin-timeout`",
                    self.timeout
                );
                return Err(Box::new(PluginError {
                    location: watch.location.lock().clone(),
                    ..PluginError::new(watch.label, "was stopped", reason)
                }));
            }
        }
        Ok(())
    }
}
