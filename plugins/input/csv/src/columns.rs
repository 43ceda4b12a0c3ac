//! Turns one field of each row into a column.

use crate::scan::{Dialect, Scan};
use millrace::batch::{Builder, Column, Span, span, span_range};
use millrace::{Kind, Type};

/// A window's good rows.
pub struct Fields<'a> {
    pub text: &'a [u8],
    pub scan: &'a Scan,
    /// Where each starts.
    pub rows: &'a [u32],
    pub dialect: Dialect,
    pub null: &'a [u8],
}

impl Fields<'_> {
    /// Moves each row's cursor past some fields.
    #[inline(never)]
    pub fn skip(&self, count: usize, cursors: &mut [u32]) {
        if let Some(more) = (count as u32).checked_sub(1) {
            cursors.iter_mut().for_each(|at| *at = self.scan.end_of(*at as usize, more) as u32 + 1);
        }
    }

    /// Replaces `spans` with the field at each row's cursor, quotes included, and moves the cursors past it.
    #[inline(never)]
    pub fn take_spans(&self, cursors: &mut [u32], spans: &mut Vec<Span>) {
        spans.clear();
        spans.extend(cursors.iter_mut().map(|cursor| {
            let end = self.scan.end_of(*cursor as usize, 0);
            span(std::mem::replace(cursor, end as u32 + 1) as usize, end)
        }));
    }

    /// Shrinks each of `spans` that is quoted to what is between its quotes.
    #[inline(never)]
    fn strip_quotes(&self, spans: &mut [Span]) {
        for field in spans {
            let range = span_range(*field);
            let content = if self.scan.padded {
                self.dialect.strip_quotes(self.text, range)
            } else {
                let quote_length = usize::from(self.text.get(range.start) == self.dialect.quote.as_ref());
                range.start + quote_length..range.end - quote_length
            };
            *field = span(content.start, content.end);
        }
    }
}

/// Reads one column. Text stays in the window, unless it has doubled quotes to undo.
pub struct ColumnReader<'a> {
    ty: &'a Type,
    /// `ty` without its optional.
    value_type: &'a Type,
    /// Which of a row's fields it is.
    pub position: usize,
    /// Whether `ty` comes from a sample, so that it must not change any value.
    pub is_inferred: bool,
    /// Each row's field. The caller sets them before `fill`, which strips their quotes.
    pub spans: Vec<Span>,
    /// One flag for each row, if `ty` is optional.
    present: Vec<u8>,
    storage: Storage,
    values: Vec<u8>,
    skipped_rows: Vec<u32>,
    builder: Builder,
}

/// Which field of a [`ColumnReader`] holds the values of the last window.
#[derive(Clone, Copy)]
enum Storage {
    Spans,
    Values,
    Builder,
}

impl<'a> ColumnReader<'a> {
    pub fn new(ty: &'a Type, position: usize, is_inferred: bool) -> Self {
        let value_type = table::strip_optional(ty);
        let (spans, present, values, skipped_rows) = Default::default();
        let builder = Builder::new(value_type);
        Self {
            ty,
            value_type,
            position,
            is_inferred,
            spans,
            present,
            storage: Storage::Spans,
            values,
            skipped_rows,
            builder,
        }
    }

    /// What the last `fill` found in `text`.
    pub fn column<'b>(&'b self, text: &'b [u8]) -> Column<'b> {
        let values = match self.storage {
            Storage::Spans => Column::flat(self.value_type, self.spans.as_flattened(), text),
            Storage::Values => Column::flat(self.value_type, &self.values, &[]),
            Storage::Builder => self.builder.column(),
        };
        match self.ty.kind {
            Kind::Optional => Column { children: vec![values], ..Column::flat(self.ty, &self.present, &[]) },
            _ => values,
        }
    }

    /// Reads the fields in `spans`. Adds to `bad` those that are not of its type.
    pub fn fill(&mut self, fields: &Fields<'_>, bad: &mut Vec<(u32, String)>) {
        if fields.scan.quoted {
            fields.strip_quotes(&mut self.spans);
        }
        if self.ty.kind == Kind::Optional {
            self.find_present(fields);
        }
        let quote = fields.dialect.quote.unwrap_or_default();
        let has_quote = |span: &Span| millrace::scan::first_of(quote, fields.text, span_range(*span)).is_some();
        self.storage = match self.value_type.kind {
            Kind::Text if !(fields.scan.escaped && self.spans.iter().any(has_quote)) => Storage::Spans,
            Kind::Text | Kind::Bytes | Kind::Null | Kind::Optional => Storage::Builder,
            _ => Storage::Values,
        };
        self.builder.truncate(0);
        match self.storage {
            Storage::Spans => {}
            Storage::Builder => (0..self.spans.len()).for_each(|row| self.parse_row(fields, row, bad)),
            Storage::Values => self.parse_values(fields, bad),
        }
    }

    /// Sets `present`, and empties the spans of absent values. Quotes make any text a value.
    #[inline(never)]
    fn find_present(&mut self, fields: &Fields<'_>) {
        let keeps_quoted = fields.scan.quoted && self.value_type.kind.has_heap();
        // No early exit, so that the loop vectorises.
        let has_empty = || {
            self.spans.iter().fold(0, |found, span| {
                let bounds = u64::from_le_bytes(*span);
                found | ((bounds ^ bounds >> 32) & 0xffff_ffff).wrapping_sub(1)
            }) >> 63
                != 0
        };
        self.present.clear();
        if fields.null.is_empty() && !has_empty() {
            return self.present.resize(self.spans.len(), 1);
        }
        self.present.extend(self.spans.iter_mut().map(|field| {
            let content = span_range(*field);
            let is_null = content.is_empty() || fields.text[content.clone()] == *fields.null;
            let is_present = !is_null || keeps_quoted && fields.dialect.is_quoted(fields.text, &content);
            if !is_present {
                *field = Span::default();
            }
            u8::from(is_present)
        }));
    }

    fn parse_values(&mut self, fields: &Fields<'_>, bad: &mut Vec<(u32, String)>) {
        let mut skipped_rows = std::mem::take(&mut self.skipped_rows);
        table::parse_column(fields.text, &self.spans, self.value_type, &mut self.values, &mut skipped_rows);
        skipped_rows.iter().for_each(|row| self.parse_row(fields, *row as usize, bad));
        let width = self.value_type.kind.width();
        for (row, value) in skipped_rows.iter().zip(self.builder.column().values.chunks(width)) {
            self.values[*row as usize * width..].iter_mut().zip(value).for_each(|(to, from)| *to = *from);
        }
        self.skipped_rows = skipped_rows;
    }

    /// Adds one value to `builder`: that of `row`, or a default if it is absent or does not parse.
    fn parse_row(&mut self, fields: &Fields<'_>, row: usize, bad: &mut Vec<(u32, String)>) {
        if self.present.get(row) == Some(&0) {
            return self.builder.push_default();
        }
        let text = fields.dialect.unescape(fields.text, span_range(self.spans[row]));
        let parse = if self.is_inferred { table::parse_inferred_into } else { table::parse_into };
        if let Err(reason) = parse(&text, &mut self.builder) {
            bad.push((fields.rows[row], format!("column `{}`: {reason}", self.ty.name)));
            self.builder.push_default();
        }
    }
}
