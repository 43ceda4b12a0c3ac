//! Finds input files and reads their bytes.

mod detect;
mod entry;
mod glob;
mod hidden;
mod listing;
mod source;
pub mod standard;
mod table_logs;

pub use detect::{detect_format, list_unknown_files};
pub use entry::{Entry, InputFile};
pub use glob::Glob;
pub use hidden::{is_bookkeeping, is_hidden};
pub use listing::{Listing, Rules};
pub use source::Source;
