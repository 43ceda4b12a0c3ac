//! An output that is one local file.

use super::access::copy_access;
use super::cleanup::CleanupRegistry;
use super::local::LocalStage;
use super::swap::rename_without_replacing;
use crate::output::destination::OutputDirectory;
use crate::output::target::{Target, Written};
use anyhow::{Context, Result, ensure};
use millrace_job::Overwrite;
use millrace_stores::{FileKind, get_metadata};
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

const STAGED_NAME: &str = "file";

/// The file is written in a private stage beside it, and renamed into place.
pub struct FileStage {
    output: OutputDirectory,
    stage: LocalStage,
    cleanup: Arc<CleanupRegistry>,
}

/// Fails unless `output` is absent, or is a regular file that may be replaced. True if it exists.
pub fn check_output_file(output: &OutputDirectory) -> Result<bool> {
    let shown = output.display_path.display();
    let Some(found) = get_metadata(&output.path)? else { return Ok(false) };
    ensure!(
        found.kind == FileKind::File && !found.is_link,
        "the output {shown} exists and is not a regular file; choose another"
    );
    ensure!(
        output.overwrite != Overwrite::Never,
        "the output {shown} already exists; remove it, or pass `--overwrite` (in a job file, `overwrite = true`)"
    );
    Ok(true)
}

impl FileStage {
    pub fn new(output: &OutputDirectory, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        let parent = output.path.parent().context("the output cannot be the root directory")?;
        Ok(Self { output: output.clone(), stage: LocalStage::scratch(parent, cleanup)?, cleanup: cleanup.clone() })
    }

    /// The stage's own directory, which spills may use too.
    pub fn get_directory(&self) -> &Path {
        &self.stage.directory
    }

    pub fn commit(self) -> Result<()> {
        let staged = self.stage.files().join(STAGED_NAME);
        let public = &self.output.path;
        let committed = self.cleanup.run_commit(|created_directories| {
            let exists = check_output_file(&self.output)?;
            let file = File::open(&staged)?;
            copy_access(public, &staged, 0)?;
            file.sync_all()?;
            if exists { fs::rename(&staged, public) } else { rename_without_replacing(&staged, public) }?;
            let mut parents = created_directories.iter().chain([public]).filter_map(|path| path.parent());
            Ok(parents.try_for_each(|parent| File::open(parent)?.sync_all())?)
        });
        committed.with_context(|| format!("cannot commit the output {}", self.output.display_path.display()))
    }
}

impl Target for FileStage {
    fn create(&self, _: &[u8]) -> Result<Box<dyn Written>> {
        self.stage.create(STAGED_NAME.as_bytes())
    }

    fn shown(&self, _: &[u8]) -> String {
        self.output.display_path.display().to_string()
    }

    fn is_one_file(&self) -> bool {
        true
    }
}
