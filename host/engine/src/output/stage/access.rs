//! Gives a new file or directory the access rules of the one that it replaces.

use rustix::fs::{XattrFlags, lgetxattr, lremovexattr, lsetxattr};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

const ACL_ATTRIBUTES: [&str; 2] = ["system.posix_acl_access", "system.posix_acl_default"];
const MAX_ACL_BYTES: usize = 8192;

/// Copies the group, ACLs and mode of `old` to `new`, adding the bits in `extra_mode`; and the owner, where this user
/// may. It does nothing unless both exist and are of one type.
pub fn copy_access(old: &Path, new: &Path, extra_mode: u32) -> io::Result<()> {
    let (Ok(old_metadata), Ok(new_metadata)) = (old.symlink_metadata(), new.symlink_metadata()) else { return Ok(()) };
    if old_metadata.file_type() != new_metadata.file_type() {
        return Ok(());
    }
    if old_metadata.gid() != new_metadata.gid() {
        lchown(new, None, Some(old_metadata.gid())).map_err(|error| {
            let group = old_metadata.gid();
            io::Error::other(format!(
                "cannot keep the group {group} of {}: {error}; join that group, or change it",
                old.display()
            ))
        })?;
    }
    let mut acl = [0; MAX_ACL_BYTES];
    for attribute in ACL_ATTRIBUTES {
        match lgetxattr(old, attribute, &mut acl) {
            Ok(length) => lsetxattr(new, attribute, &acl[..length], XattrFlags::empty())?,
            // One that `new` inherited would widen its access.
            Err(_) => _ = lremovexattr(new, attribute),
        }
    }
    let mode = old_metadata.mode() & 0o7777 | extra_mode;
    if mode != new.symlink_metadata()?.mode() & 0o7777 {
        fs::set_permissions(new, Permissions::from_mode(mode))?;
    }
    if extra_mode == 0 && old_metadata.uid() != new_metadata.uid() {
        _ = lchown(new, Some(old_metadata.uid()), None);
    }
    Ok(())
}
