//! Where one writer's runs are kept: in memory, and past its share of that in a file.

use super::chunk::{BucketSize, Chunk};
use super::record::prefetch;
use super::splitters::Splitters;
use crate::context::Context;
use anyhow::{Context as _, Result};
use millrace_system::profile;
use millrace_system::{Appender, BLOCK_ALIGN, MemoryReservation, Pages, Reclaim, bypass_cache};
use parking_lot::{Mutex, RwLock};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

pub struct Slab {
    context: Arc<Context>,
    contents: RwLock<Contents>,
    /// Held while it spills, and shared with one other slab. Writers fill up together, and would then all wait for the
    /// disk and leave it idle together; this puts half of them out of step.
    turn: Arc<Mutex<()>>,
}

struct Contents {
    /// Those in `memory`, in ascending order.
    runs: Vec<Run>,
    memory: Pages,
    used: usize,
    /// For the part of `memory` that has been touched, and for the runs' offsets.
    touched: MemoryReservation,
    index: MemoryReservation,
    spills: Vec<Spill>,
    /// It has no name, so nothing is left of it however the process ends.
    file: Option<Arc<File>>,
    totals: Vec<BucketSize>,
}

/// A chunk's records, bucket by bucket.
struct Run {
    order: u64,
    /// Where it was put in `memory`.
    start: usize,
    offsets: Vec<u32>,
}

/// Runs in the file: all their pieces of the first bucket, then of the second, so a bucket is one read.
struct Spill {
    runs: Vec<Run>,
    /// Where each bucket starts in the file, and the last one ends.
    offsets: Vec<u64>,
}

impl Run {
    fn piece(&self, buckets: &Range<usize>) -> Range<usize> {
        self.start + self.offsets[buckets.start] as usize..self.start + self.offsets[buckets.end] as usize
    }
}

/// Is shown a load's pieces, each with its run's order.
pub trait Gatherer {
    /// They lie one after another in this range of the file, and have these lengths.
    fn spilled(&mut self, file: &File, range: Range<u64>, pieces: impl Iterator<Item = (u64, usize)>) -> Result<()>;
    fn resident<'a>(&mut self, pieces: impl Iterator<Item = (u64, &'a [u8])>) -> Result<()>;
}

/// Pieces are too short for the processor to notice that they are read in order.
pub fn prefetch_piece(piece: &[u8]) {
    piece.iter().step_by(64).take(32).for_each(|byte| prefetch(byte));
}

/// Which of these runs, which are in ascending order, are in `orders`.
fn runs_of(runs: &[Run], orders: &Range<u64>) -> [usize; 2] {
    [orders.start, orders.end].map(|order| runs.partition_point(|run| run.order < order))
}

impl Slab {
    pub fn new(context: &Arc<Context>, partner: Option<&Self>) -> Arc<Self> {
        let memory_pool = &context.settings.memory_pool;
        let contents = Contents {
            runs: Vec::new(),
            memory: Pages::default(),
            used: 0,
            touched: memory_pool.new_reservation(),
            index: memory_pool.new_reservation(),
            spills: Vec::new(),
            file: None,
            totals: Vec::new(),
        };
        let turn = partner.map(|partner| partner.turn.clone()).unwrap_or_default();
        let slab = Arc::new(Self { context: context.clone(), contents: RwLock::new(contents), turn });
        memory_pool.register(Arc::downgrade(&slab) as _);
        slab
    }

    /// The budget must be settled afterwards.
    pub fn add_run(&self, order: u64, chunk: &mut Chunk, splitters: &Splitters) -> Result<()> {
        let _activity = profile::during("find buckets");
        let contents = &mut *self.contents.write();
        contents.totals.resize(splitters.buckets(), BucketSize::default());
        let offsets = chunk.classify(splitters, &mut contents.totals);
        let size = offsets[splitters.buckets()] as usize;
        let capacity = self.context.settings.slab_bytes().max(size);
        let (speeds, needs_fresh) = (&self.context.speeds, contents.used + size > contents.touched.bytes());
        if contents.used + size > capacity.min(contents.memory.len()) {
            self.spill(contents, 0)?;
            if contents.memory.len() < size {
                contents.memory = Pages::sparse(capacity)?;
                contents.touched.set(0);
            }
        } else if needs_fresh && let Some(bytes) = speeds.worth_spilling(contents.used, &self.context.settings) {
            // Only the latest runs: the memory of the others has been paid for.
            let starts = contents.runs.iter().map(|run| run.start).filter(|start| start + bytes <= contents.used);
            self.spill(contents, starts.max().unwrap_or(0))?;
        }
        let (start, touched) = (contents.used, contents.touched.bytes());
        if let Some(fresh) = contents.memory.get_mut(touched..start + size) {
            let (_activity, began) = (profile::during("take fresh memory"), Instant::now());
            fresh.iter_mut().step_by(4096).for_each(|byte| *byte = 1);
            speeds.touched(fresh.len(), began.elapsed());
        }
        let _activity = profile::during("deal into buckets");
        chunk.scatter_records(&offsets, &mut contents.memory[start..start + size]);
        contents.used += size;
        contents.touched.set(contents.touched.bytes().max(contents.used));
        contents.index.set(contents.index.bytes() + size_of_val(&offsets[..]));
        let location = contents.runs.partition_point(|run| run.order < order);
        contents.runs.insert(location, Run { order, start, offsets });
        Ok(())
    }

    /// Spills the runs from this place in its memory.
    fn spill(&self, contents: &mut Contents, from: usize) -> Result<()> {
        if from < contents.used {
            let waiting = profile::during(profile::WAITING_FOR_DISK);
            let _turn = self.turn.lock();
            drop(waiting);
            let (_activity, directory) = (profile::during("spill"), &self.context.settings.temp_dir);
            let (began, spilled) = (Instant::now(), contents.spill(from, directory));
            spilled.with_context(|| {
                format!("cannot spill to {}; free some space, or set `temp-dir`", directory.display())
            })?;
            let bytes = std::mem::replace(&mut contents.used, from) - from;
            self.context.speeds.spilled(bytes, began.elapsed());
            self.context.spilled.add(bytes);
            self.context.spills.add(1);
        }
        Ok(())
    }

    pub fn add_totals(&self, totals: &mut [BucketSize]) {
        for (total, own) in totals.iter_mut().zip(&self.contents.read().totals) {
            *total = BucketSize { bytes: total.bytes + own.bytes, records: total.records + own.records };
        }
    }

    /// Each run's order, and its bytes in one bucket.
    pub fn sizes(&self, bucket: usize) -> Vec<(u64, usize)> {
        let contents = self.contents.read();
        let runs = contents.spills.iter().flat_map(|spill| &spill.runs).chain(&contents.runs);
        runs.map(|run| (run.order, run.piece(&(bucket..bucket + 1)).len())).collect()
    }

    /// Shows `each` where the records in `buckets` and `orders` lie in every spill, and then its pieces that are in memory.
    pub fn gather(&self, buckets: &Range<usize>, orders: &Range<u64>, each: &mut impl Gatherer) -> Result<()> {
        let contents = self.contents.read();
        for (spill, file) in contents.spills.iter().zip(contents.file.iter().cycle()) {
            // A load of several buckets has all their runs, so its part of each spill is one range.
            let [first, end] = runs_of(&spill.runs, orders);
            let bytes = |runs: &[Run]| runs.iter().map(|run| run.piece(buckets).len() as u64).sum::<u64>();
            let (start, runs) = (spill.offsets[buckets.start] + bytes(&spill.runs[..first]), &spill.runs[first..end]);
            let pieces =
                buckets.clone().flat_map(|at| runs.iter().map(move |run| (run.order, run.piece(&(at..at + 1)).len())));
            if let length @ 1.. = bytes(runs) {
                each.spilled(file, start..start + length, pieces).with_context(|| {
                    format!("cannot read a spill back from {}", self.context.settings.temp_dir.display())
                })?;
            }
        }
        let [first, end] = runs_of(&contents.runs, orders);
        let pieces = contents.runs[first..end].iter().map(|run| (run.order, &contents.memory[run.piece(buckets)]));
        each.resident(pieces.filter(|(_, piece)| !piece.is_empty()))
    }
}

impl Contents {
    /// Moves the runs from this place in `memory` to the file.
    fn spill(&mut self, from: usize, directory: &std::path::Path) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(tempfile::tempfile_in(directory)?)).clone(),
        };
        let mut at = self
            .spills
            .last()
            .and_then(|last| last.offsets.last())
            .map_or(0, |end| end.next_multiple_of(BLOCK_ALIGN as u64));
        let runs: Vec<_> = self.runs.extract_if(.., |run| run.start >= from).collect();
        let (mut to, mut offsets) = (Appender::new(file.clone(), at), vec![at]);
        for bucket in 0..self.totals.len() {
            for (index, run) in runs.iter().enumerate() {
                prefetch_piece(&self.memory[runs[(index + 2) % runs.len()].piece(&(bucket..bucket + 1))]);
                let piece = &self.memory[run.piece(&(bucket..bucket + 1))];
                to.write_all(piece)?;
                at += piece.len() as u64;
            }
            offsets.push(at);
        }
        to.write_all(&[0; BLOCK_ALIGN][..(at.next_multiple_of(BLOCK_ALIGN as u64) - at) as usize])?;
        to.finish()?;
        bypass_cache(&file, true);
        self.index.set(self.index.bytes() + size_of_val(&offsets[..]));
        self.spills.push(Spill { runs, offsets });
        Ok(())
    }
}

impl Reclaim for Slab {
    fn reclaimable(&self) -> usize {
        self.contents.read().touched.bytes()
    }

    fn reclaim(&self) -> Result<()> {
        let contents = &mut *self.contents.write();
        self.spill(contents, 0)?;
        contents.memory = Pages::default();
        contents.touched.set(0);
        Ok(())
    }
}
