//! Values as text.

use crate::float::{print_f32, print_f64};
use crate::{Value, append};
use std::fmt;

const HEX: &[u8; 16] = b"0123456789abcdef";

impl Value<'_> {
    /// Appends the value as Hadoop's `toString` gives it, with `separator` between a tuple's or
    /// row's fields. A null appends nothing.
    #[inline]
    pub fn print(self, separator: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text(bytes) => append(out, bytes),
            Self::I64(number) => integer(number, out),
            _ => self.print_any(separator, out),
        }
    }

    fn print_any(self, separator: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Text(_) | Self::I64(_) => self.print(separator, out),
            Self::Bool(flag) => append(out, if flag { b"true" } else { b"false" }),
            Self::I32(number) => integer(number.into(), out),
            Self::F32(number) => print_f32(number, out),
            Self::F64(number) => print_f64(number, out),
            Self::Bytes(bytes) => {
                out.extend(
                    bytes.iter().flat_map(|byte| [HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)], b' ']),
                );
                out.truncate(out.len() - usize::from(!bytes.is_empty()));
            }
            Self::Date(days) => date(days.into(), out),
            Self::Timestamp { units, scale, utc } => timestamp(units, scale, utc, out),
            Self::Decimal { units, scale } => decimal(i128::from_le_bytes(units), scale.into(), out),
            Self::Tuple(fields) | Self::Row(fields) => {
                joined(fields.iter(), separator, out, |(_, field), out| field.print(separator, out));
            }
            Self::List(_) | Self::Map(_) => self.print_json(out),
        }
    }

    /// Appends the value as JSON: rows and maps as objects, tuples and lists as arrays, and as a
    /// string whatever JSON has no form for.
    pub fn print_json(self, out: &mut Vec<u8>) {
        let member = |(name, value): (Value<'_>, Value<'_>), out: &mut Vec<u8>| {
            name.print_quoted(out);
            out.push(b':');
            value.print_json(out);
        };
        let mut between = |open: u8, close: u8, contents: &dyn Fn(&mut Vec<u8>)| {
            out.push(open);
            contents(out);
            out.push(close);
        };
        match self {
            Self::Null => append(out, b"null"),
            Self::Bool(_) | Self::I32(_) | Self::I64(_) | Self::Decimal { .. } => self.print_any(b"", out),
            Self::F32(number) if number.is_finite() => self.print_any(b"", out),
            Self::F64(number) if number.is_finite() => self.print_any(b"", out),
            Self::Tuple(fields) => {
                between(b'[', b']', &|out| joined(fields.iter(), b",", out, |(_, field), out| field.print_json(out)));
            }
            Self::List(items) => between(b'[', b']', &|out| joined(items.iter(), b",", out, Value::print_json)),
            Self::Row(fields) => between(b'{', b'}', &|out| {
                joined(fields.iter().map(|(name, field)| (Value::Text(name.as_bytes()), field)), b",", out, member);
            }),
            Self::Map(items) => between(b'{', b'}', &|out| joined(items.iter().zip(items.values()), b",", out, member)),
            _ => self.print_quoted(out),
        }
    }

    fn print_quoted(self, out: &mut Vec<u8>) {
        let needs_escape = |byte: &u8| matches!(byte, 0..0x20 | b'"' | b'\\');
        out.push(b'"');
        let start = out.len();
        self.print(b",", out);
        if let Some(first) = out[start..].iter().position(needs_escape) {
            for byte in out.split_off(start + first) {
                match byte {
                    b'"' | b'\\' => out.extend([b'\\', byte]),
                    b'\n' => out.extend(b"\\n"),
                    b'\r' => out.extend(b"\\r"),
                    b'\t' => out.extend(b"\\t"),
                    0..0x20 => out.extend([b'\\', b'u', b'0', b'0', b'0' + (byte >> 4), HEX[usize::from(byte & 15)]]),
                    _ => out.push(byte),
                }
            }
        }
        out.push(b'"');
    }
}

/// As [`Value::print`] with tabs, and with bytes that are not UTF-8 replaced.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.print(b"\t", &mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

#[inline]
fn joined<T>(items: impl Iterator<Item = T>, separator: &[u8], out: &mut Vec<u8>, each: impl Fn(T, &mut Vec<u8>)) {
    for (index, item) in items.enumerate() {
        if index > 0 {
            append(out, separator);
        }
        each(item, out);
    }
}

fn integer(number: i64, out: &mut Vec<u8>) {
    append(out, itoa::Buffer::new().format(number).as_bytes());
}

/// Appends `before`, then a number that is not negative with zeros in front to make `width` digits.
fn padded(before: &[u8], number: i64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend(before);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend(digits.as_bytes());
}

/// Counts in years that start on 1 March, which puts each leap day last in its year.
fn date(days: i64, out: &mut Vec<u8>) {
    const DAYS_FROM_MARCH_OF_YEAR_0: i64 = 719_468;
    let since = days + DAYS_FROM_MARCH_OF_YEAR_0;
    let (mut year, mut day) = (since.div_euclid(146_097) * 400, since.rem_euclid(146_097));
    for (length, years, most) in [(36_524, 100, 3), (1461, 4, 24), (365, 1, 3)] {
        let whole = (day / length).min(most);
        (year, day) = (year + whole * years, day - whole * length);
    }
    let mut month = 3;
    for length in [31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31] {
        if day < length {
            break;
        }
        (month, day) = (month + 1, day - length);
    }
    if month > 12 {
        (year, month) = (year + 1, month - 12);
    }
    let sign: &[u8] = match year {
        ..0 => b"-",
        0..10_000 => b"",
        _ => b"+",
    };
    padded(sign, year.abs(), 4, out);
    padded(b"-", month, 2, out);
    padded(b"-", day + 1, 2, out);
}

fn timestamp(units: i64, scale: u8, utc: bool, out: &mut Vec<u8>) {
    let per_second = 10i64.pow(scale.into());
    let (seconds, fraction) = (units.div_euclid(per_second), units.rem_euclid(per_second));
    let time = seconds.rem_euclid(86_400);
    date(seconds.div_euclid(86_400), out);
    padded(b"T", time / 3600, 2, out);
    padded(b":", time / 60 % 60, 2, out);
    padded(b":", time % 60, 2, out);
    if fraction != 0 {
        padded(b".", fraction, scale.into(), out);
    }
    out.extend(utc.then_some(b'Z'));
}

fn decimal(units: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(units.unsigned_abs());
    out.extend((units < 0).then_some(b'-'));
    out.resize(out.len() + (scale + 1).saturating_sub(digits.len()), b'0');
    out.extend(digits.as_bytes());
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

#[cfg(test)]
mod tests {
    use crate::{Builder, Value};

    #[test]
    fn dates_and_decimals_print_in_iso_form() {
        let cases = [
            (Value::Date(0), "1970-01-01"),
            (Value::Date(11_016), "2000-02-29"),
            (Value::Date(-25_508), "1900-03-01"),
            (Value::Timestamp { units: -1, scale: 3, utc: true }, "1969-12-31T23:59:59.999Z"),
            (Value::Timestamp { units: 1_700_000_000, scale: 0, utc: false }, "2023-11-14T22:13:20"),
            (Value::Decimal { units: (-5i128).to_le_bytes(), scale: 2 }, "-0.05"),
            (Value::Bytes(&[0, 171]), "00 ab"),
        ];
        for (value, text) in cases {
            assert_eq!(value.to_string(), text);
        }
    }

    #[test]
    fn maps_print_as_json() {
        let mut maps = Builder::new(&"map<i32, optional<text>>".parse().unwrap());
        for (key, value) in [(1, Value::Text(b"a\"\n\x01")), (2, Value::Null)] {
            maps.children[0].push(Value::I32(key)).unwrap();
            maps.children[1].push(value).unwrap();
        }
        maps.end_row();
        assert_eq!(maps.column().get(0).to_string(), r#"{"1":"a\"\n\u0001","2":null}"#);
    }
}
