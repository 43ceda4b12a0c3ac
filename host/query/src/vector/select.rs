//! Selecting, repeating and concatenating rows.

use super::{Buffer, Primitive, Values, Vector, map_values};
use millrace_records::{span, span_range};
use std::ops::Range;

/// The index that makes [`Vector::take_or_null`] produce a null.
pub const NULL_INDEX: u32 = u32::MAX;

/// Returns the indexes of the true elements of `flags`, without a branch per element.
pub(crate) fn get_set_indexes(flags: &[bool]) -> Vec<u32> {
    let mut indexes = vec![0; flags.len()];
    let mut count = 0;
    for (index, flag) in flags.iter().enumerate() {
        indexes[count] = index as u32;
        count += usize::from(*flag);
    }
    indexes.truncate(count);
    indexes
}

/// Returns the elements of `outer_rows` at the indexes `inner_rows`.
pub(crate) fn compose_indexes(outer_rows: &[u32], inner_rows: &[u32]) -> Vec<u32> {
    inner_rows.iter().map(|row| outer_rows[*row as usize]).collect()
}

#[inline(never)]
fn gather_values<T: Copy>(values: &[T], rows: &[u32]) -> Buffer<'static, T> {
    rows.iter().map(|row| values[*row as usize]).collect()
}

/// As `gather_values`, with the default value for an index that is out of bounds.
#[inline(never)]
fn gather_or_default<T: Copy + Default>(values: &[T], rows: &[u32]) -> Buffer<'static, T> {
    rows.iter().map(|row| values.get(*row as usize).copied().unwrap_or_default()).collect()
}

fn slice_buffer<'a, T: Copy>(buffer: &Buffer<'a, T>, rows: Range<usize>) -> Buffer<'a, T> {
    match buffer {
        Buffer::Borrowed(values) => Buffer::Borrowed(&values[rows]),
        Buffer::Shared(values) => values[rows].to_vec().into(),
    }
}

fn concat_values<T: Primitive>(parts: &[Vector<'_>]) -> Vector<'static> {
    Vec::from_iter(parts.iter().map(Vector::get_values::<T>)).concat().into()
}

impl<'a> Vector<'a> {
    /// Returns the rows at the indexes `rows`. Heaps and list items are shared, not copied.
    pub fn take(&self, rows: &[u32]) -> Self {
        let values = map_values!(
            &self.values,
            |buffer| gather_values(buffer, rows),
            |heap| heap.clone(),
            |items| items.clone(),
            |field| field.take(rows)
        );
        Self { len: rows.len(), validity: self.validity.as_ref().map(|validity| gather_values(validity, rows)), values }
    }

    /// As [`take`](Self::take), with a null for each [`NULL_INDEX`].
    pub fn take_or_null(&self, rows: &[u32]) -> Self {
        if !rows.contains(&NULL_INDEX) {
            return self.take(rows);
        }
        let values = map_values!(
            &self.values,
            |buffer| gather_or_default(buffer, rows),
            |heap| heap.clone(),
            |items| items.clone(),
            |field| field.take_or_null(rows)
        );
        let validity = match &self.validity {
            Some(validity) => gather_or_default(validity, rows),
            None => rows.iter().map(|row| *row != NULL_INDEX).collect(),
        };
        Self { len: rows.len(), validity: Some(validity), values }
    }

    /// Returns a range of rows. Borrowed buffers are not copied.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let values = map_values!(
            &self.values,
            |buffer| slice_buffer(buffer, rows.clone()),
            |heap| heap.clone(),
            |items| items.clone(),
            |field| field.slice(rows.clone())
        );
        let validity = self.validity.as_ref().map(|validity| slice_buffer(validity, rows.clone()));
        Self { len: rows.len(), validity, values }
    }

    /// Returns `count` copies of `row`.
    pub fn repeat_row(&self, row: usize, count: usize) -> Self {
        let values = map_values!(
            &self.values,
            |buffer| vec![buffer[row]; count].into(),
            |heap| heap.clone(),
            |items| items.clone(),
            |field| field.repeat_row(row, count)
        );
        Self { len: count, validity: (!self.is_valid(row)).then(|| vec![false; count].into()), values }
    }

    /// Returns the indexes of the rows of a boolean vector that are true.
    pub fn get_true_rows(&self) -> Vec<u32> {
        get_set_indexes(&self.to_flags(true))
    }

    /// Returns whether each row of a boolean vector is non-null and equal to `expected`.
    pub(crate) fn to_flags(&self, expected: bool) -> Buffer<'a, bool> {
        let values = self.get_values::<bool>().iter();
        match (&self.values, &self.validity) {
            (Values::Boolean(values), None) if expected => values.clone(),
            (_, None) => values.map(|value| *value == expected).collect(),
            (_, Some(validity)) => values.zip(&**validity).map(|(value, valid)| (*value == expected) & valid).collect(),
        }
    }

    /// Returns the range of each row in the items of lists or maps. That of a null is empty.
    pub(crate) fn get_item_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let spans = self.get_spans_and_items().0.iter().enumerate();
        spans.map(|(row, span)| if self.is_valid(row) { span_range(*span) } else { 0..0 })
    }

    /// Returns the items of all non-null lists in order, and the row that each belongs to.
    pub fn unnest(&self) -> (Vec<u32>, Self) {
        let ranges = self.get_item_ranges().enumerate();
        let (rows, item_rows): (Vec<u32>, Vec<u32>) =
            ranges.flat_map(|(row, items)| items.map(move |item| (row as u32, item as u32))).unzip();
        (rows, self.get_spans_and_items().1.take(&item_rows))
    }

    /// Copies the rows into buffers that contain nothing else.
    pub fn compact(&self) -> Vector<'static> {
        Self::concat(std::slice::from_ref(self))
    }

    /// Copies the rows of `parts`, which are one or more vectors of the same type.
    pub fn concat(parts: &[Self]) -> Vector<'static> {
        let len = parts.iter().map(|part| part.len).sum();
        let vector =
            match &parts[0].values {
                Values::Boolean(_) => concat_values::<bool>(parts),
                Values::I32(_) => concat_values::<i32>(parts),
                Values::F32(_) => concat_values::<f32>(parts),
                Values::F64(_) => concat_values::<f64>(parts),
                _ if parts.iter().all(|part| matches!(part.values, Values::I64(_))) => concat_values::<i64>(parts),
                Values::I64(_) | Values::I128(_) => {
                    let mut values = Vec::with_capacity(len);
                    parts.iter().for_each(|part| values.extend_from_slice(&part.to_i128()));
                    values.into()
                }
                Values::Bytes { .. } => Vector::from_byte_strings(parts.iter().flat_map(|part| {
                    (0..part.len).map(|row| if part.is_valid(row) { part.get_bytes(row) } else { &[] })
                })),
                Values::List { .. } => {
                    let mut end = 0;
                    let spans = parts.iter().flat_map(Self::get_item_ranges).map(|items| {
                        end += items.len();
                        span(end - items.len(), end)
                    });
                    let items = Vec::from_iter(parts.iter().map(|part| part.unnest().1));
                    Vector::new_list(spans.collect(), Self::concat(&items))
                }
                Values::Struct(fields) => {
                    let concat_field =
                        |index| Self::concat(&Vec::from_iter(parts.iter().map(|part| part.get_field(index))));
                    Vector::new_struct(len, (0..fields.len()).map(concat_field).collect())
                }
            };
        let validity = parts.iter().any(|part| part.validity.is_some()).then(|| {
            let mut validity = Vec::with_capacity(len);
            for part in parts {
                match &part.validity {
                    Some(part_validity) => validity.extend_from_slice(part_validity),
                    None => validity.resize(validity.len() + part.len, true),
                }
            }
            validity.into()
        });
        Vector { validity, ..vector }
    }
}
