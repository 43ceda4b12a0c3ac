//! The values that are present in one column chunk. How they are encoded depends on them alone, and
//! never on the batches that they came in.

use crate::dictionary::{Dictionary, Key};
use crate::runs;
use millrace::batch::{Span, append, span_range};
use millrace::prelude::*;
use parquet::basic::{Encoding, Type as Physical};
use std::cmp::Ordering;

/// Longer bounds are left out, since every reader parses the whole footer.
const MAX_BOUND_BYTES: usize = 256;

pub struct Values {
    physical: Physical,
    /// While there is one, the values are in `indexes`; otherwise in `plain`, with a byte for each boolean.
    pub dictionary: Option<Dictionary>,
    indexes: Vec<u16>,
    plain: Vec<u8>,
    /// How much of `indexes` or `plain` has been put in pages.
    written: usize,
}

/// As slices compare, but a word at a time: WebAssembly's `memcmp` goes by the byte.
#[inline(always)]
pub fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let (Some((ours, more)), Some((theirs, rest))) = (a.split_first_chunk(), b.split_first_chunk()) {
        if u64::from_le_bytes(*ours) != u64::from_le_bytes(*theirs) {
            return u64::from_be_bytes(*ours).cmp(&u64::from_be_bytes(*theirs));
        }
        (a, b) = (more, rest);
    }
    a.iter().cmp(b)
}

/// The values of a plain page of byte arrays.
fn arrays(mut plain: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = u32::from_le_bytes(*plain.split_off(..4)?.first_chunk()?);
        plain.split_off(..length as usize)
    })
}

#[inline(always)]
fn push_array(plain: &mut Vec<u8>, bytes: &[u8]) {
    plain.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    append(plain, bytes);
}

#[inline(never)]
fn push_arrays(plain: &mut Vec<u8>, spans: &[Span], heap: &[u8]) {
    spans.iter().for_each(|span| push_array(plain, &heap[span_range(*span)]));
}

#[inline(never)]
fn array_bounds(plain: &[u8], is_text: bool) -> Result<Option<[Vec<u8>; 2]>> {
    if is_text && !plain.is_ascii() {
        arrays(plain).try_for_each(logical::check_text)?;
    }
    let Some(first) = arrays(plain).next() else { return Ok(None) };
    let mut bounds = [first; 2];
    for array in arrays(plain) {
        if compare(array, bounds[0]).is_lt() {
            bounds[0] = array;
        } else if compare(array, bounds[1]).is_gt() {
            bounds[1] = array;
        }
    }
    Ok(bounds.iter().all(|bound| bound.len() <= MAX_BOUND_BYTES).then(|| bounds.map(Vec::from)))
}

#[inline(never)]
fn number_bounds<const N: usize, T: Ord + Copy + Into<i64>>(
    plain: &[u8],
    read: impl Fn([u8; N]) -> T,
) -> Option<[Vec<u8>; 2]> {
    let mut numbers = plain.as_chunks().0.iter().map(|bytes| read(*bytes));
    let first = numbers.next()?;
    let bounds = numbers.fold([first; 2], |[least, most], number| [least.min(number), most.max(number)]);
    Some(bounds.map(|bound| bound.into().to_le_bytes()[..N].to_vec()))
}

impl Values {
    pub fn new(physical: Physical) -> Self {
        let mut values = Self { physical, dictionary: None, indexes: Vec::new(), plain: Vec::new(), written: 0 };
        values.clear();
        values
    }

    pub fn clear(&mut self) {
        let pays = !matches!(self.physical, Physical::BOOLEAN | Physical::FIXED_LEN_BYTE_ARRAY);
        (self.dictionary, self.written) = (pays.then(|| Dictionary::new(self.width().is_none())), 0);
        self.indexes.clear();
        self.plain.clear();
    }

    /// Of each value in `plain`; none for byte arrays.
    pub fn width(&self) -> Option<usize> {
        match self.physical {
            Physical::BOOLEAN => Some(1),
            Physical::INT32 | Physical::FLOAT => Some(4),
            Physical::INT64 | Physical::DOUBLE => Some(8),
            Physical::INT96 | Physical::FIXED_LEN_BYTE_ARRAY => Some(16),
            Physical::BYTE_ARRAY => None,
        }
    }

    /// Adds values as they are stored, or for byte arrays, spans into `heap`.
    pub fn add(&mut self, values: &[u8], heap: &[u8]) {
        match self.width() {
            None => {
                let spans = values.as_chunks().0;
                let done = self.index(spans, |span| (Key::of(heap, span_range(*span)), &heap[span_range(*span)]));
                push_arrays(&mut self.plain, &spans[done..], heap);
            }
            Some(1) => self.plain.extend(values.iter().map(|flag| u8::from(*flag != 0))),
            Some(width) => {
                let done = match width {
                    4 => self.index(values.as_chunks().0, |n| (Key(u32::from_le_bytes(*n).into(), 0), n)),
                    8 => self.index(values.as_chunks().0, |n| (Key(u64::from_le_bytes(*n), 0), n)),
                    _ => 0,
                };
                self.plain.extend_from_slice(&values[done * width..]);
            }
        }
    }

    /// Returns how many of the values the dictionary took. If that is not all, it is gone.
    #[inline(never)]
    fn index<'a, T>(&mut self, values: &'a [T], read: impl Fn(&'a T) -> (Key, &'a [u8])) -> usize {
        let (Some(dictionary), start) = (&mut self.dictionary, self.indexes.len()) else { return 0 };
        self.indexes.resize(start + values.len(), 0);
        for (done, (value, slot)) in values.iter().zip(&mut self.indexes[start..]).enumerate() {
            let (key, bytes) = read(value);
            let Some(index) = dictionary.index(key, bytes, start + done) else {
                self.indexes.truncate(start + done);
                self.give_up_dictionary();
                return done;
            };
            *slot = index;
        }
        values.len()
    }

    #[inline(never)]
    fn give_up_dictionary(&mut self) {
        let (Some(dictionary), prefixed) = (self.dictionary.take(), self.width().is_none()) else { return };
        for bytes in self.indexes.drain(..).map(|index| dictionary.get(index)) {
            if prefixed { push_array(&mut self.plain, bytes) } else { append(&mut self.plain, bytes) }
        }
    }

    /// Settles the encoding once all values are in, and returns their bounds.
    pub fn finish(&mut self, is_text: bool) -> Result<Option<[Vec<u8>; 2]>> {
        if self.dictionary.as_ref().is_some_and(|dictionary| dictionary.len() * 3 >= self.indexes.len() * 2) {
            self.give_up_dictionary();
        }
        let distinct = self.dictionary.as_ref().map_or(&self.plain, |dictionary| &dictionary.page);
        Ok(match self.physical {
            Physical::INT32 => number_bounds(distinct, i32::from_le_bytes),
            Physical::INT64 => number_bounds(distinct, i64::from_le_bytes),
            Physical::BYTE_ARRAY => array_bounds(distinct, is_text)?,
            _ => None,
        })
    }

    /// At most what they will take in pages.
    pub fn bytes(&self) -> usize {
        self.plain.len() + size_of_val(&self.indexes[..])
    }

    /// Appends the next `count` to a page.
    pub fn write(&mut self, count: usize, page: &mut Vec<u8>) -> Encoding {
        if let Some(dictionary) = &self.dictionary {
            let width = usize::BITS - (dictionary.len() - 1).max(1).leading_zeros();
            page.push(width as u8);
            runs::encode(&self.indexes[self.written..][..count], width, page);
            self.written += count;
            return Encoding::RLE_DICTIONARY;
        }
        let rest = &self.plain[self.written..];
        let length = match self.width() {
            Some(width) => count * width,
            None => arrays(rest).take(count).map(|array| 4 + array.len()).sum(),
        };
        match self.physical {
            Physical::BOOLEAN => runs::bits(&rest[..length], 1, page),
            _ => page.extend_from_slice(&rest[..length]),
        }
        self.written += length;
        Encoding::PLAIN
    }
}
