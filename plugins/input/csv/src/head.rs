//! What comes before a file's rows.

use crate::Csv;
use crate::dialect::{self, find_separators};
use crate::scan::{Dialect, Scan, after_line_end};
use memchr::memchr2;
use millrace::{Error, Result, bail};
use text_table::{Window, Windows};

pub const TITLE_HINT: &str = "if a title stands above the header, set `skip-lines`";

/// A file's dialect and columns.
pub struct Head {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The values of the first row that is not blank, whether or not it is a header.
    pub first_row: Vec<Vec<u8>>,
    /// The fields in a row. Those past `names` are the empty ones that spreadsheets pad rows with.
    pub width: usize,
    /// Where the rows start.
    pub end: u64,
}

/// One of the first rows.
struct Row {
    fields: Vec<Vec<u8>>,
    /// The number of fields up to the last that has any text or quotes.
    filled_count: usize,
    start: usize,
    next: usize,
}

impl Head {
    /// None if the file has nothing but blank lines.
    pub fn read(csv: &Csv, file: &Windows<'_>) -> Result<Option<Self>> {
        let mut head = None;
        file.read(file.start..u64::MAX, |window| {
            // Every split reads the head, which is nearly always short.
            let short = &window.text[..window.text.len().min(2048)];
            head = Self::parse(csv, window, short, window.last && short.len() == window.text.len())?;
            if head.is_none() {
                head = Self::parse(csv, window, window.text, window.last)?;
            }
            Ok(head.is_none().then_some(file.start))
        })?;
        Ok(head)
    }

    /// None if it takes more text, or there is no row.
    fn parse(csv: &Csv, window: &Window<'_>, text: &[u8], last: bool) -> Result<Option<Self>> {
        let next_line = |from: usize| memchr2(b'\n', b'\r', &text[from..]).map(|at| after_line_end(text, from + at));
        let Some(mut from) = (0..csv.skip_lines).try_fold(0, |from, _| next_line(from)) else { return Ok(None) };
        let mut given = csv.separator;
        // Excel's way to name the separator.
        if let [b's', b'e', b'p', b'=', separator @ ..0x80, b'\r' | b'\n', ..] = text[from..] {
            (given, from) = (given.or(Some(separator)), after_line_end(text, from + 5));
        }
        let (text, fail) = (&text[from..], |at: usize, reason: Error| reason.at(window.offset(from + at)));
        let sample = dialect::get_sample(text, last);
        let separator = match (given, &find_separators(text, csv.quote)[..], sample) {
            (Some(separator), ..) | (None, &[separator], _) => separator,
            (None, _, None) => return Ok(None),
            (None, [], _) => b',',
            (None, candidates, Some(sample)) => {
                dialect::choose_separator(candidates, csv.quote, sample).map_err(|reason| fail(0, reason))?
            }
        };
        let (dialect, mut scan) = (Dialect { separator, quote: csv.quote }, Scan::default());
        let whole = scan.run(dialect, text, last);
        let (first, second) = match find_first_rows(&scan, dialect, text) {
            (None, _) if last && whole < text.len() => return Err(fail(whole, crate::rows::open_quote())),
            (Some(first), second) => (first, second),
            _ => return Ok(None),
        };
        let (width, names_rows) = (first.fields.len(), csv.header && csv.names.is_empty());
        if csv.header && scan.flaws.first().is_some_and(|flaw| (*flaw as usize) < first.next) {
            return Err(fail(first.start, Error::new(crate::rows::AFTER_QUOTE)));
        }
        if !csv.is_quote_explicit {
            dialect::check_stray_quotes(dialect, text[first.start..first.next].trim_ascii_end(), width)
                .map_err(|reason| fail(first.start, reason))?;
        }
        let names = get_column_names(csv, &first).map_err(|reason| fail(first.start, reason))?;
        if let (None, 1, [], Some(sample)) = (given, width, &csv.names[..], sample)
            && let Some(separator) = dialect::find_later_separator(csv.quote, sample)
        {
            let cause = format_args!(
                "its first row, `{}`, has one field and later rows are separated by `{}`",
                table::format_excerpt(&first.fields[0]),
                separator.escape_ascii()
            );
            return Err(fail(first.start, report_title(cause)));
        }
        if names_rows && names.len() == 1 && second.is_none() && !last {
            return Ok(None);
        } else if let (Some(second), [name], true) = (second, &names[..], names_rows) {
            let several = second.filled_count > 1;
            if several || given.is_none() && width == 1 && !find_separators(&text[second.start..], csv.quote).is_empty()
            {
                let cause = format_args!("its first row, `{name}`, has one field and the next has more");
                return Err(fail(first.start, report_title(cause)));
            }
        }
        let end = match csv.header {
            true if first.next == text.len() && !text.ends_with(b"\n") && !text.ends_with(b"\r") => u64::MAX,
            true => window.offset(from + first.next),
            false => window.offset(from),
        };
        Ok(Some(Self { dialect, names, first_row: first.fields, width, end }))
    }
}

fn report_title(cause: std::fmt::Arguments<'_>) -> Error {
    Error::new(format_args!("{cause}; {TITLE_HINT}, or if it is one column, a `separator` that it lacks"))
}

/// The first two rows that are not blank. Their unquoted fields are trimmed.
fn find_first_rows(scan: &Scan, dialect: Dialect, text: &[u8]) -> (Option<Row>, Option<Row>) {
    let get_value = |field: &[u8]| dialect.unescape(field, dialect.strip_quotes(field, 0..field.len())).into_owned();
    let rows = scan.rows().map(|(row, _)| {
        let fields: Vec<_> = scan.fields(row.clone()).map(|field| text[field].trim_ascii()).collect();
        Row {
            filled_count: fields.iter().rposition(|field| !field.is_empty()).map_or(0, |index| index + 1),
            fields: fields.into_iter().map(get_value).collect(),
            start: row.start,
            next: after_line_end(text, row.end),
        }
    });
    let mut rows = rows.filter(|row| row.filled_count > 0);
    (rows.next(), rows.next())
}

fn get_column_names(csv: &Csv, first_row: &Row) -> Result<Vec<String>> {
    let fields = &first_row.fields;
    let make_default_name = |index: usize| format!("column{index}");
    let get_name = |(index, field): (usize, &Vec<u8>)| match str::from_utf8(field) {
        Ok("") => Ok(make_default_name(index)),
        Ok(name) if !name.contains('\0') => Ok(name.to_owned()),
        _ => bail!("its header is not text in this encoding; set `encoding`, such as \"windows-1252\" or \"utf-16le\""),
    };
    let names = match (csv.names.len(), csv.header) {
        (0, false) => (0..fields.len()).map(make_default_name).collect(),
        (0, true) => fields[..first_row.filled_count].iter().enumerate().map(get_name).collect::<Result<_>>()?,
        (count, _) if count == fields.len() => csv.names.clone(),
        (count, _) => bail!("`names` has {count} names, and its first row has {} fields", fields.len()),
    };
    if let Some(name) = table::repeated(names.iter().map(String::as_str)) {
        bail!("two columns are named `{name}`; set `names`, or `header = false` if its first row is data");
    }
    Ok(names)
}
