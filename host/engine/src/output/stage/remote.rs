//! A stage on HDFS or S3.

use super::cleanup::CleanupRegistry;
use super::replacing::{BAD_RECORDS, OutputGuard};
use crate::output::target::{Target, Written, named_twice, shown_in};
use anyhow::{Context, Result};
use millrace_stores::{Replacement, StagedFile, Uploads};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct RemoteStage {
    pub stage: Arc<millrace_stores::Stage>,
    pub files: RemoteFiles,
    guard: OutputGuard,
    cleanup: Arc<CleanupRegistry>,
    /// Those that other processes wrote.
    pub adopted: Vec<StagedFile>,
}

/// One process's way into such a stage.
pub struct RemoteFiles {
    pub uploads: Arc<Uploads>,
    pub output: PathBuf,
}

impl Target for RemoteFiles {
    fn create(&self, name: &[u8]) -> Result<Box<dyn Written>> {
        let text = str::from_utf8(name).ok();
        let text =
            text.with_context(|| format!("cannot create {}: a name on a server must be UTF-8", self.shown(name)))?;
        Ok(Box::new(self.uploads.create(text)))
    }

    fn shown(&self, name: &[u8]) -> String {
        shown_in(&self.output, name)
    }
}

impl RemoteFiles {
    /// Waits for its files, and returns them.
    pub fn settle(&self) -> Result<Vec<StagedFile>> {
        self.uploads.wait_for_files().with_context(|| format!("cannot write {}", self.output.display()))
    }
}

impl RemoteStage {
    pub fn new(stage: millrace_stores::Stage, guard: OutputGuard, cleanup: &Arc<CleanupRegistry>) -> Self {
        let (files, stage) =
            (RemoteFiles { uploads: stage.uploads.clone(), output: stage.output.clone() }, Arc::new(stage));
        cleanup.0.lock().remote.push(Arc::downgrade(&stage));
        Self { stage, files, guard, cleanup: cleanup.clone(), adopted: Vec::new() }
    }

    fn take_files(&mut self) -> Result<Vec<StagedFile>> {
        Ok([self.files.settle()?, std::mem::take(&mut self.adopted)].concat())
    }

    pub fn reveal(&mut self) -> Result<PathBuf> {
        let (files, output) = (self.take_files()?, &self.files.output);
        self.stage
            .publish_scratch(files)
            .with_context(|| format!("cannot write {}", output.display()))
            .map(|()| output.clone())
    }

    pub fn commit(mut self, directories: Vec<String>) -> Result<()> {
        let (files, output) = (self.take_files()?, &self.files.output);
        let mut names = BTreeSet::new();
        let again = files.iter().map(|file| Path::new(&file.name)).filter(|name| !names.insert(*name)).last();
        let outer = names.iter().flat_map(|name| name.ancestors().skip(1)).chain(directories.iter().map(Path::new));
        if let Some(name) = again.or_else(|| { outer }.find(|directory| names.contains(directory))) {
            return Err(named_twice(&output.join(name).display().to_string()));
        }
        let written = names.iter().filter(|name| **name != BAD_RECORDS).filter_map(|name| Some(name.parent()?.into()));
        let written = written.collect();
        let check = || {
            let replacement = self.guard.check_commit(&written)?;
            let to_text = |path: &PathBuf| path.display().to_string();
            Ok(Replacement {
                paths: replacement.paths.keys().map(to_text).collect(),
                old_files: replacement.removed.files.iter().map(to_text).collect(),
            })
        };
        let committed = self.cleanup.run_commit(|_| self.stage.commit(files, directories, check));
        committed.with_context(|| format!("cannot commit the output {}", output.display()))
    }
}
