//! Borrowed rows of one type.

use crate::{Fields, Items, Kind, Type, Value};
use std::ops::Range;

/// Where one row of text or bytes starts and ends in its heap: two little-endian u32.
pub type Span = [u8; 8];

/// The span of `start..end`.
#[inline(always)]
pub fn span(start: usize, end: usize) -> Span {
    (start as u64 | (end as u64) << 32).to_le_bytes()
}

/// The reverse of [`span`].
#[inline(always)]
pub fn span_range(span: Span) -> Range<usize> {
    let both = u64::from_le_bytes(span);
    both as u32 as usize..(both >> 32) as usize
}

/// Rows of one type in flat buffers, laid out as `wit/types.wit` says.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    /// The rows' type.
    pub ty: &'a Type,
    /// How many there are.
    pub rows: usize,
    /// [`Kind::width`] bytes for each row.
    pub values: &'a [u8],
    /// What the spans of text and bytes point into.
    pub heap: &'a [u8],
    /// The heap again, once someone has found all of it to be UTF-8.
    pub text: Option<&'a str>,
    /// A column for each of the type's children.
    pub children: Vec<Column<'a>>,
}

impl<'a> Column<'a> {
    /// A column of a type that has no children and takes some bytes for each row.
    pub fn flat(ty: &'a Type, values: &'a [u8], heap: &'a [u8]) -> Self {
        Self { ty, rows: values.len() / ty.kind.width(), values, heap, text: None, children: Vec::new() }
    }

    /// A column of nulls.
    pub fn nulls(rows: usize) -> Self {
        static NULL: Type = Type {
            kind: Kind::Null,
            children: Vec::new(),
            name: String::new(),
            class: String::new(),
            precision: 0,
            scale: 0,
        };
        Self { ty: &NULL, rows, values: &[], heap: &[], text: None, children: Vec::new() }
    }

    /// Each row's bytes in `values`; `N` is the kind's width.
    #[inline(always)]
    pub fn fixed<const N: usize>(&self) -> &'a [[u8; N]] {
        self.values.as_chunks().0
    }

    /// One row of text or bytes.
    #[inline(always)]
    pub fn bytes(&self, row: usize) -> &'a [u8] {
        &self.heap[span_range(self.fixed()[row])]
    }

    /// The children's rows that make up one row of a list or map.
    #[inline]
    pub fn items(&self, row: usize) -> Range<usize> {
        let end = |row: usize| u32::from_le_bytes(self.fixed()[row]) as usize;
        row.checked_sub(1).map_or(0, end)..end(row)
    }

    /// Which child of a one-of holds a row, and where.
    #[inline]
    pub fn variant(&self, row: usize) -> (usize, usize) {
        let Range { start: child, end: at } = span_range(self.fixed()[row]);
        (child, at)
    }

    /// One row. An absent optional is [`Value::Null`]; a present one and a one-of are what they hold.
    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self.ty.kind {
            Kind::Text => Value::Text(self.bytes(row)),
            Kind::I64 => Value::I64(i64::from_le_bytes(self.fixed()[row])),
            _ => self.get_any(row),
        }
    }

    fn get_any(&self, row: usize) -> Value<'_> {
        let (kind, scale) = (self.ty.kind, self.ty.scale);
        match kind {
            Kind::Null => Value::Null,
            Kind::Text | Kind::I64 => self.get(row),
            Kind::Bool => Value::Bool(self.values[row] != 0),
            Kind::I32 => Value::I32(i32::from_le_bytes(self.fixed()[row])),
            Kind::F32 => Value::F32(f32::from_le_bytes(self.fixed()[row])),
            Kind::F64 => Value::F64(f64::from_le_bytes(self.fixed()[row])),
            Kind::Bytes => Value::Bytes(self.bytes(row)),
            Kind::Date => Value::Date(i32::from_le_bytes(self.fixed()[row])),
            Kind::Timestamp | Kind::LocalTimestamp => {
                Value::Timestamp { units: i64::from_le_bytes(self.fixed()[row]), scale, utc: kind == Kind::Timestamp }
            }
            Kind::Decimal => Value::Decimal { units: self.fixed()[row], scale },
            Kind::Tuple => Value::Tuple(Fields { column: self, row }),
            Kind::Row => Value::Row(Fields { column: self, row }),
            Kind::List => Value::List(Items { column: self, row }),
            Kind::Map => Value::Map(Items { column: self, row }),
            Kind::Optional if self.values[row] == 0 => Value::Null,
            Kind::Optional => self.children[0].get(row),
            Kind::OneOf => {
                let (child, at) = self.variant(row);
                self.children[child].get(at)
            }
        }
    }

    /// Adds each row's [`row_bytes`](Self::row_bytes) to `sizes`, a column at a time where it can.
    pub fn add_row_bytes(&self, sizes: &mut [usize]) {
        let width = self.ty.kind.width();
        match self.ty.kind {
            Kind::Text | Kind::Bytes => {
                sizes.iter_mut().zip(self.fixed()).for_each(|(size, span)| *size += width + span_range(*span).len());
            }
            kind if matches!(kind, Kind::List | Kind::Map | Kind::OneOf)
                || kind == Kind::Optional && self.values.contains(&0) =>
            {
                sizes.iter_mut().enumerate().for_each(|(row, size)| *size += self.row_bytes(row));
            }
            _ => {
                sizes.iter_mut().for_each(|size| *size += width);
                self.children.iter().for_each(|child| child.add_row_bytes(sizes));
            }
        }
    }

    /// The bytes of data in one row, which do not depend on how it was batched.
    pub fn row_bytes(&self, row: usize) -> usize {
        let all_children = |row| self.children.iter().map(|child| child.row_bytes(row)).sum::<usize>();
        self.ty.kind.width()
            + match self.ty.kind {
                Kind::Text | Kind::Bytes => span_range(self.fixed()[row]).len(),
                Kind::List | Kind::Map => self.items(row).map(all_children).sum(),
                Kind::Optional if self.values[row] == 0 => 0,
                Kind::OneOf => {
                    let (child, at) = self.variant(row);
                    self.children[child].row_bytes(at)
                }
                _ => all_children(row),
            }
    }
}
