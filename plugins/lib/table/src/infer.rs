//! Infers types for untyped text, as a query reads CSV, XML and `name=value` directories.

use crate::number::{F64Fit, NumberSample, get_f64_fit};
use crate::{parse, time};
use millrace::batch::Builder;
use millrace::{Kind, Result, Type, bail};

/// Summarises the present values of one column of a sample.
#[derive(Default)]
pub struct TextSample {
    /// The type of the values so far; for numbers only that they are numbers.
    ty: Type,
    numbers: NumberSample,
}

/// Whether a number's spelling carries information, as in a postal code or a telephone number.
fn is_identifier(text: &[u8]) -> bool {
    matches!(text, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..])
}

fn find_timestamp_type(text: &[u8]) -> Option<Type> {
    let candidates = [6, 9].into_iter().flat_map(|scale| [(Kind::LocalTimestamp, scale), (Kind::Timestamp, scale)]);
    let mut candidates = candidates.map(|(kind, scale)| Type { scale, ..kind.into() });
    candidates.find(|ty| time::timestamp(text, ty.scale, ty.kind == Kind::Timestamp).is_some())
}

impl TextSample {
    /// Adds a value that is not null.
    pub fn add_value(&mut self, text: &[u8]) {
        if self.ty.kind == Kind::Text {
            return;
        }
        let text = text.trim_ascii();
        let ty = if !is_identifier(text) && parse::float(text, f64::is_finite).is_some() {
            self.numbers.add_number(text);
            Kind::F64.into()
        } else if parse::boolean(text).is_some() {
            Kind::Bool.into()
        } else if time::date(text).is_some() {
            Kind::Date.into()
        } else {
            find_timestamp_type(text).unwrap_or_else(|| Kind::Text.into())
        };
        if ty.kind != self.ty.kind || ty.scale != self.ty.scale {
            self.ty = widen_scalar(&self.ty, &ty);
        }
    }

    /// The narrowest type that holds every value unchanged; null if there were none.
    pub fn get_type(&self) -> Type {
        match self.ty.kind {
            Kind::F64 => self.numbers.get_type().unwrap_or_else(|| Kind::Text.into()),
            _ => self.ty.clone(),
        }
    }
}

/// The narrowest inferred type that covers two others that have no children. Null stands for no values.
pub fn widen_scalar(left: &Type, right: &Type) -> Type {
    use Kind::{Date, Decimal, F64, I64, LocalTimestamp, Null, Text, Timestamp};
    let wider = match (left.kind, right.kind) {
        // Only an inferred decimal, which has 38 digits, can be read at another scale.
        _ if [left, right].iter().any(|ty| ty.kind == Decimal && ty.precision < 38) => return Text.into(),
        (Decimal, Decimal) | (Timestamp, Timestamp) | (LocalTimestamp, LocalTimestamp) => {
            std::cmp::max_by_key(left, right, |ty| ty.scale)
        }
        (Null, _) | (I64, F64 | Decimal) | (F64, Decimal) | (Date, LocalTimestamp) => right,
        (_, Null) | (F64 | Decimal, I64) | (Decimal, F64) | (LocalTimestamp, Date) => left,
        _ if left.kind == right.kind => left,
        _ => return Text.into(),
    };
    wider.clone()
}

/// As [`parse_into`](crate::parse_into) for a type that is inferred and not optional: it also refuses `text`
/// that the type would change, such as `007` for an i64.
pub fn parse_inferred_into(text: &[u8], to: &mut Builder) -> Result {
    let trimmed = text.trim_ascii();
    let is_parsed = match to.ty().kind {
        Kind::I64 | Kind::F64 | Kind::Decimal if is_identifier(trimmed) => false,
        Kind::F64 if get_f64_fit(trimmed) == F64Fit::Lossy => false,
        Kind::LocalTimestamp if time::date(trimmed).is_some() => {
            parse::push(&[trimmed, b"T00:00"].concat(), to).is_some()
        }
        _ => parse::push(text, to).is_some(),
    };
    if !is_parsed {
        bail!("`{}` does not fit {}, the type inferred from the sample", parse::format_excerpt(text), to.ty());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inferred_type_holds_every_value() {
        for (values, expected) in [
            (&["1", "-20", "0"][..], "i64"),
            (&["1", "0.5", "1e3", "NaN"], "f64"),
            (&["1", "007"], "text"),
            (&["+4712345678"], "text"),
            (&["18446744073709551615", "1"], "decimal(38, 0)"),
            (&["true", "FALSE"], "bool"),
            (&["true", "1"], "text"),
            (&["2024-02-29"], "date"),
            (&["2024-02-29", "2024-02-29 10:00:00"], "local-timestamp(6)"),
            (&["2024-02-29T10:00:00Z", "2024-02-29T10:00:00.123456789+01"], "timestamp(9)"),
            (&["2024-02-29T10:00:00Z", "2024-02-29T10:00:00"], "text"),
        ] {
            let mut sample = TextSample::default();
            values.iter().for_each(|value| sample.add_value(value.as_bytes()));
            assert_eq!(sample.get_type().to_string(), expected, "{values:?}");
            let mut column = Builder::new(&sample.get_type());
            assert!(
                values.iter().all(|value| parse_inferred_into(value.as_bytes(), &mut column).is_ok()),
                "{values:?}"
            );
        }
    }
}
