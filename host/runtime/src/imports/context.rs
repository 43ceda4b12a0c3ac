//! The `context` interface: logs, counters, lookup files and named outputs.

use super::guards::{MAX_READ, consume, define, serve};
use crate::bindings::{from_wit, types};
use crate::callbacks::Refused;
use crate::error::PluginError;
use crate::state::State;
use anyhow::{Context, Result};
use millrace_job::Role;
use millrace_system::profile;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;
use wasmtime::component::{LinkerInstance, WasmStr};

const MAX_COUNTER_NAME: usize = 200;
const MAX_TARGETS: usize = 1000;

pub fn link_context(context: &mut LinkerInstance<'_, State>) -> wasmtime::Result<()> {
    define(context, "log", |store, (line,): (WasmStr,)| {
        store.data().plugin.log.line(line.to_str(&*store)?.as_bytes());
        Ok(())
    })?;
    define(context, "count", |store, (name, amount): (String, i64)| {
        let (state, env) = (store.data(), &store.data().plugin.env);
        anyhow::ensure!(name.len() <= MAX_COUNTER_NAME, Refused("name a counter with over 200 bytes"));
        match serve(state, profile::OTHER, |callbacks| Ok(callbacks.count(&name, amount)))? {
            None if env.seed.lock().is_some() => env.stats.count(&name, amount),
            counted => counted.unwrap_or(Ok(())),
        }
    })?;
    define(context, "lookup", |store, (name, offset, length): (String, u64, u32)| {
        let Some(lookup) = store.data().plugin.files.iter().find(|granted| granted.name == name) else {
            return Ok((None,));
        };
        let mut bytes = Vec::new();
        // Like input, but only for the first few passes.
        let fresh = store.data().looked_up.0 <= 4 * store.data().looked_up.1 + (1 << 20);
        store.data().watch.set_running(!fresh);
        let read = std::fs::File::open(lookup.get_local_path()).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset.min(file.metadata()?.len())))?;
            file.take(length.min(MAX_READ).into()).read_to_end(&mut bytes)
        });
        read.with_context(|| format!("cannot read the lookup file {}", lookup.path.display()))?;
        let state = store.data_mut();
        state.watch.set_running(true);
        state.looked_up.0 += (bytes.len() as u64).max(4096);
        if fresh && !bytes.is_empty() {
            state.looked_up.1 = state.looked_up.1.max((offset + bytes.len() as u64) * state.plugin.files.len() as u64);
            consume(state, bytes.len());
        }
        Ok((Some(bytes),))
    })?;
    define(context, "record-size", |store, (): ()| Ok((store.data().plugin.env.limits.record_size as u64,)))?;
    define(context, "batch-size", |store, (): ()| Ok((store.data().plugin.env.limits.batch_size as u32,)))?;
    define(context, "seed", |store, (): ()| {
        let plugin = &store.data().plugin;
        plugin.asked_for_seed.get_or_init(|| ());
        Ok((plugin.env.seed.lock().unwrap_or(0),))
    })?;
    define(context, "open-output", |store, (name, records): (String, types::RecordType)| {
        let state = store.data_mut();
        if !matches!(state.plugin.role, Role::Mapper | Role::Reducer)
            || !(1..MAX_TARGETS).contains(&state.targets.len())
            || name.len() > 255
        {
            return Err(Refused("open this output").into());
        }
        let records = from_wit(records).map_err(|reason| state.stopped(reason))?;
        state.targets.push((Some(name.into()), Arc::new(records)));
        Ok((state.targets.len() as u32 - 1,))
    })?;
    define(context, "panicked", |store, (message, at): (WasmStr, Option<u64>)| -> Result<()> {
        Err(PluginError::said(store.data().plugin.label, "panicked", &message.to_str(&*store)?, at).into())
    })
}
