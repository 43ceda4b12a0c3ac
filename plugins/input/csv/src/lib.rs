//! The `csv` input format.
//!
//! [`Head`] reads what comes before the rows, [`splits`] finds where rows truly start, [`scan`] finds
//! the fields in a window of text, and [`Rows`] makes columns of them. In a query, [`sample`] infers their types.

mod columns;
mod dialect;
mod grid;
mod head;
mod rows;
mod sample;
mod scan;
mod splits;

use head::Head;
use millrace::codecs::Encoding;
use millrace::prelude::*;
use rows::{EmptyRows, Rows};
use table::make_optional;
use table_input::{Request, RowWriter, StoredColumn, TableFormat, TableInput, find_directories};
use text_table::Windows;

#[derive(Options)]
struct CsvOptions {
    /// Whether the first row names the columns; by default it does, unless it looks like data, which is an error.
    header: Option<bool>,
    /// The columns' names, in place of the header's or of column0, column1…
    names: Vec<String>,
    /// What parts fields; by default the comma, semicolon, tab or bar that the first row has.
    separator: Option<String>,
    /// What encloses a field that holds separators or line ends, by default `"`; empty for none.
    quote: Option<String>,
    /// The character set, unless a byte order mark says; by default UTF-8.
    encoding: Option<String>,
    /// How many lines come before the table, such as a title.
    #[option(default = 0)]
    skip_lines: usize,
    /// What to do with a row whose fields are all empty: "reject" (the default), "skip" or "keep" (the default in a query).
    empty_rows: Option<String>,
    /// What stands for an absent value, besides an empty field, in optional columns and those that `schema` omits.
    null: Option<String>,
    /// Types for columns, by name; the others are text, or in a query are inferred.
    schema: Vec<(String, String)>,
    /// The columns to read; by default all.
    columns: Vec<String>,
    /// The types of columns that come from `name=value` directories; by default `optional<text>`.
    directory_types: Vec<(String, String)>,
    /// How many bytes of each file a query infers types from, by default 1 MiB or 20,480 rows; 0 for all of it.
    sample: Option<u64>,
}

struct Csv {
    header: bool,
    is_header_explicit: bool,
    names: Vec<String>,
    separator: Option<u8>,
    quote: Option<u8>,
    /// Whether the job set `quote`, and so declared that the file has quoted fields.
    is_quote_explicit: bool,
    encoding: Encoding,
    skip_lines: usize,
    empty_rows: Option<EmptyRows>,
    null: Option<String>,
    sample_bytes: Option<u64>,
}

impl TableFormat for Csv {
    type Options = CsvOptions;
    const SPLITTING: Splitting = Splitting::Listed;

    fn new(options: CsvOptions) -> Result<(Self, Request)> {
        let character = |option: &str, text: &str| match text.as_bytes() {
            [byte] if !b"\r\n".contains(byte) => Ok(*byte),
            _ => bail!("`{option}` must be one ASCII character that is not a line end, such as \";\" or \"\\t\""),
        };
        let separator = options.separator.map(|text| character("separator", &text)).transpose()?;
        let quote = Some(options.quote.as_deref().unwrap_or("\"")).filter(|text| !text.is_empty());
        let quote = quote.map(|text| character("quote", text)).transpose()?;
        if quote.is_some_and(|quote| separator.map_or(dialect::SEPARATORS.contains(&quote), |other| other == quote)) {
            bail!("`quote` must differ from `separator`");
        }
        let empty_rows = match options.empty_rows.as_deref() {
            None => None,
            Some("reject") => Some(EmptyRows::Reject),
            Some("skip") => Some(EmptyRows::Skip),
            Some("keep") => Some(EmptyRows::Keep),
            Some(other) => bail!("`empty-rows` is \"reject\", \"skip\" or \"keep\", not \"{other}\""),
        };
        let request = Request::new(options.schema, options.columns, options.directory_types)?;
        if let Some(ty) = request.declared.iter().find(|ty| !table::parses(ty)) {
            bail!("option `schema`: `{}` is {ty}, and CSV has no nested values; read it as text", ty.name);
        }
        let csv = Self {
            header: options.header.unwrap_or(true),
            is_header_explicit: options.header.is_some(),
            names: options.names,
            separator,
            quote,
            is_quote_explicit: options.quote.is_some(),
            encoding: Encoding::new(options.encoding.as_deref())?,
            skip_lines: options.skip_lines,
            empty_rows,
            null: options.null,
            sample_bytes: options.sample,
        };
        Ok((csv, request))
    }

    fn probe(&self, whole: &Split, request: &Request) -> Result<Vec<StoredColumn>> {
        let make_untyped = |name: &String| {
            let text = Type::annotate_text(Type::UNTYPED);
            match request.is_query() {
                true => make_optional(Kind::Null),
                false if self.null.is_some() => make_optional(text),
                false => text,
            }
            .named(name)
        };
        let types = match self.open(whole)? {
            Some((file, head)) => {
                let types = match request.is_query() {
                    true => sample::infer_types(self, &file, &head, request)?,
                    false => head.names.iter().map(make_untyped).collect(),
                };
                sample::check_header(self, &head, &types, request)?;
                types
            }
            None if !self.names.is_empty() => self.names.iter().map(make_untyped).collect(),
            // An empty file has whichever columns the job names.
            None if let Some(columns) = &request.columns => {
                let directories = find_directories(&whole.path);
                let names = columns.iter().chain(request.declared.iter().map(|ty| &ty.name));
                names.filter(|name| directories.iter().all(|other| other.name != **name)).map(make_untyped).collect()
            }
            None => Vec::new(),
        };
        Ok(types.into_iter().map(StoredColumn::from).collect())
    }

    fn list_splits(&self, whole: &Split, _: &Request, split_size: u64) -> Result<Vec<u64>> {
        let Some((file, head)) = self.open(whole)? else { return Ok(Vec::new()) };
        splits::list(whole, &file, &head, split_size, !self.is_quote_explicit)
    }

    fn read(&self, split: &Split, request: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result {
        let Some((file, head)) = self.open(split)? else { return Ok(()) };
        let mut rows = Rows::new(self, &head, request, row_type, &file.encoding)?;
        let is_last_split = split.end == u64::MAX;
        file.read(split.start.max(head.end)..split.end, |window| rows.emit(window, is_last_split, out).map(Some))
    }
}

impl Csv {
    /// None for a file with no rows and no header.
    fn open<'a>(&self, split: &'a Split) -> Result<Option<(Windows<'a>, Head)>> {
        let file = Windows::open(split, &self.encoding, "a quote may have been left open")?;
        Ok(Head::read(self, &file)?.map(|head| (file, head)))
    }

    /// The `null` option; empty if it is not set.
    fn get_null_text(&self) -> &[u8] {
        self.null.as_deref().unwrap_or_default().as_bytes()
    }
}

export!(TableInput<Csv>: InputFormat + Pushdown);
