//! Functions of text.

use super::call::{Call, FunctionTable};
use super::lists;
use super::utf8::{append_in_case, count_chars, get_byte_range, skip_chars, split_chars};
use crate::error::Result;
use crate::expr::kernel::{NoValue, RowResult};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Boolean, Bytes, Int32, Int64, List, Map, Text};
use crate::vector::Vector;
use memchr::memmem;
use millrace_records::{append, span, span_range};
use sha2::Digest;
use std::io::Write;
use std::ops::Range;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("length len char_length character_length", |call| match call.get_type(0) {
        List(_) | Map(_) => lists::bind_length(call),
        _ => bind_measure(call.coerce_to(&[Text])?, count_chars),
    }),
    ("strlen", |call| bind_measure(call.coerce_to(&[Text])?, <[u8]>::len)),
    ("octet_length", |call| bind_measure(call.coerce_to(&[Bytes])?, <[u8]>::len)),
    ("upper ucase", |call| bind_transform(call, |text, output| append_in_case(text, true, output))),
    ("lower lcase", |call| bind_transform(call, |text, output| append_in_case(text, false, output))),
    ("reverse", |call| {
        bind_transform(call, |text, output| split_chars(text).rev().for_each(|char| append(output, char)))
    }),
    ("md5", |call| bind_transform(call, |text, output| write_hex(&md5::Md5::digest(text), false, output))),
    ("sha256", |call| bind_transform(call, |text, output| write_hex(&sha2::Sha256::digest(text), false, output))),
    ("hex to_hex", bind_hex),
    ("encode", |call| call.coerce_to(&[Text])?.build_expr(Bytes, |arguments, _| arguments[0].clone())),
    ("decode", |call| {
        call.coerce_to(&[Bytes])?.allow_failure().build_expr(Text, |arguments, context| {
            context.slice_rows(&arguments[0], |_, bytes| {
                Ok(0..str::from_utf8(bytes).or(Err("the blob is not UTF-8"))?.len())
            })
        })
    }),
    ("substring substr", bind_substring),
    ("left right", bind_left_or_right),
    ("trim ltrim rtrim", bind_trim),
    ("lpad rpad", bind_padding),
    ("repeat", bind_repeat),
    ("replace", bind_replace),
    ("translate", bind_translate),
    ("|| concat", bind_concat),
    ("concat_ws", bind_concat_with_separator),
    ("contains", |call| match call.get_type(0) {
        List(_) => lists::bind_search(call),
        _ => bind_test(call, |text, part| find_bytes(text, part).is_some()),
    }),
    ("starts_with prefix", |call| bind_test(call, <[u8]>::starts_with)),
    ("ends_with suffix", |call| bind_test(call, <[u8]>::ends_with)),
    ("strpos instr", |call| {
        call.coerce_to(&[Text, Text])?.build_expr(Int64, |arguments, context| {
            context.map_rows(|row| {
                let text = arguments[0].get_bytes(row);
                Ok(find_bytes(text, arguments[1].get_bytes(row))
                    .map_or(0, |offset| count_chars(&text[..offset]) as i64 + 1))
            })
        })
    }),
    ("levenshtein", |call| {
        call.coerce_to(&[Text, Text])?.build_expr(Int64, |arguments, context| {
            context.map_rows(|row| {
                let [left, right] = [0, 1].map(|index| Vec::from_iter(split_chars(arguments[index].get_bytes(row))));
                Ok(strsim::generic_levenshtein(&left, &right) as i64)
            })
        })
    }),
    ("split_part", bind_split_part),
    ("string_split str_split string_to_array split", bind_split),
    ("ascii unicode ord", bind_code_point),
    ("chr", |call| {
        call.coerce_to(&[Int64])?.allow_failure().build_expr(Text, |arguments, context| {
            context.write_rows(|row, output| {
                let char = u32::try_from(arguments[0].get_integer(row)).ok().and_then(char::from_u32);
                output.extend(char.ok_or("it is not a Unicode code point")?.encode_utf8(&mut [0; 4]).bytes());
                Ok(())
            })
        })
    }),
];

/// Refuses a value that a function would expand to `byte_count` bytes, before it takes the memory.
pub(super) fn check_expanded_size(byte_count: usize) -> RowResult<()> {
    if byte_count > 64 << 20 { Err("the result is larger than 64 MiB".into()) } else { Ok(()) }
}

#[inline]
fn find_bytes(text: &[u8], part: &[u8]) -> Option<usize> {
    if let [byte] = part { memchr::memchr(*byte, text) } else { memmem::find(text, part) }
}

/// Returns the ranges between occurrences of `separator`. An empty separator divides all characters.
fn split_text<'a>(text: &'a [u8], separator: &'a [u8]) -> impl Iterator<Item = Range<usize>> + Clone + 'a {
    let mut next_start = Some(0);
    std::iter::from_fn(move || {
        let start = next_start?;
        let end = match separator {
            [] => Some(skip_chars(text, start, 1)).filter(|end| *end < text.len()),
            _ => find_bytes(&text[start..], separator).map(|offset| start + offset),
        };
        next_start = end.map(|end| end + separator.len());
        Some(start..end.unwrap_or(text.len()))
    })
}

fn write_hex(bytes: &[u8], is_upper: bool, output: &mut Vec<u8>) {
    let digits = if is_upper { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
    output.extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| digits[usize::from(digit)]));
}

fn bind_measure(call: Call, measure: fn(&[u8]) -> usize) -> Result<Expr> {
    call.build_expr(Int64, move |arguments, context| {
        context.map_rows(|row| Ok(measure(arguments[0].get_bytes(row)) as i64))
    })
}

fn bind_transform(call: Call, transform: fn(&[u8], &mut Vec<u8>)) -> Result<Expr> {
    call.coerce_to(&[Text])?.build_expr(Text, move |arguments, context| {
        context.write_rows(|row, output| {
            transform(arguments[0].get_bytes(row), output);
            Ok(())
        })
    })
}

fn bind_test(call: Call, test: fn(&[u8], &[u8]) -> bool) -> Result<Expr> {
    call.coerce_to(&[Text, Text])?.build_expr(Boolean, move |arguments, context| {
        context.map_rows(|row| Ok(test(arguments[0].get_bytes(row), arguments[1].get_bytes(row))))
    })
}

fn bind_hex(call: Call) -> Result<Expr> {
    let input_type = Some(call.get_type(0)).filter(|data_type| matches!(data_type, Text | Bytes)).unwrap_or(Int64);
    call.coerce_to(std::slice::from_ref(&input_type))?.build_expr(Text, move |arguments, context| {
        context.write_rows(|row, output| {
            match input_type {
                Int64 => _ = write!(output, "{:X}", arguments[0].get_values::<i64>()[row]),
                _ => write_hex(arguments[0].get_bytes(row), true, output),
            }
            Ok(())
        })
    })
}

fn bind_substring(call: Call) -> Result<Expr> {
    let call = call.with_default(2, Expr::new_integer(u32::MAX.into())).coerce_to(&[Text, Int64, Int64])?;
    call.build_expr(Text, |arguments, context| {
        let [positions, lengths] = [1, 2].map(|index| arguments[index].get_values::<i64>());
        context.slice_rows(&arguments[0], |row, text| {
            let first = positions[row] + if positions[row] < 0 { count_chars(text) as i64 } else { -1 };
            let other_end = first.saturating_add(lengths[row]);
            Ok(get_byte_range(text, first.min(other_end)..first.max(other_end)))
        })
    })
}

fn bind_left_or_right(call: Call) -> Result<Expr> {
    let is_left = call.name == "left";
    call.coerce_to(&[Text, Int64])?.build_expr(Text, move |arguments, context| {
        let counts = arguments[1].get_values::<i64>();
        context.slice_rows(&arguments[0], |row, text| {
            let chars = match (is_left, counts[row]) {
                (true, count @ 0..) => 0..count,
                (true, count) => 0..count_chars(text) as i64 + count,
                (false, count @ 0..) => count_chars(text) as i64 - count..i64::MAX,
                (false, count) => count.saturating_neg()..i64::MAX,
            };
            Ok(get_byte_range(text, chars))
        })
    })
}

fn bind_trim(call: Call) -> Result<Expr> {
    /// Unicode's space separators.
    const SPACES: &str = " \u{a0}\u{1680}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2007}\u{2008}\u{2009}\
        \u{200a}\u{202f}\u{205f}\u{3000}";
    let name = call.name;
    call.with_default(1, Expr::new_text(SPACES)).coerce_to(&[Text, Text])?.build_expr(
        Text,
        move |arguments, context| {
            context.slice_rows(&arguments[0], |row, text| {
                let removed_chars = arguments[1].get_bytes(row);
                let is_removed = |char: &&[u8]| match char {
                    [byte] => removed_chars.contains(byte),
                    _ => split_chars(removed_chars).any(|removed| removed == *char),
                };
                let start =
                    split_chars(text).take_while(|char| name != "rtrim" && is_removed(char)).map(<[u8]>::len).sum();
                let suffix = split_chars(&text[start..]).rev().take_while(|char| name != "ltrim" && is_removed(char));
                Ok(start..text.len() - suffix.map(<[u8]>::len).sum::<usize>())
            })
        },
    )
}

fn bind_padding(call: Call) -> Result<Expr> {
    let is_left = call.name == "lpad";
    call.coerce_to(&[Text, Int64, Text])?.allow_failure().build_expr(Text, move |arguments, context| {
        context.write_rows(|row, output| {
            let width = arguments[1].get_values::<i64>()[row].max(0) as usize;
            let text = arguments[0].get_bytes(row);
            let text = &text[..skip_chars(text, 0, width)];
            let padding = arguments[2].get_bytes(row);
            let padding_count = width - count_chars(text);
            check_expanded_size(padding_count)?;
            if padding_count > 0 && padding.is_empty() {
                return Err("the padding is empty".into());
            }
            append(output, if is_left { &[] } else { text });
            std::iter::repeat(padding).flat_map(split_chars).take(padding_count).for_each(|char| append(output, char));
            append(output, if is_left { text } else { &[] });
            Ok(())
        })
    })
}

fn bind_repeat(call: Call) -> Result<Expr> {
    call.coerce_to(&[Text, Int64])?.allow_failure().build_expr(Text, |arguments, context| {
        context.write_rows(|row, output| {
            let text = arguments[0].get_bytes(row);
            let byte_count = text.len().saturating_mul(arguments[1].get_values::<i64>()[row].max(0) as usize);
            check_expanded_size(byte_count)?;
            output.extend(text.iter().cycle().take(byte_count));
            Ok(())
        })
    })
}

fn bind_replace(call: Call) -> Result<Expr> {
    call.coerce_to(&[Text, Text, Text])?.allow_failure().build_expr(Text, |arguments, context| {
        context.write_rows(|row, output| {
            let [mut text, old, new] = [0, 1, 2].map(|index| arguments[index].get_bytes(row));
            let mut added_bytes = 0;
            while let Some(offset) = find_bytes(text, old).filter(|_| !old.is_empty()) {
                added_bytes += new.len().saturating_sub(old.len());
                check_expanded_size(added_bytes)?;
                append(output, &text[..offset]);
                append(output, new);
                text = &text[offset + old.len()..];
            }
            append(output, text);
            Ok(())
        })
    })
}

fn bind_translate(call: Call) -> Result<Expr> {
    call.coerce_to(&[Text, Text, Text])?.build_expr(Text, |arguments, context| {
        context.write_rows(|row, output| {
            let [text, old_chars, new_chars] = [0, 1, 2].map(|index| arguments[index].get_bytes(row));
            for char in split_chars(text) {
                let index = split_chars(old_chars).position(|old| old == char);
                append(output, index.map_or(char, |index| split_chars(new_chars).nth(index).unwrap_or_default()));
            }
            Ok(())
        })
    })
}

fn cast_arguments(mut call: Call, data_type: &DataType) -> Result<Call> {
    if call.arguments.is_empty() {
        return call.reject_arguments("at least one argument");
    }
    call.arguments = call.arguments.into_iter().map(|argument| argument.cast_to(data_type)).collect::<Result<_>>()?;
    Ok(call)
}

/// Appends `row` of each of `parts` that is not null.
fn join_parts(parts: &[Vector<'_>], row: usize, separator: &[u8], output: &mut Vec<u8>) -> RowResult<()> {
    for (index, part) in parts.iter().filter(|part| part.is_valid(row)).enumerate() {
        append(output, if index > 0 { separator } else { &[] });
        append(output, part.get_bytes(row));
    }
    Ok(())
}

fn bind_concat(call: Call) -> Result<Expr> {
    let call = if call.name == "concat" { call.accept_null_arguments() } else { call };
    if call.arguments.iter().any(|argument| matches!(argument.data_type, List(_))) {
        return lists::bind_concat(call);
    }
    let data_type =
        if call.name == "||" && call.get_type(0) == Bytes && call.get_type(1) == Bytes { Bytes } else { Text };
    cast_arguments(call, &data_type)?.build_expr(data_type, |arguments, context| {
        context.write_rows(|row, output| join_parts(arguments, row, &[], output))
    })
}

fn bind_concat_with_separator(call: Call) -> Result<Expr> {
    cast_arguments(call, &Text)?.accept_null_arguments().allow_null_result().build_expr(Text, |arguments, context| {
        context.write_rows(|row, output| match arguments[0].is_valid(row) {
            true => join_parts(&arguments[1..], row, arguments[0].get_bytes(row), output),
            false => Err(NoValue::Null),
        })
    })
}

fn bind_split_part(call: Call) -> Result<Expr> {
    call.coerce_to(&[Text, Text, Int64])?.build_expr(Text, |arguments, context| {
        let positions = arguments[2].get_values::<i64>();
        context.slice_rows(&arguments[0], |row, text| {
            let mut parts = split_text(text, arguments[1].get_bytes(row));
            let index = positions[row] + if positions[row] < 0 { parts.clone().count() as i64 } else { -1 };
            Ok(usize::try_from(index).ok().and_then(|index| parts.nth(index)).unwrap_or(0..0))
        })
    })
}

fn bind_split(call: Call) -> Result<Expr> {
    let call = call.coerce_to(&[Text, Text])?.accept_null_arguments().allow_null_result();
    call.build_expr(DataType::new_list(Text, false), |arguments, context| {
        let (spans, heap) = arguments[0].get_spans_and_heap();
        let (list_spans, item_spans) = context.append_rows(|row, items| {
            let start = span_range(spans[row]).start;
            if arguments[1].is_valid(row) {
                let separator = arguments[1].get_bytes(row);
                let parts = split_text(arguments[0].get_bytes(row), separator);
                let parts = parts.filter(|part| !part.is_empty() || !separator.is_empty());
                items.extend(parts.map(|part| span(start + part.start, start + part.end)));
            } else {
                items.push(spans[row]);
            }
            Ok(())
        });
        Vector::new_list(list_spans, Vector::new_bytes(item_spans, heap.clone()))
            .with_validity(arguments[0].validity.clone())
    })
}

fn bind_code_point(call: Call) -> Result<Expr> {
    let empty_result = if call.name == "ascii" { 0 } else { -1 };
    call.coerce_to(&[Text])?.build_expr(Int32, move |arguments, context| {
        context.map_rows(|row| {
            let first = split_chars(arguments[0].get_bytes(row)).next().unwrap_or_default();
            Ok(String::from_utf8_lossy(first).chars().next().map_or(empty_result, |char| char as i32))
        })
    })
}
