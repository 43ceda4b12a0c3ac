//! Nests flat levels and values as records' columns, a whole column at a time.

use crate::chunk::Chunk;
use crate::primitive::Conversion;
use millrace::batch::Column;
use millrace::prelude::*;

/// One level of a column's type, and its buffer for the current batch.
pub struct Node {
    shape: Shape,
    /// The first leaf below it, whose levels it reads.
    chunk: usize,
    children: Vec<Node>,
    values: Vec<u8>,
    rows: usize,
}

pub enum Shape {
    Leaf(Conversion),
    Row,
    /// Present from this definition level on.
    Optional(u8),
    /// Or a map. It has an item at each entry that is within these levels.
    List(Levels),
}

/// Picks out a leaf's entries that are rows of some node.
#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// The greatest that starts a row.
    pub repetition: u8,
    /// The least at which there is one.
    pub definition: u8,
}

impl Levels {
    #[inline(always)]
    fn has(self, (repetition, definition): (&u8, &u8)) -> bool {
        *repetition <= self.repetition && *definition >= self.definition
    }
}

/// A byte for each row of a node, which says if its entry reaches the definition `level`.
#[inline(never)]
fn presence(chunk: &Chunk, rows: Levels, level: u8, flags: &mut Vec<u8>) {
    if chunk.repetitions.is_empty() {
        flags.extend(chunk.definitions.iter().map(|definition| u8::from(*definition >= level)));
    } else {
        let entries = chunk.repetitions.iter().zip(&chunk.definitions).filter(|entry| rows.has(*entry));
        flags.extend(entries.map(|(_, definition)| u8::from(*definition >= level)));
    }
}

/// Where each row of a list ends. Returns the number of items.
#[inline(never)]
fn ends(chunk: &Chunk, rows: Levels, items: Levels, ends: &mut Vec<u8>) -> usize {
    let (mut count, mut started) = (0u32, false);
    for entry in chunk.repetitions.iter().zip(&chunk.definitions) {
        if rows.has(entry) && std::mem::replace(&mut started, true) {
            ends.extend(count.to_le_bytes());
        }
        count += u32::from(items.has(entry));
    }
    if started {
        ends.extend(count.to_le_bytes());
    }
    count as usize
}

/// Moves values of `N` bytes to the rows that are present, and leaves zeros in the others.
#[inline(never)]
fn spread<const N: usize>(values: &mut Vec<u8>, present: &[u8]) {
    let mut left = values.len() / N;
    values.resize(present.len() * N, 0);
    let values = values.as_chunks_mut::<N>().0;
    for (row, present) in present.iter().enumerate().rev() {
        left -= usize::from(*present);
        values[row] = if *present == 0 { [0; N] } else { values[left] };
    }
}

impl Node {
    pub fn new(shape: Shape, chunk: usize, children: Vec<Node>) -> Self {
        Self { shape, chunk, children, values: Vec::new(), rows: 0 }
    }

    /// Makes a node of type `stored` read as `expected`, whose rows may omit fields and whose narrow decimals may be
    /// i64. None if the types differ otherwise.
    pub fn project(mut self, stored: &Type, expected: &Type) -> Option<Self> {
        let mut children: Vec<_> = std::mem::take(&mut self.children).into_iter().map(Some).collect();
        match self.shape {
            Shape::Leaf(Conversion::Decimal) if expected.kind == Kind::I64 && stored.precision <= 18 => {
                self.shape = Shape::Leaf(Conversion::DecimalUnits);
            }
            // A query gives a column of only nulls the type text.
            Shape::Leaf(Conversion::Null(_)) => self.shape = Shape::Leaf(Conversion::Null(expected.kind.width())),
            _ if (stored.kind, stored.precision, stored.scale)
                != (expected.kind, expected.precision, expected.scale) =>
            {
                return None;
            }
            _ => {}
        }
        for (position, field) in expected.children.iter().enumerate() {
            let is_moved =
                stored.kind == Kind::Row && stored.children.get(position).is_none_or(|other| other.name != field.name);
            let index =
                if is_moved { stored.children.iter().position(|other| other.name == field.name)? } else { position };
            self.children.push(children.get_mut(index)?.take()?.project(&stored.children[index], field)?);
        }
        (matches!(self.shape, Shape::Leaf(_)) || !self.children.is_empty()).then_some(self)
    }

    /// Adds the file's leaves that it reads to `leaves`, and from then on names its chunks by their indexes there.
    pub fn assign_chunks(&mut self, leaves: &mut Vec<usize>) {
        let leaf = std::mem::replace(&mut self.chunk, leaves.len());
        leaves.extend(self.children.is_empty().then_some(leaf));
        self.children.iter_mut().for_each(|child| child.assign_chunks(leaves));
    }

    /// The type, leaf index and conversion of the scalar at `path` below a node of type `ty`, outside any list.
    pub fn find_leaf<'a>(&self, ty: &'a Type, path: &[String]) -> Option<(&'a Type, usize, Conversion)> {
        match (&self.shape, path) {
            (Shape::Leaf(conversion), []) => Some((ty, self.chunk, *conversion)),
            (Shape::Optional(_), _) => self.children[0].find_leaf(&ty.children[0], path),
            (Shape::Row, [name, rest @ ..]) => {
                let index = ty.children.iter().position(|field| field.name == *name)?;
                self.children[index].find_leaf(&ty.children[index], rest)
            }
            _ => None,
        }
    }

    /// Takes a top-level column's `rows` from the chunks, which have just read them.
    pub fn fill(&mut self, chunks: &mut [Chunk], rows: usize) -> Result {
        self.fill_within(chunks, rows, Levels::default())
    }

    fn fill_within(&mut self, chunks: &mut [Chunk], rows: usize, within: Levels) -> Result {
        let (chunk, mut below) = (&mut chunks[self.chunk], (rows, within));
        self.rows = rows;
        self.values.clear();
        let found = match self.shape {
            Shape::Row => rows,
            Shape::Optional(level) => {
                presence(chunk, within, level, &mut self.values);
                self.values.len()
            }
            Shape::List(items) => {
                below = (ends(chunk, within, items, &mut self.values), items);
                self.values.len() / 4
            }
            Shape::Leaf(conversion) => {
                let mut count = chunk.values.len() / chunk.form.width();
                let width = conversion.apply(chunk, &mut self.values).map_err(|reason| chunk.blame(reason))?;
                if count < chunk.definitions.len() {
                    let mut present = Vec::with_capacity(rows);
                    presence(chunk, within, chunk.most[1], &mut present);
                    match width {
                        0 => {}
                        1 => spread::<1>(&mut self.values, &present),
                        4 => spread::<4>(&mut self.values, &present),
                        8 => spread::<8>(&mut self.values, &present),
                        _ => spread::<16>(&mut self.values, &present),
                    }
                    count = present.len();
                }
                count
            }
        };
        if found != rows {
            return Err(chunk.blame("the file is corrupt: its levels disagree with those of the columns beside it"));
        }
        self.children.iter_mut().try_for_each(|child| child.fill_within(chunks, below.0, below.1))
    }

    pub fn column<'a>(&'a self, ty: &'a Type, chunks: &'a [Chunk]) -> Column<'a> {
        let children = self.children.iter().zip(&ty.children).map(|(child, ty)| child.column(ty, chunks)).collect();
        Column { ty, rows: self.rows, values: &self.values, heap: &chunks[self.chunk].heap, text: None, children }
    }
}
