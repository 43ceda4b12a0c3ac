//! Finds where rows start, without parsing more of the file than it takes to be sure.
//!
//! Whether a line end is inside quotes depends on all that came before it, with one exception: a quote
//! between two other characters, the first of which is no separator, space or line end, either closes a field
//! or is ordinary, and either way leaves the text outside quotes. So in a file that uses quotes, the
//! search jumps to each cut and goes on from the next such quote. Where there is none, it reads on from
//! the last place it knew, and text without quotes needs only a search for one byte.
//!
//! That would read all of a large file that has no quotes, so there a cut is assumed to be outside quotes if the
//! text around it has none and consists of well-formed rows. The task that ends at the cut verifies the
//! assumption: it starts outside quotes, and fails if it ends inside them.

use crate::head::Head;
use crate::scan::{Dialect, Scan, after_line_end};
use memchr::{memchr, memchr_iter, memchr2, memrchr2};
use millrace::codecs::Encoding;
use millrace::{Result, Split};
use text_table::Windows;

/// A smaller file is scanned in about ten milliseconds.
const MIN_SPECULATION_FILE_BYTES: u64 = 64 << 20;
/// How much text on each side of a cut must be unquoted rows.
const SPECULATION_MARGIN_BYTES: u64 = 16 << 10;

/// Row starts about `split_size` apart.
pub fn list(whole: &Split, file: &Windows<'_>, head: &Head, split_size: u64, may_speculate: bool) -> Result<Vec<u64>> {
    let size = whole.files[0].size.unwrap_or(0);
    let may_speculate = may_speculate && size >= MIN_SPECULATION_FILE_BYTES;
    let is_likely_unquoted = |cut: u64| may_speculate && is_among_unquoted_rows(whole, head, cut);
    let (mut starts, mut scan, dialect) = (Vec::new(), Scan::default(), head.dialect);
    let (mut cut, mut tried) = (split_size.max(head.end), 0);
    // As in FileInputFormat, the last split may be a tenth larger.
    let worthwhile = |cut: u64| cut + split_size / 10 < size;
    if !worthwhile(cut) {
        return Ok(starts);
    }
    file.read(head.end..size, |window| {
        let text = window.text;
        let has_quotes = dialect.quote.is_some_and(|quote| memchr(quote, text).is_some());
        let whole = match has_quotes {
            true => scan.run(dialect, text, false),
            false => memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map_or(0, |end| end + 1),
        };
        let next = window.offset(whole);
        let mut from = 0;
        while cut < next && from < whole && worthwhile(cut) {
            let end = if has_quotes {
                let lines = scan.lines.as_slice();
                lines[lines.partition_point(|end| window.offset(*end as usize + 1) <= cut).min(lines.len() - 1)]
                    as usize
            } else {
                if file.encoding == Encoding::Utf8 {
                    from = from.max(cut.saturating_sub(window.offset(0)) as usize);
                }
                from + memchr2(b'\n', b'\r', &text[from..]).unwrap_or(0)
            };
            from = after_line_end(text, end);
            let start = window.offset(from);
            if cut < start && start < size {
                starts.push(start);
                cut = start + split_size - 1;
            } else if start >= size {
                return Ok(None);
            }
        }
        if !worthwhile(cut) {
            return Ok(None);
        }
        let may_jump = has_quotes || dialect.quote.is_none() || may_speculate;
        if may_jump && file.encoding == Encoding::Utf8 && cut > next.max(tried) {
            tried = cut;
            if !has_quotes && is_likely_unquoted(cut) {
                return Ok(Some(cut));
            }
            return Ok(Some(outside_quotes(file, dialect, cut)?.unwrap_or(next)));
        }
        Ok(Some(next))
    })?;
    Ok(starts)
}

/// Whether the text around `cut` has no quotes, and has several lines that all have the table's number of fields.
fn is_among_unquoted_rows(whole: &Split, head: &Head, cut: u64) -> bool {
    let text = whole.read_at(0, cut.saturating_sub(SPECULATION_MARGIN_BYTES), 2 * SPECULATION_MARGIN_BYTES as usize);
    let mut scan = Scan::default();
    scan.run(head.dialect, &text, false);
    head.width > 1
        && head.dialect.quote.is_none_or(|quote| memchr(quote, &text).is_none())
        && scan.lines.as_slice().len() > 2
        && scan.rows().skip(1).all(|(row, field_count)| field_count == head.width || row.is_empty())
}

/// A place soon after `cut` that is outside quotes and is not a quote, whatever came before.
fn outside_quotes(file: &Windows<'_>, dialect: Dialect, cut: u64) -> Result<Option<u64>> {
    let Some(quote) = dialect.quote else { return Ok(Some(cut)) };
    let mut found = None;
    file.read(cut..u64::MAX, |window| {
        let text = window.text;
        let leaves_outside = |at: &usize| {
            *at > 0
                && ![quote, dialect.separator, b' ', b'\r', b'\n'].contains(&text[at - 1])
                && text.get(at + 1).is_some_and(|next| *next != quote && *next != b' ')
        };
        found = memchr_iter(quote, text).find(leaves_outside).map(|at| window.offset(at + 1));
        Ok(None)
    })?;
    Ok(found)
}
