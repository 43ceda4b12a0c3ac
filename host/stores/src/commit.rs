//! How a stage's files become the output, on servers that cannot exchange two directories.
//!
//! A run takes the output's lock, checks that it may replace what is there, and records its commit in its stage.
//! From then on the commit is decided: if the run dies, the next one that needs the lock finishes it. If the
//! server has lost one of its files, it is abandoned, and what it changed must be replaced by the next commit.

use crate::address::join;
use crate::backend::{Backend, try_join_all};
use crate::metadata::{FileKind, Metadata};
use crate::record::{Commit, INCOMPLETE, LostUpload, SUCCESS};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

const RECORD: &str = "commit-1.json";
/// An empty file that version 0.1.0 writes in place of the record of a commit which only renames one directory.
const WHOLE_RECORD: &str = "commit-1-whole";

/// What a commit is allowed to replace.
#[derive(Debug)]
pub struct Replacement {
    /// The files and directories to replace, relative to the output. One empty path is all of it.
    pub paths: Vec<String>,
    /// The existing files that may be deleted, relative to the output. The commit fails if there is any other within
    /// `paths`, apart from `_SUCCESS`.
    pub old_files: Vec<String>,
}

/// Checks `replacement` against the output, and records `commit`. The caller holds the output's lock.
pub async fn decide_commit(backend: &dyn Backend, commit: &mut Commit, replacement: Replacement) -> Result<()> {
    commit.old_files = Some(replacement.old_files.into_iter().collect());
    commit.replaced = replacement.paths;
    commit.is_stamped = commit.is_whole() || backend.has_stamp(&commit.output, SUCCESS).await?;
    if !commit.is_whole() {
        replace_incomplete_marker(backend, commit).await?;
    }
    let existing_files = list_replaced_files(backend, commit).await?;
    check_replaced_files(backend, commit, &existing_files).await?;
    backend.copy_permissions(commit).await?;
    // One rename publishes a new output on HDFS, where closing a file that has bytes can take half a second.
    if commit.is_whole() && existing_files.is_empty() && commit.files.iter().all(|file| file.receipt.is_empty()) {
        return Ok(());
    }
    backend.put(&join(&commit.stage, RECORD), serde_json::to_vec(commit)?.into()).await
}

/// Publishes the commit that the dead run of `stage` recorded, if it recorded one.
pub async fn resume_commit(backend: &dyn Backend, stage: &str, output: &str) -> Result<()> {
    let Some((mut commit, record)) = read_record(backend, stage, output).await? else { return Ok(()) };
    let existing_files = list_replaced_files(backend, &commit).await?;
    // A record without the list allowed the files that existed when it was written. S3 gives its time in whole seconds.
    let record_time = record.modified.map(|time| time + Duration::from_secs(1));
    commit.is_list_inferred = commit.old_files.is_none();
    commit.old_files.get_or_insert_with(|| {
        let older_files = existing_files.iter().filter(|(_, file)| file.modified <= record_time);
        older_files.map(|(name, _)| name.clone()).collect()
    });
    check_replaced_files(backend, &commit, &existing_files).await?;
    backend.publish(&commit).await.or_else(|error| error.downcast::<LostUpload>().map(drop))
}

/// The commit and the metadata of its record. A truncated record was never acted on, so it counts as none.
async fn read_record(backend: &dyn Backend, stage: &str, output: &str) -> Result<Option<(Commit, Metadata)>> {
    if let Some(record) = backend.get_metadata(&join(stage, WHOLE_RECORD)).await? {
        return Ok(Some((Commit::new(stage, output), record)));
    }
    let path = join(stage, RECORD);
    let bytes = backend.get(&path).await?;
    let Some(commit) = bytes.and_then(|bytes| serde_json::from_slice::<Commit>(&bytes).ok()) else { return Ok(None) };
    let mut names = commit.files.iter().map(|file| &file.name).chain(&commit.replaced);
    ensure!(names.all(|name| name.split('/').all(|name| name != "..")), "its record leaves the output");
    let commit = Commit { stage: stage.into(), output: output.into(), ..commit };
    Ok(backend.get_metadata(&path).await?.map(|record| (commit, record)))
}

/// The existing files within `commit.replaced`, by their paths in the output.
async fn list_replaced_files(backend: &dyn Backend, commit: &Commit) -> Result<Vec<(String, Metadata)>> {
    let listings = commit.replaced.iter().map(|name| async move {
        let path = join(&commit.output, name);
        let Some(metadata) = backend.get_metadata(&path).await? else { return Ok(Vec::new()) };
        if metadata.kind == FileKind::File {
            return Ok(vec![(name.clone(), metadata)]);
        }
        Ok(backend.list_files(&path).await?.into_iter().map(|(file, metadata)| (join(name, &file), metadata)).collect())
    });
    Ok(try_join_all(listings.collect()).await?.concat())
}

/// Fails unless each of `existing_files` may be replaced, or was published by `commit` itself.
async fn check_replaced_files(
    backend: &dyn Backend,
    commit: &Commit,
    existing_files: &[(String, Metadata)],
) -> Result<()> {
    let new_files: &HashMap<_, _> = &commit.files.iter().map(|file| (&file.name, file)).collect();
    let checks = existing_files.iter().filter(|(name, _)| !commit.may_replace(name)).map(|(name, _)| async move {
        ensure!(
            backend.is_published(commit, name, new_files.get(name).copied()).await?,
            "/{} was not there when the output was checked, so it is not replaced; move it away, and run again",
            join(&commit.output, name)
        );
        Ok(())
    });
    try_join_all(checks.collect()).await.map(drop)
}

/// Fails unless `commit` replaces every directory that an abandoned commit left mixed, and adds the marker to it.
async fn replace_incomplete_marker(backend: &dyn Backend, commit: &mut Commit) -> Result<()> {
    let Some(marker) = backend.get(&join(&commit.output, INCOMPLETE)).await? else { return Ok(()) };
    let mixed: Vec<String> = serde_json::from_slice(&marker).with_context(|| format!("cannot read {INCOMPLETE}"))?;
    let replaced: HashSet<_> = commit.replaced.iter().map(Path::new).collect();
    let is_replaced = |directory: &str| Path::new(directory).ancestors().any(|path| replaced.contains(path));
    if let Some(directory) = mixed.iter().find(|directory| !is_replaced(directory)) {
        bail!(
            "an earlier run left {} part replaced, and this one would not replace it; run that job again, \
             or rename {INCOMPLETE} to _SUCCESS to keep what is there",
            if directory.is_empty() { "all of it" } else { directory }
        );
    }
    commit.replaced.push(INCOMPLETE.into());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_version_0_1_0_loads() {
        let commit: Commit = serde_json::from_str(include_str!("../../../tests/compat/commit-1.json")).unwrap();
        let names: Vec<_> = commit.files.iter().map(|file| &file.name).collect();
        assert_eq!(names, ["a/new"]);
        assert_eq!(commit.files[0].receipt, ["object"]);
        assert!(commit.directories.is_empty());
        assert_eq!(commit.replaced, ["a", "_bad-records.jsonl"]);
        assert_eq!(commit.old_files, None);
    }
}
