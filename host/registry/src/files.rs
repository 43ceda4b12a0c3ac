//! Size-limited reads of small text files.

use anyhow::{Result, ensure};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A lock file of this size holds some 60,000 plugins.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Decodes the file by its byte order mark, or as UTF-8. Returns `None` if `path` does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    let mut bytes = Vec::new();
    file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, MAX_TEXT_BYTES)?;
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into()))
}

pub fn check_size(byte_count: u64, max_bytes: u64) -> Result<()> {
    ensure!(byte_count <= max_bytes, "it is over the limit of {max_bytes} bytes");
    Ok(())
}
