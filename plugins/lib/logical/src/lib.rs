//! What the Parquet and Avro plugins share: the logical types that both formats lay over plain ones,
//! and their variable-length integers.

use millrace::batch::append;
use millrace::{Result, Type, bail};
use std::io::Write;

/// A decimal type, if records have one of this size.
pub fn decimal_type(precision: i64, scale: i64) -> Result<Type> {
    if !(1..=38).contains(&precision) || !(0..=precision).contains(&scale) {
        bail!("it is a decimal({precision}, {scale}), and the most digits is 38; leave it out with `columns`");
    }
    Ok(Type { precision: precision as u8, scale: scale as u8, ..millrace::Kind::Decimal.into() })
}

/// A timestamp type.
pub fn timestamp_type(utc: bool, scale: u8) -> Type {
    Type { scale, ..if utc { millrace::Kind::Timestamp } else { millrace::Kind::LocalTimestamp }.into() }
}

/// A decimal's units, from big-endian two's complement of any length.
pub fn decimal(bytes: &[u8]) -> Result<[u8; 16]> {
    let sign = bytes.first().map_or(0, |first| i128::from(first.cast_signed() >> 7));
    if bytes.len() <= 16 {
        return Ok(bytes.iter().fold(sign, |units, byte| units << 8 | i128::from(*byte)).to_le_bytes());
    }
    let units = bytes.iter().try_fold(sign, |units, byte| Some(units.checked_mul(256)? | i128::from(*byte)));
    Ok(units.ok_or("a decimal has more than 38 digits")?.to_le_bytes())
}

/// The digits after the point with which a timestamp is stored: both formats have only 3, 6 and 9.
pub fn stored_scale(ty: &Type) -> u8 {
    ty.scale.max(1).next_multiple_of(3)
}

/// A timestamp's units at its [`stored_scale`].
#[inline]
pub fn stored_units(units: i64, ty: &Type) -> Result<i64> {
    match stored_scale(ty) - ty.scale {
        0 => Ok(units),
        more => Ok(units.checked_mul(10i64.pow(more.into())).ok_or("a timestamp is too far from 1970 to store")?),
    }
}

/// Fails unless text may be stored as a string, which other readers insist is UTF-8.
#[inline]
pub fn check_text(text: &[u8]) -> Result {
    if !text.is_ascii() && str::from_utf8(text).is_err() {
        let shown = String::from_utf8_lossy(&text[..text.len().min(60)]);
        bail!("the text `{shown}` is not UTF-8; set the input format's `encoding`");
    }
    Ok(())
}

/// Appends a time of day, in units of 10^-`scale` seconds, as ISO 8601 text.
pub fn time_of_day(units: i64, scale: u8, out: &mut Vec<u8>) -> Result {
    let (per_second, digits) = (10i64.pow(scale.into()), usize::from(scale));
    let (seconds, fraction) = (units / per_second, units % per_second);
    if units < 0 || seconds > 86_400 {
        bail!("{units} is not a time of day");
    }
    write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    Ok(if fraction == 0 { Ok(()) } else { write!(out, ".{fraction:0digits$}") }?)
}

/// Appends a UUID in its usual form.
pub fn uuid(bytes: &[u8], out: &mut Vec<u8>) {
    for (index, byte) in bytes.iter().enumerate() {
        out.extend(matches!(index, 4 | 6 | 8 | 10).then_some(b'-'));
        append(out, &[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
}

/// Takes an unsigned LEB128 number from the front of `bytes`.
#[inline(always)]
pub fn take_unsigned(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    while shift < 64 {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
    None
}

/// Takes a zigzag number from the front of `bytes`.
#[inline(always)]
pub fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    take_unsigned(bytes).map(|number| (number >> 1).cast_signed() ^ -(number & 1).cast_signed())
}

/// The reverse of [`take_unsigned`].
#[inline(always)]
pub fn put_unsigned(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// The reverse of [`take_signed`].
#[inline(always)]
pub fn put_signed(number: i64, out: &mut Vec<u8>) {
    put_unsigned((number << 1 ^ number >> 63).cast_unsigned(), out);
}

/// How many of Parquet's levels are this one. It counts in bytes, which vectorises.
#[inline(never)]
pub fn count_of(level: u8, levels: &[u8]) -> usize {
    let some = |levels: &[u8]| usize::from(levels.iter().map(|other| u8::from(*other == level)).sum::<u8>());
    levels.chunks(240).map(some).sum()
}
