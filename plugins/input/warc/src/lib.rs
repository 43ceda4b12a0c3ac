//! The `warc` input format: WARC 1.0 and 1.1 (ISO 28500), as web crawlers write it.

mod headers;
mod http;

use headers::Headers;
use millrace::batch::{BatchBuilder, Builder};
use millrace::prelude::*;
use millrace::{File, record_size};
use std::io::BufRead;

const VALUE: &str = "row<type: text, url: text, date: timestamp(9), headers: map<text, text>, \
    status: optional<i32>, http_headers: map<text, text>, content_type: text, content_encoding: text, body: bytes>";
/// Real headers are under a few KiB.
const MAX_HEADER_BYTES: usize = 1 << 20;

/// The record types of WARC 1.1. A file may have others.
const RECORD_TYPES: [&str; 8] =
    ["warcinfo", "response", "resource", "request", "metadata", "revisit", "conversion", "continuation"];

#[derive(Options)]
struct WarcOptions {
    /// The record types to read, such as "response"; by default all.
    types: Vec<String>,
    /// Give each record's block as it is stored, without taking an HTTP message apart.
    raw: bool,
}

struct Warc {
    types: Vec<String>,
    raw: bool,
}

impl Plugin for Warc {
    type Options = WarcOptions;

    fn new(WarcOptions { types, raw }: WarcOptions) -> Result<Self> {
        for name in &types {
            if let Some(similar) =
                table::find_similar_name(name, RECORD_TYPES).filter(|similar| !similar.eq_ignore_ascii_case(name))
            {
                bail!("option `types`: unknown record type `{name}`; did you mean `{similar}`?");
            }
        }
        Ok(Self { types, raw })
    }
}

/// What comes before a record's block.
struct Head {
    offset: u64,
    headers: Headers,
    length: u64,
}

impl Head {
    /// Reads the next, if a record starts before `end`.
    fn next(file: &mut File, end: u64) -> Result<Option<Self>> {
        while matches!(file.peek(1).first(), Some(b'\r' | b'\n')) {
            file.consume(1);
        }
        let offset = file.position();
        let fail = |reason: &str| Err(Error::new(reason).at(offset));
        match file.peek(5) {
            bytes if bytes.is_empty() || offset >= end => return Ok(None),
            [b'W', b'A', b'R', b'C', b'/', ..] => {}
            [0x1f, 0x8b, ..] => {
                return fail("it holds gzip-compressed bytes; set `compression = \"gzip\"` on the input");
            }
            _ if offset == 0 => return fail("it does not start with `WARC/`, so it is not a WARC file"),
            _ => return fail("no record starts here; the file is cut short, or the last Content-Length is wrong"),
        }
        let mut wanted = 1024;
        let (headers, used) = loop {
            let bytes = file.peek(wanted);
            match Headers::parse(&bytes[..bytes.len().min(wanted)]) {
                Some(parsed) => break parsed,
                None if bytes.len() < wanted => return fail("the file is cut short in a record's header"),
                None if wanted >= MAX_HEADER_BYTES => return fail("a record's header is longer than 1 MiB"),
                None => wanted *= 2,
            }
        };
        file.consume(used);
        match str::from_utf8(headers.get("content-length")).ok().and_then(|length| length.parse().ok()) {
            Some(length) => Ok(Some(Self { offset, headers, length })),
            None => fail("a record has no valid Content-Length, so the next cannot be found"),
        }
    }

    fn cut_short(&self) -> Error {
        Error::new(format_args!("the file is cut short in a record of {} bytes", self.length)).at(self.offset)
    }

    fn skip_block(&self, file: &mut File) -> Result {
        // The header's last byte, if the block has none.
        file.go_to(file.position().saturating_add(self.length).min(i64::MAX as u64) - 1);
        file.take_bytes(1).map(drop).map_err(|_| self.cut_short())
    }

    fn block<'a>(&self, file: &'a mut File, size: Option<u64>) -> Result<&'a [u8]> {
        if size.is_some_and(|size| self.length > size - file.position()) {
            return Err(self.cut_short());
        }
        record_size(self.length).map_err(|reason| reason.at(self.offset))?;
        file.take_bytes(self.length as usize).map_err(|_| self.cut_short())
    }
}

impl Warc {
    fn push(&self, headers: &Headers, block: &[u8], record: &mut BatchBuilder) -> Result {
        let [ty, url, date, warc_headers, status, http_headers, content_type, content_encoding, body] =
            &mut record.values.children[..]
        else {
            bail!("it was asked for other types than its own");
        };
        let required = |name: &str| match headers.get(name) {
            [] => bail!("the record has no {name}"),
            value => Ok(value),
        };
        ty.push_bytes(required("WARC-Type")?);
        // WARC 1.0's grammar put it in angle brackets, and wget writes them.
        let target = headers.get("warc-target-uri");
        url.push_bytes(target.strip_prefix(b"<").and_then(|url| url.strip_suffix(b">")).unwrap_or(target));
        table::parse_into(required("WARC-Date")?, date)
            .map_err(|reason| Error::new(format_args!("WARC-Date: {reason}")))?;
        push_headers(headers, warc_headers);

        let is_http = headers.get("content-type").to_ascii_lowercase().starts_with(b"application/http");
        let message = (is_http && !self.raw).then(|| http::Message::parse(block)).flatten();
        status.push(message.as_ref().and_then(http::Message::status).map_or(Value::Null, Value::I32))?;
        push_headers(message.as_ref().map_or(&Headers::default(), |message| &message.headers), http_headers);
        content_type.push_bytes(message.as_ref().map_or(headers, |message| &message.headers).get("content-type"));
        content_encoding.push_bytes(message.as_ref().map_or(&[], |message| &message.encoding));
        body.push_bytes(message.as_ref().map_or(block, |message| &message.body));
        record.keys.end_row();
        record.values.end_row();
        Ok(())
    }
}

fn push_headers(headers: &Headers, map: &mut Builder) {
    for (name, value) in &headers.fields {
        map.children[0].push_bytes(name);
        map.children[1].push_bytes(value);
    }
    map.end_row();
}

impl InputFormat for Warc {
    type Out = ((), Any);

    fn splitting(&self) -> Splitting {
        Splitting::Listed
    }

    fn types(&self) -> Option<RecordType> {
        Some(RecordType::new(Kind::Null, VALUE.parse::<Type>().ok()?))
    }

    /// Goes from header to header by their lengths, since a block may itself hold a WARC file.
    fn list_splits(&self, whole: &Split, split_size: u64) -> Result<Vec<u64>> {
        let (mut file, mut starts) = (whole.open(0), Vec::<u64>::new());
        while whole.files[0].size > Some(split_size + starts.last().unwrap_or(&0))
            && let Some(head) = Head::next(&mut file, u64::MAX)?
        {
            starts.extend((head.offset - starts.last().unwrap_or(&0) >= split_size).then_some(head.offset));
            head.skip_block(&mut file)?;
        }
        Ok(starts)
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let mut file = split.open(0);
        file.go_to(split.start);
        while let Some(head) = Head::next(&mut file, split.end)? {
            let ty = head.headers.get("warc-type");
            if !self.types.is_empty() && !self.types.iter().any(|wanted| wanted.as_bytes().eq_ignore_ascii_case(ty)) {
                head.skip_block(&mut file)?;
                continue;
            }
            let block = head.block(&mut file, split.files[0].size)?;
            let emitted = out.emit_with(head.offset, |record| self.push(&head.headers, block, record));
            emitted.unwrap_or_else(|reason| out.reject(head.offset, reason));
        }
        Ok(())
    }
}

export!(Warc: InputFormat);
