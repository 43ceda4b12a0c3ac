//! Conversion of vectors between types.

mod format;
mod parse;

pub(crate) use format::{format_literal, write_value};
pub(crate) use parse::parse_decimal;

use super::exact::{
    ExactOperator, OUT_OF_RANGE, compute_exact, divide_rounding, get_power_of_ten, map_exact_rows, store_i64,
};
use super::kernel::{KernelContext, NoValue, RowResult};
use super::temporal::{self, parse_timestamp};
use crate::types::DataType::{self, *};
use crate::vector::{Values, Vector};
use millrace_records::span;

const INVALID_TEXT: &str = "the text is not a valid value of the type";

/// Returns whether a cast can fail on a row, or `None` if there is no such cast.
pub(crate) fn get_cast_fallibility(source: &DataType, target: &DataType) -> Option<bool> {
    Some(match (source, target) {
        _ if source == target => false,
        (Null, _) => false,
        (_, Text) => source.is_temporal() || source.is_nested(),
        (Text, _) if *target != Null && !target.is_nested() => true,
        (Boolean, _) if target.is_numeric() => matches!(target, Decimal { .. }),
        (_, Boolean | Float64) if source.is_numeric() => false,
        (_, Float32) if source.is_numeric() => *source == Float64,
        (Float32 | Float64, _) if target.is_exact() => true,
        _ if source.is_temporal() && target.is_temporal() => true,
        (List(_), List(_)) | (Map(_), Map(_)) | (Struct(_), Struct(_)) => {
            let mut children = source.get_children().iter().zip(target.get_children());
            (source.get_children().len() == target.get_children().len()).then_some(())?;
            children.try_fold(false, |can_fail, (source, target)| {
                Some(can_fail | get_cast_fallibility(&source.data_type, &target.data_type)?)
            })?
        }
        _ => {
            let (source_precision, source_scale) = source.get_precision_and_scale()?;
            let (target_precision, target_scale) = target.get_precision_and_scale()?;
            // `integer` and `bigint` hold only some numbers of their greatest length.
            let target_digits = target_precision - target_scale - u8::from(matches!(target, Int32 | Int64));
            target_scale < source_scale || target_digits < source_precision - source_scale
        }
    })
}

/// Converts `input`. Rows that fail become null, and are returned with their reasons.
pub(crate) fn cast_vector<'a>(
    input: &Vector<'a>,
    source: &DataType,
    target: &DataType,
) -> (Vector<'a>, Vec<(usize, NoValue)>) {
    let mut context = KernelContext::new(input.len, input.validity.as_deref());
    let values = match (source, target) {
        _ if source == target => return (input.clone(), Vec::new()),
        (Null, _) => Vector::new_null(target, input.len),
        (_, Text) => context.write_rows(|row, output| Ok(write_value(input, source, row, output).ok_or(OUT_OF_RANGE)?)),
        (Text, _) => cast_text(&mut context, input, target),
        (Float32 | Float64, _) => cast_float(&mut context, &input.to_f64(), target),
        (_, Boolean) => (0..input.len).map(|row| input.get_integer(row) != 0).collect(),
        (_, Float32) => convert_to_f64(input, source.get_scale()).iter().map(|value| *value as f32).collect(),
        (_, Float64) => convert_to_f64(input, source.get_scale()).into(),
        (Timestamp { scale, .. }, Date) => {
            let units_per_day = 86_400 * get_power_of_ten(*scale) as i64;
            let units = input.get_values::<i64>();
            context.map_rows(|row| Ok(i32::try_from(units[row].div_euclid(units_per_day)).or(Err(OUT_OF_RANGE))?))
        }
        (List(source) | Map(source), List(target) | Map(target)) => {
            let (parent_rows, items) = input.unnest();
            let (items, failures) = cast_vector(&items, &source.data_type, &target.data_type);
            context.missing_rows.extend(failures.iter().map(|(item, reason)| (parent_rows[*item] as usize, *reason)));
            let mut end = 0;
            let spans = input.get_item_ranges().map(|items| {
                end += items.len();
                span(end - items.len(), end)
            });
            Vector::new_list(spans.collect(), items)
        }
        (Struct(source), Struct(target)) => {
            let fields = source.iter().zip(&**target).enumerate().map(|(index, (source, target))| {
                let (field, failures) = cast_vector(&input.get_field(index), &source.data_type, &target.data_type);
                context.missing_rows.extend(failures);
                field
            });
            Vector::new_struct(input.len, fields.collect())
        }
        _ => rescale_integers(&mut context, input, source, target),
    };
    let values = Vector { validity: input.validity.clone(), ..values }.with_validity(context.get_result_validity());
    (values, context.missing_rows)
}

/// Converts between any two types that are stored as scaled integers.
fn rescale_integers<'a>(
    context: &mut KernelContext<'_>,
    input: &Vector<'a>,
    source: &DataType,
    target: &DataType,
) -> Vector<'a> {
    let Some(added_digits) = target.get_scale().checked_sub(source.get_scale()) else {
        let divisor = get_power_of_ten(source.get_scale() - target.get_scale());
        let values = input.to_i128();
        // Functions convert nanoseconds to microseconds, which must not move a time to the next day.
        let is_floored = matches!(target, Timestamp { scale: 6.., .. });
        return map_exact_rows(context, target, |row| {
            Ok(if is_floored { values[row].div_euclid(divisor) } else { divide_rounding(values[row], divisor) })
        });
    };
    let factor = get_power_of_ten(added_digits) * if *source == Date { 86_400 } else { 1 };
    if factor == 1 && (get_cast_fallibility(source, target) == Some(false) || source.is_temporal()) {
        return match &input.values {
            Values::Boolean(_) | Values::I32(_) => store_i64(input.to_i64().expect("32 bits fit").to_vec(), target),
            _ => input.clone(),
        };
    }
    let factors =
        i64::try_from(factor).map_or_else(|_| vec![factor; input.len].into(), |factor| vec![factor; input.len].into());
    compute_exact(context, ExactOperator::Multiply, [input, &factors], target)
}

/// Converts units of 10^-`scale` to the nearest double, or for more than 53 bits to within one of it, as DuckDB does.
#[inline]
pub(crate) fn convert_units_to_f64(units: i128, scale: u8) -> f64 {
    let divisor = get_power_of_ten(scale);
    if units.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS {
        return units as i64 as f64 / divisor as f64;
    }
    (units / divisor) as f64 + (units % divisor) as f64 / divisor as f64
}

fn convert_to_f64(input: &Vector<'_>, scale: u8) -> Vec<f64> {
    let divisor = get_power_of_ten(scale) as f64;
    let is_small =
        |values: &[i64]| values.iter().fold(0, |bits, value| bits | value.unsigned_abs()) >> f64::MANTISSA_DIGITS == 0;
    match input.to_i64() {
        Some(values) if scale == 0 => values.iter().map(|value| *value as f64).collect(),
        Some(values) if is_small(&values) => values.iter().map(|value| *value as f64 / divisor).collect(),
        _ => (0..input.len).map(|row| convert_units_to_f64(input.get_integer(row), scale)).collect(),
    }
}

fn cast_float(context: &mut KernelContext<'_>, values: &[f64], target: &DataType) -> Vector<'static> {
    match target {
        Boolean => values.iter().map(|value| *value != 0.0).collect(),
        Float64 => values.to_vec().into(),
        Float32 => context.map_rows(|row| {
            let narrow = values[row] as f32;
            Ok((narrow.is_finite() == values[row].is_finite()).then_some(narrow).ok_or(OUT_OF_RANGE)?)
        }),
        _ => {
            let factor = get_power_of_ten(target.get_scale()) as f64;
            map_exact_rows(context, target, |row| {
                let units =
                    if target.is_integer() { values[row].round_ties_even() } else { (values[row] * factor).round() };
                Ok(units.is_finite().then_some(units as i128).ok_or(OUT_OF_RANGE)?)
            })
        }
    }
}

#[inline(always)]
fn parse_narrow_integer<T: TryFrom<i128>>(text: &[u8]) -> RowResult<T> {
    Ok(parse::parse_integer(text).ok_or(INVALID_TEXT)?.try_into().or(Err(OUT_OF_RANGE))?)
}

fn cast_text(context: &mut KernelContext<'_>, input: &Vector<'_>, target: &DataType) -> Vector<'static> {
    let get_text = |row| input.get_bytes(row);
    match *target {
        Boolean => context.map_rows(|row| Ok(parse::parse_boolean(get_text(row)).ok_or(INVALID_TEXT)?)),
        Float32 => context.map_rows(|row| Ok(parse::parse_float::<f32>(get_text(row)).ok_or(INVALID_TEXT)?)),
        Float64 => context.map_rows(|row| Ok(parse::parse_float::<f64>(get_text(row)).ok_or(INVALID_TEXT)?)),
        Bytes => context.write_rows(|row, output| Ok(parse::parse_blob(get_text(row), output).ok_or(INVALID_TEXT)?)),
        Date => context.map_rows(|row| Ok(parse_timestamp(get_text(row)).ok_or(INVALID_TEXT)?.days)),
        Interval => {
            context.map_rows(|row| Ok(temporal::Interval::parse_text(get_text(row)).ok_or(INVALID_TEXT)?.to_bits()))
        }
        Timestamp { scale, utc } => map_exact_rows(context, target, |row| {
            let parsed = parse_timestamp(get_text(row)).ok_or(INVALID_TEXT)?;
            let seconds = i64::from(parsed.days) * 86_400 - if utc { parsed.utc_offset_seconds } else { 0 };
            let divisor = get_power_of_ten(9 - scale) as i64;
            let time = (parsed.time_nanos + if scale < 6 { divisor / 2 } else { 0 }) / divisor;
            Ok(i128::from(seconds) * get_power_of_ten(scale) + i128::from(time))
        }),
        Decimal { scale, .. } => {
            map_exact_rows(context, target, |row| Ok(parse_decimal(get_text(row), scale).ok_or(INVALID_TEXT)?))
        }
        Int32 => context.map_rows(|row| parse_narrow_integer::<i32>(get_text(row))),
        Int64 => context.map_rows(|row| parse_narrow_integer::<i64>(get_text(row))),
        _ => map_exact_rows(context, target, |row| Ok(parse::parse_integer(get_text(row)).ok_or(INVALID_TEXT)?)),
    }
}
