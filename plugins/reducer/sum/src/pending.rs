//! What is still to be added to each total of i64, in as few bytes as it fits.
//!
//! With a million groups, adding is all cache misses. Counts stay in one byte each, and other small numbers in four.

/// Past this a list is larger than the cache that it can hope to keep.
const LARGE_BYTES: usize = 256 << 10;
/// Larger values would overflow a byte too often.
const TINY_VALUES: u64 = 8;

#[derive(Default)]
pub struct Pending {
    tiny: Vec<u8>,
    small: Vec<i32>,
}

/// Its own function, so that the loop keeps its few variables in registers. `carry` takes what does not fit.
#[inline(never)]
fn add<T: Copy + Default + Into<i64> + TryFrom<i64>>(
    parts: &mut Vec<T>,
    groups: &[u32],
    values: &[[u8; 8]],
    carry: &mut dyn FnMut(u32, i128),
) {
    let needed = groups.iter().fold(0, |most, group| most.max(*group)) as usize + 1;
    parts.resize(parts.len().max(needed), T::default());
    let (last, parts) = (parts.len() - 1, &mut parts[..]);
    // WebAssembly has no prefetch, but a pass that only loads has many cache misses in flight at once.
    if size_of_val(parts) > LARGE_BYTES {
        let load = |group: &u32| parts[(*group as usize).min(last)].into() as u32;
        std::hint::black_box(groups.iter().fold(0, |seen, group| seen ^ load(group)));
    }
    for (&group, value) in groups.iter().zip(values) {
        let (part, value) = (&mut parts[group as usize], i64::from_le_bytes(*value));
        match T::try_from((*part).into().wrapping_add(value)) {
            Ok(sum) => *part = sum,
            Err(_) => overflow(carry, group, std::mem::take(part).into(), value),
        }
    }
}

#[cold]
fn overflow(carry: &mut dyn FnMut(u32, i128), group: u32, part: i64, value: i64) {
    carry(group, i128::from(part) + i128::from(value));
}

fn add_one(parts: &mut Vec<i32>, group: u32, value: i128, carry: &mut dyn FnMut(u32, i128)) {
    parts.resize(parts.len().max(group as usize + 1), 0);
    let sum = i128::from(std::mem::take(&mut parts[group as usize])) + value;
    i32::try_from(sum).map_or_else(|_| carry(group, sum), |sum| parts[group as usize] = sum);
}

impl Pending {
    /// `carry` adds to a group's total.
    pub fn fold(&mut self, groups: &[u32], values: &[[u8; 8]], mut carry: impl FnMut(u32, i128)) {
        if groups.is_empty() {
            return;
        }
        if values.iter().fold(0, |bits, value| bits | u64::from_le_bytes(*value)) < TINY_VALUES {
            let mut wider = |group, part: i128| add_one(&mut self.small, group, part, &mut carry);
            add(&mut self.tiny, groups, values, &mut wider);
        } else {
            add(&mut self.small, groups, values, &mut carry);
        }
    }

    pub fn groups(&self) -> usize {
        self.tiny.len().max(self.small.len())
    }

    /// Each group's, in order.
    pub fn drain(&mut self) -> impl Iterator<Item = i64> {
        let (groups, mut tiny, mut small) = (self.groups(), self.tiny.drain(..), self.small.drain(..));
        (0..groups).map(move |_| i64::from(tiny.next().unwrap_or(0)) + i64::from(small.next().unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_as_parts_overflow() {
        let (mut pending, mut carried, mut expected) = (Pending::default(), [0i128; 3], [0i128; 3]);
        for value in [7, i64::from(i32::MAX) / 100, 7, 1, -1, i64::MAX, i64::MIN, 0] {
            let groups = [[0, 2]; 100].concat();
            pending.fold(&groups, &[value.to_le_bytes(); 200], |group, part| carried[group as usize] += part);
            groups.iter().for_each(|group| expected[*group as usize] += i128::from(value));
        }
        pending.drain().zip(&mut carried).for_each(|(part, total)| *total += i128::from(part));
        assert_eq!((carried, pending.groups()), (expected, 0));
    }
}
