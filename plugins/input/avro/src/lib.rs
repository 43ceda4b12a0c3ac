//! The `avro` input format, for object container files.

mod decode;
mod header;
mod schema;
#[cfg(test)]
mod tests;

use header::{Header, SYNC_BYTES, take_length};
use millrace::batch::{self, Builder};
use millrace::prelude::*;
use std::collections::BTreeMap;
use std::io::BufRead;
use table_input::{Request, RowWriter, StoredColumn, TableFormat, TableInput};

#[derive(Options)]
struct AvroOptions {
    /// The columns to read, in this order; by default all.
    columns: Vec<String>,
    /// The types of columns that come from `name=value` directories; by default `optional<text>`.
    directory_types: Vec<(String, String)>,
}

struct Avro;

/// How one file's records are read.
struct Table {
    fields: Vec<decode::Field>,
}

impl Table {
    fn new(header: &Header, row_type: &Type) -> Result<Self> {
        let mut unmatched: BTreeMap<_, _> =
            row_type.children.iter().map(|column| column.name.as_str()).zip(0..).collect();
        let mut fields = Vec::new();
        for ((name, stored_type), shape) in schema::fields(&header.schema)? {
            let Some(index) = unmatched.remove(name.as_str()) else {
                fields.push((shape, None));
                continue;
            };
            let stored_type = stored_type.map_err(|reason| format!("column `{name}`: {reason}"))?;
            let expected = &row_type.children[index];
            let shape = shape.project(&stored_type, expected);
            fields.push((
                shape.ok_or_else(|| table_input::report_type_mismatch(expected, Some(&stored_type)))?,
                Some(index),
            ));
        }
        match unmatched.pop_first() {
            Some((_, index)) => Err(table_input::report_type_mismatch(&row_type.children[index], None)),
            None => Ok(Self { fields }),
        }
    }

    /// Emits the `count` records of the block at `offset`.
    #[inline(never)]
    fn read(&self, mut data: &[u8], count: u64, offset: u64, rows: &mut Builder, out: &mut RowWriter<'_>) -> Result {
        // Rows take a few times as much room as they do in the file, and some take none there.
        let (mut offsets, mut emitted_at, batch_size) = (Vec::new(), data.len(), batch::batch_size());
        for left in (0..count).rev() {
            decode::read_fields(&self.fields, &mut data, rows)?;
            rows.end_row();
            offsets.push(offset);
            if left == 0 || (emitted_at - data.len()) * 2 + offsets.len() * 8 >= batch_size {
                out.flush_rows(rows, &mut offsets);
                emitted_at = data.len();
            }
        }
        if !data.is_empty() {
            bail!("the file is corrupt: a block holds more than its {count} records");
        }
        Ok(())
    }
}

impl TableFormat for Avro {
    type Options = AvroOptions;
    const SPLITTING: Splitting = Splitting::AnyByte;

    fn new(options: AvroOptions) -> Result<(Self, Request)> {
        Ok((Self, Request::new(Vec::new(), options.columns, options.directory_types)?))
    }

    fn probe(&self, whole: &Split, _: &Request) -> Result<Vec<StoredColumn>> {
        let fields = schema::fields(&Header::read(&mut whole.open(0))?.schema)?;
        Ok(fields.into_iter().map(|((name, ty), _)| StoredColumn { name, ty }).collect())
    }

    /// A block belongs to the split that holds the start of the sync marker before it.
    fn read(&self, split: &Split, _: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result {
        let mut file = split.open(0);
        let header = Header::read(&mut file)?;
        if split.start > file.position() - SYNC_BYTES as u64 {
            file.go_to(split.start);
            if !file.skip_to(&header.sync, split.end) {
                return Ok(());
            }
            file.consume(SYNC_BYTES);
        }
        let table = Table::new(&header, row_type)?;
        let mut rows = Builder::new(row_type);
        while file.position() - (SYNC_BYTES as u64) < split.end && !file.peek(1).is_empty() {
            let offset = file.position();
            let mut block = || {
                let (count, length) = (take_length(&mut file)?, take_length(&mut file)?);
                let block = file.take_bytes(length.saturating_add(SYNC_BYTES))?;
                let packed = block.strip_suffix(&header.sync).ok_or("the file is corrupt: a sync marker is wrong")?;
                table.read(&header.unpack(packed)?, count as u64, offset, &mut rows, out)
            };
            block().map_err(|error| error.at(offset))?;
        }
        Ok(())
    }
}

export!(TableInput<Avro>: InputFormat + Pushdown);
