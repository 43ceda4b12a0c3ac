//! An input's files, as they were when the job was planned.

use anyhow::{Context, Result, ensure};
use millrace_codecs::Codec;
use millrace_runtime::{FileInfo, SplitInfo};
use millrace_stores::{Metadata, ReadAhead};
use serde::{Deserialize, Serialize};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What splits are cut from: a file, or a directory that is read as one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub files: Vec<InputFile>,
    /// How many bytes at the end of `path` lie below the input.
    pub relative_length: usize,
}

/// A file as it was when the job was planned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub size: u64,
    pub codec: Option<Codec>,
    pub is_link: bool,
    /// In nanoseconds since 1970, if the store says.
    pub modified: Option<u128>,
    /// For a file on a server: what changes whenever it is written.
    pub version: Option<Box<str>>,
    /// For a step's part, which is new in every run: what stands for its contents.
    pub digest: Option<u128>,
}

/// Serde's own form of a path refuses one that is not UTF-8.
mod any_path {
    use super::{Deserialize, Path, PathBuf, Serialize};

    pub fn serialize<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        std::ffi::OsString::deserialize(from).map(PathBuf::from)
    }
}

impl Entry {
    /// One whose path below its input is its last component.
    pub fn new(path: PathBuf, files: Vec<InputFile>) -> Self {
        Self { relative_length: path.file_name().unwrap_or_default().len(), path, files }
    }

    /// Its path from the deepest directory that holds all of its input's `path`s.
    pub fn get_relative_path(&self) -> &[u8] {
        let path = self.path.as_os_str().as_bytes();
        &path[path.len() - self.relative_length..]
    }

    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    pub fn is_compressed(&self) -> bool {
        self.files.iter().any(|file| file.codec.is_some())
    }

    /// Its path as a job file in `directory` would spell it, so that plugins see the same wherever the job runs from.
    pub fn shown(&self, directory: &Path) -> &[u8] {
        self.path.strip_prefix(directory).unwrap_or(&self.path).as_os_str().as_bytes()
    }

    pub fn split(&self, directory: &Path, start: u64, end: u64) -> SplitInfo {
        let info = |file: &InputFile| FileInfo {
            name: file.path.file_name().unwrap_or_default().as_bytes().into(),
            size: file.codec.is_none().then_some(file.size),
        };
        SplitInfo { path: self.shown(directory).into(), files: self.files.iter().map(info).collect(), start, end }
    }
}

fn to_nanoseconds(time: std::time::SystemTime) -> Option<u128> {
    Some(time.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos())
}

impl InputFile {
    pub fn new(path: PathBuf, found: Metadata, codec: Option<Codec>) -> Self {
        Self {
            path,
            size: found.size,
            codec,
            is_link: found.is_link,
            modified: found.modified.and_then(to_nanoseconds),
            version: found.version,
            digest: None,
        }
    }

    pub fn is_remote(&self) -> bool {
        self.version.is_some()
    }

    pub fn listed(&self) -> millrace_stores::File<'_> {
        millrace_stores::File { path: &self.path, size: self.size, version: self.version.as_deref() }
    }

    /// Its bytes as they are stored, from start to end.
    pub fn stream(&self, ahead: &ReadAhead) -> Result<impl std::io::Read + Send + use<>> {
        Ok(ahead.open(self.listed())?.stream(self.size))
    }

    /// A server's file is checked as it is read.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.is_remote() {
            return Ok(());
        }
        let (path, planned) = (self.path.display(), self.size);
        let metadata =
            std::fs::metadata(&self.path).with_context(|| format!("the input {path} went missing during the job"))?;
        let size = metadata.len();
        ensure!(
            size == planned,
            "the input {path} changed size during the job, from {planned} to {size} bytes; run it again once the file is complete"
        );
        ensure!(
            self.modified.is_none() || self.modified == metadata.modified().ok().and_then(to_nanoseconds),
            "the input {path} was modified during the job; run it again once the file is complete"
        );
        Ok(())
    }
}
