//! Reads a bzip2 file on every core.
//!
//! Every mark that looks like a block's start is decoded ahead, up to the next mark. The reader then
//! walks the marks in order. It keeps what was decoded for those that the walk lands on, and drops
//! the results, errors included, of those that turn out to lie inside a block.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::block::Block;
use super::format::{CHECKSUM_BITS, CODEC, HEADER, MAGIC_BITS, fold_checksum, is_header};
use super::scanner::{Mark, Scanner};
use crate::input::Input;
use crate::{Ordered, Parallelism};

/// The uncompressed bytes of every stream. All thread counts take this path, so they accept the same files.
pub(crate) struct Reader<I> {
    ahead: Ahead<I>,
    block: Option<Block>,
    place: Place,
    /// The checksum of the current stream's blocks so far.
    checksum: u32,
}

#[derive(Clone, Copy)]
enum Place {
    /// A stream may start at this byte.
    Between(u64),
    /// A block or an end mark must start at this bit.
    Inside(u64),
    End,
}

impl<I: Input> Reader<I> {
    pub fn new(input: I, parallelism: Parallelism) -> Self {
        let ahead = Ahead {
            scanner: Scanner::new(input),
            jobs: Ordered::new(parallelism),
            unsent: None,
            sent: VecDeque::new(),
        };
        Reader { ahead, block: None, place: Place::Between(0), checksum: 0 }
    }

    fn enter_stream(&mut self, offset: u64) -> io::Result<Place> {
        let input = self.ahead.scanner.release(offset)?;
        match input.peek(HEADER.len())? {
            [] => Ok(Place::End),
            head if is_header(head) => Ok(Place::Inside((offset + HEADER.len() as u64) * 8)),
            _ if offset == 0 => Err(CODEC.wrong_header()),
            _ => input.zero_padding(CODEC).map(|()| Place::End),
        }
    }

    /// Takes the block or end mark at bit `at`.
    fn advance(&mut self, at: u64) -> io::Result<Place> {
        let (mark, decoded) = loop {
            match self.ahead.next()? {
                // A stream's checksum can be part of a false magic.
                (mark, _) if mark.at < at => {}
                (mark, decoded) if mark.at == at => break (mark, decoded),
                _ => return Err(CODEC.corrupt("a stream does not start with a block")),
            }
        };
        if !mark.is_block {
            let end = (at + MAGIC_BITS + CHECKSUM_BITS).div_ceil(8);
            self.ahead.scanner.release(end)?;
            if std::mem::take(&mut self.checksum) != mark.checksum {
                return Err(CODEC.corrupt("a stream's checksum is wrong"));
            }
            return Ok(Place::Between(end));
        }
        let mut block = decoded.ok_or_else(|| self.ahead.no_mark())??;
        let mut end = self.ahead.upcoming()?;
        while !block.is_whole() {
            self.ahead.scanner.release(end / 8)?;
            self.ahead.next()?;
            end = self.ahead.upcoming()?;
            block.extend(&mut self.ahead.scanner, end)?;
            block.decode()?;
        }
        self.ahead.scanner.release(end / 8)?;
        self.checksum = fold_checksum(self.checksum, mark.checksum);
        self.block = Some(block);
        Ok(Place::Inside(end))
    }
}

impl<I: Input> Read for Reader<I> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !out.is_empty() {
            if let Some(block) = &mut self.block {
                match block.read(out)? {
                    0 => self.block = None,
                    count => return Ok(count),
                }
            }
            self.place = match self.place {
                Place::Between(offset) => self.enter_stream(offset)?,
                Place::Inside(at) => self.advance(at)?,
                Place::End => break,
            };
        }
        Ok(0)
    }
}

/// What came of decoding from one mark to the next. `None` for an end mark and for the last mark.
type Decoded = Option<io::Result<Block>>;

/// The marks ahead of the reader, with one job in flight for each but the latest.
struct Ahead<I> {
    scanner: Scanner<I>,
    jobs: Ordered<Decoded>,
    /// The marks of the jobs in flight.
    sent: VecDeque<Mark>,
    /// The latest mark, whose job waits for the next to be found.
    unsent: Option<Mark>,
}

impl<I: Input> Ahead<I> {
    /// Fills the window of jobs and takes the oldest mark.
    fn next(&mut self) -> io::Result<(Mark, Decoded)> {
        let decoded = loop {
            let Some(found) = self.scanner.next_mark()? else {
                break self.jobs.pop();
            };
            let Some(mark) = self.unsent.replace(found) else {
                continue;
            };
            let mut block = mark.is_block.then(|| Block::new(mark.at));
            if let Some(block) = &mut block {
                block.extend(&mut self.scanner, found.at)?;
            }
            self.sent.push_back(mark);
            let job = move || block.map(|mut block| block.decode().map(|()| block));
            if let oldest @ Some(_) = self.jobs.push(job) {
                break oldest;
            }
        };
        let mark = self.sent.pop_front().or_else(|| self.unsent.take());
        Ok((mark.ok_or_else(|| self.no_mark())?, decoded.flatten()))
    }

    /// The bit offset of the mark that `next` will take.
    fn upcoming(&self) -> io::Result<u64> {
        let mark = self.sent.front().or(self.unsent.as_ref());
        Ok(mark.ok_or_else(|| self.no_mark())?.at)
    }

    fn no_mark(&self) -> io::Error {
        if self.scanner.gave_up() { CODEC.corrupt("a block has no end") } else { CODEC.cut_short() }
    }
}
