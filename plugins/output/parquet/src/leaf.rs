//! One leaf column: its levels and values in the current row group, and its pages.

use crate::note::Note;
use crate::runs;
use crate::values::Values;
use millrace::batch::{self, Column, append};
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescriptor;
use std::io;

/// About the size of a page before compression.
const PAGE_BYTES: usize = 512 << 10;

pub struct Leaf {
    /// A column, and then a child at each level of its type.
    path: Vec<usize>,
    name: String,
    ty: Type,
    /// The greatest repetition and definition levels.
    most: [u8; 2],
    /// Those levels, unless the greatest is 0.
    levels: [Vec<u8>; 2],
    entries: usize,
    values: Values,
    /// A batch's values that are present.
    present: Vec<u8>,
}

/// Copies the values of `N` bytes that are present.
#[inline(never)]
fn compact<const N: usize>(values: &[u8], present: &[u8], out: &mut Vec<u8>) {
    out.resize(values.len(), 0);
    let (slots, mut count) = (out.as_chunks_mut::<N>().0, 0);
    for (value, present) in values.as_chunks().0.iter().zip(present) {
        slots[count] = *value;
        count += usize::from(*present);
    }
    out.truncate(count * N);
}

/// Each value of `FROM` bytes as it is stored.
fn stored<const FROM: usize, const TO: usize>(
    values: &[u8],
    store: impl Fn([u8; FROM]) -> Result<[u8; TO]>,
) -> Result<Vec<u8>> {
    Ok(values.as_chunks().0.iter().map(|value| store(*value)).collect::<Result<Vec<_>>>()?.into_flattened())
}

impl Leaf {
    pub fn new(path: Vec<usize>, ty: Type, column: &ColumnDescriptor) -> Self {
        Self {
            path,
            name: column.path().string(),
            ty,
            most: [column.max_rep_level() as u8, column.max_def_level() as u8],
            levels: Default::default(),
            entries: 0,
            values: Values::new(column.physical_type()),
            present: Vec::new(),
        }
    }

    pub fn blame(&self, reason: Error) -> Error {
        Error::new(format_args!("column `{}`: {reason}", self.name))
    }

    /// Adds its part of a batch.
    pub fn add(&mut self, columns: &[Column<'_>]) -> Result {
        let top = &columns[self.path[0]];
        let leaf = self.path[1..].iter().fold(top, |column, child| &column.children[*child]);
        self.present.clear();
        let values = match (self.most, top.ty.kind, self.path.len()) {
            ([0, 0], ..) => {
                self.entries += top.rows;
                leaf.values
            }
            ([0, 1], Kind::Optional, 2) if leaf.ty.kind != Kind::Null => {
                self.levels[1].extend(top.values.iter().map(|flag| u8::from(*flag != 0)));
                let flags = &self.levels[1][self.entries..];
                self.entries += top.rows;
                let all = flags.iter().fold(1, |all, flag| all & flag) == 1;
                match leaf.ty.kind.width() {
                    _ if all => {}
                    1 => compact::<1>(leaf.values, flags, &mut self.present),
                    4 => compact::<4>(leaf.values, flags, &mut self.present),
                    8 => compact::<8>(leaf.values, flags, &mut self.present),
                    _ => compact::<16>(leaf.values, flags, &mut self.present),
                }
                if all { leaf.values } else { &self.present }
            }
            _ => {
                (0..top.rows).for_each(|row| self.shred(top, 1, row, [0; 3]));
                &self.present
            }
        };
        let (ty, units) = (&self.ty, i128::from_le_bytes);
        let too_long = |_| format!("a value has more digits than {ty}");
        let converted = match (ty.kind, self.values.width()) {
            (Kind::Decimal, Some(4)) => {
                stored(values, |n| Ok(i32::try_from(units(n)).map_err(too_long)?.to_le_bytes()))
            }
            (Kind::Decimal, Some(8)) => {
                stored(values, |n| Ok(i64::try_from(units(n)).map_err(too_long)?.to_le_bytes()))
            }
            (Kind::Decimal, _) => stored(values, |n| Ok(units(n).to_be_bytes())),
            (Kind::Timestamp | Kind::LocalTimestamp, _) if logical::stored_scale(ty) != ty.scale => {
                stored(values, |n| logical::stored_units(i64::from_le_bytes(n), ty).map(i64::to_le_bytes))
            }
            _ => {
                self.values.add(values, leaf.heap);
                return Ok(());
            }
        };
        converted.map(|values| self.values.add(&values, &[]))
    }

    /// Adds the entries of one row of the column that is `depth` steps down the path. `lists` are above it.
    fn shred(&mut self, column: &Column<'_>, depth: usize, row: usize, [repetition, definition, lists]: [u8; 3]) {
        let child = self.path.get(depth).map(|child| &column.children[*child]);
        match (column.ty.kind, child) {
            (Kind::Optional, Some(child)) if column.values[row] != 0 => {
                let is_level = !matches!(child.ty.kind, Kind::Optional | Kind::Null);
                return self.shred(child, depth + 1, row, [repetition, definition + u8::from(is_level), lists]);
            }
            (Kind::List | Kind::Map, Some(child)) if !column.items(row).is_empty() => {
                for (index, item) in column.items(row).enumerate() {
                    let repetition = if index == 0 { repetition } else { lists + 1 };
                    self.shred(child, depth + 1, item, [repetition, definition + 1, lists + 1]);
                }
                return;
            }
            (Kind::Row | Kind::Tuple, Some(child)) => {
                return self.shred(child, depth + 1, row, [repetition, definition, lists]);
            }
            (kind, None) => append(&mut self.present, &column.values[row * kind.width()..][..kind.width()]),
            _ => {}
        }
        if self.most[0] > 0 {
            self.levels[0].push(repetition);
        }
        self.levels[1].push(definition);
        self.entries += 1;
    }

    /// Writes the column chunk, and starts the next.
    pub fn write(&mut self, codec: Option<Codec>) -> Result<Note> {
        let bounds = self.values.finish(self.ty.kind == Kind::Text)?;
        let mut note = Note { levels: self.entries as i64, bounds, ..Note::default() };
        if let Some(dictionary) = &self.values.dictionary {
            let num_values = dictionary.len() as u32;
            let page = |buf| Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            write_page(&dictionary.page, codec, &mut note, page)?;
            note.dictionary_bytes = note.stored_bytes;
        }
        let (step, mut start, mut bytes) = (self.entries.div_ceil(self.values.bytes() / PAGE_BYTES + 1), 0, Vec::new());
        while start < self.entries {
            let mut end = self.entries.min(start + step);
            end += self.levels[0].iter().skip(end).take_while(|repetition| **repetition > 0).count();
            bytes.clear();
            for (levels, most) in self.levels.iter().zip(self.most).filter(|(_, most)| *most > 0) {
                let at = bytes.len();
                bytes.extend([0; 4]);
                runs::encode(&levels[start..end], u8::BITS - most.leading_zeros(), &mut bytes);
                let length = (bytes.len() - at - 4) as u32;
                bytes[at..at + 4].copy_from_slice(&length.to_le_bytes());
            }
            let definitions = self.levels[1].get(start..end).unwrap_or_default();
            let nulls = definitions.len() - logical::count_of(self.most[1], definitions);
            let encoding = self.values.write(end - start - nulls, &mut bytes);
            write_page(&bytes, codec, &mut note, |buf| Page::DataPage {
                buf,
                num_values: (end - start) as u32,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            })?;
            (start, note.nulls) = (end, note.nulls + nulls as i64);
        }
        self.levels.iter_mut().for_each(Vec::clear);
        self.values.clear();
        self.entries = 0;
        Ok(note)
    }
}

fn write_page(plain: &[u8], codec: Option<Codec>, note: &mut Note, page: impl FnOnce(bytes::Bytes) -> Page) -> Result {
    let stored = codec.map_or_else(|| Ok(plain.to_vec()), |codec| codec.compress(Framing::Raw, plain))?;
    let mut file = TrackedWrite::new(Sink);
    let written =
        SerializedPageWriter::new(&mut file).write_page(CompressedPage::new(page(stored.into()), plain.len()))?;
    note.stored_bytes += written.compressed_size as i64;
    note.plain_bytes += written.uncompressed_size as i64;
    Ok(file.into_inner().map(drop)?)
}

/// The output file.
struct Sink;

impl io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        batch::write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
