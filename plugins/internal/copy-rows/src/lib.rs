//! Writes records in the text format of PostgreSQL's COPY, for the host to send to a table.

use millrace::batch::{self, Batch, BatchOutputFormat, Cutting};
use millrace::codecs::Codec;
use millrace::prelude::*;

#[derive(Options)]
struct Columns {
    /// The columns that the records' fields go to, if not those of their own names.
    columns: Option<Vec<String>>,
    /// The table's columns that are arrays.
    arrays: Vec<String>,
}

struct Rows {
    table: Columns,
    /// For each field, whether it goes to an array.
    is_array: Vec<bool>,
    out: Vec<u8>,
}

impl Plugin for Rows {
    type Options = Columns;

    fn new(table: Columns) -> Result<Self> {
        Ok(Self { table, is_array: Vec::new(), out: Vec::new() })
    }
}

/// Puts a backslash before some of the bytes from `start`, each spelled as `escape` says.
#[inline(always)]
fn escape_from(start: usize, out: &mut Vec<u8>, escape: impl Fn(u8) -> Option<u8>) {
    if out[start..].iter().fold(false, |any, byte| any | escape(*byte).is_some()) {
        for byte in out.split_off(start) {
            out.extend(escape(byte).map(|_| b'\\'));
            out.push(escape(byte).unwrap_or(byte));
        }
    }
}

/// As its type's input function takes it.
fn literal(value: Value<'_>, is_array: bool, out: &mut Vec<u8>) {
    match value {
        Value::Bytes(bytes) => {
            out.extend(b"\\x");
            out.extend(
                bytes
                    .iter()
                    .flat_map(|byte| [byte >> 4, byte & 15])
                    .map(|digit| b"0123456789abcdef"[usize::from(digit)]),
            );
        }
        Value::List(items) if is_array => {
            out.push(b'{');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                element(item, out);
            }
            out.push(b'}');
        }
        Value::Row(_) | Value::Tuple(_) => value.print_json(out),
        _ => value.print(b"", out),
    }
}

fn element(item: Value<'_>, out: &mut Vec<u8>) {
    match item {
        Value::Null => out.extend(b"NULL"),
        Value::List(_) => literal(item, true, out),
        _ => {
            out.push(b'"');
            let start = out.len();
            literal(item, false, out);
            escape_from(start, out, |byte| matches!(byte, b'"' | b'\\').then_some(byte));
            out.push(b'"');
        }
    }
}

impl BatchOutputFormat for Rows {
    fn cutting(&self) -> Cutting {
        Cutting::Anywhere
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        let own = input.columns().into_iter().map(|column| column.name).collect();
        let names = self.table.columns.as_ref().filter(|given| given.len() == input.columns().len()).unwrap_or(&own);
        self.is_array = names.iter().map(|name| self.table.arrays.contains(name)).collect();
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let (columns, out) = (table::flatten(batch), &mut self.out);
        for row in 0..batch.rows() {
            for (column, is_array) in columns.iter().zip(&self.is_array) {
                let (value, start) = (column.get(row), out.len());
                if matches!(value, Value::Null) {
                    out.extend(b"\\N");
                } else {
                    literal(value, *is_array, out);
                    escape_from(start, out, |byte| match byte {
                        b'\\' => Some(b'\\'),
                        b'\t' => Some(b't'),
                        b'\n' => Some(b'n'),
                        b'\r' => Some(b'r'),
                        _ => None,
                    });
                }
                out.push(b'\t');
            }
            out.pop();
            out.push(b'\n');
        }
        batch::write(out);
        out.clear();
        Ok(())
    }
}

export!(Rows: BatchOutputFormat);
