//! One running copy of a plugin, within its limits.

use crate::bindings::{Failure, OptionValue, interface};
use crate::callbacks::HostCallbacks;
use crate::component::Component;
use crate::context::PluginContext;
use crate::error::PluginError;
use crate::state::{State, frames};
use anyhow::Result;
use millrace_system::profile;
use std::ptr::NonNull;
use std::sync::Arc;
use wasmtime::component::{ComponentNamedList, Func, Lift, Lower};
use wasmtime::{Store, UpdateDeadline, WasmBacktrace};

/// A component's memory and exports, for one thread at a time.
pub struct Instance {
    store: Store<State>,
    exports: wasmtime::component::Instance,
}

impl Instance {
    /// Instantiates `component` without configuring it.
    pub(crate) fn new(component: &Component, plugin: &Arc<PluginContext>) -> Result<Self> {
        let _starting = profile::during("start plugins");
        let env = &plugin.env;
        let ready = &component.ready;
        let mut store = Store::new(ready.engine(), State::new(plugin));
        store.limiter(|state| state);
        // What one call may copy out of the plugin. Batches and bytes are read in place.
        store.set_hostcall_fuel(env.limits.hard_memory().min(1 << 30) / 4);
        if profile::enabled() {
            store.set_epoch_deadline(1);
            store.epoch_deadline_callback(|store| {
                let stack: Vec<_> =
                    frames(&WasmBacktrace::capture(&store)).rev().map(|name| name.replace(';', ",")).collect();
                profile::sample(format!("{};{}", store.data().plugin.label, stack.join(";")));
                Ok(UpdateDeadline::Continue(1))
            });
        }
        store.data().watch.set_running(true);
        let exports = ready.instantiate(&mut store).map_err(|trap| store.data_mut().explain(trap))?;
        store.data().watch.set_running(false);
        Ok(Self { store, exports })
    }

    /// Gives it the job's options.
    pub(crate) fn configure(&mut self) -> Result<()> {
        let plugin = self.plugin().clone();
        let configure = self.export("plugin", "configure")?;
        let (result,): (Result<(), String>,) =
            self.call::<(&[(String, OptionValue)],), _>(&configure, (&plugin.settings,), &mut ())?;
        result.map_err(|reason| plugin.explain_refusal("refused its options", &reason))
    }

    /// The plugin that it is an instance of.
    pub fn plugin(&self) -> &Arc<PluginContext> {
        &self.store.data().plugin
    }

    /// The error that stops the plugin for breaking a rule, as `reason` says.
    pub fn stop(&self, reason: impl std::fmt::Display) -> anyhow::Error {
        self.store.data().stopped(reason)
    }

    /// Fails unless `open` returned the same `actual_types` as it did during planning.
    pub fn check_planned_types<T: PartialEq + std::fmt::Display>(
        &self,
        actual_types: &T,
        planned_types: &T,
    ) -> Result<()> {
        if actual_types != planned_types {
            return Err(
                self.stop(format_args!("`open` returned {actual_types}, but returned {planned_types} during planning"))
            );
        }
        Ok(())
    }

    pub(crate) fn state(&mut self) -> &mut State {
        self.store.data_mut()
    }

    /// The bytes of all its memories and tables.
    pub fn memory(&self) -> usize {
        self.store.data().memory.bytes()
    }

    /// Starts the count for `expansion` afresh, and says where a timeout would be.
    pub fn begin_task(&mut self, location: &str) {
        let state = self.state();
        (state.consumed, state.produced) = (0, 0);
        location.clone_into(state.watch.location.lock().get_or_insert_default());
    }

    /// Whether the plugin exports the interface `name`, which is optional.
    pub(crate) fn has_interface(&mut self, name: &str) -> bool {
        self.exports.get_export_index(&mut self.store, None, &interface(name)).is_some()
    }

    pub(crate) fn export(&mut self, name: &str, function: &str) -> Result<Func> {
        let parent = self.exports.get_export_index(&mut self.store, None, &interface(name));
        let index = parent.and_then(|parent| self.exports.get_export_index(&mut self.store, Some(&parent), function));
        let found = index.and_then(|index| self.exports.get_func(&mut self.store, index));
        found.ok_or_else(|| self.state().stopped(format_args!("its `{name}` interface lacks `{function}`")))
    }

    /// A function of the plugin's role.
    pub(crate) fn function(&mut self, function: &str) -> Result<Func> {
        self.export(self.plugin().role.interface(), function)
    }

    /// Calls an export, whose imports may use `callbacks`.
    pub(crate) fn call<P, R>(&mut self, function: &Func, params: P, callbacks: &mut dyn HostCallbacks) -> Result<R>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        let typed = function.typed::<P, R>(&self.store);
        let typed = typed.map_err(|reason| {
            self.state().stopped(format_args!("a function of its does not fit the WIT: {reason:#}"))
        })?;
        if profile::enabled() {
            self.store.set_epoch_deadline(1);
        }
        let state = self.store.data_mut();
        let _running = profile::during(state.plugin.label);
        // SAFETY: only the lifetime changes, and the pointer is cleared below while the borrow still holds.
        state.callbacks.0 = Some(unsafe {
            std::mem::transmute::<NonNull<dyn HostCallbacks + '_>, NonNull<dyn HostCallbacks>>(callbacks.into())
        });
        state.watch.consumed_input();
        state.watch.set_running(true);
        let result = typed.call(&mut self.store, params);
        let state = self.store.data_mut();
        state.watch.set_running(false);
        state.callbacks.0 = None;
        result.map_err(|trap| state.explain(trap))
    }

    /// Calls an export that can return a `failure`.
    pub(crate) fn attempt<P, T>(&mut self, function: &Func, params: P, callbacks: &mut dyn HostCallbacks) -> Result<T>
    where
        P: ComponentNamedList + Lower,
        T: Lift,
    {
        let (result,): (Result<T, Failure>,) = self.call(function, params, callbacks)?;
        result.map_err(|failure| PluginError::said(self.plugin().label, "failed", &failure.message, failure.at).into())
    }
}
