//! Arithmetic operators on numbers, dates and intervals, and bitwise operators.

use super::call::{Call, FunctionTable};
use crate::error::{Result, bail};
use crate::expr::exact::{ExactOperator, OUT_OF_RANGE, compute_exact, map_exact_rows, store_i64};
use crate::expr::kernel::{RowResult, zip_values};
use crate::expr::temporal::{Interval, MICROS_PER_DAY};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Date, Decimal, Float32, Float64, Int32, Int64, Null, Timestamp};
use crate::types::{MAX_PRECISION, get_common_type};
use crate::vector::Vector;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("+ - * / // %", bind_operator),
    ("mod", |call| bind_operator(Call::new("%", call.arguments))),
    ("date_add", |call| bind_operator(Call::new("+", call.arguments))),
    ("&", |call| bind_integer_function(call, |left, right| Ok(left & right))),
    ("|", |call| bind_integer_function(call, |left, right| Ok(left | right))),
    ("xor", |call| bind_integer_function(call, |left, right| Ok(left ^ right))),
    (">>", |call| {
        bind_integer_function(call, |left, right| Ok(if (0..128).contains(&right) { left >> right } else { 0 }))
    }),
    ("<<", |call| bind_integer_function(call, shift_left)),
    ("gcd", |call| bind_integer_function(call, |left, right| Ok(compute_gcd(left, right)))),
    ("lcm", |call| {
        bind_integer_function(call, |left, right| {
            Ok((left / compute_gcd(left, right).max(1))
                .checked_mul(right)
                .and_then(i128::checked_abs)
                .ok_or(OUT_OF_RANGE)?)
        })
    }),
];

const DIVISION_BY_ZERO: &str = "division by zero";
/// The greatest precision of a decimal that is stored in 64 bits.
const MAX_NARROW_PRECISION: u8 = 18;

/// Stores doubles as `data_type`, which is `float` or `double`.
pub(super) fn store_floats(values: Vec<f64>, data_type: &DataType) -> Vector<'static> {
    if *data_type == Float32 { values.iter().map(|value| *value as f32).collect() } else { values.into() }
}

fn shift_left(value: i128, bit_count: i128) -> RowResult<i128> {
    match (value, bit_count) {
        (..0, _) | (_, ..0) => Err("an operand is negative".into()),
        (0, _) => Ok(0),
        _ => Ok((bit_count < value.leading_zeros().into()).then(|| value << bit_count).ok_or(OUT_OF_RANGE)?),
    }
}

fn compute_gcd(left: i128, right: i128) -> i128 {
    if right == 0 { left.saturating_abs() } else { compute_gcd(right, left.wrapping_rem(right)) }
}

fn bind_integer_function(call: Call, compute: fn(i128, i128) -> RowResult<i128>) -> Result<Expr> {
    let narrowest_type = if matches!(call.name, "gcd" | "lcm") { Int64 } else { Int32 };
    let common_type = (0..2).try_fold(narrowest_type, |common, index| get_common_type(&common, &call.get_type(index)));
    let Some(data_type) = common_type.filter(DataType::is_integer) else {
        return call.reject_arguments("two integers");
    };
    let call = call.coerce_to(&[data_type.clone(), data_type.clone()])?.allow_failure();
    call.build_expr(data_type.clone(), move |arguments, context| {
        map_exact_rows(context, &data_type, |row| compute(arguments[0].get_integer(row), arguments[1].get_integer(row)))
    })
}

pub(super) fn bind_operator(mut call: Call) -> Result<Expr> {
    match call.arguments.len() {
        1 if call.name == "+" && call.get_type(0).is_numeric() => return Ok(call.arguments.remove(0)),
        1 if call.name == "-" => return bind_negation(call),
        2 => {}
        _ => return call.reject_arguments("two operands"),
    }
    let is_time = |argument: &Expr| argument.data_type.is_temporal() || argument.data_type == DataType::Interval;
    if call.arguments.iter().any(is_time) {
        return bind_time_operator(call);
    }
    // A text literal, such as a parameter, is the number that it spells.
    for argument in call.arguments.iter_mut().filter(|argument| argument.is_text_literal()) {
        let text = argument.as_literal().map(|value| String::from_utf8_lossy(value.get_bytes(0)).into_owned());
        *argument = text.and_then(|text| Expr::parse_number(&text)).unwrap_or_else(|| argument.clone());
    }
    let is_number = |argument: &Expr| argument.data_type.is_numeric() || argument.data_type == Null;
    let common_type =
        get_common_type(&call.get_type(0), &call.get_type(1)).filter(|_| call.arguments.iter().all(is_number));
    match (call.name, common_type) {
        (_, None) => call.reject_arguments("two numbers"),
        (_, Some(Null)) => Ok(Expr::new_null(Int64)),
        (_, Some(Float32)) => bind_float_operator(call, Float32),
        (_, Some(Float64)) | ("/", _) | ("//", Some(Decimal { .. })) => bind_float_operator(call, Float64),
        ("//" | "%", Some(common_type)) => bind_exact_division(call, common_type),
        (_, Some(common_type)) => bind_exact_operator(call, common_type),
    }
}

fn bind_negation(call: Call) -> Result<Expr> {
    let data_type = call.get_type(0);
    match data_type.clone() {
        DataType::Interval => call.allow_failure().build_expr(data_type, |arguments, context| {
            context.map_rows(|row| store_interval(get_interval(&arguments[0], row).multiply_by_integer(-1)))
        }),
        Float32 | Float64 => call.build_expr(data_type.clone(), move |arguments, _| {
            store_floats(arguments[0].to_f64().iter().map(|value| -value).collect(), &data_type)
        }),
        _ if data_type.is_exact() => call.allow_failure().build_expr(data_type.clone(), move |arguments, context| {
            let zeros = vec![0i64; context.row_count].into();
            compute_exact(context, ExactOperator::Subtract, [&zeros, &arguments[0]], &data_type)
        }),
        _ => call.reject_arguments("a number or an interval"),
    }
}

fn bind_float_operator(call: Call, data_type: DataType) -> Result<Expr> {
    let symbol = call.name;
    let call = if symbol == "//" { call.allow_failure() } else { call };
    // A `float` result that is computed as a double and rounded again is still correctly rounded.
    call.coerce_to(&[data_type.clone(), data_type.clone()])?.build_expr(data_type.clone(), move |arguments, context| {
        let left = &*arguments[0].to_f64();
        let right = &*arguments[1].to_f64();
        let results = match symbol {
            "+" => zip_values(left, right, |left, right| left + right),
            "-" => zip_values(left, right, |left, right| left - right),
            "*" => zip_values(left, right, |left, right| left * right),
            "/" => zip_values(left, right, |left, right| left / right),
            "%" => context.collect_rows(|row| Ok(left[row] % right[row])),
            _ => context
                .collect_rows(|row| Ok((right[row] != 0.0).then(|| left[row] / right[row]).ok_or(DIVISION_BY_ZERO)?)),
        };
        store_floats(results, &data_type)
    })
}

fn bind_exact_division(call: Call, data_type: DataType) -> Result<Expr> {
    let is_remainder = call.name == "%";
    let call = call.coerce_to(&[data_type.clone(), data_type.clone()])?.allow_failure();
    call.build_expr(data_type.clone(), move |arguments, context| {
        if let (Some(left), Some(right)) = (arguments[0].to_i64(), arguments[1].to_i64())
            && right.iter().all(|divisor| *divisor > 0)
        {
            let divide = |(left, right): (&i64, &i64)| if is_remainder { left % right } else { left / right };
            return store_i64(left.iter().zip(&*right).map(divide).collect(), &data_type);
        }
        map_exact_rows(context, &data_type, |row| {
            let [left, right] = [0, 1].map(|index| arguments[index].get_integer(row));
            Ok(if is_remainder { left.checked_rem(right) } else { left.checked_div(right) }.ok_or(DIVISION_BY_ZERO)?)
        })
    })
}

fn bind_exact_operator(mut call: Call, common_type: DataType) -> Result<Expr> {
    let operator = match call.name {
        "+" => ExactOperator::Add,
        "-" => ExactOperator::Subtract,
        _ => ExactOperator::Multiply,
    };
    let digits = [0, 1].map(|index| call.get_type(index).get_precision_and_scale());
    let result_type = match (common_type, digits) {
        (Decimal { .. }, [Some(left), Some(right)]) if operator == ExactOperator::Multiply => {
            let scale = left.1 + right.1;
            if scale > MAX_PRECISION {
                bail!("the product has {scale} fractional digits; the limit is {MAX_PRECISION}, so cast an operand");
            }
            let is_narrow = left.0.max(right.0) <= MAX_NARROW_PRECISION && scale < MAX_NARROW_PRECISION;
            Decimal {
                precision: (left.0 + right.0).min(if is_narrow { MAX_NARROW_PRECISION } else { MAX_PRECISION }),
                scale,
            }
        }
        (Decimal { precision, scale }, _) => {
            let result_type = Decimal { precision: (precision + 1).min(MAX_PRECISION), scale };
            call = call.coerce_to(&[result_type.clone(), result_type.clone()])?;
            result_type
        }
        (integer_type, _) => integer_type,
    };
    call.allow_failure().build_expr(result_type.clone(), move |arguments, context| {
        compute_exact(context, operator, [&arguments[0], &arguments[1]], &result_type)
    })
}

pub(super) fn get_interval(vector: &Vector<'_>, row: usize) -> Interval {
    Interval::from_bits(vector.get_values()[row])
}

pub(super) fn store_interval(interval: Option<Interval>) -> RowResult<i128> {
    Ok(interval.ok_or(OUT_OF_RANGE)?.to_bits())
}

/// Returns the type of microsecond timestamps that has the zone of `data_type`.
pub(super) fn get_timestamp_type(data_type: &DataType) -> DataType {
    Timestamp { scale: 6, utc: matches!(data_type, Timestamp { utc: true, .. }) }
}

fn bind_time_operator(call: Call) -> Result<Expr> {
    const INTERVAL: DataType = DataType::Interval;
    let mut call = call.allow_failure();
    let get_rank = |data_type: DataType| u8::from(data_type.is_temporal()) * 2 + u8::from(data_type == INTERVAL);
    if matches!(call.name, "+" | "*") && get_rank(call.get_type(0)) < get_rank(call.get_type(1)) {
        call.arguments.swap(0, 1);
    }
    let sign = if call.name == "-" { -1 } else { 1 };
    let left_type = call.get_type(0);
    match (call.name, &left_type, call.get_type(1)) {
        ("+" | "-", Date, Int32 | Int64 | Null) => call.build_expr(Date, move |arguments, context| {
            let operator = if sign < 0 { ExactOperator::Subtract } else { ExactOperator::Add };
            compute_exact(context, operator, [&arguments[0], &arguments[1]], &Date)
        }),
        ("-", Date, Date) => call.build_expr(Int64, |arguments, context| {
            compute_exact(context, ExactOperator::Subtract, [&arguments[0], &arguments[1]], &Int64)
        }),
        ("-", Date | Timestamp { .. }, Date | Timestamp { .. }) => {
            call.coerce_to(&[DataType::TIMESTAMP; 2])?.build_expr(INTERVAL, |arguments, context| {
                let [left, right] = [0, 1].map(|index| arguments[index].get_values::<i64>());
                context.map_rows(|row| {
                    let micros = left[row].checked_sub(right[row]).ok_or(OUT_OF_RANGE)?;
                    Ok(Interval { months: 0, days: (micros / MICROS_PER_DAY) as i32, micros: micros % MICROS_PER_DAY }
                        .to_bits())
                })
            })
        }
        ("+" | "-", Date | Timestamp { .. }, _) => {
            let result_type = get_timestamp_type(&left_type);
            call.coerce_to(&[result_type.clone(), INTERVAL])?.build_expr(result_type, move |arguments, context| {
                let timestamps = arguments[0].get_values::<i64>();
                context.map_rows(|row| {
                    let interval = get_interval(&arguments[1], row).multiply_by_integer(sign);
                    Ok(interval.and_then(|interval| interval.add_to_timestamp(timestamps[row])).ok_or(OUT_OF_RANGE)?)
                })
            })
        }
        ("+" | "-", DataType::Interval, _) => {
            call.coerce_to(&[INTERVAL; 2])?.build_expr(INTERVAL, move |arguments, context| {
                context.map_rows(|row| {
                    let right = get_interval(&arguments[1], row).multiply_by_integer(sign);
                    store_interval(right.and_then(|right| right.add_interval(get_interval(&arguments[0], row))))
                })
            })
        }
        ("*", DataType::Interval, Int32 | Int64) => call.build_expr(INTERVAL, |arguments, context| {
            context.map_rows(|row| {
                store_interval(
                    get_interval(&arguments[0], row).multiply_by_integer(arguments[1].get_integer(row) as i64),
                )
            })
        }),
        (symbol @ ("*" | "/"), DataType::Interval, _) => {
            call.coerce_to(&[INTERVAL, Float64])?.build_expr(INTERVAL, move |arguments, context| {
                let factors = arguments[1].get_values::<f64>();
                context.map_rows(|row| {
                    let scale_part = |part| if symbol == "*" { part * factors[row] } else { part / factors[row] };
                    store_interval(get_interval(&arguments[0], row).scale_parts(scale_part))
                })
            })
        }
        _ => call.reject_arguments("a date or timestamp and an interval, a date and a number of days, or a difference"),
    }
}
