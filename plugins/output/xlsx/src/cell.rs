//! One cell. No cell is ever a formula, and a value that a spreadsheet's numbers would change is text.

use crate::package::Style;
use millrace::{Result, Value, bail};
use std::io::Write;
use std::ops::RangeInclusive;

/// In UTF-16 code units.
const MAX_TEXT: usize = 32_767;
/// How many digits Excel keeps of a number.
const DIGITS: usize = 15;
/// Excel's number for 1970-01-01.
const EPOCH: i64 = 25_569;
/// 1900-03-01 to 9999-12-31. Earlier numbers count a leap day that 1900 did not have.
const DAYS: RangeInclusive<i64> = 61..=2_958_465;
const MILLISECONDS_IN_A_DAY: i64 = 86_400_000;

/// Appends the cell at a column's letters and a row's number. An absent value has none.
pub fn write(place: [&str; 2], value: Value<'_>, heading: bool, xml: &mut Vec<u8>) -> Result {
    let mut printed = Vec::new();
    match value {
        Value::Null => return Ok(()),
        Value::Row(_) | Value::Tuple(_) => value.print_json(&mut printed),
        _ => value.print(b"", &mut printed),
    }
    let Ok(text) = str::from_utf8(&printed) else { bail!("its text is not UTF-8; set `encoding` on its input") };
    let [letters, row] = place;
    write!(xml, r#"<c r="{letters}{row}""#)?;
    if let Some((style, days)) = as_days(value) {
        return Ok(write!(xml, r#" s="{}"><v>{days}</v></c>"#, style as u8)?);
    } else if let Value::Bool(truth) = value {
        return Ok(write!(xml, r#" t="b"><v>{}</v></c>"#, u8::from(truth))?);
    } else if is_number(value, text) {
        // The general style shows a long integer with an exponent.
        let style = if text.contains('.') { Style::General } else { Style::Integer };
        return Ok(write!(xml, r#" s="{}"><v>{text}</v></c>"#, style as u8)?);
    } else if text.len() > MAX_TEXT && text.encode_utf16().count() > MAX_TEXT {
        bail!("a cell holds at most {MAX_TEXT} characters; write `csv` or `jsonl` for longer text");
    }
    let style = match heading {
        true => Style::Heading,
        false => Style::Text,
    };
    write!(xml, r#" s="{}" t="inlineStr"><is><t xml:space="preserve">"#, style as u8)?;
    escape(text, xml)?;
    Ok(xml.write_all(b"</t></is></c>")?)
}

fn is_number(value: Value<'_>, text: &str) -> bool {
    match value {
        Value::I32(_) => true,
        Value::I64(_) => text.trim_start_matches('-').len() <= DIGITS,
        Value::Decimal { .. } => {
            text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count() <= DIGITS
        }
        Value::F32(number) => number.is_finite(),
        Value::F64(number) => number.is_normal() || number == 0.0,
        _ => false,
    }
}

/// A date or time as Excel counts it, if it is in range and no finer than a millisecond.
fn as_days(value: Value<'_>) -> Option<(Style, f64)> {
    let (style, milliseconds) = match value {
        Value::Date(days) => (Style::Date, i64::from(days) * MILLISECONDS_IN_A_DAY),
        Value::Timestamp { units, scale, .. } => {
            let (thousandths, per_second) = (i128::from(units) * 1000, 10i128.pow(scale.into()));
            let whole = i64::try_from(thousandths / per_second).ok().filter(|_| thousandths % per_second == 0)?;
            (if whole % 1000 == 0 { Style::Seconds } else { Style::Milliseconds }, whole)
        }
        _ => return None,
    };
    let milliseconds = milliseconds.checked_add(EPOCH * MILLISECONDS_IN_A_DAY)?;
    let in_range = DAYS.contains(&milliseconds.div_euclid(MILLISECONDS_IN_A_DAY));
    in_range.then_some((style, milliseconds as f64 / MILLISECONDS_IN_A_DAY as f64))
}

/// What XML cannot hold is written `_xHHHH_`, and so text of that form has its underscore escaped.
fn escape(text: &str, xml: &mut Vec<u8>) -> std::io::Result<()> {
    let looks_escaped = |rest: &[u8]| matches!(rest, [_, b'x', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()));
    text.char_indices().try_for_each(|(at, character)| match character {
        '&' => xml.write_all(b"&amp;"),
        '<' => xml.write_all(b"&lt;"),
        '>' => xml.write_all(b"&gt;"),
        '\t' | '\n' | '\r' => write!(xml, "&#{};", character as u32),
        '_' if looks_escaped(&text.as_bytes()[at..]) => xml.write_all(b"_x005F_"),
        ..' ' | '\u{fffe}' | '\u{ffff}' => write!(xml, "_x{:04X}_", character as u32),
        _ => xml.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
    })
}
