//! The `jsonl` input format.
//!
//! A [`Cursor`] steps through a line, [`Shape`] finds types from a sample of lines, and [`Reader`]
//! reads values as those types, refusing any that they would change.

mod cursor;
mod reader;
mod shape;

use cursor::Cursor;
use millrace::batch::{Builder, span_range};
use millrace::lines::{LineFormat, Lines};
use millrace::prelude::*;
use reader::Reader;
use shape::Shape;
use simdutf8::basic::from_utf8;
use table_input::{Request, RowWriter, StoredColumn, TableFormat, TableInput};
use text_table::{ReaderContext, sample_end};

/// Short lines may stand for rows of many absent values, so their bytes do not bound a batch.
const BATCH_ROWS: usize = 1024;

#[derive(Options)]
struct JsonlOptions {
    /// Types for fields, by name; those of the others are found from a sample.
    schema: Vec<(String, String)>,
    /// The fields to read; by default all.
    columns: Vec<String>,
    /// How many bytes of each file to find types from, by default 4 MiB; 0 for all of it.
    sample: Option<u64>,
    /// The types of columns that come from `name=value` directories; by default `optional<text>`.
    directory_types: Vec<(String, String)>,
}

struct Jsonl {
    sample_end: u64,
}

/// Each line that is not blank, with its offset.
fn cursors(lines: Lines<'_>) -> impl Iterator<Item = (u64, Cursor<'_>)> {
    let cursors = lines.spans.iter().map(move |span| Cursor::new(lines.heap, span_range(*span)));
    lines.offsets.iter().copied().zip(cursors).filter(|(_, cursor)| !cursor.rest().trim_ascii_start().is_empty())
}

impl TableFormat for Jsonl {
    type Options = JsonlOptions;
    const SPLITTING: Splitting = Splitting::AnyByte;
    const IS_SAMPLED: bool = true;
    const IS_PROBE_OPTIONAL: bool = true;

    fn new(options: JsonlOptions) -> Result<(Self, Request)> {
        let request = Request::new(options.schema, options.columns, options.directory_types)?;
        Ok((Self { sample_end: sample_end(options.sample) }, request))
    }

    fn probe(&self, whole: &Split, request: &Request) -> Result<Vec<StoredColumn>> {
        let (mut shape, mut first_fault) = (Shape::default(), None);
        LineFormat::default().read(&Split { end: self.sample_end, ..whole.clone() }, |lines| {
            let is_valid_utf8 = from_utf8(lines.heap).is_ok();
            for (offset, mut cursor) in cursors(lines) {
                let is_well_formed = is_valid_utf8 && cursor.is_one_object();
                // A malformed line says nothing of the types. It is rejected when it is read.
                match if is_well_formed { None } else { cursor::fault(cursor.rest()) } {
                    Some(reason) => _ = first_fault.get_or_insert(reason.at(offset)),
                    None => shape.observe_row(&mut cursor, request).map_err(|reason| reason.at(offset))?,
                }
            }
            Ok(())
        })?;
        match (shape.get_columns(request.is_query()), first_fault) {
            (columns, Some(reason)) if columns.is_empty() && request.get_fixed_columns().is_none() => Err(reason),
            (columns, _) => Ok(columns.into_iter().map(StoredColumn::from).collect()),
        }
    }

    fn read(&self, split: &Split, request: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result {
        let context = ReaderContext::new(request, out);
        let mut reader = Reader::new(row_type, &[], &context);
        let mut rows = Builder::new(row_type);
        let mut offsets = Vec::new();
        LineFormat::default().read(split, |lines| {
            let valid = from_utf8(lines.heap).is_ok();
            for (offset, mut cursor) in cursors(lines) {
                let line = cursor.rest();
                let read = match valid || from_utf8(line).is_ok() {
                    true => reader.fields(&mut cursor, &mut rows).and_then(|()| cursor.finish()),
                    false => Err(cursor::malformed()),
                };
                match read {
                    Ok(()) => offsets.push(offset),
                    Err(reason) => {
                        rows.truncate(offsets.len());
                        let is_fatal = context.mismatch.take_reported() && request.is_query();
                        match cursor::fault(line) {
                            None if is_fatal => return Err(reason.at(offset)),
                            syntax_error => out.reject(offset, syntax_error.unwrap_or(reason)),
                        }
                    }
                }
                if offsets.len() == BATCH_ROWS {
                    out.flush_rows(&mut rows, &mut offsets);
                }
            }
            out.flush_rows(&mut rows, &mut offsets);
            Ok(())
        })
    }
}

export!(TableInput<Jsonl>: InputFormat + Pushdown);
