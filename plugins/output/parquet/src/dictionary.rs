//! Numbers a column chunk's distinct values, for as long as that pays.

use millrace::batch::append;
use std::ops::Range;

/// Past this many entries, a dictionary is given up if most values are new.
const TRIAL_ENTRIES: usize = 4096;
const MAX_ENTRIES: usize = u16::MAX as usize;
/// As other writers limit it, since a reader holds all of it.
const MAX_BYTES: usize = 1 << 20;
/// Only values chosen to collide come near this.
const MAX_PROBES: usize = 128;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Dictionary {
    /// One more than an entry's index, or 0. At most a quarter are in use.
    slots: Vec<u16>,
    shift: u32,
    entries: Vec<Entry>,
    /// The entries, as a plain page.
    pub page: Vec<u8>,
    /// Whether each follows its length there.
    prefixed: bool,
}

struct Entry {
    key: Key,
    /// In `page`.
    place: Range<usize>,
}

/// A value of up to 16 bytes, padded with zeros; or a longer one's last eight, and a hash of the rest.
#[derive(Clone, Copy)]
pub struct Key(pub u64, pub u64);

impl Key {
    #[inline(always)]
    pub fn of(heap: &[u8], place: Range<usize>) -> Self {
        let length = place.len() as u32;
        match heap[place.start..].first_chunk::<16>() {
            Some(bytes) if length <= 16 => {
                let (words, mask) = (bytes.as_chunks().0, |bytes: u32| !u64::MAX.unbounded_shl(bytes * 8));
                Self(
                    u64::from_le_bytes(words[0]) & mask(length),
                    u64::from_le_bytes(words[1]) & mask(length.saturating_sub(8)),
                )
            }
            _ => Self::of_any(&heap[place]),
        }
    }

    #[inline(never)]
    fn of_any(bytes: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
        match bytes.last_chunk() {
            Some(last) if bytes.len() > 16 => {
                let mix = |hash: u64, word: &[u8; 8]| {
                    (hash.rotate_left(26) ^ u64::from_le_bytes(*word)).wrapping_mul(MULTIPLIER)
                };
                Self(u64::from_le_bytes(*last), bytes.as_chunks().0.iter().fold(0, mix))
            }
            _ => Self(word(&bytes[..bytes.len().min(8)]), word(bytes.get(8..).unwrap_or_default())),
        }
    }

    #[inline(always)]
    fn slot(self, shift: u32) -> usize {
        let hash = (self.0 ^ self.1.rotate_left(29)).wrapping_mul(MULTIPLIER);
        ((hash ^ hash >> 32).wrapping_mul(MULTIPLIER) >> shift) as usize
    }
}

impl Dictionary {
    pub fn new(prefixed: bool) -> Self {
        Self { slots: vec![0; 1 << 10], shift: 64 - 10, entries: Vec::new(), page: Vec::new(), prefixed }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, index: u16) -> &[u8] {
        &self.page[self.entries[usize::from(index)].place.clone()]
    }

    /// The index of the value that has `seen` before it. None if the dictionary should be given up.
    #[inline(always)]
    pub fn index(&mut self, key: Key, bytes: &[u8], seen: usize) -> Option<u16> {
        let first = key.slot(self.shift);
        for slot in first..first + MAX_PROBES {
            let slot = slot & (self.slots.len() - 1);
            let Some(index) = self.slots[slot].checked_sub(1) else { return self.insert(slot, key, bytes, seen) };
            let entry = &self.entries[usize::from(index)];
            if (entry.key.0 == key.0) & (entry.key.1 == key.1) & (entry.place.end - entry.place.start == bytes.len())
                && (bytes.len() <= 16 || crate::values::compare(self.get(index), bytes).is_eq())
            {
                return Some(index);
            }
        }
        None
    }

    #[inline(never)]
    fn insert(&mut self, slot: usize, key: Key, bytes: &[u8], seen: usize) -> Option<u16> {
        let index = self.entries.len();
        if index >= TRIAL_ENTRIES && index > seen / 8 * 7
            || index == MAX_ENTRIES
            || self.page.len() + bytes.len() > MAX_BYTES
        {
            return None;
        }
        if self.prefixed {
            self.page.extend((bytes.len() as u32).to_le_bytes());
        }
        append(&mut self.page, bytes);
        self.entries.push(Entry { key, place: self.page.len() - bytes.len()..self.page.len() });
        self.slots[slot] = index as u16 + 1;
        if self.entries.len() * 4 > self.slots.len() {
            (self.slots, self.shift) = (vec![0; self.slots.len() * 4], self.shift - 2);
            for (entry, number) in self.entries.iter().zip(1..=u16::MAX) {
                let mut slot = entry.key.slot(self.shift);
                while self.slots[slot] != 0 {
                    slot = (slot + 1) & (self.slots.len() - 1);
                }
                self.slots[slot] = number;
            }
        }
        Some(index as u16)
    }
}
