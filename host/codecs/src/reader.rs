//! Opens a compressed file for reading.

use std::io::{self, Read};

use crate::deflate::{Inflater, Wrapper};
use crate::error::Latch;
use crate::input::Buffered;
use crate::members::Members;
use crate::{Codec, Parallelism, bzip2, lz4, snappy, xz, zstd};

impl Codec {
    /// Streams the uncompressed bytes of every member, stream and frame. An empty file holds no data.
    ///
    /// `compressed` is buffered here. Uncompressed bytes are decoded straight into the caller's buffer where
    /// the codec allows, so large reads are the fast ones. Once a read fails, all later ones do.
    ///
    /// bzip2 decodes blocks on the pool of `parallelism`, and the reader must not
    /// be used from a worker of that pool.
    pub fn reader(
        self,
        compressed: impl Read + Send + 'static,
        parallelism: Parallelism,
    ) -> io::Result<Box<dyn Read + Send>> {
        let input = Buffered::new(compressed);
        let uncompressed: Box<dyn Read + Send> = match self {
            Codec::Gzip => Box::new(Members::new(input, Inflater::new(Wrapper::Gzip))),
            Codec::Deflate => Box::new(Members::new(input, Inflater::new(Wrapper::Zlib))),
            Codec::Bzip2 => Box::new(bzip2::Reader::new(input, parallelism)),
            Codec::Zstd => Box::new(Members::new(input, zstd::Frames::new())),
            Codec::Xz => Box::new(Members::new(input, xz::Streams::default())),
            Codec::Snappy => snappy::open(input)?,
            Codec::Lz4 => lz4::open(input)?,
        };
        Ok(Box::new(Latched { uncompressed, failure: Latch::default() }))
    }
}

/// Keeps a decoder from being called again in the state that a failure left it in.
struct Latched {
    uncompressed: Box<dyn Read + Send>,
    failure: Latch,
}

impl Read for Latched {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.failure.check()?;
        self.failure.record(self.uncompressed.read(out))
    }
}
