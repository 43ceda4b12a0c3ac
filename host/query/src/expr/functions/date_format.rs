//! `strftime` and `strptime`, with DuckDB's specifiers.

use super::arithmetic::get_timestamp_type;
use super::call::{Call, FunctionTable};
use crate::error::{Result, bail};
use crate::expr::exact::OUT_OF_RANGE;
use crate::expr::kernel::NoValue;
use crate::expr::temporal::{MICROS_PER_SECOND, Scanner, join_timestamp, split_timestamp, write_padded};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, List, Text};
use chrono::{Datelike, NaiveDate};

pub(super) const FUNCTIONS: FunctionTable = &[
    ("strftime", bind_strftime),
    ("strptime try_strptime", bind_strptime),
    ("dayname", |call| bind_strftime(call.with_default(1, Expr::new_text("%A")))),
    ("monthname", |call| bind_strftime(call.with_default(1, Expr::new_text("%B")))),
];

const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAY_NAMES: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const PARSED_SPECIFIERS: &str = "aAbBhdmyYHIpMSfgnzj";
const FORMATTED_SPECIFIERS: &str = "aAbBhdmyYHIpMSfgnzjZwuUWVG";

#[derive(Clone, Copy, PartialEq)]
enum FormatItem {
    Literal(u8),
    Specifier { letter: u8, is_padded: bool },
}

fn compile_format(format: &str, supported_letters: &str) -> Result<Vec<FormatItem>> {
    let mut items = Vec::new();
    let mut bytes = format.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if byte != b'%' || bytes.next_if_eq(&b'%').is_some() {
            items.push(FormatItem::Literal(byte));
            continue;
        }
        let is_padded = bytes.next_if_eq(&b'-').is_none();
        match bytes.next() {
            Some(b'c') => items.extend(compile_format("%Y-%m-%d %H:%M:%S", supported_letters)?),
            Some(b'x') => items.extend(compile_format("%Y-%m-%d", supported_letters)?),
            Some(b'X' | b'T') => items.extend(compile_format("%H:%M:%S", supported_letters)?),
            Some(letter) if supported_letters.as_bytes().contains(&letter) => {
                items.push(FormatItem::Specifier { letter, is_padded });
            }
            letter => bail!(
                "the format '{format}' has the unsupported specifier `%{}`; expected `%` and one of {supported_letters}cxXT%",
                letter.as_slice().escape_ascii()
            ),
        }
    }
    Ok(items)
}

fn bind_strftime(mut call: Call) -> Result<Expr> {
    if call.get_type(1).is_temporal() {
        call.arguments.swap(0, 1);
    }
    let input_type = get_timestamp_type(&call.get_type(0));
    let is_utc = input_type == DataType::TIMESTAMP_UTC;
    let call = call.coerce_to(&[input_type, Text])?;
    let items = compile_format(&call.get_constant_text(1)?, FORMATTED_SPECIFIERS)?;
    call.allow_failure().build_expr(Text, move |arguments, context| {
        let timestamps = arguments[0].get_values::<i64>();
        context.write_rows(|row, output| {
            let (date, micros) = split_timestamp(timestamps[row]).ok_or(OUT_OF_RANGE)?;
            items.iter().for_each(|item| write_item(*item, date, micros, is_utc, output));
            Ok(())
        })
    })
}

#[inline]
fn write_item(item: FormatItem, date: NaiveDate, micros: i64, is_utc: bool, output: &mut Vec<u8>) {
    let (letter, is_padded) = match item {
        FormatItem::Literal(byte) => return output.push(byte),
        FormatItem::Specifier { letter, is_padded } => (letter, is_padded),
    };
    let seconds = (micros / MICROS_PER_SECOND) as u32;
    let fraction = (micros % MICROS_PER_SECOND) as u32;
    let get_weekday = || date.weekday().num_days_from_sunday();
    let (number, width) = match letter {
        b'Y' if date.year() < 0 => return output.extend(date.year().to_string().bytes()),
        b'Y' => (date.year() as u32, 4),
        b'G' => (date.iso_week().year().unsigned_abs(), 4),
        b'y' => (date.year().unsigned_abs() % 100, 2),
        b'm' => (date.month(), 2),
        b'd' => (date.day(), 2),
        b'j' => (date.ordinal(), 3),
        b'w' => (get_weekday(), 1),
        b'u' => (date.weekday().number_from_monday(), 1),
        b'U' => ((date.ordinal0() + 7 - get_weekday()) / 7, 2),
        b'W' => ((date.ordinal0() + 7 - date.weekday().num_days_from_monday()) / 7, 2),
        b'V' => (date.iso_week().week(), 2),
        b'H' => (seconds / 3600, 2),
        b'I' => ((seconds / 3600 + 11) % 12 + 1, 2),
        b'M' => (seconds / 60 % 60, 2),
        b'S' => (seconds % 60, 2),
        b'g' => (fraction / 1000, 3),
        b'f' => (fraction, 6),
        b'n' => (fraction * 1000, 9),
        _ => {
            let text = match letter {
                b'A' => WEEKDAY_NAMES[get_weekday() as usize],
                b'a' => &WEEKDAY_NAMES[get_weekday() as usize][..3],
                b'B' => MONTH_NAMES[date.month0() as usize],
                b'b' | b'h' => &MONTH_NAMES[date.month0() as usize][..3],
                b'p' => ["AM", "PM"][seconds as usize / 43_200],
                b'z' => "+00",
                _ => ["", "UTC"][usize::from(is_utc)],
            };
            return output.extend(text.bytes());
        }
    };
    write_padded(number.into(), if is_padded { width } else { 1 }, output);
}

fn bind_strptime(call: Call) -> Result<Expr> {
    let has_format_list = matches!(call.get_type(1), List(_));
    let call = call.coerce_to(&[Text, if has_format_list { DataType::new_list(Text, true) } else { Text }])?;
    let formats = if has_format_list { call.get_constant(1)?.unnest().1 } else { call.get_constant(1)?.clone() };
    let compile_row = |row| compile_format(&String::from_utf8_lossy(formats.get_bytes(row)), PARSED_SPECIFIERS);
    let formats = (0..formats.len).map(compile_row).collect::<Result<Vec<_>>>()?;
    let utc = formats.iter().flatten().any(|item| matches!(item, FormatItem::Specifier { letter: b'z', .. }));
    let (call, reason) = match call.name {
        "strptime" => {
            (call.allow_failure(), "the text does not match the format; try_strptime gives null instead".into())
        }
        _ => (call.allow_null_result(), NoValue::Null),
    };
    call.build_expr(DataType::Timestamp { scale: 6, utc }, move |arguments, context| {
        context.map_rows(|row| {
            formats.iter().find_map(|items| parse_with_format(arguments[0].get_bytes(row), items)).ok_or(reason)
        })
    })
}

/// Reads one of `names`, or with `is_abbreviated` its first three letters, in any case. Returns its index.
#[inline]
fn read_name(scanner: &mut Scanner<'_>, names: &[&str], is_abbreviated: bool) -> Option<i64> {
    let get_name = |index: usize| if is_abbreviated { &names[index].as_bytes()[..3] } else { names[index].as_bytes() };
    let initial = scanner.0.first()?.to_ascii_uppercase();
    let is_next = |name: &[u8]| {
        name[0] == initial && scanner.0.get(..name.len()).is_some_and(|text| text.eq_ignore_ascii_case(name))
    };
    let index = (0..names.len()).find(|index| is_next(get_name(*index)))?;
    scanner.0 = &scanner.0[get_name(index).len()..];
    Some(index as i64)
}

fn parse_with_format(text: &[u8], items: &[FormatItem]) -> Option<i64> {
    let mut scanner = Scanner(text.trim_ascii_start());
    let [mut year, mut month, mut day] = [1900, 1, 1];
    let [mut hour, mut minute, mut second, mut nanos, mut utc_offset] = [0; 5];
    let mut day_of_year = None;
    let mut half_of_day = None;
    let mut follows_space = true;
    for item in items {
        match *item {
            // Spaces in the format match one or more in the text.
            FormatItem::Literal(byte) if byte.is_ascii_whitespace() => {
                (follows_space || scanner.0.first()?.is_ascii_whitespace()).then_some(())?;
                scanner.skip_spaces();
            }
            FormatItem::Literal(byte) => scanner.skip_byte(byte).then_some(())?,
            FormatItem::Specifier { letter, .. } => match letter {
                b'Y' => year = scanner.read_number(1, 4)?,
                b'y' => year = (scanner.read_number(1, 2)? + 31) % 100 + 1969,
                b'm' => month = scanner.read_number(1, 2)?,
                b'd' => day = scanner.read_number(1, 2)?,
                b'j' => day_of_year = Some(scanner.read_number(1, 3)?),
                b'H' => hour = scanner.read_number(1, 2).filter(|hour| *hour < 24)?,
                b'I' => hour = scanner.read_number(1, 2).filter(|hour| (1..=12).contains(hour))?,
                b'M' => minute = scanner.read_number(1, 2).filter(|minute| *minute < 60)?,
                b'S' => second = scanner.read_number(1, 2).filter(|second| *second < 60)?,
                b'f' | b'g' | b'n' => nanos = scanner.read_nanos()?,
                b'z' => utc_offset = scanner.read_utc_offset()?,
                b'p' => half_of_day = Some(read_name(&mut scanner, &["AM", "PM"], false)?),
                b'a' | b'A' => _ = read_name(&mut scanner, &WEEKDAY_NAMES, letter == b'a')?,
                _ => month = read_name(&mut scanner, &MONTH_NAMES, letter != b'B')? + 1,
            },
        }
        follows_space = matches!(item, FormatItem::Literal(byte) if byte.is_ascii_whitespace());
    }
    scanner.skip_spaces().0.is_empty().then_some(())?;
    if let Some(half) = half_of_day {
        hour = (hour <= 12).then_some(hour % 12 + half * 12)?;
    }
    let date = match day_of_year {
        Some(ordinal) => NaiveDate::from_yo_opt(year as i32, ordinal as u32)?,
        None => NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?,
    };
    join_timestamp(date, (hour * 3600 + minute * 60 + second - utc_offset) * MICROS_PER_SECOND + nanos / 1000)
}
