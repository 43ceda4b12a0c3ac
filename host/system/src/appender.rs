//! Writes a file from start to end, in the background and past the page cache.
//!
//! Output is synced before it is committed and spills exist to free memory, so caching either gains
//! nothing. Writing 1 GB took 0.03 s of CPU this way, and 0.2 to 0.9 s through the cache.

use super::Pages;
use crate::profile;
use parking_lot::Mutex;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

/// What offsets, lengths and addresses must be multiples of, to bypass the cache.
pub const BLOCK_ALIGN: usize = 4096;
const BLOCK_BYTES: usize = 2 << 20;
/// A file that stays under this is written in one plain call, with no thread or block.
const SMALL_BYTES: usize = 512 << 10;

/// Blocks are reused across files, as their first touch is dear.
static SPARE_BLOCKS: Mutex<Vec<Pages>> = Mutex::new(Vec::new());

/// Appends to a file. Nothing is certain to be written until `finish`.
pub struct Appender {
    file: Arc<File>,
    /// Of the bytes not yet handed on.
    offset: u64,
    small: Vec<u8>,
    block: Pages,
    filled: usize,
    background: Option<Background>,
}

struct Background {
    blocks: SyncSender<(u64, Pages)>,
    thread: JoinHandle<io::Result<()>>,
}

/// Turns direct I/O on or off. A file system that lacks it goes on using its cache, to the same effect.
pub fn bypass_cache(file: &File, bypass: bool) {
    if let Ok(mut flags) = fcntl_getfl(file) {
        flags.set(OFlags::DIRECT, bypass);
        _ = fcntl_setfl(file, flags);
    }
}

fn spare_block() -> io::Result<Pages> {
    SPARE_BLOCKS.lock().pop().map_or_else(|| Pages::new(BLOCK_BYTES).map_err(io::Error::other), Ok)
}

impl Appender {
    /// Starts at `offset`, a multiple of `BLOCK_ALIGN`.
    pub fn new(file: Arc<File>, offset: u64) -> Self {
        Self { file, offset, small: Vec::new(), block: Pages::default(), filled: 0, background: None }
    }

    /// Writes what is left, and returns where the file ends. The file is left using the cache.
    pub fn finish(mut self) -> io::Result<u64> {
        let _waiting = profile::during(profile::WAITING_FOR_DISK);
        let mut tail = &self.small[..];
        if let Some(background) = self.background.take() {
            background.join()?;
            let whole = self.filled / BLOCK_ALIGN * BLOCK_ALIGN;
            self.file.write_all_at(&self.block[..whole], self.offset)?;
            (self.offset, tail) = (self.offset + whole as u64, &self.block[whole..self.filled]);
        }
        bypass_cache(&self.file, false);
        self.file.write_all_at(tail, self.offset)?;
        let end = self.offset + tail.len() as u64;
        if !self.block.is_empty() {
            SPARE_BLOCKS.lock().push(self.block);
        }
        Ok(end)
    }

    fn start(&mut self) -> io::Result<()> {
        bypass_cache(&self.file, true);
        let (blocks, queue) = sync_channel::<(u64, Pages)>(2);
        let file = self.file.clone();
        let thread = std::thread::Builder::new().name("disk".into()).spawn(move || {
            queue.iter().try_for_each(|(offset, block)| {
                file.write_all_at(&block, offset).map(|()| SPARE_BLOCKS.lock().push(block))
            })
        })?;
        (self.background, self.block) = (Some(Background { blocks, thread }), spare_block()?);
        let small = std::mem::take(&mut self.small);
        self.write_all(&small)
    }

    fn send(&mut self) -> io::Result<()> {
        let _waiting = profile::during(profile::WAITING_FOR_DISK);
        let full = (self.offset, std::mem::take(&mut self.block));
        if self.background.as_ref().is_none_or(|background| background.blocks.send(full).is_err()) {
            return self
                .background
                .take()
                .map_or(Ok(()), Background::join)
                .and(Err(io::Error::other("an earlier write failed")));
        }
        (self.offset, self.filled, self.block) = (self.offset + BLOCK_BYTES as u64, 0, spare_block()?);
        Ok(())
    }
}

impl Background {
    fn join(self) -> io::Result<()> {
        drop(self.blocks);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Write for Appender {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.background.is_none() {
            if self.small.len() + bytes.len() <= SMALL_BYTES {
                return self.small.write(bytes);
            }
            self.start()?;
        }
        let taken = (&mut self.block[self.filled..]).write(bytes)?;
        self.filled += taken;
        if self.filled == BLOCK_BYTES {
            self.send()?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
