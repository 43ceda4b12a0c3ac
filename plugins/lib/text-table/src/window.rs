//! Reading a file's text a stretch at a time, for formats whose records are not lines.

use millrace::batch::batch_size;
use millrace::codecs::Encoding;
use millrace::{Error, Result, Split, bail, record_size};
use std::ops::Range;

/// A text file.
pub struct Windows<'a> {
    split: &'a Split,
    /// Its character set.
    pub encoding: Encoding,
    /// Where its text starts, after any byte order mark.
    pub start: u64,
    /// What may have gone wrong when a record has no end.
    endless: &'static str,
}

/// Some of a file's text.
pub struct Window<'a> {
    /// In UTF-8. What was not valid in the file's encoding is not valid here.
    pub text: &'a [u8],
    /// Whether it reaches the end of what was asked for.
    pub last: bool,
    start: u64,
    unit: usize,
    /// Where each mark is in decoded text, and in the file's bytes.
    marks: &'a [(usize, usize)],
}

/// Characters that records start or end at, and that are never part of another in any encoding.
fn is_mark(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r' | b'<' | b'>')
}

impl Window<'_> {
    /// The offset in the file of a place in `text` that is at or just after a line end, `<` or `>`.
    #[inline]
    pub fn offset(&self, at: usize) -> u64 {
        let before = &self.marks[..self.marks.partition_point(|(mark, _)| *mark <= at)];
        let (mark, raw) = before.last().copied().unwrap_or_default();
        self.start + (raw + (at - mark) * self.unit) as u64
    }

    /// Replaces `offsets` by those of many such places.
    #[inline(never)]
    pub fn offsets(&self, places: &[u32], offsets: &mut Vec<u64>) {
        offsets.clear();
        match self.marks.is_empty() && self.unit == 1 {
            true => offsets.extend(places.iter().map(|at| self.start + u64::from(*at))),
            false => offsets.extend(places.iter().map(|at| self.offset(*at as usize))),
        }
    }
}

impl<'a> Windows<'a> {
    /// A split's file, in `encoding` unless its byte order mark says otherwise.
    pub fn open(split: &'a Split, encoding: &Encoding, endless: &'static str) -> Result<Self> {
        let (encoding, mark) = encoding.of_file(split.open(0).peek(Encoding::HEAD))?;
        if encoding.name() == "ISO-2022-JP" {
            bail!("ISO-2022-JP cannot be read in pieces; save the file as UTF-8");
        }
        Ok(Self { split, encoding, start: mark as u64, endless })
    }

    /// Shows `each` the text from the start of `range`. It returns the offset to go on from, or none
    /// to stop. If that is where its window started, it is shown twice as much.
    pub fn read(&self, range: Range<u64>, mut each: impl FnMut(&Window<'_>) -> Result<Option<u64>>) -> Result {
        let (mut file, mut start, mut wanted) = (self.split.open(0), range.start, batch_size());
        let (mut decoded, mut marks) = (Vec::new(), Vec::new());
        while start < range.end {
            if self.split.files[0].size.is_some() {
                // To read the last record's start again costs less than to copy the rest behind it.
                file = self.split.open(0);
            }
            file.go_to(start);
            let bytes = file.peek(wanted);
            let bytes = &bytes[..(range.end - start).min(bytes.len().min(wanted) as u64) as usize];
            let last = bytes.len() < wanted || start + bytes.len() as u64 == range.end;
            let text = match self.encoding {
                Encoding::Utf8 => bytes,
                _ => self.decode(bytes, last, &mut decoded, &mut marks),
            };
            match each(&Window { text, last, start, unit: self.encoding.unit(), marks: &marks })? {
                Some(_) if last => break,
                Some(next) if next > start => (start, wanted) = (next, batch_size()),
                Some(_) => {
                    let endless = |reason| Error::new(format_args!("{}: {reason}", self.endless)).at(start);
                    record_size(wanted as u64 + 1).map_err(endless)?;
                    wanted *= 2;
                }
                None => break,
            }
        }
        Ok(())
    }

    /// A code unit if it is ASCII, and otherwise a byte that UTF-8 never has.
    fn narrow(&self, unit: &[u8]) -> u8 {
        match (&self.encoding, unit) {
            (Encoding::Utf16Le, [byte @ ..0x80, 0])
            | (Encoding::Utf16Be, [0, byte @ ..0x80])
            | (Encoding::Other(_), [byte @ ..0x80]) => *byte,
            _ => 0xff,
        }
    }

    /// Decodes as far as the last mark, or to the end if `all`.
    fn decode<'t>(&self, bytes: &[u8], all: bool, text: &'t mut Vec<u8>, marks: &mut Vec<(usize, usize)>) -> &'t [u8] {
        let unit = self.encoding.unit();
        let found = bytes.chunks(unit).enumerate().filter(|(_, code)| is_mark(self.narrow(code)));
        let raw: Vec<usize> = found.map(|(index, _)| index * unit).collect();
        let end = if all { bytes.len() } else { raw.last().map_or(0, |at| at + unit) };
        text.clear();
        match self.encoding.decode(&bytes[..end]) {
            Ok(whole) => text.extend_from_slice(&whole),
            Err(_) => {
                let mut from = 0;
                for to in raw.iter().map(|at| at + unit).chain([end]) {
                    let piece = &bytes[std::mem::replace(&mut from, to)..to];
                    match self.encoding.decode(piece) {
                        Ok(piece) => text.extend_from_slice(&piece),
                        Err(_) => text.extend(piece.chunks(unit).map(|code| self.narrow(code))),
                    }
                }
            }
        }
        marks.clear();
        marks.extend((0..text.len()).filter(|at| is_mark(text[*at])).zip(raw));
        text
    }
}
