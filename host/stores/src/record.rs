//! The record of a commit, as `commit-1.json` stores it. Every later release must read what this one writes.

use crate::address::join;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

/// The file that marks an output as complete.
pub const SUCCESS: &str = "_SUCCESS";
/// In place of `_SUCCESS` after a commit was abandoned: a list of the directories that mix old files and new.
pub const INCOMPLETE: &str = "_millrace-incomplete.json";
/// The prefix of a stage's name, on any store.
pub const STAGE_PREFIX: &str = ".millrace-stage-";
/// The file in a stage that its run rewrites periodically.
pub const HEARTBEAT: &str = "alive";

/// A file that is written and not yet committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedFile {
    /// Its path in the output.
    pub name: String,
    /// Distinguishes it from other attempts at the same file.
    id: String,
    /// What the backend needs to publish it.
    pub(crate) receipt: Vec<String>,
}

impl StagedFile {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.into(), id: format!("{:032x}", fastrand::u128(..)), receipt: Vec::new() }
    }

    pub(crate) fn get_staged_name(&self) -> String {
        format!("file-{}", self.id)
    }

    pub(crate) fn get_staged_path(&self, stage: &str) -> String {
        join(stage, &self.get_staged_name())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Commit {
    #[serde(skip)]
    pub stage: String,
    #[serde(skip)]
    pub output: String,
    pub files: Vec<StagedFile>,
    /// Directories to create even if they have no file, where the server has directories.
    #[serde(rename = "folders")]
    pub directories: Vec<String>,
    /// The paths in the output that are replaced; one empty path for all of it.
    pub replaced: Vec<String>,
    /// The only files within `replaced` that may be deleted or overwritten. Records of version 0.1.0 have no such list.
    #[serde(default)]
    pub old_files: Option<BTreeSet<String>>,
    /// Whether `_SUCCESS` gets a stamp, which says that every file of a run in the output has one.
    #[serde(default)]
    pub is_stamped: bool,
    /// Whether `old_files` was listed when such a record was resumed, and so lacks the files already moved aside.
    #[serde(skip)]
    pub is_list_inferred: bool,
}

impl Commit {
    /// A commit of no files, which replaces the whole output.
    pub fn new(stage: &str, output: &str) -> Self {
        Self {
            stage: stage.into(),
            output: output.into(),
            files: Vec::new(),
            directories: Vec::new(),
            replaced: vec![String::new()],
            old_files: None,
            is_stamped: false,
            is_list_inferred: false,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.replaced == [""]
    }

    /// Whether the file at `name` in the output may be deleted or overwritten.
    pub fn may_replace(&self, name: &str) -> bool {
        [SUCCESS, INCOMPLETE].contains(&name) || self.old_files.as_ref().is_some_and(|names| names.contains(name))
    }

    /// The paths in the output at or below which it has a file, and the empty path.
    pub fn get_written_paths(&self) -> HashSet<&Path> {
        self.files.iter().flat_map(|file| Path::new(&file.name).ancestors()).chain([Path::new("")]).collect()
    }
}

/// The error of a commit that was abandoned, with the name of a file whose upload the server lost.
#[derive(Debug)]
pub struct LostUpload(pub String);

impl std::fmt::Display for LostUpload {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the server lost the upload of {}, so there is no _SUCCESS; run the job again", self.0)
    }
}

impl std::error::Error for LostUpload {}
