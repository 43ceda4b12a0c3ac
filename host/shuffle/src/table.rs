//! Numbers distinct keys, for a combiner.
//!
//! A slot is sixteen bytes: a key of up to thirteen bytes itself, or else its hash, and its number. So a
//! short key costs one cache line, which is asked for well before it is needed.

use super::record::prefetch;
use super::{Encoded, Scratch};
use anyhow::Result;
use millrace_records::{Span, append, span_range};
use millrace_system::Pages;
use std::hash::{BuildHasher, RandomState};
use twox_hash::XxHash3_64;

const INLINE_BYTES: usize = 13;
/// A slot's thirteenth byte is its mark: a shorter key's length plus one, this for a long key, or a key's own last byte.
/// A key of thirteen bytes whose last could be taken for one of the others counts as long.
const LONG: u64 = 14;
const MARK_SHIFT: u32 = 32;
const NUMBER_SHIFT: u32 = 40;
/// The most that a table can number.
pub const MAX_KEYS: usize = 1 << (64 - NUMBER_SHIFT);
const _: () = assert!(millrace_records::Batch::MAX_ROWS <= MAX_KEYS);
/// Enough keys for a load from memory to arrive while they are worked on.
const GROUP: usize = 32;
const FIRST_SLOTS: usize = 1024;

/// The key's first eight bytes. Then its next four, its mark and its number. A long key has its hash and
/// its offset in the first word, and its length in place of the four. An empty slot is all zeros.
type Slot = [u64; 2];

/// A hash table that gives each distinct key the next index.
pub struct Table {
    slots: Pages,
    /// By number.
    keys: Scratch,
    /// Random, so that no input can be made to collide. Numbers do not depend on it.
    seeds: [u64; 2],
}

/// For each length, the bits of a slot that the key's bytes fill; its mark; and the least that the marked word may be.
static MASKS: [[u64; 4]; INLINE_BYTES + 1] = {
    let (mut masks, mut length) = ([[0; 4]; INLINE_BYTES + 1], 0);
    while length <= INLINE_BYTES {
        let mask = (1u128 << (8 * length)) - 1;
        let (mark, least) = if length < INLINE_BYTES { (length as u64 + 1, 0) } else { (0, LONG + 1) };
        masks[length] = [mask as u64, (mask >> 64) as u64, mark << MARK_SHIFT, least << MARK_SHIFT];
        length += 1;
    }
    masks
};

impl Table {
    /// With no keys.
    pub fn new() -> Result<Self> {
        let random = RandomState::new();
        Ok(Self {
            slots: Pages::new(FIRST_SLOTS * size_of::<Slot>())?,
            keys: Scratch::default(),
            seeds: [0, 1].map(|n| random.hash_one(n)),
        })
    }

    /// The keys, by number.
    pub fn keys(&self) -> Encoded<'_> {
        self.keys.encoded()
    }

    /// How many keys it has.
    #[expect(clippy::len_without_is_empty, reason = "it is the next key's index")]
    pub fn len(&self) -> usize {
        self.keys.spans.len()
    }

    /// Slots are kept at most half full, past which a miss takes several probes.
    fn slot_bytes_for(&self, more: usize) -> usize {
        let needed = ((self.len() + more) * 2).next_power_of_two() * size_of::<Slot>();
        // While it is small it grows in larger steps, to be filled again less often.
        if needed <= self.slots.len() { self.slots.len() } else { needed.max((self.slots.len() * 4).min(8 << 20)) }
    }

    /// The memory that it will take with `more` keys.
    pub fn bytes_with(&self, more: usize) -> usize {
        self.slot_bytes_for(more) + self.keys.heap.len() + (self.len() + more) * size_of::<Span>()
    }

    /// Forgets every key.
    pub fn clear(&mut self) -> Result<()> {
        match self.len() * 32 * size_of::<Slot>() < self.slots.len() {
            true => self.slots = Pages::new(FIRST_SLOTS * size_of::<Slot>())?,
            false => self.slots.fill(0),
        }
        self.keys.clear();
        Ok(())
    }

    /// Replaces `numbers` by each key's. A new key gets the next, and there must be room for all to be new.
    pub fn number(&mut self, keys: Encoded<'_>, numbers: &mut Vec<u32>) -> Result<()> {
        let bytes = self.slot_bytes_for(keys.spans.len());
        if bytes > self.slots.len() {
            self.slots = Pages::default();
            self.slots = Pages::new(bytes)?;
            // In order of arrival, so that frequent keys tend to get the slots that they hash to.
            let known = self.keys.encoded();
            probe(&mut self.slots, self.seeds, known, &mut RehashKeys(known), |_, _| ());
        }
        numbers.resize(keys.spans.len(), 0);
        let numbers = &mut numbers[..];
        probe(&mut self.slots, self.seeds, keys, &mut self.keys, |row, number| numbers[row] = number);
        Ok(())
    }

    /// Replaces `indexes` by each key's number, or by `u32::MAX` for a key that it does not have.
    pub fn find(&self, keys: Encoded<'_>, indexes: &mut Vec<u32>) {
        let slots: &[Slot] = bytemuck::cast_slice(&self.slots);
        let last_slot = slots.len() - 1;
        indexes.clear();
        let mut lookups = [([0; 2], 0); GROUP];
        for spans in keys.spans.chunks(GROUP) {
            for (lookup, span) in lookups.iter_mut().zip(spans) {
                let (low, high) = tag(keys.heap, *span, self.seeds[0]);
                *lookup = ([low, high], hash_tag(low, high, self.seeds) & last_slot);
                prefetch(slots.as_ptr().wrapping_add(lookup.1));
            }
            indexes.extend(lookups.iter().zip(spans).map(|(&(tag, mut slot_index), span)| {
                loop {
                    let slot = &slots[slot_index & last_slot];
                    if is_match(slot, &tag, &self.keys.heap, || &keys.heap[span_range(*span)]) {
                        return (slot[1] >> NUMBER_SHIFT) as u32;
                    } else if slot[1] == 0 {
                        return u32::MAX;
                    }
                    slot_index += 1;
                }
            }));
        }
    }
}

#[inline(always)]
fn hash_tag(low: u64, high: u64, seeds: [u64; 2]) -> usize {
    let product = u128::from(low ^ seeds[0]) * u128::from(high ^ seeds[1]);
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) as usize >> 32
}

/// Whether `slot` holds the key that has `tag`. `heap` has the table's long keys.
#[inline(always)]
fn is_match<'a>(slot: &Slot, tag: &Slot, heap: &[u8], get_key: impl FnOnce() -> &'a [u8]) -> bool {
    match tag[1] >> MARK_SHIFT {
        LONG => long_match(slot, tag).is_some_and(|start| heap[start..].starts_with(get_key())),
        _ => (slot[0] ^ tag[0]) | differs(slot[1], tag[1]) == 0,
    }
}

/// Where a table's keys are kept.
trait Keys {
    fn heap(&self) -> &[u8];
    /// Keeps a new key, and returns its number and where it starts in the heap.
    fn add(&mut self, row: usize, key: &[u8]) -> (usize, usize);
}

impl Keys for Scratch {
    fn heap(&self) -> &[u8] {
        &self.heap
    }

    fn add(&mut self, _: usize, key: &[u8]) -> (usize, usize) {
        let added = (self.spans.len(), self.heap.len());
        self.push_with(|heap| append(heap, key));
        added
    }
}

/// Keys that are already kept, going into larger slots.
struct RehashKeys<'a>(Encoded<'a>);

impl Keys for RehashKeys<'_> {
    fn heap(&self) -> &[u8] {
        self.0.heap
    }

    fn add(&mut self, row: usize, _: &[u8]) -> (usize, usize) {
        (row, span_range(self.0.spans[row]).start)
    }
}

/// A key's slot without its number; and a long key's, with all of its hash in place of its offset.
#[inline(always)]
fn tag(heap: &[u8], key: Span, seed: u64) -> (u64, u64) {
    let key = span_range(key);
    let sixteen = heap.get(key.start..key.start + 16).and_then(|bytes| bytes.try_into().ok());
    sixteen.and_then(|bytes| inline_tag(bytes, key.end - key.start)).unwrap_or_else(|| rarer_tag(&heap[key], seed))
}

#[inline(always)]
fn inline_tag(bytes: [u8; 16], length: usize) -> Option<(u64, u64)> {
    let ([low, high, mark, least], bytes) = (MASKS.get(length)?, u128::from_le_bytes(bytes));
    Some((bytes as u64 & low, (bytes >> 64) as u64 & high | mark)).filter(|(_, marked)| marked >= least)
}

#[inline(never)]
fn rarer_tag(key: &[u8], seed: u64) -> (u64, u64) {
    let mut padded = [0; 16];
    let inline = padded
        .get_mut(..key.len())
        .map(|start| start.copy_from_slice(key))
        .and_then(|()| inline_tag(padded, key.len()));
    inline.unwrap_or_else(|| (XxHash3_64::oneshot_with_seed(seed, key), LONG << MARK_SHIFT | key.len() as u64))
}

/// Zero if a slot's second word is the tag's, but for its number.
#[inline(always)]
fn differs(word: u64, tag: u64) -> u64 {
    (word ^ tag) << (64 - NUMBER_SHIFT)
}

/// Where a slot's long key starts, if its hash and length are the tag's.
#[inline(always)]
fn long_match(slot: &Slot, tag: &Slot) -> Option<usize> {
    (u64::from((slot[0] ^ tag[0]) as u32) | differs(slot[1], tag[1]) == 0).then_some((slot[0] >> 32) as usize)
}

/// Some keys on their way to being looked up.
struct Group {
    tags: [[u64; GROUP]; 2],
    homes: [usize; GROUP],
    /// A bit for each long key.
    long: u64,
}

/// Gives `each` every row and its key's number, perhaps after a wrong one. A key passes three steps, a group apart: its slot is asked
/// for; if it is long, so is the key that the slot points at; and it is looked up.
#[inline(always)]
fn probe(slots: &mut [u8], seeds: [u64; 2], keys: Encoded<'_>, kept: &mut impl Keys, mut each: impl FnMut(usize, u32)) {
    let slots: &mut [Slot] = bytemuck::cast_slice_mut(slots);
    let Some(last) = slots.len().checked_sub(1) else { return };
    let mut ring = [const { Group { tags: [[0; GROUP]; 2], homes: [0; GROUP], long: 0 } }; 4];
    let mut coming = keys.spans.chunks(GROUP);
    for step in 0..coming.len() + 2 {
        let (group, mut long) = (&mut ring[step % 4], 0);
        for (index, span) in (0..GROUP).zip(coming.next().unwrap_or_default()) {
            let (low, high) = tag(keys.heap, *span, seeds[0]);
            let home = hash_tag(low, high, seeds) & last;
            (group.tags[0][index], group.tags[1][index], group.homes[index]) = (low, high, home);
            long |= u64::from(high >> MARK_SHIFT == LONG) << index;
            prefetch(slots.as_ptr().wrapping_add(home));
        }
        group.long = long;

        let group = &ring[(step + 3) % 4];
        let mut long = group.long;
        while long != 0 {
            let index = long.trailing_zeros() as usize;
            let tag = [group.tags[0][index], group.tags[1][index]];
            if let Some(start) = (0..3).find_map(|next| long_match(&slots[(group.homes[index] + next) & last], &tag)) {
                [0, tag[1] as u32 as usize - 1]
                    .into_iter()
                    .for_each(|at| prefetch(kept.heap().as_ptr().wrapping_add(start + at)));
            }
            long &= long - 1;
        }

        let Some(first) = step.checked_sub(2).map(|step| step * GROUP) else { continue };
        let (group, mut others) = (&ring[(step + 2) % 4], 0);
        // Most keys are in their home slots, which takes no branch to find out.
        for index in 0..GROUP.min(keys.spans.len() - first) {
            let slot = &slots[group.homes[index] & last];
            others |=
                u64::from((slot[0] ^ group.tags[0][index]) | differs(slot[1], group.tags[1][index]) != 0) << index;
            each(first + index, (slot[1] >> NUMBER_SHIFT) as u32);
        }
        others |= group.long;
        while others != 0 {
            let index = others.trailing_zeros() as usize;
            let tag = [group.tags[0][index], group.tags[1][index]];
            each(first + index, search(slots, tag, group.homes[index], keys.get(first + index), first + index, kept));
            others &= others - 1;
        }
    }
}

#[inline(always)]
fn search(slots: &mut [Slot], tag: Slot, mut at: usize, key: &[u8], row: usize, kept: &mut impl Keys) -> u32 {
    let (last, is_long) = (slots.len() - 1, tag[1] >> MARK_SHIFT == LONG);
    loop {
        let slot = &mut slots[at & last];
        if is_match(slot, &tag, kept.heap(), || key) {
            return (slot[1] >> NUMBER_SHIFT) as u32;
        } else if slot[1] == 0 {
            let (number, start) = kept.add(row, key);
            *slot = [
                if is_long { tag[0] & 0xffff_ffff | (start as u64) << 32 } else { tag[0] },
                tag[1] | (number as u64) << NUMBER_SHIFT,
            ];
            return number as u32;
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_only_in_length_or_near_the_mark_get_their_own_numbers() {
        let (mut random, mut table, mut numbers) = (fastrand::Rng::with_seed(1), Table::new().unwrap(), Vec::new());
        let mut model = std::collections::HashMap::new();
        for _ in 0..200 {
            let (mut keys, mut expected) = (Scratch::default(), Vec::new());
            for _ in 0..random.usize(..500) {
                let mut key = vec![0; random.usize(..20)];
                key.iter_mut().skip(11).take(3).for_each(|byte| *byte = random.u8(..17));
                keys.push_with(|heap| heap.extend(&key));
                let next = model.len() as u32;
                expected.push(*model.entry(key).or_insert(next));
            }
            table.number(keys.encoded(), &mut numbers).unwrap();
            assert_eq!(numbers, expected);
        }
    }
}
