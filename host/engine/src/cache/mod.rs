//! `--cache`: what map tasks gave, kept under a digest of all that it depends on.
//!
//! The cache is only ever a saving. An entry that is missing, damaged or does not fit is computed again.

mod keys;
mod store;

pub use keys::{Node, Tree};
pub use store::{Cache, EntryReader, EntryWriter};
