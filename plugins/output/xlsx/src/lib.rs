//! The `xlsx` output format: a workbook of one sheet (ECMA-376), written as the records come.

mod cell;
mod package;

use millrace::batch::{self, Batch, BatchOutputFormat, Block, Cutting};
use millrace::codecs::Codec;
use millrace::prelude::*;
use std::io::{self, Write};
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

/// Excel's limits. The header is one of the rows.
const MAX_ROWS: usize = 1 << 20;
const MAX_COLUMNS: usize = 1 << 14;

#[derive(Options)]
struct XlsxOptions {
    /// Whether the first row has the columns' names.
    #[option(default = true)]
    header: bool,
}

struct Xlsx {
    header: bool,
    columns: Vec<Type>,
    /// Each column's letters.
    letters: Vec<String>,
    archive: Option<ZipWriter<StreamWriter<Sink>>>,
    rows: usize,
    xml: Vec<u8>,
}

struct Sink;

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        batch::write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Plugin for Xlsx {
    type Options = XlsxOptions;

    fn new(XlsxOptions { header }: XlsxOptions) -> Result<Self> {
        Ok(Self { header, columns: Vec::new(), letters: Vec::new(), archive: None, rows: 0, xml: Vec::new() })
    }
}

/// A, B… Z, AA…
fn letters(column: usize) -> String {
    let before = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

impl Xlsx {
    fn row<'a>(&mut self, values: impl Iterator<Item = Value<'a>>, heading: bool) -> Result {
        if self.rows == MAX_ROWS {
            bail!("a sheet holds at most {MAX_ROWS} rows; divide the output with `tasks` or `name`, or write `csv`");
        }
        self.rows += 1;
        let number = self.rows.to_string();
        write!(self.xml, r#"<row r="{number}">"#)?;
        for ((value, letters), column) in values.zip(&self.letters).zip(&self.columns) {
            let written = cell::write([letters, &number], value, heading, &mut self.xml);
            written.map_err(|reason| Error::new(format_args!("column `{}`: {reason}", column.name)))?;
        }
        Ok(self.xml.write_all(b"</row>")?)
    }

    /// Pieces of one size, so that the compressed bytes do not depend on how records were batched.
    fn compress(&mut self, all: bool) -> Result {
        const PIECE: usize = 64 << 10;
        let archive = self.archive.as_mut().ok_or("no file was begun")?;
        let length = if all { self.xml.len() } else { self.xml.len() / PIECE * PIECE };
        self.xml[..length].chunks(PIECE).try_for_each(|piece| archive.write_all(piece))?;
        self.xml.drain(..length);
        Ok(())
    }
}

impl BatchOutputFormat for Xlsx {
    fn cutting(&self) -> Cutting {
        Cutting::Never
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        self.columns = table::columns(input)?;
        if self.columns.len() > MAX_COLUMNS {
            bail!("a sheet holds at most {MAX_COLUMNS} columns, and the records have {}", self.columns.len());
        }
        self.letters = (0..self.columns.len()).map(letters).collect();
        Ok(())
    }

    fn begin(&mut self) -> Result {
        let options = SimpleFileOptions::default().compression_level(Some(2));
        let archive = self.archive.insert(ZipWriter::new_stream(Sink));
        for (name, xml) in package::parts() {
            archive.start_file(name, options)?;
            archive.write_all(xml.as_bytes())?;
        }
        archive.start_file(package::SHEET, options)?;
        (self.xml, self.rows) = (package::sheet_start(&self.columns, self.header).into(), 0);
        if self.header {
            self.row(self.columns.clone().iter().map(|column| Value::Text(column.name.as_bytes())), true)?;
        }
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        for row in 0..batch.rows() {
            self.row(columns.iter().map(|column| column.get(row)), false).map_err(|reason| reason.at(row as u64))?;
        }
        self.compress(false)
    }

    fn end(&mut self, _: &[Block]) -> Result {
        self.xml.write_all(package::SHEET_END.as_bytes())?;
        self.compress(true)?;
        self.archive.take().map(ZipWriter::finish).transpose()?;
        Ok(())
    }
}

export!(Xlsx: BatchOutputFormat);
