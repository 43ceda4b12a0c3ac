//! The start of a SequenceFile.

use millrace::codecs::Codec;
use millrace::writable::Reader;
use millrace::{File, Result, bail};
use sequence_file::{Class, codec_of};

pub struct Header {
    pub key: Class,
    pub value: Class,
    pub codec: Option<Codec>,
    pub blocks: bool,
    pub sync: [u8; 16],
}

impl Header {
    /// Reads versions 2 to 6. Block compression came in 4, other codecs in 5 and metadata in 6.
    pub fn read(file: &mut File) -> Result<Self> {
        let version = match file.peek(4) {
            [b'S', b'E', b'Q', version @ 2..=6, ..] => *version,
            [b'S', b'E', b'Q', version @ ..0x20, ..] => bail!("it is a SequenceFile of version {version}, not 2 to 6"),
            [] => bail!("it is empty, so it is not a SequenceFile"),
            _ => bail!("it is not a SequenceFile, which starts with `SEQ`; check the input's `format`"),
        };
        file.take_bytes(4)?;
        let mut class = || -> Result<String> {
            let length = if version < 4 { Reader(file.take_bytes(2)?).i16()? as usize } else { length(file)? };
            Ok(String::from_utf8_lossy(file.take_bytes(length)?).into())
        };
        let (key, value) = (Class::named(&class()?), Class::named(&class()?));
        let compressed = version >= 3 && file.take_bytes(1)? != [0];
        let blocks = version >= 4 && file.take_bytes(1)? != [0];
        let codec = match compressed {
            true if version >= 5 => Some(codec_of(&String::from_utf8_lossy(sized(file)?))?),
            _ => compressed.then_some(Codec::Deflate),
        };
        if version >= 6 {
            for _ in 0..2 * u64::from(Reader(file.take_bytes(4)?).i32()? as u32) {
                sized(file)?;
            }
        }
        Ok(Self { key, value, codec, blocks: blocks && compressed, sync: file.take_bytes(16)?.try_into()? })
    }
}

/// A VInt that counts something.
pub fn length(file: &mut File) -> Result<usize> {
    let bytes = file.peek(9);
    let mut rest = Reader(bytes);
    let (number, used) = (rest.vint(), bytes.len() - rest.0.len());
    let Some(length) = number.ok().and_then(|number| usize::try_from(number).ok()) else {
        bail!("the file is cut short or corrupt: a length is not valid");
    };
    file.take_bytes(used).map(|_| length)
}

/// Bytes after a VInt that counts them.
pub fn sized(file: &mut File) -> Result<&[u8]> {
    let length = length(file)?;
    file.take_bytes(length)
}
