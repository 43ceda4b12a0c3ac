//! Dates, timestamps and intervals: their arithmetic and their text forms.

use super::exact::get_power_of_ten;
use chrono::{Datelike, Months, NaiveDate};
use std::io::Write;

pub(crate) const MICROS_PER_SECOND: i64 = 1_000_000;
pub(crate) const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub(crate) const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub(crate) const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;
/// The length of a month when intervals are compared or divided.
const DAYS_PER_MONTH: i64 = 30;

/// Splits a timestamp into its date and the microseconds since midnight.
#[inline]
pub(crate) fn split_timestamp(micros: i64) -> Option<(NaiveDate, i64)> {
    Some((NaiveDate::from_epoch_days(micros.div_euclid(MICROS_PER_DAY) as i32)?, micros.rem_euclid(MICROS_PER_DAY)))
}

/// The inverse of [`split_timestamp`].
#[inline]
pub(crate) fn join_timestamp(date: NaiveDate, time_micros: i64) -> Option<i64> {
    i64::from(date.to_epoch_days()).checked_mul(MICROS_PER_DAY)?.checked_add(time_micros)
}

/// A value of type `interval`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    pub fn from_bits(bits: i128) -> Self {
        Self { months: (bits >> 96) as i32, days: (bits >> 64) as i32, micros: bits as i64 }
    }

    pub fn to_bits(self) -> i128 {
        i128::from(self.months) << 96 | i128::from(self.days as u32) << 64 | i128::from(self.micros as u64)
    }

    /// Returns one of the unit `name`, which is in lower case.
    pub fn from_unit(name: &str) -> Option<Self> {
        let (months, days, micros) = match name {
            "millennium" | "millennia" | "millenniums" | "mil" => (12_000, 0, 0),
            "century" | "centuries" | "cent" | "c" => (1200, 0, 0),
            "decade" | "decades" | "dec" => (120, 0, 0),
            "year" | "years" | "yr" | "yrs" | "y" => (12, 0, 0),
            "quarter" | "quarters" => (3, 0, 0),
            "month" | "months" | "mon" | "mons" => (1, 0, 0),
            "week" | "weeks" | "w" => (0, 7, 0),
            "day" | "days" | "d" => (0, 1, 0),
            "hour" | "hours" | "hr" | "hrs" | "h" => (0, 0, MICROS_PER_HOUR),
            "minute" | "minutes" | "min" | "mins" | "m" => (0, 0, MICROS_PER_MINUTE),
            "second" | "seconds" | "sec" | "secs" | "s" => (0, 0, MICROS_PER_SECOND),
            "millisecond" | "milliseconds" | "msec" | "msecs" | "ms" => (0, 0, 1000),
            "microsecond" | "microseconds" | "usec" | "usecs" | "us" => (0, 0, 1),
            _ => return None,
        };
        Some(Self { months, days, micros })
    }

    /// Returns the length in microseconds, with 30 days to a month.
    pub fn get_total_micros(self) -> i128 {
        i128::from(i64::from(self.months) * DAYS_PER_MONTH + i64::from(self.days)) * i128::from(MICROS_PER_DAY)
            + i128::from(self.micros)
    }

    pub fn add_interval(self, other: Self) -> Option<Self> {
        Some(Self {
            months: self.months.checked_add(other.months)?,
            days: self.days.checked_add(other.days)?,
            micros: self.micros.checked_add(other.micros)?,
        })
    }

    pub fn multiply_by_integer(self, factor: i64) -> Option<Self> {
        let multiply_part = |part: i32| i32::try_from(factor.checked_mul(part.into())?).ok();
        Some(Self {
            months: multiply_part(self.months)?,
            days: multiply_part(self.days)?,
            micros: self.micros.checked_mul(factor)?,
        })
    }

    /// Applies `scale_part` to each part. Fractions of months become days, and fractions of days microseconds.
    pub fn scale_parts(self, scale_part: impl Fn(f64) -> f64) -> Option<Self> {
        let round_to_micros = |value: f64| (value * 1e6).round() / 1e6;
        let months = scale_part(self.months.into());
        let days = scale_part(self.days.into());
        let carried_days = round_to_micros(months.fract() * DAYS_PER_MONTH as f64);
        let seconds = round_to_micros((days.fract() + carried_days.fract()) * 86_400.0);
        let days = days.trunc() + carried_days.trunc() + (seconds / 86_400.0).trunc();
        let micros = (scale_part(self.micros as f64) + seconds % 86_400.0 * 1e6).round_ties_even();
        (months.abs().max(days.abs()) <= i32::MAX.into() && micros.abs() < i64::MAX as f64).then_some(Self {
            months: months as i32,
            days: days as i32,
            micros: micros as i64,
        })
    }

    /// Adds this interval to a timestamp. A day past the end of the resulting month becomes its last day.
    #[inline]
    pub fn add_to_timestamp(self, mut micros: i64) -> Option<i64> {
        if self.months != 0 {
            let (date, time) = split_timestamp(micros)?;
            let months = Months::new(self.months.unsigned_abs());
            let date = if self.months > 0 { date.checked_add_months(months) } else { date.checked_sub_months(months) };
            micros = join_timestamp(date?, time)?;
        }
        micros.checked_add(i64::from(self.days).checked_mul(MICROS_PER_DAY)?)?.checked_add(self.micros)
    }

    /// Parses text such as `1 year 2 days 03:00:00 ago`.
    pub fn parse_text(text: &[u8]) -> Option<Self> {
        let mut scanner = Scanner(text.trim_ascii().strip_prefix(b"@").unwrap_or(text));
        let mut total = None;
        while !scanner.skip_spaces().0.is_empty() {
            if scanner.0.trim_ascii().eq_ignore_ascii_case(b"ago") {
                return Self::multiply_by_integer(total?, -1);
            }
            let sign = if scanner.skip_byte(b'-') { -1 } else { 1 };
            let count = scanner.read_number(1, 18)?;
            let part = if scanner.skip_byte(b':') {
                let micros = scanner.read_minutes_and_seconds()? / 1000;
                Self { micros: count.checked_mul(MICROS_PER_HOUR)?.checked_add(micros)?, ..Self::default() }
            } else {
                let fraction = if scanner.skip_byte(b'.') { scanner.read_nanos()? as f64 / 1e9 } else { 0.0 };
                let name = String::from_utf8_lossy(scanner.skip_spaces().read_while(u8::is_ascii_alphabetic));
                let name = if name.is_empty() && total.is_none() { "second".into() } else { name.to_lowercase() };
                let unit = Self::from_unit(&name)?;
                let mut remainder = unit.scale_parts(|part| part * fraction)?;
                if unit.months >= 12 {
                    remainder = Self { months: remainder.months, ..Self::default() };
                }
                unit.multiply_by_integer(count)?.add_interval(remainder)?
            };
            total = Some(part.multiply_by_integer(sign)?.add_interval(total.unwrap_or_default())?);
        }
        total
    }

    pub fn write_text(self, output: &mut Vec<u8>) {
        let start = output.len();
        for (count, unit) in [(self.months / 12, "year"), (self.months % 12, "month"), (self.days, "day")] {
            if count != 0 {
                _ = write!(output, "{count} {unit}{} ", if count.unsigned_abs() == 1 { "" } else { "s" });
            }
        }
        if self.micros == 0 && output.len() > start {
            output.pop();
        } else {
            output.extend((self.micros < 0).then_some(b'-'));
            write_time(self.micros.unsigned_abs(), 6, output);
        }
    }
}

/// The unread part of a text.
pub(crate) struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    #[inline]
    pub fn skip_byte(&mut self, expected: u8) -> bool {
        self.0.first() == Some(&expected) && self.0.split_off_first().is_some()
    }

    #[inline]
    pub fn skip_spaces(&mut self) -> &mut Self {
        self.0 = self.0.trim_ascii_start();
        self
    }

    pub fn read_while(&mut self, is_accepted: fn(&u8) -> bool) -> &'a [u8] {
        let (accepted, rest) = self.0.split_at(self.0.iter().take_while(|byte| is_accepted(byte)).count());
        self.0 = rest;
        accepted
    }

    #[inline]
    pub fn read_number(&mut self, min_digits: usize, max_digits: usize) -> Option<i64> {
        let mut number = 0;
        let mut digit_count = 0;
        while digit_count < max_digits
            && let Some(digit @ b'0'..=b'9') = self.0.get(digit_count)
        {
            number = number * 10 + i64::from(digit - b'0');
            digit_count += 1;
        }
        self.0 = &self.0[digit_count..];
        (digit_count >= min_digits).then_some(number)
    }

    /// Reads the digits after a decimal point as nanoseconds. Digits past the ninth are ignored.
    pub fn read_nanos(&mut self) -> Option<i64> {
        let digits = self.read_while(u8::is_ascii_digit);
        Some(Scanner(digits).read_number(1, 9)? * 10i64.pow(9 - digits.len().min(9) as u32))
    }

    /// Reads `MM[:SS[.fraction]]` as nanoseconds.
    fn read_minutes_and_seconds(&mut self) -> Option<i64> {
        let minutes = self.read_number(1, 2)?;
        let has_seconds = self.skip_byte(b':');
        let seconds = if has_seconds { self.read_number(1, 2)? } else { 0 };
        let nanos = if has_seconds && self.skip_byte(b'.') { self.read_nanos().unwrap_or(0) } else { 0 };
        (minutes < 60 && seconds < 60).then_some((minutes * 60 + seconds) * 1_000_000_000 + nanos)
    }

    /// Reads `±HH[[:]MM]` as seconds east of UTC.
    #[inline]
    pub fn read_utc_offset(&mut self) -> Option<i64> {
        let sign = if self.skip_byte(b'-') { -1 } else { self.skip_byte(b'+').then_some(1)? };
        let hours = self.read_number(2, 2)?;
        let has_minutes = self.skip_byte(b':') || self.0.first().is_some_and(u8::is_ascii_digit);
        Some(sign * (hours * 60 + if has_minutes { self.read_number(2, 2)? } else { 0 }) * 60)
    }
}

/// The parts of a timestamp in ISO 8601 form.
pub(crate) struct ParsedTimestamp {
    pub days: i32,
    pub time_nanos: i64,
    pub utc_offset_seconds: i64,
}

/// Parses a date, optionally followed by a time and a UTC offset.
pub(crate) fn parse_timestamp(text: &[u8]) -> Option<ParsedTimestamp> {
    let mut scanner = Scanner(text.trim_ascii());
    let sign = if scanner.skip_byte(b'-') { -1 } else { 1 };
    let mut year = sign * scanner.read_number(1, 6)?;
    let separator = *scanner.0.split_off_first().filter(|byte| b"-/\\ ".contains(byte))?;
    let month = scanner.read_number(1, 2)?;
    let day = scanner.skip_byte(separator).then(|| scanner.read_number(1, 2))??;
    if let Some(rest) = scanner.0.strip_prefix(b" (BC)") {
        scanner.0 = rest;
        year = 1 - year;
    }
    let days = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?.to_epoch_days();
    let mut parsed = ParsedTimestamp { days, time_nanos: 0, utc_offset_seconds: 0 };
    if scanner.skip_byte(b'T') || scanner.skip_byte(b' ') {
        let hours = scanner.skip_spaces().read_number(1, 2)?;
        let nanos =
            hours * MICROS_PER_HOUR * 1000 + scanner.skip_byte(b':').then(|| scanner.read_minutes_and_seconds())??;
        parsed.time_nanos = (nanos <= MICROS_PER_DAY * 1000).then_some(nanos)?;
        match scanner.0 {
            b"" | b"Z" | b" UTC" | b" utc" => return Some(parsed),
            _ => parsed.utc_offset_seconds = scanner.read_utc_offset()?,
        }
    }
    scanner.0.is_empty().then_some(parsed)
}

/// Appends `number` with leading zeros up to `width` digits.
#[inline]
pub(crate) fn write_padded(number: u64, width: usize, output: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    output.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())));
    millrace_records::append(output, digits.as_bytes());
}

pub(crate) fn write_date(days: i64, output: &mut Vec<u8>) -> Option<()> {
    let date = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    let (is_common_era, year) = date.year_ce();
    write_padded(year.into(), 4, output);
    for part in [date.month(), date.day()] {
        output.push(b'-');
        write_padded(part.into(), 2, output);
    }
    if !is_common_era {
        output.extend(b" (BC)");
    }
    Some(())
}

/// Appends `HH:MM:SS[.fraction]` for `units` of 10^-`scale` seconds.
fn write_time(units: u64, scale: u8, output: &mut Vec<u8>) {
    let units_per_second = get_power_of_ten(scale) as u64;
    let seconds = units / units_per_second;
    write_padded(seconds / 3600, 2, output);
    for part in [seconds / 60 % 60, seconds % 60] {
        output.push(b':');
        write_padded(part, 2, output);
    }
    if !units.is_multiple_of(units_per_second) {
        output.push(b'.');
        write_padded(units % units_per_second, scale.into(), output);
        while output.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub(crate) fn write_timestamp(units: i64, scale: u8, utc: bool, output: &mut Vec<u8>) -> Option<()> {
    let units_per_day = 86_400 * get_power_of_ten(scale) as i64;
    write_date(units.div_euclid(units_per_day), output)?;
    output.push(b' ');
    write_time(units.rem_euclid(units_per_day) as u64, scale, output);
    output.extend(if utc { "+00" } else { "" }.bytes());
    Some(())
}
