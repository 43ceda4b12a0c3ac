//! Keeps the fields of a row from being read back as extra fields or lines. Other keys and values keep Hadoop's bytes.

use memchr::memmem;
use millrace::batch::append;
use millrace::prelude::*;

/// Writes values, and refuses or escapes a separator in a field of a row.
pub struct RowFieldWriter<'a> {
    field_separator: &'a [u8],
    record_separator: &'a [u8],
    /// What a field may not contain. None is empty.
    reserved: Vec<&'a [u8]>,
    escapes: bool,
}

fn count_byte(byte: u8, text: &[u8]) -> usize {
    memchr::memchr_iter(byte, text).count()
}

impl<'a> RowFieldWriter<'a> {
    pub fn new(field_separator: &'a [u8], record_separator: &'a [u8], escapes: bool) -> Self {
        let mut reserved = vec![field_separator];
        // Readers of lines end them at CR and at LF.
        if matches!(record_separator, b"\n" | b"\r" | b"\r\n") {
            reserved.extend([b"\n", b"\r"].map(|line_end| &line_end[..]));
        } else {
            reserved.push(record_separator);
        }
        reserved.extend(escapes.then_some(&b"\\"[..]));
        reserved.retain(|text| !text.is_empty());
        Self { field_separator, record_separator, reserved, escapes }
    }

    /// True proves that no field in `text`, which has `row_count` records of `field_count` fields, has reserved bytes.
    pub fn has_only_separators(&self, text: &[u8], row_count: usize, field_count: usize) -> bool {
        self.reserved.iter().map(|reserved| reserved[0]).all(|byte| {
            let count_per_row = count_byte(byte, self.field_separator) * field_count.saturating_sub(1)
                + count_byte(byte, self.record_separator);
            count_byte(byte, text) == row_count * count_per_row
        })
    }

    /// Appends `value`. `field_name` is set if it is a row's field or part of one.
    pub fn write_value(&self, value: Value<'_>, field_name: Option<&str>, out: &mut Vec<u8>) -> Result {
        if let Value::Row(fields) | Value::Tuple(fields) = value {
            for (index, (name, field)) in fields.iter().enumerate() {
                append(out, if index > 0 { self.field_separator } else { &[] });
                self.write_value(field, if matches!(value, Value::Row(_)) { Some(name) } else { field_name }, out)?;
            }
            return Ok(());
        }
        let start = out.len();
        value.print(self.field_separator, out);
        let Some(name) = field_name else { return Ok(()) };
        let Some(found) = self.reserved.iter().find(|reserved| memmem::find(&out[start..], reserved).is_some()) else {
            return Ok(());
        };
        if !self.escapes {
            bail!(
                "the field `{name}` contains `{}`, which would be read back as a separator; \
                set `format` to \"csv\" or \"jsonl\", or set the option `escape = true`",
                found.escape_ascii()
            );
        }
        let field = out.split_off(start);
        for (index, byte) in field.iter().enumerate() {
            match byte {
                _ if !self.reserved.iter().any(|reserved| field[index..].starts_with(reserved)) => out.push(*byte),
                b'\n' | b'\r' | b'\t' | b'\\' => out.extend(byte.escape_ascii()),
                _ => out.extend(format!("\\x{byte:02x}").bytes()),
            }
        }
        Ok(())
    }
}
