//! Locks that other machines see. NFS forwards a lock on a regular file to the server, and keeps one on a directory
//! to the client.

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

fn open_lock_file(path: &Path) -> io::Result<File> {
    let open = |flags| rustix::fs::open(path, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::from(0o666));
    // NFS needs write access for an exclusive lock. Another user's file can still be locked on a local disk.
    let opened = open(OFlags::RDWR | OFlags::CREATE);
    Ok(if opened.as_ref().is_err_and(|error| *error == Errno::ACCESS) {
        open(OFlags::RDONLY).or(opened)
    } else {
        opened
    }?
    .into())
}

/// Whether `path` still names `file`, which its previous holder may have removed.
fn is_current(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|opened| path.metadata().is_ok_and(|named| named.ino() == opened.ino()))
}

/// Creates the file `path` and waits for its lock. Where the file system has no locks, it returns the file unlocked.
pub fn acquire_lock(path: &Path) -> io::Result<File> {
    loop {
        let file = open_lock_file(path)?;
        if file.lock().is_err() || is_current(&file, path) {
            return Ok(file);
        }
    }
}

/// Creates the file `path` and takes its lock, unless a live process holds that or the file system has no locks.
pub fn try_acquire_lock(path: &Path) -> Option<File> {
    open_lock_file(path).ok().filter(|file| file.try_lock().is_ok() && is_current(file, path))
}
