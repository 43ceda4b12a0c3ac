//! The text forms of values, as DuckDB's casts to `varchar` give them.

use crate::expr::temporal::{Interval, write_date, write_timestamp};
use crate::types::DataType;
use crate::vector::Vector;
use millrace_records::{Value, append, span_range};
use std::io::Write;

/// Appends the text form of `row`. Returns `None` for a date outside the calendar's range.
pub(crate) fn write_value(vector: &Vector<'_>, data_type: &DataType, row: usize, output: &mut Vec<u8>) -> Option<()> {
    if !vector.is_valid(row) {
        output.extend(b"NULL");
        return Some(());
    }
    match data_type {
        DataType::Null | DataType::Boolean => Value::Bool(vector.get_values()[row]).print(b"", output),
        DataType::Int32 | DataType::Int64 => Value::I64(vector.get_integer(row) as i64).print(b"", output),
        DataType::Int128 | DataType::Decimal { .. } => {
            let units = vector.get_integer(row);
            let (precision, scale) = data_type.get_precision_and_scale()?;
            let zero_index = output.len() + usize::from(units < 0);
            Value::Decimal { units: units.to_le_bytes(), scale }.print(b"", output);
            if precision == scale && output[zero_index] == b'0' {
                output.remove(zero_index);
            }
        }
        DataType::Float32 => write_float(&vector.get_values::<f32>()[row], output),
        DataType::Float64 => write_float(&vector.get_values::<f64>()[row], output),
        DataType::Text => append(output, vector.get_bytes(row)),
        DataType::Bytes => vector.get_bytes(row).iter().for_each(|byte| match byte {
            b' '..=b'~' if !b"\\'\"".contains(byte) => output.push(*byte),
            _ => _ = write!(output, "\\x{byte:02X}"),
        }),
        DataType::Date => write_date(vector.get_integer(row) as i64, output)?,
        DataType::Timestamp { scale, utc } => write_timestamp(vector.get_values()[row], *scale, *utc, output)?,
        DataType::Interval => Interval::from_bits(vector.get_integer(row)).write_text(output),
        DataType::List(item) | DataType::Map(item) => {
            let is_map = matches!(data_type, DataType::Map(_));
            let (spans, items) = vector.get_spans_and_items();
            output.push(if is_map { b'{' } else { b'[' });
            for (index, item_row) in span_range(spans[row]).enumerate() {
                output.extend(if index > 0 { ", " } else { "" }.bytes());
                if is_map {
                    let fields = item.data_type.get_children();
                    write_element(&items.get_fields()[0], &fields[0].data_type, item_row, output)?;
                    output.push(b'=');
                    write_element(&items.get_fields()[1], &fields[1].data_type, item_row, output)?;
                } else {
                    write_element(items, &item.data_type, item_row, output)?;
                }
            }
            output.push(if is_map { b'}' } else { b']' });
        }
        DataType::Struct(fields) => {
            let is_tuple = fields.iter().any(|field| field.name.is_empty());
            output.push(if is_tuple { b'(' } else { b'{' });
            for (index, (field, values)) in fields.iter().zip(vector.get_fields()).enumerate() {
                output.extend(if index > 0 { ", " } else { "" }.bytes());
                if !is_tuple {
                    write_quoted(field.name.as_bytes(), output);
                    output.extend(b": ");
                }
                write_element(values, &field.data_type, row, output)?;
            }
            output.push(if is_tuple { b')' } else { b'}' });
        }
    }
    Some(())
}

/// Appends an element of a nested value, in quotes if it would otherwise be ambiguous.
fn write_element(vector: &Vector<'_>, data_type: &DataType, row: usize, output: &mut Vec<u8>) -> Option<()> {
    let start = output.len();
    write_value(vector, data_type, row, output)?;
    let text = &output[start..];
    let is_ambiguous = text.is_empty()
        || text.trim_ascii().len() < text.len()
        || text.eq_ignore_ascii_case(b"null")
        || text.iter().any(|byte| b"\"'(),:=[]{}\\".contains(byte));
    if is_ambiguous && vector.is_valid(row) && !data_type.is_nested() {
        let text = output.split_off(start);
        write_quoted(&text, output);
    }
    Some(())
}

fn write_quoted(text: &[u8], output: &mut Vec<u8>) {
    output.push(b'\'');
    for byte in text {
        output.extend(b"'\\".contains(byte).then_some(b'\\'));
        output.push(*byte);
    }
    output.push(b'\'');
}

/// `Debug` chooses the same digits and notation as DuckDB, but has no sign or padding in the exponent.
fn write_float(value: &dyn std::fmt::Debug, output: &mut Vec<u8>) {
    let start = output.len();
    _ = write!(output, "{value:?}");
    output[start..].make_ascii_lowercase();
    if let Some(index) = output[start..].iter().position(|byte| *byte == b'e') {
        let sign_index = start + index + 1;
        if output[sign_index] != b'-' {
            output.insert(sign_index, b'+');
        }
        if output.len() - sign_index == 2 {
            output.insert(sign_index + 1, b'0');
        }
    }
}

/// Formats `row` as a SQL literal for a plan or an error message, shortened if it is long.
pub(crate) fn format_literal(vector: &Vector<'_>, data_type: &DataType, row: usize) -> String {
    const MAX_CHARS: usize = 100;
    let mut bytes = Vec::new();
    if write_value(vector, data_type, row, &mut bytes).is_none() {
        return format!("{data_type} out of range");
    }
    let mut text = String::new();
    for (index, char) in String::from_utf8_lossy(&bytes).chars().take(MAX_CHARS + 1).enumerate() {
        match char {
            _ if index == MAX_CHARS => text.push('…'),
            _ if char.is_control() => text.extend(char.escape_default()),
            _ => text.push(char),
        }
    }
    let is_bare =
        !vector.is_valid(row) || data_type.is_numeric() || data_type.is_nested() || *data_type == DataType::Boolean;
    if is_bare { text } else { format!("'{}'", text.replace('\'', "''")) }
}
