//! Drives a streaming decoder through every member of a file: gzip's members, zstd's frames and
//! the streams of zlib, bzip2 and xz.

use std::io::{self, Read};

use crate::Codec;
use crate::input::Input;

/// Enough of a member's first bytes for any decoder to recognise it.
const MAGIC_LEN: usize = 6;

/// A library's decoder for one member at a time.
pub(crate) trait Decoder {
    fn codec(&self) -> Codec;

    /// Whether a member can start with `head`, which is short only at the end of the input.
    fn recognises(&self, head: &[u8]) -> bool;

    /// Gets ready for a member, whatever came before.
    fn start(&mut self) -> io::Result<()>;

    /// Decodes what it can. `input` is empty only at its end, and `out` never is.
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<Step>;

    /// Whether anything after the first member is ignored.
    fn stops_after_one(&self) -> bool {
        false
    }
}

/// What one call to a decoder did.
pub(crate) struct Step {
    pub read: usize,
    pub written: usize,
    /// The member is complete, and all of it has been written.
    pub ended: bool,
}

/// Whether `head` and `magic` agree as far as both go.
pub(crate) fn agrees(head: &[u8], magic: &[u8]) -> bool {
    head.iter().zip(magic).all(|(a, b)| a == b)
}

/// The uncompressed bytes of all members, decoded straight into the caller's buffer.
pub(crate) struct Members<I, D> {
    input: I,
    decoder: D,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Start,
    Inside,
    Between,
}

impl<I: Input, D: Decoder> Members<I, D> {
    pub fn new(input: I, decoder: D) -> Self {
        Members { input, decoder, state: State::Start }
    }

    pub fn into_decoder(self) -> D {
        self.decoder
    }

    /// Starts the next member, if there is one.
    fn enter(&mut self) -> io::Result<bool> {
        let codec = self.decoder.codec();
        let head = self.input.peek(MAGIC_LEN)?;
        if head.is_empty() || self.state == State::Between && self.decoder.stops_after_one() {
            return Ok(false);
        }
        if !self.decoder.recognises(head) {
            return match self.state {
                State::Start => Err(codec.wrong_header()),
                _ => self.input.zero_padding(codec).map(|()| false),
            };
        }
        self.decoder.start()?;
        self.state = State::Inside;
        Ok(true)
    }
}

impl<I: Input, D: Decoder> Read for Members<I, D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !out.is_empty() && (self.state == State::Inside || self.enter()?) {
            let step = self.decoder.step(self.input.peek(1)?, out)?;
            self.input.consume(step.read);
            if step.ended {
                self.state = State::Between;
            }
            if step.written > 0 {
                return Ok(step.written);
            }
            if step.read == 0 && !step.ended {
                return Err(self.decoder.codec().cut_short());
            }
        }
        Ok(0)
    }
}
