//! Reads files by range. From a server, ranges are asked for before they are wanted: those that the caller expects
//! to read, and otherwise more and more of whatever it is reading in order.

use crate::address::{Address, is_url};
use crate::backend::{Backend, RUNTIME, Ranges, block_on, changed};
use crate::clients::get_backend;
use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;

/// The least and the most that is asked for at a time.
const FIRST_BYTES: u64 = 256 << 10;
const REQUEST_BYTES: u64 = 4 << 20;
const MAX_REQUESTS: usize = 16;

/// A file as it was when it was listed.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// A local path or a URL.
    pub path: &'a Path,
    /// In bytes.
    pub size: u64,
    /// From its [`Metadata`](crate::Metadata).
    pub version: Option<&'a str>,
}

/// One thread's reads. Its clones share what has been fetched.
#[derive(Clone)]
pub struct ReadAhead(Arc<Mutex<Window>>);

/// A file to read from.
pub struct OpenFile(Source);

enum Source {
    Local(std::fs::File),
    Remote(ReadAhead, Arc<Remote>),
}

struct Remote {
    url: PathBuf,
    backend: Arc<dyn Backend>,
    path: String,
    size: u64,
    version: String,
    ranges: OnceCell<Box<dyn Ranges>>,
}

#[derive(Default)]
struct Window {
    /// The most that each of the two lists of requests may hold.
    bytes: u64,
    /// Expected ranges that have not been asked for, and those that have, in the order that they will be read.
    waiting: VecDeque<(Arc<Remote>, Range<u64>)>,
    expected: VecDeque<Request>,
    /// Oldest first.
    others: VecDeque<Request>,
}

struct Request {
    file: Arc<Remote>,
    range: Range<u64>,
    /// How much was read in order just before it.
    streak: u64,
    running: Option<JoinHandle<Result<Vec<Bytes>>>>,
    /// Each with the offset that it ends at.
    pieces: Vec<(u64, Bytes)>,
}

impl Remote {
    fn new(file: File<'_>) -> Result<Option<Arc<Self>>> {
        let Some(address) = Address::of(file.path)? else { return Ok(None) };
        let (backend, version) = (get_backend(&address)?, file.version.unwrap_or_default().into());
        let (url, size) = (file.path.into(), file.size);
        Ok(Some(Arc::new(Self { url, backend, path: address.path, size, version, ranges: OnceCell::new() })))
    }
}

impl Request {
    fn start(file: &Arc<Remote>, range: Range<u64>, streak: u64) -> Self {
        let (own, wanted) = (file.clone(), range.clone());
        let running = RUNTIME.spawn(async move {
            let open = || own.backend.open(&own.path, own.size, &own.version);
            own.ranges.get_or_try_init(open).await?.fetch(wanted).await
        });
        Self { file: file.clone(), range, streak, running: Some(running), pieces: Vec::new() }
    }

    fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn holds(&self, file: &Arc<Remote>, offset: u64) -> bool {
        Arc::ptr_eq(&self.file, file) && self.range.contains(&offset)
    }

    /// Some of its bytes from `offset`, once they have come.
    fn bytes(&mut self, offset: u64) -> Result<&[u8]> {
        if let Some(running) = self.running.take() {
            let mut end = self.range.start;
            let pieces =
                block_on(running)??.into_iter().map(|piece| ((end += piece.len() as u64, end).1, piece)).collect();
            ensure!(end == self.range.end, changed());
            self.pieces = pieces;
        }
        let found = self.pieces.get(self.pieces.partition_point(|(end, _)| *end <= offset));
        let (end, piece) = found.ok_or_else(|| anyhow!("an earlier read of it failed"))?;
        Ok(&piece[piece.len() - (end - offset) as usize..])
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.running.iter().for_each(JoinHandle::abort);
    }
}

impl Window {
    fn request_bytes(&self) -> u64 {
        (self.bytes / 4).clamp(FIRST_BYTES, REQUEST_BYTES)
    }

    fn is_over(&self, requests: &VecDeque<Request>) -> bool {
        requests.len() >= MAX_REQUESTS || requests.iter().map(Request::length).sum::<u64>() >= self.bytes
    }

    fn ask_for_expected(&mut self) {
        while !self.is_over(&self.expected)
            && let Some((file, range)) = self.waiting.pop_front()
        {
            // No request is left very short.
            let end = Some(range.start + self.request_bytes()).filter(|end| end + FIRST_BYTES < range.end);
            self.expected.push_back(Request::start(&file, range.start..end.unwrap_or(range.end), 0));
            end.into_iter().for_each(|end| self.waiting.push_front((file.clone(), end..range.end)));
        }
    }

    /// The request that has the byte at `offset`.
    fn request(&mut self, file: &Arc<Remote>, offset: u64, wanted: u64) -> &mut Request {
        if let Some(at) = self.expected.iter().position(|request| request.holds(file, offset)) {
            // Formats go back a little at the end of a split, and to a file's head at the start of one.
            let passed = self.expected.drain(..at).filter(|request| Arc::ptr_eq(&request.file, file));
            self.others.extend(passed);
            let mut later = self.others.len();
            self.others.retain(|other| (later -= 1, later == 0 || other.length() <= FIRST_BYTES).1);
            self.trim();
            self.ask_for_expected();
            return &mut self.expected[0];
        }
        // A file that was expected later is being read now, so what came before it has been skipped.
        let is_waiting = |(other, range): &(_, Range<u64>)| Arc::ptr_eq(other, file) && range.contains(&offset);
        if !self.expected.iter().any(|request| Arc::ptr_eq(&request.file, file))
            && let Some(at) = self.waiting.iter().position(is_waiting)
        {
            self.expected.clear();
            self.waiting.drain(..at);
            self.waiting[0].1.start = offset;
            self.ask_for_expected();
            return &mut self.expected[0];
        }
        let known = self.others.iter().position(|request| request.holds(file, offset));
        let request = known.and_then(|at| self.others.remove(at)).unwrap_or_else(|| {
            let before = self.others.iter().find(|request| offset > 0 && request.holds(file, offset - 1));
            let streak = before.map_or(0, |before| before.streak + before.length());
            let length = streak.max(wanted).clamp(FIRST_BYTES, self.request_bytes());
            Request::start(file, offset..file.size.min(offset + length), streak)
        });
        self.trim();
        let mut start = request.range.end;
        let ahead = if request.running.is_some() { request.streak.min(self.bytes / 2) } else { 0 };
        while start < file.size.min(request.range.end + ahead) {
            if !self.others.iter().any(|other| other.holds(file, start)) {
                let end = file.size.min(start + request.streak.clamp(FIRST_BYTES, self.request_bytes()));
                self.others.push_back(Request::start(file, start..end, request.streak + start - request.range.start));
            }
            start = self.others.iter().find(|other| other.holds(file, start)).map_or(u64::MAX, |next| next.range.end);
        }
        self.others.push_back(request);
        let last = self.others.len() - 1;
        &mut self.others[last]
    }

    /// Drops the oldest unexpected ranges, those that have been read first.
    fn trim(&mut self) {
        while self.is_over(&self.others) {
            self.others.remove(self.others.iter().position(|request| request.running.is_none()).unwrap_or(0));
        }
    }
}

impl ReadAhead {
    /// It holds about this many `bytes` at most, and none for local files.
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Window { bytes: (bytes as u64).max(2 * FIRST_BYTES), ..Window::default() })))
    }

    /// Starts to fetch ranges that will be read in this order. One that overlaps the last is joined to it.
    pub fn expect<'a>(&self, ranges: impl IntoIterator<Item = (File<'a>, Range<u64>)>) -> Result<()> {
        let window = &mut *self.0.lock();
        for (file, range) in ranges {
            let range = range.start..range.end.min(file.size);
            let remote = match window.waiting.back_mut().filter(|(last, _)| last.url == file.path) {
                Some((_, last)) if range.start <= last.end => {
                    last.end = last.end.max(range.end);
                    continue;
                }
                Some((last, _)) => Some(last.clone()),
                None => Remote::new(file)?,
            };
            window.waiting.extend(remote.filter(|_| !range.is_empty()).map(|remote| (remote, range)));
        }
        window.ask_for_expected();
        Ok(())
    }

    /// For a server's file, this asks it nothing yet.
    pub fn open(&self, file: File<'_>) -> Result<OpenFile> {
        if !is_url(file.path) {
            return Ok(OpenFile(Source::Local(std::fs::File::open(file.path)?)));
        }
        let window = self.0.lock();
        let asked = window.expected.iter().chain(&window.others).map(|request| &request.file);
        let known = asked.chain(window.waiting.iter().map(|(file, _)| file)).find(|known| known.url == file.path);
        let remote = known.cloned().map_or_else(|| Remote::new(file), |known| Ok(Some(known)))?;
        Ok(OpenFile(Source::Remote(self.clone(), remote.ok_or_else(|| anyhow!("this is not a URL"))?)))
    }
}

/// A file's bytes in order.
struct Stream {
    file: OpenFile,
    left: Range<u64>,
}

impl io::Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.left.end - self.left.start).min(buffer.len() as u64);
        let read = self.file.read_exact_at(&mut buffer[..length as usize], self.left.start);
        self.left.start += length;
        read.map(|()| length as usize).map_err(|reason| io::Error::other(format!("{reason:#}")))
    }
}

impl OpenFile {
    /// Its first `size` bytes.
    pub fn stream(self, size: u64) -> impl io::Read + Send {
        Stream { file: self, left: 0..size }
    }

    /// Fills `buffer`, which must not reach past the size that the file was listed with.
    pub fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> Result<()> {
        let (mut window, file) = match &self.0 {
            Source::Local(file) => return Ok(file.read_exact_at(buffer, offset)?),
            Source::Remote(ahead, file) => (ahead.0.lock(), file),
        };
        while !buffer.is_empty() {
            ensure!(offset < file.size, "it ends at byte {}", file.size);
            let bytes = window.request(file, offset, buffer.len() as u64).bytes(offset)?;
            offset += io::Write::write(&mut buffer, bytes)? as u64;
        }
        Ok(())
    }
}
