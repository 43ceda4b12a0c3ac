//! Remembers recent keys' numbers by their column's own 4 or 8 bytes, so that most are neither encoded nor hashed.
//!
//! For text those bytes are a span. That stands for the same key for as long as batches come with the same heap,
//! as they do from a format that points rows into a dictionary.

use millrace_records::{Builder, Column, Kind, Type};

const SLOT_BITS: u32 = 16;
/// How many batches go by unexamined after several in a row whose keys were mostly new.
const PAUSE: u32 = 64;
const TRIES: u32 = 4;
/// Between `recall` and `learn`, marks a place in `unknown` that stands in for a number.
const PENDING: u32 = 1 << 31;

pub struct GroupIndexCache {
    /// A key's bytes, its number, and when and how that was learnt: `epoch`, with the low bit for an absent key.
    slots: Vec<(u64, u32, u32)>,
    epoch: u32,
    /// The last batch's heap, if it looked like a dictionary.
    heap: Vec<u8>,
    heap_length: usize,
    /// The first row of each key that `recall` did not know, with its slot; and those keys.
    unknown: Vec<(u32, u32)>,
    keys: Builder,
    failures: u32,
    paused: u32,
}

/// Spans go by their start, so that a dictionary's entries, each behind a four-byte length, do not collide.
#[inline(always)]
fn slot_of(word: u64, is_span: bool) -> usize {
    let hash = if is_span { word >> 2 } else { word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS) };
    hash as usize & ((1 << SLOT_BITS) - 1)
}

impl GroupIndexCache {
    pub fn new(key: &Type) -> Self {
        let (slots, heap, unknown) = Default::default();
        Self { slots, epoch: 2, heap, heap_length: 0, unknown, keys: Builder::new(key), failures: 0, paused: 0 }
    }

    pub fn forget(&mut self) {
        self.epoch = self.epoch.checked_add(2).unwrap_or_else(|| {
            self.slots.clear();
            2
        });
    }

    /// Fills in the numbers that it knows, and returns the other keys for `learn`. None if these keys are not
    /// of one plain field, or do not repeat enough.
    pub fn recall(&mut self, keys: &Column<'_>, numbers: &mut Vec<u32>) -> Option<Column<'_>> {
        let mut leaf = if keys.ty.kind.has_fields() && keys.children.len() == 1 { &keys.children[0] } else { keys };
        let mut present = &[][..];
        if leaf.ty.kind == Kind::Optional {
            (present, leaf) = (leaf.values, &leaf.children[0]);
        }
        self.paused = self.paused.saturating_sub(1);
        let same_length = std::mem::replace(&mut self.heap_length, leaf.heap.len()) == leaf.heap.len();
        let shared = same_length || leaf.heap.len() < keys.rows * 24;
        if self.paused > 0 || !shared || !leaf.children.is_empty() || keys.rows < 256 {
            return None;
        }
        if self.heap != leaf.heap {
            leaf.heap.clone_into(&mut self.heap);
            self.forget();
        }
        numbers.resize(keys.rows, 0);
        match leaf.ty.kind.width() {
            4 => self.look_up(leaf.fixed(), present, numbers, |bytes| u32::from_le_bytes(bytes).into()),
            8 => self.look_up(leaf.fixed(), present, numbers, u64::from_le_bytes),
            _ => return None,
        }
        self.failures = if self.unknown.len() * 2 > keys.rows { self.failures + 1 } else { 0 };
        if self.failures == TRIES {
            (self.failures, self.paused) = (0, PAUSE);
        }
        self.keys.truncate(0);
        for rows in self.unknown.chunk_by(|a, b| a.0 + 1 == b.0) {
            self.keys.extend(keys, rows[0].0 as usize..rows[0].0 as usize + rows.len());
        }
        Some(self.keys.column())
    }

    fn look_up<const N: usize>(
        &mut self,
        values: &[[u8; N]],
        present: &[u8],
        numbers: &mut [u32],
        read: impl Fn([u8; N]) -> u64,
    ) {
        self.slots.resize(1 << SLOT_BITS, (0, 0, 0));
        self.unknown.clear();
        let (slots, is_span) = (&mut self.slots[..1 << SLOT_BITS], !self.heap.is_empty());
        for (row, (value, number)) in values.iter().zip(numbers).enumerate() {
            let (word, absent) = (read(*value), present.get(row) == Some(&0));
            let at = slot_of(word, is_span);
            let (slot, learnt) = (&mut slots[at], self.epoch | u32::from(absent));
            if (slot.0, slot.2) != (word, learnt) {
                *slot = (word, PENDING | self.unknown.len() as u32, learnt);
                self.unknown.push((row as u32, at as u32));
            }
            *number = slot.1;
        }
    }

    /// Takes the numbers of the keys that `recall` returned, and fills them in.
    pub fn learn(&mut self, found: &[u32], numbers: &mut [u32]) {
        if found.is_empty() {
            return;
        }
        // In order, since a slot holds the last key that took it.
        for (&(_, at), &number) in self.unknown.iter().zip(found) {
            self.slots[at as usize].1 = number;
        }
        for number in numbers {
            let learnt = found[((*number ^ PENDING) as usize).min(found.len() - 1)];
            *number = std::hint::select_unpredictable(*number >= PENDING, learnt, *number);
        }
    }
}
