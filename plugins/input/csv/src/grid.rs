//! The fast path for a window in which every row has the table's number of fields.

use crate::scan::Scan;
use millrace::batch::{Span, span};
use millrace::scan::Positions;

/// The ends of all fields of a window, so that a column is every `stride`th of them.
#[derive(Default)]
pub struct Grid {
    field_ends: Positions,
    /// The entries for each row: one for each field, and with CRLF one more for the LF.
    stride: usize,
}

impl Grid {
    /// Replaces `row_starts` with those of `text`, the whole rows of `scan`. False unless each has `width` fields,
    /// some text, and the same line end.
    #[inline(never)]
    pub fn index_rows(&mut self, scan: &Scan, text: &[u8], width: usize, row_starts: &mut Vec<u32>) -> bool {
        let is_crlf = text.ends_with(b"\r\n");
        let line_end_count = scan.list_field_ends(&mut self.field_ends);
        let row_count = line_end_count >> u32::from(is_crlf);
        self.stride = width + usize::from(is_crlf);
        let field_ends = self.field_ends.as_slice();
        let Some(field_ends) = field_ends.get(..row_count * self.stride) else { return false };
        if line_end_count != row_count << u32::from(is_crlf)
            || field_ends.last().map(|end| *end as usize + 1) != Some(text.len())
        {
            return false;
        }
        row_starts.resize(row_count, 0);
        let mut next_start = 0;
        // There are as many line ends as rows need, so if each row has its own, no other is inside a row.
        field_ends.chunks_exact(self.stride).zip(row_starts).all(|(row, start)| {
            let end = row[width - 1] as usize;
            *start = std::mem::replace(&mut next_start, end as u32 + 1 + u32::from(is_crlf));
            let has_line_end = match is_crlf {
                true => text.get(end..).and_then(<[u8]>::first_chunk) == Some(b"\r\n"),
                false => text.get(end) == Some(&b'\n'),
            };
            has_line_end && end >= *start as usize + width
        })
    }

    /// Replaces `spans` with the field at `position` of each row, quotes included.
    #[inline(never)]
    pub fn find_fields(&self, position: usize, row_starts: &[u32], spans: &mut Vec<Span>) {
        spans.resize(row_starts.len(), Span::default());
        let rows = self.field_ends.as_slice().chunks_exact(self.stride).zip(spans);
        match position.checked_sub(1) {
            None => {
                rows.zip(row_starts).for_each(|((row, field), start)| *field = span(*start as usize, row[0] as usize))
            }
            Some(previous) => {
                rows.for_each(|(row, field)| *field = span(row[previous] as usize + 1, row[position] as usize))
            }
        }
    }
}
