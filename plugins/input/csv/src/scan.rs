//! Finds the ends of fields and rows, 64 bytes at a time.
//!
//! A quote opens a field only at the field's start or after spaces there, and is otherwise ordinary. Inside,
//! two quotes stand for one. CR and LF each end a row, so a CRLF has an empty one in its middle.

use memchr::memchr;
use millrace::scan::{Positions, mask};
use std::borrow::Cow;
use std::ops::Range;

/// The characters that give a file its shape.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
}

impl Dialect {
    /// The range of `text` that a well-formed `field` has between its quotes, or else all of the field.
    pub fn strip_quotes(self, text: &[u8], field: Range<usize>) -> Range<usize> {
        let is_content = |byte: &u8| *byte != b' ';
        let bytes = &text[field.clone()];
        match (bytes.iter().position(is_content), bytes.iter().rposition(is_content)) {
            (Some(first), Some(last)) if first < last && Some(bytes[first]) == self.quote => {
                field.start + first + 1..field.start + last
            }
            _ => field,
        }
    }

    /// Whether `content`, a result of `strip_quotes`, was quoted. Any other follows a separator or a line end.
    #[inline(always)]
    pub fn is_quoted(self, text: &[u8], content: &Range<usize>) -> bool {
        content.start > 0 && Some(text[content.start - 1]) == self.quote
    }

    /// The value of `content`, a result of `strip_quotes`, with each doubled quote made single.
    pub fn unescape(self, text: &[u8], content: Range<usize>) -> Cow<'_, [u8]> {
        let bytes = &text[content.clone()];
        let Some(quote) = self.quote.filter(|quote| self.is_quoted(text, &content) && bytes.contains(quote)) else {
            return bytes.into();
        };
        let mut is_first_of_pair = false;
        let is_kept = |byte: &u8| {
            is_first_of_pair = *byte == quote && !is_first_of_pair;
            !is_first_of_pair
        };
        bytes.iter().copied().filter(is_kept).collect()
    }

    /// Whether `bytes` has only spaces before a separator, a line end or its own end.
    fn reaches_field_boundary<'a>(self, mut bytes: impl Iterator<Item = &'a u8>) -> bool {
        bytes.find(|byte| **byte != b' ').is_none_or(|byte| [self.separator, b'\r', b'\n'].contains(byte))
    }
}

/// Where the next row starts, after the line end at `at`.
pub fn after_line_end(text: &[u8], at: usize) -> usize {
    text.len().min(at + 1 + usize::from(text[at..].starts_with(b"\r\n")))
}

/// The shape of some text that starts where a row does.
#[derive(Default)]
pub struct Scan {
    /// A bit for each byte that ends a field, and a word of padding.
    ends: Vec<[u8; 8]>,
    /// How many fields end before each word of those.
    counts: Vec<u32>,
    /// A bit for each byte that ends a row.
    line_ends: Vec<u64>,
    /// The end of each row.
    pub lines: Positions,
    /// Where something other than a field's end follows a closing quote.
    pub flaws: Vec<u32>,
    /// Whether any field is quoted, and whether any has a doubled quote.
    pub quoted: bool,
    pub escaped: bool,
    /// Whether any quoted field has spaces around its quotes, and whether any holds a line end.
    pub padded: bool,
    pub multiline: bool,
    /// All ones while in a quoted field.
    inside: u64,
    /// 1 if the last byte closed a field's quotes.
    closed: u64,
}

impl Scan {
    /// Scans `text`, which ends a row if it is the `last`. Returns the length of its whole rows.
    pub fn run(&mut self, dialect: Dialect, text: &[u8], last: bool) -> usize {
        let whole_length = self.find_masks(dialect, text, last);
        self.list_lines();
        whole_length
    }

    /// As `run`, but `lines` and `rows` are not valid until `list_lines` is called.
    pub fn find_masks(&mut self, dialect: Dialect, text: &[u8], last: bool) -> usize {
        // The LF of a CRLF may be yet to come.
        let text = text.strip_suffix(b"\r").filter(|_| !last).unwrap_or(text);
        self.ends.resize(text.len() / 64 + 2, [0; 8]);
        self.line_ends.resize(text.len() / 64 + 1, 0);
        self.flaws.clear();
        (self.quoted, self.escaped, self.inside, self.closed) = (false, false, 0, 0);
        self.padded = false;
        self.multiline = false;

        let (blocks, tail) = text.as_chunks();
        let after_end = self.blocks(dialect, text, blocks, 0, 1);
        let mut padded = [b'\n'; 64];
        padded[..tail.len()].copy_from_slice(tail);
        let unended = last && !matches!(text.last(), None | Some(b'\r' | b'\n'));
        let valid = ((1 << tail.len()) - 1) | u64::from(unended) << tail.len();
        self.blocks(dialect, text, &[padded], blocks.len(), after_end);
        self.line_ends[blocks.len()] &= valid;
        let last_block = self.line_ends.iter().rposition(|ends| *ends != 0);
        last_block.map_or(0, |block| text.len().min(block * 64 + 64 - self.line_ends[block].leading_zeros() as usize))
    }

    /// Replaces `field_ends` with the end of every field, and maybe some past the last whole row. Returns the
    /// number of line ends.
    #[inline(never)]
    pub fn list_field_ends(&self, field_ends: &mut Positions) -> usize {
        let mut positions = std::mem::take(field_ends);
        positions.clear();
        let mut line_end_count = 0;
        for (index, (ends, line_ends)) in self.ends.iter().zip(&self.line_ends).enumerate() {
            positions.push_mask::<4>(index * 64, u64::from_le_bytes(*ends));
            line_end_count += line_ends.count_ones() as usize;
        }
        *field_ends = positions;
        line_end_count
    }

    /// The end of the field that comes `skipped` fields after the one at `start`, in a whole row.
    #[inline(always)]
    pub fn end_of(&self, mut start: usize, mut skipped: u32) -> usize {
        loop {
            let word = self.ends.as_flattened()[start / 8..].first_chunk().copied().unwrap_or([0xff; 8]);
            let mut ends = u64::from_le_bytes(word) >> (start % 8);
            if ends.count_ones() > skipped {
                (0..skipped).for_each(|_| ends &= ends - 1);
                return start + ends.trailing_zeros() as usize;
            }
            (start, skipped) = (start / 8 * 8 + 64, skipped - ends.count_ones());
        }
    }

    /// Where a row's fields are, with their quotes.
    pub fn fields(&self, row: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let from = move |start: usize| (start <= row.end).then(|| start..self.end_of(start, 0));
        std::iter::successors(from(row.start), move |field| from(field.end + 1))
    }

    /// Where each row is, and how many fields it has.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let (mut start, mut before) = (0, 0);
        self.lines.as_slice().iter().map(move |end| {
            let end = *end as usize;
            let through = u64::from_le_bytes(self.ends[end / 64]) << (63 - end % 64);
            let count = self.counts[end / 64] + through.count_ones();
            let fields = count - std::mem::replace(&mut before, count);
            (std::mem::replace(&mut start, end + 1)..end, fields as usize)
        })
    }

    /// `after_end` is 1 if the byte before the blocks ended a field; the result says that of their last.
    #[inline(never)]
    fn blocks(&mut self, dialect: Dialect, text: &[u8], blocks: &[[u8; 64]], first: usize, mut after_end: u64) -> u64 {
        let (mut all_ends, mut all_lines) = (std::mem::take(&mut self.ends), std::mem::take(&mut self.line_ends));
        let masks = all_ends[first..].iter_mut().zip(&mut all_lines[first..]);
        find_separators(dialect.separator, blocks, masks);
        let matters = |quote: &u8| self.inside | self.closed != 0 || memchr(*quote, blocks.as_flattened()).is_some();
        if let Some(quote) = dialect.quote.filter(matters) {
            let masks = all_ends[first..].iter_mut().zip(&mut all_lines[first..]);
            for ((block, (ends, lines)), index) in blocks.iter().zip(masks).zip(first..) {
                let (quotes, mut outside) = (mask(block, |lanes| lanes.is(quote)), u64::from_le_bytes(*ends));
                if quotes | self.inside | self.closed != 0 {
                    outside &= !self.within_quotes(dialect, text, quotes, outside, after_end, index * 64);
                    self.multiline |= *lines & !outside != 0;
                    (*ends, *lines) = (outside.to_le_bytes(), *lines & outside);
                }
                after_end = outside >> 63;
            }
        } else if !blocks.is_empty() {
            after_end = u64::from_le_bytes(all_ends[first + blocks.len() - 1]) >> 63;
        }
        (self.ends, self.line_ends) = (all_ends, all_lines);
        after_end
    }

    #[inline(never)]
    pub fn list_lines(&mut self) {
        let (mut lines, mut count) = (std::mem::take(&mut self.lines), 0);
        lines.clear();
        self.counts.resize(self.line_ends.len(), 0);
        for (before, ends) in self.counts.iter_mut().zip(&self.ends) {
            (*before, count) = (count, count + u64::from_le_bytes(*ends).count_ones());
        }
        self.line_ends.iter().enumerate().for_each(|(index, ends)| lines.push_mask::<2>(index * 64, *ends));
        self.lines = lines;
    }

    /// Which of a block's bytes are inside quotes.
    #[inline(always)]
    fn within_quotes(
        &mut self,
        dialect: Dialect,
        text: &[u8],
        mut quotes: u64,
        ends: u64,
        after_end: u64,
        base: usize,
    ) -> u64 {
        let mut field_starts = ends << 1 | after_end;
        loop {
            let within = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |odd, shift| odd ^ odd << shift) ^ self.inside;
            let closing = quotes & !within;
            let after_closing = closing << 1 | self.closed;
            let stray = quotes & within & !(field_starts | after_closing);
            if stray != 0 {
                // Only the first is sure, since it changes what those after it are.
                let first_stray = stray.isolate_lowest_one();
                if dialect.reaches_field_boundary(text[..base + stray.trailing_zeros() as usize].iter().rev()) {
                    field_starts |= first_stray;
                    self.padded = true;
                } else {
                    quotes ^= first_stray;
                }
                continue;
            }
            let mut flaws = after_closing & !(ends | quotes);
            while flaws != 0 {
                let index = base + flaws.trailing_zeros() as usize;
                if dialect.reaches_field_boundary(text[index..].iter()) {
                    self.padded = true;
                } else {
                    self.flaws.push(index as u32);
                }
                flaws &= flaws - 1;
            }
            (self.quoted, self.escaped) = (true, self.escaped | (after_closing & quotes != 0));
            (self.inside, self.closed) = ((within as i64 >> 63) as u64, closing >> 63);
            return within;
        }
    }
}

/// Marks separators and line ends, whether or not they are in quotes.
#[inline(never)]
fn find_separators<'a>(
    separator: u8,
    blocks: &[[u8; 64]],
    masks: impl Iterator<Item = (&'a mut [u8; 8], &'a mut u64)>,
) {
    for (block, (ends, lines)) in blocks.iter().zip(masks) {
        *lines = mask(block, |lanes| lanes.is(b'\n') | lanes.is(b'\r'));
        *ends = (*lines | mask(block, |lanes| lanes.is(separator))).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use csv_core::ReadFieldResult;

    /// The offset after each field that is not a blank line.
    fn ends_by_csv_core(text: &[u8]) -> Vec<u32> {
        let (mut reader, mut at, mut ends) = (csv_core::Reader::new(), 0, Vec::new());
        while at < text.len() {
            let (result, used, _) = reader.read_field(&text[at..], &mut [0; 512]);
            at += used;
            ends.extend(matches!(result, ReadFieldResult::Field { .. }).then_some(at as u32 - 1));
        }
        ends
    }

    #[test]
    fn fields_end_where_csv_core_ends_them() {
        let (mut random, mut scan) = (fastrand::Rng::with_seed(7), Scan::default());
        for length in (0..300).cycle().take(20_000) {
            let text: Vec<u8> = (0..length).map(|_| b"aaa\"\",,\n"[random.usize(..8)]).collect();
            let whole = scan.run(Dialect { separator: b',', quote: Some(b'"') }, &text, false);
            let rows = scan.rows().filter(|(row, _)| !row.is_empty());
            let ends: Vec<u32> = rows.flat_map(|(row, _)| scan.fields(row)).map(|field| field.end as u32).collect();
            assert_eq!(ends, ends_by_csv_core(&text[..whole]), "{}", text.escape_ascii());
            assert!(scan.rows().all(|(row, fields)| scan.end_of(row.start, fields as u32 - 1) == row.end));
        }
    }
}
