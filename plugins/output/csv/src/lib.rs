//! The `csv` output format, for programs: it changes no value, not even one that a spreadsheet would run.

use millrace::batch::{self, Batch, BatchOutputFormat, Column, Cutting, append, span_range};
use millrace::codecs::Codec;
use millrace::prelude::*;
use millrace::scan::{Lanes, mask_from};
use std::ops::Range;

#[derive(Options)]
struct CsvOptions {
    /// Whether each file starts with the columns' names.
    #[option(default = true)]
    header: bool,
    /// What parts fields.
    #[option(default = ",")]
    separator: String,
    /// End rows with CRLF, in place of LF.
    crlf: bool,
}

struct Csv {
    header: bool,
    separator: u8,
    crlf: bool,
    columns: Vec<Type>,
    out: Vec<u8>,
}

impl Plugin for Csv {
    type Options = CsvOptions;

    fn new(CsvOptions { header, separator, crlf }: CsvOptions) -> Result<Self> {
        match *separator.as_bytes() {
            [separator] if !separator.is_ascii_alphanumeric() && !b"\r\n\"".contains(&separator) => {
                Ok(Self { header, separator, crlf, columns: Vec::new(), out: Vec::new() })
            }
            _ => bail!("`separator` must be one ASCII character other than a letter, digit, quote or line end"),
        }
    }
}

/// Whether a reader that has to find the separator, or that trims names, could misread this.
fn could_mislead(text: &[u8]) -> bool {
    text.iter().any(|byte| b",;\t|=".contains(byte))
        || text.trim_ascii() != text
        || text.starts_with("\u{feff}".as_bytes())
}

impl Csv {
    /// Empty text is quoted, which tells it from an absent value.
    #[inline(always)]
    fn needs_quotes(&self, heap: &[u8], range: Range<usize>) -> bool {
        let special = |lanes: Lanes| lanes.is(self.separator) | lanes.is(b'"') | lanes.is(b'\n') | lanes.is(b'\r');
        match heap[range.start..].first_chunk() {
            _ if range.is_empty() => true,
            Some(sixteen) if range.len() <= 16 => {
                u32::from(special(Lanes::new(*sixteen)).mask()) << (32 - range.len()) != 0
            }
            _ => (0..range.len()).step_by(64).any(|at| mask_from(&heap[range.clone()], at, special) != 0),
        }
    }

    #[inline(always)]
    fn text(&mut self, heap: &[u8], range: Range<usize>, cautious: bool) {
        let text = &heap[range.clone()];
        if self.needs_quotes(heap, range) || cautious && could_mislead(text) {
            quoted(text, &mut self.out);
        } else {
            append(&mut self.out, text);
        }
    }

    #[inline(never)]
    fn field(&mut self, column: &Column<'_>, row: usize) {
        let (start, alone) = (self.out.len(), self.columns.len() == 1);
        match column.ty.kind {
            Kind::Text => return self.text(column.heap, span_range(column.fixed()[row]), alone),
            Kind::Optional if column.values[row] != 0 => return self.field(&column.children[0], row),
            _ => {}
        }
        match column.get(row) {
            Value::Null => return,
            // No separator is likely to be in these, so they need no second look.
            plain @ (Value::I32(_) | Value::I64(_) | Value::F64(_) | Value::Date(_))
                if !b"+-.".contains(&self.separator) =>
            {
                return plain.print(b"", &mut self.out);
            }
            fields @ (Value::Row(_) | Value::Tuple(_)) => fields.print_json(&mut self.out),
            other => other.print(b"", &mut self.out),
        }
        let printed = &self.out[start..];
        if self.needs_quotes(printed, 0..printed.len()) || alone && could_mislead(printed) {
            let printed = self.out.split_off(start);
            quoted(&printed, &mut self.out);
        }
    }

    /// Puts a line end in place of the separator after the last field.
    #[inline(always)]
    fn end_row(&mut self) {
        self.out.pop();
        self.out.extend(self.crlf.then_some(b'\r'));
        self.out.push(b'\n');
    }

    fn flush(&mut self) -> Result {
        batch::write(&self.out);
        self.out.clear();
        Ok(())
    }
}

#[inline(never)]
fn quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for piece in text.split_inclusive(|byte| *byte == b'"') {
        append(out, piece);
        out.extend(piece.ends_with(b"\"").then_some(b'"'));
    }
    out.push(b'"');
}

impl BatchOutputFormat for Csv {
    fn cutting(&self) -> Cutting {
        Cutting::Anywhere
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        table::columns(input).map(|columns| self.columns = columns)
    }

    fn begin(&mut self) -> Result {
        if self.header && !self.columns.is_empty() {
            for Type { name, .. } in self.columns.clone() {
                self.text(name.as_bytes(), 0..name.len(), true);
                self.out.push(self.separator);
            }
            self.end_row();
        }
        self.flush()
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        if columns.is_empty() && batch.rows() > 0 {
            bail!("the records have no columns to write");
        }
        for row in 0..batch.rows() {
            for column in &columns {
                self.field(column, row);
                self.out.push(self.separator);
            }
            self.end_row();
        }
        self.flush()
    }
}

export!(Csv: BatchOutputFormat);
