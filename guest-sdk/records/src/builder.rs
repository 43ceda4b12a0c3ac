//! Growing rows of one type.

use crate::{Column, Kind, Type, Value, append, span, span_range};
use std::ops::Range;

/// Owns the buffers of a [`Column`]. For a nested type, push to `children`, then [`end_row`](Self::end_row).
#[derive(Clone, Debug)]
pub struct Builder {
    ty: Type,
    /// Counted only for kinds that take no bytes.
    rows: usize,
    values: Vec<u8>,
    heap: Vec<u8>,
    /// A builder for each of the type's children.
    pub children: Vec<Builder>,
}

impl Builder {
    /// With no rows.
    pub fn new(ty: &Type) -> Self {
        let children = ty.children.iter().map(Self::new).collect();
        Self { ty: ty.clone(), rows: 0, values: Vec::new(), heap: Vec::new(), children }
    }

    /// The rows' type.
    #[inline]
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// How many rows there are.
    #[inline]
    pub fn rows(&self) -> usize {
        match self.ty.kind.width() {
            0 => self.rows,
            width => self.values.len() >> width.trailing_zeros(),
        }
    }

    /// The bytes held.
    pub fn bytes(&self) -> usize {
        self.values.len() + self.heap.len() + self.children.iter().map(Self::bytes).sum::<usize>()
    }

    /// The rows so far.
    pub fn column(&self) -> Column<'_> {
        let children = self.children.iter().map(Self::column).collect();
        Column { ty: &self.ty, rows: self.rows(), values: &self.values, heap: &self.heap, text: None, children }
    }

    /// Adds a row's little-endian bytes; `N` is the kind's width.
    #[inline(always)]
    pub fn push_fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.values.extend_from_slice(&bytes);
    }

    /// Adds the little-endian bytes of any number of rows.
    #[inline(always)]
    pub fn push_values(&mut self, bytes: &[u8]) {
        append(&mut self.values, bytes);
    }

    /// Adds a row of text or bytes.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        let start = self.heap.len();
        append(&mut self.heap, bytes);
        self.push_fixed(span(start, start + bytes.len()));
    }

    /// Adds a row of text or bytes: whatever `write` appends.
    #[inline(always)]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.heap.len();
        let result = write(&mut self.heap);
        self.push_fixed(span(start, self.heap.len()));
        result
    }

    /// Adds the last row again. Text and bytes are not copied.
    #[inline(always)]
    pub fn repeat_last(&mut self) {
        match self.values.last_chunk::<8>() {
            Some(last) if self.children.is_empty() && self.ty.kind.width() == 8 => self.push_fixed(*last),
            _ => self.copy_last(),
        }
    }

    fn copy_last(&mut self) {
        if self.children.is_empty() && self.ty.kind.width() > 0 {
            return self.values.extend_from_within(self.values.len() - self.ty.kind.width()..);
        }
        let mut last = Self::new(&self.ty);
        last.extend(&self.column(), self.rows() - 1..self.rows());
        self.extend(&last.column(), 0..1);
    }

    /// Adds a null, or a tuple, row, list, map or present optional of what the children were just given.
    #[inline(always)]
    pub fn end_row(&mut self) {
        if matches!(self.ty.kind, Kind::List | Kind::Map | Kind::Optional) {
            self.end_stored_row()
        } else {
            self.rows += 1
        }
    }

    #[inline(never)]
    fn end_stored_row(&mut self) {
        match self.ty.kind {
            Kind::Optional => self.values.push(1),
            _ => self.push_fixed((self.children[0].rows() as u32).to_le_bytes()),
        }
    }

    /// Adds a row to a one-of, and returns the child that must be given its value.
    #[inline]
    pub fn push_variant(&mut self, child: usize) -> &mut Builder {
        self.push_fixed(span(child, self.children[child].rows()));
        &mut self.children[child]
    }

    /// Adds the emptiest row that the type has: absent, zero or empty.
    pub fn push_default(&mut self) {
        match self.ty.kind {
            Kind::Text | Kind::Bytes => self.push_bytes(&[]),
            Kind::List | Kind::Map => self.end_row(),
            Kind::OneOf => self.push_variant(0).push_default(),
            kind => {
                self.children.iter_mut().for_each(Self::push_default);
                append(&mut self.values, &[0; 16][..kind.width()]);
                self.rows += usize::from(kind.width() == 0);
            }
        }
    }

    /// Adds any value that fits the type. If it does not, nothing is added.
    #[inline]
    pub fn push(&mut self, value: Value<'_>) -> Result<(), String> {
        match (self.ty.kind, value) {
            (Kind::Text, Value::Text(bytes)) => self.push_bytes(bytes),
            (Kind::I64, Value::I64(number)) => self.push_fixed(number.to_le_bytes()),
            _ if self.try_push(value) => {}
            _ => return Err(format!("`{value}` is not of type {}", self.ty)),
        }
        Ok(())
    }

    fn try_push(&mut self, value: Value<'_>) -> bool {
        let (kind, rows) = (self.ty.kind, self.rows());
        match (kind, value) {
            (Kind::Null | Kind::Optional, Value::Null) => self.push_default(),
            (Kind::Bool, Value::Bool(flag)) => self.values.push(flag.into()),
            (Kind::I32, Value::I32(number)) | (Kind::Date, Value::Date(number)) => {
                self.push_fixed(number.to_le_bytes())
            }
            (Kind::I64, Value::I64(number)) => self.push_fixed(number.to_le_bytes()),
            (Kind::F32, Value::F32(number)) => self.push_fixed(number.to_le_bytes()),
            (Kind::F64, Value::F64(number)) => self.push_fixed(number.to_le_bytes()),
            (Kind::Text, Value::Text(bytes)) | (Kind::Bytes, Value::Bytes(bytes)) => self.push_bytes(bytes),
            (Kind::Timestamp | Kind::LocalTimestamp, Value::Timestamp { units, scale, utc })
                if scale == self.ty.scale && utc == (kind == Kind::Timestamp) =>
            {
                self.push_fixed(units.to_le_bytes());
            }
            (Kind::Decimal, Value::Decimal { units, scale }) if scale == self.ty.scale => self.push_fixed(units),
            (Kind::OneOf, _) => match self.children.iter_mut().position(|child| child.try_push(value)) {
                Some(child) => self.push_fixed(span(child, self.children[child].rows() - 1)),
                None => return false,
            },
            _ if self.fill_children(value) => self.end_row(),
            _ => {
                self.truncate(rows);
                return false;
            }
        }
        true
    }

    fn fill_children(&mut self, value: Value<'_>) -> bool {
        match (self.ty.kind, value, &mut self.children[..]) {
            (Kind::Optional, _, [child]) => child.try_push(value),
            (Kind::Tuple, Value::Tuple(fields), children) | (Kind::Row, Value::Row(fields), children) => {
                fields.iter().len() == children.len()
                    && fields.iter().zip(children).all(|((_, field), child)| child.try_push(field))
            }
            (Kind::List, Value::List(items), [child]) => items.iter().all(|item| child.try_push(item)),
            (Kind::Map, Value::Map(items), [keys, values]) => {
                items.iter().all(|key| keys.try_push(key)) && items.values().all(|value| values.try_push(value))
            }
            _ => false,
        }
    }

    /// Copies rows from a column of the same type.
    pub fn extend(&mut self, from: &Column<'_>, rows: Range<usize>) {
        match self.ty.kind {
            Kind::Text | Kind::Bytes => rows.for_each(|row| self.push_bytes(from.bytes(row))),
            Kind::List | Kind::Map => rows.for_each(|row| {
                self.extend_children(from, from.items(row));
                self.end_row();
            }),
            Kind::OneOf => rows.for_each(|row| {
                let (child, at) = from.variant(row);
                self.push_variant(child).extend(&from.children[child], at..at + 1);
            }),
            kind => {
                append(&mut self.values, &from.values[rows.start * kind.width()..rows.end * kind.width()]);
                self.rows += if kind.width() == 0 { rows.len() } else { 0 };
                self.extend_children(from, rows);
            }
        }
    }

    fn extend_children(&mut self, from: &Column<'_>, rows: Range<usize>) {
        for (child, from) in self.children.iter_mut().zip(&from.children) {
            child.extend(from, rows.clone());
        }
    }

    /// Keeps the first `rows` rows, dropping any that was begun in the children and not ended.
    pub fn truncate(&mut self, rows: usize) {
        let kind = self.ty.kind;
        self.values.truncate(rows * kind.width());
        self.rows = self.rows.min(rows);
        match kind {
            Kind::Text | Kind::Bytes => {
                self.heap.truncate(self.values.last_chunk().map_or(0, |last| span_range(*last).end));
            }
            Kind::List | Kind::Map => {
                let items = self.values.last_chunk().map_or(0, |last| u32::from_le_bytes(*last) as usize);
                self.children.iter_mut().for_each(|child| child.truncate(items));
            }
            Kind::OneOf => {
                for (index, child) in self.children.iter_mut().enumerate() {
                    let mut kept = self.values.as_chunks().0.iter().map(|pair| span_range(*pair));
                    child.truncate(kept.rfind(|pair| pair.start == index).map_or(0, |pair| pair.end + 1));
                }
            }
            _ => self.children.iter_mut().for_each(|child| child.truncate(rows)),
        }
    }
}
