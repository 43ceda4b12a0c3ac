//! Entries as files in one directory, within a size limit.
//!
//! An entry is messages, each behind its u32 length, and then a checksum of them and of its key. It gets its
//! name only when whole, and is checked whole before any of it is used.

use anyhow::{Context, Result};
use memmap2::Mmap;
use millrace_system::AtomicFile;
use parking_lot::Mutex;
use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use twox_hash::XxHash3_128;

const SUFFIX: &str = ".task";
const CHECKSUM_BYTES: u64 = 16;
const BUFFER_BYTES: usize = 256 << 10;

pub struct Cache {
    directory: PathBuf,
    limit: u64,
    space: Mutex<Space>,
}

struct Space {
    used: u64,
    /// What may be removed to make room, the least recently used last.
    removable: Vec<(PathBuf, u64)>,
}

pub struct EntryWriter<'a> {
    cache: &'a Cache,
    /// None once it has been given up.
    file: Option<BufWriter<AtomicFile>>,
    checksum: XxHash3_128,
    reserved: u64,
}

pub struct EntryReader(Mmap);

fn checksum_of(key: u128) -> XxHash3_128 {
    let mut checksum = XxHash3_128::new();
    checksum.write(&key.to_le_bytes());
    checksum
}

impl Cache {
    /// It uses, and removes from, only its own subdirectory of `directory`.
    pub fn open(directory: &Path, limit: u64) -> Result<Self> {
        let directory = directory.join("millrace-tasks");
        let entries =
            DirBuilder::new().recursive(true).mode(0o700).create(&directory).and_then(|()| fs::read_dir(&directory));
        let entries = entries.with_context(|| format!("cannot use the cache {}", directory.display()))?.flatten();
        let ours = entries.filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()));
        let mut found: Vec<_> = ours.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        found.sort_by_key(|(_, found)| std::cmp::Reverse(found.modified().ok()));
        let removable: Vec<_> = found.into_iter().map(|(path, found)| (path, found.len())).collect();
        let cache = Self {
            directory,
            limit,
            space: Mutex::new(Space { used: removable.iter().map(|(_, size)| size).sum(), removable }),
        };
        cache.reserve(0);
        Ok(cache)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn path(&self, key: u128) -> PathBuf {
        self.directory.join(format!("{key:032x}{SUFFIX}"))
    }

    /// Keeps these entries for the rest of the run, and returns the keys of those that exist.
    pub fn pin(&self, keys: impl Iterator<Item = u128>) -> HashSet<u128> {
        let touch =
            |key: &u128| File::open(self.path(*key)).inspect(|file| _ = file.set_modified(SystemTime::now())).is_ok();
        let present: HashSet<_> = keys.filter(touch).collect();
        let paths: HashSet<_> = present.iter().map(|key| self.path(*key)).collect();
        self.space.lock().removable.retain(|(path, _)| !paths.contains(path));
        present
    }

    /// Makes room if it can.
    fn reserve(&self, bytes: u64) -> bool {
        let mut space = self.space.lock();
        while space.used + bytes > self.limit {
            let Some((oldest, size)) = space.removable.pop() else { return false };
            _ = fs::remove_file(oldest);
            space.used -= size;
        }
        space.used += bytes;
        true
    }

    pub fn write(&self, key: u128) -> EntryWriter<'_> {
        // What a killed run leaves counts towards the limit and is removed in its turn.
        let file = AtomicFile::create(&self.path(key), 0o600).ok().filter(|_| self.reserve(CHECKSUM_BYTES));
        let reserved = if file.is_some() { CHECKSUM_BYTES } else { 0 };
        EntryWriter {
            cache: self,
            file: file.map(|file| BufWriter::with_capacity(BUFFER_BYTES, file)),
            checksum: checksum_of(key),
            reserved,
        }
    }

    /// None if there is no such entry, or it is damaged, in which case it is removed.
    pub fn read(&self, key: u128) -> Option<EntryReader> {
        // SAFETY: entries are replaced by renaming, and never changed in place.
        let bytes = unsafe { Mmap::map(&File::open(self.path(key)).ok()?) }.ok()?;
        let is_whole = bytes.split_last_chunk().is_some_and(|(messages, stored)| {
            let mut checksum = checksum_of(key);
            checksum.write(messages);
            *stored == checksum.finish_128().to_le_bytes()
        });
        is_whole.then_some(EntryReader(bytes)).or_else(|| fs::remove_file(self.path(key)).ok().and(None))
    }
}

impl EntryWriter<'_> {
    /// False once the cache or the disk is full.
    pub fn push(&mut self, message: &[u8]) -> bool {
        let (length, size) = ((message.len() as u32).to_le_bytes(), message.len() as u64 + 4);
        let Some(mut file) = self.file.take().filter(|_| self.cache.reserve(size)) else { return false };
        self.reserved += size;
        [&length, message].iter().for_each(|bytes| self.checksum.write(bytes));
        self.file = file.write_all(&length).and_then(|()| file.write_all(message)).ok().map(|()| file);
        self.file.is_some()
    }

    /// It is not synced: after a power cut, its checksum shows whether it is whole.
    pub fn keep(mut self) -> bool {
        let whole = self.file.take().and_then(|mut file| {
            file.write_all(&self.checksum.finish_128().to_le_bytes()).ok().and(file.into_inner().ok())
        });
        let kept = whole.is_some_and(|file| file.commit().is_ok());
        self.reserved *= u64::from(!kept);
        kept
    }
}

impl Drop for EntryWriter<'_> {
    fn drop(&mut self) {
        self.cache.space.lock().used -= self.reserved;
    }
}

impl EntryReader {
    pub fn messages(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.0[..self.0.len() - CHECKSUM_BYTES as usize];
        std::iter::from_fn(move || {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..length as usize)
        })
    }
}
