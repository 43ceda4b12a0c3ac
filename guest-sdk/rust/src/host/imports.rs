//! Calls to the real host.

use super::bindings::borrowing::millrace::plugin::emitter;
use super::bindings::millrace::plugin::{batches, codecs, context, groups, types};
use crate::codecs::{Codec, Framing};
use crate::roles::values::Pulled;
use millrace_records::{Batch, RecordType, Slot};
use std::cell::RefCell;

pub(crate) use super::bindings::millrace::plugin::{sink::write, source::read, source_path::get_relative_path};
pub(crate) use codecs::{decode, encode, encoding_name};
pub(crate) use context::{batch_size, log, lookup, record_size, seed};
pub(crate) use emitter::reject;

millrace_records::wit_conversions!(types);

/// How many counters are summed here between calls from the host.
const HELD_COUNTERS: usize = 16;

thread_local! {
    static COUNTS: RefCell<Vec<(String, i64)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn count(name: &str, amount: i64) {
    COUNTS.with_borrow_mut(|counts| match counts.iter().position(|(known, _)| known == name) {
        Some(at) => counts[at].1 = counts[at].1.wrapping_add(amount),
        None if counts.len() < HELD_COUNTERS => counts.push((name.into(), amount)),
        None => context::count(name, amount),
    });
}

pub(crate) fn flush_counts() {
    COUNTS.with_borrow_mut(|counts| counts.drain(..).for_each(|(name, amount)| context::count(&name, amount)));
}

pub(crate) fn open_output(name: &str, types: &RecordType) -> u32 {
    context::open_output(name, &to_wit(types))
}

pub(crate) fn emit(target: u32, batch: &Batch<'_>, offsets: &[u64]) {
    let (slots, buffers) = batch.flatten();
    let columns: Vec<_> =
        slots.into_iter().map(|[rows, values, heap]| batches::Column { rows, values, heap }).collect();
    emitter::emit(target, &columns, &buffers, offsets);
}

pub(crate) fn slots(columns: &[batches::Column]) -> Vec<Slot> {
    columns.iter().map(|column| [column.rows, column.values, column.heap]).collect()
}

pub(crate) fn next_groups() -> Option<Pulled> {
    let groups::GroupBatch { columns, buffers, starts, inputs } = groups::next()?;
    Some(Pulled { slots: slots(&columns), buffers, starts, inputs })
}

/// In the order of both enums.
pub(crate) const CODECS: [(Codec, codecs::Codec); 7] = [
    (Codec::Gzip, codecs::Codec::Gzip),
    (Codec::Deflate, codecs::Codec::Deflate),
    (Codec::Bzip2, codecs::Codec::Bzip2),
    (Codec::Zstd, codecs::Codec::Zstd),
    (Codec::Xz, codecs::Codec::Xz),
    (Codec::Snappy, codecs::Codec::Snappy),
    (Codec::Lz4, codecs::Codec::Lz4),
];

const FRAMINGS: [codecs::Framing; 2] = [codecs::Framing::Hadoop, codecs::Framing::Raw];

pub(crate) fn compress(codec: Codec, framing: Framing, plain: &[u8]) -> Result<Vec<u8>, String> {
    codecs::compress(CODECS[codec as usize].1, FRAMINGS[framing as usize], plain)
}

pub(crate) fn decompress(codec: Codec, framing: Framing, packed: &[u8]) -> Result<Vec<u8>, String> {
    codecs::decompress(CODECS[codec as usize].1, FRAMINGS[framing as usize], packed)
}
