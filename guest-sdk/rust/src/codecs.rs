//! The host's codecs and character sets, which run at native speed. They are not available under
//! `cargo test`; try a plugin that uses them with `host test` or `host run`.

use crate::{Error, Result, host, signatures};

/// A compression codec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `.gz`
    Gzip,
    /// `.deflate`
    Deflate,
    /// `.bz2`
    Bzip2,
    /// `.zst`
    Zstd,
    /// `.xz`, which can only be read.
    Xz,
    /// `.snappy`
    Snappy,
    /// `.lz4`
    Lz4,
}

/// What surrounds compressed bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// What Hadoop's codec streams read and write, as in a SequenceFile.
    Hadoop,
    /// A bare deflate stream, snappy block or lz4 block. The same as `Hadoop` for the others.
    Raw,
}

impl Codec {
    /// Compresses a whole block.
    pub fn compress(self, framing: Framing, plain: &[u8]) -> Result<Vec<u8>> {
        Ok(host::compress(self, framing, plain)?)
    }

    /// Decompresses a whole block, of at most `record-size`.
    pub fn decompress(self, framing: Framing, packed: &[u8]) -> Result<Vec<u8>> {
        Ok(host::decompress(self, framing, packed)?)
    }
}

/// A character set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Bytes pass through unchanged, valid or not.
    Utf8,
    /// Little-endian UTF-16, as Windows writes it.
    Utf16Le,
    /// Big-endian UTF-16.
    Utf16Be,
    /// Any other, by its name in the WHATWG Encoding Standard.
    Other(String),
}

impl Encoding {
    /// How many bytes [`of_file`](Self::of_file) needs.
    pub const HEAD: usize = 512;

    /// From a format's `encoding` option, such as "gbk"; UTF-8 if there is none.
    pub fn new(label: Option<&str>) -> Result<Self> {
        let Some(label) = label else { return Ok(Self::Utf8) };
        let unknown =
            || Error::new(format_args!("`{label}` is not an encoding; try utf-8, utf-16, gbk or windows-1252"));
        let name = host::encoding_name(label).ok_or_else(unknown)?;
        Ok([Self::Utf8, Self::Utf16Le, Self::Utf16Be]
            .into_iter()
            .find(|known| known.name() == name)
            .unwrap_or(Self::Other(name)))
    }

    /// The encoding of a text file that starts with `head`, and the length of its byte order mark.
    /// A mark overrides `self`. Fails if the bytes are plainly not text.
    pub fn of_file(&self, head: &[u8]) -> Result<(Self, usize)> {
        let (encoding, mark_length) = self.read_byte_order_mark(head)?;
        if mark_length == 0 {
            signatures::check_code_units(head, encoding.name())?;
        }
        Ok((encoding, mark_length))
    }

    /// As `of_file`, for text in which NUL bytes are expected.
    pub(crate) fn read_byte_order_mark(&self, head: &[u8]) -> Result<(Self, usize)> {
        signatures::check_file_type(head, self.name())?;
        Ok(match head {
            [0xef, 0xbb, 0xbf, ..] => (Self::Utf8, 3),
            [0xff, 0xfe, ..] => (Self::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Self::Utf16Be, 2),
            _ => (self.clone(), 0),
        })
    }

    /// Its standard name.
    pub fn name(&self) -> &str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf16Le => "UTF-16LE",
            Self::Utf16Be => "UTF-16BE",
            Self::Other(name) => name,
        }
    }

    /// The bytes in a code unit: every character starts at a multiple of this.
    pub fn unit(&self) -> usize {
        1 + usize::from(matches!(self, Self::Utf16Le | Self::Utf16Be))
    }

    /// Turns text into UTF-8.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Result<std::borrow::Cow<'a, [u8]>> {
        match self {
            Self::Utf8 => Ok(bytes.into()),
            _ => match host::decode(self.name(), bytes) {
                Some(text) => Ok(text.into()),
                None => crate::bail!("the text is not valid {}; check the format's `encoding`", self.name()),
            },
        }
    }

    /// The reverse of [`decode`](Self::decode).
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        match self {
            Self::Utf8 => Ok(text.into()),
            _ => host::encode(self.name(), text)
                .ok_or_else(|| Error::new(format_args!("`{text}` cannot be written in {}", self.name()))),
        }
    }
}
