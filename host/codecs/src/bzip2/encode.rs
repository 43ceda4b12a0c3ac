//! Writes bzip2.

use std::io::{self, Read};

use bzip2::Compression;
use bzip2::bufread::BzEncoder;

use super::bits::{Packer, field};
use super::format::{CHECKSUM_BITS, END_MAGIC, HEADER, MAGIC_BITS, fold_checksum};
use crate::joiner::{Joiner, Piece};

/// Uncompressed bytes that always make a single block: run-length coding may grow them by a quarter before
/// they meet the limit of 900,000.
pub(crate) const BLOCK_SIZE: usize = 700_000;

/// Appends one whole stream.
pub(crate) fn compress(uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    if uncompressed.is_empty() {
        out.extend_from_slice(HEADER);
        out.extend(OneStream::default().trailer());
        return Ok(());
    }
    // A level is only a block size, for which both sides allocate, so take the lowest that holds the data.
    let level = (uncompressed.len() / (BLOCK_SIZE / 9) + 1).min(9);
    BzEncoder::new(uncompressed, Compression::new(level as u32)).read_to_end(out).map(drop)
}

/// Splices streams of one block each into one stream, since Hadoop before 3.1 stops after the first.
#[derive(Default)]
pub(crate) struct OneStream {
    packer: Packer,
    checksum: u32,
}

impl Joiner for OneStream {
    fn header(&self) -> &'static [u8] {
        HEADER
    }

    fn join(&mut self, piece: Piece) -> Vec<u8> {
        let block = &piece.bytes[HEADER.len()..];
        let unpadded = block.len() as u64 * 8 - MAGIC_BITS - CHECKSUM_BITS;
        let end = (unpadded - 7..=unpadded)
            .find(|&at| field(block, at, MAGIC_BITS) == END_MAGIC)
            .expect("a stream ends with an end mark");
        self.checksum = fold_checksum(self.checksum, field(block, MAGIC_BITS, CHECKSUM_BITS) as u32);
        let mut out = Vec::with_capacity(block.len());
        for at in (0..end).step_by(56) {
            let count = (end - at).min(56);
            self.packer.put(field(block, at, count), count, &mut out);
        }
        out
    }

    fn trailer(&mut self) -> Vec<u8> {
        let mut out = Vec::new();
        self.packer.put(END_MAGIC, MAGIC_BITS, &mut out);
        self.packer.put(self.checksum.into(), CHECKSUM_BITS, &mut out);
        self.packer.pad(&mut out);
        out
    }
}
