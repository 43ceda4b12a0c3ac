//! What each kind of server provides, and the threads that talk to them.

use crate::address::join;
use crate::metadata::Metadata;
use crate::record::{Commit, HEARTBEAT, StagedFile};
use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use std::ops::Range;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OwnedRwLockReadGuard, OwnedSemaphorePermit};

/// How many small requests are made at once.
const CONCURRENCY: usize = 32;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16));
    let built = Builder::new_multi_thread().worker_threads(threads).thread_name("network").enable_all().build();
    built.expect("the system lets a process start threads")
});

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// Runs requests several at a time, until one fails.
pub async fn try_join_all<T>(requests: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(requests).buffered(CONCURRENCY).try_collect().await
}

/// The next bytes of a file that is being written, and the memory that they count as.
pub struct Part {
    pub pieces: Vec<Bytes>,
    pub is_last: bool,
    pub memory_permit: OwnedSemaphorePermit,
}

/// A file to be written out of readers' sight.
pub struct NewFile {
    /// A path in the stage that is this attempt's alone.
    pub staged: String,
    /// Where it will be if it is committed.
    pub public: String,
    /// Its path in the output, which its stamp is computed from.
    pub name: String,
    /// Held until `discard` would find whatever the server has made for it.
    pub beginning: OwnedRwLockReadGuard<bool>,
    /// In another process than the stage's own, which cannot be stopped in time: a file that is gone once the stage is.
    pub heartbeat: Option<String>,
    pub first: Part,
    pub rest: BoxStream<'static, Part>,
}

/// One version of a file.
#[async_trait]
pub trait Ranges: Send + Sync {
    async fn fetch(&self, range: Range<u64>) -> Result<Vec<Bytes>>;
}

/// A server. Paths have no `/` at either end. Its errors never hold a credential.
#[async_trait]
pub trait Backend: Send + Sync {
    /// An absolute path that no other server has, whatever address this one was reached by.
    fn identity(&self) -> &str;

    async fn get_metadata(&self, path: &str) -> Result<Option<Metadata>>;

    /// The names in a directory that start with `prefix`, in any order. A missing directory has none.
    async fn list(&self, directory: &str, prefix: &str) -> Result<Vec<(String, Metadata)>>;

    /// The files at any depth below `directory`, by relative path, in any order. A missing directory has none.
    async fn list_files(&self, directory: &str) -> Result<Vec<(String, Metadata)>>;

    /// Whether the file at `name` in `output` exists and has the stamp of `name`.
    async fn has_stamp(&self, output: &str, name: &str) -> Result<bool>;

    /// Reading fails if the file is no longer of this size and version.
    async fn open(&self, path: &str, size: u64, version: &str) -> Result<Box<dyn Ranges>>;

    /// A small file's bytes.
    async fn get(&self, path: &str) -> Result<Option<Bytes>>;

    /// Makes or replaces a small file, and makes its directories.
    async fn put(&self, path: &str, bytes: Bytes) -> Result<()>;

    /// Puts a stage's name at a lock's path in one step, unless one is there.
    async fn try_lock(&self, lock: &str, stage: &str) -> Result<()>;

    /// The name at a lock's path.
    async fn read_lock(&self, lock: &str) -> Result<Option<String>>;

    async fn unlock(&self, lock: &str) -> Result<()>;

    /// Removes a file or an empty directory, if it is there.
    async fn remove(&self, path: &str) -> Result<()>;

    /// Creates `stage` atomically with its heartbeat, since other runs remove a stage that has none. Where the server
    /// has permissions, only this user can read it, and its files inherit what they would in `output`.
    async fn create_stage(&self, stage: &str, _output: &str) -> Result<()> {
        self.put(&join(stage, HEARTBEAT), Bytes::new()).await
    }

    /// Returns what `publish` needs to know of it.
    async fn upload(&self, file: NewFile) -> Result<Vec<String>>;

    /// Does all of a commit that readers cannot see, and fails if any of its files is lost.
    async fn prepare(&self, commit: &Commit) -> Result<()>;

    /// Gives each path of a prepared commit the permissions of the path that it replaces.
    async fn copy_permissions(&self, _commit: &Commit) -> Result<()> {
        Ok(())
    }

    /// Whether the output's file at `name` is one that `commit` has published. `file` is the entry of that name in
    /// `commit.files`, which a record of a single rename does not list.
    async fn is_published(&self, commit: &Commit, name: &str, file: Option<&StagedFile>) -> Result<bool>;

    /// Puts a prepared commit's files in place of those that it replaces. It deletes only files that pass
    /// [`Commit::may_replace`]. It may be interrupted and run again,
    /// unless its error is [`LostUpload`](crate::record::LostUpload).
    async fn publish(&self, commit: &Commit) -> Result<()>;

    /// Removes a stage, and every upload of it that was not published. Those of `published` are known to have been.
    async fn discard(&self, stage: &str, published: Option<&Commit>) -> Result<()>;
}

pub fn changed() -> anyhow::Error {
    anyhow::anyhow!("it changed or went missing during the job; run it again once the file is complete")
}
