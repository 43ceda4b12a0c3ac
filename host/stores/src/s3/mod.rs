//! S3, which has no rename, so a commit puts its files in place one by one.

mod client;
mod profile;
mod settings;
mod uploads;

use crate::address::{join, split};
use crate::backend::{Backend, NewFile, Ranges, changed, try_join_all};
use crate::metadata::{FileKind, Metadata};
use crate::record::{Commit, HEARTBEAT, INCOMPLETE, LostUpload, SUCCESS, StagedFile};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use client::{Client, key};
use futures::TryStreamExt;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{Error, GetOptions, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use uploads::{get_stage_key, is_note};

/// How long a server may still be working on a request whose connection broke.
const LOST_UPLOAD_RETRY_DELAY: Duration = Duration::from_secs(3);

pub struct S3 {
    client: Arc<Client>,
    identity: String,
}

#[derive(Clone, Copy, PartialEq)]
enum ListExtent {
    /// Objects and common prefixes one level down.
    Children,
    /// Objects at any depth.
    Descendants,
    /// At least one object at any depth, if there is any.
    AnyDescendant,
}

struct Object {
    client: Arc<Client>,
    key: Path,
    version: Option<String>,
}

pub fn get_variables() -> Result<Vec<(String, String)>> {
    Ok(settings::Settings::read()?.0.into_iter().collect())
}

fn convert_metadata(found: &ObjectMeta) -> Metadata {
    let version = Some(found.e_tag.as_deref().unwrap_or_default().into());
    Metadata {
        kind: FileKind::File,
        size: found.size,
        version,
        modified: Some(found.last_modified.into()),
        ..Metadata::default()
    }
}

impl S3 {
    pub fn new(bucket: &str) -> Result<Self> {
        Ok(Self { client: Arc::new(Client::new(bucket)?), identity: format!("/\0s3-{bucket}") })
    }

    /// Lists the keys in `directory` that start with `prefix`.
    async fn list_keys(&self, directory: &str, prefix: &str, extent: ListExtent) -> Result<ListResult> {
        let start = if directory.is_empty() { prefix.into() } else { format!("{directory}/{prefix}") };
        let delimiter = (extent == ListExtent::Children).then_some("/".into());
        let max_keys = (extent == ListExtent::AnyDescendant).then_some(2);
        let options = PaginatedListOptions { delimiter, max_keys, ..Default::default() };
        let fetch_page = |page_token| {
            let options = PaginatedListOptions { page_token, ..options.clone() };
            self.client
                .send_request(|s3| s3.list_paginated(Some(start.as_str()).filter(|start| !start.is_empty()), options))
        };
        let mut listing = fetch_page(None).await?;
        // A truncated page may be empty, as where a versioned bucket has many delete markers.
        while let Some(token) = listing.page_token.take()
            && (extent != ListExtent::AnyDescendant || listing.result.objects.is_empty())
        {
            let page = fetch_page(Some(token)).await?;
            listing.result.objects.extend(page.result.objects);
            listing.result.common_prefixes.extend(page.result.common_prefixes);
            listing.page_token = page.page_token;
        }
        Ok(listing.result)
    }

    /// Every key at any depth in a directory.
    async fn list_descendants(&self, directory: &str) -> Result<impl Iterator<Item = Path> + use<>> {
        Ok(self
            .list_keys(directory, "", ListExtent::Descendants)
            .await?
            .objects
            .into_iter()
            .map(|found| found.location))
    }

    /// Removes the files of a commit that cannot be finished, if the output has no others. Otherwise marks it incomplete.
    async fn abandon_commit(&self, commit: &Commit, lost_files: &[&StagedFile]) -> Result<()> {
        let get_path = |file: &StagedFile| join(&commit.output, &file.name);
        let mut published: HashSet<_> = commit.files.iter().map(get_path).collect();
        lost_files.iter().for_each(|file| _ = published.remove(&get_path(file)));
        if commit.is_whole() {
            let keys: Vec<_> = self.list_descendants(&commit.output).await?.collect();
            if keys.iter().all(|key| published.contains(key.as_ref())) {
                return self.client.delete(keys).await;
            }
        }
        let written = commit.files.iter().map(|file| split(&file.name).0).filter(|directory| !directory.is_empty());
        let mixed: BTreeSet<_> = if commit.is_whole() { [""].into() } else { written.collect() };
        self.put(&join(&commit.output, INCOMPLETE), serde_json::to_vec(&mixed)?.into()).await
    }
}

#[async_trait]
impl Ranges for Object {
    async fn fetch(&self, range: Range<u64>) -> Result<Vec<Bytes>> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(self.version.clone());
        let fetched =
            self.client.send(async |s3| s3.get_opts(&self.key, options).await?.into_stream().try_collect().await);
        fetched.await.map_err(|error| match error {
            Error::Precondition { .. } | Error::NotFound { .. } => changed(),
            other => self.client.describe_error(other),
        })
    }
}

#[async_trait]
impl Backend for S3 {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn get_metadata(&self, path: &str) -> Result<Option<Metadata>> {
        let key = key(path)?;
        let head = async { if path.is_empty() { Ok(None) } else { self.client.find(|s3| s3.head(&key)).await } };
        match futures::future::join(head, self.list_keys(path, "", ListExtent::AnyDescendant)).await {
            (Ok(Some(found)), _) if found.size > 0 => Ok(Some(convert_metadata(&found))),
            // An answer to HEAD has no body, so a listing's error says more.
            (_, Err(error)) => Err(error),
            (_, Ok(listed)) if !listed.objects.is_empty() || path.is_empty() => Ok(Some(Metadata::default())),
            (head, _) => Ok(head?.as_ref().map(convert_metadata)),
        }
    }

    async fn list(&self, directory: &str, prefix: &str) -> Result<Vec<(String, Metadata)>> {
        let listed = self.list_keys(directory, prefix, ListExtent::Children).await?;
        let directories: HashSet<_> = listed.common_prefixes.iter().map(Path::as_ref).collect();
        // Consoles and Hadoop's connectors mark a directory with an empty object.
        let is_marker = |key: &str| key == directory || key.ends_with("_$folder$") || directories.contains(key);
        let files = listed.objects.iter().filter(|found| found.size > 0 || !is_marker(found.location.as_ref()));
        let files = files.map(|found| (found.location.as_ref(), convert_metadata(found)));
        let all = files.chain(directories.iter().map(|key| (*key, Metadata::default())));
        Ok(all.map(|(key, status)| (split(key).1.into(), status)).collect())
    }

    async fn list_files(&self, directory: &str) -> Result<Vec<(String, Metadata)>> {
        let objects = self.list_keys(directory, "", ListExtent::Descendants).await?.objects;
        let prefix = &if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let files = objects.iter().map(|object| async move {
            let name = object
                .location
                .as_ref()
                .strip_prefix(prefix)
                .filter(|name| !name.ends_with("_$folder$") || object.size > 0);
            let Some(name) = name else { return Ok(None) };
            // The library strips the `/` from a directory marker's key, so only a lookup tells it from an empty file.
            let is_file =
                object.size > 0 || name == SUCCESS || self.client.find(|s3| s3.head(&object.location)).await?.is_some();
            Ok(is_file.then(|| (name.to_owned(), convert_metadata(object))))
        });
        Ok(try_join_all(files.collect()).await?.into_iter().flatten().collect())
    }

    async fn has_stamp(&self, output: &str, name: &str) -> Result<bool> {
        uploads::has_stamp(&self.client, output, name).await
    }

    async fn open(&self, path: &str, _: u64, version: &str) -> Result<Box<dyn Ranges>> {
        let version = (!version.is_empty()).then(|| version.into());
        Ok(Box::new(Object { client: self.client.clone(), key: key(path)?, version }))
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        self.client.get(path).await
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.client.put(path, bytes).await
    }

    async fn try_lock(&self, path: &str, stage: &str) -> Result<()> {
        let (key, bytes) = (key(path)?, Bytes::from(split(stage).1.to_owned()));
        let put = || self.client.send(|s3| s3.put_opts(&key, bytes.clone().into(), PutMode::Create.into()));
        // The library does not repeat a conditional request whose answer was lost.
        let result = match put().await {
            Err(Error::Generic { .. }) => put().await,
            result => result,
        };
        match result {
            Ok(_) | Err(Error::AlreadyExists { .. }) => Ok(()),
            Err(Error::NotImplemented { .. }) if self.get(path).await?.is_some() => Ok(()),
            Err(Error::NotImplemented { .. }) => self.put(path, bytes).await,
            Err(error) => Err(self.client.describe_error(error)),
        }
    }

    async fn read_lock(&self, lock: &str) -> Result<Option<String>> {
        Ok(self.get(lock).await?.map(|name| String::from_utf8_lossy(&name).into()))
    }

    async fn unlock(&self, lock: &str) -> Result<()> {
        self.remove(lock).await
    }

    async fn remove(&self, path: &str) -> Result<()> {
        self.client.delete(vec![key(path)?]).await
    }

    async fn upload(&self, file: NewFile) -> Result<Vec<String>> {
        uploads::stage_file(&self.client, file).await
    }

    async fn prepare(&self, commit: &Commit) -> Result<()> {
        let noted: HashSet<_> = self.list_descendants(&commit.stage).await?.map(String::from).collect();
        let is_noted = |file: &StagedFile| noted.contains(&get_stage_key(file, &commit.stage));
        ensure!(commit.files.iter().all(is_noted), "its stage {} was removed during the job", commit.stage);
        Ok(())
    }

    async fn is_published(&self, commit: &Commit, _: &str, file: Option<&StagedFile>) -> Result<bool> {
        let Some(file) = file else { return Ok(false) };
        uploads::is_published(&self.client, commit, file).await
    }

    async fn publish(&self, commit: &Commit) -> Result<()> {
        self.remove(&join(&commit.output, SUCCESS)).await?;
        let mut lost = uploads::publish_files(&self.client, commit, commit.files.iter().collect()).await?;
        if !lost.is_empty() {
            tokio::time::sleep(LOST_UPLOAD_RETRY_DELAY).await;
            lost = uploads::publish_files(&self.client, commit, lost).await?;
        }
        if let Some(file) = lost.first() {
            return self.abandon_commit(commit, &lost).await.and(Err(LostUpload(file.name.clone()).into()));
        }
        let written_paths: HashSet<_> = commit.files.iter().map(|file| file.name.as_str()).collect();
        let replaced: HashSet<_> = commit.replaced.iter().map(std::path::Path::new).collect();
        let is_replaced = |name: &str| std::path::Path::new(name).ancestors().any(|path| replaced.contains(path));
        let old_files = commit.old_files.iter().flatten().map(String::as_str).filter(|name| *name != INCOMPLETE);
        let deleted = old_files.chain([INCOMPLETE]).filter(|name| is_replaced(name) && !written_paths.contains(name));
        self.client.delete(deleted.map(|name| key(&join(&commit.output, name))).collect::<Result<_>>()?).await?;
        uploads::write_success(&self.client, commit).await
    }

    async fn discard(&self, stage: &str, published: Option<&Commit>) -> Result<()> {
        let done: HashSet<_> =
            published.iter().flat_map(|commit| &commit.files).map(|file| get_stage_key(file, stage)).collect();
        self.remove(&join(stage, HEARTBEAT)).await?;
        let keys: Vec<_> = self.list_descendants(stage).await?.collect();
        let open = keys.iter().filter(|key| is_note(key.as_ref(), stage) && !done.contains(key.as_ref()));
        try_join_all(open.map(|note| uploads::abort_noted(&self.client, note)).collect()).await?;
        self.client.delete(keys).await
    }
}
