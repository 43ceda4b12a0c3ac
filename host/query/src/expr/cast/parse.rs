//! Parsing of booleans, numbers and blobs, as DuckDB's casts from text accept them.

use crate::expr::temporal::Scanner;
use std::borrow::Cow;

pub(super) fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is_any_of = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_any_of(["true", "t", "yes", "y", "1"]) {
        return Some(true);
    }
    is_any_of(["false", "f", "no", "n", "0"]).then_some(false)
}

/// Removes surrounding spaces, and underscores that are between digits.
fn normalize_number(text: &[u8]) -> Option<Cow<'_, str>> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit_at = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let is_valid =
        text.match_indices('_').all(|(index, _)| is_digit_at(index.wrapping_sub(1)) && is_digit_at(index + 1));
    is_valid.then(|| text.replace('_', "").into())
}

pub(super) fn parse_float<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    normalize_number(text)?.parse().ok()
}

/// Parses an integer: also in hexadecimal or binary, or with a fraction, which is rounded.
#[inline(always)]
pub(super) fn parse_integer(text: &[u8]) -> Option<i128> {
    let mut scanner = Scanner(text);
    match scanner.read_number(1, 18) {
        Some(number) if scanner.0.is_empty() => Some(number.into()),
        _ => parse_general_integer(text),
    }
}

fn parse_general_integer(text: &[u8]) -> Option<i128> {
    let (radix, digits) = match text.trim_ascii_start() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        _ => return parse_decimal(text, 0),
    };
    i128::from_str_radix(str::from_utf8(digits).ok().filter(|digits| !digits.starts_with(['+', '-']))?, radix).ok()
}

/// Parses a number as units of 10^-`scale`, rounding half away from zero.
pub(crate) fn parse_decimal(text: &[u8], scale: u8) -> Option<i128> {
    let text = normalize_number(text)?;
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (&*text, 0),
    };
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    if whole.len() + fraction.len() == 0 || !digits.clone().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let Ok(kept_count) = usize::try_from(whole.len() as i64 + i64::from(exponent) + i64::from(scale)) else {
        return Some(0);
    };
    let mut digits = digits.map(|digit| i128::from(digit - b'0')).chain(std::iter::repeat(0));
    let units =
        digits.by_ref().take(kept_count).try_fold(0i128, |units, digit| units.checked_mul(10)?.checked_add(digit))?;
    let units = units.checked_add((digits.next()? >= 5).into())?;
    Some(if mantissa.starts_with('-') { -units } else { units })
}

/// Appends the bytes of ASCII `text` in which `\xHH` stands for one byte.
pub(super) fn parse_blob(mut text: &[u8], output: &mut Vec<u8>) -> Option<()> {
    while let Some(byte) = text.split_off_first() {
        output.push(match byte {
            b'\\' => {
                let [b'x', high, low] = *text.split_off(..3)? else { return None };
                (char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8
            }
            _ => byte.is_ascii().then_some(*byte)?,
        });
    }
    Some(())
}
