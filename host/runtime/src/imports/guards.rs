//! The checks and accounting that every import shares.

use crate::callbacks::{HostCallbacks, Refused};
use crate::state::State;
use anyhow::Result;
use millrace_system::{CounterLimitExceeded, format_limit, profile};
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentNamedList, Lift, LinkerInstance, Lower};

/// The most bytes that one `read` or `lookup` returns.
pub const MAX_READ: u32 = 16 << 20;

pub type Store<'a> = StoreContextMut<'a, State>;

/// Defines an import whose error stops the plugin.
pub fn define<P, R>(
    within: &mut LinkerInstance<'_, State>,
    name: &str,
    import: impl Fn(&mut Store<'_>, P) -> Result<R> + Send + Sync + 'static,
) -> wasmtime::Result<()>
where
    P: ComponentNamedList + Lift + 'static,
    R: ComponentNamedList + Lower + 'static,
{
    within.func_wrap(name, move |mut store, params| {
        let result = import(&mut store, params);
        if profile::enabled() {
            store.set_epoch_deadline(1);
        }
        let state = store.data_mut();
        result.map_err(|error| {
            state.trap(if error.is::<Refused>() || error.is::<CounterLimitExceeded>() {
                state.stopped(error)
            } else {
                error
            })
        })
    })
}

/// Uses the current call's services, on the host's time. What they return is valid until they are next
/// used, which the plugin cannot bring about before it has been copied in: so it may pass for `'static`.
pub fn serve<T>(
    state: &State,
    activity: &'static str,
    work: impl FnOnce(&'static mut dyn HostCallbacks) -> Result<T>,
) -> Result<T> {
    // SAFETY: each import comes here once, and its result is lowered before the plugin goes on.
    let callbacks = unsafe { state.callbacks() }.ok_or(Refused("use the host while starting"))?;
    let _activity = profile::during(activity);
    state.watch.set_running(callbacks.is_rereading());
    let result = work(callbacks);
    state.watch.set_running(true);
    result
}

pub fn consume(state: &mut State, bytes: usize) {
    state.consumed += bytes as u64;
    state.watch.consumed_input();
}

pub fn check_expansion(state: &State, produced: u64) -> Result<()> {
    let (limits, consumed) = (&state.plugin.env.limits, state.consumed);
    if limits.over_expanded(consumed, produced) {
        return Err(state.stopped(format_args!(
            "it made {produced} bytes from {consumed}, over {} for each; if that is right, raise `expansion`",
            limits.expansion
        )));
    }
    Ok(())
}

pub fn too_long(state: &State, what: &str) -> anyhow::Error {
    let limit = format_limit(state.plugin.env.limits.record_size);
    state.stopped(format_args!("{what} is longer than {limit}; if that is right, raise `record-size`"))
}
