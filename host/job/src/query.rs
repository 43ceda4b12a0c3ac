//! The `query` key.

use crate::location::{Source, SourceLocation, Spanned};
use std::collections::BTreeMap;
use std::ops::Range;

/// A job's SQL.
#[derive(Clone, Debug)]
pub struct Query {
    /// With each `${name}` still in it, to be bound as a value.
    pub text: Spanned<String>,
    /// The value of each `${name}`.
    pub parameters: BTreeMap<String, String>,
}

impl Query {
    /// Returns a query whose errors point into `text` itself.
    pub fn from_command_line(text: &str, defines: &[(String, String)]) -> Self {
        let source = Source { path: "query".into(), text: text.into() };
        let location = SourceLocation { source: source.into(), span: 0..text.len() };
        Self { text: location.holding(text.into()), parameters: defines.iter().cloned().collect() }
    }

    /// Returns where the bytes `range` of `text` are written: in a TOML string, or else as they are.
    pub fn locate(&self, range: Range<usize>) -> SourceLocation {
        let SourceLocation { source, span } = &self.text.location;
        let written = source.text.get(span.clone()).unwrap_or_default();
        let get_offset = |offset| {
            span.start + if written == self.text.value { offset } else { find_in_toml_string(written, offset) }
        };
        SourceLocation { source: source.clone(), span: get_offset(range.start)..get_offset(range.end) }
    }
}

/// Returns the offset in the TOML string `written`, with its quotes, of the byte at `value_offset` in its value.
fn find_in_toml_string(written: &str, value_offset: usize) -> usize {
    let has_escapes = written.starts_with('"');
    let mut rest = match written.strip_prefix("\"\"\"").or(written.strip_prefix("'''")) {
        Some(body) => body.strip_prefix('\n').or(body.strip_prefix("\r\n")).unwrap_or(body),
        None => written.get(1..).unwrap_or_default(),
    };
    let mut value_length = 0;
    loop {
        let escape = rest.strip_prefix('\\').filter(|_| has_escapes);
        if let Some(after) = escape.filter(|after| after.starts_with(char::is_whitespace)) {
            rest = after.trim_start_matches([' ', '\t', '\r', '\n']);
            continue;
        }
        let Some(first) = rest.chars().next().filter(|_| value_length < value_offset) else {
            return written.len() - rest.len();
        };
        let digit_count = escape.map_or(0, |after| match after.as_bytes().first() {
            Some(b'x') => 2,
            Some(b'u') => 4,
            Some(b'U') => 8,
            _ => 0,
        });
        let code = escape.and_then(|after| u32::from_str_radix(after.get(1..=digit_count)?, 16).ok());
        value_length += code.and_then(char::from_u32).unwrap_or(first).len_utf8();
        rest = rest.get(if escape.is_some() { 2 + digit_count } else { first.len_utf8() }..).unwrap_or_default();
    }
}
