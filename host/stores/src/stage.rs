//! The hidden directory beside an output on a server, where a run builds it.
//!
//! A server cannot tell when a client has died, so a run keeps writing a file in its stage. A stage where that has
//! stopped is a dead run's, and the next run in the same directory clears it.

use crate::address::{Address, join, split};
use crate::backend::{Backend, RUNTIME, block_on};
use crate::clients::get_backend;
use crate::commit::{Replacement, decide_commit};
use crate::lock::{CommitLock, LOCK_PREFIX, find_holder, is_expired};
use crate::record::{Commit, HEARTBEAT, LostUpload, STAGE_PREFIX, StagedFile};
use crate::uploads::Uploads;
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(60);

/// The directory in which an output is built. It is removed when dropped.
pub struct Stage {
    /// Its own URL.
    pub url: PathBuf,
    /// The URL of its output.
    pub output: PathBuf,
    /// This process's uploads into it.
    pub uploads: Arc<Uploads>,
    /// Parents of the output that did not exist before, innermost first.
    created_parents: Vec<String>,
    state: Mutex<State>,
}

enum State {
    Open,
    /// Its commit is decided and unfinished, so the next run needs it.
    Kept,
    Published(Commit),
    Removed,
}

/// Clears the dead stages in a directory, but for those whose commits are to be finished.
async fn remove_expired_stages(backend: &dyn Backend, directory: &str, own: &str) -> Result<()> {
    let names = backend.list(directory, ".millrace-").await?;
    let paths =
        |prefix| names.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(name, _)| join(directory, name));
    let mut spared = vec![own.to_owned()];
    for lock in paths(LOCK_PREFIX) {
        spared.extend(find_holder(backend, &lock).await?);
    }
    for stage in paths(STAGE_PREFIX).filter(|stage| !spared.contains(stage)) {
        if is_expired(backend, &stage).await {
            _ = backend.discard(&stage, None).await;
        }
    }
    Ok(())
}

impl Stage {
    /// For the output at this URL. It first finishes any commit to it that a dead run began.
    pub fn new(output: &Path) -> Result<Self> {
        let address = Address::required(output)?;
        ensure!(!address.path.is_empty(), "the output cannot be the root; name a directory in it");
        let stage = Self::create_in(&address, split(&address.path).0, Some(output))?;
        block_on(stage.lock().wait_for_other_runs(""))?;
        _ = block_on(remove_expired_stages(stage.backend(), split(&address.path).0, &stage.uploads.stage));
        Ok(stage)
    }

    /// A stage in this directory for files that only the run itself reads, after [`publish_scratch`](Self::publish_scratch).
    pub fn create_scratch(directory: &Path) -> Result<Self> {
        let address = Address::required(directory)?;
        let stage = Self::create_in(&address, &address.path, None)?;
        _ = block_on(remove_expired_stages(stage.backend(), &address.path, &stage.uploads.stage));
        Ok(stage)
    }

    fn create_in(address: &Address, directory: &str, output: Option<&Path>) -> Result<Self> {
        let url = address.url(&join(directory, &format!("{STAGE_PREFIX}{:016x}", fastrand::u64(..))));
        let output = output.map_or_else(|| url.join("out"), PathBuf::from);
        let uploads = Arc::new(Uploads::new(&url, &output)?);
        let mut created_parents = Vec::new();
        let mut parent = directory;
        while !address.is_s3() && !parent.is_empty() && block_on(uploads.backend.get_metadata(parent))?.is_none() {
            created_parents.push(parent.to_owned());
            parent = split(parent).0;
        }
        let stage = Self { url, output, uploads: uploads.clone(), created_parents, state: Mutex::new(State::Open) };
        let backend = uploads.backend.clone();
        let closed = uploads.closed.clone();
        let heartbeat = join(&uploads.stage, HEARTBEAT);
        block_on(backend.create_stage(&uploads.stage, &uploads.output))?;
        RUNTIME.spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
                let closed = closed.read().await;
                if *closed {
                    return;
                }
                _ = backend.put(&heartbeat, Bytes::new()).await;
            }
        });
        Ok(stage)
    }

    fn backend(&self) -> &dyn Backend {
        &*self.uploads.backend
    }

    fn lock(&self) -> CommitLock<'_> {
        CommitLock { backend: self.backend(), output: &self.uploads.output }
    }

    /// Whether a commit to the output at this URL has begun and not ended, so that what is there says little.
    pub fn is_committing(output: &Path) -> Result<bool> {
        let address = Address::required(output)?;
        let backend = get_backend(&address)?;
        Ok(block_on(backend.read_lock(&CommitLock { backend: &*backend, output: &address.path }.get_path()))?.is_some())
    }

    fn prepare(&self, files: Vec<StagedFile>, directories: Vec<String>) -> Result<Commit> {
        let commit = Commit { files, directories, ..Commit::new(&self.uploads.stage, &self.uploads.output) };
        block_on(self.backend().prepare(&commit)).map(|()| commit)
    }

    /// Makes a scratch stage's files readable under its `output`.
    pub fn publish_scratch(&self, files: Vec<StagedFile>) -> Result<()> {
        let commit = self.prepare(files, Vec::new())?;
        block_on(self.backend().publish(&commit)).map(|()| *self.state.lock() = State::Published(commit))
    }

    /// Makes these files, and these `directories` where the server has such things, the output.
    ///
    /// `check` is called while no other run can commit. It returns what the commit may replace.
    pub fn commit(
        &self,
        files: Vec<StagedFile>,
        directories: Vec<String>,
        check: impl FnOnce() -> Result<Replacement>,
    ) -> Result<()> {
        let backend = self.backend();
        let stage = &self.uploads.stage;
        let mut commit = self.prepare(files, directories)?;
        let mut state = self.state.lock();
        let decided = block_on(self.lock().acquire(stage))
            .and_then(|()| check())
            .and_then(|replacement| block_on(decide_commit(backend, &mut commit, replacement)));
        if let Err(error) = decided {
            // A lock that is left with no stage is the next run's to remove.
            _ = block_on(backend.discard(stage, None));
            _ = block_on(self.lock().release(stage));
            return Err(error);
        }
        *state = State::Kept;
        let mut published = block_on(backend.publish(&commit));
        if published.as_ref().is_err_and(|error| !error.is::<LostUpload>()) {
            published = block_on(backend.publish(&commit));
        }
        if published.as_ref().is_err_and(|error| error.is::<LostUpload>()) {
            _ = block_on(self.lock().release(stage)).map(|()| *state = State::Open);
            return published;
        }
        published.context("it is part done, and the next run with this output will finish it")?;
        if block_on(self.lock().release(stage)).is_ok() {
            *state = State::Published(commit);
        }
        Ok(())
    }

    /// Stops its uploads and removes it, as far as the server can be reached.
    pub fn remove(&self) {
        let mut state = self.state.lock();
        if matches!(*state, State::Removed) {
            return;
        }
        self.uploads.close();
        let backend = self.backend();
        let stage = &self.uploads.stage;
        _ = match std::mem::replace(&mut *state, State::Removed) {
            State::Kept => block_on(backend.remove(&join(stage, HEARTBEAT))),
            State::Published(commit) => block_on(backend.discard(stage, Some(&commit))),
            _ => block_on(backend.discard(stage, None)),
        }
        .and_then(|()| self.created_parents.iter().try_for_each(|directory| block_on(backend.remove(directory))));
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.remove();
    }
}
