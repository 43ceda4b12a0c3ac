//! Turns a level's buckets into pieces of work of a good size.

use super::chunk::BucketSize;
use super::splitters::{OVERSAMPLING, Splitters};
use crate::level::Level;
use crate::settings::{RECORD_OVERHEAD, buckets_for};
use crate::sort_batch::{ALL_RUNS, ReduceKeyRange, SortBatch};
use crate::sorter::Sorter;
use anyhow::Result;
use millrace_system::TaskScheduler;
use parking_lot::Mutex;
use std::sync::Arc;

/// What is sorted at a time: about the L2 cache.
const LOAD_WEIGHT: u64 = 1 << 20;
const MAX_LOAD_WEIGHT: u64 = 256 << 20;

struct Bucket {
    load: SortBatch,
    lower_bound: Vec<u8>,
    tally: BucketSize,
}

pub(super) fn plan(level: &Arc<Level>) -> Result<Vec<ReduceKeyRange>> {
    let settings = &level.context.settings;
    let mut pending = buckets(level, &[]);
    let total: u64 = pending.iter().map(|bucket| bucket.load.weight).sum();
    let even = total / (settings.threads as u64 * 16);
    let largest = (settings.share() as u64 / 6).min(even.max(16 << 20)).clamp(1, MAX_LOAD_WEIGHT);
    let usual = LOAD_WEIGHT.min(even.max(64 << 10)).min(largest);

    let (mut units, mut unit_weight) = (vec![ReduceKeyRange { lower_bound: Vec::new(), loads: Vec::new() }], 0);
    pending.reverse();
    while let Some(bucket) = pending.pop() {
        let (weight, too_large) = (bucket.load.weight, bucket.load.weight > largest);
        if too_large && !bucket.load.one_key {
            pending.extend(scatter_again(&bucket, largest)?.into_iter().rev());
            continue;
        }
        let bound = bucket.lower_bound.get(settings.head()..).unwrap_or_default();
        let inside_group =
            settings.group_length.as_ref().and_then(|length| length(bound)).is_some_and(|length| length < bound.len());
        if unit_weight > 0 && unit_weight + weight > usual && !inside_group {
            units.push(ReduceKeyRange { lower_bound: bucket.lower_bound.clone(), loads: Vec::new() });
            unit_weight = 0;
        }
        unit_weight += weight;
        let loads = &mut units.last_mut().expect("there is a first unit").loads;
        if too_large && !settings.whole_keys && bucket.tally.records > 1 {
            loads.extend(windows(&bucket, usual));
        } else if !loads.last_mut().is_some_and(|last| last.weight + weight <= usual && last.extend(&bucket.load)) {
            loads.push(bucket.load);
        }
    }
    units.iter_mut().flat_map(|unit| &mut unit.loads).enumerate().for_each(|(number, load)| load.number = number);
    Ok(units)
}

/// Those that are not empty. The first starts at `lower_bound`.
fn buckets(level: &Arc<Level>, lower_bound: &[u8]) -> Vec<Bucket> {
    let Some(splitters) = level.splitters.get() else { return Vec::new() };
    let mut totals = vec![BucketSize::default(); splitters.buckets()];
    level.slabs.lock().iter().for_each(|slab| slab.add_totals(&mut totals));
    let bucket = |(index, tally): (usize, BucketSize)| {
        let lower = index.checked_sub(1).map(|at| &splitters.bounds[at][..]);
        let only_key = splitters.bounds.get(index).and_then(|upper| upper.strip_suffix(&[0]));
        let weight = tally.bytes + tally.records * RECORD_OVERHEAD as u64;
        Bucket {
            load: SortBatch {
                level: level.clone(),
                buckets: index..index + 1,
                orders: ALL_RUNS,
                weight,
                bytes: tally.bytes,
                one_key: tally.records == 1 || lower.is_some() && lower == only_key,
                number: 0,
            },
            lower_bound: lower.unwrap_or_default().max(lower_bound).to_vec(),
            tally,
        }
    };
    totals.into_iter().enumerate().filter(|(_, tally)| tally.records > 0).map(bucket).collect()
}

/// Cuts a bucket between runs, into loads of about `weight`, in the order that they were written.
fn windows(bucket: &Bucket, weight: u64) -> Vec<SortBatch> {
    let whole = &bucket.load;
    let mut runs: Vec<_> = whole.level.slabs.lock().iter().flat_map(|slab| slab.sizes(whole.buckets.start)).collect();
    runs.sort_unstable();
    let mut loads: Vec<SortBatch> = Vec::new();
    for (order, bytes) in runs.into_iter().filter(|(_, bytes)| *bytes > 0) {
        let own = (bytes as f64 * whole.weight as f64 / bucket.tally.bytes as f64) as u64;
        match loads.last_mut().filter(|last| last.weight + own <= weight) {
            Some(last) => {
                (last.orders.end, last.weight, last.bytes) = (order + 1, last.weight + own, last.bytes + bytes as u64)
            }
            None => {
                loads.push(SortBatch { orders: order..order + 1, weight: own, bytes: bytes as u64, ..whole.clone() })
            }
        }
    }
    loads
}

/// Samples a bucket that the first sample misjudged, as with sorted input, and deals it into smaller ones.
fn scatter_again(bucket: &Bucket, largest: u64) -> Result<Vec<Bucket>> {
    let context = &bucket.load.level.context;
    let settings = &context.settings;
    let (loads, wanted) = (
        windows(bucket, largest.min(settings.chunk_bytes() as u64)),
        buckets_for(bucket.load.weight, settings.share()).max(2),
    );
    let step = (bucket.tally.records as usize / (wanted * OVERSAMPLING)).max(1);
    let samples = Mutex::new(Vec::new());
    TaskScheduler::run(loads.len(), settings.threads, |turn| {
        let mut sorter = Sorter::new(&settings.memory_pool, None);
        while let Some(index) = turn.next() {
            let (records, buffer) = sorter.gather(&loads[index])?;
            samples.lock().extend(records.iter().step_by(step).map(|record| (record.key(buffer).to_vec(), index)));
        }
        Ok(())
    })?;
    let mut samples = samples.into_inner();
    samples.sort_unstable();

    // Huge records each have a load to themselves, and need only be put in order.
    if loads.len() as u64 == bucket.tally.records
        && settings.group_length.is_none()
        && samples.is_sorted_by(|a, b| a.0 < b.0)
    {
        let alone = |(key, index): (Vec<u8>, usize)| {
            let load = SortBatch { one_key: true, ..loads[index].clone() };
            Bucket { tally: BucketSize { bytes: load.bytes, records: 1 }, load, lower_bound: key }
        };
        return Ok(samples.into_iter().map(alone).collect());
    }

    // Its keys already have their partitions in front.
    let level = Level::new(context);
    level
        .splitters
        .get_or_init(|| Splitters::choose(samples.into_iter().map(|(key, _)| key).collect(), wanted, 0, settings));
    TaskScheduler::run(loads.len(), settings.threads, |turn| {
        let (mut sorter, mut writer) = (Sorter::new(&settings.memory_pool, None), level.writer());
        while let Some(index) = turn.next() {
            writer.begin_task(index)?;
            let (records, buffer) = sorter.gather(&loads[index])?;
            writer.push_records(records, buffer)?;
        }
        writer.flush()
    })?;
    Ok(buckets(&level, &bucket.lower_bound))
}
