//! Rounding and mathematical functions.

use super::arithmetic::store_floats;
use super::call::{Call, FunctionTable};
use crate::error::Result;
use crate::expr::exact::{OUT_OF_RANGE, divide_rounding, get_power_of_ten, map_exact_rows};
use crate::expr::kernel::{NoValue, zip_values};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Boolean, Decimal, Float64, Int32, Int64};
use crate::types::MAX_PRECISION;
use std::ops::RangeInclusive;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("abs", bind_abs),
    ("sign", |call| {
        call.coerce_to(&[Float64])?.build_expr(Int32, |arguments, _| {
            arguments[0].to_f64().iter().map(|value| i32::from(*value > 0.0) - i32::from(*value < 0.0)).collect()
        })
    }),
    ("round", |call| bind_rounding(call, f64::round, divide_rounding)),
    ("trunc", |call| bind_rounding(call, f64::trunc, |value, divisor| value / divisor)),
    ("floor", |call| bind_rounding(call, f64::floor, i128::div_euclid)),
    ("ceil ceiling", |call| bind_rounding(call, f64::ceil, |value, divisor| -(-value).div_euclid(divisor))),
    ("sqrt", |call| bind_unary(call, f64::sqrt)),
    ("cbrt", |call| bind_unary(call, f64::cbrt)),
    ("exp", |call| bind_unary(call, f64::exp)),
    ("ln", |call| bind_unary(call, f64::ln)),
    ("log2", |call| bind_unary(call, f64::log2)),
    ("log10", |call| bind_unary(call, f64::log10)),
    ("log", |call| match call.arguments.len() {
        2 => bind_binary(call, |base, value| value.log10() / base.log10()),
        _ => bind_unary(call, f64::log10),
    }),
    ("pow power ^", |call| bind_binary(call, f64::powf)),
    ("sin", |call| bind_unary(call, f64::sin)),
    ("cos", |call| bind_unary(call, f64::cos)),
    ("tan", |call| bind_unary(call, f64::tan)),
    ("asin", |call| bind_unary(call, f64::asin)),
    ("acos", |call| bind_unary(call, f64::acos)),
    ("atan", |call| bind_unary(call, f64::atan)),
    ("atan2", |call| bind_binary(call, f64::atan2)),
    ("degrees", |call| bind_unary(call, f64::to_degrees)),
    ("radians", |call| bind_unary(call, f64::to_radians)),
    ("pi", |call| {
        call.coerce_to(&[])?.build_expr(Float64, |_, context| vec![std::f64::consts::PI; context.row_count].into())
    }),
    ("isnan", |call| bind_classification(call, f64::is_nan)),
    ("isinf", |call| bind_classification(call, f64::is_infinite)),
    ("isfinite", |call| bind_classification(call, f64::is_finite)),
];

fn bind_unary(call: Call, compute: fn(f64) -> f64) -> Result<Expr> {
    call.coerce_to(&[Float64])?
        .build_expr(Float64, move |arguments, _| arguments[0].to_f64().iter().copied().map(compute).collect())
}

fn bind_binary(call: Call, compute: fn(f64, f64) -> f64) -> Result<Expr> {
    call.coerce_to(&[Float64, Float64])?.build_expr(Float64, move |arguments, _| {
        zip_values(arguments[0].get_values(), arguments[1].get_values(), compute).into()
    })
}

fn bind_classification(call: Call, classify: fn(f64) -> bool) -> Result<Expr> {
    call.coerce_to(&[Float64])?
        .build_expr(Boolean, move |arguments, _| arguments[0].to_f64().iter().copied().map(classify).collect())
}

fn bind_abs(call: Call) -> Result<Expr> {
    let data_type = Some(call.get_type(0)).filter(DataType::is_numeric).unwrap_or(Float64);
    let call = call.coerce_to(std::slice::from_ref(&data_type))?;
    if data_type.is_float() {
        return call.build_expr(data_type.clone(), move |arguments, _| {
            store_floats(arguments[0].to_f64().iter().map(|value| value.abs()).collect(), &data_type)
        });
    }
    call.allow_failure().build_expr(data_type.clone(), move |arguments, context| {
        map_exact_rows(context, &data_type, |row| Ok(arguments[0].get_integer(row).saturating_abs()))
    })
}

/// `divide` divides by a power of ten, and rounds as `round_float` does.
fn bind_rounding(call: Call, round_float: fn(f64) -> f64, divide: fn(i128, i128) -> i128) -> Result<Expr> {
    let has_digits_parameter = matches!(call.name, "round" | "trunc");
    if !has_digits_parameter && call.arguments.len() != 1 {
        return call.reject_arguments("one number");
    }
    let keeps_type = |data_type: &DataType| data_type.is_numeric() && (has_digits_parameter || !data_type.is_integer());
    let input_type = Some(call.get_type(0)).filter(keeps_type).unwrap_or(Float64);
    let call = call.with_default(1, Expr::new_integer(0)).coerce_to(&[input_type.clone(), Int64])?;
    if input_type.is_float() {
        return call.build_expr(input_type.clone(), move |arguments, _| {
            let values = arguments[0].to_f64();
            let results = values.iter().zip(arguments[1].get_values::<i64>());
            store_floats(
                results.map(|(value, digits)| round_to_digits(*value, *digits, round_float)).collect(),
                &input_type,
            )
        });
    }
    let result_type = match input_type {
        Decimal { precision, scale } => {
            let digits = call.get_constant(1)?.get_integer(0);
            let precision = (precision + u8::from(digits < 0 && scale == 0)).min(MAX_PRECISION);
            Decimal { precision, scale: digits.clamp(0, scale.into()) as u8 }
        }
        _ => input_type.clone(),
    };
    call.allow_failure().build_expr(result_type.clone(), move |arguments, context| {
        let digits = arguments[1].get_values::<i64>();
        map_exact_rows(context, &result_type, |row| {
            let dropped_digits = i64::from(input_type.get_scale()).saturating_sub(digits[row]).max(0);
            if dropped_digits > MAX_PRECISION.into() {
                return Ok(0);
            }
            let quotient = divide(arguments[0].get_integer(row), get_power_of_ten(dropped_digits as u8));
            Ok(quotient.checked_mul(get_power_of_ten((-digits[row]).max(0) as u8)).ok_or(OUT_OF_RANGE)?)
        })
    })
}

fn round_to_digits(value: f64, digits: i64, round_float: fn(f64) -> f64) -> f64 {
    if digits == 0 {
        return round_float(value);
    }
    let exponent = digits.unsigned_abs();
    let factor = if exponent <= 22 { get_power_of_ten(exponent as u8) as f64 } else { 10f64.powf(exponent as f64) };
    let mut scaled = if digits < 0 { value / factor } else { value * factor };
    // Scaling may itself round to a tie. The sign of its error says on which side the exact value lies.
    if scaled.abs().fract() == 0.5 {
        let error = if digits < 0 { (-scaled).mul_add(factor, value) } else { value.mul_add(factor, -scaled) };
        if error * scaled < 0.0 {
            scaled = scaled.trunc();
        }
    }
    let rounded = if digits < 0 { round_float(scaled) * factor } else { round_float(scaled) / factor };
    match rounded.is_finite() {
        true => rounded,
        false if digits < 0 && value.is_finite() => 0.0,
        false => value,
    }
}

/// Fails, or with `is_try` gives null, where the integer `value` is outside `range`.
pub(crate) fn bind_range_check(value: Expr, range: RangeInclusive<i128>, is_try: bool) -> Result<Expr> {
    let data_type = value.data_type.clone();
    let bounds = [range.start(), range.end()].map(|bound| Expr::parse_number(&bound.to_string()));
    let arguments = [Some(value)].into_iter().chain(bounds).flatten().collect();
    let (call, reason) = match is_try {
        true => (Call::new("try_check_range", arguments).allow_null_result(), NoValue::Null),
        false => (Call::new("check_range", arguments).allow_failure(), OUT_OF_RANGE.into()),
    };
    call.build_expr(data_type.clone(), move |arguments, context| {
        map_exact_rows(context, &data_type, |row| {
            Some(arguments[0].get_integer(row)).filter(|value| range.contains(value)).ok_or(reason)
        })
    })
}
