//! Loads buckets and sorts them.
//!
//! Keys are sorted a few bytes at a time. Those bytes and the record's index are packed into one u64,
//! which sorts without branches and keeps equal keys in order; only ties go on to the next bytes.

use super::gather::Gathered;
use super::record::{Record, corrupt, word};
use crate::read_ahead::ReadAhead;
use crate::sort_batch::SortBatch;
use anyhow::Result;
use millrace_system::profile;
use millrace_system::{MemoryPool, MemoryReservation};
use std::ops::Range;
use std::sync::Arc;

/// Holds one `SortBatch` at a time, in buffers that it reuses.
pub struct Sorter<'a> {
    ahead: Option<&'a ReadAhead>,
    gathered: Gathered,
    unsorted: Vec<Record>,
    sorted: Vec<Record>,
    items: Vec<u64>,
    ties: Vec<u32>,
    reservation: MemoryReservation,
}

impl<'a> Sorter<'a> {
    pub(super) fn new(memory_pool: &Arc<MemoryPool>, ahead: Option<&'a ReadAhead>) -> Self {
        let (unsorted, sorted, items, ties) = Default::default();
        Self {
            ahead,
            gathered: Gathered::new(memory_pool),
            unsorted,
            sorted,
            items,
            ties,
            reservation: memory_pool.new_reservation(),
        }
    }

    /// The records, in the order that they were written, and the buffer that they lie in.
    pub(super) fn gather(&mut self, load: &SortBatch) -> Result<(&[Record], &[u8])> {
        let (_activity, gathered) = (profile::during("collect buckets"), &mut self.gathered);
        self.reservation.resize(self.reservation.bytes().max(load.weight.saturating_sub(load.bytes) as usize))?;
        match self.ahead {
            Some(ahead) => ahead.with(load, |fetched| gathered.fill(load, fetched))?,
            None => gathered.fill(load, None)?,
        }
        self.unsorted.clear();
        for (_, piece) in &gathered.pieces {
            Record::parse(&gathered.buffer.bytes, piece.clone(), &mut self.unsorted).ok_or_else(corrupt)?;
        }
        Ok((&self.unsorted, &gathered.buffer.bytes))
    }

    /// Reads the records of `load`, and sorts them by key.
    pub fn sort(&mut self, load: &SortBatch) -> Result<()> {
        self.gather(load)?;
        let _activity = profile::during("sort");
        if load.one_key {
            self.unsorted.iter_mut().skip(1).for_each(|record| record.repeats = true);
            std::mem::swap(&mut self.unsorted, &mut self.sorted);
            return Ok(());
        }
        sort(&self.gathered.buffer.bytes, &mut self.unsorted, &mut self.items, &mut self.ties, &mut self.sorted);
        Ok(())
    }

    /// The last load's records in order, and the buffer that they lie in.
    #[inline]
    pub fn sorted(&self) -> (&[Record], &[u8]) {
        (&self.sorted, &self.gathered.buffer.bytes)
    }
}

/// `buffer` is padded.
fn sort(buffer: &[u8], records: &mut [Record], items: &mut Vec<u64>, ties: &mut Vec<u32>, sorted: &mut Vec<Record>) {
    // From the top: `width` bytes of key, three bits for how many of them there are, and the index.
    let index_bits = records.len().max(2).next_power_of_two().ilog2();
    let (width, index_mask) = (((61 - index_bits) / 8).min(6) as usize, (1u64 << index_bits) - 1);
    let index = |item: u64| (item & index_mask) as usize;
    items.clear();
    items.extend(0..records.len() as u64);
    ties.resize(ties.len().max(records.len()), 0);

    // Ranges of items whose keys are the same up to a depth.
    let mut pending: Vec<(Range<usize>, usize)> = Vec::from_iter((records.len() > 1).then_some((0..records.len(), 0)));
    while let Some((range, depth)) = pending.pop() {
        let tied = &mut items[range.clone()];
        let (depth, all_equal) = common_depth(buffer, tied.iter().map(|item| &records[index(*item)]), depth);
        if all_equal {
            tied[1..].iter().for_each(|item| records[index(*item)].repeats = true);
            continue;
        }
        for item in tied.iter_mut() {
            let record = &records[index(*item)];
            let left = record.key_length as usize - depth;
            let bytes = word(buffer, record.start as usize + depth) & !(u64::MAX >> (8 * left.min(width)));
            *item = bytes | (left.min(width + 1) as u64) << index_bits | *item & index_mask;
        }
        // Logs come in runs that are already in order, which the stable sort finds and merges.
        let in_order = tied.len() >= 128 && tied[..64].windows(2).filter(|pair| pair[0] > pair[1]).count() <= 2;
        if in_order {
            tied.sort()
        } else {
            tied.sort_unstable()
        }

        // Most ties are equal keys, in twos and threes. Listing them first, and comparing each with the one
        // before, takes no branch that depends on how many there are.
        let is_tie = |at: usize| tied[at] ^ tied[at - 1] <= index_mask;
        let mut count = 0;
        for at in 1..tied.len() {
            ties[count] = at as u32;
            count += usize::from(is_tie(at));
        }
        let mut next = 0;
        while next < count {
            let at = ties[next] as usize;
            let (before, record) = (records[index(tied[at - 1])], &mut records[index(tied[at])]);
            record.repeats = same_from(buffer, &before, record, depth + width);
            next += 1;
            if !record.repeats {
                let start = (1..at).rfind(|earlier| !is_tie(*earlier)).unwrap_or(0);
                let end = (at + 1..tied.len()).find(|later| !is_tie(*later)).unwrap_or(tied.len());
                tied[start..at].iter().for_each(|item| records[index(*item)].repeats = false);
                pending.push((range.start + start..range.start + end, depth + width));
                next += end - at - 1;
            }
        }
    }
    sorted.clear();
    sorted.extend(items.iter().map(|item| records[index(*item)]));
}

/// Whether two keys that agree in their first `known` bytes, or as many as they have, are equal.
#[inline(always)]
fn same_from(buffer: &[u8], a: &Record, b: &Record, known: usize) -> bool {
    let (length, known) = (a.key_length as usize, known.min(a.key_length.min(b.key_length) as usize));
    let halves = |record: &Record| {
        let bytes: &[u8; 32] = buffer[record.start as usize + known..].first_chunk().expect("buffers are padded");
        [0, 1].map(|half| u128::from_le_bytes(bytes.as_chunks().0[half]))
    };
    if length - known > 32 {
        return a.key(buffer)[known..] == b.key(buffer)[known..];
    }
    let ([a_low, a_high], [b_low, b_high]) = (halves(a), halves(b));
    let [low, high] = LOW_BYTES[length - known];
    ((a_low ^ b_low) & low | (a_high ^ b_high) & high | u128::from(a.key_length ^ b.key_length)) == 0
}

/// For each count, a mask of that many of 32 bytes.
static LOW_BYTES: [[u128; 2]; 33] = {
    let (mut masks, mut count) = ([[0; 2]; 33], 1);
    while count <= 32 {
        masks[count] = masks[count - 1];
        masks[count][(count - 1) / 16] |= 0xff << ((count - 1) % 16 * 8);
        count += 1;
    }
    masks
};

/// How many bytes the keys share, given that they share `known`; and whether that is all of each.
#[inline(always)]
fn common_depth<'a>(
    buffer: &[u8],
    records: impl Iterator<Item = &'a Record> + Clone,
    mut known: usize,
) -> (usize, bool) {
    let Some(first) = records.clone().next() else { return (known, true) };
    let window = |record: &Record, at: usize| {
        u128::from_le_bytes(*buffer[record.start as usize + at..].first_chunk().expect("buffers are padded"))
    };
    // Sixteen bytes of every key at a time, with no branch for their loads to wait on.
    loop {
        let (own, mut differences, mut shortest, mut longest) = (window(first, known), 0, u32::MAX, 0);
        for record in records.clone() {
            differences |= window(record, known) ^ own;
            (shortest, longest) = (shortest.min(record.key_length), longest.max(record.key_length));
        }
        known = (known + differences.trailing_zeros() as usize / 8).min(shortest as usize);
        if differences != 0 || known == shortest as usize {
            return (known, known == longest as usize);
        }
    }
}
