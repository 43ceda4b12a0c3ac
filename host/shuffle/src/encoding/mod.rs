//! Keys and values as bytes. Keys' bytes sort as Hadoop sorts the keys.
//!
//! Numbers are big-endian with the sign flipped. Text and bytes inside something larger end in a 0, with
//! 0 and 1 written as 1 1 and 1 2. An optional, and each item of a list, follows a 1; a 0 stands for an
//! absent value or a list's end. A descending field has every bit flipped.

mod put;
mod take;

use millrace_records::{Builder, Column, Kind, Span, Type, span, span_range};
use put::{Put, put_columns};
use std::ops::Range;
use take::{skip, take_column, take_field};

/// Rows as bytes.
#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    /// What the spans point into.
    pub heap: &'a [u8],
    /// One for each row.
    pub spans: &'a [Span],
}

impl<'a> Encoded<'a> {
    /// The bytes of `row`.
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [u8] {
        &self.heap[span_range(self.spans[row])]
    }

    /// Only these `rows`.
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { heap: self.heap, spans: &self.spans[rows] }
    }

    /// The total length of its rows.
    pub fn bytes(self) -> usize {
        self.spans.iter().map(|span| span_range(*span)).map(|range| range.end - range.start).sum()
    }
}

/// Room for rows that cannot be used where they lie.
#[derive(Default)]
pub struct Scratch {
    /// What the spans point into.
    pub heap: Vec<u8>,
    /// One for each row.
    pub spans: Vec<Span>,
}

impl Scratch {
    /// Removes every row, and keeps the memory.
    pub fn clear(&mut self) {
        self.heap.clear();
        self.spans.clear();
    }

    /// Adds a row: whatever `write` appends.
    #[inline(always)]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.heap.len();
        write(&mut self.heap);
        self.spans.push(span(start, self.heap.len()));
    }

    /// Its rows.
    pub fn encoded(&self) -> Encoded<'_> {
        Encoded { heap: &self.heap, spans: &self.spans }
    }
}

/// How the rows of one type are encoded.
#[derive(Clone, Debug)]
pub struct Encoding {
    ty: Type,
    form: Form,
    is_key: bool,
}

#[derive(Clone, Debug)]
enum Form {
    /// Text or bytes as they are.
    Raw,
    /// A value's own little-endian bytes.
    Fixed(usize),
    /// In order, with these bits flipped.
    Ordered(u8),
    /// The same for each field.
    Fields(Vec<u8>),
}

impl Encoding {
    /// `descending` has nothing, one for the whole key, or one for each of its fields.
    pub fn of_keys(ty: &Type, descending: &[bool]) -> Self {
        let flip = |field: usize| u8::from(descending.get(field).or(descending.first()) == Some(&true)) * 0xff;
        let form = match ty.kind {
            Kind::Text | Kind::Bytes if flip(0) == 0 => Form::Raw,
            Kind::Tuple | Kind::Row => Form::Fields((0..ty.children.len()).map(flip).collect()),
            _ => Form::Ordered(flip(0)),
        };
        Self { ty: ty.clone(), form, is_key: true }
    }

    /// The encoding of values of type `ty`, which need not sort.
    pub fn of_values(ty: &Type) -> Self {
        let keys = Self::of_keys(ty, &[]);
        let is_fixed = ty.children.is_empty() && !ty.kind.has_heap() && ty.kind.width() > 0;
        Self { form: if is_fixed { Form::Fixed(ty.kind.width()) } else { keys.form }, is_key: false, ..keys }
    }

    /// The type that it encodes.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The rows of `column` as bytes, in `scratch` unless the column's own will do.
    pub fn encode<'a>(&self, column: &Column<'a>, scratch: &'a mut Scratch) -> Encoded<'a> {
        scratch.clear();
        let rows = 0..column.rows;
        let how = |column: &Column<'_>, flip: u8| Put::new(column, flip, self.is_key);
        match &self.form {
            Form::Raw => return Encoded { heap: column.heap, spans: column.fixed() },
            Form::Fixed(width) => {
                scratch.spans.extend(rows.map(|row| span(row * width, (row + 1) * width)));
                return Encoded { heap: column.values, spans: &scratch.spans };
            }
            Form::Ordered(_) if column.ty.kind == Kind::Null => scratch.spans.resize(column.rows, span(0, 0)),
            Form::Ordered(flip) => {
                let how = how(column, *flip);
                rows.for_each(|row| scratch.push_with(|out| how.field(column, row, out)));
            }
            Form::Fields(flips) => {
                let fields: Vec<_> =
                    column.children.iter().zip(flips).map(|(field, flip)| (field, how(field, *flip))).collect();
                if fields.iter().all(|(field, how)| how.is_simple(field)) {
                    put_columns(&fields, column.rows, scratch);
                } else {
                    rows.for_each(|row| {
                        scratch.push_with(|out| fields.iter().for_each(|(field, how)| how.field(field, row, out)))
                    });
                }
            }
        }
        scratch.encoded()
    }

    /// Adds the row that `bytes` holds; none if they are not one.
    #[inline(always)]
    pub fn decode(&self, mut bytes: &[u8], to: &mut Builder) -> Option<()> {
        match &self.form {
            Form::Raw => to.push_bytes(std::mem::take(&mut bytes)),
            Form::Fixed(width) => to.push_values(bytes.split_off(..*width)?),
            Form::Ordered(flip) => take_field(&mut bytes, *flip, to)?,
            Form::Fields(flips) => {
                for (field, flip) in to.children.iter_mut().zip(flips) {
                    take_field(&mut bytes, *flip, field)?;
                }
                to.end_row();
            }
        }
        bytes.is_empty().then_some(())
    }

    /// As `decode`, for many rows.
    pub fn decode_all<'a>(&self, mut rows: impl Iterator<Item = &'a [u8]>, to: &mut Builder) -> Option<()> {
        match self.form {
            Form::Raw => rows.for_each(|bytes| to.push_bytes(bytes)),
            Form::Fixed(8) => {
                rows.try_for_each(|bytes| bytes.try_into().ok().map(|bytes| to.push_fixed::<8>(bytes)))?
            }
            _ if self.ty.kind == Kind::Null => rows.try_for_each(|bytes| bytes.is_empty().then(|| to.end_row()))?,
            _ => rows.try_for_each(|bytes| self.decode(bytes, to))?,
        }
        Some(())
    }

    /// Adds the last row, which `bytes` holds, `count` more times.
    #[inline(always)]
    pub fn decode_again(&self, bytes: &[u8], count: usize, to: &mut Builder) -> Option<()> {
        if to.children.is_empty() && self.ty.kind.width() > 0 {
            (0..count).for_each(|_| to.repeat_last());
            return Some(());
        }
        (0..count).try_for_each(|_| self.decode(bytes, to))
    }

    /// Adds keys whose first `same` fields are those of the last row, and whose others `rests` hold.
    pub fn decode_rests(&self, same: usize, rests: &mut [&[u8]], to: &mut Builder) -> Option<()> {
        let Form::Fields(flips) = &self.form else { return None };
        for (index, (field, flip)) in to.children.iter_mut().zip(flips).enumerate() {
            if index < same {
                rests.iter().for_each(|_| field.repeat_last())
            } else {
                take_column(rests, *flip, field)?
            }
        }
        rests.iter().for_each(|_| to.end_row());
        rests.iter().all(|rest| rest.is_empty()).then_some(())
    }

    /// The length of a key's first `fields` fields; none if it ends before they do.
    pub fn prefix_length(&self, key: &[u8], fields: usize) -> Option<usize> {
        let (Form::Fields(flips), mut rest) = (&self.form, key) else { return None };
        self.ty.children.iter().zip(flips).take(fields).try_for_each(|(field, flip)| skip(&mut rest, *flip, field))?;
        Some(key.len() - rest.len())
    }
}

/// Makes unsigned order a float's order: negative ones backwards, below the positive ones.
#[inline(always)]
fn float_order(bits: u64) -> u64 {
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline(always)]
fn float_bits(order: u64) -> u64 {
    order ^ ((!order as i64 >> 63) as u64 | 1 << 63)
}

/// Where the first byte is that, flipped, is 0 or 1.
#[inline(always)]
fn first_low(bytes: &[u8], flip: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word) ^ (ONES * u64::from(flip));
        // A borrow can mark a byte wrongly, but only after one that is marked rightly.
        let low = word.wrapping_sub(2 * ONES) & !word & ONES << 7;
        if low != 0 {
            return Some(index * 8 + low.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|byte| byte ^ flip < 2).map(|at| words.len() * 8 + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuples_sort_as_their_fields_do_and_decode_together() {
        let ty: Type = "tuple<text, i64, bytes>".parse().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            // Bytes under 2 need escapes, and so take the way that goes a row at a time.
            let (lowest, descending) = (round % 2 * 2, random.bool());
            let mut rows = Vec::new();
            for _ in 0..random.usize(1..40) {
                let number = random.i64(..) >> random.u32(..64);
                let [text, bytes] =
                    [4, 20].map(|most| (0..random.usize(..most)).map(|_| random.u8(lowest..4)).collect());
                rows.push((text, number, bytes));
            }
            rows.sort_by_key(|(text, number, bytes): &(Vec<u8>, i64, Vec<u8>)| {
                (text.clone(), if descending { !number } else { *number }, bytes.clone())
            });
            let mut keys = Builder::new(&ty);
            for (text, number, bytes) in &rows {
                keys.children[0].push_bytes(text);
                keys.children[1].push_fixed(number.to_le_bytes());
                keys.children[2].push_bytes(bytes);
                keys.end_row();
            }
            let (encoding, column) = (Encoding::of_keys(&ty, &[false, descending, false]), keys.column());
            let (mut scratch, mut decoded) = (Scratch::default(), Builder::new(&ty));
            let encoded = encoding.encode(&column, &mut scratch);
            let encoded: Vec<_> = (0..rows.len()).map(|row| encoded.get(row)).collect();
            assert!(encoded.is_sorted());

            let head = |key: &[u8]| encoding.prefix_length(key, 1).unwrap();
            for group in encoded.chunk_by(|a, b| b.starts_with(&a[..head(a)])) {
                let mut rests: Vec<_> = group[1..].iter().map(|key| &key[head(key)..]).collect();
                encoding.decode(group[0], &mut decoded).unwrap();
                encoding.decode_rests(1, &mut rests, &mut decoded).unwrap();
            }
            assert_eq!(decoded.rows(), rows.len());
            assert!((0..rows.len()).all(|row| decoded.column().get(row) == column.get(row)));
        }
    }
}
