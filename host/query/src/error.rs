//! Errors in a query's text, and in the rows that it evaluates.

use sqlparser::tokenizer::Span;
use std::fmt;

/// The result of parsing, binding or planning.
pub type Result<T> = std::result::Result<T, QueryError>;

/// An error that is found before any row is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryError {
    /// What is wrong, and what to do about it.
    pub message: String,
    /// The part of the SQL at fault. Lines and character columns start at 1, and the end is exclusive.
    pub span: Option<Span>,
}

impl QueryError {
    /// Creates an error without a location.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None }
    }

    /// Sets the location, unless the error already has one or `span` is empty.
    pub fn with_span(self, span: Span) -> Self {
        Self { span: self.span.or((span.start.line > 0).then_some(span)), ..self }
    }

    /// Formats the message, followed by the line of `sql` at fault with carets under the span.
    pub fn render(&self, sql: &str) -> String {
        /// Characters shown on each side of the span's start.
        const CONTEXT_CHARS: usize = 100;
        let Some((span, line)) =
            self.span.and_then(|span| Some((span, sql.lines().nth((span.start.line as usize).checked_sub(1)?)?)))
        else {
            return self.message.clone();
        };
        let chars: Vec<char> = line.chars().map(|char| if char.is_control() { ' ' } else { char }).collect();
        let start = (span.start.column as usize).saturating_sub(1).min(chars.len());
        let excerpt = start.saturating_sub(CONTEXT_CHARS)..chars.len().min(start + CONTEXT_CHARS);
        let end =
            if span.end.line == span.start.line { (span.end.column as usize).saturating_sub(1) } else { usize::MAX };
        let get_width = |chars: &[char]| unicode_width::UnicodeWidthStr::width(&*String::from_iter(chars));
        let indent = " ".repeat(get_width(&chars[excerpt.start..start]));
        let carets = "^".repeat(get_width(&chars[start..end.clamp(start, excerpt.end)]).max(1));
        format!("{}\n  {}\n  {indent}{carets}", self.message, String::from_iter(&chars[excerpt]))
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for QueryError {}

/// A row whose value could not be computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowError {
    /// The index of the row in its batch, or of the group in its accumulator.
    pub row: usize,
    /// The operation and the values that failed.
    pub reason: String,
}

/// Returns "; did you mean `candidate`?" for the candidate nearest to `name`, or "" if none is similar.
pub fn suggest_name<T: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = T>) -> String {
    const MIN_SIMILARITY: f64 = 0.5;
    const MAX_NAME_BYTES: usize = 256;
    let name = name.to_lowercase();
    let get_similarity = |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
    candidates
        .into_iter()
        .filter(|candidate| name.len().max(candidate.as_ref().len()) <= MAX_NAME_BYTES)
        .map(|candidate| (get_similarity(candidate.as_ref()), candidate))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .min_by(|left, right| right.0.total_cmp(&left.0))
        .map_or_else(String::new, |(_, candidate)| format!("; did you mean `{}`?", candidate.as_ref()))
}

/// Returns early with a formatted [`QueryError`].
macro_rules! bail {
    ($($arguments:tt)*) => { return Err($crate::error::QueryError::new(format!($($arguments)*))) };
}
pub(crate) use bail;
