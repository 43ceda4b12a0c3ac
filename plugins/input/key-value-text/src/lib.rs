//! The `key-value-text` input format: Hadoop's KeyValueTextInputFormat.

use millrace::batch::{Batch, Column, Span, span, span_range};
use millrace::lines::{LineFormat, Lines};
use millrace::prelude::*;
use millrace::scan::first_of;
use std::ops::Range;

#[derive(Options)]
struct KeyValueOptions {
    /// What parts the key from the value. A line without it is all key.
    #[option(default = "\t")]
    separator: String,
    /// What ends a record, in place of LF, CR or CRLF.
    delimiter: Option<String>,
    /// The character set, unless a byte order mark says; by default UTF-8.
    encoding: Option<String>,
}

struct KeyValueText {
    lines: LineFormat,
    separator: Vec<u8>,
}

impl Plugin for KeyValueText {
    type Options = KeyValueOptions;

    fn new(options: KeyValueOptions) -> Result<Self> {
        if options.separator.is_empty() {
            bail!("`separator` is empty");
        }
        let lines = LineFormat::new(options.delimiter, options.encoding.as_deref())?;
        Ok(Self { lines, separator: options.separator.into() })
    }
}

#[inline(never)]
fn part(
    lines: Lines<'_>,
    width: usize,
    find: impl Fn(Range<usize>) -> Option<usize>,
    keys: &mut Vec<Span>,
    values: &mut Vec<Span>,
) {
    keys.resize(lines.spans.len(), Span::default());
    values.resize(lines.spans.len(), Span::default());
    for ((line, key), value) in lines.spans.iter().copied().map(span_range).zip(keys).zip(values) {
        let (key_end, value_start) = find(line.clone()).map_or((line.end, line.end), |at| (at, at + width));
        (*key, *value) = (span(line.start, key_end), span(value_start, line.end));
    }
}

impl InputFormat for KeyValueText {
    type Out = (RawText, RawText);

    fn splitting(&self) -> Splitting {
        self.lines.splitting()
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let (types, mut keys, mut values) = (out.types(), Vec::new(), Vec::new());
        self.lines.read(split, |lines| {
            match &self.separator[..] {
                [byte] => part(lines, 1, |line| first_of(*byte, lines.heap, line), &mut keys, &mut values),
                several => {
                    let find = |line: Range<usize>| {
                        memchr::memmem::find(&lines.heap[line.clone()], several).map(|at| line.start + at)
                    };
                    part(lines, several.len(), find, &mut keys, &mut values);
                }
            }
            let keys = Column::flat(&types.key, keys.as_flattened(), lines.heap);
            let values = Column::flat(&types.value, values.as_flattened(), lines.heap);
            out.emit_batch(&Batch { keys, values }, lines.offsets);
            Ok(())
        })
    }
}

export!(KeyValueText: InputFormat);
