//! Errors that point at a line of the job file.

use crate::redaction::{redact_secrets, redact_values};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::Arc;

/// A job file's text.
#[derive(Debug)]
pub struct Source {
    /// Where it was read from.
    pub path: PathBuf,
    /// Its contents.
    pub text: String,
}

/// Where something is written in a job file.
#[derive(Clone, Debug)]
pub struct SourceLocation {
    /// The file.
    pub source: Arc<Source>,
    /// The bytes of its text.
    pub span: Range<usize>,
}

/// A setting and where it is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spanned<T> {
    /// The setting.
    pub value: T,
    /// Where it is written.
    #[serde(skip, default = "SourceLocation::command_line")]
    pub location: SourceLocation,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Something wrong with the command line or job file, as opposed to a job that failed: exit status 2.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

impl SourceLocation {
    /// For a job that a command makes up, which has no line to point at.
    pub fn command_line() -> Self {
        Self { source: Arc::new(Source { path: PathBuf::new(), text: String::new() }), span: 0..0 }
    }

    /// The job file is wrong here.
    pub fn usage_error(&self, message: impl fmt::Display) -> anyhow::Error {
        UsageError(format!("{message:#}{self}")).into()
    }

    /// What the job file asks for here cannot be done.
    pub fn failure(&self, message: impl fmt::Display) -> anyhow::Error {
        anyhow::anyhow!("{message:#}{self}")
    }

    /// `value`, as written here.
    pub fn holding<T>(&self, value: T) -> Spanned<T> {
        Spanned { value, location: self.clone() }
    }
}

/// Lines to follow a message.
impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_lines(f, redact_secrets)
    }
}

impl SourceLocation {
    /// The job file does not parse here, so nothing is known of the values on this line, and none is shown.
    pub(crate) fn syntax_error(&self, message: impl fmt::Display) -> anyhow::Error {
        UsageError(format!("{message}{}", fmt::from_fn(|f| self.write_lines(f, redact_values)))).into()
    }

    fn write_lines(&self, f: &mut fmt::Formatter<'_>, redact: fn(&str) -> String) -> fmt::Result {
        const SHOWN: usize = 160;
        let Source { path, text } = &*self.source;
        if text.is_empty() {
            return Ok(());
        }
        let (before, after) = text.split_at(text.floor_char_boundary(self.span.start));
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let (number, column) = (before.matches('\n').count() + 1, before[start..].chars().count());
        let skipped = column.saturating_sub(SHOWN / 2);
        let line = redact(text[start..].lines().next().unwrap_or_default()).replace('\t', " ");
        let marked =
            after.lines().next().unwrap_or_default().char_indices().take_while(|(at, _)| *at < self.span.len());
        writeln!(f, "\n  at {}:{number}:{}", path.display(), column + 1)?;
        writeln!(f, "  | {}", line.chars().skip(skipped).take(SHOWN).collect::<String>())?;
        write!(f, "  | {}{}", " ".repeat(column - skipped), "^".repeat(marked.count().clamp(1, SHOWN / 2)))
    }
}

/// The end of a message about an unknown name: the nearest of `known`, or else all of them.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let likeness = |other: &&str| strsim::jaro_winkler(&name[..name.floor_char_boundary(64)].to_lowercase(), other);
    match known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none".into(),
        Some(nearest) if likeness(&nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
    }
}
