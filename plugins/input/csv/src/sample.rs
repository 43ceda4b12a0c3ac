//! Infers the types of columns from a file's first rows.

use crate::Csv;
use crate::head::Head;
use crate::scan::Scan;
use millrace::batch::Builder;
use millrace::{Kind, Result, Type, bail};
use table::{TextSample, make_optional, strip_optional};
use table_input::Request;
use text_table::{Windows, sample_end};

/// The default sample has at least this many bytes, and as many rows as DuckDB's if `MAX_SAMPLE_BYTES` hold them.
const MIN_SAMPLE_BYTES: u64 = 1 << 20;
const MIN_SAMPLE_ROWS: usize = 20_480;
const MAX_SAMPLE_BYTES: u64 = 32 << 20;

/// An optional type for each of `head.names`. Columns that need no inference, or have no values, are null inside.
pub fn infer_types(csv: &Csv, file: &Windows<'_>, head: &Head, request: &Request) -> Result<Vec<Type>> {
    let mut samples =
        Vec::from_iter(head.names.iter().map(|name| request.needs_inference(name).then(TextSample::default)));
    let is_complete = |row_count: usize, byte_count: u64| match csv.sample_bytes {
        Some(_) => byte_count >= sample_end(csv.sample_bytes),
        None => byte_count >= if row_count < MIN_SAMPLE_ROWS { MAX_SAMPLE_BYTES } else { MIN_SAMPLE_BYTES },
    };
    let mut scan = Scan::default();
    let mut row_count = 0;
    let end = if samples.iter().any(Option::is_some) { u64::MAX } else { 0 };
    file.read(head.end..end, |window| {
        let text = window.text;
        let scanned_length = scan.run(head.dialect, text, window.last);
        // A row of the wrong width is rejected when it is read.
        for (row, _) in scan.rows().filter(|(_, field_count)| *field_count == head.width) {
            if is_complete(row_count, window.offset(row.start) - head.end) {
                return Ok(None);
            }
            row_count += 1;
            for (field, sample) in scan.fields(row).zip(&mut samples) {
                let Some(sample) = sample else { continue };
                let value = &text[if scan.quoted { head.dialect.strip_quotes(text, field) } else { field }];
                if !value.is_empty() && value != csv.get_null_text() {
                    sample.add_value(value);
                }
            }
        }
        Ok(Some(window.offset(scanned_length)))
    })?;
    let get_type = |(sample, name): (&Option<TextSample>, _)| {
        make_optional(sample.as_ref().map(TextSample::get_type).unwrap_or_default()).named(name)
    };
    Ok(samples.iter().zip(&head.names).map(get_type).collect())
}

/// Fails if `header` is not set and the first row parses as the types of the columns, of which some are not text.
pub fn check_header(csv: &Csv, head: &Head, types: &[Type], request: &Request) -> Result {
    // Without `names`, a column that `schema` names was found in the first row, which is therefore a header.
    if csv.is_header_explicit
        || csv.names.is_empty() && head.names.iter().any(|name| request.get_declared_type(name).is_some())
    {
        return Ok(());
    }
    let types = types.iter().map(|ty| strip_optional(request.get_declared_type(&ty.name).unwrap_or(ty)));
    let mut typed_fields = types
        .zip(&head.first_row)
        .filter(|(ty, field)| !matches!(ty.kind, Kind::Text | Kind::Bytes | Kind::Null) && !field.is_empty())
        .peekable();
    if let Some((_, example)) = typed_fields.peek().copied()
        && typed_fields.all(|(ty, field)| table::parse_into(field, &mut Builder::new(ty)).is_ok())
    {
        bail!(
            "its first row has values such as `{}` where a header has names; set `header = false` if it is data, \
            or `header = true` if it is not",
            table::format_excerpt(example)
        );
    }
    Ok(())
}
