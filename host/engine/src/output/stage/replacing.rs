//! What a commit may replace, on any store.

use super::ownership::{Inventory, Ownership};
use crate::output::destination::OutputDirectory;
use crate::output::names::NamePattern;
use anyhow::{Context, Result, bail, ensure};
use millrace_job::Overwrite;
use millrace_stores::{FileKind, INCOMPLETE, SUCCESS, get_all_metadata, get_metadata, is_url, list};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub const BAD_RECORDS: &str = "_bad-records.jsonl";

/// An output directory, and the names that the job gives its files.
#[derive(Clone)]
pub struct OutputGuard {
    pub directory: OutputDirectory,
    pub patterns: Vec<NamePattern>,
}

/// What a commit is allowed to do.
pub struct Replacement<'a> {
    /// The paths in the output that it fills, each with whether something may be there. The empty path is all of it.
    pub paths: BTreeMap<PathBuf, bool>,
    /// What it removes.
    pub removed: Inventory,
    /// The rules that allowed that, if there is an old output.
    pub ownership: Option<Ownership<'a>>,
}

impl OutputGuard {
    /// For a stage in `directory` that is never committed.
    pub(super) fn for_scratch(directory: &Path) -> Result<Self> {
        let directory = OutputDirectory::new(directory.join(".millrace-step"), Overwrite::Never)?;
        Ok(Self { directory, patterns: Vec::new() })
    }

    /// Before any task: fails if the commit would, as far as that is known.
    pub fn check_before_run(&self) -> Result<()> {
        match self.directory.overwrite {
            Overwrite::Partitions => self.check_root().map(drop),
            _ => self.check_commit(&BTreeSet::new()).map(drop),
        }
    }

    /// Fails unless the output is absent or empty, or is an earlier job's and `overwrite` is set. Returns none if it
    /// is absent, and else whether it is a job's.
    fn check_root(&self) -> Result<Option<bool>> {
        let OutputDirectory { path, display_path, overwrite } = &self.directory;
        let shown = display_path.display();
        let Some(found) = get_metadata(path).with_context(|| format!("cannot look at the output {shown}"))? else {
            return Ok(None);
        };
        ensure!(
            *overwrite != Overwrite::Never,
            "the output {shown} already exists; remove it, or set `overwrite = true`"
        );
        ensure!(
            !found.is_link,
            "the output {shown} is a symlink, which `overwrite` does not follow; name the real directory"
        );
        ensure!(found.kind == FileKind::Directory, "the output {shown} exists and is not a directory; choose another");
        let has_file = |name| {
            anyhow::Ok(get_metadata(&path.join(name))?.is_some_and(|mark| mark.kind == FileKind::File && !mark.is_link))
        };
        if has_file(SUCCESS)? || is_url(path) && has_file(INCOMPLETE)? {
            return Ok(Some(true));
        }
        let mut is_empty = true;
        list(path, "", |_| (is_empty = false, false).1)?;
        ensure!(is_empty, "the output {shown} exists and has no _SUCCESS, so no job wrote it; it is not overwritten");
        Ok(Some(false))
    }

    /// Decides what a commit replaces. `written` are the directories that hold its records.
    pub fn check_commit(&self, written: &BTreeSet<PathBuf>) -> Result<Replacement<'_>> {
        let OutputDirectory { path, display_path, overwrite } = &self.directory;
        let is_job_output = self.check_root()?;
        let mut paths = BTreeMap::from([(PathBuf::new(), is_job_output.is_some())]);
        if *overwrite == Overwrite::Partitions {
            check_partitions(written)?;
            if is_job_output == Some(true) {
                paths = find_outermost_new(path, written)?;
            }
        }
        let ownership = is_job_output.map(|_| Ownership::new(path, &self.patterns, *overwrite)).transpose()?;
        let roots: Vec<_> = paths.iter().filter(|(_, exists)| **exists).map(|(root, _)| root.clone()).collect();
        let removed = ownership.as_ref().map(|ownership| ownership.check_directories(path, &roots, display_path));
        let mut removed = removed.transpose()?.unwrap_or_default();
        if !paths.contains_key(Path::new("")) {
            // The list of bad records is this run's too, even if it has none.
            let found = get_metadata(&path.join(BAD_RECORDS))?;
            let is_file = found.as_ref().is_none_or(|found| found.kind == FileKind::File);
            ensure!(
                is_file,
                "{} is not a file, so no job wrote it; move it out",
                display_path.join(BAD_RECORDS).display()
            );
            paths.insert(BAD_RECORDS.into(), true);
            removed.files.extend(found.map(|_| BAD_RECORDS.into()));
        }
        Ok(Replacement { paths, removed, ownership })
    }
}

fn check_partitions(written: &BTreeSet<PathBuf>) -> Result<()> {
    for directory in written {
        ensure!(
            !directory.as_os_str().is_empty(),
            "`overwrite = \"partitions\"` replaces directories, and some files were named with none"
        );
        if let Some(outer) = directory.ancestors().skip(1).find(|outer| written.contains(*outer)) {
            let (outer, inner) = (outer.display(), directory.display());
            bail!(
                "`overwrite = \"partitions\"` replaces innermost directories, and files were named in both {outer} and {inner}"
            );
        }
    }
    Ok(())
}

/// Each directory, or its outermost parent that the output lacks. None is within another. Each comes with whether it exists.
fn find_outermost_new(output: &Path, directories: &BTreeSet<PathBuf>) -> Result<BTreeMap<PathBuf, bool>> {
    let (mut ends, mut open, mut depth) = (BTreeMap::new(), Vec::from_iter(directories), 0);
    while !open.is_empty() {
        depth += 1;
        let outer = |directory: &Path| directory.iter().take(depth).collect::<PathBuf>();
        let level: BTreeSet<_> = open.iter().map(|directory| outer(directory)).collect();
        let found = get_all_metadata(&Vec::from_iter(level.iter().map(|path| output.join(path))))?;
        for (path, found) in level.into_iter().zip(found) {
            ensure!(
                found.as_ref().is_none_or(|found| found.kind == FileKind::Directory && !found.is_link),
                "{} is a file or symlink, and `overwrite` replaces only real directories",
                output.join(&path).display()
            );
            if found.is_none() || directories.contains(&path) {
                ends.insert(path, found.is_some());
            }
        }
        open.retain(|directory| !ends.contains_key(&outer(directory)));
    }
    Ok(ends)
}
