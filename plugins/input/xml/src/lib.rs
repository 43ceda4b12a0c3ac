//! The `xml` input format.
//!
//! A [`Document`] finds the row elements, an [`Element`] is one of them parsed, [`Shape`] finds
//! types from a sample of them, and [`fill`] reads them as those types.

mod document;
mod element;
mod fill;
mod shape;

use document::Document;
use element::Element;
use fill::ColumnAppender;
use millrace::batch::{Builder, batch_size};
use millrace::prelude::*;
use shape::Shape;
use table_input::{Request, RowWriter, StoredColumn, TableFormat, TableInput};
use text_table::{ReaderContext, sample_end};

#[derive(Options)]
struct XmlOptions {
    /// The name of the elements that are records, with or without its prefix.
    #[option(default = "row")]
    row: String,
    /// Types for a row's attributes and children, by name; the others hold text, or in a query are inferred.
    schema: Vec<(String, String)>,
    /// The attributes and children to read; by default all.
    columns: Vec<String>,
    /// How many bytes of each file's rows to find the columns from, by default 4 MiB; 0 for all.
    sample: Option<u64>,
    /// The types of columns that come from `name=value` directories; by default `optional<text>`.
    directory_types: Vec<(String, String)>,
}

struct Xml {
    row: String,
    sample_end: u64,
}

impl TableFormat for Xml {
    type Options = XmlOptions;
    const SPLITTING: Splitting = Splitting::Listed;
    const IS_SAMPLED: bool = true;

    fn new(options: XmlOptions) -> Result<(Self, Request)> {
        let request = Request::new(options.schema, options.columns, options.directory_types)?;
        if let Some(ty) = request.declared.iter().find(|ty| !fill::fills(ty)) {
            bail!("option `schema`: `{}` is {ty}; XML nests only as rows, and as lists for names that repeat", ty.name);
        }
        Ok((Self { row: options.row, sample_end: sample_end(options.sample) }, request))
    }

    fn probe(&self, whole: &Split, request: &Request) -> Result<Vec<StoredColumn>> {
        let (mut shape, mut first, mut fault) = (Shape::default(), None, None);
        let others = Document::open(whole, &self.row)?.rows(whole, |offset, row| {
            // A malformed row says nothing of the types. It is rejected when it is read.
            match Element::parse(row) {
                Ok(row) => shape.observe_row(&row, request).map_err(|reason| reason.at(offset))?,
                Err(reason) => _ = fault.get_or_insert(reason.at(offset)),
            }
            Ok(offset - *first.get_or_insert(offset) < self.sample_end)
        })?;
        if first.is_none() && others.len() > 1 {
            bail!("it has no <{}> element; set `row` to the name of its records: {}", self.row, others.join(", "));
        }
        let columns = match (shape.get_columns(request.is_query()), request.get_fixed_columns(), fault) {
            (columns, None, Some(reason)) if columns.is_empty() => return Err(reason),
            (columns, Some(fixed), _) if columns.is_empty() => fixed,
            (columns, ..) => columns,
        };
        Ok(columns.into_iter().map(StoredColumn::from).collect())
    }

    fn list_splits(&self, whole: &Split, _: &Request, split_size: u64) -> Result<Vec<u64>> {
        let mut starts: Vec<u64> = Vec::new();
        if whole.files[0].size > Some(split_size) {
            Document::open(whole, &self.row)?.rows(whole, |offset, _| {
                starts.extend((offset - starts.last().unwrap_or(&0) >= split_size).then_some(offset));
                Ok(true)
            })?;
        }
        Ok(starts)
    }

    fn read(&self, split: &Split, request: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result {
        let context = ReaderContext::new(request, out);
        let appender = ColumnAppender::new(row_type, &[], &context);
        let mut rows = Builder::new(row_type);
        let mut offsets = Vec::new();
        let batch_size = batch_size();
        let document = Document::open(split, &self.row)?;
        document.rows(split, |offset, row| {
            match Element::parse(row).and_then(|element| appender.append_row(&element, &mut rows)) {
                Ok(()) => offsets.push(offset),
                Err(reason) if context.mismatch.take_reported() && request.is_query() => return Err(reason.at(offset)),
                Err(reason) => {
                    rows.truncate(offsets.len());
                    out.reject(offset, reason);
                    // An unclosed tag, comment or CDATA section joins rows, and `bad-records` must count them all.
                    for _ in 1..document.count_row_tags(row) {
                        out.reject(
                            offset,
                            "a further row is inside this bad one; a tag or comment in it may not be closed",
                        );
                    }
                }
            }
            if rows.bytes() + offsets.len() >= batch_size {
                out.flush_rows(&mut rows, &mut offsets);
            }
            Ok(true)
        })?;
        out.flush_rows(&mut rows, &mut offsets);
        Ok(())
    }
}

export!(TableInput<Xml>: InputFormat + Pushdown);
