//! Writes files into a stage, in the background.

use crate::address::{Address, join};
use crate::backend::{Backend, NewFile, Part, RUNTIME, block_on};
use crate::clients::get_backend;
use crate::record::{HEARTBEAT, StagedFile};
use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures::StreamExt;
use parking_lot::Mutex;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use tokio::sync::{RwLock, Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

const PIECE_BYTES: usize = 1 << 20;
/// S3 takes 10,000 parts of 5 MiB or more. Doubling after every thousand, these reach its largest object.
const FIRST_PART_PIECES: usize = 8;
const PARTS_OF_A_SIZE: usize = 1000;
/// How many pieces may be on their way at once, and how many small files.
const PIECES_IN_FLIGHT: usize = 48;

/// One process's files in a stage. Nothing is certain to be written until [`wait_for_files`](Self::wait_for_files).
pub struct Uploads {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) stage: String,
    pub(crate) output: String,
    /// True once nothing more may be made on the server. Whoever is making something holds it.
    pub(crate) closed: Arc<RwLock<bool>>,
    heartbeat: Option<String>,
    memory_permits: Arc<Semaphore>,
    running: Mutex<JoinSet<()>>,
    /// The files that are whole, or the first failure.
    outcome: Arc<Mutex<Result<Vec<StagedFile>, String>>>,
}

/// A file being written.
pub struct Upload {
    uploads: Arc<Uploads>,
    parts: mpsc::UnboundedSender<Part>,
    whole: oneshot::Sender<()>,
    pieces: Vec<Bytes>,
    piece: Vec<u8>,
    sent: usize,
}

impl Uploads {
    /// For the URLs of another process's [`Stage`](crate::Stage) and its output.
    pub fn join_stage(stage: &Path, output: &Path) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            heartbeat: Some(join(&Address::required(stage)?.path, HEARTBEAT)),
            ..Self::new(stage, output)?
        }))
    }

    pub(crate) fn new(stage: &Path, output: &Path) -> Result<Self> {
        let stage = Address::required(stage)?;
        Ok(Self {
            heartbeat: None,
            backend: get_backend(&stage)?,
            stage: stage.path,
            output: Address::required(output)?.path,
            closed: Arc::default(),
            memory_permits: Arc::new(Semaphore::new(PIECES_IN_FLIGHT)),
            running: Mutex::default(),
            outcome: Arc::new(Mutex::new(Ok(Vec::new()))),
        })
    }

    /// Starts a file that has this path in the output.
    pub fn create(self: &Arc<Self>, name: &str) -> Upload {
        let ((parts, mut queue), (whole, is_whole)) = (mpsc::unbounded_channel(), oneshot::channel());
        let (backend, closed, outcome) = (self.backend.clone(), self.closed.clone(), self.outcome.clone());
        let mut file = StagedFile::new(name);
        let (staged, public, heartbeat) =
            (file.get_staged_path(&self.stage), join(&self.output, name), self.heartbeat.clone());
        let upload = async move {
            let Some(first) = queue.recv().await else { return Ok(None) };
            let beginning = closed.read_owned().await;
            ensure!(!*beginning, "the job has ended");
            let rest = futures::stream::poll_fn(move |context| queue.poll_recv(context)).boxed();
            let receipt = backend
                .upload(NewFile { staged, public, name: file.name.clone(), beginning, heartbeat, first, rest })
                .await;
            file.receipt = receipt.with_context(|| format!("while writing {}", file.name))?;
            Ok(is_whole.await.ok().map(|()| file))
        };
        let mut running = self.running.lock();
        while running.try_join_next().is_some() {}
        let noted = async move {
            match (upload.await, &mut *outcome.lock()) {
                (Ok(file), Ok(files)) => files.extend(file),
                (Err(reason), outcome @ Ok(_)) => *outcome = Err(format!("{reason:#}")),
                (_, Err(_)) => {}
            }
        };
        running.spawn_on(noted, RUNTIME.handle());
        Upload { uploads: self.clone(), parts, whole, pieces: Vec::new(), piece: Vec::new(), sent: 0 }
    }

    /// Waits until every finished file is on the server, and returns those that it has not returned before.
    pub fn wait_for_files(&self) -> Result<Vec<StagedFile>> {
        let running = std::mem::take(&mut *self.running.lock());
        block_on(running.join_all());
        self.outcome.lock().as_mut().map(std::mem::take).map_err(|reason| anyhow!(reason.clone()))
    }

    /// Stops every upload, at a point where the stage has a trace of it.
    pub(crate) fn close(&self) {
        *self.closed.blocking_write() = true;
        let mut running = std::mem::take(&mut *self.running.lock());
        block_on(running.shutdown());
    }
}

impl Upload {
    fn send(&mut self, is_last: bool) -> io::Result<()> {
        let pieces = std::mem::take(&mut self.pieces);
        let permit_count = pieces.len().clamp(1, PIECES_IN_FLIGHT / 2) as u32;
        let memory_permit =
            block_on(self.uploads.memory_permits.clone().acquire_many_owned(permit_count)).map_err(io::Error::other)?;
        // If its task is gone, `outcome` says why: now, or by the time of `wait_for_files`.
        _ = self.parts.send(Part { pieces, is_last, memory_permit });
        self.sent += 1;
        self.uploads.outcome.lock().as_ref().map(drop).map_err(|reason| io::Error::other(reason.clone()))
    }

    /// It does not wait for the server.
    pub fn finish(mut self) -> io::Result<()> {
        self.pieces.extend((!self.piece.is_empty()).then(|| std::mem::take(&mut self.piece).into()));
        if !self.pieces.is_empty() || self.sent == 0 {
            self.send(true)?;
        }
        _ = self.whole.send(());
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(PIECE_BYTES - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        if self.piece.len() == PIECE_BYTES {
            self.pieces.push(std::mem::replace(&mut self.piece, Vec::with_capacity(PIECE_BYTES)).into());
            if self.pieces.len() == FIRST_PART_PIECES << (self.sent / PARTS_OF_A_SIZE) {
                self.send(false)?;
            }
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
