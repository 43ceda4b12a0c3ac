//! Binding of literals and type names.

use super::tree::Expr;
use crate::error::{QueryError, Result, bail};
use crate::types::{DataType, Field, MAX_PRECISION};
use sqlparser::ast::{self, ArrayElemTypeDef, ExactNumberInfo, TimezoneInfo, Value};

pub(super) fn bind_literal(value: &Value) -> Result<Expr> {
    Ok(match value {
        Value::Null => Expr::new_null(DataType::Null),
        Value::Boolean(value) => Expr::new_boolean(*value),
        Value::Number(text, _) => {
            Expr::parse_number(text).ok_or_else(|| QueryError::new(format!("`{text}` is not a valid number")))?
        }
        Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => Expr::new_text(text),
        Value::DollarQuotedString(text) => Expr::new_text(&text.value),
        Value::Placeholder(name) => bail!("the parameter `{name}` has no value"),
        _ => bail!("the literal `{value}` is not supported"),
    })
}

pub(super) fn bind_type(name: &ast::DataType) -> Result<DataType> {
    use ast::DataType as Name;
    Ok(match name {
        Name::Bool | Name::Boolean => DataType::Boolean,
        Name::Int(None) | Name::Integer(None) | Name::Int4(None) | Name::Int32 | Name::Signed => DataType::Int32,
        Name::BigInt(None) | Name::Int8(None) | Name::Int64 => DataType::Int64,
        Name::HugeInt | Name::Int128 => DataType::Int128,
        Name::Float(ExactNumberInfo::None) | Name::Float4 | Name::Real => DataType::Float32,
        Name::Double(ExactNumberInfo::None) | Name::DoublePrecision | Name::Float8 => DataType::Float64,
        Name::Decimal(digits) | Name::Numeric(digits) | Name::Dec(digits) => {
            let (precision, scale) = match *digits {
                ExactNumberInfo::None => (18, 3),
                ExactNumberInfo::Precision(precision) => (precision, 0),
                ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
            };
            if !(1..=MAX_PRECISION.into()).contains(&precision) || !(0..=precision as i64).contains(&scale) {
                bail!("`{name}` is invalid; expected a precision from 1 to 38 and a scale from 0 to the precision");
            }
            DataType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        Name::Varchar(_) | Name::Text | Name::String(_) | Name::Char(_) | Name::CharacterVarying(_) => DataType::Text,
        Name::Blob(None) | Name::Bytea | Name::Binary(None) | Name::Varbinary(None) => DataType::Bytes,
        Name::Date => DataType::Date,
        Name::Datetime(None) => DataType::TIMESTAMP,
        Name::Timestamp(scale @ (None | Some(..=9)), zone) => DataType::Timestamp {
            scale: scale.map_or(6, |scale| scale.next_multiple_of(3) as u8),
            utc: matches!(zone, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone),
        },
        Name::Interval { fields: None, precision: None } => DataType::Interval,
        Name::Array(ArrayElemTypeDef::SquareBracket(item, None)) => {
            if std::iter::successors(Some(name), |name| get_item_type(name)).count()
                > millrace_records::Type::MAX_DEPTH / 2
            {
                bail!("a list type is nested more than {} levels deep", millrace_records::Type::MAX_DEPTH / 2);
            }
            DataType::List(Field::new("", bind_type(item)?, true).into())
        }
        _ => match &*name.to_string().to_lowercase() {
            "long" => DataType::Int64,
            "timestamp_s" => DataType::Timestamp { scale: 0, utc: false },
            "timestamp_ms" => DataType::Timestamp { scale: 3, utc: false },
            "timestamp_ns" => DataType::Timestamp { scale: 9, utc: false },
            name => bail!(
                "the type `{name}` is not supported; expected boolean, integer, bigint, hugeint, float, double, \
                 decimal, varchar, blob, date, timestamp, timestamptz, interval or a list of one of them"
            ),
        },
    })
}

fn get_item_type(name: &ast::DataType) -> Option<&ast::DataType> {
    if let ast::DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)) = name { Some(item) } else { None }
}

/// Returns the range of `tinyint`, `smallint` or an unsigned type. Their values are held in a wider type.
pub(super) fn get_narrow_integer_range(name: &ast::DataType) -> Option<(i128, i128, DataType)> {
    Some(match &*name.to_string().to_lowercase() {
        "tinyint" | "int1" => (i8::MIN.into(), i8::MAX.into(), DataType::Int32),
        "smallint" | "int2" | "int16" | "short" => (i16::MIN.into(), i16::MAX.into(), DataType::Int32),
        "utinyint" | "uint8" => (0, u8::MAX.into(), DataType::Int32),
        "usmallint" | "uint16" => (0, u16::MAX.into(), DataType::Int32),
        "uinteger" | "uint32" => (0, u32::MAX.into(), DataType::Int64),
        "ubigint" | "uint64" => (0, u64::MAX.into(), DataType::Int128),
        _ => return None,
    })
}
