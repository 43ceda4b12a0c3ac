//! A record as runs and spill files hold it: three varints (the key's length, the value's and the
//! source), the key, the value.

use millrace_records::{append, copy};

/// Bytes after the last record in a buffer, so that keys can be loaded a word at a time.
pub const PADDING: usize = 32;

/// Where a record lies in a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    /// Where its key starts in the buffer. The value follows.
    pub start: u32,
    /// In bytes.
    pub key_length: u32,
    /// In bytes.
    pub value_length: u32,
    /// What its writer passed as `source`.
    pub source: u16,
    /// Once sorted: whether its key is that of the record before.
    pub repeats: bool,
}

impl Record {
    /// Its key's bytes in `buffer`.
    #[inline(always)]
    pub fn key<'a>(&self, buffer: &'a [u8]) -> &'a [u8] {
        &buffer[self.start as usize..][..self.key_length as usize]
    }

    /// Its value's bytes in `buffer`.
    #[inline(always)]
    pub fn value<'a>(&self, buffer: &'a [u8]) -> &'a [u8] {
        &buffer[self.start as usize + self.key_length as usize..][..self.value_length as usize]
    }

    /// As `write` does.
    #[inline(always)]
    pub fn append_to(&self, buffer: &[u8], to: &mut Vec<u8>) {
        let (key, value) = (self.key_length as usize, self.value_length as usize);
        [key, value, self.source.into()].into_iter().for_each(|number| put_varint(number, to));
        append(to, &buffer[self.start as usize..][..key + value]);
    }

    /// Appends the records in a range of `buffer`; none if it does not hold whole records.
    #[inline]
    pub fn parse(buffer: &[u8], range: std::ops::Range<usize>, into: &mut Vec<Self>) -> Option<()> {
        let (bytes, mut at) = (buffer.get(..range.end)?, range.start);
        while at < bytes.len() {
            let (key_length, value_length, source) = match bytes[at..] {
                [key, value, source, ..] if (key | value | source) < 0x80 => {
                    at += 3;
                    (key.into(), value.into(), source.into())
                }
                _ => (varint(bytes, &mut at)?, varint(bytes, &mut at)?, varint(bytes, &mut at)? as u16),
            };
            into.push(Self { start: u32::try_from(at).ok()?, key_length, value_length, source, repeats: false });
            at += key_length as usize + value_length as usize;
        }
        (at == bytes.len()).then_some(())
    }
}

/// The error for shuffled bytes that do not decode.
#[cold]
pub fn corrupt() -> anyhow::Error {
    anyhow::anyhow!("the shuffle read back bytes that it did not write; check the disk under `temp-dir`")
}

/// Appends `number` to `to` as LEB128.
#[inline(always)]
pub fn put_varint(mut number: usize, to: &mut Vec<u8>) {
    while number >= 0x80 {
        to.push(number as u8 | 0x80);
        number >>= 7;
    }
    to.push(number as u8);
}

/// Takes a LEB128 number from the front of `bytes`.
#[inline(always)]
pub fn take_varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut at = 0;
    let number = varint(bytes, &mut at)?;
    *bytes = &bytes[at..];
    Some(number as usize)
}

#[inline(always)]
fn varint(bytes: &[u8], at: &mut usize) -> Option<u32> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// The bytes that `write` takes.
#[inline(always)]
pub fn size(key_length: usize, value_length: usize, source: u16) -> usize {
    let lengths = [key_length, value_length, source.into()];
    let header = match lengths[0] | lengths[1] | lengths[2] {
        ..0x80 => 3,
        _ => lengths.iter().map(|number| (number | 1).ilog2() as usize / 7 + 1).sum(),
    };
    header + key_length + value_length
}

/// Writes a record whose key is `head` and then `key`, and returns its size.
#[inline(always)]
pub fn write(to: &mut [u8], head: &[u8], key: &[u8], value: &[u8], source: u16) -> usize {
    let mut at = 0;
    for mut number in [head.len() + key.len(), value.len(), source.into()] {
        while number >= 0x80 {
            (to[at], at, number) = (number as u8 | 0x80, at + 1, number >> 7);
        }
        (to[at], at) = (number as u8, at + 1);
    }
    for bytes in [head, key, value] {
        copy(&mut to[at..], bytes);
        at += bytes.len();
    }
    at
}

/// The eight bytes from `at` as a big-endian number, so that numbers compare as the bytes do.
#[inline(always)]
pub fn word(buffer: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(*buffer[at..].first_chunk().expect("buffers are padded"))
}

/// Asks for a cache line ahead of its use.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint, and cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Encoding, Scratch};
    use millrace_records::{Builder, Type, Value};

    #[test]
    fn a_damaged_spill_is_refused_or_read_within_its_bounds() {
        let ty: Type = "tuple<text, optional<f32>, map<bytes, list<one-of<bool, decimal(9, 2)>>>>".parse().unwrap();
        let (mut keys, encoding, mut scratch) =
            (Builder::new(&ty), Encoding::of_keys(&ty, &[true, false, true]), Scratch::default());
        keys.children[0].push_bytes(b"a\0b");
        keys.children[1].push(Value::F32(1.0)).unwrap();
        let map = &mut keys.children[2];
        map.children[0].push_bytes(&[1; 200]);
        map.children[1].children[0].push(Value::Bool(true)).unwrap();
        map.children[1].end_row();
        map.end_row();
        keys.end_row();
        let (column, mut whole) = (keys.column(), vec![0; 1000]);
        let length = write(&mut whole, &[], encoding.encode(&column, &mut scratch).get(0), b"value", 300);

        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..50_000 {
            let (mut spill, mut records) = (whole[..length].repeat(2), Vec::new());
            for _ in 0..round % 3 {
                let at = if random.bool() { random.usize(..20) } else { length - random.usize(..20) };
                spill[at] = if random.bool() { random.u8(..) } else { !random.u8(..3) };
            }
            let mut decoded = Builder::new(&ty);
            let parsed = Record::parse(&spill, 0..spill.len(), &mut records);
            if parsed
                .and_then(|()| records.iter().try_for_each(|record| encoding.decode(record.key(&spill), &mut decoded)))
                .is_some()
            {
                assert!(round % 3 > 0 || decoded.column().get(1) == column.get(0));
                assert!(records.iter().all(|record| record.value(&spill).len() < spill.len()));
                assert!(!decoded.column().get(0).to_string().is_empty());
                read += 1;
            }
        }
        assert!((16_667..50_000).contains(&read), "{read}");
    }
}
