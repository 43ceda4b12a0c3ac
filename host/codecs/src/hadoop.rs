//! The framing of Hadoop's `BlockCompressorStream`, which its snappy and lz4 codecs use.
//!
//! A block is its uncompressed length follremaining_bytes by as many chunks as make up that length, and a chunk is its
//! compressed length and bytes. Lengths are big-endian `u32`s. There is no magic, checksum or end mark.

use std::io;

use crate::Codec;
use crate::blocks::{Chunks, MAX_CHUNK, chunk, overflow_as};
use crate::input::Input;

/// Uncompressed bytes in each block written. Even grown by snappy's worst case of a sixth, a chunk fits the
/// 256 KiB buffers that Hadoop's decompressors have by default.
pub(crate) const BLOCK_SIZE: usize = 192 << 10;

/// The functions of a codec that compress and decompress one bare block.
#[derive(Clone, Copy)]
pub(crate) struct BlockCodec {
    pub codec: Codec,
    pub compress: fn(uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()>,
    pub decompress: fn(compressed: &[u8], max_bytes: usize, out: &mut Vec<u8>) -> io::Result<()>,
}

/// Appends blocks of one chunk each. No data at all is one empty block, as in Hadoop.
pub(crate) fn compress(block_codec: BlockCodec, uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    if uncompressed.is_empty() {
        out.extend([0; 4]);
    }
    for block in uncompressed.chunks(BLOCK_SIZE) {
        out.extend((block.len() as u32).to_be_bytes());
        out.extend([0; 4]);
        let start = out.len();
        (block_codec.compress)(block, out)?;
        let len = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&len.to_be_bytes());
    }
    Ok(())
}

/// Appends all blocks, refusing one that states more than is left of `limit` before decoding it.
pub(crate) fn decompress(
    block_codec: BlockCodec,
    mut compressed: &[u8],
    limit: usize,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut blocks = HadoopBlocks::new(block_codec);
    let start = out.len();
    while blocks.next(&mut compressed, out)? {
        if blocks.remaining_bytes > limit - (out.len() - start) {
            return Err(block_codec.codec.too_large(limit));
        }
    }
    Ok(())
}

/// A walk through Hadoop's blocks.
pub(crate) struct HadoopBlocks {
    block_codec: BlockCodec,
    /// Uncompressed bytes that the current block has yet to give.
    remaining_bytes: usize,
}

impl HadoopBlocks {
    pub fn new(block_codec: BlockCodec) -> Self {
        HadoopBlocks { block_codec, remaining_bytes: 0 }
    }
}

impl Chunks for HadoopBlocks {
    fn next(&mut self, input: &mut impl Input, out: &mut Vec<u8>) -> io::Result<bool> {
        let codec = self.block_codec.codec;
        let remaining_bytes = self.remaining_bytes;
        let start = out.len();
        if remaining_bytes == 0 && input.at_end()? {
            return Ok(false);
        }
        let len = u32::from_be_bytes(input.array(codec)?);
        if remaining_bytes == 0 {
            self.remaining_bytes = len as usize;
            return Ok(true);
        }
        (self.block_codec.decompress)(chunk(input, codec, len)?, remaining_bytes.min(MAX_CHUNK), out).map_err(
            overflow_as(|| match remaining_bytes {
                ..=MAX_CHUNK => codec.corrupt("a block is longer than it states"),
                _ => codec.needs_memory("a chunk", MAX_CHUNK),
            }),
        )?;
        self.remaining_bytes -= out.len() - start;
        Ok(true)
    }
}
