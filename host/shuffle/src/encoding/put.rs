//! From columns to bytes that sort.

use super::{Scratch, first_low, float_order};
use crate::hash;
use millrace_records::{Column, Kind, append, copy, span, span_range};

#[derive(Clone, Copy)]
pub struct Put {
    flip: u8,
    /// To Java all NaNs are one key.
    is_key: bool,
    plain: bool,
}

impl Put {
    pub fn new(column: &Column<'_>, flip: u8, is_key: bool) -> Self {
        Self { flip, is_key, plain: is_plain(column) }
    }

    /// Whether `put_columns` takes it.
    pub fn is_simple(self, column: &Column<'_>) -> bool {
        column.ty.kind == Kind::I64 || column.ty.kind.has_heap() && self.plain && self.flip == 0
    }

    #[inline(always)]
    pub fn field(self, column: &Column<'_>, row: usize, out: &mut Vec<u8>) {
        let start = out.len();
        match column.ty.kind {
            Kind::I64 => out.extend(integer(column.fixed()[row], 0)),
            Kind::Optional if column.values[row] == 0 => out.push(0),
            Kind::Optional if self.plain => {
                out.push(1);
                append(out, column.children[0].bytes(row));
                out.push(0);
            }
            _ if self.plain => {
                append(out, column.bytes(row));
                out.push(0);
            }
            _ => self.any(column, row, out),
        }
        if self.flip != 0 {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    fn any(self, column: &Column<'_>, row: usize, out: &mut Vec<u8>) {
        let children = |row, out: &mut Vec<u8>| column.children.iter().for_each(|child| self.any(child, row, out));
        match column.ty.kind {
            Kind::Null | Kind::Tuple | Kind::Row => children(row, out),
            Kind::Bool => out.push((column.values[row] != 0).into()),
            Kind::I32 | Kind::Date => out.extend((u32::from_le_bytes(column.fixed()[row]) ^ 1 << 31).to_be_bytes()),
            Kind::I64 | Kind::Timestamp | Kind::LocalTimestamp => out.extend(integer(column.fixed()[row], 0)),
            Kind::Decimal => out.extend((u128::from_le_bytes(column.fixed()[row]) ^ 1 << 127).to_be_bytes()),
            Kind::F32 => {
                let number = f32::from_le_bytes(column.fixed()[row]);
                let bits = if self.is_key { hash::float_to_int_bits(number) } else { number.to_bits() };
                out.extend(&float_order(u64::from(bits) << 32).to_be_bytes()[..4]);
            }
            Kind::F64 => {
                let number = f64::from_le_bytes(column.fixed()[row]);
                out.extend(
                    float_order(if self.is_key { hash::double_to_long_bits(number) } else { number.to_bits() })
                        .to_be_bytes(),
                );
            }
            Kind::Text | Kind::Bytes => {
                let mut rest = column.bytes(row);
                while let Some(at) = first_low(rest, 0) {
                    append(out, &rest[..at]);
                    out.extend([1, rest[at] + 1]);
                    rest = &rest[at + 1..];
                }
                append(out, rest);
                out.push(0);
            }
            Kind::Optional if column.values[row] == 0 => out.push(0),
            Kind::Optional => {
                out.push(1);
                children(row, out);
            }
            Kind::List | Kind::Map => {
                for item in column.items(row) {
                    out.push(1);
                    children(item, out);
                }
                out.push(0);
            }
            Kind::OneOf => {
                let (child, at) = column.variant(row);
                out.extend((child as u16).to_be_bytes());
                self.any(&column.children[child], at, out);
            }
        }
    }
}

/// Whether one look at the heap shows that no row needs an escape. A heap that is mostly other rows'
/// bytes is not worth that look.
fn is_plain(column: &Column<'_>) -> bool {
    let column = if column.ty.kind == Kind::Optional { &column.children[0] } else { column };
    column.ty.kind.has_heap() && column.heap.len() <= column.rows * 1024 && memchr::memchr2(0, 1, column.heap).is_none()
}

#[inline(always)]
fn integer(bytes: [u8; 8], flip: u8) -> [u8; 8] {
    (u64::from_le_bytes(bytes) ^ u64::from_le_bytes([flip; 8]) ^ 1 << 63).to_be_bytes()
}

/// Lays out rows of simple fields, and fills them in a field at a time, so that no row has to ask for a field's kind.
pub fn put_columns(fields: &[(&Column<'_>, Put)], rows: usize, to: &mut Scratch) {
    let is_text = |field: &Column<'_>| field.ty.kind.has_heap();
    let mut places = vec![fields.iter().map(|(field, _)| if is_text(field) { 1 } else { 8 }).sum::<usize>(); rows];
    for (text, _) in fields.iter().filter(|(field, _)| is_text(field)) {
        places.iter_mut().zip(text.fixed()).for_each(|(length, text)| *length += span_range(*text).len());
    }
    let mut end = 0;
    to.spans.extend(places.iter_mut().map(|location| {
        (*location, end) = (end, end + *location);
        span(*location, end)
    }));
    // These zeros are left to end each text.
    to.heap.resize(end, 0);
    let heap = &mut to.heap[..];
    for (field, how) in fields {
        let rows = places.iter_mut().zip(field.fixed());
        if is_text(field) {
            for (location, text) in rows.map(|(location, text)| (location, &field.heap[span_range(*text)])) {
                copy(&mut heap[*location..], text);
                *location += text.len() + 1;
            }
        } else {
            for (location, number) in rows {
                heap[*location..*location + 8].copy_from_slice(&integer(*number, how.flip));
                *location += 8;
            }
        }
    }
}
