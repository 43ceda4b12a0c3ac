//! Bare LZ4 blocks.

use std::io;

use lz4_flex::block::{self, DecompressError};

use crate::Codec;
use crate::blocks::overflow_as;

pub(super) const CODEC: Codec = Codec::Lz4;
/// Each byte of a match's length stands for at most this many uncompressed bytes.
const MAX_RATIO: usize = 255;
/// Enough for any chunk that Hadoop writes by default.
const INITIAL_CAPACITY: usize = 256 << 10;

/// Appends one bare block.
pub(crate) fn compress(uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    out.resize(start + block::get_maximum_output_size(uncompressed.len()), 0);
    let len = block::compress_into(uncompressed, &mut out[start..]).map_err(io::Error::other)?;
    out.truncate(start + len);
    Ok(())
}

/// Appends the uncompressed bytes of one bare block.
///
/// A block does not state its uncompressed length, so the capacity for it is doubled until it fits.
pub(crate) fn decompress(block: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    let max_bytes = limit.min(block.len().saturating_mul(MAX_RATIO));
    let mut capacity = INITIAL_CAPACITY.max(block.len().saturating_mul(4)).min(max_bytes);
    loop {
        out.resize(start + capacity, 0);
        match block::decompress_into(block, &mut out[start..]) {
            Ok(len) => {
                out.truncate(start + len);
                return Ok(());
            }
            Err(DecompressError::OutputTooSmall { .. }) if capacity < max_bytes => {
                capacity = max_bytes.min(capacity * 2)
            }
            Err(DecompressError::OutputTooSmall { .. }) if capacity == limit => return Err(CODEC.too_large(limit)),
            Err(error) => return Err(CODEC.corrupt(error)),
        }
    }
}

/// As `decompress`, for a block whose framing promises at most `max_bytes` uncompressed bytes.
pub(super) fn decompress_framed(block: &[u8], max_bytes: usize, out: &mut Vec<u8>) -> io::Result<()> {
    decompress(block, max_bytes, out).map_err(overflow_as(|| CODEC.corrupt("a block is longer than it states")))
}
