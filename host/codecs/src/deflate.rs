//! Deflate in its three wrappers: gzip, zlib and none.

use std::cell::RefCell;
use std::io;
use std::thread::LocalKey;

use flate2::{Decompress, FlushDecompress, Status};
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::crc32::{crc32, crc32_combine};
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use crate::Codec;
use crate::joiner::{Joiner, Piece};
use crate::members::{Decoder, Step, agrees};

/// The fastest level that fits Huffman codes to the data. On log text it is 2.3 times as fast as
/// the usual level 6 and a tenth larger; level 1, with its fixed codes, is two fifths larger.
const LEVEL: i32 = 2;
/// Up to this many bytes are written with fixed codes, since fitting codes takes most of the time.
/// At 100 bytes of prose that is 3 times as fast and an eighth larger; at 250 it would be a quarter larger.
const TINY: usize = 128;
const WINDOW_BITS: u8 = 15;
/// No name and no time, as Hadoop writes it.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0];
/// The header that Hadoop writes. The level it names is only a hint, which no reader uses.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

thread_local! {
    static DEFLATER: RefCell<Deflate> = create_deflater(LEVEL, Strategy::Default);
    static TINY_DEFLATER: RefCell<Deflate> = create_deflater(1, Strategy::Default);
    static HUFFMAN_DEFLATER: RefCell<Deflate> = create_deflater(LEVEL, Strategy::HuffmanOnly);
}

fn create_deflater(level: i32, strategy: Strategy) -> RefCell<Deflate> {
    let window_bits = -i32::from(WINDOW_BITS);
    RefCell::new(Deflate::new_with_config(DeflateConfig { level, strategy, window_bits, ..DeflateConfig::default() }))
}

/// What surrounds a deflate stream.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrapper {
    Gzip,
    Zlib,
    Bare,
}

impl Wrapper {
    /// Appends one whole stream.
    pub fn compress(self, uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        out.extend_from_slice(self.header());
        deflate(
            if uncompressed.len() <= TINY { &TINY_DEFLATER } else { &DEFLATER },
            uncompressed,
            DeflateFlush::Finish,
            out,
        )?;
        self.trailer(self.checksum(uncompressed), uncompressed.len() as u64, out);
        Ok(())
    }

    /// Compresses a stretch of a longer stream. A sync flush ends it on a byte boundary.
    pub fn piece(self, uncompressed: &[u8]) -> io::Result<Piece> {
        let mut bytes = Vec::new();
        deflate(select_deflater(uncompressed)?, uncompressed, DeflateFlush::SyncFlush, &mut bytes)?;
        Ok(Piece { bytes, uncompressed_len: uncompressed.len() as u64, checksum: self.checksum(uncompressed) })
    }

    /// What lies between the header and the trailer, if `compressed` is one gzip member whose header
    /// has no optional fields. Only [`Inflater::ended_as_gzip`] can tell that it was.
    pub fn gzip_body(compressed: &[u8]) -> Option<(&[u8], &[u8; 8])> {
        compressed.get(GZIP_HEADER.len()..).filter(|_| compressed[..4] == GZIP_HEADER[..4])?.split_last_chunk()
    }

    fn header(self) -> &'static [u8] {
        match self {
            Wrapper::Gzip => &GZIP_HEADER,
            Wrapper::Zlib => &ZLIB_HEADER,
            Wrapper::Bare => &[],
        }
    }

    fn checksum(self, uncompressed: &[u8]) -> u32 {
        match self {
            Wrapper::Gzip => crc32(0, uncompressed),
            Wrapper::Zlib => adler32(1, uncompressed),
            Wrapper::Bare => 0,
        }
    }

    fn trailer(self, checksum: u32, uncompressed_len: u64, out: &mut Vec<u8>) {
        match self {
            Wrapper::Gzip => out.extend(gzip_trailer(checksum, uncompressed_len)),
            Wrapper::Zlib => out.extend(checksum.to_be_bytes()),
            Wrapper::Bare => {}
        }
    }
}

/// gzip keeps the length modulo 2^32.
fn gzip_trailer(checksum: u32, uncompressed_len: u64) -> [u8; 8] {
    (uncompressed_len << 32 | u64::from(checksum)).to_le_bytes()
}

type Deflater = &'static LocalKey<RefCell<Deflate>>;

/// Selects Huffman-only coding unless matches make samples of `uncompressed` at least 5% smaller. On keys, hashes and other
/// random text they do not, and searching for them takes most of the time.
fn select_deflater(uncompressed: &[u8]) -> io::Result<Deflater> {
    const SAMPLE_BYTES: usize = 12 << 10;
    if uncompressed.len() < 16 * SAMPLE_BYTES {
        return Ok(&DEFLATER);
    }
    let sample = [1, 3].map(|quarter| &uncompressed[uncompressed.len() / 4 * quarter..][..SAMPLE_BYTES]).concat();
    let measure_size = |deflater| {
        let mut compressed = Vec::new();
        deflate(deflater, &sample, DeflateFlush::SyncFlush, &mut compressed).map(|()| compressed.len())
    };
    let has_matches = measure_size(&DEFLATER)? * 20 <= measure_size(&HUFFMAN_DEFLATER)? * 19;
    Ok(if has_matches { &DEFLATER } else { &HUFFMAN_DEFLATER })
}

fn deflate(deflater: Deflater, uncompressed: &[u8], flush: DeflateFlush, out: &mut Vec<u8>) -> io::Result<()> {
    // The library counts one call's bytes in 32 bits.
    const MAX_BYTES_PER_CALL: usize = 1 << 30;
    deflater.with_borrow_mut(|deflater| {
        deflater.reset();
        let start = out.len();
        let mut rest = uncompressed;
        loop {
            let part = &rest[..rest.len().min(MAX_BYTES_PER_CALL)];
            rest = &rest[part.len()..];
            // With capacity for the worst case and a flush marker, one call takes the whole part.
            let offset = out.len();
            out.resize(offset + zlib_rs::compress_bound(part.len()) + 16, 0);
            let mode = if rest.is_empty() { flush } else { DeflateFlush::SyncFlush };
            deflater.compress(part, &mut out[offset..], mode).map_err(|error| io::Error::other(error.as_str()))?;
            let end = start + deflater.total_out() as usize;
            if end == out.len() {
                return Err(io::Error::other("deflate overran its own bound"));
            }
            out.truncate(end);
            if rest.is_empty() {
                return Ok(());
            }
        }
    })
}

/// Joins pieces into one stream with one checksum, since some readers stop after the first member.
pub(crate) struct OneStream {
    wrapper: Wrapper,
    checksum: u32,
    uncompressed_len: u64,
}

impl OneStream {
    pub fn new(wrapper: Wrapper) -> Self {
        OneStream { wrapper, checksum: wrapper.checksum(&[]), uncompressed_len: 0 }
    }
}

impl Joiner for OneStream {
    fn header(&self) -> &'static [u8] {
        self.wrapper.header()
    }

    fn join(&mut self, piece: Piece) -> Vec<u8> {
        self.checksum = match self.wrapper {
            Wrapper::Gzip => crc32_combine(self.checksum, piece.checksum, piece.uncompressed_len),
            Wrapper::Zlib => adler32_combine(self.checksum, piece.checksum, piece.uncompressed_len),
            Wrapper::Bare => 0,
        };
        self.uncompressed_len += piece.uncompressed_len;
        piece.bytes
    }

    fn trailer(&mut self) -> Vec<u8> {
        let mut bytes = EMPTY_LAST_BLOCK.to_vec();
        self.wrapper.trailer(self.checksum, self.uncompressed_len, &mut bytes);
        bytes
    }
}

/// Decodes deflate streams and checks their wrappers.
pub(crate) struct Inflater {
    wrapper: Wrapper,
    state: Decompress,
}

impl Inflater {
    pub fn new(wrapper: Wrapper) -> Self {
        let state = match wrapper {
            Wrapper::Gzip => Decompress::new_gzip(WINDOW_BITS),
            _ => Decompress::new(wrapper == Wrapper::Zlib),
        };
        Inflater { wrapper, state }
    }

    /// Whether the bare stream just decoded into `uncompressed` was all of `body`, and agrees with `trailer`.
    pub fn ended_as_gzip(&self, body: &[u8], trailer: &[u8; 8], uncompressed: &[u8]) -> bool {
        !body.is_empty()
            && self.state.total_in() == body.len() as u64
            && gzip_trailer(crc32(0, uncompressed), uncompressed.len() as u64) == *trailer
    }
}

impl Decoder for Inflater {
    fn codec(&self) -> Codec {
        if self.wrapper == Wrapper::Gzip { Codec::Gzip } else { Codec::Deflate }
    }

    fn recognises(&self, head: &[u8]) -> bool {
        match self.wrapper {
            Wrapper::Gzip => agrees(head, &GZIP_HEADER[..2]),
            Wrapper::Zlib => head[0] & 0x8f == 8,
            Wrapper::Bare => true,
        }
    }

    fn start(&mut self) -> io::Result<()> {
        match self.wrapper {
            // `Decompress::reset` cannot return to gzip.
            Wrapper::Gzip if self.state.total_in() > 0 => *self = Inflater::new(Wrapper::Gzip),
            Wrapper::Gzip => {}
            wrapper => self.state.reset(wrapper == Wrapper::Zlib),
        }
        Ok(())
    }

    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<Step> {
        let (read, written) = (self.state.total_in(), self.state.total_out());
        let status = self
            .state
            .decompress(input, out, FlushDecompress::None)
            .map_err(|error| self.codec().corrupt(error.message().unwrap_or("it does not decode")))?;
        Ok(Step {
            read: (self.state.total_in() - read) as usize,
            written: (self.state.total_out() - written) as usize,
            ended: status == Status::StreamEnd,
        })
    }

    /// Avro's Python writers leave part of a zlib checksum after each bare stream.
    fn stops_after_one(&self) -> bool {
        self.wrapper == Wrapper::Bare
    }
}
