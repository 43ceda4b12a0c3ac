//! HDFS. Files are written in the stage, and committed by renaming their directory.

mod errors;
mod permissions;

use crate::address::{join, split};
use crate::backend::{Backend, NewFile, RUNTIME, Ranges, block_on, changed, try_join_all};
use crate::metadata::{FileKind, Metadata};
use crate::record::{Commit, HEARTBEAT, SUCCESS, StagedFile};
use crate::stamp::hash_name;
use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use errors::{convert_error, into_option};
use futures::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

const DEFAULT_PORT: u16 = 8020;
/// Hadoop's own retries would take minutes to report a wrong address, so the first request has few.
const FIRST_REQUEST_SETTINGS: [(&str, &str); 2] =
    [("dfs.client.failover.max.attempts", "5"), ("dfs.client.failover.sleep.base.millis", "25")];
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// Before the configured umask.
const DIRECTORY_MODE: u32 = 0o777;
/// The start of the year 2100, in milliseconds since the epoch.
const MIN_STAMP_TIME: u64 = 4_102_444_800_000;
/// Hadoop's -1, which leaves a time as it is.
const UNCHANGED_TIME: u64 = u64::MAX;
const STAGE_MODE: u32 = 0o700;
/// The directory in a stage that has the files of a prepared commit under their final names.
const NEW_DIRECTORY: &str = "new";

pub struct Hdfs {
    client: Client,
    identity: String,
}

/// Other processes act as this one's user, who alone can write in a stage.
pub fn get_variables() -> impl Iterator<Item = (String, String)> {
    let user = std::env::var("HADOOP_USER_NAME").ok().or_else(|| whoami::username().ok());
    let variables = [("HADOOP_USER_NAME", user), ("HADOOP_PROXY_USER", std::env::var("HADOOP_PROXY_USER").ok())];
    variables.into_iter().filter_map(|(name, value)| Some((name.into(), value?)))
}

/// The client has no extended attributes, so a stamp is an access time. One in the future is never updated by a read.
fn get_stamp_time(name: &str) -> u64 {
    MIN_STAMP_TIME + hash_name(name.as_bytes()) % (1 << 40)
}

fn absolute(path: &str) -> String {
    format!("/{path}")
}

fn convert_status(entry: &FileStatus) -> Metadata {
    if entry.isdir {
        return Metadata::default();
    }
    let time = entry.modification_time;
    let (version, modified) = (Some(time.to_string().into()), UNIX_EPOCH.checked_add(Duration::from_millis(time)));
    Metadata { kind: FileKind::File, size: entry.length as u64, version, modified, ..Metadata::default() }
}

impl Hdfs {
    /// `authority` is a NameNode, a name service, or empty for `fs.defaultFS`.
    pub fn new(authority: &str) -> Result<Self> {
        let client = |settings: &[(&str, &str)]| {
            let build = |url: String| {
                let builder = ClientBuilder::new().with_url(url).with_io_runtime(RUNTIME.handle().clone());
                builder.with_config(settings.iter().copied()).build()
            };
            // A bare name that the configuration has no NameNodes for is a host's.
            let built = build(format!("hdfs://{authority}/")).or_else(|reason| match authority.contains(':') {
                false if !authority.is_empty() => build(format!("hdfs://{authority}:{DEFAULT_PORT}/")),
                _ => Err(reason),
            });
            built.map_err(|reason| {
                anyhow!("{}; write hdfs://HOST:PORT/…, or set HADOOP_CONF_DIR", convert_error(reason))
            })
        };
        let first = client(&FIRST_REQUEST_SETTINGS)?;
        let root = block_on(async { tokio::time::timeout(FIRST_REQUEST_TIMEOUT, first.get_file_info("/")).await });
        let root = root
            .map_err(|_| anyhow!("no answer in {FIRST_REQUEST_TIMEOUT:?}"))
            .and_then(|root| root.map_err(convert_error));
        let root = root.map_err(|reason| {
            anyhow!("cannot reach the NameNode: {reason}; check that it is running, its RPC port, and HADOOP_CONF_DIR")
        })?;
        // A cluster has many addresses, and tells a client no name. Its root's time is as good as one.
        Ok(Self { client: client(&[])?, identity: format!("/\0hdfs-{}", root.modification_time) })
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        self.client.mkdirs(&absolute(path), DIRECTORY_MODE, true).await.map_err(convert_error)
    }

    /// It never replaces anything.
    async fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.client.rename(&absolute(from), &absolute(to), false).await.map_err(convert_error)
    }

    /// Stamps the file at `path` as `name`, unless the NameNode does not allow access times to be set.
    async fn write_stamp(&self, path: &str, name: &str) -> Result<()> {
        match self.client.set_times(&absolute(path), UNCHANGED_TIME, get_stamp_time(name)).await {
            Err(HdfsError::RPCError(_, message)) if message.contains("Access time") => Ok(()),
            result => result.map_err(convert_error),
        }
    }

    async fn write_success(&self, directory: &str, is_stamped: bool) -> Result<()> {
        let path = join(directory, SUCCESS);
        self.put(&path, Bytes::new()).await?;
        if is_stamped { self.write_stamp(&path, SUCCESS).await } else { Ok(()) }
    }

    async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.get_metadata(path).await?.is_some())
    }

    /// Puts what the stage has for `commit.replaced[index]`, if anything, in place of what the output has there.
    async fn swap(&self, commit: &Commit, index: usize, is_written: bool) -> Result<()> {
        let name = &commit.replaced[index];
        let new = join(&join(&commit.stage, NEW_DIRECTORY), name);
        let old = format!("{}/old-{index}", commit.stage);
        let public = join(&commit.output, name);
        let is_staged = self.exists(&new).await?;
        // What was staged and is no longer has been published.
        if (is_staged || !is_written) && !self.exists(&old).await? && self.exists(&public).await? {
            self.rename(&public, &old).await?;
        }
        if is_staged {
            self.make_directory(split(&public).0).await?;
            self.rename(&new, &public).await?;
        }
        // A file that appeared between the check and the rename returns to the output.
        for (file, _) in self.list_files(&old).await? {
            if !commit.is_list_inferred && !commit.may_replace(&join(name, &file)) {
                let target = join(&public, &file);
                self.make_directory(split(&target).0).await?;
                self.rename(&join(&old, &file), &target).await?;
            }
        }
        Ok(())
    }

    /// The entries at any depth below `directory`, by relative path. A file or a missing path has none.
    async fn list_tree(&self, directory: &str) -> Result<Vec<(String, FileStatus)>> {
        let entries = into_option(self.client.list_status(&absolute(directory), true).await)?.unwrap_or_default();
        let prefix = format!("{}/", absolute(directory).trim_end_matches('/'));
        Ok(entries
            .into_iter()
            .filter_map(|entry| Some((entry.path.strip_prefix(&prefix)?.to_owned(), entry)))
            .collect())
    }
}

#[async_trait]
impl Ranges for FileReader {
    async fn fetch(&self, range: Range<u64>) -> Result<Vec<Bytes>> {
        let stream = self.read_range_stream(range.start as usize, (range.end - range.start) as usize);
        stream.try_collect().await.map_err(convert_error)
    }
}

#[async_trait]
impl Backend for Hdfs {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn get_metadata(&self, path: &str) -> Result<Option<Metadata>> {
        match self.client.get_file_info(&absolute(path)).await {
            // No file can have such a name, but a glob may.
            Err(HdfsError::RPCError(class, _)) if class.ends_with("InvalidPathException") => Ok(None),
            entry => Ok(into_option(entry)?.as_ref().map(convert_status)),
        }
    }

    async fn list(&self, directory: &str, prefix: &str) -> Result<Vec<(String, Metadata)>> {
        let listed = into_option(self.client.list_status(&absolute(directory), false).await)?.unwrap_or_default();
        let named = listed.iter().map(|entry| (split(&entry.path).1.to_owned(), convert_status(entry)));
        Ok(named.filter(|(name, _)| name.starts_with(prefix)).collect())
    }

    async fn list_files(&self, directory: &str) -> Result<Vec<(String, Metadata)>> {
        let files = self.list_tree(directory).await?.into_iter().filter(|(_, entry)| !entry.isdir);
        Ok(files.map(|(name, entry)| (name, convert_status(&entry))).collect())
    }

    async fn has_stamp(&self, output: &str, name: &str) -> Result<bool> {
        let file = into_option(self.client.get_file_info(&absolute(&join(output, name))).await)?;
        Ok(file.is_some_and(|file| file.access_time == get_stamp_time(name)))
    }

    async fn open(&self, path: &str, size: u64, version: &str) -> Result<Box<dyn Ranges>> {
        let reader = into_option(self.client.read(&absolute(path)).await)?.ok_or_else(changed)?;
        let now = self.get_metadata(path).await?.and_then(|now| now.version);
        ensure!(reader.file_length() as u64 == size && now.as_deref() == Some(version), changed());
        Ok(Box::new(reader))
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        let Some(reader) = into_option(self.client.read(&absolute(path)).await)? else { return Ok(None) };
        reader.read_range(0, reader.file_length()).await.map(Some).map_err(convert_error)
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let file = self.client.create(&absolute(path), WriteOptions::default().overwrite(true)).await;
        let mut file = file.map_err(convert_error)?;
        file.write_bytes(bytes).await.map_err(convert_error)?;
        file.close().await.map_err(convert_error)
    }

    /// A lock is a directory with an empty file, since closing a file that has bytes can take half a second.
    async fn try_lock(&self, lock: &str, stage: &str) -> Result<()> {
        let own = join(stage, "lock");
        self.put(&join(&own, split(stage).1), Bytes::new()).await?;
        match self.client.rename(&absolute(&own), &absolute(lock), false).await {
            Err(HdfsError::AlreadyExists(_)) => Ok(()),
            renamed => renamed.map_err(convert_error),
        }
    }

    async fn read_lock(&self, lock: &str) -> Result<Option<String>> {
        Ok(self.list(lock, "").await?.pop().map(|(name, _)| name))
    }

    async fn unlock(&self, lock: &str) -> Result<()> {
        self.discard(lock, None).await
    }

    async fn remove(&self, path: &str) -> Result<()> {
        self.client.delete(&absolute(path), false).await.map(drop).map_err(convert_error)
    }

    async fn create_stage(&self, stage: &str, output: &str) -> Result<()> {
        self.make_directory(split(stage).0).await?;
        self.put(&join(stage, HEARTBEAT), Bytes::new()).await?;
        self.client.set_permission(&absolute(stage), STAGE_MODE).await.map_err(convert_error)?;
        permissions::copy_inherited_permissions(&self.client, &absolute(output), &absolute(stage)).await
    }

    async fn upload(&self, NewFile { staged, name, beginning, first, rest, .. }: NewFile) -> Result<Vec<String>> {
        // With no directories made, a task that outlives its job cannot bring the stage back.
        let file = self.client.create(&absolute(&staged), WriteOptions::default().create_parent(false)).await;
        let mut file = file.map_err(convert_error)?;
        drop(beginning);
        let mut parts = futures::stream::iter([first]).chain(rest);
        while let Some(part) = parts.next().await {
            for piece in part.pieces {
                file.write_bytes(piece).await.map_err(convert_error)?;
            }
            drop(part.memory_permit);
        }
        file.close().await.map_err(convert_error)?;
        self.write_stamp(&staged, &name).await.map(|()| Vec::new())
    }

    async fn prepare(&self, commit: &Commit) -> Result<()> {
        let new = &join(&commit.stage, NEW_DIRECTORY);
        let parents = commit.files.iter().map(|file| split(&file.name).0);
        let directories: BTreeSet<_> = parents.chain(commit.directories.iter().map(String::as_str)).collect();
        try_join_all(
            directories
                .into_iter()
                .map(|directory| async move { self.make_directory(&join(new, directory)).await })
                .collect(),
        )
        .await?;
        let moves = commit.files.iter().map(|file| async move {
            let moved = self.rename(&file.get_staged_path(&commit.stage), &join(new, &file.name)).await;
            moved.with_context(|| format!("cannot name a file {}", file.name))
        });
        try_join_all(moves.collect()).await?;
        self.write_success(new, true).await
    }

    async fn copy_permissions(&self, commit: &Commit) -> Result<()> {
        if !self.exists(&commit.output).await? {
            return Ok(());
        }
        let new = join(&commit.stage, NEW_DIRECTORY);
        let mut entries = self.list_tree(&new).await?;
        entries.push((String::new(), self.client.get_file_info(&absolute(&new)).await.map_err(convert_error)?));
        let replaced: BTreeSet<_> = commit.replaced.iter().map(Path::new).collect();
        entries.retain(|(name, _)| Path::new(name).ancestors().any(|path| replaced.contains(path)));
        let copies = entries.iter().map(|(name, entry)| async move {
            permissions::copy_permissions(&self.client, &absolute(&join(&commit.output, name)), entry).await
        });
        try_join_all(copies.collect()).await.map(drop)
    }

    async fn is_published(&self, commit: &Commit, name: &str, file: Option<&StagedFile>) -> Result<bool> {
        let new = join(&commit.stage, NEW_DIRECTORY);
        match file {
            Some(_) => Ok(!self.exists(&join(&new, name)).await?),
            None => Ok(commit.is_whole() && !self.exists(&new).await?),
        }
    }

    async fn publish(&self, commit: &Commit) -> Result<()> {
        if commit.is_whole() {
            return self.swap(commit, 0, true).await;
        }
        self.remove(&join(&commit.output, SUCCESS)).await?;
        let written_paths = commit.get_written_paths();
        let replaced = commit.replaced.iter().map(Path::new).enumerate();
        try_join_all(replaced.map(|(index, path)| self.swap(commit, index, written_paths.contains(path))).collect())
            .await?;
        self.write_success(&commit.output, commit.is_stamped).await
    }

    async fn discard(&self, stage: &str, _: Option<&Commit>) -> Result<()> {
        self.client.delete(&absolute(stage), true).await.map(drop).map_err(convert_error)
    }
}
