//! The hidden directory beside the output where a run builds it, on whichever store that is.

mod access;
mod attempt;
mod cleanup;
mod local;
mod lock;
mod ownership;
mod remote;
mod replacing;
mod single_file;
mod swap;

pub use attempt::{Attempt, Attempted, StageAddress};
pub use cleanup::CleanupRegistry;
pub use replacing::{BAD_RECORDS, OutputGuard};
pub use single_file::{FileStage, check_output_file};

use super::target::Target;
use anyhow::{Context, Result};
use local::LocalStage;
use millrace_stores::is_url;
use remote::RemoteStage;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// It is removed when dropped.
pub enum Stage {
    Local(LocalStage),
    Remote(RemoteStage),
}

impl Stage {
    pub fn new(guard: OutputGuard, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        let output = &guard.directory.path;
        if !is_url(output) {
            return LocalStage::new(guard, cleanup).map(Self::Local);
        }
        let was_committing = millrace_stores::Stage::is_committing(output)?;
        let stage =
            millrace_stores::Stage::new(output).with_context(|| format!("cannot write {}", output.display()))?;
        // The plan could not tell while another run's commit was unfinished.
        was_committing.then(|| guard.check_before_run()).transpose()?;
        Ok(Self::Remote(RemoteStage::new(stage, guard, cleanup)))
    }

    /// A stage in `directory`, for files that are never committed.
    pub fn scratch(directory: &Path, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        if !is_url(directory) {
            return LocalStage::scratch(directory, cleanup).map(Self::Local);
        }
        let stage = millrace_stores::Stage::create_scratch(directory)
            .with_context(|| format!("cannot write in {}", directory.display()))?;
        Ok(Self::Remote(RemoteStage::new(stage, OutputGuard::for_scratch(directory)?, cleanup)))
    }

    pub fn target(&self) -> &dyn Target {
        match self {
            Self::Local(local) => local,
            Self::Remote(remote) => &remote.files,
        }
    }

    /// The hidden directory itself.
    pub fn directory(&self) -> &Path {
        match self {
            Self::Local(local) => &local.directory,
            Self::Remote(remote) => &remote.stage.url,
        }
    }

    /// What an `Attempt` needs.
    pub fn address(&self) -> StageAddress {
        let output = match self {
            Self::Local(local) => &local.guard.directory.display_path,
            Self::Remote(remote) => &remote.files.output,
        };
        StageAddress { directory: self.directory().into(), output: output.into() }
    }

    /// Takes attempts' files as its own. Those of other attempts go when it does.
    pub fn adopt(&mut self, files: Vec<Attempted>) -> Result<()> {
        files.into_iter().try_for_each(|file| match (&mut *self, file) {
            (Self::Local(local), Attempted::Local { name, path }) => local.adopt(&name, path.as_ref()),
            (Self::Remote(remote), Attempted::Remote(file)) => {
                remote.adopted.push(file);
                Ok(())
            }
            _ => anyhow::bail!("a task wrote to another store than the output's"),
        })
    }

    /// Ends the writing of a scratch stage, and returns the directory that its files can be read in.
    pub fn reveal(&mut self) -> Result<PathBuf> {
        match self {
            Self::Local(local) => Ok(local.files()),
            Self::Remote(remote) => remote.reveal(),
        }
    }

    /// Makes the staged files the output, durably. It has these `directories` even if they are empty, except on S3.
    pub fn commit(self, directories: Vec<String>) -> Result<()> {
        match self {
            Self::Local(local) => local.commit(&directories),
            Self::Remote(remote) => remote.commit(directories),
        }
    }
}
