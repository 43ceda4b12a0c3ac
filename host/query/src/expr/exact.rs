//! Checked arithmetic on integers and decimals, in i64 when a whole batch fits and otherwise in i128.

use super::kernel::{KernelContext, RowResult, zip_and_fold};
use crate::types::DataType;
use crate::vector::Vector;
use std::ops::RangeInclusive;

pub(crate) const OUT_OF_RANGE: &str = "the value is out of range";

/// Returns 10^`exponent`, for an exponent up to 38.
#[inline]
pub(crate) fn get_power_of_ten(exponent: u8) -> i128 {
    10i128.pow(exponent.into())
}

/// Returns the range of the integers that store `data_type`.
pub(crate) fn get_value_range(data_type: &DataType) -> RangeInclusive<i128> {
    match data_type {
        DataType::Int32 | DataType::Date => i32::MIN.into()..=i32::MAX.into(),
        DataType::Int64 | DataType::Timestamp { .. } => i64::MIN.into()..=i64::MAX.into(),
        _ => {
            let limit = get_power_of_ten(data_type.get_precision_and_scale().map_or(38, |(precision, _)| precision));
            1 - limit..=limit - 1
        }
    }
}

/// Stores `values`, which are in the range of `data_type`, in its physical type.
pub(crate) fn store_i64(values: Vec<i64>, data_type: &DataType) -> Vector<'static> {
    match data_type {
        DataType::Int32 | DataType::Date => values.iter().map(|value| *value as i32).collect(),
        _ => values.into(),
    }
}

/// As [`store_i64`], for values that may need 128 bits.
pub(crate) fn store_i128(values: Vec<i128>, data_type: &DataType) -> Vector<'static> {
    match values.iter().all(|value| i64::try_from(*value).is_ok()) {
        true => store_i64(values.iter().map(|value| *value as i64).collect(), data_type),
        false => values.into(),
    }
}

/// Computes a value of `data_type` for each row, and fails the rows that are out of its range.
#[inline]
pub(crate) fn map_exact_rows(
    context: &mut KernelContext<'_>,
    data_type: &DataType,
    mut compute_row: impl FnMut(usize) -> RowResult<i128>,
) -> Vector<'static> {
    let range = get_value_range(data_type);
    let values = context
        .collect_rows(|row| Ok(Some(compute_row(row)?).filter(|value| range.contains(value)).ok_or(OUT_OF_RANGE)?));
    store_i128(values, data_type)
}

/// Divides by a positive `divisor`, rounding half away from zero.
#[inline]
pub(crate) fn divide_rounding(value: i128, divisor: i128) -> i128 {
    let remainder = (value % divisor).abs();
    value / divisor + if remainder >= divisor - remainder { value.signum() } else { 0 }
}

/// An operation that needs no division.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExactOperator {
    Add,
    Subtract,
    Multiply,
}

/// Returns the wrapping results, and for each operand an upper bound of its magnitudes that is less than twice the greatest.
#[inline(always)]
fn compute_wrapping(left: &[i64], right: &[i64], combine: impl Fn(i64, i64) -> i64) -> (Vec<i64>, [u128; 2]) {
    let (bounds, results) = zip_and_fold(left, right, [0, 0], |[left_bound, right_bound], left, right| {
        ([left_bound | left.unsigned_abs(), right_bound | right.unsigned_abs()], combine(left, right))
    });
    (results, bounds.map(u128::from))
}

/// Applies `operator` to the stored integers of `left` and `right`, giving values of `data_type`.
pub(crate) fn compute_exact(
    context: &mut KernelContext<'_>,
    operator: ExactOperator,
    [left, right]: [&Vector<'_>; 2],
    data_type: &DataType,
) -> Vector<'static> {
    if let (Some(left), Some(right)) = (left.to_i64(), right.to_i64()) {
        let (results, [left_bound, right_bound]) = match operator {
            ExactOperator::Add => compute_wrapping(&left, &right, i64::wrapping_add),
            ExactOperator::Subtract => compute_wrapping(&left, &right, i64::wrapping_sub),
            ExactOperator::Multiply => compute_wrapping(&left, &right, i64::wrapping_mul),
        };
        let bound =
            if operator == ExactOperator::Multiply { left_bound * right_bound } else { left_bound + right_bound };
        if bound <= *get_value_range(data_type).end().min(&i64::MAX.into()) as u128 {
            return store_i64(results, data_type);
        }
    }
    let left = left.to_i128();
    let right = right.to_i128();
    map_exact_rows(context, data_type, |row| {
        let result = match operator {
            ExactOperator::Add => left[row].checked_add(right[row]),
            ExactOperator::Subtract => left[row].checked_sub(right[row]),
            ExactOperator::Multiply => left[row].checked_mul(right[row]),
        };
        Ok(result.ok_or(OUT_OF_RANGE)?)
    })
}
