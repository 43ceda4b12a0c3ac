//! Carries one process's shuffle to others', as blocks of sorted, compressed records that may arrive in any order.
//!
//! A block is a `Header` and then its records as runs hold them.

use super::record::{Record, corrupt};
use super::splitters::{OVERSAMPLING, Splitters};
use crate::Shuffle;
use crate::level::Writer;
use crate::settings::buckets_for;
use anyhow::{Result, ensure};
use millrace_codecs::{Codec, Framing};
use millrace_system::MemoryReservation;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Under half of the smallest region of the JVM's heap, past which an array is dear to make.
const BLOCK_BYTES: usize = 384 << 10;
/// The most that one thread holds in blocks that are not full.
const OPEN_BYTES: usize = 8 << 20;
/// After a block that compression shrank by less than an eighth, this many are sent as they are.
const PLAIN_BLOCKS: u32 = 31;
/// How a block's place in the input is numbered: its task, its turn in the task, and room for the runs that it makes.
const TASK_SHIFT: u32 = 40;
const TURN: u64 = 1 << 16;
/// Buckets are chosen from at least this much, and from all of some task's blocks, since those are in key order.
const SAMPLED_BYTES: usize = 4 << 20;
/// Each task makes a run, which has an offset for each bucket. So with many tasks, there are few buckets at first.
const PIECE_BYTES: usize = 256;

#[derive(Serialize, Deserialize)]
struct Header<'a> {
    order: u64,
    /// What the importer needs, to make sense of the records' sources.
    note: &'a [u8],
    /// Its records' size, if they are compressed.
    packed_from: Option<usize>,
}

/// Takes blocks into a shuffle.
pub struct Importer<F> {
    writer: Writer,
    tasks: usize,
    /// From a note, the source that stands for each of a block's. With none, they stay as they are.
    sources: F,
    /// The blocks that came before there were buckets, and their bytes.
    held: Option<(Vec<Vec<u8>>, MemoryReservation)>,
    last_order: Option<u64>,
    plain: Vec<u8>,
    records: Vec<Record>,
}

impl Shuffle {
    /// Once all writers are flushed: gives `send` every record, in blocks for the partitions that their keys have.
    /// Equal keys are imported in the order of their `task`s.
    pub fn export(
        &self,
        task: usize,
        note: &[u8],
        partition_of: impl Fn(&[u8]) -> usize + Sync,
        send: impl Fn(usize, &[u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (units, turns) = (self.units()?, Mutex::new(HashMap::new()));
        self.read(&units, |turn, mut sorter| {
            let (mut block, mut plain_left) = (Vec::new(), 0u32);
            let mut close = |partition: usize, plain: &[u8]| {
                let first = (task as u64) << TASK_SHIFT;
                let order = *turns.lock().entry(partition).and_modify(|order| *order += TURN).or_insert(first);
                ensure!(
                    order >> TASK_SHIFT == task as u64,
                    "a task emitted too much for one partition; lower `split-size`"
                );
                block.clear();
                let header = Header { order, note, packed_from: (plain_left == 0).then_some(plain.len()) };
                postcard::to_extend(&header, &mut block)?;
                if plain_left == 0 {
                    Codec::Lz4.compress(Framing::Raw, plain, &mut block)?;
                    plain_left = if block.len() > plain.len() / 8 * 7 { PLAIN_BLOCKS } else { 0 };
                } else {
                    block.extend_from_slice(plain);
                    plain_left -= 1;
                }
                send(partition, &block)
            };
            let (mut open, mut open_bytes) = (HashMap::<usize, Vec<u8>>::new(), 0);
            while let Some(unit) = turn.next() {
                for load in &units[unit].loads {
                    sorter.sort(load)?;
                    let (records, buffer) = sorter.sorted();
                    let mut partitioned =
                        records.iter().map(|record| (partition_of(record.key(buffer)), record)).peekable();
                    while let Some(&(partition, _)) = partitioned.peek() {
                        let plain = open.entry(partition).or_default();
                        open_bytes -= plain.len();
                        while let Some((_, record)) = partitioned.next_if(|(other, _)| *other == partition) {
                            record.append_to(buffer, plain);
                            if plain.len() >= BLOCK_BYTES {
                                close(partition, plain).map(|()| plain.clear())?;
                            }
                        }
                        open_bytes += plain.len();
                        if open_bytes >= OPEN_BYTES || open.len() * BLOCK_BYTES > 64 * OPEN_BYTES {
                            open.drain()
                                .filter(|(_, plain)| !plain.is_empty())
                                .try_for_each(|(to, plain)| close(to, &plain))?;
                            open_bytes = 0;
                        }
                    }
                }
            }
            open.drain().filter(|(_, plain)| !plain.is_empty()).try_for_each(|(to, plain)| close(to, &plain))
        })
    }

    /// For the blocks of so many tasks. Nothing else may write to it.
    pub fn importer<F: Fn(&[u8]) -> Result<Vec<u16>>>(&self, tasks: usize, sources: F) -> Importer<F> {
        let held = Some((Vec::new(), self.context.settings.memory_pool.new_reservation()));
        Importer {
            writer: self.writer(),
            tasks,
            sources,
            held,
            last_order: None,
            plain: Vec::new(),
            records: Vec::new(),
        }
    }
}

/// Leaves a block's records in `records`, and returns its header and the buffer that they lie in.
fn unpack<'a>(block: &'a [u8], plain: &'a mut Vec<u8>, records: &mut Vec<Record>) -> Result<(Header<'a>, &'a [u8])> {
    let (header, mut buffer) = postcard::take_from_bytes::<Header<'_>>(block).map_err(|_| corrupt())?;
    if let Some(size) = header.packed_from {
        plain.clear();
        Codec::Lz4.decompress(Framing::Raw, buffer, size, plain).map_err(|_| corrupt())?;
        buffer = plain;
    }
    records.clear();
    Record::parse(buffer, 0..buffer.len(), records).ok_or_else(corrupt)?;
    Ok((header, buffer))
}

impl<F: Fn(&[u8]) -> Result<Vec<u16>>> Importer<F> {
    /// Adds the records of `block`.
    pub fn push(&mut self, block: &[u8]) -> Result<()> {
        let Some((blocks, reservation)) = &mut self.held else { return self.write(block) };
        let task =
            |block: &[u8]| postcard::from_bytes::<Header<'_>>(block).map(|header| header.order >> TASK_SHIFT).ok();
        let is_fair =
            reservation.bytes() >= SAMPLED_BYTES && blocks.last().is_some_and(|last| task(last) != task(block));
        if is_fair || reservation.bytes() > self.writer.level.context.settings.memory / 4 {
            return self.release().and_then(|()| self.write(block));
        }
        blocks.push(block.into());
        reservation.resize(reservation.bytes() + block.len())
    }

    /// Chooses the buckets, and writes the blocks that were held for that.
    fn release(&mut self) -> Result<()> {
        let Some((blocks, mut reservation)) = self.held.take().filter(|(blocks, _)| !blocks.is_empty()) else {
            return Ok(());
        };
        let (level, mut samples) = (self.writer.level.clone(), Vec::new());
        let settings = &level.context.settings;
        let expected = settings.expected_bytes.max(reservation.bytes() as u64);
        let wanted =
            buckets_for(expected, settings.share()).min(expected as usize / self.tasks.max(1) / PIECE_BYTES).max(1);
        for block in &blocks {
            let (_, buffer) = unpack(block, &mut self.plain, &mut self.records)?;
            let step = self.records.len().div_ceil((wanted * OVERSAMPLING * block.len()).div_ceil(reservation.bytes()));
            samples.extend(self.records.iter().step_by(step.max(1)).map(|record| record.key(buffer).to_vec()));
        }
        // Its keys already have their partitions in front.
        level.splitters.get_or_init(|| Splitters::choose(samples, wanted, 0, settings));
        blocks.into_iter().try_for_each(|block| {
            reservation.set(reservation.bytes() - block.len());
            self.write(&block)
        })
    }

    fn write(&mut self, block: &[u8]) -> Result<()> {
        let (Header { order, note, .. }, buffer) = unpack(block, &mut self.plain, &mut self.records)?;
        if self.last_order.replace(order).is_none_or(|last| last + TURN != order) {
            self.writer.begin_run(order)?;
        }
        let sources = (self.sources)(note)?;
        for record in self.records.iter_mut().filter(|_| !sources.is_empty()) {
            record.source = *sources.get(usize::from(record.source)).ok_or_else(corrupt)?;
        }
        self.writer.push_records(&self.records, buffer)
    }

    /// Makes all the blocks' records visible to readers.
    pub fn finish(mut self) -> Result<()> {
        self.release()?;
        self.writer.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Scratch, Settings};
    use millrace_system::MemoryPool;

    fn shuffle(memory: usize) -> Shuffle {
        Shuffle::new(Settings {
            memory_pool: MemoryPool::new(memory, 1 << 30),
            memory,
            threads: 2,
            temp_dir: std::env::temp_dir(),
            expected_bytes: 4 << 20,
            partitioned: false,
            group_length: None,
            whole_keys: false,
        })
    }

    #[test]
    fn blocks_in_any_order_give_a_stable_sort() {
        for seed in 0..12 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (memory, keys) = ([256 << 10, 64 << 20][seed as usize % 2], [1, 5, 100_000][seed as usize % 3]);
            let (mut expected, blocks) = (Vec::new(), Mutex::new(Vec::new()));
            for task in 0..5 {
                let (from, [mut ks, mut vs]) = (shuffle(memory), <[Scratch; 2]>::default());
                for _ in 0..random.usize(..20_000) {
                    let value =
                        std::iter::repeat_with(|| random.u8(..=if seed < 6 { 1 } else { 255 })).take(60).collect();
                    let (key, value): &(_, Vec<u8>) =
                        expected.push_mut((random.u32(..keys).to_string().into_bytes(), value));
                    ks.push_with(|to| to.extend(key));
                    vs.push_with(|to| to.extend(value));
                }
                let mut writer = from.writer();
                writer.push(0, ks.encoded(), vs.encoded(), &[]).and_then(|()| writer.flush()).unwrap();
                let keep = |to, block: &[u8]| {
                    blocks.lock().extend((to == 0).then(|| block.to_vec()));
                    Ok(())
                };
                from.export(task, &[], |key| usize::from(key[0] == b'3'), keep).unwrap();
            }
            let (to, mut blocks) = (shuffle(memory), blocks.into_inner());
            random.shuffle(&mut blocks);
            let mut importer = to.importer(5, |_| Ok(Vec::new()));
            blocks.iter().try_for_each(|block| importer.push(block)).and_then(|()| importer.finish()).unwrap();

            let (mut sorter, mut found) = (crate::Sorter::new(&to.context.settings.memory_pool, None), Vec::new());
            for load in to.units().unwrap().iter().flat_map(|unit| &unit.loads) {
                sorter.sort(load).unwrap();
                let (records, buffer) = sorter.sorted();
                found.extend(records.iter().map(|record| (record.key(buffer).to_vec(), record.value(buffer).to_vec())));
            }
            expected.retain(|(key, _)| key[0] != b'3');
            expected.sort_by(|a, b| a.0.cmp(&b.0));
            assert!(found == expected, "seed {seed}");
        }
    }
}
