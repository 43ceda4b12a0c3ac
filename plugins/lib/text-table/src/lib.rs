//! What `csv`, `jsonl` and `xml` have in common: a [`Window`] is a range of a file's text, and [`Named`] collects
//! the fields of a sample.

mod named;
mod window;

pub use named::Named;
pub use window::{Window, Windows};

use millrace::batch::Builder;
use millrace::{Error, Kind, Result, bail};
use std::cell::Cell;
use table_input::{Request, RowWriter};

/// How many bytes of each file its types are found from, unless the job says.
pub const SAMPLE_BYTES: u64 = 4 << 20;
/// The most fields that are found in one object or element. With more, the names are data.
pub const MAX_FIELDS: usize = 1000;
/// How deep found types may nest. Each level takes up to three of a type's 32.
pub const MAX_DEPTH: usize = 10;
/// What to do about a value that the sample gave no sign of.
pub const SAMPLE_HINT: &str = "give the column a type in `schema`, or set `sample = 0` to find types in the whole file";

/// Where a sample ends, for the `sample` option.
pub fn sample_end(sample: Option<u64>) -> u64 {
    Some(sample.unwrap_or(SAMPLE_BYTES)).filter(|bytes| *bytes > 0).unwrap_or(u64::MAX)
}

/// Adds an absent value for a field that a record lacks, if its type has one.
pub fn push_missing(to: &mut Builder) -> Result {
    if !matches!(to.ty().kind, Kind::Optional | Kind::Null) {
        bail!("it has no value; to allow that, use `optional<{}>`", to.ty());
    }
    to.push_default();
    Ok(())
}

/// Records that a value did not fit an inferred type. That is a bad record in a job, but fails a query, which may
/// never drop a row because of what its sample lacked.
#[derive(Default)]
pub struct SampleMismatch(Cell<bool>);

impl SampleMismatch {
    /// The error for such a value.
    #[cold]
    pub fn report(&self, reason: impl std::fmt::Display) -> Error {
        self.0.set(true);
        Error::new(format_args!("{reason}; {SAMPLE_HINT}"))
    }

    /// Whether one was reported since the last call.
    pub fn take_reported(&self) -> bool {
        self.0.take()
    }
}

/// What all readers of one split's nested values share.
pub struct ReaderContext<'a> {
    /// The options and push-down that select and type the columns.
    pub request: &'a Request,
    /// Top-level fields that are skipped although the row type lacks them.
    pub ignored_names: Vec<String>,
    /// Set by a value that does not fit its sampled type.
    pub mismatch: SampleMismatch,
}

impl<'a> ReaderContext<'a> {
    /// The context of a split whose rows go to `writer`.
    pub fn new(request: &'a Request, writer: &RowWriter<'_>) -> Self {
        Self { request, ignored_names: writer.get_directory_names(), mismatch: SampleMismatch::default() }
    }
}
