//! The aggregates that read each group's values in order: quantiles, `list` and `string_agg`.

use super::accumulator::{Accumulator, CountAccumulator, get_allocated_size, resize_states};
use crate::error::RowError;
use crate::expr::exact::store_i128;
use crate::expr::kernel::{KernelContext, NoValue};
use crate::types::DataType;
use crate::vector::{NULL_INDEX, Vector};
use millrace_records::span;
use std::ops::Range;

/// What is computed from the sorted values.
pub(super) enum SortedResult {
    Quantiles { fractions: Vec<f64>, is_continuous: bool, is_list: bool },
    List,
    Text { separator: Vec<u8> },
}

/// A value that was kept.
#[derive(Clone, Copy)]
struct Entry {
    group: u32,
    /// The row in the concatenation of all kept values.
    row: u32,
    /// The position among the group's values.
    rank: i64,
}

pub(super) struct SortedAccumulator {
    value_type: DataType,
    result: SortedResult,
    /// For quantiles, the number of values that each group will be given, or 0 if it is unknown.
    expected: CountAccumulator,
    received_counts: Vec<i64>,
    entries: Vec<Entry>,
    /// The kept values. There is at most one chunk when `entries` is sorted by group.
    chunks: Vec<Vector<'static>>,
    chunk_bytes: usize,
    is_sorted: bool,
}

/// Returns the ranks of the values below and above a quantile of `count` values, and the weight of the second.
fn locate_quantile(fraction: f64, count: i64, is_continuous: bool) -> ([i64; 2], f64) {
    if !is_continuous {
        // The tolerance makes a decimal fraction, such as 0.7 of 10 values, land on the value that it names.
        return ([((count as f64 * fraction * (1.0 - 4.0 * f64::EPSILON)).ceil() as i64).max(1) - 1; 2], 0.0);
    }
    let position = (count - 1) as f64 * fraction;
    ([position as i64, position.ceil() as i64], position.fract())
}

impl SortedAccumulator {
    pub fn new(value_type: &DataType, result: SortedResult) -> Self {
        Self {
            value_type: value_type.clone(),
            result,
            expected: CountAccumulator::default(),
            received_counts: Vec::new(),
            entries: Vec::new(),
            chunks: Vec::new(),
            chunk_bytes: 0,
            is_sorted: false,
        }
    }

    fn needs_counts(&self) -> bool {
        matches!(self.result, SortedResult::Quantiles { .. })
    }

    fn needs_rank(&self, group: usize, rank: i64) -> bool {
        match (&self.result, self.expected.counts[group]) {
            (SortedResult::Quantiles { fractions, is_continuous, .. }, count @ 1..) => {
                fractions.iter().any(|fraction| locate_quantile(*fraction, count, *is_continuous).0.contains(&rank))
            }
            _ => true,
        }
    }

    fn get_entries(&self, group: usize) -> &[Entry] {
        let find_start = |group| self.entries.partition_point(|entry| (entry.group as usize) < group);
        &self.entries[find_start(group)..find_start(group + 1)]
    }

    /// Returns each of `fractions` for each of `groups`.
    fn compute_quantiles(&self, groups: Range<usize>, fractions: &[f64], is_continuous: bool) -> Vector<'static> {
        let mut rows = [Vec::new(), Vec::new()];
        let mut weights = Vec::new();
        for group in groups {
            let entries = self.get_entries(group);
            for fraction in fractions {
                let (ranks, weight) = locate_quantile(*fraction, self.received_counts[group], is_continuous);
                for (rows, rank) in rows.iter_mut().zip(ranks) {
                    rows.push(
                        entries
                            .binary_search_by_key(&rank, |entry| entry.rank)
                            .map_or(NULL_INDEX, |index| entries[index].row),
                    );
                }
                weights.push(weight);
            }
        }
        let [lower, upper] = rows.map(|rows| self.chunks[0].take_or_null(&rows));
        let results: Vector<'_> = match self.value_type {
            _ if !is_continuous => return lower.compact(),
            DataType::Float32 | DataType::Float64 => {
                let [lower, upper] = [&lower, &upper].map(Vector::to_f64);
                let values = weights.iter().enumerate().map(|(row, weight)| match *weight {
                    0.0 => lower[row],
                    _ => lower[row] * (1.0 - weight) + upper[row] * weight,
                });
                if self.value_type == DataType::Float32 {
                    values.map(|value| value as f32).collect()
                } else {
                    values.collect()
                }
            }
            _ => {
                let values = weights.iter().enumerate().map(|(row, weight)| {
                    let [lower, upper] = [&lower, &upper].map(|values| values.get_integer(row));
                    let offset = upper.abs_diff(lower) as f64 * weight;
                    // Each type is rounded as DuckDB rounds it.
                    match self.value_type {
                        DataType::Decimal { precision: ..=18, .. } if offset > 0.0 => {
                            (lower as f64 * (1.0 - weight) + upper as f64 * weight) as i128
                        }
                        DataType::Decimal { .. } => lower.saturating_add(offset as i128),
                        _ => lower + offset.round() as i128,
                    }
                });
                store_i128(values.collect(), &self.value_type)
            }
        };
        results.with_validity(lower.validity)
    }
}

impl Accumulator for SortedAccumulator {
    fn resize(&mut self, group_count: usize) {
        if group_count == 0 {
            *self = Self::new(&self.value_type, std::mem::replace(&mut self.result, SortedResult::List));
        }
        self.expected.resize(group_count);
        resize_states(&mut self.received_counts, group_count, 0);
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        if self.needs_counts() {
            self.expected.update(groups, arguments);
        }
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        if self.needs_counts() { self.expected.export(groups) } else { Vec::new() }
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        if self.needs_counts() {
            self.expected.merge(groups, states);
        }
    }

    fn update_sorted(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        // `list` keeps nulls, and its second argument is null for the rows that its filter excludes.
        let required = arguments.get(usize::from(matches!(self.result, SortedResult::List)));
        let mut kept_rows = Vec::new();
        for (row, group) in
            groups.iter().enumerate().filter(|(row, _)| required.is_none_or(|values| values.is_valid(*row)))
        {
            let rank = self.received_counts[*group as usize];
            self.received_counts[*group as usize] += 1;
            if self.needs_rank(*group as usize, rank) {
                self.entries.push(Entry { group: *group, row: self.entries.len() as u32, rank });
                kept_rows.push(row as u32);
            }
        }
        if !kept_rows.is_empty() {
            let chunk = arguments[0].take(&kept_rows).compact();
            self.chunk_bytes += chunk.get_memory_size();
            self.chunks.push(chunk);
            self.is_sorted = false;
        }
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.entries.sort_by_key(|entry| entry.group);
            self.chunks.push(Vector::new_null(&self.value_type, 0));
            self.chunks = vec![Vector::concat(&self.chunks)];
        }
        let mut context = KernelContext::new(groups.len(), None);
        let get_rows = |index: usize| self.get_entries(groups.start + index).iter().map(|entry| entry.row);
        let results = match &self.result {
            SortedResult::Quantiles { fractions, is_continuous, is_list } => {
                let quantiles = self.compute_quantiles(groups.clone(), fractions, *is_continuous);
                let spans = (0..groups.len()).map(|index| span(index * fractions.len(), (index + 1) * fractions.len()));
                if *is_list { Vector::new_list(spans.collect(), quantiles) } else { quantiles }
            }
            SortedResult::List => {
                let (spans, item_rows) = context.append_rows(|index, item_rows| {
                    item_rows.extend(get_rows(index));
                    Ok(())
                });
                Vector::new_list(spans, self.chunks[0].take(&item_rows).compact())
            }
            SortedResult::Text { separator } => context.write_rows(|index, output| {
                for (position, row) in get_rows(index).enumerate() {
                    output.extend(if position > 0 { &separator[..] } else { &[] });
                    output.extend(self.chunks[0].get_bytes(row as usize));
                }
                Ok(())
            }),
        };
        match context.missing_rows.first() {
            Some((index, NoValue::Failure(reason))) => {
                Err(RowError { row: groups.start + index, reason: reason.to_string() })
            }
            _ => Ok(results.with_validity(Some(self.received_counts[groups].iter().map(|count| *count > 0).collect()))),
        }
    }

    fn get_memory_size(&self) -> usize {
        self.expected.get_memory_size()
            + get_allocated_size(&self.received_counts)
            + get_allocated_size(&self.entries)
            + self.chunk_bytes
    }
}
