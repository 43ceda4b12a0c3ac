//! A sum that is not rounded until it is read, so that the order and grouping of its terms do not matter.

/// The number of 64-bit digits below the point: enough for the square of any finite float.
const FRACTION_DIGITS: usize = 34;

/// An exact sum of floats or integers: a number in base 2^64, with room in each digit for 2^63 carries.
#[derive(Clone, Debug, Default)]
pub struct ExactSum {
    /// The position of `digits[0]`. Only the digits in use are stored.
    lowest_position: usize,
    digits: Vec<i128>,
    /// The sum of the infinities and NaNs.
    non_finite: f64,
}

/// Returns the `mantissa` and `exponent` for which a finite `value` is `mantissa` × 2^`exponent`.
#[inline(always)]
pub fn decompose_float(value: f64) -> (i64, i32) {
    let bits = value.to_bits() as i64;
    let biased_exponent = (bits >> 52 & 0x7ff) as i32;
    let magnitude = bits & ((1 << 52) - 1) | i64::from(biased_exponent > 0) << 52;
    ((magnitude ^ (bits >> 63)) - (bits >> 63), biased_exponent.max(1) - 1075)
}

// Inlining the private methods makes LLVM take 20 times as long to compile this crate for WebAssembly.
impl ExactSum {
    /// Adds a float.
    pub fn add_float(&mut self, value: f64) {
        if value.is_finite() {
            let (mantissa, exponent) = decompose_float(value);
            self.add_scaled(mantissa.into(), exponent);
        } else {
            self.non_finite += value;
        }
    }

    /// Adds `mantissa` × 2^`exponent`, where `exponent` is at least -2176.
    pub fn add_scaled(&mut self, mantissa: i128, exponent: i32) {
        let shift = (exponent + FRACTION_DIGITS as i32 * 64) as usize;
        match i64::try_from(mantissa) {
            Ok(0) => {}
            Ok(_) => self.add_at_position(shift / 64, mantissa << (shift % 64)),
            Err(_) => {
                self.add_at_position(shift / 64, i128::from(mantissa as u64) << (shift % 64));
                self.add_at_position(shift / 64 + 1, (mantissa >> 64) << (shift % 64));
            }
        }
    }

    /// Adds `left` × `right`, both of which are sums of integers or floats, or one of which is a sum of integers.
    pub fn add_product(&mut self, left: &Self, right: &Self, is_subtracted: bool) {
        let (left_sign, left_digits) = left.normalize_digits();
        let (right_sign, right_digits) = right.normalize_digits();
        let sign = i128::from(left_sign * right_sign) * if is_subtracted { -1 } else { 1 };
        for (left_position, left_digit) in (left.lowest_position..).zip(left_digits) {
            for (right_position, right_digit) in (right.lowest_position..).zip(&right_digits) {
                let product = u128::from(left_digit) * u128::from(*right_digit);
                let position = left_position + right_position - FRACTION_DIGITS;
                *self.get_digit(position) += sign * i128::from(product as u64);
                *self.get_digit(position + 1) += sign * (product >> 64) as i128;
            }
        }
        self.non_finite += left.non_finite + right.non_finite;
    }

    #[inline(never)]
    fn add_at_position(&mut self, position: usize, value: i128) {
        *self.get_digit(position) += i128::from(value as u64);
        *self.get_digit(position + 1) += value >> 64;
    }

    #[inline(never)]
    fn get_digit(&mut self, position: usize) -> &mut i128 {
        if self.digits.is_empty() {
            self.lowest_position = position;
        }
        while position < self.lowest_position {
            self.digits.insert(0, 0);
            self.lowest_position -= 1;
        }
        self.digits.resize(self.digits.len().max(position - self.lowest_position + 1), 0);
        &mut self.digits[position - self.lowest_position]
    }

    /// Returns the bytes that the sum holds on the heap.
    pub fn get_heap_size(&self) -> usize {
        self.digits.capacity() * size_of::<i128>()
    }

    /// Appends the state, for [`add_serialized`](Self::add_serialized).
    pub fn serialize_into(&self, output: &mut Vec<u8>) {
        output.extend(self.non_finite.to_le_bytes());
        output.push(self.lowest_position as u8);
        output.extend(self.digits.iter().flat_map(|digit| digit.to_le_bytes()));
    }

    /// Adds the sum that [`serialize_into`](Self::serialize_into) wrote.
    pub fn add_serialized(&mut self, bytes: &[u8]) {
        let Some((non_finite, [lowest_position, digits @ ..])) = bytes.split_first_chunk() else { return };
        self.non_finite += f64::from_le_bytes(*non_finite);
        for (position, digit) in (usize::from(*lowest_position)..).zip(digits.as_chunks().0) {
            *self.get_digit(position) += i128::from_le_bytes(*digit);
        }
    }

    /// Returns the sign, and the digits of the magnitude from the lowest, without leading zeros.
    #[inline(never)]
    fn normalize_digits(&self) -> (i8, Vec<u64>) {
        for sign in [1, -1] {
            let mut carry = 0;
            let propagate_carry = |digit: &i128| {
                let sum = carry + i128::from(sign) * digit;
                carry = sum >> 64;
                sum as u64
            };
            let mut digits: Vec<_> = self.digits.iter().chain(&[0]).map(propagate_carry).collect();
            if carry == 0 {
                digits.truncate(digits.iter().rposition(|digit| *digit != 0).map_or(0, |top| top + 1));
                return (sign, digits);
            }
        }
        unreachable!("a number or its negation is not negative")
    }

    /// Returns a sum of integers, or `None` if it overflows.
    pub fn to_integer(&self) -> Option<i128> {
        let (sign, digits) = self.normalize_digits();
        let append_digit = |magnitude: i128, digit: &u64| magnitude.checked_mul(1 << 64)?.checked_add((*digit).into());
        Some(digits.iter().try_rfold(0, append_digit)? * i128::from(sign))
    }

    /// Whether every term was finite.
    pub fn has_finite_terms(&self) -> bool {
        self.non_finite == 0.0
    }

    /// Returns the nearest f64, which is infinite if the sum overflows.
    pub fn to_f64(&self) -> f64 {
        self.round_with(|bits| bits as f64)
    }

    /// Returns the nearest f32, which is infinite if the sum overflows.
    pub fn to_f32(&self) -> f32 {
        self.round_with(|bits| (bits as f32).into()) as f32
    }

    /// `round_bits` rounds the 64 leading bits to the precision of the result.
    #[inline(never)]
    fn round_with(&self, round_bits: fn(u64) -> f64) -> f64 {
        let (sign, digits) = self.normalize_digits();
        let Some((&top, lower)) = digits.split_last().filter(|_| self.has_finite_terms()) else {
            // The payload and sign of a NaN depend on the order of the terms.
            return if self.non_finite.is_nan() { f64::NAN } else { self.non_finite };
        };
        let (&next, rest) = lower.split_last().unwrap_or((&0, &[]));
        let leading = (u128::from(top) << 64 | u128::from(next)) << top.leading_zeros();
        // Whether any bit is set below the 64 leading bits decides a tie.
        let sticky = leading as u64 != 0 || rest.iter().any(|digit| *digit != 0);
        let mut magnitude =
            round_bits((leading >> 64) as u64 | u64::from(sticky)) / (1u64 << top.leading_zeros()) as f64;
        let position = self.lowest_position + lower.len();
        let base = (1u128 << 64) as f64;
        for _ in 0..position.abs_diff(FRACTION_DIGITS) {
            magnitude = if position > FRACTION_DIGITS { magnitude * base } else { magnitude / base };
        }
        magnitude * f64::from(sign)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_all(values: &[f64]) -> ExactSum {
        let mut total = ExactSum::default();
        for value in values {
            let mut part = ExactSum::default();
            let mut bytes = Vec::new();
            part.add_float(*value);
            part.serialize_into(&mut bytes);
            total.add_serialized(&bytes);
        }
        total
    }

    #[test]
    fn partial_sums_are_not_rounded() {
        assert_eq!(add_all(&[1e300, -1.5, -1e300]).to_f64(), -1.5);
        assert_eq!(add_all(&[0.1; 10]).to_f64(), 1.0);
        assert_eq!(add_all(&[f64::MAX, f64::MAX, -f64::MAX]).to_f64(), f64::MAX);
        assert_eq!(add_all(&[5e-324, 1.0, 5e-324, -1.0]).to_f64(), 1e-323);
        assert_eq!(add_all(&[2f64.powi(53), 1.0, 1e-200]).to_f64(), 2f64.powi(53) + 2.0);
    }

    #[test]
    fn overflow_is_distinct_from_an_infinite_term() {
        for (values, has_finite_terms) in [([f64::MAX, f64::MAX], true), ([f64::INFINITY, 1.0], false)] {
            let sum = add_all(&values);
            assert_eq!((sum.to_f64(), sum.has_finite_terms()), (f64::INFINITY, has_finite_terms));
        }
    }

    #[test]
    fn products_are_exact() {
        let mut difference = ExactSum::default();
        difference.add_product(&add_all(&[1e200, 3.0]), &add_all(&[1e200, -3.0]), false);
        difference.add_product(&add_all(&[1e200]), &add_all(&[1e200]), true);
        assert_eq!(difference.to_f64(), -9.0);
    }
}
