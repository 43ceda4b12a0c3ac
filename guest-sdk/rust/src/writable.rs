//! Reading and writing Hadoop's Writables, for custom classes in SequenceFiles.
//!
//! A custom Writable arrives as the bytes that its Java `write` method wrote. Read its fields in the
//! same order:
//!
//! ```
//! use millrace::writable::{Reader, Writer};
//!
//! let mut bytes = Vec::new();
//! Writer(&mut bytes).text(b"a.example").vlong(300).f32(0.5);
//!
//! let mut page = Reader(&bytes);
//! assert_eq!((page.text()?, page.vlong()?, page.f32()?), (&b"a.example"[..], 300, 0.5));
//! # Ok::<(), millrace::Error>(())
//! ```

use crate::batch::append;
use crate::{Error, Result, bail};
use std::borrow::Cow;

/// Java's `DataInput` over the bytes that are left.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(pub &'a [u8]);

/// Java's `DataOutput`, appending to a vector.
#[derive(Debug)]
pub struct Writer<'a>(pub &'a mut Vec<u8>);

macro_rules! numbers {
    ($($name:ident $java:literal),*) => {
        impl Reader<'_> {$(
            #[doc = concat!("As `read", $java, "`.")]
            #[inline]
            pub fn $name(&mut self) -> Result<$name> {
                let (number, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
                self.0 = rest;
                Ok($name::from_be_bytes(*number))
            }
        )*}

        impl Writer<'_> {$(
            #[doc = concat!("As `write", $java, "`.")]
            #[inline]
            pub fn $name(&mut self, number: $name) -> &mut Self {
                self.raw(&number.to_be_bytes())
            }
        )*}
    };
}

numbers!(u8 "Byte", i16 "Short", i32 "Int", i64 "Long", f32 "Float", f64 "Double");

#[cold]
fn cut_short() -> Error {
    Error::new("a Writable ends in the middle of a field")
}

impl<'a> Reader<'a> {
    /// The next `length` bytes.
    #[inline]
    pub fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    /// As `readBoolean`.
    pub fn bool(&mut self) -> Result<bool> {
        Ok(self.u8()? != 0)
    }

    /// As `WritableUtils.readVLong`.
    #[inline]
    pub fn vlong(&mut self) -> Result<i64> {
        let first = i64::from(self.u8()? as i8);
        let (length, flip) = match first {
            -112.. => return Ok(first),
            -120.. => (-112 - first, 0),
            _ => (-120 - first, -1),
        };
        Ok(self.raw(length as usize)?.iter().fold(0, |number, byte| number << 8 | i64::from(*byte)) ^ flip)
    }

    /// As `WritableUtils.readVInt`.
    #[inline]
    pub fn vint(&mut self) -> Result<i32> {
        i32::try_from(self.vlong()?).map_err(|_| Error::new("a VInt is out of range"))
    }

    /// A `Text`, or a string from `Text.writeString`.
    #[inline]
    pub fn text(&mut self) -> Result<&'a [u8]> {
        let length = self.vint()?;
        self.raw(length as usize)
    }

    /// A `BytesWritable`.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.i32()?;
        self.raw(length as usize)
    }

    /// A `UTF8`, or a string from `writeUTF`, as real UTF-8. `writeUTF` stores a NUL as two bytes, and a
    /// character past U+FFFF as two surrogates; a lone one becomes `?`, as it does in a `Text`.
    pub fn utf8(&mut self) -> Result<Cow<'a, [u8]>> {
        let length = self.i16()? as u16;
        let mut rest = self.raw(length.into())?;
        if memchr::memchr2(0xc0, 0xed, rest).is_none() {
            return Ok(rest.into());
        }
        let mut text = Vec::with_capacity(rest.len());
        let bits = |high: u8, low: u8| u32::from(high & 0x0f) << 6 | u32::from(low & 0x3f);
        loop {
            rest = match rest {
                [] => return Ok(text.into()),
                [0xed, a @ 0xa0..0xb0, b, 0xed, c @ 0xb0..0xc0, d, rest @ ..] => {
                    let character = char::from_u32(0x1_0000 + (bits(*a, *b) << 10 | bits(*c, *d))).unwrap_or('?');
                    text.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
                    rest
                }
                [first @ 0xed, 0xa0..0xc0, _, rest @ ..] | [first @ 0xc0, 0x80, rest @ ..] => {
                    text.push(if *first == 0xed { b'?' } else { 0 });
                    rest
                }
                [byte, rest @ ..] => {
                    text.push(*byte);
                    rest
                }
            };
        }
    }
}

impl Writer<'_> {
    /// Bytes as they are.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        append(self.0, bytes);
        self
    }

    /// As `writeBoolean`.
    pub fn bool(&mut self, flag: bool) -> &mut Self {
        self.u8(flag.into())
    }

    /// As `WritableUtils.writeVLong` and `writeVInt`.
    #[inline]
    pub fn vlong(&mut self, number: i64) -> &mut Self {
        if (-112..=127).contains(&number) {
            return self.u8(number as u8);
        }
        let (magnitude, first) = if number < 0 { (!number, -120) } else { (number, -112) };
        let skipped = magnitude.leading_zeros() as usize / 8;
        self.u8((first - (8 - skipped as i32)) as u8).raw(&magnitude.to_be_bytes()[skipped..])
    }

    /// A `Text`.
    #[inline]
    pub fn text(&mut self, text: &[u8]) -> &mut Self {
        self.vlong(text.len() as i64).raw(text)
    }

    /// A `BytesWritable`.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.i32(bytes.len() as i32).raw(bytes)
    }

    /// A `UTF8`, which `readUTF` reads too. Fails past 65,535 bytes.
    pub fn utf8(&mut self, text: &str) -> Result<&mut Self> {
        let mut bytes = Vec::with_capacity(text.len());
        for unit in text.encode_utf16() {
            let tail = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
            match unit {
                ..0x80 => bytes.push(unit as u8),
                0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
                _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
            }
        }
        let Ok(length) = u16::try_from(bytes.len()) else { bail!("{} bytes are too many for a UTF8", bytes.len()) };
        Ok(self.i16(length as i16).raw(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vlongs_have_hadoops_bytes() {
        let cases: [(i64, &[u8]); 4] =
            [(127, &[127]), (128, &[0x8f, 0x80]), (-113, &[0x87, 0x70]), (256, &[0x8e, 1, 0])];
        for (number, expected) in cases {
            let mut bytes = Vec::new();
            Writer(&mut bytes).vlong(number);
            assert_eq!((&bytes[..], Reader(&bytes).vlong()), (expected, Ok(number)));
        }
    }

    #[test]
    fn javas_utf8_round_trips() {
        let mut bytes = Vec::new();
        Writer(&mut bytes).utf8("\0é😀").unwrap();
        assert_eq!(bytes, b"\0\x09\0\xc3\xa9\xed\xa0\xbd\xed\xb8\x80");
        assert_eq!(Reader(&bytes).utf8().unwrap(), "\0é😀".as_bytes());
    }
}
