//! What the `lz4` program writes: standard, legacy and skippable frames, in any sequence.

use std::io::{self, BufRead, ErrorKind, Read};

use lz4_flex::frame::{Error, FrameDecoder};

use crate::Codec;
use crate::input::{Buffered, Input};
use crate::zstd::is_skippable;

const CODEC: Codec = Codec::Lz4;
const STANDARD_MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const LEGACY_MAGIC: [u8; 4] = [0x02, 0x21, 0x4c, 0x18];
const MAX_SKIP_BYTES: usize = 64 << 10;

/// Whether `head` starts with the magic of any kind of frame. As a block length, each magic would be too large.
pub(super) fn is_magic(head: &[u8]) -> bool {
    head.first_chunk().is_some_and(|magic| [STANDARD_MAGIC, LEGACY_MAGIC].contains(magic) || is_skippable(magic))
}

/// Chains `lz4_flex`'s decoder over frames. By itself it stops at the end of each, and rejects skippable ones.
pub(super) struct FrameReader<R: Read> {
    /// `None` only while it is being replaced.
    decoder: Option<FrameDecoder<Buffered<R>>>,
    /// Decoded bytes that have not been read. At 0, the input is at a block boundary.
    buffered_bytes: usize,
    is_legacy_frame: bool,
}

impl<R: Read> FrameReader<R> {
    pub fn new(input: Buffered<R>) -> Self {
        Self { decoder: Some(FrameDecoder::new(input)), buffered_bytes: 0, is_legacy_frame: false }
    }

    fn get_decoder(&mut self) -> &mut FrameDecoder<Buffered<R>> {
        self.decoder.as_mut().expect("the decoder is present")
    }

    /// Consumes the frames that hold no data, and prepares the decoder for the next frame if one starts here.
    fn start_frame(&mut self) -> io::Result<()> {
        while is_magic(self.get_decoder().get_mut().peek(4)?) {
            // A legacy frame has no end mark, so the decoder would read the next magic as a block length.
            if std::mem::take(&mut self.is_legacy_frame) {
                self.decoder = self.decoder.take().map(|decoder| FrameDecoder::new(decoder.into_inner()));
            }
            let input = self.get_decoder().get_mut();
            let (magic, rest) = input.peek(8)?.split_at(4);
            if magic == LEGACY_MAGIC && is_magic(rest) {
                input.consume(4);
            } else if is_skippable(magic) {
                input.consume(4);
                let mut remaining_bytes = u32::from_le_bytes(input.array(CODEC)?) as usize;
                while remaining_bytes > 0 {
                    remaining_bytes -= Input::bytes(input, CODEC, remaining_bytes.min(MAX_SKIP_BYTES))?.len();
                }
            } else {
                self.is_legacy_frame = magic == LEGACY_MAGIC;
                break;
            }
        }
        Ok(())
    }
}

impl<R: Read> Read for FrameReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.buffered_bytes == 0 {
            self.start_frame()?;
            let is_at_end = self.get_decoder().get_mut().at_end()?;
            // At the end of the input, this fails if a frame is incomplete.
            self.buffered_bytes = self.get_decoder().fill_buf().map_err(convert_error)?.len();
            if is_at_end {
                return Ok(0);
            }
        }
        let byte_count = self.get_decoder().read(out)?;
        self.buffered_bytes -= byte_count;
        Ok(byte_count)
    }
}

fn convert_error(error: io::Error) -> io::Error {
    match error.downcast() {
        Ok(Error::WrongMagicNumber) => CODEC.trailing_garbage(),
        Ok(error) => CODEC.corrupt(error),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => CODEC.cut_short(),
        Err(error) => error,
    }
}
