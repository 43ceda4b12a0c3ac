//! Bit strings, most significant bit first.

/// The `count` bits, from 1 to 57, that start at bit `at`. Bits past the end are zeros.
pub(super) fn field(bytes: &[u8], at: u64, count: u64) -> u64 {
    let ahead = bytes.get((at / 8) as usize..).unwrap_or_default();
    let mut word = [0; 8];
    let len = ahead.len().min(8);
    word[..len].copy_from_slice(&ahead[..len]);
    u64::from_be_bytes(word) << (at % 8) >> (64 - count)
}

/// Appends the `count` bytes that start at bit `at`, or as many whole ones as there are.
pub(super) fn realign(bytes: &[u8], at: u64, count: usize, out: &mut Vec<u8>) {
    let ahead = bytes.get((at / 8) as usize..).unwrap_or_default();
    match at % 8 {
        0 => out.extend_from_slice(&ahead[..count.min(ahead.len())]),
        shift => out.extend(ahead.windows(2).take(count).map(|pair| pair[0] << shift | pair[1] >> (8 - shift))),
    }
}

/// Packs fields into bytes, holding back the bits of an unfinished one.
#[derive(Default)]
pub(super) struct Packer {
    held: u64,
    held_bits: u64,
}

impl Packer {
    /// Appends `value`, which has `count` bits, at most 56.
    pub fn put(&mut self, value: u64, count: u64, out: &mut Vec<u8>) {
        self.held = self.held << count | value;
        self.held_bits += count;
        while self.held_bits >= 8 {
            self.held_bits -= 8;
            out.push((self.held >> self.held_bits) as u8);
        }
    }

    /// Fills the unfinished byte, if any, with zeros.
    pub fn pad(&mut self, out: &mut Vec<u8>) {
        self.put(0, (8 - self.held_bits) % 8, out);
    }
}
