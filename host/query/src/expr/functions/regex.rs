//! Functions of regular expressions. Patterns and options are constants.

use super::call::{Call, FunctionTable};
use super::regex_program::{Matcher, RegexProgram};
use super::text::check_expanded_size;
use super::utf8::skip_chars;
use crate::error::{Result, bail};
use crate::expr::kernel::RowResult;
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Boolean, Int64, List, Text};
use crate::types::Field;
use crate::vector::Vector;
use millrace_records::{Span, append, span, span_range};
use std::ops::Range;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("regexp_matches regexp_full_match", bind_match),
    (
        "regexp_extract",
        |call| if let List(_) = call.get_type(2) { bind_extract_struct(call) } else { bind_extract(call) },
    ),
    ("regexp_extract_all", bind_extract_all),
    ("regexp_replace", bind_replace),
    ("regexp_split_to_array string_split_regex str_split_regex", bind_split),
];

/// Checks for the text and pattern, then `extra_types`, then optional options, and compiles the pattern.
fn compile_call(call: Call, extra_types: &[DataType]) -> Result<(Call, RegexProgram)> {
    let options_index = 2 + extra_types.len();
    let call = call
        .with_default(options_index, Expr::new_text(""))
        .coerce_to(&[&[Text, Text], extra_types, &[Text]].concat())?;
    let options = call.get_constant_text(options_index)?;
    let program =
        RegexProgram::compile_pattern(&call.get_constant_text(1)?, &options, call.name == "regexp_full_match")?;
    Ok((call, program))
}

/// Returns the span in the heap of the range `inner` of the text at `outer`.
#[inline]
fn get_inner_span(outer: Span, inner: Range<usize>) -> Span {
    let start = span_range(outer).start;
    span(start + inner.start, start + inner.end)
}

/// Calls `visit_match` with the range of each match, until it returns false. An empty match may follow another match.
fn visit_matches(
    matcher: &mut Matcher<'_>,
    text: &[u8],
    mut visit_match: impl FnMut(&Matcher<'_>, Range<usize>) -> RowResult<bool>,
) -> RowResult<()> {
    let mut offset = 0;
    while matcher.find_match(text, offset)
        && let Some(range) = matcher.get_group(0)
        && visit_match(matcher, range.clone())?
        && range.start < text.len()
    {
        offset = skip_chars(text, range.end, range.is_empty().into());
    }
    Ok(())
}

fn bind_match(call: Call) -> Result<Expr> {
    let (call, program) = compile_call(call, &[])?;
    call.build_expr(Boolean, move |arguments, context| {
        program
            .with_matcher(0, |matcher| context.map_rows(|row| Ok(matcher.find_match(arguments[0].get_bytes(row), 0))))
    })
}

fn compile_group_call(mut call: Call) -> Result<(Call, RegexProgram, usize)> {
    if call.arguments.len() == 3 && call.get_type(2) == Text {
        call.arguments.insert(2, Expr::new_integer(0));
    }
    let (call, program) = compile_call(call.with_default(2, Expr::new_integer(0)), &[Int64])?;
    match call.get_constant(2)?.get_integer(0) {
        group @ 0..1000 => Ok((call, program, group as usize)),
        group => bail!("the group of `{}` is {group}; expected 0 to {}", call.name, program.get_group_count()),
    }
}

fn bind_extract(call: Call) -> Result<Expr> {
    let (call, program, group) = compile_group_call(call)?;
    call.build_expr(Text, move |arguments, context| {
        program.with_matcher(group + 1, |matcher| {
            context.slice_rows(&arguments[0], |_, text| {
                Ok(matcher.find_match(text, 0).then(|| matcher.get_group(group)).flatten().unwrap_or(0..0))
            })
        })
    })
}

fn bind_extract_struct(call: Call) -> Result<Expr> {
    let (call, program) = compile_call(call, &[DataType::new_list(Text, true)])?;
    let names = call.get_constant(2)?.unnest().1;
    let group_count = names.len;
    if !(1..=program.get_group_count()).contains(&group_count) {
        bail!("`regexp_extract` has {group_count} names; expected 1 to {}, one per group", program.get_group_count());
    }
    let fields = (0..group_count).map(|index| Field::new(String::from_utf8_lossy(names.get_bytes(index)), Text, false));
    call.build_expr(DataType::Struct(fields.collect()), move |arguments, context| {
        let (spans, heap) = arguments[0].get_spans_and_heap();
        let mut field_spans = vec![vec![span(0, 0); context.row_count]; group_count];
        program.with_matcher(group_count + 1, |matcher| {
            context.collect_rows(|row| {
                if matcher.find_match(arguments[0].get_bytes(row), 0) {
                    for (group, field) in (1..).zip(&mut field_spans) {
                        field[row] = get_inner_span(spans[row], matcher.get_group(group).unwrap_or(0..0));
                    }
                }
                Ok(())
            })
        });
        let fields = field_spans.into_iter().map(|spans| Vector::new_bytes(spans, heap.clone()));
        Vector::new_struct(context.row_count, fields.collect())
    })
}

fn bind_extract_all(call: Call) -> Result<Expr> {
    let (call, program, group) = compile_group_call(call)?;
    if group > program.get_group_count() {
        bail!("the group of `regexp_extract_all` is {group}; expected 0 to {}", program.get_group_count());
    }
    call.build_expr(DataType::new_list(Text, true), move |arguments, context| {
        let (spans, heap) = arguments[0].get_spans_and_heap();
        let (list_spans, items) = program.with_matcher(group + 1, |matcher| {
            context.append_rows(|row, items| {
                visit_matches(matcher, arguments[0].get_bytes(row), |matcher, _| {
                    items.push(matcher.get_group(group).map(|range| get_inner_span(spans[row], range)));
                    Ok(true)
                })
            })
        });
        let texts = Vector::new_bytes(items.iter().map(|item| item.unwrap_or_default()).collect(), heap.clone());
        Vector::new_list(list_spans, texts.with_validity(Some(items.iter().map(Option::is_some).collect())))
    })
}

fn bind_split(call: Call) -> Result<Expr> {
    let (call, program) = compile_call(call, &[])?;
    call.build_expr(DataType::new_list(Text, false), move |arguments, context| {
        let (spans, heap) = arguments[0].get_spans_and_heap();
        let (list_spans, item_spans) = program.with_matcher(1, |matcher| {
            context.append_rows(|row, items| {
                let text = arguments[0].get_bytes(row);
                let mut start = 0;
                while start < text.len()
                    && matcher.find_match(text, start)
                    && let Some(mut separator) = matcher.get_group(0)
                {
                    if separator.end == start {
                        separator = skip_chars(text, start, 1)..skip_chars(text, start, 1);
                    }
                    if separator.start == text.len() {
                        break;
                    }
                    items.push(get_inner_span(spans[row], start..separator.start));
                    start = separator.end;
                }
                items.push(get_inner_span(spans[row], start..text.len()));
                Ok(())
            })
        });
        Vector::new_list(list_spans, Vector::new_bytes(item_spans, heap.clone()))
    })
}

fn bind_replace(call: Call) -> Result<Expr> {
    let (call, program) = compile_call(call, &[Text])?;
    let is_global = call.get_constant_text(3)?.contains('g');
    let has_references = call.get_constant_text(2).map_or(true, |replacement| replacement.contains('\\'));
    let group_count = if has_references { program.get_group_count() } else { 0 };
    call.allow_failure().build_expr(Text, move |arguments, context| {
        program.with_matcher(group_count + 1, |matcher| {
            context.write_rows(|row, output| {
                let text = arguments[0].get_bytes(row);
                let unexpanded_end = output.len() + text.len();
                let mut last_end = None;
                visit_matches(matcher, text, |matcher, range| {
                    if last_end != Some(range.end) {
                        append(output, &text[last_end.unwrap_or(0)..range.start]);
                        append_replacement(arguments[2].get_bytes(row), matcher, group_count, text, output)?;
                        check_expanded_size(output.len().saturating_sub(unexpanded_end))?;
                        last_end = Some(range.end);
                    }
                    Ok(is_global)
                })?;
                append(output, &text[last_end.unwrap_or(0)..]);
                Ok(())
            })
        })
    })
}

/// Appends `replacement`, in which `\0` to `\9` stand for the groups of the last match in `text`.
fn append_replacement(
    replacement: &[u8],
    matcher: &Matcher<'_>,
    group_count: usize,
    text: &[u8],
    output: &mut Vec<u8>,
) -> RowResult<()> {
    let mut bytes = replacement.iter();
    while let Some(byte) = bytes.next() {
        match if *byte == b'\\' { Some(bytes.next()) } else { None } {
            None | Some(Some(b'\\')) => output.push(*byte),
            Some(Some(digit @ b'0'..=b'9')) if usize::from(digit - b'0') <= group_count => {
                append(output, &text[matcher.get_group((digit - b'0').into()).unwrap_or(0..0)]);
            }
            _ => {
                return Err(
                    "a backslash in the replacement must be followed by a backslash or the number of a group".into()
                );
            }
        }
    }
    Ok(())
}
