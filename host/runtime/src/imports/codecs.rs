//! The `codecs` interface: compression and character sets.

use super::guards::{define, too_long};
use crate::bindings::{CODECS, Codec, Framing};
use crate::callbacks::Refused;
use crate::state::State;
use anyhow::anyhow;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use millrace_system::profile;
use std::io::ErrorKind;
use wasmtime::component::{LinkerInstance, WasmList, WasmStr};

pub fn link_codecs(codecs: &mut LinkerInstance<'_, State>) -> wasmtime::Result<()> {
    let settings = |codec: Codec, framing: Framing| {
        (CODECS[codec as usize].1, [millrace_codecs::Framing::Hadoop, millrace_codecs::Framing::Raw][framing as usize])
    };
    define(codecs, "compress", move |store, (codec, framing, plain): (Codec, Framing, WasmList<u8>)| {
        let (_activity, (codec, framing), mut packed) =
            (profile::during("compress"), settings(codec, framing), Vec::new());
        let mut reservation = store.data().plugin.env.memory_pool.new_reservation();
        reservation.resize(plain.len())?;
        Ok((codec
            .compress(framing, plain.as_le_slice(&*store), &mut packed)
            .map(|()| packed)
            .map_err(|reason| reason.to_string()),))
    })?;
    define(codecs, "decompress", move |store, (codec, framing, packed): (Codec, Framing, WasmList<u8>)| {
        let (_activity, (codec, framing), mut plain) =
            (profile::during("decompress"), settings(codec, framing), Vec::new());
        let limits = &store.data().plugin.env.limits;
        // A container's block holds many records, so a small `record-size` must not refuse it.
        let limit = limits.record_size.max(64 << 20).min(limits.hard_memory() / 2);
        match codec.decompress(framing, packed.as_le_slice(&*store), limit, &mut plain) {
            Err(reason) if reason.kind() == ErrorKind::FileTooLarge && limit < limits.record_size => {
                Err(store.data().stopped("a compressed block is larger than half of `memory`; raise that"))
            }
            Err(reason) if reason.kind() == ErrorKind::FileTooLarge => {
                Err(too_long(store.data(), "a decompressed block"))
            }
            result => Ok((result.map(|()| plain).map_err(|reason| reason.to_string()),)),
        }
    })?;
    let encoding = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let known = move |label: &str| encoding(label).ok_or_else(|| anyhow!(Refused("use an unknown encoding")));
    define(codecs, "encoding-name", move |_, (label,): (String,)| Ok((encoding(&label).map(Encoding::name),)))?;
    define(codecs, "decode", move |store, (name, bytes): (WasmStr, WasmList<u8>)| {
        let mut reservation = store.data().plugin.env.memory_pool.new_reservation();
        reservation.resize(bytes.len().saturating_sub(1 << 20) * 3)?;
        let text = known(&name.to_str(&*store)?)?
            .decode_without_bom_handling_and_without_replacement(bytes.as_le_slice(&*store));
        Ok((text.map(|text| text.into_owned().into_bytes()),))
    })?;
    define(codecs, "encode", move |_, (name, text): (String, String)| {
        Ok((match known(&name)? {
            wide if wide == UTF_16LE => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            wide if wide == UTF_16BE => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            other => Some(other.encode(&text)).filter(|(.., lacking)| !lacking).map(|(bytes, ..)| bytes.into_owned()),
        },))
    })
}
