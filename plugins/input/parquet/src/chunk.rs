//! One leaf column of one row group, decoded a batch of rows at a time.

use crate::pages::{self, Pages};
use crate::{delta, runs::Runs};
use bytes::{Buf, Bytes};
use millrace::batch::{Span, append, span, span_range};
use millrace::prelude::*;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

const CORRUPT: &str = "the file is corrupt: a page does not hold the values that it should";
/// A batch carries the whole dictionary, rather than a copy of each row's entry, up to this much for each row.
const SHARED_BYTES_PER_ROW: usize = 32;

/// The levels and values of the rows last read.
pub struct Chunk {
    /// Empty unless the column is in a list.
    pub repetitions: Vec<u8>,
    /// Empty unless the column may lack a value.
    pub definitions: Vec<u8>,
    /// Those that are present: as stored, or as spans into `heap`.
    pub values: Vec<u8>,
    pub heap: Vec<u8>,
    /// The greatest repetition and definition levels.
    pub most: [u8; 2],
    pub form: Form,
    column: ColumnDescPtr,
    /// Where it starts in the file, its size before compression, and how many levels it has.
    start: u64,
    size: u64,
    levels: u64,
    pages: Pages,
    page: DataPage,
    /// Laid out as `values`, with spans into `dictionary_page`.
    dictionary: Vec<u8>,
    dictionary_page: Bytes,
    /// How much of `heap` is a copy of `dictionary_page`: all of it, or nothing.
    shared: usize,
}

/// How plain values are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A bit each.
    Flag,
    /// This many bytes each, which `values` holds.
    Number(usize),
    /// This many bytes each, or as many as the length before each says.
    Array(Option<usize>),
}

impl Form {
    /// The bytes of each in `values`.
    pub fn width(self) -> usize {
        match self {
            Self::Flag => 1,
            Self::Number(width) => width,
            Self::Array(_) => size_of::<Span>(),
        }
    }
}

#[derive(Default)]
struct DataPage {
    /// How many levels have not been read.
    left: usize,
    /// All of the page's, since they say where rows end.
    repetitions: Vec<u8>,
    definitions: Runs,
    /// Dictionary indexes or booleans, unless the values are `plain`.
    indexes: Option<Runs>,
    plain: Bytes,
}

const LEVELS: [u8; Type::MAX_DEPTH + 1] = {
    let (mut levels, mut level) = ([0; Type::MAX_DEPTH + 1], 0);
    while level < levels.len() {
        levels[level] = level as u8;
        level += 1;
    }
    levels
};

/// Finds the first arrays in `plain`, as if it stood at `base` in a heap. Returns how many bytes they take.
#[inline(never)]
fn find_arrays(plain: &[u8], fixed: Option<usize>, base: usize, spans: &mut [Span]) -> Option<usize> {
    let mut rest = plain;
    for slot in spans {
        let length = match fixed {
            Some(length) => length,
            None => u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize,
        };
        let start = base + plain.len() - rest.len();
        rest = rest.get(length..)?;
        *slot = span(start, start + length);
    }
    Some(plain.len() - rest.len())
}

#[inline(never)]
fn copy_entries(dictionary: &[u8], spans: &mut [Span], heap: &mut Vec<u8>) {
    for slot in spans {
        let start = heap.len();
        append(heap, &dictionary[span_range(*slot)]);
        *slot = span(start, heap.len());
    }
}

/// Adds `length` zeros, and returns them.
fn grow(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    let start = buffer.len();
    buffer.resize(start + length, 0);
    &mut buffer[start..]
}

impl Chunk {
    pub fn open(split: &Split, metadata: &ColumnChunkMetaData) -> Result<Self> {
        let column = metadata.column_descr_ptr();
        let mut chunk = Self {
            repetitions: Vec::new(),
            definitions: Vec::new(),
            values: Vec::new(),
            heap: Vec::new(),
            most: [column.max_rep_level() as u8, column.max_def_level() as u8],
            form: match column.physical_type() {
                Physical::BOOLEAN => Form::Flag,
                Physical::INT32 | Physical::FLOAT => Form::Number(4),
                Physical::INT64 | Physical::DOUBLE => Form::Number(8),
                Physical::INT96 => Form::Array(Some(12)),
                Physical::FIXED_LEN_BYTE_ARRAY => Form::Array(Some(column.type_length() as usize)),
                Physical::BYTE_ARRAY => Form::Array(None),
            },
            column,
            start: pages::start(metadata),
            size: metadata.uncompressed_size().cast_unsigned(),
            levels: metadata.num_values().cast_unsigned(),
            pages: Pages::open(split, metadata)?,
            page: DataPage::default(),
            dictionary: Vec::new(),
            dictionary_page: Bytes::new(),
            shared: 0,
        };
        chunk.has_more().map_err(|reason| chunk.blame(reason))?;
        Ok(chunk)
    }

    /// Says which column an error is in, and where that starts.
    pub fn blame(&self, reason: impl std::fmt::Display) -> Error {
        Error::new(format_args!("column `{}`: {reason}", self.column.path().string())).at(self.start)
    }

    /// About how much room each of its `rows` will take.
    pub fn row_bytes(&self, rows: u64) -> u64 {
        let (mut each, mut stored) = (self.form.width() as u64, 0);
        if let Form::Array(_) = self.form {
            // Every row might be the longest entry, which must not make a batch a thousand times too large.
            let entries = self.dictionary.as_chunks().0;
            let longest = entries.iter().map(|entry| span_range(*entry).len()).max().unwrap_or(0);
            each += (self.dictionary_page.len() / entries.len().max(1)).max(longest / 256) as u64;
            stored = self.size.saturating_sub(self.dictionary_page.len() as u64);
        }
        each.saturating_mul(self.levels).saturating_add(stored) / rows
    }

    /// Replaces the levels and values with those of the next rows.
    pub fn read(&mut self, rows: usize) -> Result {
        [&mut self.repetitions, &mut self.definitions, &mut self.values].into_iter().for_each(Vec::clear);
        self.heap.truncate(self.shared);
        if self.shared == 0 && self.dictionary_page.len() <= rows * SHARED_BYTES_PER_ROW {
            self.heap.extend_from_slice(&self.dictionary_page);
            self.shared = self.heap.len();
        }
        self.read_rows(rows).map_err(|reason| self.blame(reason))
    }

    /// Fails if it has more rows than were read.
    pub fn finish(&mut self) -> Result {
        match self.has_more().map_err(|reason| self.blame(reason))? {
            true => Err(self.blame("the file is corrupt: there are more rows than the footer says")),
            false => Ok(()),
        }
    }

    fn read_rows(&mut self, mut rows: usize) -> Result {
        // In a list, the last row may go on in the next page.
        while (rows > 0 || self.most[0] > 0) && self.has_more()? {
            let mut levels = rows.min(self.page.left);
            if self.most[0] == 0 {
                rows -= levels;
            } else {
                let unread = &self.page.repetitions[self.page.repetitions.len() - self.page.left..];
                let belongs = |level: &&u8| **level > 0 || rows.checked_sub(1).map(|fewer| rows = fewer).is_some();
                levels = unread.iter().take_while(belongs).count();
                self.repetitions.extend_from_slice(&unread[..levels]);
            }
            if levels == 0 {
                break;
            }
            self.decode(levels).ok_or(CORRUPT)?;
        }
        if rows > 0 || self.repetitions.first().is_some_and(|level| *level > 0) {
            bail!("the file is corrupt: there are fewer rows than the footer says");
        }
        Ok(())
    }

    fn decode(&mut self, levels: usize) -> Option<()> {
        let (page, most, mut count) = (&mut self.page, self.most[1], levels);
        page.left -= levels;
        if most > 0 {
            let definitions = grow(&mut self.definitions, levels);
            page.definitions.read(&LEVELS[..=most.into()], definitions)?;
            count = logical::count_of(most, definitions);
        }
        let length = count.checked_mul(self.form.width())?;
        match (&mut page.indexes, self.form) {
            (None, Form::Array(fixed)) => {
                let spans = grow(&mut self.values, length).as_chunks_mut().0;
                let length = find_arrays(&page.plain, fixed, self.heap.len(), spans)?;
                self.heap.extend_from_slice(&page.plain[..length]);
                page.plain.advance(length);
            }
            (None, _) => {
                self.values.extend_from_slice(page.plain.get(..length)?);
                page.plain.advance(length);
            }
            (Some(flags), Form::Flag) => flags.read(&LEVELS[..2], grow(&mut self.values, length))?,
            (Some(indexes), Form::Number(4)) => indexes
                .read::<[u8; 4]>(self.dictionary.as_chunks().0, grow(&mut self.values, length).as_chunks_mut().0)?,
            (Some(indexes), form) => {
                let values = grow(&mut self.values, length).as_chunks_mut().0;
                indexes.read::<[u8; 8]>(self.dictionary.as_chunks().0, values)?;
                if matches!(form, Form::Array(_)) && self.shared == 0 {
                    copy_entries(&self.dictionary_page, values, &mut self.heap);
                }
            }
        }
        Some(())
    }

    /// Loads pages until one has levels left.
    fn has_more(&mut self) -> Result<bool> {
        while self.page.left == 0 {
            let Some(page) = self.pages.next()? else { return Ok(false) };
            let (count, widths) = (page.num_values() as usize, self.most.map(|most| u8::BITS - most.leading_zeros()));
            let (mut levels, encoding) = ([Runs::default(), Runs::default()], page.encoding());
            let data = match page {
                Page::DictionaryPage { buf, .. } => {
                    self.load_dictionary(self.pages.unpack(buf)?, count).ok_or(CORRUPT)?;
                    continue;
                }
                Page::DataPage { buf, rep_level_encoding, def_level_encoding, .. } => {
                    let mut data = self.pages.unpack(buf)?;
                    for (side, encoding) in [rep_level_encoding, def_level_encoding].into_iter().enumerate() {
                        match encoding {
                            _ if widths[side] == 0 => {}
                            Encoding::RLE => levels[side] = Runs::take(&mut data, widths[side]).ok_or(CORRUPT)?,
                            _ => bail!("its levels are in the {encoding} encoding, which cannot be read"),
                        }
                    }
                    data
                }
                Page::DataPageV2 { mut buf, rep_levels_byte_len, def_levels_byte_len, is_compressed, .. } => {
                    for (side, length) in [rep_levels_byte_len, def_levels_byte_len].into_iter().enumerate() {
                        let data = (length as usize <= buf.len()).then(|| buf.split_to(length as usize));
                        levels[side] = data.and_then(|data| Runs::new(data, widths[side])).ok_or(CORRUPT)?;
                    }
                    if is_compressed { self.pages.unpack(buf)? } else { buf }
                }
            };
            if count as u64 > self.levels {
                bail!("{CORRUPT}");
            }
            let [mut repetitions, definitions] = levels;
            self.page = DataPage { left: count, definitions, ..self.values_of(data, encoding, count)? };
            if self.most[0] > 0 {
                let all = grow(&mut self.page.repetitions, count);
                repetitions.read(&LEVELS[..=self.most[0].into()], all).ok_or(CORRUPT)?;
            }
        }
        Ok(true)
    }

    fn load_dictionary(&mut self, page: Bytes, count: usize) -> Option<()> {
        (self.dictionary.is_empty() && count <= page.len().max(1)).then_some(())?;
        match self.form {
            Form::Array(fixed) => {
                let spans = grow(&mut self.dictionary, count.checked_mul(size_of::<Span>())?);
                find_arrays(&page, fixed, 0, spans.as_chunks_mut().0)?;
                self.dictionary_page = page;
            }
            form => self.dictionary = page.get(..count.checked_mul(form.width())?)?.into(),
        }
        Some(())
    }

    /// A page of at most `count` values, without its levels.
    fn values_of(&self, mut data: Bytes, encoding: Encoding, count: usize) -> Result<DataPage> {
        let indexed = |runs: Option<Runs>| runs.map(|runs| DataPage { indexes: Some(runs), ..DataPage::default() });
        let plain = |plain: Bytes| DataPage { plain, ..DataPage::default() };
        let rewritten = |values: Option<Vec<u8>>| values.map(|values| plain(values.into()));
        let page = match (encoding, self.form) {
            _ if data.is_empty() && self.form != Form::Array(Some(0)) => Some(DataPage::default()),
            (Encoding::PLAIN, Form::Flag) => indexed(Some(Runs::flags(data))),
            (Encoding::RLE, Form::Flag) => indexed(Runs::take(&mut data, 1)),
            (Encoding::PLAIN, _) => Some(plain(data)),
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, Form::Number(_) | Form::Array(_)) => {
                indexed(data.try_get_u8().ok().and_then(|width| Runs::new(data, width.into())))
            }
            (Encoding::DELTA_BINARY_PACKED, Form::Number(width)) => rewritten(delta::integers(&data, count, width)),
            (Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY, Form::Array(fixed)) => {
                rewritten(delta::arrays(&data, count, encoding == Encoding::DELTA_BYTE_ARRAY, fixed))
            }
            (Encoding::BYTE_STREAM_SPLIT, Form::Number(width) | Form::Array(Some(width))) => {
                rewritten(delta::interleave(&data, width))
            }
            _ => bail!("its values are in the {encoding} encoding, which cannot be read"),
        };
        Ok(page.ok_or(CORRUPT)?)
    }
}
