//! Where the `range` partitioner cuts.
//!
//! The sample is the distinct keys with the lowest hashes. That set is the same however the keys were
//! split among threads, ordered or combined, so the parts are too.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use twox_hash::XxHash3_64;

/// Any start of a key is as good a cut as the key.
const KEPT_BYTES: usize = 1024;

/// A sample of keys that is the same in any order of arrival.
#[derive(Serialize, Deserialize)]
pub struct KeySample {
    /// With how many records have each.
    keys: BTreeMap<(u64, Vec<u8>), u64>,
    capacity: usize,
    /// Keys with higher hashes have been left out.
    ceiling: u64,
}

impl KeySample {
    /// An empty sample, sized for `tasks` ranges.
    pub fn new(tasks: usize) -> Self {
        Self { keys: BTreeMap::new(), capacity: (tasks * 32).clamp(2048, 1 << 20), ceiling: u64::MAX }
    }

    /// Offers the encoded `key`.
    #[inline]
    pub fn add(&mut self, key: &[u8]) {
        let key = &key[..key.len().min(KEPT_BYTES)];
        let hash = XxHash3_64::oneshot(key);
        if hash <= self.ceiling {
            self.insert((hash, key.to_vec()), 1);
        }
    }

    fn insert(&mut self, key: (u64, Vec<u8>), records: u64) {
        *self.keys.entry(key).or_default() += records;
        if self.keys.len() > self.capacity {
            self.keys.pop_last();
            self.ceiling = self.keys.last_key_value().map_or(0, |((hash, _), _)| *hash);
        }
    }

    /// Adds the keys that `other` was offered.
    pub fn merge(&mut self, other: Self) {
        other.keys.into_iter().for_each(|(key, records)| self.insert(key, records));
        self.ceiling = self.ceiling.min(other.ceiling);
    }

    /// The lowest key of each task after the first. Tasks get about as many keys each; or as many
    /// records, if `by_records` and the sample has every key.
    pub fn cuts(self, tasks: usize, by_records: bool) -> Vec<Vec<u8>> {
        let by_records = by_records && self.ceiling == u64::MAX;
        let mut keys: Vec<_> =
            self.keys.into_iter().map(|((_, key), records)| (key, if by_records { records } else { 1 })).collect();
        keys.sort_unstable();
        let (total, mut before, mut cuts) =
            (keys.iter().map(|(_, weight)| u128::from(*weight)).sum::<u128>(), 0, Vec::new());
        for (key, weight) in keys {
            if before * tasks as u128 >= total * (cuts.len() as u128 + 1) {
                cuts.push(key);
            }
            before += u128::from(weight);
        }
        cuts
    }
}
