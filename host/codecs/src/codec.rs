//! The codecs and their names.

use std::io::{self, ErrorKind};

/// Extensions of codecs that cannot be read. Taking such a file for uncompressed data would give nonsense.
const UNREADABLE: [&str; 6] = [".lzo", ".lzo_deflate", ".br", ".Z", ".lzma", ".lz"];

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Codec {
    /// gzip members, as Hadoop's `GzipCodec`.
    Gzip,
    /// zlib streams, as Hadoop's `DefaultCodec` and `DeflateCodec`.
    Deflate,
    /// bzip2 streams, as Hadoop's `BZip2Codec`.
    Bzip2,
    /// Zstandard frames, as Hadoop's `ZStandardCodec`.
    Zstd,
    /// xz streams, which are only read.
    Xz,
    /// Written as Hadoop's `SnappyCodec`; snappy-java's stream and the standard frame are read too.
    Snappy,
    /// Written as Hadoop's `Lz4Codec`; the standard, legacy and lz4-java framings are read too.
    Lz4,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Codec; 7] =
        [Codec::Gzip, Codec::Deflate, Codec::Bzip2, Codec::Zstd, Codec::Xz, Codec::Snappy, Codec::Lz4];

    /// The codec's name in a job file.
    pub fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Deflate => "deflate",
            Codec::Bzip2 => "bzip2",
            Codec::Zstd => "zstd",
            Codec::Xz => "xz",
            Codec::Snappy => "snappy",
            Codec::Lz4 => "lz4",
        }
    }

    /// The codec with exactly this [name](Codec::name).
    pub fn from_name(name: &str) -> Option<Codec> {
        Codec::ALL.into_iter().find(|codec| codec.name() == name)
    }

    /// The extension of the codec's files, with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Codec::Gzip => ".gz",
            Codec::Deflate => ".deflate",
            Codec::Bzip2 => ".bz2",
            Codec::Zstd => ".zst",
            Codec::Xz => ".xz",
            Codec::Snappy => ".snappy",
            Codec::Lz4 => ".lz4",
        }
    }

    /// The codec that a file's extension names, in any letter case, or `None` for a plain name.
    ///
    /// Fails with `Unsupported` for a known codec that cannot be read, such as `.lzo`.
    pub fn of_file_name(name: &[u8]) -> io::Result<Option<Codec>> {
        let ends_in = |extension: &str| {
            name[name.len().saturating_sub(extension.len())..].eq_ignore_ascii_case(extension.as_bytes())
        };
        if let Some(extension) = UNREADABLE.into_iter().find(|known| ends_in(known)) {
            let readable = Codec::ALL.map(Codec::extension).join(", ");
            let message = format!("`{extension}` files cannot be read; recompress as one of {readable}");
            return Err(io::Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Codec::ALL.into_iter().find(|codec| ends_in(codec.extension())))
    }

    /// Whether the codec compresses as well as decompresses. All but xz do.
    pub fn can_write(self) -> bool {
        self != Codec::Xz
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_extensions_lead_back_to_their_codec() {
        for codec in Codec::ALL {
            assert_eq!(Codec::from_name(codec.name()), Some(codec));
            let name = format!("a.txt{}", codec.extension().to_uppercase());
            assert_eq!(Codec::of_file_name(name.as_bytes()).unwrap(), Some(codec));
        }
    }

    #[test]
    fn only_the_last_extension_counts() {
        for name in [&b""[..], b"gz", b"a.gz.txt", b"a.snappy.parquet", b"\xff"] {
            assert_eq!(Codec::of_file_name(name).unwrap(), None);
        }
    }

    #[test]
    fn an_unreadable_codec_is_refused() {
        assert_eq!(
            Codec::of_file_name(b"a.LZO").unwrap_err().to_string(),
            "`.lzo` files cannot be read; recompress as one of .gz, .deflate, .bz2, .zst, .xz, .snappy, .lz4"
        );
    }
}
