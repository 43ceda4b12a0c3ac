//! The order of values of any type.

use super::{Values, Vector};
use millrace_records::span_range;
use std::cmp::Ordering;

/// Maps floats to integers in the same order, with -0.0 below 0.0 and every NaN greatest.
#[inline(always)]
pub(crate) fn get_float_key(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if value.is_nan() { i64::MAX } else { bits ^ ((bits >> 63) & i64::MAX) }
}

/// SQL's order of floats: -0.0 equals 0.0, and NaN equals itself and is greatest.
#[inline(always)]
fn compare_floats(left: f64, right: f64) -> Ordering {
    get_float_key(left + 0.0).cmp(&get_float_key(right + 0.0))
}

impl Vector<'_> {
    /// Compares `row` with `other_row` of a vector of the same type, in SQL's ascending order with nulls last.
    pub fn compare_rows(&self, row: usize, other: &Vector<'_>, other_row: usize) -> Ordering {
        self.compare_with(row, other, other_row, compare_floats)
    }

    /// As [`compare_rows`](Self::compare_rows), but of two equal values, one with -0.0 is less than one with 0.0.
    pub(crate) fn compare_exactly(&self, row: usize, other: &Vector<'_>, other_row: usize) -> Ordering {
        let compare_bits = |left, right| get_float_key(left).cmp(&get_float_key(right));
        self.compare_rows(row, other, other_row).then_with(|| self.compare_with(row, other, other_row, compare_bits))
    }

    fn compare_with(
        &self,
        row: usize,
        other: &Vector<'_>,
        other_row: usize,
        compare_floats: fn(f64, f64) -> Ordering,
    ) -> Ordering {
        if !self.is_valid(row) || !other.is_valid(other_row) {
            return other.is_valid(other_row).cmp(&self.is_valid(row));
        }
        match (&self.values, &other.values) {
            (Values::F32(left), Values::F32(right)) => compare_floats(left[row].into(), right[other_row].into()),
            (Values::F64(left), Values::F64(right)) => compare_floats(left[row], right[other_row]),
            (Values::Bytes { .. }, _) => self.get_bytes(row).cmp(other.get_bytes(other_row)),
            (Values::List { spans, items }, Values::List { spans: other_spans, items: other_items }) => {
                let left = span_range(spans[row]);
                let right = span_range(other_spans[other_row]);
                let length_order = left.len().cmp(&right.len());
                left.zip(right)
                    .map(|(left, right)| items.compare_with(left, other_items, right, compare_floats))
                    .find(|order| order.is_ne())
                    .unwrap_or(length_order)
            }
            (Values::Struct(left), Values::Struct(right)) => (left.iter().zip(right))
                .map(|(left, right)| left.compare_with(row, right, other_row, compare_floats))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal),
            _ => self.get_integer(row).cmp(&other.get_integer(other_row)),
        }
    }
}

/// Whether two vectors of the same type have identical rows. Vectors of different layouts are unequal.
impl PartialEq for Vector<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
            && has_same_layout(&self.values, &other.values)
            && (0..self.len).all(|row| self.compare_exactly(row, other, row).is_eq())
    }
}

fn has_same_layout(left: &Values<'_>, right: &Values<'_>) -> bool {
    match (left, right) {
        (Values::I64(_) | Values::I128(_), Values::I64(_) | Values::I128(_)) => true,
        (Values::List { items: left, .. }, Values::List { items: right, .. }) => {
            has_same_layout(&left.values, &right.values)
        }
        (Values::Struct(left), Values::Struct(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| has_same_layout(&left.values, &right.values))
        }
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}
