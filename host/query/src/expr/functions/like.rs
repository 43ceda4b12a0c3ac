//! `like` and `ilike`.

use super::call::{Call, FunctionTable};
use super::utf8::{append_in_case, skip_chars};
use crate::error::{Result, bail};
use crate::expr::kernel::RowResult;
use crate::expr::tree::Expr;
use crate::types::DataType::{Boolean, Text};
use memchr::memmem::Finder;

pub(super) const FUNCTIONS: FunctionTable = &[("like ilike", bind_like)];

/// The part of a pattern between two `%`.
struct Segment {
    /// A byte to match, or `None` for `_`.
    elements: Vec<Option<u8>>,
    /// Present if the segment has no `_`.
    finder: Option<Finder<'static>>,
}

impl Segment {
    /// Returns the end of a match that starts at `offset`.
    #[inline]
    fn match_at(&self, text: &[u8], offset: usize) -> Option<usize> {
        self.elements.iter().try_fold(offset, |offset, element| match element {
            Some(byte) => (text.get(offset) == Some(byte)).then_some(offset + 1),
            None => (offset < text.len()).then(|| skip_chars(text, offset, 1)),
        })
    }

    /// Returns the ends of the matches that start at or after `offset`.
    fn find_match_ends(&self, text: &[u8], offset: usize) -> impl Iterator<Item = usize> {
        let starts =
            std::iter::successors(Some(offset), |start| (*start < text.len()).then(|| skip_chars(text, *start, 1)));
        starts.filter_map(|start| self.match_at(text, start))
    }
}

fn compile_pattern(pattern: &[u8], escape: Option<u8>) -> RowResult<Vec<Segment>> {
    let create_segment = |elements: Vec<Option<u8>>| {
        let literal: Option<Vec<u8>> = elements.iter().copied().collect();
        Segment { finder: literal.map(|literal| Finder::new(&literal).into_owned()), elements }
    };
    let mut segments = Vec::new();
    let mut elements = Vec::new();
    let mut bytes = pattern.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            _ if Some(byte) == escape => {
                elements.push(Some(bytes.next().ok_or("the pattern ends with its escape character")?))
            }
            b'%' => segments.push(create_segment(std::mem::take(&mut elements))),
            _ => elements.push((byte != b'_').then_some(byte)),
        }
    }
    segments.push(create_segment(elements));
    Ok(segments)
}

/// The earliest match of each middle segment leaves the most text for the others, so there is no backtracking.
#[inline]
fn test_pattern(segments: &[Segment], text: &[u8]) -> bool {
    let prefix_end = segments[0].match_at(text, 0);
    let [_, middle @ .., last] = segments else { return prefix_end == Some(text.len()) };
    let find_segment = |offset: usize, segment: &Segment| match &segment.finder {
        Some(finder) => finder.find(&text[offset..]).map(|start| offset + start + segment.elements.len()),
        None => segment.find_match_ends(text, offset).next(),
    };
    prefix_end.and_then(|offset| middle.iter().try_fold(offset, find_segment)).is_some_and(|offset| {
        match &last.finder {
            Some(finder) => last.elements.is_empty() || text[offset..].ends_with(finder.needle()),
            None => last.find_match_ends(text, offset).any(|end| end == text.len()),
        }
    })
}

fn bind_like(call: Call) -> Result<Expr> {
    let parameter_types = vec![Text; call.arguments.len().clamp(2, 3)];
    let call = call.coerce_to(&parameter_types)?;
    let ignores_case = call.name == "ilike";
    let escape = if call.arguments.len() == 3 { call.get_constant_text(2)? } else { String::new() };
    if escape.len() > 1 {
        bail!("the escape of `{}` is '{escape}'; expected one ASCII character", call.name);
    }
    let call = if escape.is_empty() { call } else { call.allow_failure() };
    let escape = escape.bytes().next().map(|byte| if ignores_case { byte.to_ascii_lowercase() } else { byte });
    call.build_expr(Boolean, move |arguments, context| {
        let pattern_spans = arguments[1].get_spans_and_heap().0;
        let mut compiled_span = None;
        let mut segments = Vec::new();
        let mut buffer = Vec::new();
        context.map_rows(|row| {
            // Every row of a constant pattern has the same span.
            if compiled_span != Some(pattern_spans[row]) {
                segments = compile_pattern(fold_case(arguments[1].get_bytes(row), ignores_case, &mut buffer), escape)?;
                compiled_span = Some(pattern_spans[row]);
            }
            Ok(test_pattern(&segments, fold_case(arguments[0].get_bytes(row), ignores_case, &mut buffer)))
        })
    })
}

#[inline]
fn fold_case<'a>(text: &'a [u8], ignores_case: bool, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if !ignores_case {
        return text;
    }
    buffer.clear();
    append_in_case(text, false, buffer);
    buffer
}
