//! How a file gets to S3 unseen, and then to its final key.
//!
//! A file of one part is an object in the stage, which the commit copies. A longer one is a multipart upload to its
//! final key, which the commit completes; a note in the stage has its key and id, so that anyone can abort it. A copy
//! can always be made again, but MinIO may destroy an upload if the connection breaks while it is completing it.

use super::client::{Client, is_absent, key};
use crate::address::{join, split};
use crate::backend::{NewFile, Part, try_join_all};
use crate::record::{Commit, SUCCESS, StagedFile};
use crate::stamp::get_stamp;
use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore, ObjectStoreExt};

const PARTS_AT_ONCE: usize = 4;
/// Each object says which upload it was, so that a commit that is run again can tell its own from an old one.
const UPLOAD: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("millrace-upload"));
const STAMP: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("millrace-stamp"));
/// What the name of a note ends with.
const NOTE: &str = ".upload";
/// The whole receipt of a file of one part. Any other is an upload's id and its parts' tags.
const ONE_PART: &str = "object";

/// The object that a file has in the stage.
pub fn get_stage_key(file: &StagedFile, stage: &str) -> String {
    file.get_staged_path(stage) + if file.receipt == [ONE_PART] { "" } else { NOTE }
}

pub fn is_note(path: &str, stage: &str) -> bool {
    split(path).0 == stage && path.ends_with(NOTE)
}

pub async fn stage_file(client: &Client, file: NewFile) -> Result<Vec<String>> {
    let NewFile { staged, public, name, beginning, heartbeat, first, rest } = file;
    let public_key = &key(&public)?;
    let attributes =
        Attributes::from_iter([(UPLOAD, split(&staged).1.to_owned()), (STAMP, get_stamp(name.as_bytes()))]);
    if first.is_last {
        let (staged_key, bytes) = (key(&staged)?, first.pieces.into_iter().collect());
        client.send_request(|s3| s3.put_opts(&staged_key, bytes, attributes.into())).await?;
        if let Err(error) = check_running(client, heartbeat).await {
            _ = client.delete(vec![staged_key]).await;
            return Err(error);
        }
        return Ok(vec![ONE_PART.into()]);
    }
    let id = &client.send_request(|s3| s3.create_multipart_opts(public_key, attributes.into())).await?;
    let note = staged + NOTE;
    let noted = async {
        client.put(&note, serde_json::to_vec(&(&public, id))?.into()).await?;
        check_running(client, heartbeat).await
    };
    if let Err(error) = noted.await {
        if abort_upload(client, public_key, id).await.is_ok() {
            _ = client.delete(vec![key(&note)?]).await;
        }
        return Err(error);
    }
    drop(beginning);
    let sent =
        stream::iter([first]).chain(rest).enumerate().map(|(index, Part { pieces, memory_permit, .. })| async move {
            let sent = client.send_request(|s3| s3.put_part(public_key, id, index, pieces.into_iter().collect())).await;
            drop(memory_permit);
            sent.map(|sent| sent.content_id)
        });
    let parts: Vec<_> = sent.buffered(PARTS_AT_ONCE).try_collect().await?;
    Ok([vec![id.clone()], parts].concat())
}

/// `discard` removes the heartbeat before it lists the stage, so either it sees a new object or this fails.
async fn check_running(client: &Client, heartbeat: Option<String>) -> Result<()> {
    let Some(heartbeat) = heartbeat else { return Ok(()) };
    client.get(&heartbeat).await?.map(drop).context("the job has ended")
}

async fn abort_upload(client: &Client, key: &Path, id: &String) -> Result<()> {
    client.find(|s3| s3.abort_multipart(key, id)).await.map(drop)
}

pub async fn abort_noted(client: &Client, note: &Path) -> Result<()> {
    let Some(note) = client.get(note.as_ref()).await? else { return Ok(()) };
    let (public, id): (String, String) = serde_json::from_slice(&note)?;
    abort_upload(client, &key(&public)?, &id).await
}

/// Puts these files in the output, and returns those that the server no longer has.
pub async fn publish_files<'a>(
    client: &Client,
    commit: &Commit,
    files: Vec<&'a StagedFile>,
) -> Result<Vec<&'a StagedFile>> {
    let requests = files.into_iter().map(|file| async move {
        let result = publish_file(client, commit, file).await;
        Ok((!result.with_context(|| format!("cannot complete {}", file.name))?).then_some(file))
    });
    Ok(try_join_all(requests.collect()).await?.into_iter().flatten().collect())
}

async fn publish_file(client: &Client, commit: &Commit, file: &StagedFile) -> Result<bool> {
    let public = key(&join(&commit.output, &file.name))?;
    let published = match &file.receipt[..] {
        [] => bail!("it has no upload"),
        [only] if only == ONE_PART => {
            let staged = key(&file.get_staged_path(&commit.stage))?;
            client.send(|s3| s3.copy(&staged, &public)).await
        }
        [id, parts @ ..] => {
            let parts = parts.iter().map(|part| PartId { content_id: part.clone() }).collect();
            client.send(|s3| s3.complete_multipart(&public, id, parts)).await.map(drop)
        }
    };
    let Err(error) = published else { return Ok(true) };
    match is_published(client, commit, file).await? {
        false if !is_absent(&error) => Err(client.describe_error(error)),
        is_published => Ok(is_published),
    }
}

/// Whether the object at the final key of `file` came from its upload.
pub async fn is_published(client: &Client, commit: &Commit, file: &StagedFile) -> Result<bool> {
    has_attribute(client, &join(&commit.output, &file.name), &UPLOAD, &file.get_staged_name()).await
}

pub async fn has_stamp(client: &Client, output: &str, name: &str) -> Result<bool> {
    has_attribute(client, &join(output, name), &STAMP, &get_stamp(name.as_bytes())).await
}

async fn has_attribute(client: &Client, path: &str, attribute: &Attribute, expected: &str) -> Result<bool> {
    let key = key(path)?;
    let object = client.find(|s3| s3.get_opts(&key, GetOptions::new().with_head(true))).await?;
    Ok(object.is_some_and(|object| object.attributes.get(attribute).is_some_and(|value| **value == *expected)))
}

pub async fn write_success(client: &Client, commit: &Commit) -> Result<()> {
    let key = key(&join(&commit.output, SUCCESS))?;
    let attributes = Attributes::from_iter(commit.is_stamped.then(|| (STAMP, get_stamp(SUCCESS.as_bytes()))));
    client.send_request(|s3| s3.put_opts(&key, bytes::Bytes::new().into(), attributes.into())).await.map(drop)
}
