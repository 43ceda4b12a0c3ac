//! The bytes that an input format reads.

use crate::{Result, batch::batch_size, host, record_size};
use std::io::{self, BufRead, Read, Seek, SeekFrom};

/// A piece of the input: a range of one file, or a directory.
#[derive(Clone, Debug)]
pub struct Split {
    /// Of the file or directory, spelled as the job file would.
    pub path: Vec<u8>,
    /// One file, or a directory's in byte order of their names.
    pub files: Vec<FileInfo>,
    /// Where it starts.
    pub start: u64,
    /// Where it ends; `u64::MAX` if with the file. A format may read past it to finish a record.
    pub end: u64,
}

/// One file of a [`Split`].
#[derive(Clone, Debug)]
pub struct FileInfo {
    /// The last part of its path.
    pub name: Vec<u8>,
    /// None for a compressed file.
    pub size: Option<u64>,
}

impl Split {
    /// The last part of the path.
    pub fn name(&self) -> &[u8] {
        self.path.rsplit(|byte| *byte == b'/').next().unwrap_or_default()
    }

    /// The path below the input, such as `north/roads.shp`, which no other file or directory of that input has.
    pub fn get_relative_path(&self) -> Vec<u8> {
        cfg_select! {
            target_family = "wasm" => host::get_relative_path(),
            _ => self.name().into(),
        }
    }

    /// Opens one of `files` at byte 0; a split of a file has only file 0.
    pub fn open(&self, file: usize) -> File {
        File { index: file as u32, size: self.files[file].size, buffer: Vec::new(), start: 0, used: 0 }
    }

    /// Up to `length` bytes of one of `files` from `offset`, with no buffering and no read-ahead.
    pub fn read_at(&self, file: usize, offset: u64, length: usize) -> Vec<u8> {
        const MAX_READ_BYTES: usize = 16 << 20;
        let read_piece =
            |done: usize| host::read(file as u32, offset + done as u64, (length - done).min(MAX_READ_BYTES) as u32);
        let mut bytes = read_piece(0);
        while bytes.len() < length
            && let piece = read_piece(bytes.len())
            && !piece.is_empty()
        {
            bytes.extend_from_slice(&piece);
        }
        bytes
    }
}

/// A file's decompressed bytes, buffered. I/O errors never reach the plugin: they fail the job.
pub struct File {
    index: u32,
    size: Option<u64>,
    buffer: Vec<u8>,
    /// The offset of `buffer`.
    start: u64,
    used: usize,
}

impl File {
    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> u64 {
        self.start + self.used as u64
    }

    /// Moves to an offset.
    pub fn go_to(&mut self, offset: u64) {
        match offset.checked_sub(self.start) {
            Some(within) if within <= self.buffer.len() as u64 => self.used = within as usize,
            _ => (self.buffer, self.start, self.used) = (Vec::new(), offset, 0),
        }
    }

    /// At least `wanted` of the next bytes, or all that are left, without moving past them.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> &[u8] {
        if self.buffer.len() - self.used < wanted {
            self.fill(wanted);
        }
        &self.buffer[self.used..]
    }

    /// The next `length` bytes. Fails if the file ends first, or if they are past `record-size`.
    #[inline]
    pub fn take_bytes(&mut self, length: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.used < length {
            self.require(length)?;
        }
        self.used += length;
        Ok(&self.buffer[self.used - length..self.used])
    }

    /// The rest of the file. Fails if that is past `record-size`.
    pub fn rest(&mut self) -> Result<&[u8]> {
        let mut wanted = self.left().unwrap_or(0);
        loop {
            record_size(wanted)?;
            let length = self.peek(wanted as usize + 1).len();
            if length as u64 <= wanted {
                return self.take_bytes(length);
            }
            wanted = length as u64;
        }
    }

    /// Moves to the next `mark` and returns true; or, finding none, to the file's end or past `end`.
    pub fn skip_to(&mut self, mark: &[u8], end: u64) -> bool {
        while self.position() < end {
            let bytes = self.peek(mark.len());
            let (found, length) = (memchr::memmem::find(bytes, mark), bytes.len());
            if found.is_some() || length < mark.len() {
                self.consume(found.unwrap_or(length));
                return found.is_some();
            }
            self.consume(length + 1 - mark.len());
        }
        false
    }

    fn left(&self) -> Option<u64> {
        Some(self.size?.saturating_sub(self.position()))
    }

    fn require(&mut self, length: usize) -> Result {
        let left = match self.left() {
            Some(left) if left < length as u64 => left,
            _ => record_size(length as u64).map(|()| self.peek(length).len() as u64)?,
        };
        if left < length as u64 {
            let message =
                format_args!("the file is cut short or corrupt: {length} bytes are needed and {left} are left");
            return Err(crate::Error::new(message).at(self.position()));
        }
        Ok(())
    }

    fn fill(&mut self, wanted: usize) {
        self.start = self.position();
        self.buffer.drain(..std::mem::take(&mut self.used));
        while self.buffer.len() < wanted {
            let offset = self.start + self.buffer.len() as u64;
            if self.size.is_some_and(|size| offset >= size) {
                return;
            }
            let length = (wanted - self.buffer.len()).min(1 << 20).max(batch_size());
            let piece = host::read(self.index, offset, length as u32);
            if piece.is_empty() {
                return;
            } else if self.buffer.capacity() == 0 {
                self.buffer = piece;
            } else {
                // Doubling stops just past the largest record, as a plugin's memory never shrinks.
                let needed = self.buffer.len() + piece.len();
                if needed > self.buffer.capacity() {
                    let (doubled, most) = (self.buffer.capacity() * 2, host::record_size() as usize + (4 << 20));
                    self.buffer
                        .reserve_exact(needed.max(if doubled * 2 > most { most } else { doubled }) - self.buffer.len());
                }
                self.buffer.extend_from_slice(&piece);
            }
        }
    }
}

impl BufRead for File {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.peek(1))
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.used = (self.used + amount).min(self.buffer.len());
    }
}

impl Read for File {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let amount = self.peek(1).read(into)?;
        self.consume(amount);
        Ok(amount)
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => self.position().checked_add_signed(by),
            SeekFrom::End(by) => self.size.and_then(|size| size.checked_add_signed(by)),
        };
        let offset =
            offset.ok_or_else(|| io::Error::other("cannot seek before the start, or from a compressed file's end"))?;
        self.go_to(offset);
        Ok(offset)
    }
}
