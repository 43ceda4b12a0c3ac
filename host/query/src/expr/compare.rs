//! The kernels of comparisons and `in` lists.

use super::kernel::zip_values;
use crate::vector::{Buffer, Values, Vector};
use millrace_records::span_range;

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `=`.
    Equal,
    /// `<>`.
    NotEqual,
    /// `<`.
    Less,
    /// `<=`.
    LessOrEqual,
    /// `>`.
    Greater,
    /// `>=`.
    GreaterOrEqual,
    /// `is distinct from`, which is never null.
    Distinct,
    /// `is not distinct from`, which is never null.
    NotDistinct,
}

impl Comparison {
    /// Returns the operator that gives the same result with the operands exchanged.
    pub fn swap_operands(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    /// Returns the operator as SQL spells it.
    pub fn get_symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Distinct => "is distinct from",
            Self::NotDistinct => "is not distinct from",
        }
    }

    /// Compares two vectors of the same type and length.
    pub(crate) fn compare_vectors<'a>(self, left: &Vector<'a>, right: &Vector<'a>) -> Vector<'a> {
        let mut flags = match self {
            Self::Less | Self::GreaterOrEqual => test_less(left, right),
            Self::Greater | Self::LessOrEqual => test_less(right, left),
            _ => test_equal(left, right),
        };
        let is_null_safe = matches!(self, Self::Distinct | Self::NotDistinct);
        if is_null_safe && (left.validity.is_some() || right.validity.is_some()) {
            for (row, flag) in flags.iter_mut().enumerate() {
                *flag = if left.is_valid(row) { right.is_valid(row) && *flag } else { !right.is_valid(row) };
            }
        }
        if matches!(self, Self::NotEqual | Self::GreaterOrEqual | Self::LessOrEqual | Self::Distinct) {
            flags.iter_mut().for_each(|flag| *flag = !*flag);
        }
        match is_null_safe {
            true => flags.into(),
            false => Vector::from(flags).with_validity(left.validity.clone()).with_validity(right.validity.clone()),
        }
    }
}

fn test_equal(left: &Vector<'_>, right: &Vector<'_>) -> Vec<bool> {
    match (&left.values, &right.values) {
        (Values::I32(left), Values::I32(right)) => zip_values(left, right, |left, right| left == right),
        (Values::I64(left), Values::I64(right)) => zip_values(left, right, |left, right| left == right),
        (Values::F32(_) | Values::F64(_), _) => zip_values(&left.to_f64(), &right.to_f64(), |left, right| {
            (left == right) | (left.is_nan() & right.is_nan())
        }),
        (Values::Bytes { spans, heap }, Values::Bytes { spans: right_spans, heap: right_heap }) => {
            let [heap, right_heap] = [&**heap, &**right_heap];
            let pairs = spans.iter().zip(&**right_spans).map(|(left, right)| (span_range(*left), span_range(*right)));
            // Most unequal rows differ in length or in their first byte, and need no call to `memcmp`.
            let is_equal =
                |left: &[u8], right: &[u8]| left.first() == right.first() && (left.len() < 2 || left == right);
            pairs.map(|(left, right)| left.len() == right.len() && is_equal(&heap[left], &right_heap[right])).collect()
        }
        _ => (0..left.len).map(|row| left.compare_rows(row, right, row).is_eq()).collect(),
    }
}

fn test_less(left: &Vector<'_>, right: &Vector<'_>) -> Vec<bool> {
    match (&left.values, &right.values) {
        (Values::I32(left), Values::I32(right)) => zip_values(left, right, |left, right| left < right),
        (Values::I64(left), Values::I64(right)) => zip_values(left, right, |left, right| left < right),
        (Values::F32(_) | Values::F64(_), _) => zip_values(&left.to_f64(), &right.to_f64(), |left, right| {
            (left < right) | (!left.is_nan() & right.is_nan())
        }),
        (Values::Bytes { .. }, _) => (0..left.len).map(|row| left.get_bytes(row) < right.get_bytes(row)).collect(),
        _ => (0..left.len).map(|row| left.compare_rows(row, right, row).is_lt()).collect(),
    }
}

/// The constants of an `in` list.
#[derive(Debug, PartialEq)]
pub(crate) struct ConstantSet {
    constants: Vector<'static>,
    /// The indexes of the non-null constants, in ascending order of value.
    sorted_rows: Vec<usize>,
}

impl ConstantSet {
    /// Up to this many constants, one vectorised pass for each is faster than a binary search.
    const MAX_LINEAR_COUNT: usize = 12;

    pub fn new(constants: Vector<'static>) -> Self {
        let mut sorted_rows = Vec::from_iter((0..constants.len).filter(|row| constants.is_valid(*row)));
        sorted_rows.sort_by(|left, right| constants.compare_rows(*left, &constants, *right));
        Self { constants, sorted_rows }
    }

    /// Computes `values in (constants)`.
    pub fn test_membership<'a>(&self, values: &Vector<'a>) -> Vector<'a> {
        let mut flags = vec![false; values.len];
        if self.sorted_rows.len() <= Self::MAX_LINEAR_COUNT {
            for constant_row in &self.sorted_rows {
                let matches = test_equal(values, &self.constants.as_borrowed().repeat_row(*constant_row, values.len));
                flags.iter_mut().zip(matches).for_each(|(flag, is_match)| *flag |= is_match);
            }
        } else {
            for (row, flag) in flags.iter_mut().enumerate() {
                *flag =
                    self.sorted_rows.binary_search_by(|index| self.constants.compare_rows(*index, values, row)).is_ok();
            }
        }
        let has_null = self.sorted_rows.len() < self.constants.len;
        let validity = has_null.then(|| Buffer::from(flags.clone()));
        Vector::from(flags).with_validity(validity).with_validity(values.validity.clone())
    }
}
