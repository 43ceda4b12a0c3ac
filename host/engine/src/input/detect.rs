//! Chooses a stock format for files that the user names with none.

use super::entry::Entry;
use super::listing::{Listing, Rules};
use super::source::Source;
use super::standard::prepare_standard_input;
use anyhow::Result;
use millrace_job::{Input, get_extension_format};
use millrace_runtime::{Env, HostCallbacks};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

/// The stock formats that a file's first bytes can name.
const MAGICS: [(&[u8], &str); 5] = [
    (b"SEQ", "sequence-file"),
    (b"PAR1\x15", "parquet"),
    (b"Obj\x01", "avro"),
    (b"WARC/1.", "warc"),
    (b"WARC/0.", "warc"),
];

/// The files of `input`, whose relative paths start at `directory`, before their format is known. A MapFile is one.
pub fn list_unknown_files(input: &Input, directory: &Path, env: &Env) -> Result<Vec<Entry>> {
    prepare_standard_input(input, &env.limits)?;
    let rules = Rules { by_directory: false, bundles: vec![["data", "index", "bloom"].map(String::from).into()] };
    Ok(Listing::new(input, directory, &rules, &env.thread_pools)?.entries)
}

/// The stock input format for `entry`: by its first bytes, or else its extension, or else `text`.
pub fn detect_format(entry: &Entry, env: &Arc<Env>) -> Result<&'static str> {
    let mut buffer = Vec::new();
    let mut source = Source::new(entry, env, &mut buffer, false);
    let head = source.read(0, 0, 16)?;
    // A version byte tells a SequenceFile from text that starts with "SEQ".
    let is_text = head.starts_with(b"SEQ") && head.get(3).is_none_or(|version| *version > 6);
    let by_magic = MAGICS.iter().find(|(magic, _)| head.starts_with(magic) && !is_text).map(|(_, format)| *format);
    let by_extension = || get_extension_format(entry.path.as_os_str().as_bytes())?.input_format;
    Ok(by_magic.or_else(by_extension).unwrap_or("text"))
}
