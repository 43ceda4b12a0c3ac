//! The `table` output format. The first rows set the columns' widths, so that any number of rows streams.

use millrace::batch::{self, Batch, BatchOutputFormat, Block, Cutting};
use millrace::codecs::Codec;
use millrace::prelude::*;
use unicode_width::UnicodeWidthStr;

/// The widths are set once this many rows or bytes are buffered.
const MEASURED_ROWS: usize = 1000;
const MEASURED_BYTES: usize = 1 << 20;
/// A longer value is shown whole, and does not widen its column.
const MAX_WIDTH: usize = 80;

struct Table {
    is_numeric: Vec<bool>,
    /// The header and the first rows, until `widths` is set.
    buffered_rows: Vec<Vec<String>>,
    buffered_bytes: usize,
    widths: Option<Vec<usize>>,
}

impl Plugin for Table {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self { is_numeric: Vec::new(), buffered_rows: Vec::new(), buffered_bytes: 0, widths: None })
    }
}

/// `text` on one line, with every character that a terminal would act on escaped.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}

fn is_numeric(ty: &Type) -> bool {
    match ty.kind {
        Kind::Optional => is_numeric(&ty.children[0]),
        kind => matches!(kind, Kind::I32 | Kind::I64 | Kind::F32 | Kind::F64 | Kind::Decimal),
    }
}

impl Table {
    fn format_row(&self, cells: &[String], widths: &[usize], text: &mut String) {
        for (index, (cell, width)) in cells.iter().zip(widths).enumerate() {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            let separator = if index == 0 { "" } else { "  " };
            match self.is_numeric[index] {
                true => text.extend([separator, &padding, cell]),
                false if index + 1 == cells.len() => text.extend([separator, cell]),
                false => text.extend([separator, cell, &padding]),
            }
        }
        text.push('\n');
    }

    fn flush_buffered_rows(&mut self, text: &mut String) {
        let mut rows = std::mem::take(&mut self.buffered_rows);
        let measure =
            |index: usize| rows.iter().map(|row| row[index].width()).filter(|width| *width <= MAX_WIDTH).max();
        let widths: Vec<_> = (0..self.is_numeric.len()).map(|index| measure(index).unwrap_or(0)).collect();
        rows.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
        rows.iter().for_each(|row| self.format_row(row, &widths, text));
        self.widths = Some(widths);
    }
}

impl BatchOutputFormat for Table {
    fn cutting(&self) -> Cutting {
        Cutting::Never
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        let columns = input.columns();
        self.is_numeric = columns.iter().map(is_numeric).collect();
        self.buffered_rows = vec![columns.iter().map(|column| escape_controls(&column.name)).collect()];
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        let mut text = String::new();
        for row_index in 0..batch.rows() {
            let format_cell = |column: &batch::Column<'_>| match column.get(row_index) {
                Value::Null => "NULL".to_owned(),
                value => escape_controls(&value.to_string()),
            };
            let cells: Vec<_> = columns.iter().map(format_cell).collect();
            if let Some(widths) = &self.widths {
                self.format_row(&cells, widths, &mut text);
                continue;
            }
            self.buffered_bytes += cells.iter().map(|cell| cell.len() + 1).sum::<usize>();
            self.buffered_rows.push(cells);
            if self.buffered_rows.len() > MEASURED_ROWS || self.buffered_bytes > MEASURED_BYTES {
                self.flush_buffered_rows(&mut text);
            }
        }
        batch::write(text.as_bytes());
        Ok(())
    }

    fn end(&mut self, _: &[Block]) -> Result {
        let mut text = String::new();
        if self.widths.is_none() {
            self.flush_buffered_rows(&mut text);
        }
        batch::write(text.as_bytes());
        Ok(())
    }
}

export!(Table: BatchOutputFormat);
