//! Everything that stands in the way of an import, gathered for one error.

use std::collections::HashSet;
use std::fmt::{self, Display, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};

/// The problems found so far, in the order they were met.
#[derive(Default)]
pub struct Problems {
    list: String,
    seen: HashSet<String>,
}

impl Problems {
    /// Records `what` is wrong and what to do `next`. A repeat keeps its first place.
    pub fn add(&mut self, place: &Place, what: impl Display, next: impl Display) {
        if self.seen.insert(what.to_string()) {
            let what = one_line(&format!("{place}: {what}"));
            let _ = write!(self.list, "\n  {what}\n    {}", one_line(&next.to_string()));
        }
    }

    /// Records why a value could not be worked out.
    pub fn add_faults(&mut self, place: &Place, faults: &[Fault]) {
        for fault in faults {
            self.add(place, &fault.what, &fault.next);
        }
    }

    /// Whether nothing has been recorded.
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    /// Fails with the whole list, unless it is empty.
    pub fn into_result(self, file: &Path) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        bail!("cannot import {}:{}", file.display(), self.list)
    }
}

/// Why a value could not be worked out. It becomes a problem only if the value is needed.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// What is wrong.
    pub what: String,
    /// What the user can do about it.
    pub next: String,
}

impl Fault {
    /// Pairs what is wrong with what to do next.
    pub fn new(what: impl Display, next: impl Display) -> Self {
        Self { what: what.to_string(), next: next.to_string() }
    }

    /// The fault of a `${name}` that nothing defines.
    pub fn undefined(name: &str) -> Self {
        Self::new(
            format!("`${{{name}}}` has no value"),
            format!("add -D {name}=VALUE, or --properties with a file that sets it"),
        )
    }
}

/// Where something was written.
#[derive(Clone, Debug)]
pub enum Place {
    /// A file, and a line in it counted from 1.
    Line(Rc<Path>, usize),
    /// A `-D` flag.
    Flag,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(file, line) => write!(f, "{}:{line}", file.display()),
            Self::Flag => f.write_str("-D"),
        }
    }
}

/// Escapes control characters, so that a user's text cannot end a comment or drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// The start of a text that may be too long for a message.
pub fn excerpt(text: &str) -> String {
    millrace_system::excerpt(text.as_bytes(), 120)
}
