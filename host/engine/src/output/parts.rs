//! Puts in order the pieces of a file that several threads make.
//!
//! The earliest unfinished piece writes straight to the file. Later ones hold their bytes, and when done
//! leave them for whoever finishes the piece before; only past a cap on held bytes do they wait.

use super::file::{BufferedRecords, OutputFile};
use super::layout::Layout;
use super::names::TaskName;
use anyhow::Result;
use millrace_system::profile;
use millrace_system::{MemoryReservation, WorkerHandle};
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What one thread makes of one task, at one go. A phase's pieces are numbered in the order of their records.
#[derive(Clone)]
pub struct Piece {
    pub task: TaskName,
    pub number: usize,
    /// The numbers of all its task's pieces, and of all the phase's.
    pub of_task: Range<usize>,
    pub of_phase: Range<usize>,
}

pub enum Item {
    Bytes(Arc<Layout>, Vec<u8>, MemoryReservation),
    Records(Arc<BufferedRecords>),
}

impl Item {
    fn bytes(&self) -> usize {
        match self {
            Self::Bytes(.., reservation) => reservation.bytes(),
            Self::Records(held) => held.bytes(),
        }
    }
}

/// A file in the making.
pub struct Part {
    /// The piece whose turn it is. It changes only under the lock on `finished`.
    head: AtomicUsize,
    end: usize,
    finished: Mutex<BTreeMap<usize, Vec<Item>>>,
    advanced: Condvar,
    held_bytes: AtomicUsize,
    most_held: usize,
    /// Made by the first piece.
    file: Mutex<Option<OutputFile>>,
}

/// One piece's way into its part.
pub struct PieceWriter {
    part: Arc<Part>,
    number: usize,
    held: Vec<Item>,
}

impl Part {
    pub fn new(pieces: Range<usize>, most_held: usize) -> Arc<Self> {
        let (finished, advanced, file) = Default::default();
        Arc::new(Self {
            head: pieces.start.into(),
            end: pieces.end,
            finished,
            advanced,
            held_bytes: 0.into(),
            most_held,
            file,
        })
    }

    pub fn start(&self, file: OutputFile) {
        *self.file.lock() = Some(file);
    }

    pub fn writer(self: Arc<Self>, number: usize) -> PieceWriter {
        PieceWriter { part: self, number, held: Vec::new() }
    }

    /// Only for the piece whose turn it is.
    fn write(&self, held: Vec<Item>, more: impl FnOnce(&mut OutputFile) -> Result<()>) -> Result<()> {
        let _activity = profile::during("append to the file (serial)");
        let mut file = self.file.lock();
        let file = file.as_mut().expect("a part's first piece starts its file");
        for item in held {
            self.held_bytes.fetch_sub(item.bytes(), Relaxed);
            match item {
                Item::Bytes(layout, bytes, _reservation) => file.bytes(&layout, &bytes)?,
                Item::Records(records) => file.held(&records)?,
            }
        }
        more(file)
    }
}

impl PieceWriter {
    /// Calls `write` if it is this piece's turn, and else holds what `hold` makes, which takes about `size` bytes.
    pub fn push(
        &mut self,
        turn: &WorkerHandle<'_>,
        size: usize,
        write: impl FnOnce(&mut OutputFile) -> Result<()>,
        hold: impl FnOnce() -> Result<Item>,
    ) -> Result<()> {
        let part = &self.part;
        let its_turn = || part.head.load(Relaxed) == self.number;
        let may_go_on = || its_turn() || part.held_bytes.load(Relaxed) + size <= part.most_held;
        if !may_go_on() {
            turn.wait(&part.advanced, &mut part.finished.lock(), |_| may_go_on())?;
        }
        if its_turn() {
            return part.write(std::mem::take(&mut self.held), write);
        }
        let item = hold()?;
        part.held_bytes.fetch_add(item.bytes(), Relaxed);
        self.held.push(item);
        Ok(())
    }

    /// Returns true if this closed the file.
    pub fn finish(self) -> Result<bool> {
        let Self { part, mut number, mut held } = self;
        let mut finished = part.finished.lock();
        if part.head.load(Relaxed) != number {
            finished.insert(number, held);
            return Ok(false);
        }
        loop {
            drop(finished);
            part.write(held, |_| Ok(()))?;
            number += 1;
            finished = part.finished.lock();
            part.head.store(number, Relaxed);
            part.advanced.notify_all();
            match finished.remove(&number) {
                Some(next) => held = next,
                None => break,
            }
        }
        drop(finished);
        let file = (number == part.end).then(|| part.file.lock().take()).flatten();
        file.map_or(Ok(false), |file| file.close().map(|()| true))
    }
}
