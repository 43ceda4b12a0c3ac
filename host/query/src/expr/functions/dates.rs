//! Functions of dates, timestamps and intervals.

use super::arithmetic::{bind_operator, get_interval, get_timestamp_type, store_interval};
use super::call::{Call, FunctionTable};
use crate::error::{QueryError, Result, bail, suggest_name};
use crate::expr::exact::OUT_OF_RANGE;
use crate::expr::temporal::{
    Interval, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, join_timestamp, split_timestamp,
};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Date, Float64, Int64, Text};
use crate::vector::{Primitive, Vector};
use chrono::{Datelike, NaiveDate};

const TIMESTAMP: DataType = DataType::TIMESTAMP;
const PART_NAMES: &str = "year quarter month week day hour minute second millisecond microsecond decade century millennium \
    dayofmonth dayofweek weekday isodow dayofyear weekofyear isoyear yearweek epoch";
/// 2000-01-03, a Monday, from which weeks and `time_bucket` are counted.
const ORIGIN_MICROS: i64 = 10_959 * MICROS_PER_DAY;

pub(super) const FUNCTIONS: FunctionTable = &[
    (PART_NAMES, |call| bind_part(call.name, call)),
    ("date_part datepart", |call| {
        let name = get_part_name(&call)?;
        bind_part(name, Call::new(name, call.arguments[1..].to_vec()))
    }),
    ("date_trunc datetrunc", bind_truncation),
    ("time_bucket", bind_time_bucket),
    ("date_diff datediff date_sub datesub", bind_difference),
    ("epoch_ms", |call| match call.get_type(0).is_integer() {
        true => bind_unary(call, Int64, TIMESTAMP, |millis| millis.checked_mul(1000)),
        false => bind_unary(call, TIMESTAMP, Int64, |micros| Some(micros.div_euclid(1000))),
    }),
    ("date", |mut call| match call.arguments.len() {
        1 => call.arguments.remove(0).cast_to(&Date),
        _ => call.reject_arguments("one value"),
    }),
    ("epoch_us", |call| bind_unary(call, TIMESTAMP, Int64, Some)),
    ("epoch_ns", |call| bind_unary(call, DataType::Timestamp { scale: 9, utc: false }, Int64, Some)),
    ("last_day", |call| {
        bind_unary(call, TIMESTAMP, Date, |micros| {
            let date = split_timestamp(micros)?.0;
            Some(date.with_day(date.num_days_in_month().into())?.to_epoch_days())
        })
    }),
    ("to_timestamp", |call| {
        call.coerce_to(&[Float64])?.allow_failure().build_expr(DataType::TIMESTAMP_UTC, |arguments, context| {
            let seconds = arguments[0].get_values::<f64>();
            context.map_rows(|row| Ok(convert_to_integer((seconds[row] * 1e6).round_ties_even()).ok_or(OUT_OF_RANGE)?))
        })
    }),
    ("make_date make_timestamp", bind_constructor),
    (
        "to_years to_months to_weeks to_days to_hours to_minutes to_seconds to_milliseconds to_microseconds",
        bind_to_interval,
    ),
];

fn convert_to_integer(value: f64) -> Option<i64> {
    (value.abs() < i64::MAX as f64).then_some(value as i64)
}

/// Binds a function of one argument that is stored as i64.
fn bind_unary<T: Primitive>(
    call: Call,
    input_type: DataType,
    result_type: DataType,
    compute: fn(i64) -> Option<T>,
) -> Result<Expr> {
    call.coerce_to(&[input_type])?.allow_failure().build_expr(result_type, move |arguments, context| {
        let values = arguments[0].get_values::<i64>();
        context.map_rows(|row| Ok(compute(values[row]).ok_or(OUT_OF_RANGE)?))
    })
}

/// Returns the standard name of the part that the first argument names.
fn get_part_name(call: &Call) -> Result<&'static str> {
    if call.get_type(0) != Text {
        return call.reject_arguments("the name of a part, such as 'month', as the first argument");
    }
    let name = call.get_constant_text(0)?.to_lowercase();
    let name = match &*name {
        "dow" => "dayofweek",
        "doy" => "dayofyear",
        name => name,
    };
    let unit = Interval::from_unit(name);
    let mut known_names = PART_NAMES.split_whitespace();
    known_names.find(|known| *known == name || unit.is_some() && Interval::from_unit(known) == unit).ok_or_else(|| {
        QueryError::new(format!(
            "`{name}` is not a part of a date{}",
            suggest_name(name, PART_NAMES.split_whitespace())
        ))
    })
}

fn get_unit(call: &Call) -> Result<Interval> {
    let name = get_part_name(call)?;
    Interval::from_unit(name)
        .ok_or_else(|| QueryError::new(format!("`{}` needs a unit of time, got `{name}`", call.name)))
}

fn bind_part(name: &'static str, call: Call) -> Result<Expr> {
    if call.get_type(0) == DataType::Interval && call.arguments.len() == 1 {
        return bind_interval_part(name, call);
    }
    /// Centuries and millennia start at year 1, and there is no period 0.
    fn get_period(date: NaiveDate, years: i32) -> i32 {
        if date.year() > 0 { (date.year() - 1) / years + 1 } else { date.year() / years - 1 }
    }
    let get_date_part: fn(NaiveDate) -> i32 = match name {
        "year" => |date| date.year(),
        "quarter" => |date| date.quarter() as i32,
        "month" => |date| date.month() as i32,
        "week" | "weekofyear" => |date| date.iso_week().week() as i32,
        "day" | "dayofmonth" => |date| date.day() as i32,
        "decade" => |date| date.year() / 10,
        "century" => |date| get_period(date, 100),
        "millennium" => |date| get_period(date, 1000),
        "dayofweek" | "weekday" => |date| date.weekday().num_days_from_sunday() as i32,
        "isodow" => |date| date.weekday().number_from_monday() as i32,
        "dayofyear" => |date| date.ordinal() as i32,
        "isoyear" => |date| date.iso_week().year(),
        "yearweek" => |date| date.iso_week().year() * 100 + date.iso_week().week() as i32,
        "epoch" => return bind_unary(call, TIMESTAMP, Float64, |micros| Some(micros as f64 / 1e6)),
        _ => {
            let get_time_part: fn(i64) -> Option<i64> = match name {
                "hour" => |micros| Some(micros.rem_euclid(MICROS_PER_DAY) / MICROS_PER_HOUR),
                "minute" => |micros| Some(micros.rem_euclid(MICROS_PER_HOUR) / MICROS_PER_MINUTE),
                "second" => |micros| Some(micros.rem_euclid(MICROS_PER_MINUTE) / MICROS_PER_SECOND),
                "millisecond" => |micros| Some(micros.rem_euclid(MICROS_PER_MINUTE) / 1000),
                _ => |micros| Some(micros.rem_euclid(MICROS_PER_MINUTE)),
            };
            return bind_unary(call, TIMESTAMP, Int64, get_time_part);
        }
    };
    let mut call = if call.get_type(0) == Date { call.coerce_to(&[Date])? } else { call.coerce_to(&[TIMESTAMP])? };
    call.arguments = vec![call.arguments.remove(0).cast_to(&Date)?];
    call.allow_failure().build_expr(Int64, move |arguments, context| {
        let days = arguments[0].get_values::<i32>();
        context.map_rows(|row| Ok(i64::from(get_date_part(NaiveDate::from_epoch_days(days[row]).ok_or(OUT_OF_RANGE)?))))
    })
}

fn bind_interval_part(name: &str, call: Call) -> Result<Expr> {
    let get_part: fn(Interval) -> i64 = match name {
        "year" => |interval| (interval.months / 12).into(),
        "month" => |interval| (interval.months % 12).into(),
        "day" => |interval| interval.days.into(),
        "hour" => |interval| interval.micros / MICROS_PER_HOUR,
        "minute" => |interval| interval.micros % MICROS_PER_HOUR / MICROS_PER_MINUTE,
        "second" => |interval| interval.micros % MICROS_PER_MINUTE / MICROS_PER_SECOND,
        "millisecond" => |interval| interval.micros % MICROS_PER_MINUTE / 1000,
        "microsecond" => |interval| interval.micros % MICROS_PER_MINUTE,
        "epoch" => {
            return call.build_expr(Float64, |arguments, context| {
                context.map_rows(|row| {
                    let Interval { months, days, micros } = get_interval(&arguments[0], row);
                    let days = f64::from(months / 12) * 365.25 + f64::from(months % 12) * 30.0 + f64::from(days);
                    Ok(days * 86_400.0 + micros as f64 / 1e6)
                })
            });
        }
        _ => bail!("an interval has no part `{name}`"),
    };
    call.build_expr(Int64, move |arguments, context| {
        context.map_rows(|row| Ok(get_part(get_interval(&arguments[0], row))))
    })
}

/// Returns the number of months since the start of year 0.
fn count_months(micros: i64) -> Option<i32> {
    split_timestamp(micros).map(|(date, _)| date.year() * 12 + date.month0() as i32)
}

/// Returns the start of the bucket that contains `micros`. Buckets of months are counted from `origin_year`.
#[inline]
fn floor_timestamp(micros: i64, width: Interval, origin_year: i32) -> Option<i64> {
    if width.months == 0 {
        let width = i64::from(width.days).checked_mul(MICROS_PER_DAY)?.checked_add(width.micros)?;
        return micros.checked_sub(micros.checked_sub(ORIGIN_MICROS)?.checked_rem_euclid(width)?);
    }
    let months = count_months(micros)?;
    let months = months.checked_sub((months - origin_year * 12).rem_euclid(width.months))?;
    join_timestamp(NaiveDate::from_ymd_opt(months.div_euclid(12), months.rem_euclid(12) as u32 + 1, 1)?, 0)
}

fn build_floor(call: Call, width: Interval, origin_year: i32) -> Result<Expr> {
    let result_type = get_timestamp_type(&call.get_type(1));
    let parameter_types = [call.get_type(0), result_type.clone()];
    call.coerce_to(&parameter_types)?.allow_failure().build_expr(result_type, move |arguments, context| {
        let timestamps = arguments[1].get_values::<i64>();
        context.map_rows(|row| Ok(floor_timestamp(timestamps[row], width, origin_year).ok_or(OUT_OF_RANGE)?))
    })
}

fn bind_truncation(call: Call) -> Result<Expr> {
    let unit = get_unit(&call)?;
    build_floor(call, unit, 0)
}

fn bind_time_bucket(call: Call) -> Result<Expr> {
    let input_type = call.get_type(1);
    let call = call.coerce_to(&[DataType::Interval, get_timestamp_type(&input_type)])?;
    let width = get_interval(call.get_constant(0)?, 0);
    if width.get_total_micros() <= 0 || width.months != 0 && (width.days != 0 || width.micros != 0) {
        bail!(
            "the width of `time_bucket` is {}; expected a positive number of either months or days and time",
            call.arguments[0]
        );
    }
    let bucket = build_floor(call, width, 2000)?;
    if input_type == Date { bucket.cast_to(&Date) } else { Ok(bucket) }
}

/// Returns the number of whole months from `start` to `end`. The last day of a month completes it.
fn count_whole_months(start: i64, end: i64) -> Option<i32> {
    if start > end {
        return count_whole_months(end, start).map(|months| -months);
    }
    let months = count_months(end)? - count_months(start)?;
    Some(months - i32::from(Interval { months, ..Interval::default() }.add_to_timestamp(start)? > end))
}

/// `date_diff` counts the boundaries between two times, and `date_sub` the whole units.
fn bind_difference(call: Call) -> Result<Expr> {
    let unit = get_unit(&call)?;
    let counts_boundaries = call.name.ends_with("diff");
    let unit_micros = unit.get_total_micros() as i64;
    let count_units = move |start: i64, end: i64| match (unit.months, counts_boundaries) {
        (0, true) if unit.days == 7 => Some((end.div_euclid(MICROS_PER_DAY) - start.div_euclid(MICROS_PER_DAY)) / 7),
        (0, true) => end.div_euclid(unit_micros).checked_sub(start.div_euclid(unit_micros)),
        (0, false) => Some(end.checked_sub(start)? / unit_micros),
        (months, true) => {
            Some((count_months(end)?.div_euclid(months) - count_months(start)?.div_euclid(months)).into())
        }
        (months, false) => Some((count_whole_months(start, end)? / months).into()),
    };
    call.coerce_to(&[Text, TIMESTAMP, TIMESTAMP])?.allow_failure().build_expr(Int64, move |arguments, context| {
        let [starts, ends] = [1, 2].map(|index| arguments[index].get_values::<i64>());
        context.map_rows(|row| Ok(count_units(starts[row], ends[row]).ok_or(OUT_OF_RANGE)?))
    })
}

fn bind_constructor(call: Call) -> Result<Expr> {
    const INVALID_DATE: &str = "there is no such date or time";
    let create_date = |arguments: &[Vector<'_>], row| {
        let [year, month, day] = [0, 1, 2].map(|index| arguments[index].get_integer(row));
        NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
    };
    if call.name == "make_date" {
        return call.coerce_to(&[Int64, Int64, Int64])?.allow_failure().build_expr(Date, move |arguments, context| {
            context.map_rows(|row| Ok(create_date(arguments, row).ok_or(INVALID_DATE)?.to_epoch_days()))
        });
    }
    if call.arguments.len() == 1 {
        return bind_unary(call, Int64, TIMESTAMP, Some);
    }
    let call = call.coerce_to(&[Int64, Int64, Int64, Int64, Int64, Float64])?.allow_failure();
    call.build_expr(TIMESTAMP, move |arguments, context| {
        context.map_rows(|row| {
            let [hour, minute] = [3, 4].map(|index| arguments[index].get_values::<i64>()[row]);
            let second = arguments[5].get_values::<f64>()[row];
            let is_valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&second);
            let date = create_date(arguments, row).filter(|_| is_valid).ok_or(INVALID_DATE)?;
            let time = hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + (second * 1e6).round() as i64;
            Ok(join_timestamp(date, time).ok_or(OUT_OF_RANGE)?)
        })
    })
}

/// Binds `interval count unit`.
pub(crate) fn bind_interval(count: Expr, unit_name: &str) -> Result<Expr> {
    let Some(unit) = Interval::from_unit(unit_name) else { bail!("`{unit_name}` is not a unit of an interval") };
    let (name, factor) = match unit {
        Interval { months: 1.., .. } => ("to_months", unit.months),
        Interval { days: 1.., .. } => ("to_days", unit.days),
        Interval { micros: MICROS_PER_HOUR, .. } => ("to_hours", 1),
        Interval { micros: MICROS_PER_MINUTE, .. } => ("to_minutes", 1),
        Interval { micros: MICROS_PER_SECOND, .. } => ("to_seconds", 1),
        Interval { micros: 1000, .. } => ("to_milliseconds", 1),
        _ => ("to_microseconds", 1),
    };
    let interval = bind_to_interval(Call::new(name, vec![count.coerce_to(&Float64)?]))?;
    if factor == 1 {
        Ok(interval)
    } else {
        bind_operator(Call::new("*", vec![interval, Expr::new_integer(factor.into())]))
    }
}

/// Only seconds and milliseconds keep a fraction.
fn bind_to_interval(call: Call) -> Result<Expr> {
    let unit = Interval::from_unit(&call.name["to_".len()..]).expect("the function is named for a unit");
    call.coerce_to(&[Float64])?.allow_failure().build_expr(DataType::Interval, move |arguments, context| {
        let counts = arguments[0].get_values::<f64>();
        context.map_rows(|row| {
            store_interval(match unit.micros {
                1000 | MICROS_PER_SECOND => unit.scale_parts(|part| part * counts[row]),
                _ => convert_to_integer(counts[row]).and_then(|count| unit.multiply_by_integer(count)),
            })
        })
    })
}
