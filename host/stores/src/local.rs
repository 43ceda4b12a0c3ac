//! Metadata and listings of local files.

use crate::metadata::{FileKind, Metadata};
use anyhow::{Result, anyhow};
use rayon::prelude::*;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The empty path as the system spells it.
pub fn or_current_directory(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

fn describe_error(path: &Path, reason: io::Error) -> anyhow::Error {
    match reason.raw_os_error() {
        Some(libc::ELOOP) => anyhow!("{} is in a symlink loop; remove the link", path.display()),
        Some(libc::ENOENT) if path.is_symlink() => anyhow!("{} is a symlink to nothing", path.display()),
        _ => anyhow!("cannot read {}: {reason}", path.display()),
    }
}

/// `own` is of the path itself, which may be a link.
fn follow_metadata(path: &Path, own: io::Result<fs::Metadata>) -> Result<Metadata> {
    let is_link = own.as_ref().is_ok_and(fs::Metadata::is_symlink);
    let metadata = if is_link { fs::metadata(path) } else { own }.map_err(|reason| describe_error(path, reason))?;
    let kind = match (metadata.is_file(), metadata.is_dir()) {
        (true, _) => FileKind::File,
        (_, true) => FileKind::Directory,
        _ => FileKind::Other,
    };
    let identity = Some((metadata.dev(), metadata.ino()));
    Ok(Metadata {
        kind,
        size: metadata.len(),
        is_link,
        identity,
        modified: metadata.modified().ok(),
        ..Metadata::default()
    })
}

pub fn get_metadata(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(or_current_directory(path)) {
        Err(reason) if matches!(reason.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        own => follow_metadata(path, own).map(Some),
    }
}

pub fn list(directory: &Path, mut filter: impl FnMut(&[u8]) -> bool) -> Result<Vec<(PathBuf, Metadata)>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(or_current_directory(directory)).map_err(|reason| describe_error(directory, reason))? {
        let entry = entry.map_err(|reason| describe_error(directory, reason))?;
        names.extend(Some(entry.file_name()).filter(|name| filter(name.as_bytes())).map(|name| (name, entry)));
    }
    names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let paths = names.par_iter().with_min_len(256).map(|(name, entry)| (directory.join(name), entry));
    paths.map(|(path, entry)| follow_metadata(&path, entry.metadata()).map(|status| (path, status))).collect()
}
