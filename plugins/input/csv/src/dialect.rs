//! Detects a file's separator, and the ambiguities that would make its rows be misread.

use crate::scan::{Dialect, Scan};
use millrace::{Result, bail};

/// The separators that need no option.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// How much text decides the separator when the first row does not.
const SAMPLE_BYTES: usize = 32 << 10;

/// The start of a table, the same for any window size.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    text: &'a [u8],
    is_whole_file: bool,
}

/// None if `text` is too short and more of the file follows.
pub fn get_sample(text: &[u8], is_last: bool) -> Option<Sample<'_>> {
    match text.get(..SAMPLE_BYTES) {
        Some(text) => Some(Sample { text, is_whole_file: false }),
        None => is_last.then_some(Sample { text, is_whole_file: true }),
    }
}

impl Sample<'_> {
    /// The number of fields in each row that is not blank.
    fn count_fields(self, separator: u8, quote: Option<u8>) -> Vec<usize> {
        let mut scan = Scan::default();
        scan.run(Dialect { separator, quote }, self.text, self.is_whole_file);
        scan.rows().filter(|(row, _)| !self.text[row.clone()].trim_ascii().is_empty()).map(|(_, count)| count).collect()
    }
}

/// The usual separators that the first row of `text` has outside quotes.
pub fn find_separators(text: &[u8], quote: Option<u8>) -> Vec<u8> {
    let mut found = Vec::new();
    let mut is_quoted = false;
    let mut may_open = true;
    let mut is_blank = true;
    for &byte in text {
        let toggles = Some(byte) == quote && (is_quoted || may_open);
        let ends_line = b"\r\n".contains(&byte);
        is_quoted ^= toggles;
        let separates = !is_quoted && SEPARATORS.contains(&byte);
        if !is_quoted && ends_line && !is_blank {
            break;
        } else if separates && !found.contains(&byte) {
            found.push(byte);
        }
        may_open = toggles || separates || ends_line || may_open && byte == b' ';
        is_blank &= byte.is_ascii_whitespace();
    }
    found
}

/// The only one of `candidates`, two or more separators in the first row, that gives most rows as many fields as that.
pub fn choose_separator(candidates: &[u8], quote: Option<u8>, sample: Sample<'_>) -> Result<u8> {
    let is_consistent = |separator: &u8| match &sample.count_fields(*separator, quote)[..] {
        [first, rest @ ..] => rest.iter().filter(|count| *count == first).count() * 2 > rest.len(),
        [] => false,
    };
    match (&Vec::from_iter(candidates.iter().copied().filter(is_consistent))[..], candidates) {
        ([separator], _) | ([], [separator, b'|'] | [b'|', separator]) => Ok(*separator),
        _ => {
            let [first, second] = [0, 1].map(|index| candidates[index].escape_ascii());
            bail!("its first row has both `{first}` and `{second}`; set `separator` to the one that separates fields")
        }
    }
}

/// The separator of a table that starts below a first row that has none.
pub fn find_later_separator(quote: Option<u8>, sample: Sample<'_>) -> Option<u8> {
    SEPARATORS.into_iter().find(|separator| {
        let counts = sample.count_fields(*separator, quote);
        // Notes may follow the table too, so a run of rows of one width is evidence wherever it is.
        let runs = counts.chunk_by(|left, right| left == right).filter(|run| run[0] > 1);
        let longest_run = runs.map(<[usize]>::len).max().unwrap_or(0);
        matches!(counts[..], [.., previous, last] if last > 1 && previous == last)
            || longest_run >= (counts.len() / 4).clamp(2, 3)
    })
}

/// The physical lines of `row` that are not empty, each with its index in `row`.
pub fn split_lines(row: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next_index = 0;
    let lines = row.split(|byte| b"\r\n".contains(byte)).map(move |line| {
        next_index += line.len() + 1;
        (next_index - line.len() - 1, line)
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// The number of fields that `line` has if quotes are ordinary characters.
pub fn count_unquoted_fields(dialect: Dialect, line: &[u8]) -> usize {
    line.iter().filter(|byte| **byte == dialect.separator).count() + 1
}

/// Fails if `row` has several lines that would each have `width` fields without quoting. Comma and semicolon files
/// follow RFC 4180, but files with other separators are often written with no quoting at all.
pub fn check_stray_quotes(dialect: Dialect, row: &[u8], width: usize) -> Result {
    let is_ambiguous = width > 1
        && !b",;".contains(&dialect.separator)
        && split_lines(row).nth(1).is_some()
        && split_lines(row).all(|(_, line)| count_unquoted_fields(dialect, line) == width);
    if is_ambiguous {
        bail!(
            "quotes join {} lines that each have {width} fields into one row; set `quote = \"\"` if quotes are \
            ordinary characters here, or `quote = '\"'` if they enclose fields",
            split_lines(row).count()
        );
    }
    Ok(())
}
