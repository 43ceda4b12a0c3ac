//! Resolves the files that a job lets a plugin read.

use anyhow::{Context, Result};
use millrace_job::{Spanned, locate};
use millrace_runtime::LookupFile;
use millrace_stores::{FileKind, ReadAhead};
use std::fs::File;
use std::path::Path;

/// Finds the file that the job grants as `name`, and downloads it if it is on a server. A relative `written` starts at
/// `directory`.
pub fn open_lookup_file(name: &str, written: &Spanned<String>, directory: &Path) -> Result<LookupFile> {
    let path = locate(written, directory)?;
    let unreadable = format!("cannot read the lookup file {}", path.display());
    let found = millrace_stores::get_metadata(&path).and_then(|found| found.context("No such file or directory"));
    let found = found.context(unreadable.clone()).map_err(|reason| written.location.failure(reason))?;
    if found.kind != FileKind::File {
        return Err(written.location.usage_error(format_args!("the lookup file {} is not a file", path.display())));
    }
    let download = |version: Box<str>| -> Result<(Box<str>, File)> {
        let mut copy = tempfile::tempfile()?;
        let file = millrace_stores::File { path: &path, size: found.size, version: Some(&version) };
        std::io::copy(&mut ReadAhead::new(16 << 20).open(file)?.stream(found.size), &mut copy)?;
        Ok((version, copy))
    };
    let download = found.version.clone().map(download).transpose().context(unreadable)?;
    Ok(LookupFile { name: name.into(), path, download })
}
