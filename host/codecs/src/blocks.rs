//! Reads the framings of snappy and lz4, whose chunks are each decoded whole.

use std::io::{self, Cursor, ErrorKind, Read};

use crate::Codec;
use crate::input::Input;

/// The most that a file's chunk may hold, compressed or uncompressed: 256 times Hadoop's default buffer.
pub(crate) const MAX_CHUNK: usize = 64 << 20;

/// The state of a walk through one framing.
pub(crate) trait Chunks {
    /// Takes one step, appending a chunk's uncompressed bytes if it met one. Returns false at the end.
    fn next(&mut self, input: &mut impl Input, out: &mut Vec<u8>) -> io::Result<bool>;
}

/// Consumes a compressed chunk of a length that the file states.
pub(crate) fn chunk(input: &mut impl Input, codec: Codec, len: u32) -> io::Result<&[u8]> {
    if len as usize > MAX_CHUNK {
        return Err(codec.needs_memory("a chunk", MAX_CHUNK));
    }
    input.bytes(codec, len as usize)
}

/// Rewords a chunk's passing of a limit that the framing set, which no caller can raise.
pub(crate) fn overflow_as(reworded: impl FnOnce() -> io::Error) -> impl FnOnce(io::Error) -> io::Error {
    |error| if error.kind() == ErrorKind::FileTooLarge { reworded() } else { error }
}

/// The uncompressed bytes of all chunks.
pub(crate) struct Blocks<I, C> {
    input: I,
    chunks: C,
    uncompressed: Cursor<Vec<u8>>,
}

impl<I, C> Blocks<I, C> {
    pub fn new(input: I, chunks: C) -> Self {
        Blocks { input, chunks, uncompressed: Cursor::default() }
    }
}

impl<I: Input, C: Chunks> Read for Blocks<I, C> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.uncompressed.position() == self.uncompressed.get_ref().len() as u64 {
            self.uncompressed.set_position(0);
            self.uncompressed.get_mut().clear();
            if !self.chunks.next(&mut self.input, self.uncompressed.get_mut())? {
                break;
            }
        }
        self.uncompressed.read(out)
    }
}
