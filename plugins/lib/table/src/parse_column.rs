//! Parses a whole column of numbers or dates in their most common spellings, with no branch on their lengths.

use crate::time;
use millrace::batch::{Span, span_range};
use millrace::{Kind, Type};

/// The bytes that one number is read from, which end where it does.
const WINDOW_BYTES: usize = 16;

const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The digits of an unsigned number, without its point.
#[derive(Clone, Copy)]
struct Digits {
    value: i64,
    /// The number of digits after the point; 0 if there is no point.
    scale: usize,
}

/// Replaces `values` with one value of type `ty`, which has a fixed width, for each of `spans` in `heap`.
///
/// Rows in any other spelling, valid or not, are left zero and listed in `skipped_rows` for the caller to give to
/// [`parse_into`](crate::parse_into). Those include empty text, leading zeros and anything that `ty` would round.
pub fn parse_column(heap: &[u8], spans: &[Span], ty: &Type, values: &mut Vec<u8>, skipped_rows: &mut Vec<u32>) {
    values.resize(spans.len() * ty.kind.width(), 0);
    skipped_rows.clear();
    let parse_integer = |span| parse_number(heap, span).filter(|digits| digits.scale == 0).map(|digits| digits.value);
    match ty.kind {
        Kind::I64 => fill_values(spans, values, skipped_rows, |span| Some(parse_integer(span)?.to_le_bytes())),
        Kind::I32 => {
            fill_values(spans, values, skipped_rows, |span| {
                Some(i32::try_from(parse_integer(span)?).ok()?.to_le_bytes())
            });
        }
        Kind::F64 => {
            let divisors: [f64; WINDOW_BYTES] = std::array::from_fn(|scale| POWERS_OF_TEN[scale] as f64);
            fill_values(spans, values, skipped_rows, |span| {
                let (sign, digits) = parse_magnitude(heap, span)?;
                // Up to 15 digits and their power of ten are exact, so one division rounds correctly.
                let magnitude = digits.value as f64 / divisors[digits.scale % WINDOW_BYTES];
                Some((magnitude.to_bits() | sign << 63).to_le_bytes())
            });
        }
        Kind::Decimal => {
            let limit = POWERS_OF_TEN[usize::from(ty.precision.min(18))];
            fill_values(spans, values, skipped_rows, |span| {
                let digits = parse_number(heap, span)?;
                let padding = usize::from(ty.scale).checked_sub(digits.scale)?;
                let fits = digits.value.abs() < *POWERS_OF_TEN.get(18usize.checked_sub(padding)?)?;
                let units = fits.then(|| digits.value * POWERS_OF_TEN[padding]).filter(|units| units.abs() < limit)?;
                Some(i128::from(units).to_le_bytes())
            });
        }
        Kind::Date => {
            fill_values(spans, values, skipped_rows, |span| Some(time::date(&heap[span_range(span)])?.to_le_bytes()));
        }
        _ => skipped_rows.extend(0..spans.len() as u32),
    }
}

#[inline(never)]
fn fill_values<const WIDTH: usize>(
    spans: &[Span],
    values: &mut [u8],
    skipped_rows: &mut Vec<u32>,
    parse: impl Fn(Span) -> Option<[u8; WIDTH]>,
) {
    let values = values.as_chunks_mut().0;
    let mut next_row = 0;
    while let Some(parsed_count) = fill_until_skipped(&spans[next_row..], &mut values[next_row..], &parse) {
        next_row += parsed_count + 1;
        values[next_row - 1] = [0; WIDTH];
        skipped_rows.push(next_row as u32 - 1);
    }
}

/// Returns the index of the first span that `parse` refuses. The loop has no calls, so its constants stay in registers.
#[inline(never)]
fn fill_until_skipped<const WIDTH: usize>(
    spans: &[Span],
    values: &mut [[u8; WIDTH]],
    parse: &impl Fn(Span) -> Option<[u8; WIDTH]>,
) -> Option<usize> {
    spans.iter().zip(values).position(|(span, value)| parse(*span).map(|parsed| *value = parsed).is_none())
}

#[inline(always)]
fn parse_number(heap: &[u8], span: Span) -> Option<Digits> {
    let (sign, digits) = parse_magnitude(heap, span)?;
    Some(Digits { value: (digits.value ^ -sign.cast_signed()) + sign.cast_signed(), ..digits })
}

/// Returns 1 for a negative number or 0, and its digits. It takes an optional minus and up to 15 further characters.
#[inline(always)]
fn parse_magnitude(heap: &[u8], span: Span) -> Option<(u64, Digits)> {
    let range = span_range(span);
    let window = heap.get(range.end.checked_sub(WINDOW_BYTES)?..range.end)?.first_chunk::<WINDOW_BYTES>()?;
    let signed_length = range.end - range.start;
    let is_negative = *window.get(WINDOW_BYTES.wrapping_sub(signed_length))? == b'-';
    let length = signed_length - usize::from(is_negative);
    if !(1..WINDOW_BYTES).contains(&length) {
        return None;
    }
    Some((is_negative.into(), parse_window(window, length)?))
}

/// Parses the last `length` bytes of `window`: digits with no leading zero, and at most one point between two of them.
#[cfg(target_feature = "simd128")]
#[inline(always)]
fn parse_window(window: &[u8; WINDOW_BYTES], length: usize) -> Option<Digits> {
    use std::arch::wasm32::*;

    /// For each lane of a point, the shuffle that removes it; the last entry is for no point.
    static SHUFFLES: [[u8; WINDOW_BYTES]; WINDOW_BYTES + 1] = {
        let mut shuffles = [[0; WINDOW_BYTES]; WINDOW_BYTES + 1];
        let mut index = 0;
        while index < WINDOW_BYTES * shuffles.len() {
            let point = index / WINDOW_BYTES;
            let lane = index % WINDOW_BYTES;
            shuffles[point][lane] = (lane as u8).wrapping_sub((lane <= point && point < WINDOW_BYTES) as u8);
            index += 1;
        }
        shuffles
    };
    static LENGTH_MASKS: [[u8; WINDOW_BYTES]; 2] = [[0; WINDOW_BYTES], [0xff; WINDOW_BYTES]];

    // SAFETY: any sixteen bytes are a vector.
    let load = |bytes: &[u8; WINDOW_BYTES]| unsafe { std::mem::transmute::<[u8; WINDOW_BYTES], v128>(*bytes) };
    let length_mask = load(LENGTH_MASKS.as_flattened()[length..].first_chunk()?);
    let text = load(window);
    let digits = v128_and(v128_xor(text, u8x16_splat(b'0')), length_mask);
    let non_digits = u32::from(u8x16_bitmask(u8x16_add_sat(digits, u8x16_splat(0x80 - 10))));
    let points = u32::from(u8x16_bitmask(u8x16_eq(digits, u8x16_splat(b'.' ^ b'0'))));
    let zeros = u32::from(u8x16_bitmask(u8x16_eq(text, u8x16_splat(b'0'))));
    let first_lane = 0x1_0000 >> length;
    let leading_zero = zeros & first_lane & !(points >> 1) & 0x7fff;
    let misplaced_points = points & (points.wrapping_sub(1) | first_lane | 0x8000);
    if (non_digits ^ points) | leading_zero | misplaced_points != 0 {
        return None;
    }
    let point = (points | 0x1_0000).trailing_zeros() as usize;
    let digits = i8x16_swizzle(digits, load(SHUFFLES.get(point)?));
    let pairs = u16x8_shr(i16x8_mul(digits, i16x8_splat(10 << 8 | 1)), 8);
    let fours = i32x4_dot_i16x8(pairs, i32x4_splat(1 << 16 | 100));
    let eights = i32x4_dot_i16x8(i16x8_narrow_i32x4(fours, fours), i32x4_splat(1 << 16 | 10_000));
    let halves = u64x2_extract_lane::<0>(eights);
    let value = (halves & 0xffff_ffff) * 100_000_000 + (halves >> 32);
    Some(Digits { value: value.cast_signed(), scale: (WINDOW_BYTES - 1).saturating_sub(point) })
}

#[cfg(not(target_feature = "simd128"))]
fn parse_window(window: &[u8; WINDOW_BYTES], length: usize) -> Option<Digits> {
    use crate::parse::digits;
    let mut parts = window[WINDOW_BYTES - length..].splitn(2, |byte| *byte == b'.');
    let integer = digits(parts.next().filter(|integer| !matches!(integer, [b'0', _, ..]))?)?;
    let Some(fraction) = parts.next() else { return Some(Digits { value: integer, scale: 0 }) };
    Some(Digits { value: integer * POWERS_OF_TEN[fraction.len()] + digits(fraction)?, scale: fraction.len() })
}
