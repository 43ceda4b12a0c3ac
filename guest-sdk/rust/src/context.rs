//! What any plugin may ask of the host.

use crate::{Result, bail, host};
use std::cell::{Cell, RefCell};

thread_local! {
    static INPUT: RefCell<(String, String)> = const { RefCell::new((String::new(), String::new())) };
    /// The record being worked on, for the panic hook.
    pub(crate) static POSITION: Cell<u64> = const { Cell::new(NO_POSITION) };
}

pub(crate) const NO_POSITION: u64 = u64::MAX;

/// Shows a line to the user, labelled and rate-limited. `println!` does the same.
pub fn log(line: &str) {
    host::log(line);
}

/// Adds to a counter in the job's summary. It is cheap enough to call for each record.
pub fn count(name: &str, amount: i64) {
    host::count(name, amount);
}

/// The bytes of a file that the job grants with `files = { name = "path" }`.
pub fn lookup(name: &str) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    loop {
        match host::lookup(name, all.len() as u64, 1 << 20) {
            Some(piece) if piece.is_empty() => return Ok(all),
            Some(piece) => all.extend(piece),
            None => bail!("it needs a lookup file; add `files = {{ {name} = \"PATH\" }}` to its table"),
        }
    }
}

/// In a mapper, the file or directory being read.
pub fn input_path() -> String {
    INPUT.with_borrow(|(path, _)| path.clone())
}

/// In a mapper, the `tag` of the input being read.
pub fn input_tag() -> String {
    INPUT.with_borrow(|(_, tag)| tag.clone())
}

pub(crate) fn set_input(path: String, tag: String) {
    INPUT.set((path, tag));
}

/// Fails if a record of this many bytes is past the job's `record-size`. An input format calls it
/// before it buffers that much.
pub fn record_size(bytes: u64) -> Result {
    let limit = host::record_size();
    if bytes > limit {
        bail!("a record is longer than {limit} bytes; if that is right, raise `record-size`");
    }
    Ok(())
}

/// A number that depends only on the sizes of the job's input files, for markers that should differ
/// between jobs and not between runs.
pub fn seed() -> u64 {
    host::seed()
}

/// About how many bytes to put in a batch.
pub fn batch_size() -> usize {
    host::batch_size() as usize
}
