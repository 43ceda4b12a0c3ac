//! The `grep` mapper: Hadoop's RegexMapper.

mod java;

use millrace::batch::{self, Batch, BatchMapper, Column, Span, span, span_range};
use millrace::prelude::*;
use regex::bytes::{CaptureLocations, Regex};
use std::ops::Range;

#[derive(Options)]
struct GrepOptions {
    /// A regular expression as in Java, without look-around or back-references.
    pattern: String,
    /// Which group of each match to emit; 0 is all of it.
    #[option(default = 0)]
    group: usize,
}

struct Grep {
    regex: Regex,
    group: usize,
    groups: CaptureLocations,
    /// Whether a match in a record is also one in the heap around it, which anchors would spoil.
    searches_heap: bool,
    types: RecordType,
    found: Vec<Span>,
}

impl Plugin for Grep {
    type Options = GrepOptions;

    fn new(GrepOptions { pattern, group }: GrepOptions) -> Result<Self> {
        let pattern = java::translate(&pattern)?;
        let regex = Regex::new(&pattern)?;
        if group >= regex.captures_len() {
            bail!("`group` is {group}, but the pattern has {}", regex.captures_len() - 1);
        }
        let searches_heap = regex_syntax::parse(&pattern).is_ok_and(|parsed| parsed.properties().look_set().is_empty());
        let types = RecordType::new(Kind::Text, Kind::I64);
        Ok(Self { groups: regex.capture_locations(), regex, group, searches_heap, types, found: Vec::new() })
    }
}

impl Grep {
    /// As a loop over Java's `Matcher.find`, which lets an empty match follow another. True if any matched.
    fn search(&mut self, heap: &[u8], record: Range<usize>) -> bool {
        let (base, text, mut from) = (record.start, &heap[record], 0);
        while from <= text.len() {
            let found = match self.group {
                0 => self.regex.find_at(text, from).map(|all| (all, Some((all.start(), all.end())))),
                group => {
                    self.regex.captures_read_at(&mut self.groups, text, from).map(|all| (all, self.groups.get(group)))
                }
            };
            let Some((all, wanted)) = found else { break };
            self.found.extend(wanted.map(|(start, end)| span(base + start, base + end)));
            from = all.end();
            if all.is_empty() {
                from += 1 + text.iter().skip(from + 1).take_while(|byte| *byte & 0xc0 == 0x80).count();
            }
            if self.found.len() >= 8192 {
                self.flush(heap);
            }
        }
        from > 0
    }

    fn flush(&mut self, heap: &[u8]) {
        let ones = vec![1i64.to_le_bytes(); self.found.len()];
        let keys = Column::flat(&self.types.key, self.found.as_flattened(), heap);
        batch::emit(&Batch { keys, values: Column::flat(&self.types.value, ones.as_flattened(), &[]) });
        self.found.clear();
    }
}

impl BatchMapper for Grep {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        if !input.value.kind.has_heap() {
            bail!("it takes values of text or bytes");
        }
        Ok(self.types.clone())
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        let heap = batch.values.heap;
        // No match that starts in this range ends before the range does.
        let (mut clear, mut last_matched) = (0..0, false);
        for record in batch.values.fixed().iter().copied().map(span_range) {
            if self.searches_heap && !last_matched {
                if !clear.contains(&record.start) {
                    clear = record.start..self.regex.shortest_match_at(heap, record.start).unwrap_or(usize::MAX);
                }
                if record.end < clear.end {
                    continue;
                }
            }
            last_matched = self.search(heap, record);
        }
        self.flush(heap);
        Ok(())
    }
}

export!(Grep: BatchMapper);
