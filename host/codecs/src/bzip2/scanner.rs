//! Finds every magic in a bzip2 file, true or not, and keeps the bytes around them.

use std::io;

use super::bits::{field, realign};
use super::format::{BLOCK_MAGIC, CHECKSUM_BITS, END_MAGIC, MAGIC_BITS};
use crate::input::Input;

/// No block is longer: 900,000 symbols of 20 bits take 2.25 MB, and their tables little more.
const MAX_BLOCK_BYTES: u64 = 3 << 20;
/// Bytes kept in hand after a magic's first: enough for it, its checksum and a following header.
const LOOK_AHEAD: usize = 16;

/// For each value of a byte, bit `n` says whether a magic could start `n` bits into the byte before.
const SHIFTS: [u8; 256] = {
    let mut shifts = [0; 256];
    let mut shift = 0;
    while shift < 8 {
        shifts[(BLOCK_MAGIC >> (32 + shift)) as u8 as usize] |= 1 << shift;
        shifts[(END_MAGIC >> (32 + shift)) as u8 as usize] |= 1 << shift;
        shift += 1;
    }
    shifts
};

/// A place where a magic appears, perhaps by chance inside a block.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    /// The offset in the file, in bits.
    pub at: u64,
    /// Whether the magic is a block's rather than an end mark's.
    pub is_block: bool,
    pub checksum: u32,
}

/// A window on the file that starts at the oldest byte not yet released.
pub(super) struct Scanner<I> {
    input: I,
    /// The file offset of the window's first byte.
    base: u64,
    /// The file offset of the first byte not yet searched.
    searched: u64,
    /// The file offset past which the search gives up.
    horizon: u64,
}

impl<I: Input> Scanner<I> {
    pub fn new(input: I) -> Self {
        Scanner { input, base: 0, searched: 0, horizon: MAX_BLOCK_BYTES }
    }

    /// The next mark, or `None` if the file ends or goes on for longer than a block without one.
    pub fn next_mark(&mut self) -> io::Result<Option<Mark>> {
        while self.searched < self.horizon {
            let from = (self.searched - self.base) as usize;
            let window = self.input.peek(from + LOOK_AHEAD + 1)?;
            let to = match window.len() - from {
                0 => break,
                1..=LOOK_AHEAD => window.len(),
                _ => (window.len() - LOOK_AHEAD).min((self.horizon - self.base) as usize),
            };
            if let Some(mark) = (from..to).find_map(|byte| mark_in(window, byte)) {
                let at = self.base * 8 + mark.at;
                self.searched = at / 8 + 1;
                self.horizon = self.searched + MAX_BLOCK_BYTES;
                return Ok(Some(Mark { at, ..mark }));
            }
            self.searched = self.base + to as u64;
        }
        Ok(None)
    }

    /// Whether `next_mark` gave up before the end of the file.
    pub fn gave_up(&self) -> bool {
        self.searched >= self.horizon
    }

    /// Appends the `count` bytes from bit `at` on, or those of them that are in the window.
    pub fn copy(&mut self, at: u64, count: usize, out: &mut Vec<u8>) -> io::Result<()> {
        if let Some(at) = at.checked_sub(self.base * 8) {
            realign(self.input.peek(0)?, at, count, out);
        }
        Ok(())
    }

    /// Drops the bytes before `offset`, and returns the input, which now starts there. A file that
    /// ends sooner is cut short.
    pub fn release(&mut self, offset: u64) -> io::Result<&mut I> {
        self.input.bytes(super::format::CODEC, (offset - self.base) as usize)?;
        self.base = offset;
        self.searched = self.searched.max(offset);
        Ok(&mut self.input)
    }
}

/// The mark that starts in `window[byte]`. Magics do not overlap closely enough for there to be two.
fn mark_in(window: &[u8], byte: usize) -> Option<Mark> {
    let mut shifts = SHIFTS[usize::from(*window.get(byte + 1)?)];
    while shifts != 0 {
        let at = byte as u64 * 8 + u64::from(shifts.trailing_zeros());
        let magic = field(window, at, MAGIC_BITS);
        if magic == BLOCK_MAGIC || magic == END_MAGIC {
            let checksum = field(window, at + MAGIC_BITS, CHECKSUM_BITS) as u32;
            return Some(Mark { at, is_block: magic == BLOCK_MAGIC, checksum });
        }
        shifts &= shifts - 1;
    }
    None
}
