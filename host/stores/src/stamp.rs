//! Marks the files that a run wrote, so that `overwrite` can tell them from anyone else's.
//!
//! The mark is metadata of each file, since any non-empty manifest stops Polars from reading the directory. Its value
//! depends on the file's path in the output, so a file that is moved there, or another job's output inside, lacks it.

use rustix::fs::{XattrFlags, fsetxattr, lgetxattr};
use rustix::io::Errno;
use std::fs::File;
use std::io;
use std::path::Path;

const ATTRIBUTE: &str = "user.millrace";

/// The stamp of the file that has the path `name` in its output.
pub fn get_stamp(name: &[u8]) -> String {
    format!("{:016x}", hash_name(name))
}

pub fn hash_name(name: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(name)
}

/// Stamps the local `file` as `name`, unless its file system has no extended attributes.
pub fn write_stamp(file: &File, name: &[u8]) -> io::Result<()> {
    match fsetxattr(file, ATTRIBUTE, get_stamp(name).as_bytes(), XattrFlags::empty()) {
        Ok(()) | Err(Errno::NOTSUP | Errno::NOSYS | Errno::PERM | Errno::ACCESS) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Whether the file at `name` in the local `output` has its stamp.
pub fn has_local_stamp(output: &Path, name: &Path) -> bool {
    let mut value = [0; 16];
    lgetxattr(output.join(name), ATTRIBUTE, &mut value).is_ok()
        && value == *get_stamp(name.as_os_str().as_encoded_bytes()).as_bytes()
}
