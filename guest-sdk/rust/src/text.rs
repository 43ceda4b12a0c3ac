//! Splitting text sixteen bytes at a time. These give what `str`'s own methods do, several times as fast.
//!
//! ```
//! use millrace::text::{fields, words};
//!
//! assert_eq!(words("Mill race, mill").collect::<Vec<_>>(), ["Mill", "race,", "mill"]);
//! assert_eq!(words("Mill race, mill").without_punctuation().nth(1), Some("race"));
//! assert_eq!(fields("ann\t\t42", '\t').collect::<Vec<_>>(), ["ann", "", "42"]);
//! ```

use crate::scan::{Lanes, mask_from};

/// The words of a line: what lies between spaces, tabs, line ends and form feeds.
#[inline(always)]
pub fn words(text: &str) -> Words<'_> {
    Words { text, punctuation: false, block: 0, edges: 0, in_word: 0 }
}

/// What `str::to_lowercase` gives.
#[inline]
pub fn lowercase(text: &str) -> String {
    let Some(last) = text.as_bytes().last_chunk() else { return text.to_lowercase() };
    let (mut lower, mut seen) = (Vec::with_capacity(text.len()), Lanes::new(*last));
    for sixteen in text.as_bytes().as_chunks().0 {
        seen = seen | Lanes::new(*sixteen);
        lower.extend_from_slice(&Lanes::new(*sixteen).to_ascii_lowercase().bytes());
    }
    lower.truncate(text.len() - 16);
    lower.extend_from_slice(&Lanes::new(*last).to_ascii_lowercase().bytes());
    if seen.mask() != 0 && has_foreign_capitals(text) {
        return text.to_lowercase();
    }
    // SAFETY: only ASCII letters have changed, to other ASCII letters.
    unsafe { String::from_utf8_unchecked(lower) }
}

/// Whether lower-casing would change any character past ASCII.
pub fn has_foreign_capitals(text: &str) -> bool {
    (0..text.len()).step_by(64).any(|block| {
        let mut starts = mask_from(text.as_bytes(), block, |lanes| lanes.within(0xc0, 0xff));
        let mut letters =
            std::iter::from_fn(|| text[(starts != 0).then(|| take_lowest(&mut starts, block + 64))?..].chars().next());
        letters.any(|letter| !letter.is_lowercase() && !letter.to_lowercase().eq([letter]))
    })
}

/// The fields of a line, empty ones too. The separator must be ASCII.
#[inline(always)]
pub fn fields(text: &str, separator: char) -> Fields<'_> {
    assert!(separator.is_ascii(), "`fields` needs an ASCII separator; use `str::split` for others");
    Fields { text, separator: separator as u8, start: 0, block: 0, found: 0 }
}

/// See [`words`].
#[derive(Clone, Debug)]
pub struct Words<'a> {
    text: &'a str,
    punctuation: bool,
    /// Where the next 64 bytes start, the starts and ends left in the last, and whether those ended in a word.
    block: usize,
    edges: u64,
    in_word: u64,
}

impl Words<'_> {
    /// Parts words at ASCII punctuation too.
    #[inline(always)]
    pub fn without_punctuation(self) -> Self {
        Self { punctuation: true, ..self }
    }

    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            let left = self.text.len().checked_sub(self.block)?;
            let parting = match self.punctuation {
                true => mask_from(self.text.as_bytes(), self.block, Lanes::is_space_or_punctuation),
                false => mask_from(self.text.as_bytes(), self.block, Lanes::is_space),
            };
            let in_word = !parting & if left < 64 { (1 << left) - 1 } else { u64::MAX };
            (self.edges, self.in_word) = (in_word ^ (in_word << 1 | self.in_word), in_word >> 63);
            self.block += 64;
        }
        Some(take_lowest(&mut self.edges, self.block))
    }
}

#[inline(always)]
fn take_lowest(mask: &mut u64, next_block: usize) -> usize {
    let at = next_block - 64 + mask.trailing_zeros() as usize;
    *mask &= *mask - 1;
    at
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let (start, end) = (self.next_edge()?, self.next_edge()?);
        // SAFETY: edges ascend within the text, and each is beside an ASCII byte or at an end.
        Some(unsafe { self.text.get_unchecked(start..end) })
    }
}

/// See [`fields`].
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    text: &'a str,
    separator: u8,
    /// Of the next field; past the text's end when there is none.
    start: usize,
    /// Where the next 64 bytes start, and the separators left in the last.
    block: usize,
    found: u64,
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.found == 0 && self.block < self.text.len() {
            self.found = mask_from(self.text.as_bytes(), self.block, |lanes| lanes.is(self.separator));
            self.block += 64;
        }
        let end = if self.found == 0 { self.text.len() } else { take_lowest(&mut self.found, self.block) };
        self.text.get(std::mem::replace(&mut self.start, end + 1)..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_split_as_str_does() {
        let mut state = 1u32;
        for length in (0..200).cycle().take(2000) {
            let mut pick = || {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                ['a', 'b', 'é', ' ', '\t', ',', '\x0b', '\0'][(state >> 29) as usize]
            };
            let text: String = (0..length).map(|_| pick()).collect();
            let plain = text.split(|letter: char| letter.is_ascii_whitespace() || letter.is_ascii_punctuation());
            assert!(words(&text).without_punctuation().eq(plain.filter(|word| !word.is_empty())), "{text:?}");
            assert!(words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
            for cased in [text.replace('a', "A"), text.replacen('é', "Σ", 1)] {
                assert_eq!(lowercase(&cased), cased.to_lowercase());
            }
            assert!(fields(&text, '\0').eq(text.split('\0')), "{text:?}");
        }
    }
}
