//! Decodes one block, taken out of its stream.

use std::io::{self, Cursor, Read};

use super::format::{HEADER, MAGIC_BITS};
use super::scanner::Scanner;
use super::streams::Streams;
use crate::input::Input;
use crate::members::Decoder;

/// The most uncompressed bytes held for a block. Runs can expand one to 46 MB, and then the rest is decoded
/// as it is read, which for runs is quick.
const MAX_HELD: usize = 2 << 20;
const FIRST_ROOM: usize = 16 << 10;
const MAGIC_LEN: usize = MAGIC_BITS as usize / 8;

/// A block's bits, moved to a byte boundary behind a header so that the library takes them.
///
/// The library gives no output until it has read a block's last symbol. So if the bits up to a mark
/// give output, the block ends there, and if not, the mark is a false one and more bits are needed.
/// The magic at the mark is held back until then; fed afterwards, it lets the library check that
/// nothing else lies between the block and the mark.
pub(super) struct Block {
    /// Dropped when the block is done, since it holds 3.6 MB.
    decoder: Option<Streams>,
    /// Bytes not yet decoded, followed by the magic that is held back.
    pending: Vec<u8>,
    held_back: usize,
    /// The file offset, in bits, of the bytes held back.
    end: u64,
    whole: bool,
    uncompressed: Cursor<Vec<u8>>,
}

impl Block {
    /// The block whose magic is at bit `at`, as yet without any of its bits.
    pub fn new(at: u64) -> Self {
        Block {
            decoder: Some(Streams::default()),
            pending: HEADER.to_vec(),
            held_back: 0,
            end: at,
            whole: false,
            uncompressed: Cursor::default(),
        }
    }

    /// Takes in the bits up to the mark at bit `until`.
    pub fn extend(&mut self, scanner: &mut Scanner<impl Input>, until: u64) -> io::Result<()> {
        self.pending.truncate(self.pending.len() - self.held_back);
        let count = until.saturating_sub(self.end).div_ceil(8);
        scanner.copy(self.end, count as usize, &mut self.pending)?;
        self.end += count * 8;
        let len = self.pending.len();
        scanner.copy(self.end, MAGIC_LEN, &mut self.pending)?;
        self.held_back = self.pending.len() - len;
        Ok(())
    }

    /// Whether `decode` has found the block's end.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// Replaces the uncompressed bytes held with the next ones, if the bits so far give any.
    pub fn decode(&mut self) -> io::Result<()> {
        self.uncompressed.set_position(0);
        let (uncompressed, mut len) = (self.uncompressed.get_mut(), 0);
        while let Some(decoder) = self.decoder.as_mut().filter(|_| len < MAX_HELD) {
            if len == uncompressed.len() {
                uncompressed.resize((len * 2).clamp(FIRST_ROOM, MAX_HELD), 0);
            }
            let fed = self.pending.len() - if self.whole { 0 } else { self.held_back };
            let step = decoder.step(&self.pending[..fed], &mut uncompressed[len..])?;
            self.pending.drain(..step.read);
            len += step.written;
            self.whole |= step.written > 0;
            if step.read == 0 && step.written == 0 {
                self.decoder.take_if(|_| self.whole);
                break;
            }
        }
        uncompressed.truncate(len);
        Ok(())
    }
}

impl Read for Block {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.uncompressed.position() == self.uncompressed.get_ref().len() as u64 {
            self.decode()?;
        }
        self.uncompressed.read(out)
    }
}
