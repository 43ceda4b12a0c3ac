//! The HTTP message in a record's block.

use crate::headers::Headers;
use memchr::memchr;
use millrace::codecs::{Codec, Framing};
use std::borrow::Cow;

/// A request or response.
pub struct Message<'a> {
    pub headers: Headers,
    /// Decoded as far as it can be.
    pub body: Cow<'a, [u8]>,
    /// The codings that could not be undone, in the order that they were applied.
    pub encoding: Vec<u8>,
}

impl<'a> Message<'a> {
    /// None if the block is not one.
    pub fn parse(block: &'a [u8]) -> Option<Self> {
        let (mut headers, mut used) = Headers::parse(block)?;
        // Interim responses have no body, and come before the final one. 101 is final: the protocol changes after it.
        while matches!(parse_status(&headers), Some(100 | 102..200))
            && let Some((next, length)) =
                Headers::parse(&block[used..]).filter(|(next, _)| parse_status(next).is_some())
        {
            headers = next;
            used += length;
        }
        if !headers.first_line.split(|byte| *byte == b' ').any(|word| word.starts_with(b"HTTP/")) {
            return None;
        }
        let get_values =
            |name: &'static [u8]| headers.fields.iter().filter(move |field| field.0 == name).map(|field| &field.1[..]);
        let listed = Vec::from_iter(get_values(b"content-encoding").chain(get_values(b"transfer-encoding")));
        let listed = listed.join(&b',').to_ascii_lowercase();
        let codings = listed.split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
        let mut codings: Vec<_> = codings.filter(|coding| !matches!(*coding, b"" | b"identity")).collect();
        let mut body = Cow::from(&block[used..]);
        while let Some(decoded) = codings.last().and_then(|coding| decode(coding, &body)) {
            body = decoded.into();
            codings.pop();
        }
        Some(Self { headers, body, encoding: codings.join(&b", "[..]) })
    }

    /// Of a response.
    pub fn status(&self) -> Option<i32> {
        parse_status(&self.headers)
    }
}

fn parse_status(headers: &Headers) -> Option<i32> {
    let words = headers.first_line.strip_prefix(b"HTTP/")?.split(u8::is_ascii_whitespace);
    str::from_utf8(words.skip(1).find(|word| !word.is_empty())?).ok()?.parse().ok()
}

fn decode(coding: &[u8], body: &[u8]) -> Option<Vec<u8>> {
    let codec = match coding {
        _ if body.is_empty() => return Some(Vec::new()),
        b"chunked" => return join_chunks(body),
        b"gzip" | b"x-gzip" => Codec::Gzip,
        b"deflate" => Codec::Deflate,
        b"zstd" => Codec::Zstd,
        _ => return None,
    };
    codec.decompress(Framing::Hadoop, body).ok()
}

fn join_chunks(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::with_capacity(rest.len());
    loop {
        let (line, after) = rest.split_at(memchr(b'\n', rest)? + 1);
        let size = line.split(|byte| *byte == b';').next()?.trim_ascii();
        let (chunk, after) = after.split_at_checked(usize::from_str_radix(str::from_utf8(size).ok()?, 16).ok()?)?;
        if chunk.is_empty() {
            return Some(joined);
        }
        joined.extend_from_slice(chunk);
        rest = after.strip_prefix(b"\r\n").or_else(|| after.strip_prefix(b"\n"))?;
    }
}
