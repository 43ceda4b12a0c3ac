//! The header of a WARC record or an HTTP message. Crawls keep whatever servers sent, so no line is refused.

use memchr::{memchr, memchr_iter};

/// A first line, then named fields.
#[derive(Default)]
pub struct Headers {
    pub first_line: Vec<u8>,
    /// In order, with their names in lower case.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Headers {
    /// With the length of the header and its closing blank line. None if it has no such line.
    pub fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let (mut headers, mut start) = (Self::default(), 0);
        for end in memchr_iter(b'\n', bytes) {
            let line = &bytes[start..end];
            match (line, headers.fields.last_mut()) {
                _ if start == 0 => headers.first_line = line.trim_ascii().into(),
                ([] | [b'\r'], _) => return Some((headers, end + 1)),
                ([b' ' | b'\t', ..], Some((_, value))) => value.extend(b" ".iter().chain(line.trim_ascii())),
                _ => {
                    let (name, value) = memchr(b':', line).map_or((line, &[][..]), |at| (&line[..at], &line[at + 1..]));
                    headers.fields.push((name.trim_ascii().to_ascii_lowercase(), value.trim_ascii().into()));
                }
            }
            start = end + 1;
        }
        None
    }

    /// The first value of a name; empty if there is none.
    pub fn get(&self, name: &str) -> &[u8] {
        self.fields
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name.as_bytes()))
            .map_or(&[], |(_, value)| value)
    }
}
