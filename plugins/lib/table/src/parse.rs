//! Text to typed values: the reverse of `Value::print`.

use crate::time;
use millrace::batch::Builder;
use millrace::{Error, Kind, Result, Type};

/// How much of a value a message shows.
const SHOWN_BYTES: usize = 60;

/// Whether [`parse_into`] can make values of a type: any that is not nested, or an optional one of those.
pub fn parses(ty: &Type) -> bool {
    match ty.kind {
        Kind::Optional => parses(&ty.children[0]),
        kind => ty.children.is_empty() && !kind.has_fields(),
    }
}

/// Adds the value that `text` spells. If it spells none of the builder's type, nothing is added.
///
/// Empty text is an absent optional. No digit of an integer, decimal or time is ever rounded away.
#[inline]
pub fn parse_into(text: &[u8], to: &mut Builder) -> Result {
    push(text, to).ok_or_else(|| refusal(text, to.ty()))
}

pub(crate) fn push(text: &[u8], to: &mut Builder) -> Option<()> {
    let (kind, trimmed) = (to.ty().kind, text.trim_ascii());
    match kind {
        Kind::Text => to.push_bytes(text),
        Kind::Null | Kind::Optional if text.is_empty() => to.push_default(),
        Kind::Optional => push(text, &mut to.children[0]).map(|()| to.end_row())?,
        Kind::I64 => to.push_fixed(integer(trimmed)?.to_le_bytes()),
        Kind::I32 => to.push_fixed(i32::try_from(integer(trimmed)?).ok()?.to_le_bytes()),
        Kind::F64 => to.push_fixed(short_float(trimmed).or_else(|| float(trimmed, f64::is_finite))?.to_le_bytes()),
        Kind::F32 => to.push_fixed(float(trimmed, f32::is_finite)?.to_le_bytes()),
        Kind::Bool => to.push_fixed([boolean(trimmed)?.into()]),
        Kind::Date => to.push_fixed(time::date(trimmed)?.to_le_bytes()),
        Kind::Timestamp | Kind::LocalTimestamp => {
            to.push_fixed(time::timestamp(trimmed, to.ty().scale, kind == Kind::Timestamp)?.to_le_bytes());
        }
        Kind::Decimal => to.push_fixed(decimal(trimmed, to.ty())?.to_le_bytes()),
        Kind::Bytes => to.push_bytes(&hexadecimal(text)?),
        _ => return None,
    }
    Some(())
}

#[cold]
fn refusal(text: &[u8], ty: &Type) -> Error {
    if text.is_empty() {
        return Error::new(format_args!("it is empty, which is not of type {ty}; to allow that, use `optional<{ty}>`"));
    }
    let ty = if ty.kind == Kind::Optional { &ty.children[0] } else { ty };
    let form = match ty.kind {
        Kind::I32 | Kind::I64 => "digits alone, in the type's range",
        Kind::F32 | Kind::F64 => "a number such as 1234.5, in the type's range",
        Kind::Decimal => "a number such as 1234.5, with no more digits than the type has",
        Kind::Bool => "true or false",
        Kind::Date => "a day such as 2024-01-31",
        Kind::Timestamp => "a time such as 2024-01-31T09:30:00Z, or use `local-timestamp` for those with no zone",
        Kind::LocalTimestamp => "a time such as 2024-01-31T09:30:00, or use `timestamp` for those with a zone",
        Kind::Bytes => "pairs of hexadecimal digits",
        _ => "a type that is not nested",
    };
    Error::new(format_args!("`{}` is not of type {ty}; expected {form}", format_excerpt(text)))
}

/// The start of `text`, for a message.
pub fn format_excerpt(text: &[u8]) -> String {
    let ellipsis = if text.len() > SHOWN_BYTES { "…" } else { "" };
    format!("{}{ellipsis}", String::from_utf8_lossy(&text[..text.len().min(SHOWN_BYTES)]))
}

/// Whether it is negative, and what follows the sign.
#[inline(always)]
pub(crate) fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// One to eighteen digits, which cannot overflow.
#[inline(always)]
pub(crate) fn digits(text: &[u8]) -> Option<i64> {
    let digit = |number: i64, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'));
    if (1..=18).contains(&text.len()) { text.iter().try_fold(0, digit) } else { None }
}

#[inline(always)]
fn integer(text: &[u8]) -> Option<i64> {
    let (negative, rest) = sign(text);
    let short = digits(rest).map(|number| if negative { -number } else { number });
    short.or_else(|| str::from_utf8(text).ok()?.parse().ok())
}

fn split_at_point(text: &[u8]) -> (&[u8], &[u8]) {
    text.iter().position(|byte| *byte == b'.').map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// Fifteen digits and their power of ten are both exact floats, so that one division rounds rightly.
#[inline(always)]
fn short_float(text: &[u8]) -> Option<f64> {
    let (negative, rest) = sign(text);
    let (mut number, mut power, mut step) = (0i64, 1i64, 1);
    if rest.len() > 15 || !rest.first()?.is_ascii_digit() {
        return None;
    }
    for byte in rest {
        match byte {
            b'0'..=b'9' => (number, power) = (number * 10 + i64::from(byte - b'0'), power * step),
            b'.' if step == 1 => step = 10,
            _ => return None,
        }
    }
    let number = number as f64 / power as f64;
    Some(if negative { -number } else { number })
}

/// Digits that overflow to infinity are refused; the word itself is not.
pub(crate) fn float<T: std::str::FromStr + Copy>(text: &[u8], is_finite: fn(T) -> bool) -> Option<T> {
    let number = str::from_utf8(text).ok()?.parse().ok()?;
    (is_finite(number) || !text.iter().any(u8::is_ascii_digit)).then_some(number)
}

pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    let truth = text.eq_ignore_ascii_case(b"true");
    (truth || text.eq_ignore_ascii_case(b"false")).then_some(truth)
}

fn decimal(text: &[u8], ty: &Type) -> Option<i128> {
    let (negative, rest) = sign(text);
    let (rest, exponent) = match rest.iter().position(|byte| byte | 0x20 == b'e') {
        Some(at) => (&rest[..at], i64::from(i16::try_from(integer(&rest[at + 1..])?).ok()?)),
        None => (rest, 0),
    };
    let (whole, fraction) = split_at_point(rest);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // The power of ten that each digit stands for, in units of the type's last place.
    let mut place = whole.len() as i64 + exponent + i64::from(ty.scale);
    let mut units = 0i128;
    for byte in whole.iter().chain(fraction) {
        place -= 1;
        match byte {
            b'0' if place < 0 => {}
            b'0' => units = (units << 3) + (units << 1),
            b'1'..=b'9' if (0..ty.precision.into()).contains(&place) => {
                units = (units << 3) + (units << 1) + i128::from(byte - b'0');
            }
            _ => return None,
        }
    }
    (0..place.min(38)).for_each(|_| units *= 10);
    Some(if negative { -units } else { units })
}

fn hexadecimal(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.iter().filter(|byte| **byte != b' ').map(|byte| char::from(*byte).to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    let (pairs, odd) = digits.as_chunks();
    odd.is_empty().then(|| pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(ty: &str, text: &str) -> Option<String> {
        let mut column = Builder::new(&ty.parse().unwrap());
        let printed = parse_into(text.as_bytes(), &mut column).ok().map(|()| column.column().get(0).to_string());
        assert_eq!(column.rows(), usize::from(printed.is_some()));
        printed
    }

    #[test]
    fn text_becomes_the_value_that_it_spells() {
        for (ty, text, printed) in [
            ("i64", "-9223372036854775808", "-9223372036854775808"),
            ("i32", " +007 ", "7"),
            ("optional<i64>", "", ""),
            ("f64", "-0.1", "-0.1"),
            ("f64", "1e7", "1.0E7"),
            ("f32", "-Infinity", "-Infinity"),
            ("bool", "TRUE", "true"),
            ("bytes", "00 aB", "00 ab"),
            ("decimal(5, 2)", "-999.990", "-999.99"),
            ("decimal(5, 2)", "1.5e2", "150.00"),
            ("date", "2000-02-29", "2000-02-29"),
            ("date", "-0001-12-31", "-0001-12-31"),
            ("timestamp(3)", "1970-01-01 00:59:59.9990+01", "1969-12-31T23:59:59.999Z"),
            ("timestamp(9)", "1677-09-21T00:12:43.145224192Z", "1677-09-21T00:12:43.145224192Z"),
            ("local-timestamp(0)", "2023-11-14T22:13", "2023-11-14T22:13:00"),
        ] {
            assert_eq!(parsed(ty, text).as_deref(), Some(printed), "{text} as {ty}");
        }
    }

    #[test]
    fn nothing_is_rounded_or_guessed() {
        for (ty, text) in [
            ("i64", "9223372036854775808"),
            ("i64", ""),
            ("optional<i32>", "1.0"),
            ("f64", "1,5"),
            ("f64", "1e999"),
            ("decimal(5, 2)", "1000"),
            ("decimal(5, 2)", "0.001"),
            ("date", "1900-02-29"),
            ("date", "01/02/2024"),
            ("timestamp", "2024-01-01T00:00:00"),
            ("timestamp(3)", "2024-01-01T00:00:00.0001Z"),
            ("timestamp(9)", "2300-01-01T00:00:00Z"),
            ("local-timestamp", "2024-01-01T00:00:00Z"),
        ] {
            assert_eq!(parsed(ty, text), None, "{text} as {ty}");
        }
    }
}
