//! The `text` output format: Hadoop's TextOutputFormat.

mod row_fields;

use millrace::batch::{self, Batch, BatchOutputFormat, Column, Cutting, Span, append, span_range};
use millrace::codecs::Codec;
use millrace::prelude::*;
use row_fields::RowFieldWriter;

#[derive(Options)]
struct TextOptions {
    /// What goes between the key and the value, and between the fields of a tuple or row.
    #[option(default = "\t")]
    field_separator: String,
    /// What follows each record.
    #[option(default = "\n")]
    record_separator: String,
    /// Write a separator or backslash in a row's field with a backslash, such as `\n`; otherwise a separator is an error.
    escape: bool,
}

struct TextOutput {
    options: TextOptions,
    has_rows: bool,
    bytes: Vec<u8>,
}

impl Plugin for TextOutput {
    type Options = TextOptions;

    fn new(options: TextOptions) -> Result<Self> {
        Ok(Self { options, has_rows: false, bytes: Vec::new() })
    }
}

/// One field of every line.
enum Field<'a> {
    Text(&'a [Span], &'a [u8]),
    Other(&'a Column<'a>),
}

fn add_fields<'a>(column: &'a Column<'a>, fields: &mut Vec<Field<'a>>) {
    match column.ty.kind {
        Kind::Text => fields.push(Field::Text(column.fixed(), column.heap)),
        Kind::Tuple | Kind::Row if !column.children.is_empty() => {
            column.children.iter().for_each(|field| add_fields(field, fields))
        }
        _ => fields.push(Field::Other(column)),
    }
}

#[inline(always)]
fn separate(separator: &[u8], out: &mut Vec<u8>) {
    match separator {
        [byte] => out.push(*byte),
        several => append(out, several),
    }
}

/// For records that all have the same fields. Each comes with what follows it.
#[inline(never)]
fn write_fields(fields: &[(Field<'_>, &[u8])], rows: usize, separator: &[u8], out: &mut Vec<u8>) {
    for row in 0..rows {
        for (field, after) in fields {
            match field {
                Field::Text(spans, heap) => append(out, &heap[span_range(spans[row])]),
                Field::Other(column) => print(column, row, separator, out),
            }
            separate(after, out);
        }
    }
}

#[inline(never)]
fn print(column: &Column<'_>, row: usize, separator: &[u8], out: &mut Vec<u8>) {
    column.get(row).print(separator, out);
}

impl BatchOutputFormat for TextOutput {
    fn cutting(&self) -> Cutting {
        Cutting::Anywhere
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        self.has_rows = [&input.key, &input.value].into_iter().flat_map(Type::nodes).any(|node| node.kind == Kind::Row);
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let (separator, end, out) =
            (self.options.field_separator.as_bytes(), self.options.record_separator.as_bytes(), &mut self.bytes);
        out.clear();
        // Growing by doubling would take three times a huge record's size.
        out.reserve(batch.keys.heap.len() + batch.values.heap.len() + 4096);
        let sides = [&batch.keys, &batch.values];
        let row_writer = RowFieldWriter::new(separator, end, self.options.escape);
        let mut is_written = false;
        if sides.iter().all(|side| !matches!(side.ty.kind, Kind::Optional | Kind::OneOf)) {
            let mut fields = Vec::new();
            sides.iter().filter(|side| side.ty.kind != Kind::Null).for_each(|side| add_fields(side, &mut fields));
            let last = fields.len();
            let fields = fields
                .into_iter()
                .zip(1..)
                .map(|(field, number)| (field, if number == last { end } else { separator }));
            write_fields(&fields.collect::<Vec<_>>(), batch.rows(), separator, out);
            is_written = !self.has_rows || row_writer.has_only_separators(out, batch.rows(), last);
        }
        if !is_written {
            out.clear();
            // A null is left out with its separator, and here any record may have one.
            for row in 0..batch.rows() {
                let present = sides.map(|side| !matches!(side.get(row), Value::Null));
                for (index, side) in sides.into_iter().enumerate().filter(|(index, _)| present[*index]) {
                    row_writer.write_value(side.get(row), None, out).map_err(|reason| reason.at(row as u64))?;
                    separate(if index == 0 && present[1] { separator } else { end }, out);
                }
            }
        }
        batch::write(&self.bytes);
        Ok(())
    }
}

export!(TextOutput: BatchOutputFormat);
