//! Records waiting to be dealt into buckets.

use super::record::{self, PADDING};
use super::splitters::Splitters;
use crate::encoding::Encoded;
use crate::settings::{HEAD, RECORD_OVERHEAD};
use millrace_records::{Span, append, span, span_range};

#[derive(Default)]
pub struct Chunk {
    heap: Vec<u8>,
    keys: Vec<Span>,
    values: Vec<Span>,
    sources: Vec<u16>,
    /// Empty unless the shuffle is partitioned.
    partitions: Vec<u32>,
    buckets: Vec<u16>,
    /// The bytes of all keys and values, which the heap may hold fewer or more of.
    data: usize,
}

/// How much of a run lies in one bucket.
#[derive(Clone, Copy, Default)]
pub struct BucketSize {
    pub bytes: u64,
    pub records: u64,
}

impl Chunk {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.heap.len().max(self.data) + self.keys.len() * RECORD_OVERHEAD
    }

    pub fn clear(&mut self) {
        self.heap.clear();
        self.keys.clear();
        self.values.clear();
        self.sources.clear();
        self.partitions.clear();
        self.data = 0;
    }

    /// Where to cut the rows from `start` so that they take about `limit` bytes at most.
    pub fn fitting(keys: Encoded<'_>, values: Encoded<'_>, start: usize, limit: usize) -> usize {
        let (count, mut bytes) = (keys.spans.len(), 0);
        if start == 0 && keys.bytes() + values.bytes() + count * RECORD_OVERHEAD <= limit {
            return count;
        }
        let full = |row: &usize| {
            bytes += keys.get(*row).len() + values.get(*row).len() + RECORD_OVERHEAD;
            bytes >= limit
        };
        (start..count).find(full).map_or(count, |row| row + 1)
    }

    pub fn push(&mut self, source: u16, keys: Encoded<'_>, values: Encoded<'_>, partitions: &[u32]) {
        let (key_bytes, value_bytes) = (keys.bytes(), values.bytes());
        if std::ptr::eq(keys.heap, values.heap) && is_dense(keys, key_bytes + value_bytes) {
            rebase(values.spans, self.heap.len(), &mut self.values);
            take_whole(keys, &mut self.heap, &mut self.keys);
        } else {
            for (from, bytes, spans) in [(keys, key_bytes, &mut self.keys), (values, value_bytes, &mut self.values)] {
                if is_dense(from, bytes) {
                    take_whole(from, &mut self.heap, spans)
                } else {
                    take_rows(from, &mut self.heap, spans)
                }
            }
        }
        self.sources.resize(self.keys.len(), source);
        self.partitions.extend_from_slice(partitions);
        self.data += key_bytes + value_bytes;
    }

    /// About `count` keys, evenly spread, each behind its partition if it has one.
    pub fn sample(&self, count: usize) -> Vec<Vec<u8>> {
        let key = |row: usize| {
            let head = self.partitions.get(row).map(|partition| partition.to_be_bytes());
            [head.as_ref().map_or(&[][..], |head| head), &self.heap[span_range(self.keys[row])]].concat()
        };
        (0..self.keys.len()).step_by(self.keys.len().div_ceil(count)).map(key).collect()
    }

    /// Finds each record's bucket, adds it to `totals`, and returns where each bucket of the run starts
    /// and the last one ends.
    pub fn classify(&mut self, splitters: &Splitters, totals: &mut [BucketSize]) -> Vec<u32> {
        let length = self.heap.len();
        self.heap.extend([0; PADDING]);
        splitters.classify(&self.heap, &self.keys, &self.partitions, &mut self.buckets);
        self.heap.truncate(length);

        let head = if self.partitions.is_empty() { 0 } else { HEAD };
        let mut tallies = vec![[0u32; 2]; totals.len()];
        for (((bucket, key), value), source) in self.buckets.iter().zip(&self.keys).zip(&self.values).zip(&self.sources)
        {
            let [bytes, records] = &mut tallies[usize::from(*bucket)];
            *bytes += record::size(head + span_range(*key).len(), span_range(*value).len(), *source) as u32;
            *records += 1;
        }
        let mut offsets = Vec::with_capacity(totals.len() + 1);
        offsets.push(0);
        for (bucket, ([bytes, records], total)) in tallies.into_iter().zip(totals).enumerate() {
            *total = BucketSize { bytes: total.bytes + u64::from(bytes), records: total.records + u64::from(records) };
            offsets.push(offsets[bucket] + bytes);
        }
        offsets
    }

    /// Writes the run that `classify` laid out.
    pub fn scatter_records(&self, offsets: &[u32], run: &mut [u8]) {
        if self.partitions.is_empty() {
            self.deal_behind(offsets, run, |_| [])
        } else {
            self.deal_behind(offsets, run, |row| self.partitions[row].to_be_bytes())
        }
    }

    #[inline(always)]
    fn deal_behind<const N: usize>(&self, offsets: &[u32], run: &mut [u8], head: impl Fn(usize) -> [u8; N]) {
        let mut next = offsets.to_vec();
        let records = self.buckets.iter().zip(&self.keys).zip(&self.values).zip(&self.sources);
        for (row, (((bucket, key), value), source)) in records.enumerate() {
            let at = &mut next[usize::from(*bucket)];
            let (key, value) = (&self.heap[span_range(*key)], &self.heap[span_range(*value)]);
            *at += record::write(&mut run[*at as usize..], &head(row), key, value, *source) as u32;
            // The processor cannot follow this many streams by itself.
            record::prefetch(run.as_ptr().wrapping_add(*at as usize + 64));
            record::prefetch(run.as_ptr().wrapping_add(*at as usize + 128));
        }
    }
}

/// Whether one copy of the whole heap beats a copy of each row.
fn is_dense(from: Encoded<'_>, used: usize) -> bool {
    from.heap.len() <= used + used / 4 + 8 * from.spans.len()
}

fn rebase(spans: &[Span], by: usize, into: &mut Vec<Span>) {
    let by = u64::from_le_bytes(span(by, by));
    into.extend(spans.iter().map(|span| (u64::from_le_bytes(*span) + by).to_le_bytes()));
}

fn take_whole(from: Encoded<'_>, heap: &mut Vec<u8>, spans: &mut Vec<Span>) {
    rebase(from.spans, heap.len(), spans);
    heap.extend_from_slice(from.heap);
}

fn take_rows(from: Encoded<'_>, heap: &mut Vec<u8>, spans: &mut Vec<Span>) {
    spans.extend(from.spans.iter().map(|row| {
        let start = heap.len();
        append(heap, &from.heap[span_range(*row)]);
        span(start, heap.len())
    }));
}
