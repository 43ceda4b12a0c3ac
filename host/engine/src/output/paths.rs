//! Resolves paths that need not exist.

use anyhow::{Context, Result};
use millrace_stores::{canonicalize_url, is_url};
use std::path::{Component, Path, PathBuf};

/// The absolute form of `path` with no symlink or `..` in it. For a URL, a path that is the same for all its spellings.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    if is_url(path) {
        return canonicalize_url(path);
    }
    let mut resolved = match path.is_absolute() {
        true => PathBuf::new(),
        false => std::env::current_dir().context("cannot find the current directory")?,
    };
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            Component::CurDir => {}
            _ => {
                resolved.push(component);
                resolved = resolved.canonicalize().unwrap_or(resolved);
            }
        }
    }
    Ok(resolved)
}

/// As [`resolve`], but it does not follow a symlink in the last component, and leaves a URL as it is.
pub fn resolve_parent(path: &Path) -> Result<PathBuf> {
    match path.parent().zip(path.file_name()) {
        _ if is_url(path) => Ok(path.into()),
        Some((parent, name)) => Ok(resolve(parent)?.join(name)),
        None => resolve(path),
    }
}
