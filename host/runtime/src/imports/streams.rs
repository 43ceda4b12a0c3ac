//! The interfaces that stream a role's input and output: `source`, `source-path`, `groups` and `sink`.

use super::guards::{MAX_READ, check_expansion, consume, define, serve};
use crate::bindings::interface;
use crate::callbacks::HostCallbacks;
use crate::state::State;
use wasmtime::component::{Linker, WasmList};

pub fn link_streams(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    define(&mut linker.instance(&interface("source"))?, "read", |store, (file, offset, length): (u32, u64, u32)| {
        let (fresh, bytes) = serve(store.data(), "read input", |callbacks| {
            Ok((!callbacks.is_rereading(), callbacks.read(file as usize, offset, length.min(MAX_READ) as usize)?))
        })?;
        if fresh && !bytes.is_empty() {
            consume(store.data_mut(), bytes.len());
        }
        Ok((bytes,))
    })?;
    define(&mut linker.instance(&interface("source-path"))?, "get-relative-path", |store, (): ()| {
        Ok((serve(store.data(), "read input", |callbacks| Ok(callbacks.get_relative_path()?.to_vec()))?,))
    })?;
    define(&mut linker.instance(&interface("groups"))?, "next", |store, (): ()| {
        let groups = serve(store.data(), "batch sorted records", HostCallbacks::next)?;
        if let Some(groups) = &groups {
            consume(
                store.data_mut(),
                groups.buffers.iter().map(|buffer| buffer.len()).sum::<usize>() + groups.inputs.len(),
            );
        }
        Ok((groups,))
    })?;
    define(&mut linker.instance(&interface("sink"))?, "write", |store, (bytes,): (WasmList<u8>,)| {
        store.data_mut().produced += bytes.len() as u64;
        check_expansion(store.data(), store.data().produced)?;
        match bytes.as_le_slice(&*store) {
            [] => Ok(()),
            bytes => serve(store.data(), "gather output", |callbacks| callbacks.write(bytes)),
        }
    })
}
