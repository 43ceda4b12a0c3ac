//! The keys of groups and joins.
//!
//! In the shuffle such a key is a hash, the key's length, the key, and a suffix that orders the group's records. The
//! hash spreads sorted input evenly over buckets, and lets a cluster divide the keys without sampling them.

use super::{NULL_HEADER, RowEncoder, RowFormat, decode_rows};
use crate::types::DataType;
use crate::vector::{Values, Vector};
use millrace_records::{append, span, span_range};
use millrace_shuffle::{Encoded, Scratch, put_varint, take_varint};
use twox_hash::XxHash3_64;

const HASH_BYTES: usize = 4;

/// Encodes grouping keys. One text column is used where it lies: only a null, or text that starts as a null does, has
/// `NULL_HEADER` put in front.
#[derive(Default)]
pub struct GroupKeyEncoder {
    rows: RowEncoder,
    escaped: Scratch,
}

impl GroupKeyEncoder {
    pub fn encode<'a>(&'a mut self, columns: &'a [Vector<'_>], row_count: usize) -> Encoded<'a> {
        let [column @ Vector { values: Values::Bytes { spans, heap }, .. }] = columns else {
            return self.rows.encode(columns, row_count, RowFormat::Key);
        };
        // Searching the heap is cheaper than looking at each row, unless few of its bytes are this batch's.
        let may_need_escape = match heap.len() <= 64 * row_count {
            true => memchr::memchr(NULL_HEADER, heap).is_some(),
            false => spans.iter().any(|span| heap.get(span_range(*span).start) == Some(&NULL_HEADER)),
        };
        if column.validity.is_none() && !may_need_escape {
            return Encoded { heap, spans };
        }
        self.escaped.clear();
        for row in 0..row_count {
            let text = column.is_valid(row).then(|| column.get_bytes(row));
            self.escaped.push_with(|output| {
                if text.is_none_or(|text| text.first() == Some(&NULL_HEADER)) {
                    output.push(NULL_HEADER);
                }
                append(output, text.unwrap_or_default());
            });
        }
        self.escaped.encoded()
    }
}

/// The inverse of `GroupKeyEncoder::encode`.
pub fn decode_group_keys<'a>(keys: Encoded<'a>, types: &[DataType]) -> Vec<Vector<'a>> {
    if !matches!(types, [DataType::Text | DataType::Bytes]) {
        return decode_rows(keys, types);
    }
    let unescape = |row: usize| {
        let range = span_range(keys.spans[row]);
        let key = keys.get(row);
        (span(range.start + usize::from(key.first() == Some(&NULL_HEADER)), range.end), key != [NULL_HEADER])
    };
    let (spans, validity): (Vec<_>, Vec<_>) = (0..keys.spans.len()).map(unescape).unzip();
    vec![Vector::new_bytes(spans, keys.heap).with_validity(validity.contains(&false).then(|| validity.into()))]
}

/// Appends the part of a shuffle key that comes before its suffix.
#[inline(always)]
pub fn write_shuffle_key(group_key: &[u8], output: &mut Vec<u8>) {
    output.extend_from_slice(&XxHash3_64::oneshot(group_key).to_le_bytes()[..HASH_BYTES]);
    put_varint(group_key.len(), output);
    append(output, group_key);
}

/// Returns the group key and suffix of a shuffle key, or `None` if `key` ends before the group key does.
#[inline(always)]
pub fn split_shuffle_key(key: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut rest = key.get(HASH_BYTES..)?;
    let length = take_varint(&mut rest)?;
    rest.split_at_checked(length)
}

/// Returns the length of a shuffle key without its suffix.
pub fn get_group_length(key: &[u8]) -> Option<usize> {
    split_shuffle_key(key).map(|(_, suffix)| key.len() - suffix.len())
}
