//! `printf` and `format`, for constant templates with the common conversions.

use super::call::{Call, FunctionTable};
use super::utf8::count_chars;
use crate::error::{Result, bail};
use crate::expr::temporal::Scanner;
use crate::expr::tree::Expr;
use crate::types::DataType::{Float64, Int64, Text};
use crate::vector::Vector;
use std::io::Write;

pub(super) const FUNCTIONS: FunctionTable = &[("printf format", bind_template)];

/// How one argument is written, and the text that precedes it.
struct Conversion {
    prefix: Vec<u8>,
    /// `None` for the default of the argument's type.
    is_left_aligned: Option<bool>,
    is_zero_padded: bool,
    width: usize,
    precision: Option<usize>,
    letter: Option<u8>,
}

/// Reads what follows `%` or `{`.
fn parse_conversion(scanner: &mut Scanner<'_>, is_printf: bool, prefix: Vec<u8>) -> Option<Conversion> {
    let is_left_aligned = match is_printf {
        true => Some(scanner.skip_byte(b'-')),
        false if !scanner.skip_byte(b':') && !scanner.0.starts_with(b"}") => return None,
        false => scanner.skip_byte(b'<').then_some(true).or_else(|| scanner.skip_byte(b'>').then_some(false)),
    };
    let is_zero_padded = scanner.skip_byte(b'0') && is_left_aligned != Some(true);
    let width = scanner.read_number(0, 3)? as usize;
    let precision = if scanner.skip_byte(b'.') { Some(scanner.read_number(1, 2)? as usize) } else { None };
    let letter = b"sdxf".iter().copied().find(|letter| scanner.skip_byte(*letter));
    let is_closed = if is_printf { letter.is_some() } else { scanner.skip_byte(b'}') };
    (is_closed && (precision.is_none() || letter == Some(b'f'))).then_some(Conversion {
        prefix,
        is_left_aligned,
        is_zero_padded,
        width,
        precision,
        letter,
    })
}

/// Returns the conversions of `template`, and the text after the last.
fn parse_template(template: &str, is_printf: bool) -> Option<(Vec<Conversion>, Vec<u8>)> {
    let mut scanner = Scanner(template.as_bytes());
    let mut conversions = Vec::new();
    let mut text = Vec::new();
    while let Some(&byte) = scanner.0.split_off_first() {
        let is_special = if is_printf { byte == b'%' } else { b"{}".contains(&byte) };
        match byte {
            _ if !is_special || scanner.skip_byte(byte) => text.push(byte),
            b'}' => return None,
            _ => conversions.push(parse_conversion(&mut scanner, is_printf, std::mem::take(&mut text))?),
        }
    }
    Some((conversions, text))
}

fn bind_template(mut call: Call) -> Result<Expr> {
    if call.get_type(0) != Text {
        return call.reject_arguments("a template, then its values");
    }
    let template = call.get_constant_text(0)?;
    let Some((mut conversions, suffix)) = parse_template(&template, call.name == "printf") else {
        bail!(
            "the template '{template}' is not supported; expected conversions like %-5s, %03d, %x, %.2f, {{}} or {{:>5.2f}}"
        );
    };
    let mut parameter_types = vec![Text];
    for (index, conversion) in (1..).zip(&mut conversions) {
        conversion.is_left_aligned.get_or_insert(!call.get_type(index).is_numeric());
        parameter_types.push(match conversion.letter {
            Some(b'd' | b'x') => Int64,
            Some(b'f') => Float64,
            _ => Text,
        });
        if let Some(argument) = call.arguments.get_mut(index).filter(|_| parameter_types[index] == Text) {
            if argument.data_type.is_numeric() && !argument.data_type.is_integer() {
                *argument = argument.clone().cast_to(&Float64)?;
            }
            *argument = argument.clone().cast_to(&Text)?;
        }
    }
    call.coerce_to(&parameter_types)?.build_expr(Text, move |arguments, context| {
        context.write_rows(|row, output| {
            conversions
                .iter()
                .zip(&arguments[1..])
                .for_each(|(conversion, values)| write_value(conversion, values, row, output));
            output.extend(&suffix);
            Ok(())
        })
    })
}

fn write_value(conversion: &Conversion, values: &Vector<'_>, row: usize, output: &mut Vec<u8>) {
    output.extend(&conversion.prefix);
    let start = output.len();
    _ = match conversion.letter {
        Some(b'd') => write!(output, "{}", values.get_integer(row)),
        Some(b'x') => write!(output, "{:x}", values.get_values::<i64>()[row]),
        Some(b'f') if values.get_values::<f64>()[row].is_nan() => output.write_all(b"nan"),
        Some(b'f') => write!(output, "{:.*}", conversion.precision.unwrap_or(6), values.get_values::<f64>()[row]),
        _ => output.write_all(values.get_bytes(row)),
    };
    let padding_count = conversion.width.saturating_sub(count_chars(&output[start..]));
    let (index, padding) = match conversion.is_left_aligned {
        Some(true) => (output.len(), b' '),
        _ if conversion.is_zero_padded => (start + usize::from(output.get(start) == Some(&b'-')), b'0'),
        _ => (start, b' '),
    };
    output.splice(index..index, std::iter::repeat_n(padding, padding_count));
}
