//! Finding many bytes at once with SIMD.

/// Sixteen bytes, compared together. Comparisons give 0xff or 0 in each byte.
#[derive(Clone, Copy)]
pub struct Lanes(imp::Raw);

#[cfg(target_feature = "simd128")]
mod imp {
    use std::arch::wasm32::*;
    pub(super) use std::arch::wasm32::{
        u8x16_bitmask as mask, u8x16_eq as equal, u8x16_splat as splat, v128 as Raw, v128_and as and, v128_or as or,
    };

    #[inline(always)]
    pub(super) fn load(bytes: [u8; 16]) -> Raw {
        // SAFETY: any sixteen bytes are a vector.
        unsafe { std::mem::transmute(bytes) }
    }

    #[inline(always)]
    pub(super) fn store(raw: Raw) -> [u8; 16] {
        // SAFETY: any vector is sixteen bytes.
        unsafe { std::mem::transmute(raw) }
    }

    /// Shifts the range to the bottom of the signed bytes, as x86 compares only those in one step.
    #[inline(always)]
    pub(super) fn within(raw: Raw, low: u8, high: u8) -> Raw {
        i8x16_lt(u8x16_add(raw, splat(0x80u8.wrapping_sub(low))), splat((high - low).wrapping_add(0x81)))
    }
}

#[cfg(not(target_feature = "simd128"))]
mod imp {
    pub(super) use std::convert::{identity as load, identity as store};
    pub(super) type Raw = [u8; 16];

    pub(super) fn splat(byte: u8) -> Raw {
        [byte; 16]
    }

    pub(super) fn mask(raw: Raw) -> u16 {
        raw.iter().rfold(0, |mask, byte| mask << 1 | u16::from(byte >> 7))
    }

    pub(super) fn equal(a: Raw, b: Raw) -> Raw {
        std::array::from_fn(|at| u8::from(a[at] == b[at]) * 0xff)
    }

    pub(super) fn and(a: Raw, b: Raw) -> Raw {
        std::array::from_fn(|at| a[at] & b[at])
    }

    pub(super) fn or(a: Raw, b: Raw) -> Raw {
        std::array::from_fn(|at| a[at] | b[at])
    }

    pub(super) fn within(raw: Raw, low: u8, high: u8) -> Raw {
        raw.map(|byte| u8::from((low..=high).contains(&byte)) * 0xff)
    }
}

impl Lanes {
    /// From bytes.
    #[inline(always)]
    pub fn new(bytes: [u8; 16]) -> Self {
        Self(imp::load(bytes))
    }

    /// The bytes.
    #[inline(always)]
    pub fn bytes(self) -> [u8; 16] {
        imp::store(self.0)
    }

    /// The top bit of each byte, the first lowest.
    #[inline(always)]
    pub fn mask(self) -> u16 {
        imp::mask(self.0)
    }

    /// Which bytes are `byte`.
    #[inline(always)]
    pub fn is(self, byte: u8) -> Self {
        Self(imp::equal(self.0, imp::splat(byte)))
    }

    /// Which bytes are in `low..=high`, a range that is not all 256.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> Self {
        Self(imp::within(self.0, low, high))
    }

    /// Which bytes are a space, tab, LF, form feed or CR, as Java's StringTokenizer parts words.
    #[inline(always)]
    pub fn is_space(self) -> Self {
        self.is(b' ') | self.within(b'\t', b'\n') | self.within(b'\x0c', b'\r')
    }

    /// Which bytes are one of those, or ASCII punctuation.
    #[inline(always)]
    pub fn is_space_or_punctuation(self) -> Self {
        let controls = self.within(b'\t', b'\n') | self.within(b'\x0c', b'\r');
        controls | self.within(b' ', b'/') | self.within(b':', b'@') | self.within(b'[', b'`') | self.within(b'{', b'~')
    }

    /// With `A` to `Z` made small.
    #[inline(always)]
    pub fn to_ascii_lowercase(self) -> Self {
        self | self.within(b'A', b'Z').bits(0x20)
    }

    /// Only these bits of each byte.
    #[inline(always)]
    pub fn bits(self, bits: u8) -> Self {
        Self(imp::and(self.0, imp::splat(bits)))
    }
}

impl std::ops::BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(imp::or(self.0, other.0))
    }
}

/// A bit for each byte of a block, the first lowest: the top bit of what `test` makes of it.
#[inline(always)]
pub fn mask(block: &[u8; 64], test: impl Fn(Lanes) -> Lanes) -> u64 {
    let (quarters, _) = block.as_chunks();
    let quarter = |at: usize| u64::from(imp::mask(test(Lanes::new(quarters[at])).0)) << (16 * at);
    quarter(0) | quarter(1) | quarter(2) | quarter(3)
}

/// As [`mask`], for the 64 bytes from `start`, or as many as there are.
#[inline(always)]
pub fn mask_from(bytes: &[u8], start: usize, test: impl Fn(Lanes) -> Lanes) -> u64 {
    let bits = |sixteen: [u8; 16]| u64::from(imp::mask(test(Lanes::new(sixteen)).0));
    let Some(last) = bytes.len().checked_sub(16) else {
        let mut padded = [0; 16];
        millrace_records::copy(&mut padded, &bytes[start..]);
        return bits(padded) & ((1 << (bytes.len() - start)) - 1);
    };
    // A quarter that would pass the end is loaded from further back, and its bits shifted down.
    let quarter = |at: usize| {
        let from = (start + at).min(last);
        bytes[from..].first_chunk().map_or(0, |sixteen| bits(*sixteen) >> (start + at - from).min(16) << at)
    };
    quarter(0) | quarter(16) | quarter(32) | quarter(48)
}

/// Where `byte` first is in a range of `heap`. It looks at 64 bytes at once, past the range's end too,
/// so that for a short record no branch depends on where the byte is.
#[inline(always)]
pub fn first_of(byte: u8, heap: &[u8], range: std::ops::Range<usize>) -> Option<usize> {
    match heap[range.start..].first_chunk().map(|block| mask(block, |lanes| lanes.is(byte))) {
        Some(found @ 1..) => Some(range.start + found.trailing_zeros() as usize).filter(|at| *at < range.end),
        _ => memchr::memchr(byte, &heap[range.clone()]).map(|at| range.start + at),
    }
}

/// Ascending positions, gathered from masks with few branches.
#[derive(Default)]
pub struct Positions {
    slots: Vec<u32>,
    count: usize,
}

impl Positions {
    /// Forgets them all.
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// Adds `base` plus each set bit's number. `STEP`, a power of two, is how many are written at a
    /// time: the usual number of set bits, rounded up.
    #[inline(always)]
    pub fn push_mask<const STEP: usize>(&mut self, base: usize, mut mask: u64) {
        if self.slots.len() < self.count + 64 {
            self.slots.resize(self.count * 2 + 1024, 0);
        }
        let (steps, _) = self.slots[self.count..self.count + 64].as_chunks_mut::<STEP>();
        self.count += mask.count_ones() as usize;
        for step in steps {
            for slot in step {
                *slot = base as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
    }

    /// Replaces them by the positions from `start` on where `test` holds.
    #[inline(always)]
    pub fn find<const STEP: usize>(&mut self, bytes: &[u8], start: usize, test: impl Fn(Lanes) -> Lanes) {
        self.clear();
        let (blocks, tail) = bytes[start..].as_chunks();
        for (index, block) in blocks.iter().enumerate() {
            self.push_mask::<STEP>(start + index * 64, mask(block, &test));
        }
        let tail = bytes.len() - tail.len();
        self.push_mask::<STEP>(tail, mask_from(bytes, tail, &test));
    }

    /// The positions.
    #[inline]
    pub fn as_slice(&self) -> &[u32] {
        &self.slots[..self.count]
    }

    /// The positions two by two, as the starts and ends of spans.
    pub fn as_spans(&mut self) -> &mut [crate::batch::Span] {
        const { assert!(cfg!(target_endian = "little")) };
        // SAFETY: a span is two little-endian u32 with no alignment, and `count` slots exist.
        unsafe { std::slice::from_raw_parts_mut(self.slots.as_mut_ptr().cast(), self.count / 2) }
    }
}
