//! Chooses the numeric type that holds decimal numbers without changing them.

use millrace::{Kind, Type, Value};

/// An f64 keeps any number of this many significant digits, unless it is subnormal.
const EXACT_F64_DIGITS: usize = 15;
/// Programs that do not print the shortest form of an f64 print this many.
const MAX_F64_DIGITS: usize = 17;
/// Amounts and measurements have fewer digits after the point; printed floats have more.
const MIN_PRINTED_FRACTION_DIGITS: usize = 10;
/// With this many long numbers that are all printed floats, a column is not one of decimals by chance.
const MIN_PRINTED_FLOAT_COUNT: usize = 16;

/// What an f64 does to a decimal number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum F64Fit {
    /// It prints with the same digits.
    Exact,
    /// The text is an f64 printed with more digits than it needs, as `%.17g` prints 0.1.
    Printed,
    /// It loses a digit.
    Lossy,
}

fn split_exponent(number: &str) -> (&str, bool) {
    number.split_once(['e', 'E']).map_or((number, false), |(mantissa, _)| (mantissa, true))
}

fn get_significant_digits(number: &str) -> impl Iterator<Item = u8> + Clone {
    split_exponent(number).0.trim_matches(['+', '-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}

/// How well an f64 holds `number`, which must be a well-formed decimal number.
#[inline]
pub fn get_f64_fit(number: &[u8]) -> F64Fit {
    if number.len() <= EXACT_F64_DIGITS && number.iter().all(|byte| *byte <= b'9') {
        return F64Fit::Exact;
    }
    get_long_f64_fit(str::from_utf8(number).unwrap_or_default())
}

fn get_long_f64_fit(number: &str) -> F64Fit {
    let Ok(float) = number.parse::<f64>() else { return F64Fit::Lossy };
    let digits = get_significant_digits(number);
    let digit_count = digits.clone().count();
    let (mantissa, has_exponent) = split_exponent(number);
    let fraction = mantissa.split_once('.').map(|(_, fraction)| fraction);
    let is_large_integer = fraction.is_none()
        && !has_exponent
        && number.parse().map_or(true, |integer: i64| integer.unsigned_abs() > 1 << 53);
    // Zero, NaN or infinity.
    if digit_count == 0 {
        return F64Fit::Exact;
    } else if is_large_integer || digit_count > MAX_F64_DIGITS || !float.is_finite() || float == 0.0 {
        return F64Fit::Lossy;
    } else if digit_count <= EXACT_F64_DIGITS && float.is_normal() {
        return F64Fit::Exact;
    }
    let mut shortest = Vec::with_capacity(32);
    Value::F64(float).print(b"", &mut shortest);
    if get_significant_digits(str::from_utf8(&shortest).unwrap_or_default()).eq(digits.clone()) {
        return F64Fit::Exact;
    }
    let may_be_printed = has_exponent || fraction.is_some_and(|fraction| fraction.len() >= MIN_PRINTED_FRACTION_DIGITS);
    let is_printed = may_be_printed && get_significant_digits(&format!("{float:.*e}", digit_count - 1)).eq(digits);
    if is_printed { F64Fit::Printed } else { F64Fit::Lossy }
}

/// Summarises the numbers of one column of a sample.
#[derive(Default)]
pub struct NumberSample {
    exceeds_i64: bool,
    is_lossy: bool,
    has_exponent: bool,
    printed_count: usize,
    long_count: usize,
    max_integer_digits: usize,
    max_fraction_digits: usize,
}

impl NumberSample {
    /// Adds a well-formed number.
    pub fn add_number(&mut self, number: &[u8]) {
        let text = str::from_utf8(number).unwrap_or_default();
        let digits = text.trim_start_matches(['-', '0']);
        let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let fit = get_f64_fit(number);
        self.exceeds_i64 = self.exceeds_i64 || text.parse::<i64>().is_err();
        self.is_lossy |= fit == F64Fit::Lossy;
        self.has_exponent |= number.iter().any(u8::is_ascii_alphabetic);
        self.printed_count += usize::from(fit == F64Fit::Printed);
        self.long_count += usize::from(integer.len() + fraction.len() > EXACT_F64_DIGITS);
        self.max_integer_digits = self.max_integer_digits.max(integer.len());
        self.max_fraction_digits = self.max_fraction_digits.max(fraction.len());
    }

    /// The first of i64, f64 and a decimal that holds every number. None if none does.
    pub fn get_type(&self) -> Option<Type> {
        let prefers_decimal = self.is_lossy || self.printed_count > 0 && self.long_count < MIN_PRINTED_FLOAT_COUNT;
        if !self.exceeds_i64 {
            Some(Kind::I64.into())
        } else if prefers_decimal && !self.has_exponent && self.max_integer_digits + self.max_fraction_digits <= 38 {
            Some(Type { precision: 38, scale: self.max_fraction_digits as u8, ..Kind::Decimal.into() })
        } else {
            (!self.is_lossy).then(|| Kind::F64.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{F64Fit::*, *};

    #[test]
    fn a_number_fits_an_f64_only_if_its_digits_survive() {
        for (number, expected) in [
            ("0.30000000000000004", Exact),
            ("9007199254740992", Exact),
            ("4.9e-324", Exact),
            ("-0.0000000000000000", Exact),
            ("0.10000000000000001", Printed),
            ("1.0000000000000001e-05", Printed),
            ("90071992547409.93", Lossy),
            ("100000000000000.09", Lossy),
            ("9007199254740993", Lossy),
            ("9.007199254740993e15", Lossy),
            ("1.23456e-322", Lossy),
            ("1e-999", Lossy),
            ("1e999", Lossy),
        ] {
            assert_eq!(get_f64_fit(number.as_bytes()), expected, "{number}");
        }
    }
}
