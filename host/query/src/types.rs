//! SQL types, their implicit conversions, and their correspondence with record types.

use millrace_records::{Kind, Type};
use std::fmt;
use std::sync::Arc;

/// The maximum number of digits in a decimal.
pub const MAX_PRECISION: u8 = 38;

/// The type of an expression, apart from its nullability.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// The type of an untyped `null`, which converts to every type.
    Null,
    /// `boolean`.
    Boolean,
    /// `integer`.
    Int32,
    /// `bigint`.
    Int64,
    /// `hugeint`, the type of a sum of integers. It has 38 digits.
    Int128,
    /// `float`.
    Float32,
    /// `double`.
    Float64,
    /// `decimal`.
    Decimal {
        /// The number of digits.
        precision: u8,
        /// The number of fractional digits.
        scale: u8,
    },
    /// `varchar`, which may be invalid UTF-8.
    Text,
    /// `blob`.
    Bytes,
    /// `date`: days since 1970-01-01.
    Date,
    /// `timestamp` or `timestamptz`: units of 10^-`scale` seconds since 1970-01-01.
    Timestamp {
        /// The number of fractional digits of a second.
        scale: u8,
        /// Whether it is an instant, and not a local time.
        utc: bool,
    },
    /// `interval`: months, days and microseconds.
    Interval,
    /// A list of items.
    List(Arc<Field>),
    /// A list of entries, each a struct of `key` and `value`.
    Map(Arc<Field>),
    /// Fields. Those of a tuple have empty names.
    Struct(Arc<[Field]>),
}

/// A column, struct field or list item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The name, which is empty for a list item.
    pub name: String,
    /// The type of the values.
    pub data_type: DataType,
    /// Whether a value may be null.
    pub nullable: bool,
}

impl Field {
    /// Creates a field.
    pub fn new(name: impl Into<String>, data_type: DataType, nullable: bool) -> Self {
        Self { name: name.into(), data_type, nullable }
    }

    /// Converts a record type. A one-of becomes a struct with a nullable field for each variant.
    pub fn from_record_type(record_type: &Type) -> Self {
        let Type { kind, precision, scale, .. } = *record_type;
        let mut children: Vec<_> = record_type.children.iter().map(Self::from_record_type).collect();
        let data_type = match kind {
            Kind::Null => DataType::Null,
            Kind::Bool => DataType::Boolean,
            Kind::I32 => DataType::Int32,
            Kind::I64 => DataType::Int64,
            Kind::F32 => DataType::Float32,
            Kind::F64 => DataType::Float64,
            Kind::Text => DataType::Text,
            Kind::Bytes => DataType::Bytes,
            Kind::Date => DataType::Date,
            Kind::Timestamp | Kind::LocalTimestamp => DataType::Timestamp { scale, utc: kind == Kind::Timestamp },
            Kind::Decimal => DataType::Decimal { precision, scale },
            Kind::Tuple | Kind::Row => DataType::Struct(children.into()),
            Kind::List => DataType::new_list(children[0].data_type.clone(), children[0].nullable),
            Kind::Map => {
                children.iter_mut().zip(["key", "value"]).for_each(|(child, name)| child.name = name.into());
                DataType::Map(Arc::new(Self::new("", DataType::Struct(children.into()), false)))
            }
            Kind::Optional => children.remove(0).data_type,
            Kind::OneOf => {
                let variants = children.into_iter().enumerate();
                DataType::Struct(
                    variants.map(|(index, child)| Self::new(format!("member{index}"), child.data_type, true)).collect(),
                )
            }
        };
        Self::new(&record_type.name, data_type, matches!(kind, Kind::Null | Kind::Optional))
    }

    /// Returns the named record type that stores this field. `hugeint` and `interval` are stored as `decimal(38, 0)`.
    pub fn to_record_type(&self) -> Type {
        let record_type = match &self.data_type {
            DataType::Null => return Type::from(Kind::Null).named(&self.name),
            DataType::Boolean => Kind::Bool.into(),
            DataType::Int32 => Kind::I32.into(),
            DataType::Int64 => Kind::I64.into(),
            DataType::Int128 | DataType::Interval => Type { precision: MAX_PRECISION, ..Kind::Decimal.into() },
            DataType::Float32 => Kind::F32.into(),
            DataType::Float64 => Kind::F64.into(),
            &DataType::Decimal { precision, scale } => Type { precision, scale, ..Kind::Decimal.into() },
            DataType::Text => Kind::Text.into(),
            DataType::Bytes => Kind::Bytes.into(),
            DataType::Date => Kind::Date.into(),
            &DataType::Timestamp { scale, utc } => {
                Type { scale, ..if utc { Kind::Timestamp } else { Kind::LocalTimestamp }.into() }
            }
            DataType::List(item) => Type::nested(Kind::List, [item.to_record_type()]),
            DataType::Map(entry) => {
                let children = entry.data_type.get_children().iter().map(|child| child.to_record_type().named(""));
                Type::nested(Kind::Map, Vec::from_iter(children))
            }
            DataType::Struct(fields) => {
                let is_tuple = !fields.is_empty() && fields.iter().all(|field| field.name.is_empty());
                let children = Vec::from_iter(fields.iter().map(Self::to_record_type));
                Type::nested(if is_tuple { Kind::Tuple } else { Kind::Row }, children)
            }
        };
        if self.nullable { Type::nested(Kind::Optional, [record_type]) } else { record_type }.named(&self.name)
    }
}

impl DataType {
    /// `timestamp`: a local time in microseconds.
    pub const TIMESTAMP: Self = Self::Timestamp { scale: 6, utc: false };
    /// `timestamptz`: an instant in microseconds.
    pub const TIMESTAMP_UTC: Self = Self::Timestamp { scale: 6, utc: true };

    /// Creates a list type.
    pub fn new_list(item_type: Self, is_item_nullable: bool) -> Self {
        Self::List(Arc::new(Field::new("", item_type, is_item_nullable)))
    }

    /// Returns the fields of a struct, the item of a list or the entry of a map.
    pub fn get_children(&self) -> &[Field] {
        match self {
            Self::List(item) | Self::Map(item) => std::slice::from_ref(item),
            Self::Struct(fields) => fields,
            _ => &[],
        }
    }

    /// Returns this type with other children, as many as [`get_children`](Self::get_children) returns.
    pub fn with_children(&self, mut children: Vec<Field>) -> Self {
        match self {
            Self::List(_) => Self::List(Arc::new(children.remove(0))),
            Self::Map(_) => Self::Map(Arc::new(children.remove(0))),
            Self::Struct(_) => Self::Struct(children.into()),
            _ => self.clone(),
        }
    }

    /// Returns the precision and scale of an integer or decimal type.
    pub fn get_precision_and_scale(&self) -> Option<(u8, u8)> {
        match *self {
            Self::Int32 => Some((10, 0)),
            Self::Int64 => Some((19, 0)),
            Self::Int128 => Some((MAX_PRECISION, 0)),
            Self::Decimal { precision, scale } => Some((precision, scale)),
            _ => None,
        }
    }

    /// Returns the number of fractional digits of a decimal or timestamp, and 0 for other types.
    pub fn get_scale(&self) -> u8 {
        match *self {
            Self::Decimal { scale, .. } | Self::Timestamp { scale, .. } => scale,
            _ => 0,
        }
    }

    /// Whether this is `integer`, `bigint` or `hugeint`.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int32 | Self::Int64 | Self::Int128)
    }

    /// Whether this is `float` or `double`.
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    /// Whether this is an integer or decimal type.
    pub fn is_exact(&self) -> bool {
        self.get_precision_and_scale().is_some()
    }

    /// Whether this is an integer, decimal or floating-point type.
    pub fn is_numeric(&self) -> bool {
        self.is_exact() || self.is_float()
    }

    /// Whether this is a date or timestamp type.
    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp { .. })
    }

    /// Whether this is a list, map or struct type.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_) | Self::Struct(_))
    }
}

/// Returns the type to which both `left` and `right` convert implicitly.
pub fn get_common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Boolean, other) | (other, Boolean) if other.is_integer() => other.clone(),
        (Float64, other) | (other, Float64) if other.is_numeric() => Float64,
        (Float32, other) | (other, Float32) if other.is_numeric() => Float32,
        (Int128, other) | (other, Int128) if other.is_integer() => Int128,
        (Int32, Int64) | (Int64, Int32) => Int64,
        (Date, other @ Timestamp { scale, utc }) | (other @ Timestamp { scale, utc }, Date) => {
            if *scale > 6 {
                other.clone()
            } else {
                Timestamp { scale: 6, utc: *utc }
            }
        }
        (Timestamp { scale, utc }, Timestamp { scale: right_scale, utc: right_utc }) => {
            Timestamp { scale: *scale.max(right_scale), utc: *utc || *right_utc }
        }
        (List(_), List(_)) | (Map(_), Map(_)) | (Struct(_), Struct(_))
            if left.get_children().len() == right.get_children().len() =>
        {
            let merge_fields = |(left, right): (&Field, &Field)| {
                let is_same_name =
                    left.name.eq_ignore_ascii_case(&right.name) || left.name.is_empty() || right.name.is_empty();
                let data_type = get_common_type(&left.data_type, &right.data_type).filter(|_| is_same_name)?;
                Some(Field::new(&left.name, data_type, left.nullable || right.nullable))
            };
            left.with_children(
                left.get_children().iter().zip(right.get_children()).map(merge_fields).collect::<Option<_>>()?,
            )
        }
        _ => {
            let (left_precision, left_scale) = left.get_precision_and_scale()?;
            let (right_precision, right_scale) = right.get_precision_and_scale()?;
            let scale = left_scale.max(right_scale);
            let integer_digits = (left_precision - left_scale).max(right_precision - right_scale);
            Decimal { precision: (integer_digits + scale).min(MAX_PRECISION), scale }
        }
    })
}

impl fmt::Display for DataType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int32 => "integer",
            Self::Int64 => "bigint",
            Self::Int128 => "hugeint",
            Self::Float32 => "float",
            Self::Float64 => "double",
            Self::Decimal { precision, scale } => &format!("decimal({precision},{scale})"),
            Self::Text => "varchar",
            Self::Bytes => "blob",
            Self::Date => "date",
            Self::Timestamp { utc: false, .. } => "timestamp",
            Self::Timestamp { utc: true, .. } => "timestamptz",
            Self::Interval => "interval",
            Self::List(item) => &format!("{}[]", item.data_type),
            Self::Map(entry) => {
                let children = entry.data_type.get_children();
                &format!("map({}, {})", children[0].data_type, children[1].data_type)
            }
            Self::Struct(fields) => {
                let format_field =
                    |field: &Field| format!("{} {}", field.name, field.data_type).trim_start().to_owned();
                &format!("struct({})", Vec::from_iter(fields.iter().map(format_field)).join(", "))
            }
        };
        formatter.write_str(name)
    }
}
