//! The order of text from a file that has no types, such as a CSV column that `schema` omits.

use std::cmp::Ordering;
use table::format_excerpt;

/// A decimal number, which orders exactly at any length.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Magnitude {
    /// The power of ten of the first significant digit; none for zero.
    exponent: Option<i64>,
    digits: Vec<u8>,
}

/// Returns whether `text` is negative, and its magnitude. None if it is not a number.
fn parse_number(text: &[u8]) -> Option<(bool, Magnitude)> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = [integer.as_bytes(), fraction.as_bytes()].concat();
    let exponent =
        exponent.parse::<i32>().ok().filter(|_| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))?;
    digits.truncate(digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1));
    let first = digits.iter().position(|digit| *digit != b'0');
    digits.drain(..first.unwrap_or(0));
    let exponent = first.map(|first| i64::from(exponent) + integer.len() as i64 - first as i64);
    Some((text.starts_with('-') && first.is_some(), Magnitude { exponent, digits }))
}

/// Whether two texts that are not numbers have the same order whatever they stand for: words do, and so do
/// ISO dates and codes such as `id007`, if all their digits are aligned and the most significant comes first.
fn is_text_order_certain(left: &[u8], right: &[u8]) -> bool {
    let has_digits = |text: &[u8]| text.iter().any(u8::is_ascii_digit);
    let is_name = |text: &[u8]| text.first().is_some_and(|byte| byte.is_ascii_alphabetic()) && !text.contains(&b' ');
    let is_iso_date = |text: &[u8]| matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..]);
    let is_aligned = left.len() == right.len()
        && left.iter().zip(right).all(|(left, right)| left.is_ascii_digit() == right.is_ascii_digit());
    let differs_in_letters = !left
        .iter()
        .zip(right)
        .find(|(left, right)| left != right)
        .is_some_and(|(left, right)| has_digits(&[*left, *right]));
    let get_zone = |text| {
        <[u8]>::get(text, 11..)
            .and_then(|time| time.iter().position(|byte| b"+-Z".contains(byte)).map(|index| &time[index..]))
    };
    left == right
        || !has_digits(left) && !has_digits(right)
        || is_name(left) && is_name(right) && (is_aligned || differs_in_letters)
        || is_iso_date(left)
            && is_iso_date(right)
            && get_zone(left) == get_zone(right)
            && (left.get(10) == right.get(10) || left[..10] != right[..10])
}

/// Compares numbers by value and other text by its bytes, after all numbers. The flag is false if the result
/// could differ for the type that the user has in mind, as for `$9` and `$10`, or `10` and `NA`.
pub fn compare_untyped(left: &[u8], right: &[u8]) -> (Ordering, bool) {
    match (parse_number(left), parse_number(right)) {
        (Some((false, left)), Some((false, right))) => (left.cmp(&right), true),
        (Some((true, left)), Some((true, right))) => (right.cmp(&left), true),
        (Some((is_left_negative, _)), Some((is_right_negative, _))) => (is_right_negative.cmp(&is_left_negative), true),
        (None, None) => (left.cmp(right), is_text_order_certain(left, right)),
        (left, right) => (right.is_some().cmp(&left.is_some()), false),
    }
}

/// The error for two values of the field `name`, which may be empty, whose order is not certain.
pub fn describe_ambiguity(left: &[u8], right: &[u8], name: &str) -> String {
    let column = if name.is_empty() { "their column".into() } else { format!("the column `{name}`") };
    format!(
        "the order of `{}` and `{}` depends on their type; give {column} one in the format's `schema`, \
        where `text` compares bytes, and set `null` if one stands for a missing value",
        format_excerpt(left),
        format_excerpt(right)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_by_value_at_any_length() {
        let ascending =
            ["-1e3", "-10", "-9.5", "0", ".001", "007", "9", "10", "18446744073709551615", "18446744073709551616"];
        for (left_index, left) in ascending.iter().enumerate() {
            for (right_index, right) in ascending.iter().enumerate() {
                assert_eq!(compare_untyped(left.as_bytes(), right.as_bytes()), (left_index.cmp(&right_index), true));
            }
        }
    }

    #[test]
    fn other_text_is_certain_only_if_no_type_could_reorder_it() {
        for (left, right, expected) in [
            ("Bern", "New York", true),
            ("id007", "id010", true),
            ("2023-12-31", "2024-01-01 10:00", true),
            ("2024-01-01T10:00+05", "2024-01-01T09:00Z", false),
            ("v9", "v10", false),
            ("$9", "$10", false),
            ("9,5", "10,5", false),
            ("31/12/2023", "01/01/2024", false),
            ("10", "NA", false),
        ] {
            assert_eq!(compare_untyped(left.as_bytes(), right.as_bytes()).1, expected, "{left} and {right}");
        }
    }
}
