//! The constants and checksums of the bzip2 format.

use crate::Codec;
use crate::members::agrees;

pub(super) const CODEC: Codec = Codec::Bzip2;
/// The header of the highest level, which allows blocks of any size.
pub(super) const HEADER: &[u8] = b"BZh9";
pub(super) const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
pub(super) const END_MAGIC: u64 = 0x1772_4538_5090;
pub(super) const MAGIC_BITS: u64 = 48;
pub(super) const CHECKSUM_BITS: u64 = 32;

/// Whether a stream can start with `head`, as far as it goes.
pub(super) fn is_header(head: &[u8]) -> bool {
    agrees(head, &HEADER[..3]) && matches!(head.get(3), None | Some(b'1'..=b'9'))
}

/// A stream's checksum after one more block.
pub(super) fn fold_checksum(stream: u32, block: u32) -> u32 {
    stream.rotate_left(1) ^ block
}
