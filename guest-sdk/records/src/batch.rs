//! Records as they cross the sandbox's boundary, and the checks on them.

use crate::{Builder, Column, Kind, RecordType, Type, span_range};
use std::ops::Range;

/// A key column and a value column with the same number of rows.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    /// The keys.
    pub keys: Column<'a>,
    /// The values.
    pub values: Column<'a>,
}

/// The WIT record `column`: a number of rows, and the indexes of their values and heap.
pub type Slot = [u32; 3];

/// What [`Batch::validate`] measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// The bytes that the rows stand for, shared ones as often as they are used, and at least one for each.
    pub bytes: u64,
    /// At least the length of the longest text or bytes, and under twice that.
    pub long: usize,
}

impl<'a> Batch<'a> {
    /// The most rows in a batch, so that the host's tables for one stay small.
    pub const MAX_ROWS: usize = 1 << 24;

    /// How many records there are.
    #[inline]
    pub fn rows(&self) -> usize {
        self.keys.rows
    }

    /// The `columns` and `buffers` of the WIT. A heap that columns share is listed once.
    pub fn flatten(&self) -> (Vec<Slot>, Vec<&'a [u8]>) {
        fn add<'a>(column: &Column<'a>, slots: &mut Vec<Slot>, buffers: &mut Vec<&'a [u8]>, last_heap: &mut usize) {
            let values = buffers.len();
            if column.ty.kind.width() > 0 {
                buffers.push(column.values);
            }
            if column.ty.kind.has_heap()
                && !buffers.get(*last_heap).is_some_and(|last| std::ptr::eq(*last, column.heap))
            {
                *last_heap = buffers.len();
                buffers.push(column.heap);
            }
            slots.push([column.rows as u32, values as u32, *last_heap as u32]);
            column.children.iter().for_each(|child| add(child, slots, buffers, last_heap));
        }
        let (mut slots, mut buffers, mut last_heap) = (Vec::new(), Vec::new(), usize::MAX);
        add(&self.keys, &mut slots, &mut buffers, &mut last_heap);
        add(&self.values, &mut slots, &mut buffers, &mut last_heap);
        (slots, buffers)
    }

    /// The reverse of [`flatten`](Self::flatten). It checks the buffers' sizes, but not what is in them.
    pub fn assemble(types: &'a RecordType, slots: &[Slot], buffers: &[&'a [u8]]) -> Result<Self, &'static str> {
        let mut slots = slots.iter();
        let keys = assemble(&types.key, &mut slots, buffers)?;
        let values = assemble(&types.value, &mut slots, buffers)?;
        require(slots.next().is_none(), "it has more columns than its types have")?;
        require(keys.rows == values.rows, "its keys and values differ in number")?;
        require(keys.rows <= Self::MAX_ROWS, "it has more than 16,777,216 rows")?;
        Ok(Self { keys, values })
    }

    /// The length of the longest text or bytes, in a batch that is valid.
    pub fn longest(&self) -> usize {
        fn longest(column: &Column<'_>) -> usize {
            let spans = if column.ty.kind.has_heap() { column.fixed() } else { &[] };
            spans
                .iter()
                .map(|span| span_range(*span).len())
                .chain(column.children.iter().map(longest))
                .max()
                .unwrap_or(0)
        }
        longest(&self.keys).max(longest(&self.values))
    }

    /// Checks every offset, after which no row can be out of bounds.
    pub fn validate(&self) -> Result<Size, &'static str> {
        let mut size = Size::default();
        validate(&self.keys, &mut size)?;
        validate(&self.values, &mut size)?;
        Ok(size)
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn assemble<'a>(
    ty: &'a Type,
    slots: &mut std::slice::Iter<Slot>,
    buffers: &[&'a [u8]],
) -> Result<Column<'a>, &'static str> {
    let &[rows, values, heap] = slots.next().ok_or("it has fewer columns than its types have")?;
    let buffer = |index: u32, used: bool| match used {
        true => buffers.get(index as usize).copied().ok_or("a column names a buffer that is not there"),
        false => Ok(&[][..]),
    };
    let (values, heap) = (buffer(values, ty.kind.width() > 0)?, buffer(heap, ty.kind.has_heap())?);
    require(values.len() as u64 == u64::from(rows) * ty.kind.width() as u64, "a column's size does not fit its type")?;
    let mut children = Vec::with_capacity(ty.children.len());
    for child in &ty.children {
        children.push(assemble(child, slots, buffers)?);
    }
    Ok(Column { ty, rows: rows as usize, values, heap, text: None, children })
}

fn validate(column: &Column<'_>, size: &mut Size) -> Result<(), &'static str> {
    size.bytes += column.rows as u64 * column.ty.kind.width().max(1) as u64;
    let children_have = |rows| column.children.iter().all(|child| child.rows == rows);
    match column.ty.kind {
        Kind::Text | Kind::Bytes => {
            // Only adds and ors, so that it vectorises on any processor. A span that is backward or
            // too long makes one of the differences negative.
            let (mut total, mut lengths, mut spare) = (0u64, 0, 0);
            for span in column.fixed() {
                let both = u64::from_le_bytes(*span);
                let length = (both >> 32).wrapping_sub(both & 0xffff_ffff);
                (total, lengths, spare) = (
                    total.wrapping_add(length),
                    lengths | length,
                    spare | (column.heap.len() as u64).wrapping_sub(both >> 32),
                );
            }
            require((lengths | spare) >> 63 == 0, "a row lies outside its heap")?;
            size.bytes += total;
            size.long = size.long.max(lengths as usize);
        }
        Kind::List | Kind::Map => {
            let ends = || column.fixed().iter().map(|end| u32::from_le_bytes(*end) as usize);
            require(
                ends().is_sorted() && children_have(ends().next_back().unwrap_or(0)),
                "a list's ends do not fit its items",
            )?;
        }
        Kind::OneOf => {
            let mut used = vec![0; column.children.len()];
            for row in 0..column.rows {
                let (child, at) = column.variant(row);
                require(used.get(child) == Some(&at), "a one-of does not use its variants' rows in order")?;
                used[child] += 1;
            }
            require(column.children.iter().map(|child| child.rows).eq(used), "a one-of does not fit its variants")?;
        }
        _ => require(children_have(column.rows), "a field has too many or too few rows")?,
    }
    column.children.iter().try_for_each(|child| validate(child, size))
}

/// Owns the buffers of a [`Batch`].
#[derive(Clone, Debug)]
pub struct BatchBuilder {
    /// The keys.
    pub keys: Builder,
    /// The values.
    pub values: Builder,
}

impl BatchBuilder {
    /// With no records.
    pub fn new(types: &RecordType) -> Self {
        Self { keys: Builder::new(&types.key), values: Builder::new(&types.value) }
    }

    /// The records so far.
    pub fn batch(&self) -> Batch<'_> {
        Batch { keys: self.keys.column(), values: self.values.column() }
    }

    /// The bytes held.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.values.bytes()
    }

    /// Copies records from a batch of the same types.
    pub fn extend(&mut self, from: &Batch<'_>, rows: Range<usize>) {
        self.keys.extend(&from.keys, rows.clone());
        self.values.extend(&from.values, rows);
    }

    /// Keeps the first `rows` records.
    pub fn truncate(&mut self, rows: usize) {
        self.keys.truncate(rows);
        self.values.truncate(rows);
    }
}
