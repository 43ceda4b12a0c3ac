//! Compressed bytes with look-ahead, from a slice or a file.

use std::io::{self, ErrorKind, Read};

use crate::Codec;

/// A small file never needs more buffer than this.
const FIRST_READ: usize = 8 << 10;
/// Reads grow to this size, past which system calls no longer show.
const FULL_READ: usize = 128 << 10;

/// Compressed bytes that can be looked at before they are consumed.
pub(crate) trait Input {
    /// The bytes ahead: at least `min_bytes` of them, unless the input ends first.
    fn peek(&mut self, min_bytes: usize) -> io::Result<&[u8]>;

    /// Consumes and returns `count` bytes that `peek` has shown.
    fn consume(&mut self, count: usize) -> &[u8];

    fn at_end(&mut self) -> io::Result<bool> {
        Ok(self.peek(1)?.is_empty())
    }

    /// Consumes exactly `count` bytes, or fails as `codec` data that is cut short.
    fn bytes(&mut self, codec: Codec, count: usize) -> io::Result<&[u8]> {
        if self.peek(count)?.len() < count {
            return Err(codec.cut_short());
        }
        Ok(self.consume(count))
    }

    /// As `bytes`, for a field of fixed width.
    fn array<const N: usize>(&mut self, codec: Codec) -> io::Result<[u8; N]> {
        Ok(self.bytes(codec, N)?.try_into().expect("N bytes were taken"))
    }

    /// Consumes the rest of the input, which must be zeros such as tape and block devices add.
    fn zero_padding(&mut self, codec: Codec) -> io::Result<()> {
        while let count @ 1.. = self.peek(1)?.len() {
            if self.consume(count).iter().any(|&byte| byte != 0) {
                return Err(codec.trailing_garbage());
            }
        }
        Ok(())
    }
}

impl Input for &[u8] {
    fn peek(&mut self, _: usize) -> io::Result<&[u8]> {
        Ok(self)
    }

    fn consume(&mut self, count: usize) -> &[u8] {
        self.split_off(..count).expect("the bytes were peeked")
    }
}

/// A buffer over a reader. It grows only as bytes arrive, so a false length costs no memory.
pub(crate) struct Buffered<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    exhausted: bool,
}

impl<R: Read> Buffered<R> {
    pub fn new(reader: R) -> Self {
        Buffered { reader, buffer: Vec::new(), start: 0, end: 0, exhausted: false }
    }

    fn refill(&mut self) -> io::Result<()> {
        let size = self.buffer.len();
        if self.end == size {
            self.buffer.copy_within(self.start.., 0);
            (self.start, self.end) = (0, size - self.start);
            if size < FULL_READ || self.end > size / 2 {
                self.buffer.resize(FIRST_READ.max(size * 2), 0);
            }
        }
        match self.reader.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.exhausted = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl<R: Read> Input for Buffered<R> {
    fn peek(&mut self, min_bytes: usize) -> io::Result<&[u8]> {
        while self.end - self.start < min_bytes && !self.exhausted {
            self.refill()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    fn consume(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }
}

impl<R: Read> Read for Buffered<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(1)?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
