//! From rows to vectors, a column at a time.

use super::{LONG_TEXT_HEADER, NULL_HEADER, VALUE_HEADER, WIDE_INTEGER_BYTES};
use crate::types::DataType;
use crate::vector::{Buffer, Vector};
use millrace_records::{Span, span, span_range};
use millrace_shuffle::Encoded;

/// Decodes `rows` that are not sort keys. Text is not copied out of `rows.heap`.
pub fn decode_rows<'a, 't>(rows: Encoded<'a>, types: impl IntoIterator<Item = &'t DataType>) -> Vec<Vector<'a>> {
    let offsets = rows.spans.iter().map(|span| span_range(*span).start as u32).collect();
    let mut decoder = RowDecoder { heap: rows.heap, offsets };
    types.into_iter().map(|data_type| decoder.read_column(data_type)).collect()
}

struct RowDecoder<'a> {
    heap: &'a [u8],
    /// Where each row's next value starts.
    offsets: Vec<u32>,
}

/// Reads `N` bytes, with zeros for those past the end of `heap`.
#[inline(always)]
fn read_word<const N: usize>(heap: &[u8], offset: usize) -> [u8; N] {
    match heap.get(offset..offset + N) {
        Some(bytes) => bytes.try_into().expect("the range has `N` bytes"),
        None => std::array::from_fn(|index| heap.get(offset + index).copied().unwrap_or(0)),
    }
}

/// Returns an integer's sign, as 0 or -1, and its length.
#[inline(always)]
fn parse_integer_header(header: u8) -> (i64, usize) {
    let sign = !i64::from(header as i8 >> 7);
    (sign, usize::from((header ^ sign as u8) - VALUE_HEADER))
}

#[inline(always)]
fn read_integer(header: u8, heap: &[u8], offset: usize) -> (i64, usize) {
    let (sign, length) = parse_integer_header(header);
    let magnitude = (u64::from_be_bytes(read_word(heap, offset)) ^ sign as u64).unbounded_shr(64 - 8 * length as u32);
    (magnitude as i64 ^ sign, length)
}

fn read_wide_integer(header: u8, heap: &[u8], offset: usize) -> (i128, usize) {
    if parse_integer_header(header).1 == WIDE_INTEGER_BYTES {
        return (i128::from_be_bytes(read_word(heap, offset)), WIDE_INTEGER_BYTES);
    }
    let (value, length) = read_integer(header, heap, offset);
    (value.into(), length)
}

#[inline(always)]
fn read_float(_: u8, heap: &[u8], offset: usize) -> (f64, usize) {
    let ordered = u64::from_be_bytes(read_word(heap, offset));
    (f64::from_bits(ordered ^ ((!ordered as i64 >> 63) as u64 | 1 << 63)), 8)
}

#[inline(always)]
fn read_text(header: u8, heap: &[u8], offset: usize) -> (Span, usize) {
    let (start, length) = match header {
        LONG_TEXT_HEADER => (offset + 4, u32::from_le_bytes(read_word(heap, offset)) as usize),
        _ => (offset, header.into()),
    };
    (span(start, start + length), start + length - offset)
}

impl<'a> RowDecoder<'a> {
    /// `read` takes a header, the heap and the offset after the header, and returns a value and its length.
    #[inline(always)]
    fn read_values<T: Default>(
        &mut self,
        read: impl Fn(u8, &[u8], usize) -> (T, usize),
    ) -> (Vec<T>, Option<Buffer<'a, bool>>) {
        let heap = self.heap;
        let mut null_rows = Vec::new();
        let values = Vec::from_iter(self.offsets.iter_mut().enumerate().map(|(row, offset)| {
            let header = heap[*offset as usize];
            let (value, length) = match header {
                NULL_HEADER => {
                    null_rows.push(row);
                    (T::default(), 0)
                }
                _ => read(header, heap, *offset as usize + 1),
            };
            *offset += 1 + length as u32;
            value
        }));
        let validity = (!null_rows.is_empty()).then(|| {
            let mut validity = vec![true; values.len()];
            null_rows.into_iter().for_each(|row| validity[row] = false);
            validity.into()
        });
        (values, validity)
    }

    fn has_wide_integer(&self) -> bool {
        let mut headers = self.offsets.iter().map(|offset| self.heap[*offset as usize]);
        headers.any(|header| parse_integer_header(header).1 == WIDE_INTEGER_BYTES)
    }

    fn read_column(&mut self, data_type: &DataType) -> Vector<'a> {
        let is_wide = match data_type {
            DataType::Int128 | DataType::Decimal { .. } => self.has_wide_integer(),
            other => *other == DataType::Interval,
        };
        let (vector, validity) = match data_type {
            _ if is_wide => {
                let (values, validity) = self.read_values(read_wide_integer);
                (values.into(), validity)
            }
            DataType::Float32 | DataType::Float64 => {
                let (values, validity) = self.read_values(read_float);
                let is_single = *data_type == DataType::Float32;
                (if is_single { values.iter().map(|value| *value as f32).collect() } else { values.into() }, validity)
            }
            DataType::Text | DataType::Bytes => {
                let (spans, validity) = self.read_values(read_text);
                (Vector::new_bytes(spans, self.heap), validity)
            }
            DataType::List(item) | DataType::Map(item) => {
                let (spans, validity) = self.read_values(read_text);
                (self.read_lists(spans, &item.data_type), validity)
            }
            _ => {
                let (values, validity) = self.read_values(read_integer);
                let vector = match data_type {
                    DataType::Null | DataType::Boolean => values.iter().map(|value| *value != 0).collect(),
                    DataType::Int32 | DataType::Date => values.iter().map(|value| *value as i32).collect(),
                    DataType::Struct(fields) => Vector::new_struct(
                        values.len(),
                        fields.iter().map(|field| self.read_column(&field.data_type)).collect(),
                    ),
                    _ => values.into(),
                };
                (vector, validity)
            }
        };
        vector.with_validity(validity)
    }

    /// `spans` are those of serialised lists.
    fn read_lists(&self, mut spans: Vec<Span>, item_type: &DataType) -> Vector<'a> {
        let mut offsets = Vec::new();
        for list_span in &mut spans {
            let first_item = offsets.len();
            let mut bytes = span_range(*list_span);
            while !bytes.is_empty() {
                offsets.push(bytes.start as u32 + 4);
                bytes.start += 4 + u32::from_le_bytes(read_word(self.heap, bytes.start)) as usize;
            }
            *list_span = span(first_item, offsets.len());
        }
        Vector::new_list(spans, Self { heap: self.heap, offsets }.read_column(item_type))
    }
}
