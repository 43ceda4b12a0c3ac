//! Exact sums of floats, and the average and variance that are computed from them.

use super::accumulator::{Accumulator, get_allocated_size, prefetch_states, resize_states, visit_valid_rows};
use crate::error::RowError;
use crate::vector::{Buffer, Vector};
use millrace_records::{ExactSum, decompose_float, span};
use std::collections::HashMap;
use std::ops::Range;

/// The greatest shift of a 64-bit mantissa within a fixed-point sum.
const MAX_SHIFT: u32 = 62;
/// The shift of a typical term. Terms from 2^-44 to 2^18 times as large take the fast path.
const TYPICAL_SHIFT: i32 = 44;
/// The exponent of the smallest float.
const MIN_EXPONENT: i32 = -1074;
/// Marks a serialized state that is an [`ExactSum`], in place of an exponent.
const GENERAL_STATE: i16 = i16::MAX;

#[derive(Clone, Copy, Default)]
#[repr(C, packed(8))]
struct FixedPointState {
    /// In units of 2^`base_exponent`.
    sum: i128,
    count: i64,
}

/// An exact sum for each group. Terms of similar magnitude are added in 128-bit fixed point, and others to an
/// [`ExactSum`]. The choice of the point affects only speed.
#[derive(Default)]
struct FloatSums {
    states: Vec<FixedPointState>,
    /// Chosen from the first terms that are not zero.
    base_exponent: Option<i32>,
    remainders: Remainders,
}

/// The terms that did not fit in fixed point, by group.
#[derive(Default)]
struct Remainders {
    sums: HashMap<usize, ExactSum>,
    heap_size: usize,
}

impl Remainders {
    #[cold]
    fn update_sum(&mut self, group: usize, update: &dyn Fn(&mut ExactSum)) {
        let sum = self.sums.entry(group).or_default();
        self.heap_size -= sum.get_heap_size();
        update(sum);
        self.heap_size += sum.get_heap_size();
    }

    /// Adds `mantissa` × 2^`exponent` of any size to `state`, or else to the group's remainder.
    #[inline(never)]
    fn add_term(
        &mut self,
        state: &mut FixedPointState,
        base_exponent: i32,
        group: usize,
        mantissa: i128,
        exponent: i32,
    ) {
        if mantissa == 0 {
            return;
        }
        let odd_mantissa = mantissa >> mantissa.trailing_zeros();
        let shift = (exponent + mantissa.trailing_zeros() as i32 - base_exponent) as u32;
        let term = (shift < odd_mantissa.unsigned_abs().leading_zeros()).then(|| odd_mantissa << shift);
        match term.and_then(|term| term.checked_add(state.sum)) {
            Some(sum) => state.sum = sum,
            None => self.update_sum(group, &|sum| sum.add_scaled(mantissa, exponent)),
        }
    }
}

impl FloatSums {
    fn resize(&mut self, group_count: usize) {
        if group_count == 0 {
            *self = Self::default();
        }
        resize_states(&mut self.states, group_count, FixedPointState::default());
    }

    /// Returns the base exponent. If there is none yet, it is chosen from the median of some of `exponents`.
    fn choose_base_exponent(&mut self, exponents: &mut dyn Iterator<Item = i32>, min_exponent: i32) -> i32 {
        if self.base_exponent.is_none() {
            let mut sample = Vec::from_iter(exponents.take(64));
            sample.sort_unstable();
            self.base_exponent = sample.get(sample.len() / 2).map(|median| (median - TYPICAL_SHIFT).max(min_exponent));
        }
        self.base_exponent.unwrap_or(0)
    }

    /// Adds for each value the term `mantissa` × 2^`exponent` that `get_term` returns.
    #[inline(always)]
    fn add_terms(
        &mut self,
        groups: &[u32],
        input: &Vector<'_>,
        min_exponent: i32,
        get_term: impl Fn(f64) -> (i64, i32),
    ) {
        let values = input.get_values::<f64>();
        let is_sampled = |row: &usize| input.is_valid(*row) && values[*row] != 0.0 && values[*row].is_finite();
        let mut exponents = (0..input.len).filter(is_sampled).map(|row| get_term(values[row]).1);
        let base_exponent = self.choose_base_exponent(&mut exponents, min_exponent);
        prefetch_states(&self.states, groups);
        let states = &mut self.states[..];
        let remainders = &mut self.remainders;
        visit_valid_rows(
            groups,
            values,
            &input.validity,
            #[inline(always)]
            |group, value| {
                let state = &mut states[group];
                state.count += 1;
                if !value.is_finite() {
                    return remainders.update_sum(group, &move |sum| sum.add_float(value));
                }
                let (mantissa, exponent) = get_term(value);
                let shift = if mantissa == 0 { 0 } else { (exponent - base_exponent) as u32 };
                let term = i128::from(mantissa) * i128::from(1i64.wrapping_shl(shift));
                match term.checked_add(state.sum) {
                    Some(sum) if shift <= MAX_SHIFT => state.sum = sum,
                    _ => remainders.add_term(state, base_exponent, group, mantissa.into(), exponent),
                }
            },
        );
    }

    fn get_exact_sum(&self, group: usize) -> ExactSum {
        let mut sum = self.remainders.sums.get(&group).cloned().unwrap_or_default();
        sum.add_scaled(self.states[group].sum, self.base_exponent.unwrap_or(0));
        sum
    }

    fn round_sum(&self, group: usize) -> f64 {
        match self.base_exponent.unwrap_or(0) {
            // The conversion rounds once, and scaling by a power of two is exact while the result is a normal number.
            exponent @ -1000..=800 if !self.remainders.sums.contains_key(&group) => {
                self.states[group].sum as f64 * f64::from_bits(((exponent + 1023) as u64) << 52)
            }
            _ => self.get_exact_sum(group).to_f64(),
        }
    }

    fn get_validity(&self, groups: Range<usize>, min_count: i64) -> Option<Buffer<'static, bool>> {
        Some(self.states[groups].iter().map(|state| state.count >= min_count).collect())
    }

    /// Serializes each sum as nothing if it is zero, and otherwise as an exponent and the bytes of an odd mantissa.
    fn export_sums(&self, groups: Range<usize>) -> Vector<'static> {
        let mut heap = Vec::new();
        let spans = groups.clone().map(|group| {
            let start = heap.len();
            let sum = self.states[group].sum;
            if self.remainders.sums.contains_key(&group) {
                heap.extend(GENERAL_STATE.to_le_bytes());
                self.get_exact_sum(group).serialize_into(&mut heap);
            } else if sum != 0 {
                let mantissa = sum >> sum.trailing_zeros();
                let unused_bytes = ((mantissa ^ mantissa >> 127).leading_zeros() as usize - 1) / 8;
                heap.extend(((self.base_exponent.unwrap_or(0) + sum.trailing_zeros() as i32) as i16).to_le_bytes());
                heap.extend(mantissa.to_le_bytes());
                heap.truncate(heap.len() - unused_bytes);
            }
            span(start, heap.len())
        });
        Vector::new_bytes(spans.collect(), heap).with_validity(self.get_validity(groups, 1))
    }

    /// Adds what `export_sums` returned, and `counts`. Without `counts`, each sum that is not null counts as one value.
    fn merge_sums(&mut self, groups: &[u32], sums: &Vector<'_>, counts: Option<&Vector<'_>>, min_exponent: i32) {
        let get_state = |row: usize| {
            let (exponent, rest) = sums.get_bytes(row).split_first_chunk().filter(|_| sums.is_valid(row))?;
            Some((i16::from_le_bytes(*exponent), rest))
        };
        // A float as large as a sum has its exponent 53 bits below the sum's leading bit.
        let mut exponents = (0..sums.len)
            .filter_map(get_state)
            .filter(|(exponent, _)| *exponent != GENERAL_STATE)
            .map(|(exponent, mantissa)| i32::from(exponent) + mantissa.len() as i32 * 8 - 60);
        let base_exponent = self.choose_base_exponent(&mut exponents, min_exponent);
        prefetch_states(&self.states, groups);
        for (row, group) in groups.iter().map(|group| *group as usize).enumerate() {
            let state = &mut self.states[group];
            state.count += counts.map_or(sums.is_valid(row).into(), |counts| counts.get_values::<i64>()[row]);
            match get_state(row) {
                None => {}
                Some((GENERAL_STATE, bytes)) => self.remainders.update_sum(group, &|sum| sum.add_serialized(bytes)),
                Some((exponent, bytes)) => {
                    let mut high_aligned = [0; 16];
                    millrace_records::copy(&mut high_aligned[16 - bytes.len()..], bytes);
                    let mantissa = i128::from_le_bytes(high_aligned) >> (128 - 8 * bytes.len());
                    self.remainders.add_term(state, base_exponent, group, mantissa, exponent.into());
                }
            }
        }
    }

    fn export_counts(&self, groups: Range<usize>) -> Vector<'static> {
        self.states[groups].iter().map(|state| state.count).collect()
    }

    fn get_memory_size(&self) -> usize {
        let map_size = self.remainders.sums.capacity() * size_of::<(usize, ExactSum)>();
        get_allocated_size(&self.states) + map_size + self.remainders.heap_size
    }
}

/// `sum` and `avg` of doubles.
pub(super) struct FloatSumAccumulator {
    sums: FloatSums,
    is_average: bool,
}

impl FloatSumAccumulator {
    pub fn new(is_average: bool) -> Self {
        Self { sums: FloatSums::default(), is_average }
    }
}

impl Accumulator for FloatSumAccumulator {
    fn resize(&mut self, group_count: usize) {
        self.sums.resize(group_count);
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        self.sums.add_terms(groups, &arguments[0], MIN_EXPONENT, decompose_float);
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        let mut states = vec![self.sums.export_sums(groups.clone())];
        states.extend(self.is_average.then(|| self.sums.export_counts(groups)));
        states
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        self.sums.merge_sums(groups, &states[0], states.get(1), MIN_EXPONENT);
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        let get_divisor =
            |group: usize| if self.is_average { self.sums.states[group].count.max(1) as f64 } else { 1.0 };
        let results = Vector::from_iter(groups.clone().map(|group| self.sums.round_sum(group) / get_divisor(group)));
        Ok(results.with_validity(self.sums.get_validity(groups, 1)))
    }

    fn get_memory_size(&self) -> usize {
        self.sums.get_memory_size()
    }
}

/// The variance as (n Σx² − (Σx)²) / n², whose numerator is exact and so suffers no cancellation.
pub(super) struct VarianceAccumulator {
    /// The sums of the values, of the high 53 bits of their squares, and of the low 53 bits.
    sums: [FloatSums; 3],
    is_sample: bool,
    is_root: bool,
}

impl VarianceAccumulator {
    const MIN_EXPONENTS: [i32; 3] = [MIN_EXPONENT, 2 * MIN_EXPONENT, 2 * MIN_EXPONENT];

    pub fn new(is_sample: bool, is_root: bool) -> Self {
        Self { sums: Default::default(), is_sample, is_root }
    }

    fn compute_variance(&self, group: usize) -> f64 {
        let count = self.sums[0].states[group].count;
        if count < 2 {
            return 0.0;
        }
        let [sum, high_squares, low_squares] = self.sums.each_ref().map(|sums| sums.get_exact_sum(group));
        let mut exact_count = ExactSum::default();
        exact_count.add_scaled(count.into(), 0);
        let mut numerator = ExactSum::default();
        numerator.add_product(&high_squares, &exact_count, false);
        numerator.add_product(&low_squares, &exact_count, false);
        numerator.add_product(&sum, &sum, true);
        numerator.to_f64() / (count as f64 * (count - i64::from(self.is_sample)) as f64)
    }
}

impl Accumulator for VarianceAccumulator {
    fn resize(&mut self, group_count: usize) {
        self.sums.iter_mut().for_each(|sums| sums.resize(group_count));
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        self.sums[0].add_terms(groups, &arguments[0], MIN_EXPONENT, decompose_float);
        for (sums, shift) in self.sums[1..].iter_mut().zip([53, 0]) {
            sums.add_terms(groups, &arguments[0], 2 * MIN_EXPONENT, |value| {
                let (mantissa, exponent) = decompose_float(value);
                ((i128::from(mantissa).pow(2) >> shift) as i64 & ((1 << 53) - 1), 2 * exponent + shift)
            });
        }
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        let sums = self.sums.iter().map(|sums| sums.export_sums(groups.clone()));
        sums.chain([self.sums[0].export_counts(groups.clone())]).collect()
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        for ((sums, state), min_exponent) in self.sums.iter_mut().zip(states).zip(Self::MIN_EXPONENTS) {
            sums.merge_sums(groups, state, states.last(), min_exponent);
        }
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        let results = groups.clone().map(|group| match self.compute_variance(group) {
            variance if variance.is_finite() => Ok(if self.is_root { variance.sqrt() } else { variance }),
            _ => Err(RowError {
                row: group,
                reason: "a variance is out of range: a value is infinite, NaN or too large".into(),
            }),
        });
        let validity = self.sums[0].get_validity(groups, 1 + i64::from(self.is_sample));
        Ok(results.collect::<Result<Vector<'_>, _>>()?.with_validity(validity))
    }

    fn get_memory_size(&self) -> usize {
        self.sums.iter().map(FloatSums::get_memory_size).sum()
    }
}
