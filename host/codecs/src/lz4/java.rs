//! The framing of lz4-java's `LZ4BlockOutputStream`, which Spark writes.

use std::io;

use twox_hash::XxHash32;

use super::block::{CODEC, decompress_framed};
use crate::blocks::{Chunks, chunk};
use crate::input::Input;

/// Starts every block.
pub(super) const MAGIC: &[u8] = b"LZ4Block";
const STORED: u8 = 1;
const COMPRESSED: u8 = 2;
const CHECKSUM_SEED: u32 = 0x9747_b28c;
/// `StreamingXXHash32.asChecksum` drops the top four bits.
const CHECKSUM_MASK: u32 = 0x0fff_ffff;

/// A walk through the blocks of one or more streams, each of which ends with an empty block.
#[derive(Default)]
pub(super) struct JavaBlocks {
    in_stream: bool,
}

impl Chunks for JavaBlocks {
    fn next(&mut self, input: &mut impl Input, out: &mut Vec<u8>) -> io::Result<bool> {
        if !self.in_stream && input.at_end()? {
            return Ok(false);
        }
        if input.bytes(CODEC, MAGIC.len())? != MAGIC {
            return Err(CODEC.corrupt("a block does not start with `LZ4Block`"));
        }
        let [token] = input.array(CODEC)?;
        let len = u32::from_le_bytes(input.array(CODEC)?);
        let uncompressed_len = u32::from_le_bytes(input.array(CODEC)?) as usize;
        let checksum = u32::from_le_bytes(input.array(CODEC)?);
        let (block, start) = (chunk(input, CODEC, len)?, out.len());
        let block_size = 1 << (10 + (token & 15));
        match token >> 4 {
            STORED => out.extend_from_slice(block),
            COMPRESSED => decompress_framed(block, uncompressed_len.min(block_size), out)?,
            _ => return Err(CODEC.corrupt("a block has an unknown method")),
        }
        let uncompressed = &out[start..];
        self.in_stream = !uncompressed.is_empty();
        let expected = match uncompressed {
            [] => 0,
            _ => XxHash32::oneshot(CHECKSUM_SEED, uncompressed) & CHECKSUM_MASK,
        };
        if uncompressed.len() != uncompressed_len || checksum != expected {
            return Err(CODEC.corrupt("a block's length or checksum is wrong"));
        }
        Ok(true)
    }
}
