//! One pass of the sample sort, and the writers that feed it.

use crate::chunk::Chunk;
use crate::context::Context;
use crate::encoding::Encoded;
use crate::record::Record;
use crate::settings::buckets_for;
use crate::slab::Slab;
use crate::splitters::{self, Splitters};
use anyhow::Result;
use millrace_records::span;
use millrace_system::MemoryReservation;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

/// How a run's place in the input is numbered: its task, then this many bits for its turn in the task.
const RUN_BITS: u32 = 24;

/// Records dealt by one set of splitters.
pub struct Level {
    pub context: Arc<Context>,
    pub splitters: OnceLock<Splitters>,
    pub slabs: Mutex<Vec<Arc<Slab>>>,
}

/// One thread's way in. Equal keys come out in the order of their tasks, and then as they went in.
pub struct Writer {
    pub(crate) level: Arc<Level>,
    slab: Arc<Slab>,
    chunk: Chunk,
    order: u64,
    reservation: MemoryReservation,
}

impl Level {
    pub(crate) fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context: context.clone(), splitters: OnceLock::new(), slabs: Mutex::default() })
    }

    pub(crate) fn writer(self: &Arc<Self>) -> Writer {
        let mut slabs = self.slabs.lock();
        let unpaired = slabs.last().filter(|_| slabs.len() % 2 == 1);
        let slab = Slab::new(&self.context, unpaired.map(|slab| &**slab));
        slabs.push(slab.clone());
        Writer {
            level: self.clone(),
            slab,
            chunk: Chunk::default(),
            order: 0,
            reservation: self.context.settings.memory_pool.new_reservation(),
        }
    }
}

impl Writer {
    /// Starts the records of the task `task`. A writer's tasks come in ascending order.
    pub fn begin_task(&mut self, task: usize) -> Result<()> {
        self.begin_run((task as u64) << RUN_BITS)
    }

    pub(crate) fn begin_run(&mut self, order: u64) -> Result<()> {
        self.flush().map(|()| self.order = order)
    }

    /// Takes records that have been through a shuffle, and so have any partitions in front of their keys.
    pub(crate) fn push_records(&mut self, records: &[Record], buffer: &[u8]) -> Result<()> {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for records in records.chunk_by(|a, b| a.source == b.source).flat_map(|same| same.chunks(1024)) {
            let (base, mut end) = (records.iter().map(|record| record.start as usize).min().unwrap_or(0), 0);
            keys.clear();
            values.clear();
            for record in records {
                let (start, key, value) =
                    (record.start as usize - base, record.key_length as usize, record.value_length as usize);
                keys.push(span(start, start + key));
                values.push(span(start + key, start + key + value));
                end = end.max(start + key + value);
            }
            let heap = &buffer[base..base + end];
            self.push(records[0].source, Encoded { heap, spans: &keys }, Encoded { heap, spans: &values }, &[])?;
        }
        Ok(())
    }

    /// `partitions` has one for each record if the shuffle is partitioned. `source` comes back with each.
    pub fn push(&mut self, source: u16, keys: Encoded<'_>, values: Encoded<'_>, partitions: &[u32]) -> Result<()> {
        let _activity = millrace_system::profile::during("gather records to sort");
        let limit = self.level.context.settings.chunk_bytes();
        let mut done = if self.level.context.discards.get().is_some() { keys.spans.len() } else { 0 };
        while done < keys.spans.len() {
            let rows = done..Chunk::fitting(keys, values, done, limit);
            done = rows.end;
            self.chunk.push(
                source,
                keys.rows(rows.clone()),
                values.rows(rows.clone()),
                partitions.get(rows).unwrap_or_default(),
            );
            self.reservation.resize(self.reservation.bytes().max(self.chunk.bytes()))?;
            if self.chunk.bytes() >= limit {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Moves the gathered records into a run, where readers find them.
    pub fn flush(&mut self) -> Result<()> {
        if self.chunk.is_empty() {
            return Ok(());
        }
        let settings = &self.level.context.settings;
        let splitters = self.level.splitters.get_or_init(|| {
            let _activity = millrace_system::profile::during("choose buckets (serial)");
            let wanted = buckets_for(settings.expected_bytes.max(self.chunk.bytes() as u64), settings.share());
            Splitters::choose(self.chunk.sample(wanted * splitters::OVERSAMPLING), wanted, settings.head(), settings)
        });
        self.slab.add_run(self.order, &mut self.chunk, splitters)?;
        self.order += 1;
        // A huge record should not keep much of a small budget.
        if self.chunk.bytes() > (settings.share() / 8).max(2 << 20) {
            self.chunk = Chunk::default();
            self.reservation.set(0);
        }
        self.chunk.clear();
        settings.memory_pool.spill_until_within_limit()
    }
}
