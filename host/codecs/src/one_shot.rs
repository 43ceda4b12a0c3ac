//! Whole buffers at once, for formats that compress inside themselves.

use std::cell::Cell;
use std::io::{self, Read};
use std::thread::LocalKey;

use crate::deflate::{Inflater, Wrapper};
use crate::members::{Decoder, Members};
use crate::{Codec, bzip2, hadoop, lz4, snappy, xz, zstd};

/// What surrounds a codec's data inside a container format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Framing {
    /// What Hadoop's codec streams read and write, as in a SequenceFile.
    Hadoop,
    /// A bare deflate stream, snappy block or lz4 block, as in Avro and Parquet. For the other
    /// codecs it is the same as `Hadoop`.
    Raw,
}

// Decoders are kept between calls, except those of gzip, bzip2 and xz, which their libraries cannot reset.
thread_local! {
    static ZLIB: Cell<Option<Inflater>> = const { Cell::new(None) };
    static BARE: Cell<Option<Inflater>> = const { Cell::new(None) };
    static ZSTD: Cell<Option<zstd::Frames>> = const { Cell::new(None) };
}

impl Codec {
    /// Appends the compressed form of `uncompressed` to `out`, working on the calling thread.
    ///
    /// Fails with `Unsupported` unless the codec [can write](Codec::can_write).
    pub fn compress(self, framing: Framing, uncompressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match (self, framing) {
            (Codec::Gzip, _) => Wrapper::Gzip.compress(uncompressed, out),
            (Codec::Deflate, Framing::Hadoop) => Wrapper::Zlib.compress(uncompressed, out),
            (Codec::Deflate, Framing::Raw) => Wrapper::Bare.compress(uncompressed, out),
            (Codec::Bzip2, _) => bzip2::compress(uncompressed, out),
            (Codec::Zstd, _) => zstd::compress(uncompressed, out),
            (Codec::Xz, _) => Err(self.read_only()),
            (Codec::Snappy, Framing::Hadoop) => hadoop::compress(snappy::BLOCK_CODEC, uncompressed, out),
            (Codec::Lz4, Framing::Hadoop) => hadoop::compress(lz4::BLOCK_CODEC, uncompressed, out),
            (Codec::Snappy, Framing::Raw) => snappy::compress(uncompressed, out),
            (Codec::Lz4, Framing::Raw) => lz4::compress(uncompressed, out),
        }
    }

    /// Appends the uncompressed form of `compressed` to `out`, working on the calling thread.
    ///
    /// Fails with `FileTooLarge` if more than `limit` bytes would be appended, having made room for
    /// hardly more than that. No bytes hold no data, and a failure leaves `out` as it was.
    pub fn decompress(self, framing: Framing, compressed: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
        if compressed.is_empty() {
            return Ok(());
        }
        let start = out.len();
        let call = Call { compressed, limit, out };
        match (self, framing) {
            (Codec::Gzip, _) => call.gzip(),
            (Codec::Deflate, Framing::Hadoop) => call.reusing(&ZLIB, || Inflater::new(Wrapper::Zlib)),
            (Codec::Deflate, Framing::Raw) => call.reusing(&BARE, || Inflater::new(Wrapper::Bare)),
            (Codec::Bzip2, _) => call.run(bzip2::Streams::default()).map(drop),
            (Codec::Zstd, _) => call.reusing(&ZSTD, zstd::Frames::new),
            (Codec::Xz, _) => call.run(xz::Streams::default()).map(drop),
            (Codec::Snappy, Framing::Hadoop) => hadoop::decompress(snappy::BLOCK_CODEC, compressed, limit, out),
            (Codec::Lz4, Framing::Hadoop) => hadoop::decompress(lz4::BLOCK_CODEC, compressed, limit, out),
            (Codec::Snappy, Framing::Raw) => snappy::decompress(compressed, limit, out),
            (Codec::Lz4, Framing::Raw) => lz4::decompress(compressed, limit, out),
        }
        .inspect_err(|_| out.truncate(start))
    }
}

/// A call to `decompress` that a streaming decoder serves.
struct Call<'a> {
    compressed: &'a [u8],
    limit: usize,
    out: &'a mut Vec<u8>,
}

impl Call<'_> {
    fn reusing<D: Decoder>(self, kept: &'static LocalKey<Cell<Option<D>>>, new: fn() -> D) -> io::Result<()> {
        kept.set(Some(self.run(kept.take().unwrap_or_else(new))?));
        Ok(())
    }

    /// Tries the usual case, one member with a plain header, on the kept decoder of bare streams.
    /// Anything else, damage included, is left to a new gzip decoder.
    fn gzip(self) -> io::Result<()> {
        let start = self.out.len();
        if let Some((body, trailer)) = Wrapper::gzip_body(self.compressed) {
            let bare = BARE.take().unwrap_or_else(|| Inflater::new(Wrapper::Bare));
            if let Ok(bare) = (Call { compressed: body, limit: self.limit, out: self.out }).run(bare) {
                let is_whole = bare.ended_as_gzip(body, trailer, &self.out[start..]);
                BARE.set(Some(bare));
                if is_whole {
                    return Ok(());
                }
            }
            self.out.truncate(start);
        }
        self.run(Inflater::new(Wrapper::Gzip)).map(drop)
    }

    /// Doubles the room as it fills, up to the one byte past the limit that shows it was passed.
    fn run<D: Decoder>(self, decoder: D) -> io::Result<D> {
        let Call { compressed, limit, out } = self;
        let codec = decoder.codec();
        let mut members = Members::new(compressed, decoder);
        let (start, mut len) = (out.len(), 0);
        while len <= limit {
            if start + len == out.len() {
                let room = (len * 2).max(compressed.len().saturating_mul(4)).max(512);
                out.resize(start + room.min(limit.saturating_add(1)), 0);
            }
            match members.read(&mut out[start + len..])? {
                0 => {
                    out.truncate(start + len);
                    return Ok(members.into_decoder());
                }
                count => len += count,
            }
        }
        Err(codec.too_large(limit))
    }
}
