//! Reading a split as lines, as Hadoop's LineRecordReader does.

use crate::batch::{Batch, Column, Span, span, span_range};
use crate::codecs::Encoding;
use crate::scan::Positions;
use crate::{File, RawText, Records, Result, Split, Splitting, bail, host, record_size};
use memchr::memmem;
use std::io::BufRead;

/// How a text file is cut into lines. Build a line-based [`InputFormat`](crate::InputFormat) on it:
/// it drops byte order marks, decodes, and gives each line to exactly one split.
#[derive(Clone, Debug)]
pub struct LineFormat {
    delimiter: Option<String>,
    encoding: Encoding,
}

/// Some of a split's lines, in UTF-8 and without their ends.
#[derive(Clone, Copy, Debug)]
pub struct Lines<'a> {
    /// What the spans point into.
    pub heap: &'a [u8],
    /// Each line.
    pub spans: &'a [Span],
    /// Each line's offset in the file.
    pub offsets: &'a [u64],
}

impl<'a> Lines<'a> {
    /// Emits the lines as `text` does, keyed by their offsets, without copying them.
    pub fn emit(self, out: &mut Records<(i64, RawText)>) {
        let types = out.types();
        let keys = Column::flat(&types.key, bytes_of(self.offsets), &[]);
        let values = Column::flat(&types.value, self.spans.as_flattened(), self.heap);
        out.emit_batch(&Batch { keys, values }, self.offsets);
    }

    /// Each line's offset and bytes.
    pub fn iter(self) -> impl Iterator<Item = (u64, &'a [u8])> {
        self.offsets.iter().zip(self.spans).map(move |(offset, span)| (*offset, &self.heap[span_range(*span)]))
    }
}

/// UTF-8 lines that end in LF, CR or CRLF.
impl Default for LineFormat {
    fn default() -> Self {
        Self { delimiter: None, encoding: Encoding::Utf8 }
    }
}

impl LineFormat {
    /// From the `delimiter` and `encoding` options of `text`.
    pub fn new(delimiter: Option<String>, encoding: Option<&str>) -> Result<Self> {
        let encoding = Encoding::new(encoding)?;
        if let Some(delimiter) = &delimiter
            && encoding.encode(delimiter)?.is_empty()
        {
            bail!("`delimiter` is empty; leave it out to end lines at LF, CR or CRLF");
        }
        Ok(Self { delimiter, encoding })
    }

    /// At any byte, except where a delimiter's bytes could be the tail of some other character.
    pub fn splitting(&self) -> Splitting {
        match (&self.delimiter, &self.encoding) {
            (Some(_), Encoding::Other(_)) => Splitting::ByFile,
            _ => Splitting::AnyByte,
        }
    }

    /// Calls `each` with the split's lines, many at a time. The first line is the first split's, and
    /// any other belongs to the split that holds the line end before it: the last character of an LF,
    /// CR or CRLF, or the first byte of a delimiter. A line that does not decode is a bad record.
    pub fn read(&self, split: &Split, each: impl FnMut(Lines<'_>) -> Result) -> Result {
        self.run(split, false, true, each)
    }

    /// As `read`, for a split that starts where a line does: it has the lines that start in it.
    pub fn read_aligned(&self, split: &Split, each: impl FnMut(Lines<'_>) -> Result) -> Result {
        self.run(split, true, true, each)
    }

    /// Calls `each` with the offset of every line of the split, without decoding any.
    pub fn offsets(&self, split: &Split, mut each: impl FnMut(u64)) -> Result {
        self.run(split, false, false, |lines| {
            lines.offsets.iter().copied().for_each(&mut each);
            Ok(())
        })
    }

    fn run(&self, split: &Split, aligned: bool, decode: bool, mut each: impl FnMut(Lines<'_>) -> Result) -> Result {
        let mut file = split.open(0);
        let detect_encoding = |head: &[u8]| match &self.delimiter {
            Some(delimiter) if delimiter.contains('\0') => self.encoding.read_byte_order_mark(head),
            _ => self.encoding.of_file(head),
        };
        let (encoding, mark) = match split.start {
            0 => detect_encoding(file.peek(Encoding::HEAD))?,
            _ => detect_encoding(&split.read_at(0, 0, Encoding::HEAD))?,
        };
        let delimiter = self.delimiter.as_deref().map(|text| encoding.encode(text)).transpose()?;
        let mut ends = LineEnds { encoding, delimiter, found: Positions::default() };
        let (mut spans, mut offsets) = (Vec::new(), Vec::new());
        let mut end = split.end;
        if aligned && end != u64::MAX {
            end -= ends.delimiter.as_ref().map_or(ends.encoding.unit(), Vec::len) as u64;
        }
        if split.start == 0 || aligned {
            file.go_to(split.start.max(mark as u64));
        } else if !ends.skip_to_first_line(&mut file, split.start.max(mark as u64), end) {
            return Ok(());
        }

        // `scanned` bytes of the current line have been searched already.
        let (mut scanned, mut wanted) = (0, 1);
        loop {
            let base = file.position();
            let bytes = file.peek(wanted);
            let at_end = bytes.len() < wanted;
            let mut last = None;
            spans.clear();
            offsets.clear();
            let owned = end.saturating_sub(base).min(u32::MAX.into()) as usize;
            let resume = ends.find(bytes, scanned, at_end, owned, &mut spans, &mut last);
            offsets.extend(spans.iter().map(|line| base + span_range(*line).start as u64));
            let (mut line, ours) = last.map_or((0, true), |last| (last.end, last.anchor < owned));
            if at_end && ours && line < bytes.len() {
                spans.push(span(line, bytes.len()));
                offsets.push(base + line as u64);
                line = bytes.len();
            }
            if let Some(first) = offsets.first_mut() {
                // As in Hadoop, the mark counts as part of the first line.
                *first = if *first == mark as u64 { 0 } else { *first };
                let lines = Lines { heap: &bytes[..line], spans: &spans, offsets: &offsets };
                if decode && ends.encoding != Encoding::Utf8 {
                    decoded(lines, &ends.encoding, &mut each)
                } else {
                    each(lines)
                }?;
            }
            if at_end || !ours {
                return Ok(());
            }
            (scanned, wanted) = (resume - line, bytes.len() - line + 1);
            record_size(scanned as u64).map_err(|error| error.at(base + line as u64))?;
            file.consume(line);
        }
    }
}

fn bytes_of(numbers: &[u64]) -> &[u8] {
    // SAFETY: a u64 has no padding, and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(numbers.as_ptr().cast(), size_of_val(numbers)) }
}

fn decoded(lines: Lines<'_>, encoding: &Encoding, each: &mut dyn FnMut(Lines<'_>) -> Result) -> Result {
    let (mut heap, mut spans, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
    for (offset, line) in lines.iter() {
        match encoding.decode(line) {
            Ok(text) => {
                spans.push(span(heap.len(), heap.len() + text.len()));
                offsets.push(offset);
                heap.extend_from_slice(&text);
            }
            Err(reason) => host::reject(offset, &reason.to_string()),
        }
    }
    each(Lines { heap: &heap, spans: &spans, offsets: &offsets })
}

/// Where a line end ends, and the byte of it whose split owns the next line.
#[derive(Clone, Copy)]
struct LineEnd {
    end: usize,
    anchor: usize,
}

struct LineEnds {
    encoding: Encoding,
    delimiter: Option<Vec<u8>>,
    found: Positions,
}

impl LineEnds {
    /// Adds the lines that end from `from` on, up to the first whose anchor is at or past `stop`, and keeps
    /// the last one's end. Returns where to go on from once there are more bytes. `bytes` starts at a character.
    #[inline(never)]
    fn find(
        &mut self,
        bytes: &[u8],
        from: usize,
        at_end: bool,
        stop: usize,
        lines: &mut Vec<Span>,
        last: &mut Option<LineEnd>,
    ) -> usize {
        let (unit, mut line) = (self.encoding.unit(), 0);
        if let Some(delimiter) = &self.delimiter {
            let (finder, mut next) = (memmem::Finder::new(delimiter), from);
            while let Some(start) = finder.find(&bytes[next..]).map(|at| next + at) {
                next = start + 1;
                if start.is_multiple_of(unit) && !self.inside_character(&bytes[line..], start - line) {
                    lines.push(span(line, start));
                    (line, next) = (start + delimiter.len(), start + delimiter.len());
                    if last.insert(LineEnd { end: line, anchor: start }).anchor >= stop {
                        break;
                    }
                }
            }
            return line.max(from).max((bytes.len() + 1).saturating_sub(delimiter.len()) / unit * unit);
        }

        let (low, whole) = (usize::from(self.encoding == Encoding::Utf16Be), bytes.len() / unit * unit);
        self.found.find::<2>(&bytes[..whole], from, |lanes| lanes.is(b'\n') | lanes.is(b'\r'));
        let found = self.found.as_slice();
        if unit == 1 && memchr::memchr(b'\r', &bytes[from..]).is_none() {
            let found = &found[..found.len().min(found.partition_point(|at| (*at as usize) < stop) + 1)];
            lines.extend(found.iter().map(|at| span(std::mem::replace(&mut line, *at as usize + 1), *at as usize)));
            *last = found.last().map(|at| LineEnd { end: line, anchor: *at as usize });
            return whole;
        }
        for at in found.iter().map(|at| *at as usize) {
            if at < line || unit == 2 && (at % 2 != low || bytes[at ^ 1] != 0) {
                continue;
            }
            let (start, mut end) = (at - low, at - low + unit);
            if bytes[at] == b'\r' {
                if end == whole && !at_end {
                    return start;
                }
                if end < whole && bytes[end + low] == b'\n' && (unit == 1 || bytes[end + 1 - low] == 0) {
                    end += unit;
                }
            }
            lines.push(span(std::mem::replace(&mut line, end), start));
            if last.insert(LineEnd { end, anchor: end - unit }).anchor >= stop {
                break;
            }
        }
        whole
    }

    /// In GBK or Shift_JIS, a byte such as `|` can be the second half of a character.
    fn inside_character(&self, line: &[u8], at: usize) -> bool {
        let decodes = |length: usize| line.get(..length).is_some_and(|text| self.encoding.decode(text).is_ok());
        matches!(self.encoding, Encoding::Other(_)) && !decodes(at) && (at + 1..at + 4).any(decodes)
    }

    /// Moves to the first line that the split owns, if it owns any.
    fn skip_to_first_line(&mut self, file: &mut File, start: u64, end: u64) -> bool {
        file.go_to(self.back_to_safety(start.next_multiple_of(self.encoding.unit() as u64)));
        let mut wanted = 1;
        while file.position() < end {
            let base = file.position();
            let bytes = file.peek(wanted);
            let (at_end, stop, mut last) = (bytes.len() < wanted, start.saturating_sub(base) as usize, None);
            let resume = self.find(bytes, 0, at_end, stop, &mut Vec::new(), &mut last);
            wanted = bytes.len() - resume + 1;
            match last.filter(|last| last.anchor >= stop) {
                Some(found) => {
                    file.consume(found.end);
                    return base + (found.anchor as u64) < end;
                }
                None if at_end => break,
                None => file.consume(resume),
            }
        }
        false
    }

    /// Where matches of a delimiter overlap, which of them count depends on what came before. A
    /// search gives the right ones if it starts at an offset that no match straddles.
    fn back_to_safety(&self, mut offset: u64) -> u64 {
        let Some(delimiter) = &self.delimiter else { return offset };
        let (unit, length) = (self.encoding.unit(), delimiter.len());
        loop {
            let base = offset.saturating_sub((4096 + 2 * length) as u64);
            let mut at = (offset - base) as usize;
            let bytes = host::read(0, base, (at + length) as u32);
            while base == 0 || at >= length {
                let matches =
                    |start: &usize| start.is_multiple_of(unit) && bytes.get(*start..start + length) == Some(delimiter);
                match ((at + 1).saturating_sub(length)..at).find(matches) {
                    Some(start) => at = start,
                    None => return base + at as u64,
                }
            }
            offset = base + at as u64;
        }
    }
}
