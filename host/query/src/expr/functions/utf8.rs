//! Character positions in text that may be invalid UTF-8. A character starts at the first byte, and at each later
//! byte that is not a continuation byte.

use std::ops::Range;

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[inline]
pub(super) fn count_chars(text: &[u8]) -> usize {
    text.split_first().map_or(0, |(_, rest)| 1 + rest.iter().filter(|byte| !is_continuation(**byte)).count())
}

/// Returns the offset that is `count` characters after `offset`, or the length of `text`.
#[inline]
pub(super) fn skip_chars(text: &[u8], mut offset: usize, mut count: usize) -> usize {
    while count > 0 && offset < text.len() {
        offset += 1 + text[offset + 1..].iter().take_while(|byte| is_continuation(**byte)).count();
        count -= 1;
    }
    offset
}

/// Returns the byte range of the characters at the indexes `chars`, clamped to `text`.
#[inline]
pub(super) fn get_byte_range(text: &[u8], chars: Range<i64>) -> Range<usize> {
    let first = chars.start.max(0);
    let start = skip_chars(text, 0, first as usize);
    start..skip_chars(text, start, chars.end.saturating_sub(first).max(0) as usize)
}

pub(super) fn split_chars(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|_, next| is_continuation(*next))
}

/// Appends `text` in upper or lower case, mapping each character to one character. Invalid bytes are unchanged.
pub(super) fn append_in_case(text: &[u8], is_upper: bool, output: &mut Vec<u8>) {
    if text.is_ascii() {
        return match is_upper {
            true => output.extend(text.iter().map(u8::to_ascii_uppercase)),
            false => output.extend(text.iter().map(u8::to_ascii_lowercase)),
        };
    }
    for chunk in text.utf8_chunks() {
        for char in chunk.valid().chars() {
            let mapped = match char {
                'ß' if is_upper => Some('ẞ'),
                _ if is_upper => char.to_uppercase().next().filter(|_| char.to_uppercase().len() == 1),
                _ => char.to_lowercase().next(),
            };
            output.extend(mapped.unwrap_or(char).encode_utf8(&mut [0; 4]).bytes());
        }
        output.extend(chunk.invalid());
    }
}
