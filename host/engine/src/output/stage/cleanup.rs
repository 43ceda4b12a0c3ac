//! What must be removed if a run is interrupted.

use anyhow::Result;
use parking_lot::Mutex;
use std::fs;
use std::path::PathBuf;
use std::sync::Weak;

/// One session's live stages.
#[derive(Default)]
pub struct CleanupRegistry(pub(super) Mutex<LiveStages>);

#[derive(Default)]
pub(super) struct LiveStages {
    pub local: Vec<PathBuf>,
    pub remote: Vec<Weak<millrace_stores::Stage>>,
    /// Parents of local outputs that did not exist before, outermost first.
    pub created_directories: Vec<PathBuf>,
    is_committed: bool,
}

impl CleanupRegistry {
    /// Removes every live stage, and blocks the session's commits for good. False if the output is already committed.
    pub fn abandon_stages(&self) -> bool {
        let live = self.0.lock();
        if live.is_committed {
            return false;
        }
        for stage in &live.local {
            // Tasks may still be adding files.
            _ = (0..100).any(|_| fs::remove_dir_all(stage).is_ok() || !stage.exists());
        }
        live.created_directories.iter().rev().for_each(|directory| _ = fs::remove_dir(directory));
        live.remote.iter().rev().filter_map(Weak::upgrade).for_each(|stage| stage.remove());
        std::mem::forget(live);
        true
    }

    /// Runs `publish`, which makes the output visible, and has an interruption wait for it. It is given the directories
    /// that the run created above the output.
    pub fn run_commit(&self, publish: impl FnOnce(&[PathBuf]) -> Result<()>) -> Result<()> {
        let mut live = self.0.lock();
        publish(&live.created_directories)?;
        live.is_committed = true;
        live.created_directories.clear();
        Ok(())
    }
}
