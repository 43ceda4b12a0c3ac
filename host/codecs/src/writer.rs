//! Compresses a file in blocks, on every core.

use std::io::{self, Write};
use std::mem;

use crate::deflate::{self, Wrapper};
use crate::error::Latch;
use crate::joiner::{Joiner, Piece};
use crate::{Codec, Framing, Ordered, Parallelism, bzip2, hadoop};

/// A compressed file being written. It is complete only after [`Writer::finish`].
///
/// Blocks are cut at fixed offsets and compressed apart, so the file depends only on the uncompressed bytes:
/// never on threads, on how writes were cut or on flushes. Once a write fails, all later calls do.
pub struct Writer<W> {
    codec: Codec,
    to: W,
    /// Uncompressed bytes of the block being filled. It is sent off only when a byte of the next arrives.
    block: Vec<u8>,
    pieces: Ordered<io::Result<Piece>>,
    /// Absent until a block is sent off: a file of one block is compressed in one shot.
    joiner: Option<Box<dyn Joiner>>,
    failure: Latch,
}

struct Concatenate;

impl Joiner for Concatenate {}

impl Codec {
    /// Starts a compressed file. Fails with `Unsupported` unless the codec [can write](Codec::can_write).
    ///
    /// Blocks are compressed on the pool of `parallelism`, and the writer must not
    /// be used from a worker of that pool. A file of one block never leaves the calling thread.
    pub fn writer<W: Write>(self, to: W, parallelism: Parallelism) -> io::Result<Writer<W>> {
        if !self.can_write() {
            return Err(self.read_only());
        }
        Ok(Writer {
            codec: self,
            to,
            block: Vec::new(),
            pieces: Ordered::new(parallelism),
            joiner: None,
            failure: Latch::default(),
        })
    }

    /// Uncompressed bytes in a block: enough that starting each without history costs little.
    fn block_size(self) -> usize {
        match self {
            Codec::Gzip | Codec::Deflate => 512 << 10,
            Codec::Bzip2 => bzip2::BLOCK_SIZE,
            Codec::Zstd | Codec::Xz => 1 << 20,
            Codec::Snappy | Codec::Lz4 => 4 * hadoop::BLOCK_SIZE,
        }
    }

    fn piece(self, uncompressed: &[u8]) -> io::Result<Piece> {
        match self {
            Codec::Gzip => Wrapper::Gzip.piece(uncompressed),
            Codec::Deflate => Wrapper::Zlib.piece(uncompressed),
            _ => {
                let mut piece = Piece::default();
                self.compress(Framing::Hadoop, uncompressed, &mut piece.bytes)?;
                Ok(piece)
            }
        }
    }

    fn joiner(self) -> Box<dyn Joiner> {
        match self {
            Codec::Gzip => Box::new(deflate::OneStream::new(Wrapper::Gzip)),
            Codec::Deflate => Box::new(deflate::OneStream::new(Wrapper::Zlib)),
            Codec::Bzip2 => Box::new(bzip2::OneStream::default()),
            _ => Box::new(Concatenate),
        }
    }
}

impl<W: Write> Writer<W> {
    /// Writes the rest of the file and hands back the destination, without flushing it.
    pub fn finish(mut self) -> io::Result<W> {
        self.failure.check()?;
        let Some(mut joiner) = self.joiner else {
            let mut file = Vec::new();
            self.codec.compress(Framing::Hadoop, &self.block, &mut file)?;
            self.to.write_all(&file)?;
            return Ok(self.to);
        };
        let mut oldest = self.pieces.push(move || self.codec.piece(&self.block));
        while let Some(piece) = oldest.take().or_else(|| self.pieces.pop()) {
            self.to.write_all(&joiner.join(piece?))?;
        }
        self.to.write_all(&joiner.trailer())?;
        Ok(self.to)
    }

    fn send_block(&mut self) -> io::Result<()> {
        let codec = self.codec;
        let joiner = match &mut self.joiner {
            Some(joiner) => joiner,
            none => {
                let joiner = none.insert(codec.joiner());
                self.to.write_all(joiner.header())?;
                joiner
            }
        };
        let block = mem::replace(&mut self.block, Vec::with_capacity(codec.block_size()));
        match self.pieces.push(move || codec.piece(&block)) {
            Some(piece) => self.to.write_all(&joiner.join(piece?)),
            None => Ok(()),
        }
    }
}

impl<W: Write> Write for Writer<W> {
    fn write(&mut self, uncompressed: &[u8]) -> io::Result<usize> {
        self.failure.check()?;
        let block_size = self.codec.block_size();
        if self.block.len() == block_size && !uncompressed.is_empty() {
            let sent = self.send_block();
            self.failure.record(sent)?;
        }
        let count = uncompressed.len().min(block_size - self.block.len());
        self.block.extend_from_slice(&uncompressed[..count]);
        Ok(count)
    }

    /// Flushes the destination only, since ending a block early would change the file.
    fn flush(&mut self) -> io::Result<()> {
        self.failure.check()?;
        self.to.flush()
    }
}
