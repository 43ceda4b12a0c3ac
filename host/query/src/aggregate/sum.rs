//! `sum` and `avg` of integers and decimals.

use super::accumulator::{Accumulator, get_allocated_size, prefetch_states, resize_states, visit_valid_rows};
use crate::error::RowError;
use crate::expr::exact::{get_power_of_ten, get_value_range, store_i128};
use crate::types::{DataType, Field};
use crate::vector::Vector;
use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct NarrowState {
    sum: i64,
    /// The number of values; for `sum` only whether there is one matters.
    count: i64,
}

/// `sum` + `carry` × 2^128, which no order of additions can overflow.
#[derive(Clone, Copy, Default)]
struct WideSum {
    sum: i128,
    carry: i64,
}

impl WideSum {
    fn add_value(&mut self, value: i128) {
        let has_overflowed;
        (self.sum, has_overflowed) = self.sum.overflowing_add(value);
        self.carry += if has_overflowed { value.signum() as i64 } else { 0 };
    }
}

pub(super) struct ExactSumAccumulator {
    states: Vec<NarrowState>,
    /// What did not fit in `states`. It extends only to the last group that needs it.
    wide_sums: Vec<WideSum>,
    scale: u8,
    has_carry: bool,
    is_average: bool,
}

#[cold]
fn get_wide_sum(wide_sums: &mut Vec<WideSum>, group: usize) -> &mut WideSum {
    wide_sums.resize(wide_sums.len().max(group + 1), WideSum::default());
    &mut wide_sums[group]
}

impl ExactSumAccumulator {
    pub fn new(input_type: &DataType, is_average: bool) -> Self {
        let has_carry = Self::get_sum_fields(input_type).len() > 1;
        Self { states: Vec::new(), wide_sums: Vec::new(), scale: input_type.get_scale(), has_carry, is_average }
    }

    /// Returns the state fields of the sum. Only that of values wider than 64 bits can need a carry.
    pub fn get_sum_fields(input_type: &DataType) -> Vec<Field> {
        let mut fields = vec![Field::new("sum", DataType::Int128, true)];
        if input_type.get_precision_and_scale().is_some_and(|(precision, _)| precision > 19) {
            fields.push(Field::new("carry", DataType::Int64, false));
        }
        fields
    }

    /// Adds `values`, and `count_step` to the count for each.
    fn add_values(&mut self, groups: &[u32], values: &Vector<'_>, count_step: i64) {
        let narrow_values = values.to_i64();
        if let (Some(narrow_values), None) = (&narrow_values, &values.validity)
            && self.add_to_few_groups(groups, narrow_values, count_step)
        {
            return;
        }
        prefetch_states(&self.states, groups);
        let states = &mut self.states[..];
        let wide_sums = &mut self.wide_sums;
        match narrow_values {
            Some(narrow_values) => visit_valid_rows(groups, &narrow_values, &values.validity, |group, value| {
                let state = &mut states[group];
                state.count += count_step;
                match state.sum.checked_add(value) {
                    Some(sum) => state.sum = sum,
                    None => get_wide_sum(wide_sums, group)
                        .add_value(i128::from(std::mem::take(&mut state.sum)) + i128::from(value)),
                }
            }),
            None => visit_valid_rows(groups, values.get_values::<i128>(), &values.validity, |group, value| {
                states[group].count += count_step;
                get_wide_sum(wide_sums, group).add_value(value);
            }),
        }
    }

    /// With few groups, consecutive rows often update the same state, and each waits for the last one's store. This
    /// spreads them over several copies of the states. Returns false, having added nothing, if it does not apply.
    fn add_to_few_groups(&mut self, groups: &[u32], values: &[i64], count_step: i64) -> bool {
        const MAX_GROUP_COUNT: usize = 32;
        const COPY_COUNT: usize = 4;
        if self.states.len() > MAX_GROUP_COUNT || groups.len() < MAX_GROUP_COUNT * COPY_COUNT {
            return false;
        }
        let mut copies = [[NarrowState::default(); MAX_GROUP_COUNT]; COPY_COUNT];
        let mut magnitude_bound = 0;
        let mut add_chunk = |groups: &[u32], values: &[i64]| {
            for (copy, (group, value)) in copies.iter_mut().zip(groups.iter().zip(values)) {
                let state = &mut copy[*group as usize % MAX_GROUP_COUNT];
                state.sum = state.sum.wrapping_add(*value);
                state.count += count_step;
                magnitude_bound |= value ^ (value >> 63);
            }
        };
        let (group_chunks, last_groups) = groups.as_chunks::<COPY_COUNT>();
        let (value_chunks, last_values) = values.as_chunks::<COPY_COUNT>();
        group_chunks.iter().zip(value_chunks).for_each(|(groups, values)| add_chunk(groups, values));
        add_chunk(last_groups, last_values);
        if magnitude_bound >= i64::MAX / groups.len() as i64 {
            return false;
        }
        for (group, state) in self.states.iter_mut().enumerate() {
            state.count += copies.iter().map(|copy| copy[group].count).sum::<i64>();
            get_wide_sum(&mut self.wide_sums, group)
                .add_value(copies.iter().map(|copy| copy[group].sum).sum::<i64>().into());
        }
        true
    }

    fn get_total(&self, group: usize) -> WideSum {
        let mut total = self.wide_sums.get(group).copied().unwrap_or_default();
        total.add_value(self.states[group].sum.into());
        total
    }

    fn apply_validity(&self, results: Vector<'static>, groups: Range<usize>) -> Vector<'static> {
        results.with_validity(Some(self.states[groups].iter().map(|state| state.count > 0).collect()))
    }

    fn get_sums(&self, groups: Range<usize>) -> Vector<'static> {
        let sums = groups.clone().map(|group| self.get_total(group).sum).collect();
        self.apply_validity(store_i128(sums, &DataType::Int128), groups)
    }
}

impl Accumulator for ExactSumAccumulator {
    fn resize(&mut self, group_count: usize) {
        resize_states(&mut self.states, group_count, NarrowState::default());
        let wide_count = self.wide_sums.len().min(group_count);
        resize_states(&mut self.wide_sums, wide_count, WideSum::default());
    }

    fn update(&mut self, groups: &[u32], arguments: &[Vector<'_>]) {
        self.add_values(groups, &arguments[0], 1);
    }

    fn export(&self, groups: Range<usize>) -> Vec<Vector<'static>> {
        let mut states = vec![self.get_sums(groups.clone())];
        states.extend(self.has_carry.then(|| groups.clone().map(|group| self.get_total(group).carry).collect()));
        states.extend(self.is_average.then(|| self.states[groups].iter().map(|state| state.count).collect()));
        states
    }

    fn merge(&mut self, groups: &[u32], states: &[Vector<'_>]) {
        self.add_values(groups, &states[0], (!self.is_average).into());
        if self.has_carry {
            let carries = groups.iter().zip(states[1].get_values::<i64>()).filter(|(_, carry)| **carry != 0);
            carries.for_each(|(group, carry)| get_wide_sum(&mut self.wide_sums, *group as usize).carry += carry);
        }
        if self.is_average {
            let counts = states[states.len() - 1].get_values::<i64>();
            visit_valid_rows(groups, counts, &None, |group, count| self.states[group].count += count);
        }
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<Vector<'static>, RowError> {
        if self.is_average {
            let unit = get_power_of_ten(self.scale) as f64;
            let averages = groups.clone().map(|group| {
                let WideSum { sum, carry } = self.get_total(group);
                (sum as f64 + carry as f64 * u128::MAX as f64) / (self.states[group].count as f64 * unit)
            });
            return Ok(self.apply_validity(averages.collect(), groups));
        }
        let range = get_value_range(&DataType::Int128);
        let has_overflowed = |total: WideSum| total.carry != 0 || !range.contains(&total.sum);
        match groups.clone().find(|group| has_overflowed(self.get_total(*group))) {
            Some(row) => {
                Err(RowError { row, reason: "a sum has more than 38 digits; cast its argument to double".into() })
            }
            None => Ok(self.get_sums(groups)),
        }
    }

    fn get_memory_size(&self) -> usize {
        get_allocated_size(&self.states) + get_allocated_size(&self.wide_sums)
    }
}
