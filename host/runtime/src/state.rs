//! What the host keeps for one instance, and the limits on its memory.

use crate::callbacks::HostCallbacks;
use crate::context::PluginContext;
use crate::error::PluginError;
use crate::wasi::Wasi;
use crate::watchdog::Watch;
use millrace_records::RecordType;
use millrace_system::{MemoryReservation, excerpt, format_limit};
use std::ptr::NonNull;
use std::sync::Arc;
use wasmtime::{ResourceLimiter, Trap, WasmBacktrace};

/// A Rust component has three core instances and one memory, and a Python one a few dozen instances.
const MAX_CORE_INSTANCES: usize = 1000;
const MAX_MEMORIES: usize = 16;

/// What the host keeps for an instance.
pub struct State {
    pub plugin: Arc<PluginContext>,
    pub wasi: Wasi,
    pub watch: Arc<Watch>,
    /// What it may emit, by target: the main stream, then each named output that it has opened.
    pub targets: Vec<(Option<Arc<str>>, Arc<RecordType>)>,
    /// Bytes in and out in the current task, for `expansion`.
    pub consumed: u64,
    pub produced: u64,
    /// The bytes that it has read of lookup files, and about how large those are.
    pub looked_up: (u64, u64),
    /// Why an import did not return, or the plugin's last words.
    pub error: Option<anyhow::Error>,
    pub callbacks: BorrowedCallbacks,
    /// All its memories and tables together.
    pub memory: MemoryReservation,
}

/// The `HostCallbacks` of the call in progress.
pub struct BorrowedCallbacks(pub Option<NonNull<dyn HostCallbacks>>);

// SAFETY: it is set only for the length of a call, during which the instance stays on its thread.
unsafe impl Send for BorrowedCallbacks {}

impl State {
    pub fn new(plugin: &Arc<PluginContext>) -> Self {
        Self {
            plugin: plugin.clone(),
            wasi: Wasi::new(plugin),
            watch: plugin.env.watchdog.watch(plugin.label),
            targets: Vec::new(),
            consumed: 0,
            produced: 0,
            looked_up: (0, 0),
            error: None,
            callbacks: BorrowedCallbacks(None),
            memory: plugin.env.memory_pool.new_reservation(),
        }
    }

    /// What the caller of the current export lent for imports to use.
    ///
    /// # Safety
    /// The result must be gone before the import that asked for it returns to the plugin, and each
    /// import may ask once. The component model lets no export start while an import is running, so
    /// two are then never alive together.
    pub unsafe fn callbacks<'a>(&self) -> Option<&'a mut dyn HostCallbacks> {
        // SAFETY: `Instance::call` holds the borrow for as long as the pointer is set.
        self.callbacks.0.map(|mut callbacks| unsafe { callbacks.as_mut() })
    }

    /// The plugin broke a rule or a limit.
    pub fn stopped(&self, reason: impl std::fmt::Display) -> anyhow::Error {
        PluginError::new(self.plugin.label, "was stopped", reason).into()
    }

    /// Ends the plugin's call with an error, which `Instance::call` returns as it is.
    pub fn trap(&mut self, error: anyhow::Error) -> wasmtime::Error {
        self.error = Some(error);
        wasmtime::Error::msg("stopped by the host")
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let (total, limit) = (self.memory.bytes().saturating_add(bytes), self.plugin.env.limits.plugin_memory);
        // Making room may mean waiting for a spill.
        self.watch.set_running(false);
        let grown = match total <= limit {
            true => self.memory.resize(total).map_err(|reason| self.stopped(format_args!("{reason:#}"))),
            false => Err(self.stopped(format_args!(
                "it asked for over {} of memory; if that is right, raise `plugin-memory`",
                format_limit(limit)
            ))),
        };
        self.watch.set_running(true);
        grown.map(|()| true).map_err(|error| self.trap(error))
    }

    /// The error for a call that did not return.
    pub fn explain(&mut self, trap: wasmtime::Error) -> anyhow::Error {
        if let Some(error) = self.error.take() {
            return error;
        }
        let mut reason = match (trap.downcast_ref::<Trap>(), trap.downcast_ref::<wasmtime_wasi::I32Exit>()) {
            (Some(Trap::StackOverflow), _) => "it overflowed its 512KiB stack; look for runaway recursion".into(),
            (_, Some(exit)) => format!("it tried to exit with status {}", exit.0),
            _ => trap.root_cause().to_string(),
        };
        let last_line = self.wasi.printed.last_line();
        if !last_line.is_empty() {
            reason += &format!("\n  plugin said: {}", excerpt(last_line.trim_ascii(), 1000));
        }
        for name in trap.downcast_ref().into_iter().flat_map(frames).take(8) {
            reason += &format!("\n    in {name}");
        }
        PluginError::new(self.plugin.label, "crashed", reason).into()
    }
}

/// The names of the functions on the stack, innermost first.
pub fn frames(trace: &WasmBacktrace) -> impl DoubleEndedIterator<Item = String> {
    let names = trace.frames().iter().filter_map(|frame| frame.func_name());
    names.map(|name| excerpt(format!("{:#}", rustc_demangle::demangle(name)).as_bytes(), 200))
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_CORE_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
