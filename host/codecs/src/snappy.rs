//! Snappy blocks, and the framings of them other than Hadoop's.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};

use snap::raw;
use snap::read::FrameDecoder;

use crate::Codec;
use crate::blocks::{Blocks, Chunks, MAX_CHUNK, chunk, overflow_as};
use crate::hadoop::{BlockCodec, HadoopBlocks};
use crate::input::{Buffered, Input};

const CODEC: Codec = Codec::Snappy;
pub(crate) const BLOCK_CODEC: BlockCodec = BlockCodec { codec: CODEC, compress, decompress };
const FRAME_MAGIC: &[u8] = b"\xff\x06\0\0sNaPpY";
const JAVA_MAGIC: &[u8] = b"\x82SNAPPY\0";
/// The magic and two version numbers.
const JAVA_HEADER_LEN: usize = 16;
/// The densest element is a copy of 64 bytes written in 3.
const MAX_RATIO: usize = 22;

thread_local! {
    static ENCODER: RefCell<raw::Encoder> = RefCell::new(raw::Encoder::new());
}

/// Appends one bare block.
pub(crate) fn compress(uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    out.resize(start + raw::max_compress_len(uncompressed.len()), 0);
    let len = ENCODER.with_borrow_mut(|encoder| encoder.compress(uncompressed, &mut out[start..]))?;
    out.truncate(start + len);
    Ok(())
}

/// Appends the uncompressed bytes of one bare block.
pub(crate) fn decompress(block: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
    let len = raw::decompress_len(block).map_err(corrupt)?;
    if len / MAX_RATIO > block.len() {
        return Err(CODEC.corrupt("a chunk states more bytes than it can hold"));
    }
    if len > limit {
        return Err(CODEC.too_large(limit));
    }
    let start = out.len();
    out.resize(start + len, 0);
    raw::Decoder::new().decompress(block, &mut out[start..]).map_err(corrupt)?;
    Ok(())
}

fn corrupt(error: snap::Error) -> io::Error {
    CODEC.corrupt(error.to_string().trim_start_matches("snappy: "))
}

/// Opens a file in whichever framing its first bytes show.
pub(crate) fn open(mut input: Buffered<impl Read + Send + 'static>) -> io::Result<Box<dyn Read + Send>> {
    let head = input.peek(FRAME_MAGIC.len())?;
    Ok(if head.starts_with(FRAME_MAGIC) {
        Box::new(Frames(FrameDecoder::new(input)))
    } else if head.starts_with(JAVA_MAGIC) {
        Box::new(Blocks::new(input, JavaStream))
    } else {
        Box::new(Blocks::new(input, HadoopBlocks::new(BLOCK_CODEC)))
    })
}

/// The standard frame format, with the library's errors in this crate's words.
struct Frames<R: Read>(FrameDecoder<R>);

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).map_err(|error| match error.downcast() {
            Ok(error) => corrupt(error),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => CODEC.cut_short(),
            Err(error) => error,
        })
    }
}

/// snappy-java's `SnappyOutputStream`: a header, then chunks that each follow a big-endian length.
struct JavaStream;

impl Chunks for JavaStream {
    fn next(&mut self, input: &mut impl Input, out: &mut Vec<u8>) -> io::Result<bool> {
        match input.peek(JAVA_MAGIC.len())? {
            [] => return Ok(false),
            // Joined files repeat the header.
            head if head.starts_with(JAVA_MAGIC) => {
                input.bytes(CODEC, JAVA_HEADER_LEN)?;
            }
            _ => {
                let len = u32::from_be_bytes(input.array(CODEC)?);
                decompress(chunk(input, CODEC, len)?, MAX_CHUNK, out)
                    .map_err(overflow_as(|| CODEC.needs_memory("a chunk", MAX_CHUNK)))?;
            }
        }
        Ok(true)
    }
}
