//! The keys that part one bucket from the next, and finding a key's bucket among them.

use super::record::PADDING;
use super::{HEAD, Settings};
use millrace_records::{Span, span_range};
use std::cmp::Ordering;

/// Samples for each bucket. With eight, few buckets are over twice the average.
pub const OVERSAMPLING: usize = 8;
/// How many keys are searched for together, so that their loads overlap.
const LANES: usize = 8;

/// Bucket `n` holds the keys from bound `n - 1` up to, and not including, bound `n`.
pub struct Splitters {
    pub bounds: Vec<Vec<u8>>,
    window: Window,
    /// Each bound's word, then `u128::MAX` up to a power of two.
    words: Vec<u128>,
    /// The same as a search tree: node `n`'s higher words are under `2n`, and its lower under `2n + 1`.
    /// Going down it is an add with carry, where a binary search compiles to branches. It is kept as high halves and
    /// low halves, which a node's number indexes with no shift.
    tree: [Vec<u64>; 2],
}

/// Makes of each key a number that sorts as it does, unless two numbers are equal and inexact: its
/// partition, the bytes after a prefix that nearly all keys share, and a last byte for their length.
struct Window {
    /// `HEAD` if keys come apart from their partitions, else 0.
    head: usize,
    prefix: Vec<u8>,
    /// The first sixteen bytes of the prefix, and a mask for them.
    short_prefix: (u128, u128),
}

/// The top `n` bytes of a word.
static MASKS: [u128; 17] = {
    let (mut masks, mut bytes) = ([0; 17], 1);
    while bytes <= 16 {
        masks[bytes] = u128::MAX << (128 - 8 * bytes);
        bytes += 1;
    }
    masks
};

fn common_length(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

#[inline(always)]
fn load(heap: &[u8], at: usize) -> u128 {
    u128::from_be_bytes(*heap[at..].first_chunk().expect("heaps are padded"))
}

/// The child of a node that a word lies under, given the halves of the node's own.
#[inline(always)]
fn child(node: usize, word: u128, high: u64, low: u64) -> usize {
    // The compiler would pack several lanes into vectors, or store their flags, which is slower.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it changes only the registers that it names, and the flags.
    unsafe {
        let mut node = node;
        std::arch::asm!(
            "cmp {word_low}, {low}",
            "sbb {word_high}, {high}",
            "adc {node}, {node}",
            word_low = in(reg) word as u64,
            word_high = inout(reg) (word >> 64) as u64 => _,
            low = in(reg) low,
            high = in(reg) high,
            node = inout(reg) node,
            options(pure, nomem, nostack),
        );
        node
    }
    #[cfg(not(target_arch = "x86_64"))]
    (2 * node + usize::from(word < u128::from(high) << 64 | u128::from(low)))
}

impl Window {
    /// `heap` is padded.
    #[inline(always)]
    fn word(&self, partition: u32, heap: &[u8], key: std::ops::Range<usize>) -> u128 {
        let (skipped, width) = (self.prefix.len(), 15 - self.head);
        let shares_prefix = key.len() >= skipped
            && load(heap, key.start) & self.short_prefix.1 == self.short_prefix.0
            && (skipped <= 16 || heap[key.start..key.start + skipped] == self.prefix);
        let (bytes, length) = match shares_prefix {
            true => (
                load(heap, key.start + skipped) & MASKS[width.min(key.len() - skipped)],
                (key.len() - skipped).min(width + 1) + 1,
            ),
            false if heap[key] < self.prefix[..] => (0, 0),
            false => (MASKS[width], 0xfe),
        };
        (if self.head == 0 { bytes } else { u128::from(partition) << 96 | bytes >> 32 }) | length as u128
    }

    #[inline(always)]
    fn is_exact(&self, word: u128) -> bool {
        (1..=16 - self.head).contains(&usize::from(word as u8))
    }

    fn parts<'a>(&self, bound: &'a [u8]) -> (u32, &'a [u8]) {
        let (head, key) = bound.split_at(self.head);
        (head.first_chunk::<HEAD>().map_or(0, |head| u32::from_be_bytes(*head)), key)
    }
}

impl Splitters {
    /// For about `wanted` even buckets. A key that is sampled twice gets a bucket of its own, which
    /// needs no sorting however large it grows; so any two samples end up apart or in such a bucket.
    /// `head` is how many bytes of a sample `classify` will be given as a partition.
    pub fn choose(mut samples: Vec<Vec<u8>>, wanted: usize, head: usize, settings: &Settings) -> Self {
        samples.sort_unstable();
        let (mut bounds, stored_head) = (Vec::new(), settings.head());
        let step = samples.len().div_ceil(wanted).max(1);
        for at in (step..samples.len()).step_by(step).filter(|_| wanted > 1) {
            let (before, key) = (&samples[at - 1], &samples[at]);
            let bound = &key[..(common_length(before, key) + 1).clamp(stored_head, key.len())];
            // With a bound at the start of each group that has one inside, only large groups span units.
            let group = settings.group_length.as_ref().and_then(|length| length(&bound[stored_head..]));
            bounds.extend(group.map(|length| bound[..stored_head + length].to_vec()));
            bounds.push(bound.to_vec());
            if before == key {
                bounds.push([key, &[0][..]].concat());
            }
        }
        bounds.sort_unstable();
        bounds.dedup();

        let first = samples.first().map_or(&[][..], |key| &key[head..]);
        let prefix = first[..samples.iter().map(|key| common_length(first, &key[head..])).min().unwrap_or(0)].to_vec();
        let (padded, mask) = (|key: &[u8]| [key, &[0; PADDING]].concat(), MASKS[prefix.len().min(16)]);
        let window = Window { head, short_prefix: (load(&padded(&prefix), 0) & mask, mask), prefix };
        let word = |(partition, key): (u32, &[u8])| window.word(partition, &padded(key), 0..key.len());
        let mut words: Vec<_> = bounds.iter().map(|bound| word(window.parts(bound))).collect();
        words.resize((words.len() + 1).next_power_of_two(), u128::MAX);
        let node = |node: usize| {
            let (level, height) = (node.max(1).ilog2(), words.len().ilog2());
            words[(((2 * (!node & ((1 << level) - 1)) + 1) << height >> (level + 1)).max(1) - 1).min(words.len() - 1)]
        };
        let tree = [64, 0].map(|shift| (0..words.len()).map(|at| (node(at) >> shift) as u64).collect());
        Self { bounds, window, tree, words }
    }

    pub fn buckets(&self) -> usize {
        self.bounds.len() + 1
    }

    /// Replaces `buckets` by each key's. `heap` is padded, and `partitions` is empty without a head.
    pub fn classify(&self, heap: &[u8], keys: &[Span], partitions: &[u32], buckets: &mut Vec<u16>) {
        buckets.clear();
        let ([high, low], last) = (self.tree.each_ref().map(Vec::as_slice), self.words.len() - 1);
        for (first, keys) in (0..).step_by(LANES).zip(keys.chunks(LANES)) {
            let partition = |pipeline: usize| partitions.get(first + pipeline).copied().unwrap_or(0);
            let (mut words, mut nodes) = ([0; LANES], [1; LANES]);
            for (pipeline, key) in keys.iter().enumerate() {
                words[pipeline] = self.window.word(partition(pipeline), heap, span_range(*key));
            }
            for _ in 0..self.words.len().ilog2() {
                for (node, word) in nodes.iter_mut().zip(&words) {
                    // SAFETY: a node on level `n` is under `2 << n`, and both halves are as long as `words`.
                    let (high, low) = unsafe { (*high.get_unchecked(*node), *low.get_unchecked(*node)) };
                    *node = child(*node, *word, high, low);
                }
            }
            for (pipeline, key) in keys.iter().enumerate() {
                let (word, at) = (words[pipeline], !nodes[pipeline] & last);
                let tied = (self.words[at.wrapping_sub(1) & last] ^ word) | u128::from(self.window.is_exact(word)) == 0;
                buckets.push(if tied {
                    self.break_tie(word, at, (partition(pipeline), &heap[span_range(*key)]))
                } else {
                    at
                } as u16);
            }
        }
    }

    #[inline(never)]
    fn break_tie(&self, word: u128, end: usize, key: (u32, &[u8])) -> usize {
        let start = if end < 2 || self.words[end - 2] != word {
            end - 1
        } else {
            self.words.partition_point(|other| *other < word)
        };
        start + self.bounds[start..end].partition_point(|bound| self.window.parts(bound).cmp(&key) != Ordering::Greater)
    }
}
