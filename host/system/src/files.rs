//! Atomic replacement of files, and the user's cache directory.

use anyhow::{Result, ensure};
use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A file that appears at its path whole, on [`commit`](Self::commit). Dropped before then, it is removed.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts the replacement of `path`, with the permissions in `mode` less the umask. The temporary file has the
    /// extension of `path`, so a cache's eviction finds the one that a killed process left.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let directory = path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."));
        let suffix = path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let temporary = tempfile::Builder::new()
            .suffix(&suffix)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(directory)?;
        Ok(Self { temporary, path: path.into() })
    }

    /// Renames it into place without syncing, which suits cache entries that carry a checksum.
    pub fn commit(self) -> io::Result<()> {
        self.temporary.persist(self.path).map(drop).map_err(|failure| failure.error)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Replaces `path` with `bytes`, so that a reader sees the old contents or the new, even after a crash. An existing
/// file keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path, 0o666)?;
    if let Ok(existing) = fs::metadata(path) {
        ensure!(existing.is_file(), "it is not a regular file");
        file.temporary.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.temporary.as_file().sync_all()?;
    Ok(file.commit()?)
}

/// Creates the subdirectory `name` of `$MILLRACE_CACHE`, or else of `millrace` in the user's cache. None if it cannot
/// be created or is not [private](is_private).
pub fn get_cache_directory(name: &str) -> Option<PathBuf> {
    let get_variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let get_user_cache = || get_variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let directory = get_variable("MILLRACE_CACHE").or_else(|| Some(get_user_cache()?.join("millrace")))?.join(name);
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
    is_private(&fs::metadata(&directory).ok()?).then_some(directory)
}

/// Whether the current user owns the file of `metadata`, and no other user can write to it.
pub fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}
