//! Parquet's hybrid of run-length encoding and bit-packing, which holds levels and dictionary indexes.

use bytes::{Buf, Bytes};

/// Small numbers, decoded as they are asked for.
#[derive(Default)]
pub struct Runs {
    data: Bytes,
    /// Where the next run's header is.
    next: usize,
    width: usize,
    /// How many numbers the current run still has.
    left: usize,
    run: Run,
}

enum Run {
    Repeated(usize),
    /// With the offset of its next bit.
    Packed(u64),
}

impl Default for Run {
    fn default() -> Self {
        Self::Repeated(0)
    }
}

/// The 57 or more bits that start at `bit`, with zeros past the end.
#[inline(always)]
pub fn bits(data: &[u8], bit: u64) -> u64 {
    #[cold]
    fn last_word(rest: &[u8]) -> u64 {
        rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
    }
    let rest = data.get((bit / 8) as usize..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| last_word(rest), |word| u64::from_le_bytes(*word)) >> (bit % 8)
}

/// Fills `out` with the entries of `table` whose indexes, of `width` bits each, start at `bit` of `data`.
#[inline(never)]
fn unpack<T: Copy>(data: &[u8], mut bit: u64, width: usize, table: &[T], mut out: &mut [T]) -> Option<()> {
    let mask = (1u64 << width) - 1;
    while !out.is_empty() {
        if bit.is_multiple_of(8) && out.len() >= 8 {
            let rest = data.get((bit / 8) as usize..)?;
            macro_rules! dispatch {
                ($($width:literal)*) => {
                    match width {
                        $($width => unpack_groups::<T, $width>(rest, table, out.as_chunks_mut().0)?,)*
                        _ => 0,
                    }
                };
            }
            let count = 8 * dispatch!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
            bit += (count * width) as u64;
            out = &mut out[count..];
        }
        // Up to the next byte boundary, or else all that is left.
        let count = (1..8).find(|count| (bit + count * width as u64).is_multiple_of(8) && !bit.is_multiple_of(8));
        for slot in out.split_off_mut(..count.map_or(out.len(), |count| out.len().min(count as usize)))? {
            *slot = *table.get((bits(data, bit) & mask) as usize)?;
            bit += width as u64;
        }
    }
    Some(())
}

/// As `unpack` for groups of eight indexes, which take `WIDTH` bytes. Returns how many groups it filled: all but those
/// within sixteen bytes of the end of `data`.
#[inline(never)]
fn unpack_groups<T: Copy, const WIDTH: usize>(mut data: &[u8], table: &[T], groups: &mut [[T; 8]]) -> Option<usize> {
    for (filled_count, group) in groups.iter_mut().enumerate() {
        let Some(bytes) = data.first_chunk::<16>() else { return Some(filled_count) };
        let words = [
            u64::from_le_bytes(*bytes.first_chunk()?),
            u64::from_le_bytes(*bytes[WIDTH / 2..].first_chunk()?) >> (WIDTH % 2 * 4),
        ];
        for (lane, slot) in group.iter_mut().enumerate() {
            *slot = *table.get((words[lane / 4] >> (lane % 4 * WIDTH)) as usize & ((1 << WIDTH) - 1))?;
        }
        data = &data[WIDTH..];
    }
    Some(groups.len())
}

impl Runs {
    /// Of numbers of `width` bits.
    pub fn new(data: Bytes, width: u32) -> Option<Self> {
        (width <= 32).then(|| Self { data, width: width as usize, ..Self::default() })
    }

    /// Takes runs that follow their length in bytes from the front of `page`.
    pub fn take(page: &mut Bytes, width: u32) -> Option<Self> {
        let length = page.try_get_u32_le().ok()? as usize;
        Self::new((length <= page.len()).then(|| page.split_to(length))?, width)
    }

    /// Single bits with no headers, as plain booleans are stored.
    pub fn flags(data: Bytes) -> Self {
        Self { next: data.len(), width: 1, left: data.len().saturating_mul(8), run: Run::Packed(0), data }
    }

    /// Fills `out` with what `table` has for each of the next numbers. None if they run out or it lacks one.
    #[inline(never)]
    pub fn read<T: Copy>(&mut self, table: &[T], mut out: &mut [T]) -> Option<()> {
        while !out.is_empty() {
            while self.left == 0 {
                self.start_run()?;
            }
            let now = out.split_off_mut(..self.left.min(out.len()))?;
            self.left -= now.len();
            match &mut self.run {
                Run::Repeated(number) => now.fill(*table.get(*number)?),
                Run::Packed(bit) => {
                    unpack(&self.data, *bit, self.width, table, now)?;
                    *bit += now.len() as u64 * self.width as u64;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn start_run(&mut self) -> Option<()> {
        let mut rest = self.data.get(self.next..)?;
        let header = u32::try_from(logical::take_unsigned(&mut rest)?).ok()?;
        let (start, count, width) = (self.data.len() - rest.len(), u64::from(header >> 1), self.width as u64);
        let length = if header & 1 == 0 {
            let number = bits(rest, 0) & ((1 << width.next_multiple_of(8)) - 1);
            (self.left, self.run) = (count as usize, Run::Repeated(number as usize));
            Some(self.width.div_ceil(8)).filter(|length| *length <= rest.len())?
        } else {
            // Some writers leave out the padding of the last group of eight.
            let length = (count * width).min(rest.len() as u64);
            let count = (length * 8).checked_div(width).unwrap_or(count * 8);
            (self.left, self.run) = (count.try_into().ok()?, Run::Packed(start as u64 * 8));
            length as usize
        };
        self.next = start + length;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_runs_of_any_width_decode_in_pieces_of_any_length() {
        let mut random = fastrand::Rng::with_seed(1);
        let table = Vec::from_iter(0..1u32 << 20);
        for width in 0..=20 {
            let expected: Vec<u32> = (0..400).map(|_| random.u32(..1 << width)).collect();
            let mut data = vec![50 << 1 | 1];
            data.resize(1 + 50 * width, 0);
            for bit in 0..400 * width {
                data[1 + bit / 8] |= ((expected[bit / width] >> (bit % width) & 1) << (bit % 8)) as u8;
            }
            let mut runs = Runs::new(data.into(), width as u32).unwrap();
            let mut actual = vec![0; 400];
            actual.chunks_mut(random.usize(1..90)).for_each(|piece| runs.read(&table, piece).unwrap());
            assert_eq!(actual, expected, "width {width}");
            assert_eq!(runs.read(&table, &mut [0]), None);
        }
    }
}
