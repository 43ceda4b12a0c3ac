//! Writes Parquet's hybrid of run-length encoding and bit-packing.

use logical::put_unsigned;

/// Equal numbers are a run of their own from this many on. Shorter runs cost readers more than they save.
const SHORTEST_RUN: usize = 32;

/// Appends numbers of at most 16 bits each, `width` to be exact.
#[inline(never)]
pub fn encode<T: Copy + Eq + Into<u64>>(mut numbers: &[T], width: u32, out: &mut Vec<u8>) {
    // Packed runs come in eights, so a repeated one can only start at a multiple of that.
    let mut at = 0;
    while at < numbers.len() {
        let first = numbers[at];
        let same = |some: &[T]| some.iter().fold(true, |same, number| same & (*number == first));
        let may_repeat = numbers.get(at + SHORTEST_RUN - 1) == Some(&first);
        let blocks =
            if may_repeat { numbers[at..].chunks(SHORTEST_RUN).take_while(|some| same(some)).count() } else { 0 };
        if blocks == 0 {
            at += SHORTEST_RUN;
            continue;
        }
        let mut end = numbers.len().min(at + blocks * SHORTEST_RUN);
        end += numbers[end..].iter().take_while(|number| **number == first).count();
        pack(&numbers[..at], width, out);
        put_unsigned(((end - at) as u64) << 1, out);
        out.extend(&first.into().to_le_bytes()[..width.div_ceil(8) as usize]);
        (numbers, at) = (&numbers[end..], 0);
    }
    pack(numbers, width, out);
}

fn pack<T: Copy + Into<u64>>(numbers: &[T], width: u32, out: &mut Vec<u8>) {
    if !numbers.is_empty() {
        put_unsigned((numbers.len().div_ceil(8) as u64) << 1 | 1, out);
        bits(numbers, width, out);
    }
}

/// Appends numbers of `width` bits each, padded to a multiple of eight of them.
#[inline(never)]
pub fn bits<T: Copy + Into<u64>>(numbers: &[T], width: u32, out: &mut Vec<u8>) {
    let (mut at, mut word, mut used) = (out.len(), 0u64, 0);
    let end = at + numbers.len().div_ceil(8) * width as usize;
    out.resize(end + 8, 0);
    // Under eight bits are left over, so three more numbers always fit the word.
    let mut put = |some: &[T]| {
        for number in some {
            word |= (*number).into() << used;
            used += width;
        }
        out[at..at + 8].copy_from_slice(&word.to_le_bytes());
        at += used as usize / 8;
        (word, used) = (word >> (used & !7), used & 7);
    };
    let (threes, rest) = numbers.as_chunks::<3>();
    threes.iter().for_each(|three| put(three));
    put(rest);
    out.truncate(end);
}
