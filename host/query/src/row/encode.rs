//! From vectors to rows, a column at a time.

use super::{LONG_TEXT_HEADER, NULL_HEADER, VALUE_HEADER, WIDE_INTEGER_BYTES};
use crate::vector::{Values, Vector};
use millrace_records::{Span, append, span_range};
use millrace_shuffle::{Encoded, Scratch};

/// Values are written in whole words, so each row has this much room after its end.
const ROW_PADDING: usize = 16;

const MAX_PADDED_HEAP_BYTES: usize = 1024;

/// What the bytes are for.
#[derive(Clone, Copy)]
pub enum RowFormat<'a> {
    /// They decode to the same bits.
    Value,
    /// They are equal exactly if the rows are, and can be decoded.
    Key,
    /// They sort as the rows do, with an order for each column.
    SortKey(&'a [SortOrder]),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SortOrder {
    pub is_descending: bool,
    pub is_null_first: bool,
}

/// Reusable buffers for encoded rows.
#[derive(Default)]
pub struct RowEncoder {
    heap: Vec<u8>,
    /// The start and end of each row so far.
    ranges: Vec<[u32; 2]>,
}

impl RowEncoder {
    pub fn encode(&mut self, columns: &[Vector<'_>], row_count: usize, format: RowFormat<'_>) -> Encoded<'_> {
        self.encode_tagged(None, columns, row_count, format)
    }

    /// As `encode`, with `tag` in front of each row.
    pub fn encode_tagged(
        &mut self,
        tag: Option<u8>,
        columns: &[Vector<'_>],
        row_count: usize,
        format: RowFormat<'_>,
    ) -> Encoded<'_> {
        let mut leaves = Vec::with_capacity(columns.len());
        for (column_index, column) in columns.iter().enumerate() {
            flatten_column(column.as_borrowed(), format, &mut |leaf| leaves.push((column_index, leaf)));
        }
        self.allocate_rows(&leaves, row_count, format);
        if let Some(tag) = tag {
            self.write_values(None, std::iter::repeat(()), |output, ()| write_byte(output, tag));
        }
        for column_leaves in leaves.chunk_by(|left, right| left.0 == right.0) {
            let order =
                if let RowFormat::SortKey(orders) = format { orders[column_leaves[0].0] } else { SortOrder::default() };
            let is_reordered = order.is_descending || order.is_null_first;
            let starts = if is_reordered { self.ranges.iter().map(|[_, end]| *end).collect() } else { Vec::new() };
            column_leaves.iter().for_each(|(_, leaf)| self.write_leaf(leaf, format));
            for (start, [_, end]) in starts.iter().zip(&self.ranges) {
                apply_order(&mut self.heap[*start as usize..*end as usize], order);
            }
        }
        Encoded { heap: &self.heap, spans: bytemuck::cast_slice(&self.ranges) }
    }

    /// Gives each row room for the most that it can take.
    fn allocate_rows(&mut self, leaves: &[(usize, Vector<'_>)], row_count: usize, format: RowFormat<'_>) {
        let get_fixed_bytes = |leaf: &Vector<'_>| match leaf.values {
            Values::Boolean(_) => 2,
            Values::I32(_) | Values::Bytes { .. } => 5,
            Values::I128(_) => 1 + WIDE_INTEGER_BYTES,
            _ => 9,
        };
        let fixed_bytes = ROW_PADDING + 1 + leaves.iter().map(|(_, leaf)| get_fixed_bytes(leaf)).sum::<usize>();
        self.ranges.clear();
        self.ranges.resize(row_count, [fixed_bytes as u32, 0]);
        let escape_shift = u32::from(matches!(format, RowFormat::SortKey(_)));
        for (_, leaf) in leaves {
            let Values::Bytes { spans, .. } = &leaf.values else { continue };
            for ([size, _], span) in self.ranges.iter_mut().zip(spans.iter()) {
                let range = span_range(*span);
                *size = size.saturating_add(((range.end - range.start) as u32) << escape_shift);
            }
        }
        let mut total_bytes = 0;
        for range in &mut self.ranges {
            total_bytes += std::mem::replace(range, [total_bytes as u32; 2])[0] as usize;
        }
        assert!(total_bytes < u32::MAX as usize, "a batch of rows takes {total_bytes} bytes; the limit is 4 GiB");
        if self.heap.len() < total_bytes {
            self.heap.resize(total_bytes, 0);
        }
    }

    /// `write` returns the number of bytes that it has added to the row.
    #[inline(always)]
    fn write_values<T>(
        &mut self,
        validity: Option<&[bool]>,
        values: impl Iterator<Item = T>,
        write: impl Fn(&mut [u8], T) -> usize,
    ) {
        let heap = &mut self.heap[..];
        let rows = self.ranges.iter_mut().zip(values);
        match validity {
            None => rows.for_each(|([_, end], value)| *end += write(&mut heap[*end as usize..], value) as u32),
            Some(validity) => rows.zip(validity).for_each(|(([_, end], value), is_valid)| {
                let output = &mut heap[*end as usize..];
                *end += if *is_valid { write(output, value) } else { write_byte(output, NULL_HEADER) } as u32;
            }),
        }
    }

    fn write_leaf(&mut self, leaf: &Vector<'_>, format: RowFormat<'_>) {
        let validity = leaf.validity.as_deref();
        match &leaf.values {
            Values::I128(values) => self.write_values(validity, values.iter().copied(), write_wide_integer),
            Values::F32(_) | Values::F64(_) => {
                let is_key = !matches!(format, RowFormat::Value);
                // Adding zero turns -0.0 into 0.0.
                let normalize = |value: f64| {
                    if !is_key {
                        value
                    } else if value.is_nan() {
                        f64::NAN.abs()
                    } else {
                        value + 0.0
                    }
                };
                self.write_values(validity, leaf.to_f64().iter().copied().map(normalize), write_float);
            }
            Values::Bytes { spans, heap } if matches!(format, RowFormat::SortKey(_)) => {
                self.write_values(validity, spans.iter().map(|span| &heap[span_range(*span)]), write_escaped_text);
            }
            Values::Bytes { spans, heap } => {
                // Otherwise most values of a small dictionary would be too near its end to be copied as one word.
                let padded_heap = (heap.len() <= MAX_PADDED_HEAP_BYTES).then(|| [heap, &[0; ROW_PADDING][..]].concat());
                let heap = padded_heap.as_deref().unwrap_or(heap);
                self.write_values(validity, spans.iter(), |output, span| write_text(output, heap, *span));
            }
            _ => self.write_values(
                validity,
                leaf.to_i64().expect("other leaves are integers").iter().copied(),
                write_integer,
            ),
        }
    }
}

/// Gives `add_leaf` the scalar vectors that stand for `column`.
fn flatten_column<'a>(column: Vector<'a>, format: RowFormat<'_>, add_leaf: &mut dyn FnMut(Vector<'a>)) {
    match &column.values {
        Values::Struct(fields) => {
            add_leaf(Vector::from(vec![false; column.len]).with_validity(column.validity.clone()));
            (0..fields.len()).for_each(|index| flatten_column(column.get_field(index), format, add_leaf));
        }
        Values::List { .. } => add_leaf(serialize_lists(&column, format)),
        _ => add_leaf(column),
    }
}

fn serialize_lists(lists: &Vector<'_>, format: RowFormat<'_>) -> Vector<'static> {
    let ascending = [SortOrder::default()];
    let is_sort_key = matches!(format, RowFormat::SortKey(_));
    let (_, items) = lists.unnest();
    let item_count = items.len;
    let mut encoder = RowEncoder::default();
    let items = encoder.encode(&[items], item_count, if is_sort_key { RowFormat::SortKey(&ascending) } else { format });
    let mut items = (0..item_count).map(|index| items.get(index));
    let mut rows = Scratch::default();
    for range in lists.get_item_ranges() {
        rows.push_with(|output| {
            for item in items.by_ref().take(range.len()) {
                output.extend((!is_sort_key).then_some((item.len() as u32).to_le_bytes()).into_iter().flatten());
                append(output, item);
            }
        });
    }
    let validity = lists.validity.as_deref().map(|validity| validity.to_vec().into());
    Vector::new_bytes(rows.spans, rows.heap).with_validity(validity)
}

/// `value` is in ascending order with nulls last.
fn apply_order(value: &mut [u8], order: SortOrder) {
    if value[0] == NULL_HEADER && order.is_null_first != order.is_descending {
        value[0] = 0;
    }
    if order.is_descending {
        value.iter_mut().for_each(|byte| *byte = !*byte);
    }
}

#[inline(always)]
fn write_byte(output: &mut [u8], byte: u8) -> usize {
    output[0] = byte;
    1
}

#[inline(always)]
fn write_integer(output: &mut [u8], value: i64) -> usize {
    let sign = value >> 63;
    let length = (71 - (value ^ sign).leading_zeros()) / 8;
    let output = &mut output[..9];
    output[0] = (VALUE_HEADER + length as u8) ^ sign as u8;
    output[1..].copy_from_slice(&value.wrapping_shl(64 - 8 * length).to_be_bytes());
    1 + length as usize
}

#[inline(always)]
fn write_wide_integer(output: &mut [u8], value: i128) -> usize {
    if let Ok(narrow) = i64::try_from(value) {
        return write_integer(output, narrow);
    }
    output[0] = (VALUE_HEADER + WIDE_INTEGER_BYTES as u8) ^ (value >> 127) as u8;
    output[1..=WIDE_INTEGER_BYTES].copy_from_slice(&value.to_be_bytes());
    1 + WIDE_INTEGER_BYTES
}

#[inline(always)]
fn write_float(output: &mut [u8], value: f64) -> usize {
    let bits = value.to_bits();
    let output = &mut output[..9];
    output[0] = VALUE_HEADER;
    output[1..].copy_from_slice(&(bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)).to_be_bytes());
    9
}

#[inline(always)]
fn write_text(output: &mut [u8], heap: &[u8], span: Span) -> usize {
    let range = span_range(span);
    let length = range.end - range.start;
    match heap.get(range.start..range.start + ROW_PADDING) {
        Some(word) if length <= ROW_PADDING => {
            let output = &mut output[..=ROW_PADDING];
            output[0] = length as u8;
            output[1..].copy_from_slice(word);
            1 + length
        }
        _ => write_long_text(output, &heap[range]),
    }
}

#[inline(never)]
fn write_long_text(output: &mut [u8], text: &[u8]) -> usize {
    output[0] = text.len().min(LONG_TEXT_HEADER.into()) as u8;
    output[1..5].copy_from_slice(&(text.len() as u32).to_le_bytes());
    let start = if output[0] == LONG_TEXT_HEADER { 5 } else { 1 };
    millrace_records::copy(&mut output[start..], text);
    start + text.len()
}

fn write_escaped_text(output: &mut [u8], text: &[u8]) -> usize {
    let mut end = write_byte(output, VALUE_HEADER);
    if text.iter().fold(u8::MAX, |lowest, byte| lowest.min(*byte)) > 1 {
        millrace_records::copy(&mut output[end..], text);
        end += text.len();
    } else {
        for &byte in text {
            let escaped: &[u8] = if byte > 1 { &[byte] } else { &[1, byte + 1] };
            output[end..end + escaped.len()].copy_from_slice(escaped);
            end += escaped.len();
        }
    }
    end + write_byte(&mut output[end..], 0)
}
