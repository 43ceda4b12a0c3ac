//! Conversion between vectors and the columns of record batches.

use super::{Buffer, NULL_INDEX, Values, Vector};
use crate::types::DataType;
use bytemuck::cast_slice;
use millrace_records::{Column, Kind, Type, span};
use std::borrow::Cow;

/// A vector in the layout of a record type. It owns the buffers that had to be converted, and borrows the others.
#[derive(Clone, Debug)]
pub struct ColumnBuffers<'a> {
    record_type: &'a Type,
    row_count: usize,
    values: Cow<'a, [u8]>,
    heap: Cow<'a, [u8]>,
    children: Vec<ColumnBuffers<'a>>,
}

impl ColumnBuffers<'_> {
    /// Returns the rows as a column.
    pub fn as_column(&self) -> Column<'_> {
        let children = self.children.iter().map(Self::as_column).collect();
        Column {
            ty: self.record_type,
            rows: self.row_count,
            values: &self.values,
            heap: &self.heap,
            text: None,
            children,
        }
    }

    /// Copies the borrowed buffers. `record_type` equals `self.record_type`, but has a longer lifetime.
    fn into_owned(self, record_type: &Type) -> ColumnBuffers<'_> {
        let children = self.children.into_iter().zip(&record_type.children);
        ColumnBuffers {
            record_type,
            row_count: self.row_count,
            values: self.values.into_owned().into(),
            heap: self.heap.into_owned().into(),
            children: children.map(|(child, child_type)| child.into_owned(child_type)).collect(),
        }
    }
}

/// Reinterprets bytes as booleans. A plugin may have written any non-zero byte for true.
fn read_booleans(bytes: &[u8]) -> Buffer<'_, bool> {
    if bytes.iter().fold(0, |bits, byte| bits | byte) > 1 {
        return bytes.iter().map(|byte| *byte != 0).collect();
    }
    // SAFETY: `bool` has the layout of `u8`, and every byte is 0 or 1.
    Buffer::Borrowed(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) })
}

/// Reads 16-byte integers, as i64 if they all fit.
fn read_decimals(bytes: &[u8]) -> Values<'_> {
    let mut lost_bits = 0;
    let narrow_values = bytes.as_chunks::<16>().0.iter().map(|value| {
        let [low, high]: [i64; 2] = bytemuck::cast(*value);
        lost_bits |= high ^ (low >> 63);
        low
    });
    let narrow_values = narrow_values.collect();
    if lost_bits == 0 { Values::I64(narrow_values) } else { Values::I128(Buffer::from_bytes(bytes)) }
}

impl<'a> Vector<'a> {
    /// Borrows the rows of a validated `column` that stores values of `data_type`.
    pub fn from_column(column: &Column<'a>, data_type: &DataType) -> Self {
        let len = column.rows;
        let convert_children = |data_type: &DataType| -> Vec<Self> {
            let children = column.children.iter().zip(data_type.get_children());
            children.map(|(child, field)| Self::from_column(child, &field.data_type)).collect()
        };
        let values = match column.ty.kind {
            Kind::Null => return Self::new_null(data_type, len),
            Kind::Optional => {
                let validity = column.values.contains(&0).then(|| read_booleans(column.values));
                return Self::from_column(&column.children[0], data_type).with_validity(validity);
            }
            Kind::Bool => Values::Boolean(read_booleans(column.values)),
            Kind::I32 | Kind::Date => Values::I32(Buffer::from_bytes(column.values)),
            Kind::I64 | Kind::Timestamp | Kind::LocalTimestamp => Values::I64(Buffer::from_bytes(column.values)),
            Kind::F32 => Values::F32(Buffer::from_bytes(column.values)),
            Kind::F64 => Values::F64(Buffer::from_bytes(column.values)),
            Kind::Decimal if *data_type == DataType::Interval => Values::I128(Buffer::from_bytes(column.values)),
            Kind::Decimal => read_decimals(column.values),
            Kind::Text | Kind::Bytes => Values::Bytes { spans: column.fixed().into(), heap: column.heap.into() },
            Kind::Tuple | Kind::Row => Values::Struct(convert_children(data_type)),
            Kind::List | Kind::Map => {
                let items = match data_type {
                    DataType::Map(entry) => {
                        Self::new_struct(column.children[0].rows, convert_children(&entry.data_type))
                    }
                    _ => convert_children(data_type).remove(0),
                };
                let spans = (0..len).map(|row| column.items(row)).map(|items| span(items.start, items.end));
                Values::List { spans: spans.collect(), items: Box::new(items) }
            }
            Kind::OneOf => {
                let spread_variant = |(variant_index, variant): (usize, &Self)| {
                    let rows = (0..len).map(|row| column.variant(row));
                    let rows = rows.map(|(index, row)| if index == variant_index { row as u32 } else { NULL_INDEX });
                    variant.take_or_null(&Vec::from_iter(rows))
                };
                Values::Struct(convert_children(data_type).iter().enumerate().map(spread_variant).collect())
            }
        };
        Self { len, validity: None, values }
    }

    /// Lays the rows out as `record_type`, which [`Field::to_record_type`](crate::types::Field::to_record_type) gave
    /// for their type. Heaps are borrowed whole: [`compact`](Self::compact) first if most of one is unused.
    pub fn to_buffers<'b>(&'b self, record_type: &'b Type) -> ColumnBuffers<'b> {
        let mut heap: &[u8] = &[];
        let mut children = Vec::new();
        let values: Cow<'b, [u8]> = match (record_type.kind, &self.values) {
            (Kind::Null, _) => Cow::default(),
            (Kind::Optional, _) => {
                children.push(self.to_buffers(&record_type.children[0]));
                self.validity.as_deref().map_or_else(|| vec![1; self.len].into(), |flags| cast_slice(flags).into())
            }
            (Kind::Decimal, Values::I64(values)) => {
                Vec::from_iter(values.iter().map(|value| i128::from(*value).to_le_bytes())).into_flattened().into()
            }
            (_, Values::Boolean(values)) => cast_slice(values).into(),
            (_, Values::I32(values)) => cast_slice(values).into(),
            (_, Values::I64(values)) => cast_slice(values).into(),
            (_, Values::I128(values)) => cast_slice(values).into(),
            (_, Values::F32(values)) => cast_slice(values).into(),
            (_, Values::F64(values)) => cast_slice(values).into(),
            (_, Values::Bytes { spans, heap: bytes }) => {
                heap = bytes;
                spans.as_flattened().into()
            }
            (_, Values::Struct(fields)) => {
                let fields = fields.iter().zip(&record_type.children);
                children.extend(fields.map(|(field, field_type)| field.to_buffers(field_type)));
                Cow::default()
            }
            (kind, Values::List { .. }) => {
                let items = self.unnest().1.compact();
                children.extend(record_type.children.iter().enumerate().map(|(index, child_type)| {
                    let child = if kind == Kind::Map { items.get_field(index) } else { items.clone() };
                    child.to_buffers(child_type).into_owned(child_type)
                }));
                let mut end = 0;
                let ends = self.get_item_ranges().flat_map(|items| {
                    end += items.len() as u32;
                    end.to_le_bytes()
                });
                ends.collect()
            }
        };
        ColumnBuffers { record_type, row_count: self.len, values, heap: heap.into(), children }
    }
}
