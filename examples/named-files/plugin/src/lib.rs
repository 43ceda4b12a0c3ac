//! An output format that writes a Markdown list.

use millrace::prelude::*;
use std::io::Write;

#[derive(Options)]
struct MarkdownList {
    /// The heading of each file.
    title: String,
}

impl OutputFormat for MarkdownList {
    type In = (Ignored, Text);

    fn begin(&self, out: &mut Vec<u8>) -> Result {
        Ok(writeln!(out, "# {}\n", self.title)?)
    }

    fn write(&self, _key: (), item: &str, out: &mut Vec<u8>) -> Result {
        out.extend(b"- ");
        for byte in item.bytes() {
            // A backslash keeps punctuation from being read as markup.
            out.extend(byte.is_ascii_punctuation().then_some(b'\\'));
            out.push(if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
        }
        out.push(b'\n');
        Ok(())
    }
}

export!(MarkdownList: OutputFormat);
