//! Sorts a window's rows into good and bad, and emits the good.

use crate::Csv;
use crate::columns::{ColumnReader, Fields};
use crate::dialect;
use crate::grid::Grid;
use crate::head::{Head, TITLE_HINT};
use crate::scan::Scan;
use millrace::codecs::Encoding;
use millrace::prelude::*;
use simdutf8::basic::from_utf8;
use std::collections::BTreeMap;
use std::ops::Range;
use table_input::{Request, RowWriter};
use text_table::Window;

pub const AFTER_QUOTE: &str = "text follows a closing quote; a quote inside a quoted field must be doubled, \
    or if quotes are ordinary characters here, set `quote = \"\"`";
const EMPTY_ROW: &str = "all its fields are empty; set `empty-rows` to \"skip\" if it is a spreadsheet's blank row, \
    or to \"keep\" if it is data";

const SPLIT_IN_QUOTES: &str = "a quoted field crosses the end of a split; either a quote in this row is not closed, \
    or the field holds many lines that look like rows, in which case set `quote = '\"'` to find splits by a full scan";

/// What a row of nothing but separators is. Spreadsheets write one for a blank row, and databases for nulls.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyRows {
    /// A bad record.
    Reject,
    /// No row.
    Skip,
    /// A row like any other.
    Keep,
}

pub fn open_quote() -> Error {
    Error::new("the file ends inside a quoted field; it is cut short, or a quote in this row is not closed")
}

/// Reads the rows of one split.
pub struct Rows<'a> {
    csv: &'a Csv,
    head: &'a Head,
    encoding: &'a Encoding,
    empty_rows: EmptyRows,
    scan: Scan,
    grid: Grid,
    /// Where each row that is still good starts.
    good: Vec<u32>,
    /// Where the others are, with their numbers of fields.
    odd: Vec<(Range<usize>, usize)>,
    bad: Vec<(u32, String)>,
    /// Where each good row's next field starts.
    cursors: Vec<u32>,
    /// The columns' numbers, in the order of their fields.
    order: Vec<usize>,
    offsets: Vec<u64>,
    columns: Vec<ColumnReader<'a>>,
}

impl<'a> Rows<'a> {
    pub fn new(
        csv: &'a Csv,
        head: &'a Head,
        request: &Request,
        row_type: &'a Type,
        encoding: &'a Encoding,
    ) -> Result<Self> {
        let positions: BTreeMap<_, _> = head.names.iter().zip(0..).collect();
        let make_reader = |ty: &'a Type| {
            let Some(position) = positions.get(&ty.name) else {
                return Err(table_input::report_type_mismatch(ty, None));
            };
            Ok(ColumnReader::new(ty, *position, request.is_query() && request.get_declared_type(&ty.name).is_none()))
        };
        let columns: Vec<_> = row_type.children.iter().map(make_reader).collect::<Result<_>>()?;
        let mut order = Vec::from_iter(0..columns.len());
        order.sort_by_key(|index| columns[*index].position);
        let (scan, good, odd, bad, cursors, offsets) = Default::default();
        let empty_rows = csv.empty_rows.unwrap_or(if request.is_query() { EmptyRows::Keep } else { EmptyRows::Reject });
        Ok(Self {
            csv,
            head,
            encoding,
            empty_rows,
            scan,
            grid: Grid::default(),
            good,
            odd,
            bad,
            cursors,
            order,
            offsets,
            columns,
        })
    }

    /// Emits or rejects the window's whole rows, and returns the offset after them.
    pub fn emit(&mut self, window: &Window<'_>, is_last_split: bool, out: &mut RowWriter<'_>) -> Result<u64> {
        let whole = self.scan.find_masks(self.head.dialect, window.text, window.last);
        let text = &window.text[..whole];
        let is_valid_utf8 = from_utf8(text).is_ok();
        let is_plain = is_valid_utf8 && self.scan.flaws.is_empty() && self.head.names.len() == self.head.width;
        let is_grid = is_plain && self.grid.index_rows(&self.scan, text, self.head.width, &mut self.good);
        if !is_grid || self.scan.multiline {
            self.scan.list_lines();
        }
        if !is_grid {
            self.count_fields(text);
            self.judge_odd_rows(text);
        }
        if !is_plain {
            self.check_good_rows(text, is_valid_utf8);
        }
        if self.scan.multiline && !self.csv.is_quote_explicit {
            for (row, _) in self.scan.rows() {
                dialect::check_stray_quotes(self.head.dialect, &text[row.clone()], self.head.width)
                    .map_err(|reason| reason.at(window.offset(row.start)))?;
            }
        }
        self.fill_columns(window, text, is_grid)?;
        self.reject_bad_rows(window, out);
        window.offsets(&self.good, &mut self.offsets);
        out.emit_columns(
            self.columns.iter().map(|column| column.column(text)).collect(),
            self.good.len(),
            &self.offsets,
        );
        if window.last && whole < window.text.len() {
            let reason = if is_last_split { open_quote() } else { Error::new(SPLIT_IN_QUOTES) };
            return Err(reason.at(window.offset(whole)));
        }
        Ok(window.offset(whole))
    }

    /// Rejects each bad row, and each further line of one that may be a row in its own right. An unclosed quote
    /// joins any number of rows, and `bad-records` must count them all.
    fn reject_bad_rows(&mut self, window: &Window<'_>, out: &mut RowWriter<'_>) {
        if self.bad.is_empty() {
            return;
        }
        self.scan.list_lines();
        self.bad.sort_by_key(|(start, _)| *start);
        self.bad.dedup_by_key(|(start, _)| *start);
        for (start, reason) in self.bad.drain(..) {
            let row_offset = window.offset(start as usize);
            out.reject(row_offset, reason);
            let row_ends = self.scan.lines.as_slice();
            let row = start as usize..row_ends[row_ends.partition_point(|end| *end < start)] as usize;
            let is_malformed = has_flaw(&self.scan, &row) || self.scan.fields(row.clone()).count() != self.head.width;
            for (index, line) in dialect::split_lines(&window.text[row.clone()]).skip(1) {
                if is_malformed || dialect::count_unquoted_fields(self.head.dialect, line) == self.head.width {
                    let reason = format_args!(
                        "it is inside a quoted field of the bad row at byte {row_offset}; a quote there may not be closed"
                    );
                    out.reject(window.offset(row.start + index), reason);
                }
            }
        }
    }

    #[inline(never)]
    fn count_fields(&mut self, text: &[u8]) {
        let (width, mut count) = (self.head.width, 0);
        let shortest = if self.empty_rows == EmptyRows::Keep { width - 1 } else { width }.max(1);
        self.good.resize(self.scan.lines.as_slice().len(), 0);
        let good = &mut self.good[..];
        for (row, fields) in self.scan.rows() {
            let blank = || row.is_empty() && (width > 1 || text[..=row.end].ends_with(b"\r\n"));
            if fields == width && row.end - row.start >= shortest {
                (good[count], count) = (row.start as u32, count + 1);
            } else if blank() {
                continue;
            } else if row.is_empty() && self.empty_rows == EmptyRows::Keep {
                (good[count], count) = (row.start as u32, count + 1);
            } else {
                self.odd.push((row, fields));
            }
        }
        self.good.truncate(count);
    }

    fn judge_odd_rows(&mut self, text: &[u8]) {
        let width = self.head.width;
        for (range, fields) in self.odd.drain(..) {
            let blank = fields == 1 && width > 1 && text[range.clone()].trim_ascii().is_empty();
            let empty = range.len() < fields;
            let reason = match self.empty_rows {
                _ if blank => continue,
                EmptyRows::Skip if empty => continue,
                EmptyRows::Reject if empty => EMPTY_ROW.into(),
                _ if has_flaw(&self.scan, &range) => AFTER_QUOTE.into(),
                _ if fields < width => format!("it has {fields} of the first row's {width} fields"),
                _ => format!(
                    "it has {fields} fields, and the first row has {width}; a field with `{}` in it needs quotes, or {TITLE_HINT}",
                    self.head.dialect.separator.escape_ascii()
                ),
            };
            self.bad.push((range.start as u32, reason));
        }
    }

    /// Moves to `bad` the rows that have invalid text, a misplaced quote or a value in an unnamed column.
    fn check_good_rows(&mut self, text: &[u8], is_valid_utf8: bool) {
        let named = self.head.names.len();
        let width = self.head.width;
        self.good.retain(|&row| {
            let range = row as usize..self.scan.end_of(row as usize, width as u32 - 1);
            let reason = if !is_valid_utf8 && from_utf8(&text[range.clone()]).is_err() {
                format!("it is not valid {}; set `encoding`, such as \"windows-1252\"", self.encoding.name())
            } else if has_flaw(&self.scan, &range) {
                AFTER_QUOTE.into()
            } else if let Some(at) = self.scan.fields(range).skip(named).position(|field| !field.is_empty()) {
                format!("field {} has a value, and no name in the header; set `names`, or {TITLE_HINT}", named + at + 1)
            } else {
                return true;
            };
            self.bad.push((row, reason));
            false
        });
    }

    /// Goes round again without any rows whose values do not parse.
    fn fill_columns(&mut self, window: &Window<'_>, text: &[u8], mut is_grid: bool) -> Result {
        loop {
            let (known, dialect, null) = (self.bad.len(), self.head.dialect, self.csv.get_null_text());
            let fields = Fields { text, scan: &self.scan, rows: &self.good, dialect, null };
            if !is_grid {
                self.cursors.clone_from(&self.good);
            }
            let mut passed = 0;
            for at in &self.order {
                let column = &mut self.columns[*at];
                if is_grid {
                    self.grid.find_fields(column.position, &self.good, &mut column.spans);
                } else {
                    fields.skip(column.position - passed, &mut self.cursors);
                    fields.take_spans(&mut self.cursors, &mut column.spans);
                }
                let bad_count = self.bad.len();
                column.fill(&fields, &mut self.bad);
                if let Some((start, reason)) = self.bad.get(bad_count).filter(|_| column.is_inferred) {
                    let reason = format_args!("{reason}; {}", text_table::SAMPLE_HINT);
                    return Err(Error::new(reason).at(window.offset(*start as usize)));
                }
                passed = column.position + 1;
            }
            let failed = &mut self.bad[known..];
            if failed.is_empty() {
                return Ok(());
            }
            is_grid = false;
            failed.sort_by_key(|(row, _)| *row);
            self.good.retain(|row| failed.binary_search_by_key(row, |(row, _)| *row).is_err());
        }
    }
}

fn has_flaw(scan: &Scan, range: &Range<usize>) -> bool {
    let later = &scan.flaws[scan.flaws.partition_point(|flaw| (*flaw as usize) < range.start)..];
    later.first().is_some_and(|flaw| (*flaw as usize) < range.end)
}
