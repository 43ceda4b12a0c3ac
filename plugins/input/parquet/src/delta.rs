//! The encodings other than plain and dictionary. Each page of one is rewritten as a plain page.

use crate::runs::bits;
use logical::{take_signed, take_unsigned};
use millrace::batch::append;

/// Takes at most `most` DELTA_BINARY_PACKED numbers from the front of `data`.
#[inline(never)]
fn numbers(data: &mut &[u8], most: usize) -> Option<Vec<i64>> {
    let mut size = || usize::try_from(take_unsigned(data)?).ok();
    let (block, miniblocks, count) = (size()?, size()?, size().filter(|count| *count <= most)?);
    let miniblock = block.checked_div(miniblocks).filter(|size| *size > 0 && size % 8 == 0)?;
    let mut last = take_signed(data)?;
    let mut numbers = vec![last; count.min(1)];
    while numbers.len() < count {
        let least = take_signed(data)?;
        for width in data.split_off(..miniblocks)?.iter().map(|width| u64::from(*width)) {
            let wanted = miniblock.min(count - numbers.len());
            if wanted == 0 {
                break;
            }
            let packed = data.split_off(..(miniblock / 8).checked_mul(width as usize)?)?;
            let mask = u64::MAX.unbounded_shr(64u32.checked_sub(width as u32)?);
            numbers.extend((0..wanted as u64).map(|index| {
                let low = bits(packed, index * width);
                let word = if width > 56 { low & 0xffff_ffff | bits(packed, index * width + 32) << 32 } else { low };
                last = last.wrapping_add(least).wrapping_add((word & mask).cast_signed());
                last
            }));
        }
    }
    Some(numbers)
}

/// DELTA_BINARY_PACKED, of integers of `width` bytes.
pub fn integers(mut data: &[u8], most: usize, width: usize) -> Option<Vec<u8>> {
    let numbers = numbers(&mut data, most)?.into_iter();
    match width {
        4 => Some(numbers.map(|number| (number as i32).to_le_bytes()).collect::<Vec<_>>().into_flattened()),
        _ => Some(numbers.map(i64::to_le_bytes).collect::<Vec<_>>().into_flattened()),
    }
}

/// DELTA_LENGTH_BYTE_ARRAY, or with `prefixed`, DELTA_BYTE_ARRAY. Values of `fixed` length get none before them.
pub fn arrays(mut data: &[u8], most: usize, prefixed: bool, fixed: Option<usize>) -> Option<Vec<u8>> {
    let prefixes = if prefixed { numbers(&mut data, most)? } else { Vec::new() };
    let (mut plain, mut last) = (Vec::new(), 0..0);
    for (index, suffix) in numbers(&mut data, most)?.into_iter().enumerate() {
        let prefix = if prefixed { *prefixes.get(index)? as u32 as usize } else { 0 };
        let suffix = data.split_off(..suffix as u32 as usize).filter(|_| prefix <= last.len())?;
        match fixed {
            Some(length) if length != prefix + suffix.len() => return None,
            Some(_) => {}
            None => plain.extend(((prefix + suffix.len()) as u32).to_le_bytes()),
        }
        let start = plain.len();
        if prefix > 0 {
            plain.extend_from_within(last.start..last.start + prefix);
        }
        append(&mut plain, suffix);
        last = start..plain.len();
    }
    Some(plain)
}

/// BYTE_STREAM_SPLIT, of values of `width` bytes.
pub fn interleave(data: &[u8], width: usize) -> Option<Vec<u8>> {
    let count = data.len().checked_div(width).filter(|count| count * width == data.len())?;
    let mut plain = vec![0; data.len()];
    for (place, stream) in data.chunks(count.max(1)).enumerate() {
        plain.chunks_exact_mut(width).zip(stream).for_each(|(value, byte)| value[place] = *byte);
    }
    Some(plain)
}
