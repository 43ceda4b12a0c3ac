//! Zstandard frames.

use std::cell::RefCell;
use std::io::{self, Cursor};

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use crate::Codec;
use crate::members::{Decoder, Step, agrees};

/// On log text this is 1.3 times as fast as Hadoop's default of 3, and 6% larger.
const LEVEL: i32 = 1;
/// 128 MiB, which is also as far as the `zstd` program goes unasked.
const MAX_WINDOW_LOG: u32 = 27;
const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
}

/// Appends one frame, with its length and checksum.
pub(crate) fn compress(uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    out.reserve(zstd_safe::compress_bound(uncompressed.len()));
    let end = out.len() as u64;
    let mut tail = Cursor::new(out);
    tail.set_position(end);
    COMPRESSOR
        .with_borrow_mut(|context| {
            context.set_parameter(CParameter::CompressionLevel(LEVEL))?;
            context.set_parameter(CParameter::ChecksumFlag(true))?;
            context.compress2(&mut tail, uncompressed).map(drop)
        })
        .map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))
}

/// Whether `head` can start a skippable frame, which zstd and lz4 define alike.
pub(crate) fn is_skippable(head: &[u8]) -> bool {
    matches!(head, [0x50..=0x5f, rest @ ..] if agrees(rest, &[0x2a, 0x4d, 0x18]))
}

/// Decodes frames, skippable ones included.
pub(crate) struct Frames(DCtx<'static>);

impl Frames {
    pub fn new() -> Self {
        Frames(DCtx::create())
    }
}

impl Decoder for Frames {
    fn codec(&self) -> Codec {
        Codec::Zstd
    }

    fn recognises(&self, head: &[u8]) -> bool {
        agrees(head, &MAGIC) || is_skippable(head)
    }

    fn start(&mut self) -> io::Result<()> {
        self.0.reset(ResetDirective::SessionOnly).map_err(explain)?;
        self.0.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG)).map_err(explain)?;
        Ok(())
    }

    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<Step> {
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
        let wanted = self.0.decompress_stream(&mut out, &mut input).map_err(explain)?;
        Ok(Step { read: input.pos(), written: out.pos(), ended: wanted == 0 })
    }
}

fn explain(code: zstd_safe::ErrorCode) -> io::Error {
    use zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge as WINDOW;
    // The library returns its error codes negated.
    if code.wrapping_neg() == WINDOW as usize {
        return Codec::Zstd.needs_memory("a window", 1 << MAX_WINDOW_LOG);
    }
    Codec::Zstd.corrupt(zstd_safe::get_error_name(code).to_lowercase())
}
