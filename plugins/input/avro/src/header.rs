//! What starts a container file, and the codec that it names.

use millrace::File;
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;
use std::borrow::Cow;
use std::io::BufRead;

pub const SYNC_BYTES: usize = 16;

pub struct Header {
    /// As JSON.
    pub schema: Vec<u8>,
    codec: Option<Codec>,
    pub sync: [u8; SYNC_BYTES],
}

fn take_long(file: &mut File) -> Result<i64> {
    let mut bytes = file.peek(10);
    let before = bytes.len();
    let number = logical::take_signed(&mut bytes);
    let length = before - bytes.len();
    let number = number.ok_or_else(|| Error::new("the file is cut short or corrupt").at(file.position()))?;
    file.consume(length);
    Ok(number)
}

/// A count or a size.
pub fn take_length(file: &mut File) -> Result<usize> {
    let (offset, number) = (file.position(), take_long(file)?);
    number.try_into().map_err(|_| Error::new(format_args!("the file is corrupt: {number} is not a length")).at(offset))
}

fn take_sized(file: &mut File) -> Result<Vec<u8>> {
    let length = take_length(file)?;
    file.take_bytes(length).map(Vec::from)
}

impl Header {
    pub fn read(file: &mut File) -> Result<Self> {
        if !file.peek(4).starts_with(b"Obj\x01") {
            bail!("it is not an Avro container file: it does not start with `Obj` and a byte 1");
        }
        file.consume(4);
        let (mut schema, mut codec) = (None, b"null".to_vec());
        while let count @ (..=-1 | 1..) = take_long(file)? {
            if count < 0 {
                take_length(file)?;
            }
            for _ in 0..count.unsigned_abs() {
                match (&take_sized(file)?[..], take_sized(file)?) {
                    (b"avro.schema", value) => schema = Some(value),
                    (b"avro.codec", value) => codec = value,
                    _ => {}
                }
            }
        }
        let codec = match &codec[..] {
            b"null" => None,
            b"deflate" => Some(Codec::Deflate),
            b"snappy" => Some(Codec::Snappy),
            b"zstandard" => Some(Codec::Zstd),
            b"bzip2" => Some(Codec::Bzip2),
            b"xz" => Some(Codec::Xz),
            other => bail!("its codec is `{}`, which cannot be read", other.escape_ascii()),
        };
        let sync = file.take_bytes(SYNC_BYTES)?.try_into()?;
        Ok(Self { schema: schema.ok_or("the file is corrupt: its header has no schema")?, codec, sync })
    }

    /// A block's records.
    pub fn unpack<'a>(&self, packed: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        Ok(match self.codec {
            None => packed.into(),
            Some(Codec::Snappy) => {
                let (packed, checksum) =
                    packed.split_last_chunk().ok_or("the file is corrupt: a block is too short")?;
                let plain = Codec::Snappy.decompress(Framing::Raw, packed)?;
                if crc32fast::hash(&plain) != u32::from_be_bytes(*checksum) {
                    bail!("the file is corrupt: a block does not match its checksum");
                }
                plain.into()
            }
            Some(codec) => codec.decompress(Framing::Raw, packed)?.into(),
        })
    }
}
