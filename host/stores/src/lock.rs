//! The lock beside an output on a server, which names the stage that is being committed to it.

use crate::address::{join, split};
use crate::backend::Backend;
use crate::commit::resume_commit;
use crate::record::{HEARTBEAT, STAGE_PREFIX};
use anyhow::{Context, Result, bail, ensure};
use std::time::{Duration, Instant, SystemTime};

pub const LOCK_PREFIX: &str = ".millrace-commit-";
/// How long a stage is live after its last heartbeat. S3 refuses clients whose clocks are off by more than this.
const LEASE: Duration = Duration::from_mins(15);
/// How long to wait for another run's commit.
const COMMIT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);

pub struct CommitLock<'a> {
    pub backend: &'a dyn Backend,
    pub output: &'a str,
}

/// Whether the lease of `stage` has expired. A heartbeat that cannot be read, such as another user's, has not.
pub async fn is_expired(backend: &dyn Backend, stage: &str) -> bool {
    backend.get_metadata(&join(stage, HEARTBEAT)).await.is_ok_and(|heartbeat| {
        heartbeat.and_then(|heartbeat| heartbeat.modified).is_none_or(|time| time + LEASE <= SystemTime::now())
    })
}

/// The path of the stage that holds `lock`.
pub async fn find_holder(backend: &dyn Backend, lock: &str) -> Result<Option<String>> {
    let Some(name) = backend.read_lock(lock).await? else { return Ok(None) };
    ensure!(name.starts_with(STAGE_PREFIX) && !name.contains('/'), "/{lock} is not a job's lock; remove it");
    Ok(Some(join(split(lock).0, &name)))
}

impl CommitLock<'_> {
    pub fn get_path(&self) -> String {
        let (parent, name) = split(self.output);
        // The output's name may already have the maximum length.
        join(parent, &format!("{LOCK_PREFIX}{}", &name[name.ceil_char_boundary(name.len().saturating_sub(230))..]))
    }

    /// Waits until no other run is committing, and finishes the commit of one that died. Returns whether `own_stage`
    /// holds the lock.
    pub async fn wait_for_other_runs(&self, own_stage: &str) -> Result<bool> {
        let path = self.get_path();
        let start_time = Instant::now();
        while let Some(stage) = find_holder(self.backend, &path).await? {
            if stage == own_stage {
                return Ok(true);
            } else if is_expired(self.backend, &stage).await {
                resume_commit(self.backend, &stage, self.output).await.with_context(|| {
                    format!("cannot finish the commit that an earlier run began (to give it up, remove /{path})")
                })?;
                self.release(&stage).await?;
            } else if start_time.elapsed() > COMMIT_LOCK_TIMEOUT {
                let minutes = LEASE.as_secs() / 60;
                bail!("another run is committing to it; if that was killed, run it again after {minutes} minutes");
            } else {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
        Ok(false)
    }

    pub async fn acquire(&self, stage: &str) -> Result<()> {
        loop {
            self.backend.try_lock(&self.get_path(), stage).await?;
            if self.wait_for_other_runs(stage).await? {
                return Ok(());
            }
        }
    }

    pub async fn release(&self, stage: &str) -> Result<()> {
        match find_holder(self.backend, &self.get_path()).await? {
            Some(holder) if holder == stage => self.backend.unlock(&self.get_path()).await,
            _ => Ok(()),
        }
    }
}
