//! Copies a load's records out of the slabs and their spills.

use super::record::PADDING;
use crate::slab::{Gatherer, prefetch_piece};
use crate::sort_batch::SortBatch;
use anyhow::Result;
use millrace_system::{BLOCK_ALIGN, MemoryPool, MemoryReservation, Pages};
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A buffer that is filled from its start.
pub struct Filled {
    pub bytes: Pages,
    length: usize,
    reservation: MemoryReservation,
}

/// Some ranges of spill files.
pub struct Fetched {
    buffer: Filled,
    /// In the order of slabs and spills.
    ranges: Vec<BufferedRecords>,
}

/// A file, a range of it, and where that starts in a buffer.
type BufferedRecords = (RawFd, Range<u64>, usize);

/// One load's records. Each piece has its run's order and its place in the buffer.
pub struct Gathered {
    pub buffer: Filled,
    pub pieces: Vec<(u64, Range<usize>)>,
}

struct Gathering<'a> {
    into: &'a mut Gathered,
    /// The ranges that have not been passed yet, and their buffer.
    fetched: (&'a [BufferedRecords], &'a [u8]),
}

impl Filled {
    fn new(memory_pool: &Arc<MemoryPool>) -> Self {
        Self { bytes: Pages::default(), length: 0, reservation: memory_pool.new_reservation() }
    }

    /// Starts afresh, and makes room in the budget for a load while no slab is locked.
    fn begin(&mut self, load: &SortBatch) -> Result<()> {
        let most = self.reservation.bytes().max(std::mem::take(&mut self.length));
        self.reservation.resize(most.max(load.bytes as usize))
    }

    /// Room for `length` more bytes from a multiple of `align`.
    fn extend(&mut self, length: usize, align: usize) -> Result<Range<usize>> {
        let start = self.length.next_multiple_of(align);
        self.length = start + length;
        self.bytes.grow(self.length + PADDING).map(|()| start..self.length)
    }

    /// Returns where they start.
    fn copy(&mut self, bytes: &[u8]) -> Result<usize> {
        let to = self.extend(bytes.len(), 1)?;
        self.bytes[to.clone()].copy_from_slice(bytes);
        Ok(to.start)
    }

    /// As `copy`, in the whole blocks that direct I/O takes.
    fn read(&mut self, file: &File, range: &Range<u64>) -> Result<usize> {
        let (lead, length) = (range.start as usize % BLOCK_ALIGN, (range.end - range.start) as usize);
        let to = self.extend((lead + length).next_multiple_of(BLOCK_ALIGN), BLOCK_ALIGN)?;
        file.read_exact_at(&mut self.bytes[to.clone()], range.start - lead as u64)?;
        Ok(to.start + lead)
    }
}

impl SortBatch {
    fn show(&self, each: &mut impl Gatherer) -> Result<()> {
        let slabs = self.level.slabs.lock().clone();
        slabs.iter().try_for_each(|slab| slab.gather(&self.buckets, &self.orders, each))
    }
}

impl Fetched {
    pub fn new(memory_pool: &Arc<MemoryPool>) -> Self {
        Self { buffer: Filled::new(memory_pool), ranges: Vec::new() }
    }

    /// Starts afresh with what a load has on disk.
    pub fn read(&mut self, load: &SortBatch) -> Result<()> {
        self.ranges.clear();
        self.buffer.begin(load).and_then(|()| load.show(self))
    }
}

impl Gatherer for Fetched {
    fn spilled(&mut self, file: &File, range: Range<u64>, _: impl Iterator<Item = (u64, usize)>) -> Result<()> {
        self.buffer.read(file, &range).map(|start| self.ranges.push((file.as_raw_fd(), range, start)))
    }

    fn resident<'a>(&mut self, _: impl Iterator<Item = (u64, &'a [u8])>) -> Result<()> {
        Ok(())
    }
}

impl Gathered {
    pub fn new(memory_pool: &Arc<MemoryPool>) -> Self {
        Self { buffer: Filled::new(memory_pool), pieces: Vec::new() }
    }

    /// Starts afresh with a load's pieces, in order. It reads what is on disk and has not been `fetched`.
    pub fn fill(&mut self, load: &SortBatch, fetched: Option<&Fetched>) -> Result<()> {
        self.pieces.clear();
        self.buffer.begin(load)?;
        let fetched = fetched.map_or((&[][..], &[][..]), |fetched| (&fetched.ranges, &fetched.buffer.bytes));
        load.show(&mut Gathering { into: self, fetched })?;
        self.pieces.sort_by_key(|(order, _)| *order);
        Ok(())
    }
}

impl Gatherer for Gathering<'_> {
    fn spilled(&mut self, file: &File, range: Range<u64>, pieces: impl Iterator<Item = (u64, usize)>) -> Result<()> {
        let ((ranges, bytes), buffer) = (&mut self.fetched, &mut self.into.buffer);
        let holds = |(fd, held, _): &BufferedRecords| {
            *fd == file.as_raw_fd() && held.start <= range.start && range.end <= held.end
        };
        let mut at = match ranges.iter().position(holds) {
            Some(found) => {
                *ranges = &ranges[found..];
                let (_, held, start) = &ranges[0];
                buffer
                    .copy(&bytes[start + (range.start - held.start) as usize..][..(range.end - range.start) as usize])?
            }
            None => buffer.read(file, &range)?,
        };
        let placed = |(order, length)| (order, at..(at += length, at).1);
        self.into.pieces.extend(pieces.filter(|(_, length)| *length > 0).map(placed));
        Ok(())
    }

    fn resident<'a>(&mut self, pieces: impl Iterator<Item = (u64, &'a [u8])>) -> Result<()> {
        let pieces: Vec<_> = pieces.collect();
        for (index, (order, piece)) in pieces.iter().enumerate() {
            pieces.get(index + 2).into_iter().for_each(|(_, ahead)| prefetch_piece(ahead));
            let start = self.into.buffer.copy(piece)?;
            self.into.pieces.push((*order, start..start + piece.len()));
        }
        Ok(())
    }
}
