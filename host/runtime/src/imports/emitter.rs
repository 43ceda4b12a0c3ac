//! The `emitter` interface: validates each batch in the guest's memory before the host reads it.

use super::guards::{Store, check_expansion, define, serve, too_long};
use crate::bindings::Column;
use crate::callbacks::Refused;
use crate::state::State;
use anyhow::Result;
use millrace_records::{Batch, Type};
use millrace_system::profile;
use wasmtime::component::{LinkerInstance, WasmList, WasmStr};

pub fn link_emitter(emitter: &mut LinkerInstance<'_, State>) -> wasmtime::Result<()> {
    define(emitter, "emit", emit)?;
    define(emitter, "reject", |store, (at, reason): (u64, WasmStr)| {
        let reason = reason.to_str(&*store)?;
        serve(store.data(), profile::OTHER, |callbacks| callbacks.reject(at, &reason))?;
        // A bad record takes room in the list of them, so rejecting without end is emitting without end.
        store.data_mut().produced += 256;
        check_expansion(store.data(), store.data().produced)
    })
}

fn emit(
    store: &mut Store<'_>,
    (target, columns, buffers, offsets): (u32, WasmList<Column>, WasmList<WasmList<u8>>, WasmList<u64>),
) -> Result<()> {
    let Some((output, types)) = store.data().targets.get(target as usize).cloned() else {
        return Err(if target == 0 {
            Refused("emit records").into()
        } else {
            store.data().stopped("it emitted to an output that it has not opened")
        });
    };
    if columns.len().max(buffers.len()) > 4 * Type::MAX_NODES {
        return Err(store.data().stopped("it emitted a batch with far more columns than its types have"));
    }
    let slots =
        columns.iter(&mut *store)?.map(|column| column.map(|Column { rows, values, heap }| [rows, values, heap]));
    let slots = slots.collect::<wasmtime::Result<Vec<_>>>()?;
    let buffers = buffers.iter(&mut *store)?.collect::<wasmtime::Result<Vec<_>>>()?;
    let (state, buffers) = (store.data(), buffers.iter().map(|buffer| buffer.as_le_slice(&*store)).collect::<Vec<_>>());
    let invalid =
        |reason| state.stopped(format_args!("it emitted a batch that is not valid for its types, {types}: {reason}"));

    let batch = Batch::assemble(&types, &slots, &buffers).map_err(invalid)?;
    let size = batch.validate().map_err(invalid)?;
    if ![0, batch.rows()].contains(&offsets.len()) {
        let (offset_count, row_count) = (offsets.len(), batch.rows());
        return Err(state.stopped(format_args!("`offsets` has {offset_count} entries; expected 0 or {row_count}")));
    }
    let record_size = state.plugin.env.limits.record_size;
    // Rows can share bytes, so a batch may stand for far more than its plugin's memory holds.
    if size.long > record_size && batch.longest() > record_size
        || size.bytes > (record_size as u64).max(64 << 20) + (512 << 20)
    {
        return Err(too_long(state, "a record, or a whole batch,"));
    }
    let produced = state.produced + size.bytes;
    check_expansion(state, produced)?;
    if batch.rows() > 0 {
        serve(state, profile::OTHER, |callbacks| {
            callbacks.emit(output.as_deref(), &batch, offsets.as_le_slice(&*store))
        })?;
    }
    store.data_mut().produced = produced;
    Ok(())
}
