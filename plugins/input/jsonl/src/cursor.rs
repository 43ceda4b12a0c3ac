//! Steps through one line of JSON. Plain strings and numbers are crossed here, sixteen bytes at a
//! time; so are skipped values, which are checked and not decoded. Decoding escapes and describing errors
//! are left to `serde_json`.

use millrace::scan::Lanes;
use millrace::{Error, Result};
use serde::de::IgnoredAny;
use std::borrow::Cow;
use std::ops::Range;

type Name<'a> = Cow<'a, [u8]>;

/// What a value is, by its first byte.
#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Token {
    pub fn name(self) -> &'static str {
        ["null", "true or false", "a number", "a string", "an array", "an object"][self as usize]
    }
}

/// A place in a line.
#[derive(Clone)]
pub struct Cursor<'a> {
    /// The line and those around it, so that a load may pass its end.
    heap: &'a [u8],
    at: usize,
    end: usize,
}

/// What stood before a member's value in an earlier object, from the `{` or the last value on. Lines
/// mostly repeat these, and to compare one takes half the time of finding its end.
pub struct Label {
    text: Vec<u8>,
    /// Its first sixteen bytes, and masks for as many as there are.
    words: [u64; 2],
    masks: [u64; 2],
    /// Which field the member is, if it is read.
    pub place: Option<usize>,
}

impl Label {
    pub fn new(text: &[u8], place: Option<usize>) -> Self {
        Self {
            text: text.into(),
            words: words(&padded(text)),
            masks: words(&padded(&[0xff; 16][..text.len().min(16)])),
            place,
        }
    }
}

#[inline(always)]
fn words(bytes: &[u8; 16]) -> [u64; 2] {
    let halves = bytes.as_chunks().0;
    [u64::from_le_bytes(halves[0]), u64::from_le_bytes(halves[1])]
}

/// Stands in for what [`fault`] will say.
#[cold]
pub fn malformed() -> Error {
    Error::new("it is not valid JSON")
}

/// Why a line is not a JSON object, if it is not.
pub fn fault(line: &[u8]) -> Option<Error> {
    const HINT: &str = "each line must be one whole JSON object";
    let Ok(text) = simdutf8::basic::from_utf8(line) else {
        return Some(Error::new("it is not valid UTF-8, as JSON must be; save the file as UTF-8"));
    };
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) if text.trim_ascii_start().starts_with('{') => None,
        Ok(_) => Some(Error::new(format_args!("it is not an object; {HINT}"))),
        Err(reason) => Some(Error::new(format_args!("{}; {HINT}", reason.to_string().replace("line 1 ", "")))),
    }
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(heap: &'a [u8], line: Range<usize>) -> Self {
        Self { heap, at: line.start, end: line.end }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.heap[self.at..self.end]
    }

    /// The next byte, or 0 at the line's end.
    #[inline(always)]
    fn byte(&self) -> u8 {
        self.heap.get(self.at).copied().filter(|_| self.at < self.end).unwrap_or(0)
    }

    /// The same, after any spaces.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        loop {
            match self.byte() {
                byte if byte > b' ' || byte != b' ' && byte != b'\t' => return byte,
                _ => self.at += 1,
            }
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { Err(malformed()) }
    }

    /// Whether the rest of the line is one well-formed object, given that it is UTF-8.
    pub fn is_one_object(&self) -> bool {
        let mut cursor = self.clone();
        cursor.peek() == b'{' && cursor.skip().and_then(|()| cursor.finish()).is_ok()
    }

    /// Fails unless only spaces are left.
    pub fn finish(&mut self) -> Result {
        self.peek();
        if self.at == self.end { Ok(()) } else { Err(malformed()) }
    }

    /// What comes next. Anything that is no value is found out as a malformed number.
    #[inline(always)]
    pub fn token(&mut self) -> Token {
        match self.peek() {
            b'"' => Token::String,
            ..=b'9' => Token::Number,
            b'{' => Token::Object,
            b'[' => Token::Array,
            b'n' => Token::Null,
            b't' | b'f' => Token::Bool,
            _ => Token::Number,
        }
    }

    /// Moves to the first byte that `stops` has a bit for, or to the line's end.
    #[inline(always)]
    fn advance(&mut self, stops: impl Fn(Lanes) -> u16) {
        loop {
            let sixteen = self.heap.get(self.at..self.at + 16).and_then(<[u8]>::first_chunk).copied();
            let found = stops(Lanes::new(sixteen.unwrap_or_else(|| padded(&self.heap[self.at..]))));
            if found != 0 {
                self.at += found.trailing_zeros() as usize;
                break;
            }
            self.at += 16;
        }
        if self.at > self.end {
            self.at = self.end;
        }
    }

    /// Crosses a string that has no escapes. At any other, it stays where it is.
    #[inline(always)]
    fn plain_string(&mut self) -> Option<&'a [u8]> {
        let start = self.at + 1;
        self.at = start;
        self.advance(find_string_stops);
        if self.byte() != b'"' {
            self.at = start - 1;
            return None;
        }
        self.at += 1;
        self.heap.get(start..self.at - 1)
    }

    /// Crosses and returns the string that is next, if one is and it has no escapes.
    #[inline(always)]
    pub fn take_plain_string(&mut self) -> Option<&'a [u8]> {
        if self.byte() == b'"' { self.plain_string() } else { None }
    }

    /// The text of the string that is next.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        if let Some(plain) = self.plain_string() {
            return Ok(plain.into());
        }
        let (text, length) = first_value::<String>(self.rest())?;
        self.at += length;
        Ok(text.into_bytes().into())
    }

    /// Crosses one or more digits.
    #[inline(always)]
    fn digits(&mut self) -> bool {
        let start = self.at;
        self.advance(|lanes| !lanes.within(b'0', b'9').mask());
        self.at > start
    }

    #[inline(always)]
    fn number(&mut self) -> bool {
        if self.byte() == b'-' {
            self.at += 1;
        }
        let (first, start) = (self.byte(), self.at);
        let mut valid = self.digits() && (first != b'0') | (self.at == start + 1);
        if self.byte() == b'.' {
            self.at += 1;
            valid &= self.digits();
        }
        if self.byte() | 0x20 == b'e' {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            valid &= self.digits();
        }
        valid
    }

    #[inline(always)]
    fn word(&mut self) -> bool {
        self.at += match self.rest() {
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => return false,
        };
        true
    }

    /// Crosses a value that needs no parser, or stays where it is.
    #[inline(always)]
    fn skip_plain(&mut self) -> bool {
        let start = self.at;
        let crossed = match self.byte() {
            b'"' => self.skip_string(),
            ..=b'9' => self.number(),
            _ => self.word(),
        };
        if !crossed {
            self.at = start;
        }
        crossed
    }

    /// Crosses a string and checks its escapes. After a failure the position is unspecified.
    #[inline(always)]
    fn skip_string(&mut self) -> bool {
        self.at += 1;
        loop {
            self.advance(find_string_stops);
            if self.byte() == b'"' {
                self.at += 1;
                return true;
            }
            self.at += match self.rest() {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return false,
            };
        }
    }

    /// The end of the array or object that comes next. None if it is malformed or nested over 63 deep.
    #[inline(never)]
    fn find_container_end(mut self) -> Option<usize> {
        // Below a leading 1, a bit for each open container: 1 for an object. The innermost is the lowest.
        let mut open_containers = 1u64;
        loop {
            let first_byte = self.peek();
            let mut has_next_item = false;
            if first_byte | 0x20 == b'{' && open_containers >> 63 == 0 {
                self.at += 1;
                // In ASCII, each closing bracket comes two after its opening one.
                has_next_item = !self.eat(first_byte + 2);
                if has_next_item {
                    open_containers = open_containers << 1 | u64::from(first_byte == b'{');
                }
            } else if !self.skip_plain() {
                return None;
            }
            while !has_next_item {
                if open_containers == 1 {
                    return Some(self.at);
                }
                has_next_item = self.eat(b',');
                if !has_next_item {
                    self.eat(if open_containers & 1 == 1 { b'}' } else { b']' }).then_some(())?;
                    open_containers >>= 1;
                }
            }
            if open_containers & 1 == 1 {
                (self.peek() == b'"' && self.skip_string() && self.eat(b':')).then_some(())?;
            }
        }
    }

    /// Crosses any value, checking it.
    #[inline(always)]
    pub fn skip(&mut self) -> Result {
        self.peek();
        if !self.skip_plain() {
            self.at = match self.clone().find_container_end() {
                Some(end) => end,
                None => self.at + first_value::<IgnoredAny>(self.rest())?.1,
            };
        }
        Ok(())
    }

    #[inline(always)]
    fn eat_label(&mut self, label: &Label) -> bool {
        let (length, Some(next)) = (label.text.len(), self.heap.get(self.at..).and_then(<[u8]>::first_chunk)) else {
            return false;
        };
        let [low, high] = words(next);
        if (low ^ label.words[0]) & label.masks[0] | (high ^ label.words[1]) & label.masks[1] != 0
            || self.at + length > self.end
            || length > 16 && !self.rest()[16..length].iter().eq(&label.text[16..])
        {
            return false;
        }
        self.at += length;
        true
    }

    /// Crosses members for as long as they have these labels, are not read and are plain. Returns how
    /// many it crossed, and whether it then crossed the next one's label.
    #[inline(never)]
    pub fn follow(&mut self, labels: &[Label]) -> (usize, bool) {
        // A copy stays in registers.
        let (mut local, mut crossed, mut labelled) = (self.clone(), 0, false);
        for label in labels {
            labelled = local.eat_label(label);
            if !labelled || label.place.is_some() || !local.skip_plain() {
                break;
            }
            (crossed, labelled) = (crossed + 1, false);
        }
        self.at = local.at;
        (crossed, labelled)
    }

    /// Crosses to a member's value, and returns its name and what was crossed. None after the object's end.
    #[inline(always)]
    pub fn member(&mut self, first: bool) -> Result<Option<(Name<'a>, &'a [u8])>> {
        let start = self.at;
        if first {
            self.expect(b'{')?;
        }
        if self.eat(b'}') {
            return Ok(None);
        } else if !first {
            self.expect(b',')?;
        }
        let name = if self.peek() == b'"' { self.string()? } else { return Err(malformed()) };
        self.expect(b':')?;
        self.peek();
        Ok(Some((name, &self.heap[start..self.at])))
    }

    /// Crosses any value, and returns it as it is written.
    #[inline(always)]
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let start = self.at;
        self.skip().map(|()| &self.heap[start..self.at])
    }

    /// Crosses an array. `each` must cross one item.
    pub fn items(&mut self, mut each: impl FnMut(&mut Self) -> Result) -> Result {
        self.expect(b'[')?;
        if self.eat(b']') {
            return Ok(());
        }
        loop {
            each(self)?;
            if !self.eat(b',') {
                return self.expect(b']');
            }
        }
    }

    /// Crosses an object. `each` is given a member's name, and must cross its value.
    pub fn members(&mut self, mut each: impl FnMut(&[u8], &mut Self) -> Result) -> Result {
        let mut first = true;
        while let Some((name, _)) = self.member(std::mem::take(&mut first))? {
            each(&name, self)?;
        }
        Ok(())
    }
}

/// The bytes that end a run of plain characters in a string.
#[inline(always)]
fn find_string_stops(lanes: Lanes) -> u16 {
    (lanes.is(b'"') | lanes.is(b'\\') | lanes.within(0, 0x1f)).mask()
}

#[cold]
fn padded(tail: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| tail.get(at).copied().unwrap_or(0))
}

/// The value that `json` starts with, and its length.
#[inline(never)]
fn first_value<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter();
    let value = values.next().ok_or_else(malformed)?;
    let value = value.map_err(|_| Error::new("a string has a `\\u` escape that is half of a character"))?;
    Ok((value, values.byte_offset()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_accepts_what_serde_json_does() {
        let line = br#"{"a": -10.5e+3,"b\n":[1,{},{"g":[[],true],"h":"\u00e9"}] ,"c":"x\"y","d":null,"e":0,"f":false}"#;
        for (at, byte) in (0..line.len()).flat_map(|at| b"\"\\{}[],:.-+e01n \t\x01".map(|byte| (at, byte))) {
            for length in [at + 1, line.len()] {
                let mut heap = [line, &b"0\"}"[..]].concat();
                heap[at] = byte;
                let mut cursor = Cursor::new(&heap, 0..length);
                let read = cursor.members(|_, value| value.skip()).and_then(|()| cursor.finish());
                assert_eq!(Cursor::new(&heap, 0..length).is_one_object(), read.is_ok());
                assert_eq!(read.is_ok(), fault(&heap[..length]).is_none(), "{}", heap[..length].escape_ascii());
            }
        }
    }
}
