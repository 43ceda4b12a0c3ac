//! Carries the owner, group, mode and ACL of a replaced path over to its replacement.

use super::errors::{convert_error, into_option};
use anyhow::{Context, Result};
use hdfs_native::acl::{AclEntry, AclEntryScope};
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, HdfsError};

/// The permission bits and the sticky bit. The NameNode sets higher bits as flags.
const MODE_MASK: u16 = 0o1777;

/// The entries of the ACL of `path` that its mode does not express. There are none on a cluster with ACLs disabled.
async fn get_acl_entries(client: &Client, path: &str) -> Result<Vec<AclEntry>> {
    match client.get_acl_status(path).await {
        Err(HdfsError::RPCError(class, _)) if class.ends_with("AclException") => Ok(Vec::new()),
        result => Ok(result.map_err(convert_error)?.entries),
    }
}

/// Makes the files that are created in `stage` inherit the group and default ACL that they would in `output`.
pub async fn copy_inherited_permissions(client: &Client, output: &str, stage: &str) -> Result<()> {
    let Some(old) = into_option(client.get_file_info(output).await)? else { return Ok(()) };
    // If the group is needed and cannot be set, `copy_permissions` fails.
    _ = client.set_owner(stage, None, Some(&old.group)).await;
    let mut entries = get_acl_entries(client, output).await?;
    entries.retain(|entry| entry.scope == AclEntryScope::Default);
    if !get_acl_entries(client, stage).await?.is_empty() {
        client.remove_default_acl(stage).await.map_err(convert_error)?;
    }
    if entries.is_empty() { Ok(()) } else { client.modify_acl_entries(stage, entries).await.map_err(convert_error) }
}

/// Gives `new` the permissions of the path `old_path`, if that exists and is of the same kind.
pub async fn copy_permissions(client: &Client, old_path: &str, new: &FileStatus) -> Result<()> {
    let old = into_option(client.get_file_info(old_path).await)?;
    let Some(old) = old.filter(|old| old.isdir == new.isdir) else { return Ok(()) };
    let mode = old.permission & MODE_MASK;
    let entries = get_acl_entries(client, old_path).await?;
    if old.group != new.group {
        let result = client.set_owner(&new.path, None, Some(&old.group)).await.map_err(convert_error);
        // The group makes no difference if it has the permissions of other users.
        if mode >> 3 & 7 != mode & 7 || !entries.is_empty() {
            result.with_context(|| format!("cannot keep the group `{}` of {old_path}", old.group))?;
        }
    }
    let has_same_acl = entries == get_acl_entries(client, &new.path).await?;
    if !has_same_acl {
        client.remove_acl(&new.path).await.map_err(convert_error)?;
        if !entries.is_empty() {
            client.modify_acl_entries(&new.path, entries).await.map_err(convert_error)?;
        }
    }
    // With an ACL, the group bits of the mode are its mask.
    if !has_same_acl || mode != new.permission & MODE_MASK {
        client.set_permission(&new.path, mode.into()).await.map_err(convert_error)?;
    }
    if old.owner != new.owner {
        // Only a superuser may change the owner.
        _ = client.set_owner(&new.path, Some(&old.owner), None).await;
    }
    Ok(())
}
