//! Dates and times in ISO 8601.

use crate::parse::{digits, sign};

const MONTH_LENGTHS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const DAYS_FROM_MARCH_OF_YEAR_0: i64 = 719_468;

/// Days since 1970 of `2024-01-31`.
pub fn date(text: &[u8]) -> Option<i32> {
    let (year, &[b'-', m0, m1, b'-', d0, d1]) = text.split_last_chunk()? else { return None };
    let (negative, year) = sign(year);
    let year = digits(year).filter(|_| (4..=7).contains(&year.len()))? * if negative { -1 } else { 1 };
    let (month, day) = (digits(&[m0, m1])?, digits(&[d0, d1])?);
    let leap_day = month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if day < 1 || day > MONTH_LENGTHS.get((month as usize).checked_sub(1)?)? + i64::from(leap_day) {
        return None;
    }
    // In years that start on 1 March, a leap day is last, and five months have 153 days.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let years = year * 365 + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    (years + (month * 153 + 2) / 5 + day - 1 - DAYS_FROM_MARCH_OF_YEAR_0).try_into().ok()
}

/// Units of 10^-scale seconds since 1970 of `2024-01-31T09:30:00.5+01:00`. A space may stand for the
/// `T`, and the seconds may be left out. There must be a zone if `zoned`, and otherwise none.
pub fn timestamp(text: &[u8], scale: u8, zoned: bool) -> Option<i64> {
    let (day, rest) = text.split_at(text.iter().position(|byte| matches!(byte, b'T' | b't' | b' '))?);
    let (&[_, h0, h1, b':', m0, m1], mut rest) = rest.split_first_chunk()? else { return None };
    let mut seconds = i64::from(date(day)?) * 86_400 + below(24, [h0, h1])? * 3600 + below(60, [m0, m1])? * 60;
    let mut fraction: &[u8] = &[];
    if let [b':', s0, s1, after @ ..] = rest {
        (seconds, rest) = (seconds + below(60, [*s0, *s1])?, after);
        if let [b'.', after @ ..] = rest {
            (fraction, rest) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
        }
    }
    if zoned {
        seconds -= zone(rest.trim_ascii_start())?;
    }
    let (kept, dropped) = fraction.split_at(fraction.len().min(scale.into()));
    if !zoned && !rest.is_empty() || dropped.iter().any(|digit| *digit != b'0') {
        return None;
    }
    let per_second = 10i64.pow(scale.into());
    let part = digits(kept).unwrap_or(0) * 10i64.pow(u32::from(scale) - kept.len() as u32);
    // Before 1970 the whole seconds may be out of range when the time itself is not.
    let borrowed = i64::from(seconds < 0);
    (seconds + borrowed).checked_mul(per_second)?.checked_add(part - borrowed * per_second)
}

/// Seconds ahead of UTC.
fn zone(text: &[u8]) -> Option<i64> {
    let (sign, hours, minutes) = match *text {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => return Some(0),
        [sign @ (b'+' | b'-'), h0, h1] => (sign, [h0, h1], *b"00"),
        [sign @ (b'+' | b'-'), h0, h1, m0, m1] | [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1] => {
            (sign, [h0, h1], [m0, m1])
        }
        _ => return None,
    };
    Some((below(24, hours)? * 3600 + below(60, minutes)? * 60) * if sign == b'-' { -1 } else { 1 })
}

#[inline(always)]
fn below(limit: i64, pair: [u8; 2]) -> Option<i64> {
    digits(&pair).filter(|number| *number < limit)
}
