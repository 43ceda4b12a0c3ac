//! Another process's way into a stage. Its files have names of their own there, and become part of the output only
//! when the stage adopts them, so a task may be run any number of times.

use super::remote::RemoteFiles;
use crate::output::target::{Target, Written, shown_in};
use anyhow::{Context, Result};
use millrace_stores::{StagedFile, Uploads, is_url};
use millrace_system::Appender;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub struct StageAddress {
    pub(super) directory: OsString,
    pub(super) output: OsString,
}

/// A whole file that an attempt has left in the stage.
#[derive(Serialize, Deserialize)]
pub enum Attempted {
    Local { name: Vec<u8>, path: OsString },
    Remote(StagedFile),
}

pub enum Attempt {
    Local(LocalFiles),
    Remote(RemoteFiles),
}

pub struct LocalFiles {
    directory: PathBuf,
    output: PathBuf,
    files: Mutex<Vec<Attempted>>,
}

/// The machine that commits cannot sync what this one has cached.
struct Synced(Appender, Arc<File>);

impl StageAddress {
    pub fn output(&self) -> PathBuf {
        self.output.clone().into()
    }
}

impl Attempt {
    pub fn new(stage: &StageAddress) -> Result<Self> {
        let (directory, output) = (Path::new(&stage.directory), stage.output());
        if is_url(directory) {
            return Ok(Self::Remote(RemoteFiles { uploads: Uploads::join_stage(directory, &output)?, output }));
        }
        Ok(Self::Local(LocalFiles { directory: directory.into(), output, files: Mutex::default() }))
    }

    pub fn target(&self) -> &dyn Target {
        match self {
            Self::Local(files) => files,
            Self::Remote(files) => files,
        }
    }

    /// Once all its files are finished: waits for them, and returns them.
    pub fn settle(&self) -> Result<Vec<Attempted>> {
        match self {
            Self::Local(local) => Ok(std::mem::take(&mut local.files.lock())),
            Self::Remote(remote) => Ok(remote.settle()?.into_iter().map(Attempted::Remote).collect()),
        }
    }
}

impl Target for LocalFiles {
    fn create(&self, name: &[u8]) -> Result<Box<dyn Written>> {
        let made = tempfile::Builder::new()
            .prefix("file-")
            .rand_bytes(16)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.directory);
        let (file, path) = made.and_then(|file| Ok(file.keep()?)).with_context(|| {
            let hint =
                "executors must see local directories as this machine does; or use hdfs:// or s3://, and `--shared-dir`";
            format!("cannot create {} ({hint})", self.shown(name))
        })?;
        self.files.lock().push(Attempted::Local { name: name.into(), path: path.into() });
        let file = Arc::new(file);
        Ok(Box::new(Synced(Appender::new(file.clone(), 0), file)))
    }

    fn shown(&self, name: &[u8]) -> String {
        shown_in(&self.output, name)
    }
}

impl Write for Synced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Written for Synced {
    fn finish(self: Box<Self>) -> io::Result<()> {
        self.0.finish().and_then(|_| self.1.sync_all())
    }
}
