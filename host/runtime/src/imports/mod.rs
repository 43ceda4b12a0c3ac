//! What plugins may call, with the checks on everything that they pass. Each interface has a file.

mod codecs;
mod context;
mod emitter;
mod guards;
mod streams;
mod wasi;

use crate::bindings::interface;
use crate::state::State;
use wasmtime::component::Linker;

/// Defines every import in `linker`.
pub fn link_imports(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasi::link_wasi(linker)?;
    context::link_context(&mut linker.instance(&interface("context"))?)?;
    codecs::link_codecs(&mut linker.instance(&interface("codecs"))?)?;
    emitter::link_emitter(&mut linker.instance(&interface("emitter"))?)?;
    streams::link_streams(linker)
}
