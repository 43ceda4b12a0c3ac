//! A stand-in for the host under `cargo test`, which `testing` sets up and reads.

use crate::codecs::{Codec, Framing};
use crate::roles::values::Pulled;
use millrace_records::{Batch, Kind, RecordType};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

#[derive(Default)]
pub(crate) struct MockHost {
    pub file: Vec<u8>,
    pub groups: VecDeque<Pulled>,
    pub lookups: BTreeMap<String, Vec<u8>>,
    pub counters: BTreeMap<String, i64>,
    /// The names of the targets from 1 on.
    pub outputs: Vec<String>,
    pub records: Vec<String>,
    pub rejected: Vec<(u64, String)>,
    pub written: Vec<u8>,
}

thread_local! {
    pub(crate) static HOST: RefCell<MockHost> = RefCell::default();
}

fn piece(bytes: &[u8], offset: u64, length: u32) -> Vec<u8> {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    rest[..rest.len().min(length as usize)].to_vec()
}

pub(crate) fn log(line: &str) {
    println!("{line}");
}

pub(crate) fn count(name: &str, amount: i64) {
    HOST.with_borrow_mut(|host| *host.counters.entry(name.into()).or_default() += amount);
}

pub(crate) fn lookup(name: &str, offset: u64, length: u32) -> Option<Vec<u8>> {
    HOST.with_borrow(|host| Some(piece(host.lookups.get(name)?, offset, length)))
}

pub(crate) fn record_size() -> u64 {
    1 << 28
}

pub(crate) fn seed() -> u64 {
    0
}

/// Tiny, so that even short tests cross batch boundaries.
pub(crate) fn batch_size() -> u32 {
    7
}

pub(crate) fn open_output(name: &str, _: &RecordType) -> u32 {
    HOST.with_borrow_mut(|host| {
        host.outputs.push(name.into());
        host.outputs.len() as u32
    })
}

pub(crate) fn emit(target: u32, batch: &Batch<'_>, _: &[u64]) {
    batch.validate().expect("the plugin emits valid batches");
    HOST.with_borrow_mut(|host| {
        let output = target.checked_sub(1).map(|index| format!("{}: ", host.outputs[index as usize]));
        for row in 0..batch.rows() {
            let sides = [&batch.keys, &batch.values].into_iter().filter(|column| column.ty.kind != Kind::Null);
            let fields: Vec<_> = sides.map(|column| column.get(row).to_string()).collect();
            host.records.push(output.clone().unwrap_or_default() + &fields.join("\t"));
        }
    });
}

pub(crate) fn reject(at: u64, reason: &str) {
    HOST.with_borrow_mut(|host| host.rejected.push((at, reason.into())));
}

pub(crate) fn read(_: u32, offset: u64, length: u32) -> Vec<u8> {
    HOST.with_borrow(|host| piece(&host.file, offset, length))
}

pub(crate) fn next_groups() -> Option<Pulled> {
    HOST.with_borrow_mut(|host| host.groups.pop_front())
}

pub(crate) fn write(bytes: &[u8]) {
    HOST.with_borrow_mut(|host| host.written.extend(bytes));
}

fn host_only() -> ! {
    panic!("codecs and encodings need the real host; try this with `host test` or `host run`")
}

pub(crate) fn compress(_: Codec, _: Framing, _: &[u8]) -> Result<Vec<u8>, String> {
    host_only()
}

pub(crate) use compress as decompress;

pub(crate) fn encoding_name(_: &str) -> Option<String> {
    host_only()
}

pub(crate) fn decode(_: &str, _: &[u8]) -> Option<Vec<u8>> {
    host_only()
}

pub(crate) fn encode(_: &str, _: &str) -> Option<Vec<u8>> {
    host_only()
}
