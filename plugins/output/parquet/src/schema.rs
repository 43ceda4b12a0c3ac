//! From record types to Parquet's schema, and the leaves that write it.

use crate::leaf::Leaf;
use millrace::prelude::*;
use parquet::basic::{LogicalType as Logical, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type as Stored, TypePtr};
use std::sync::Arc;

pub fn of(columns: &[Type]) -> Result<(SchemaDescPtr, Vec<Leaf>)> {
    if columns.is_empty() {
        bail!("a Parquet file needs at least one column, and these records have none");
    }
    let mut walk = Walk::default();
    let field = |(index, column): (usize, &Type)| {
        walk.field(index, column, &column.name).map_err(|reason| format!("column `{}`: {reason}", column.name).into())
    };
    let fields = columns.iter().enumerate().map(field).collect::<Result<_>>()?;
    let schema = SchemaDescriptor::new(Arc::new(Stored::group_type_builder("schema").with_fields(fields).build()?));
    let leaves = walk.leaves.into_iter().zip(schema.columns()).map(|((path, ty), column)| Leaf::new(path, ty, column));
    let leaves = leaves.collect();
    Ok((Arc::new(schema), leaves))
}

#[derive(Default)]
struct Walk {
    /// A column, and then a child at each level of its type.
    path: Vec<usize>,
    leaves: Vec<(Vec<usize>, Type)>,
}

fn group(name: &str, repetition: Repetition, logical: Option<Logical>, fields: Vec<TypePtr>) -> Result<TypePtr> {
    let group = Stored::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
    Ok(Arc::new(group.with_fields(fields).build()?))
}

impl Walk {
    /// Parquet cannot tell one absent level of an optional optional from the other, so they become one.
    fn field(&mut self, index: usize, mut ty: &Type, name: &str) -> Result<TypePtr> {
        let depth = self.path.len();
        let repetition =
            if matches!(ty.kind, Kind::Optional | Kind::Null) { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        self.path.push(index);
        while ty.kind == Kind::Optional {
            self.path.push(0);
            ty = &ty.children[0];
        }
        let field = match (ty.kind, &ty.children[..]) {
            (Kind::OneOf, _) => bail!("Parquet cannot hold {ty}; give the inputs' values one type"),
            (Kind::Row | Kind::Tuple, []) => bail!("Parquet cannot hold a row with no fields"),
            (Kind::Row | Kind::Tuple, fields) => {
                let field = |(index, field): (usize, &Type)| match ty.kind {
                    Kind::Row => self.field(index, field, &field.name),
                    _ => self.field(index, field, &format!("field{index}")),
                };
                group(name, repetition, None, fields.iter().enumerate().map(field).collect::<Result<_>>()?)
            }
            (Kind::List, [item]) => {
                let items = group("list", Repetition::REPEATED, None, vec![self.field(0, item, "element")?])?;
                group(name, repetition, Some(Logical::List), vec![items])
            }
            (Kind::Map, [key, _]) if matches!(key.kind, Kind::Optional | Kind::Null) => {
                bail!("the keys of a Parquet map cannot be absent, as those of {ty} can")
            }
            (Kind::Map, [key, value]) => {
                let entry = vec![self.field(0, key, "key")?, self.field(1, value, "value")?];
                group(
                    name,
                    repetition,
                    Some(Logical::Map),
                    vec![group("key_value", Repetition::REPEATED, None, entry)?],
                )
            }
            _ => {
                self.leaves.push((self.path.clone(), ty.clone()));
                primitive(ty, name, repetition)
            }
        };
        self.path.truncate(depth);
        field
    }
}

fn primitive(ty: &Type, name: &str, repetition: Repetition) -> Result<TypePtr> {
    let (precision, scale) = (ty.precision.into(), ty.scale.into());
    let (physical, logical) = match ty.kind {
        Kind::Bool => (Physical::BOOLEAN, None),
        Kind::I32 => (Physical::INT32, None),
        Kind::I64 => (Physical::INT64, None),
        Kind::F32 => (Physical::FLOAT, None),
        Kind::F64 => (Physical::DOUBLE, None),
        Kind::Text => (Physical::BYTE_ARRAY, Some(Logical::String)),
        Kind::Bytes => (Physical::BYTE_ARRAY, None),
        Kind::Date => (Physical::INT32, Some(Logical::Date)),
        Kind::Timestamp | Kind::LocalTimestamp => {
            let unit = match logical::stored_scale(ty) {
                3 => TimeUnit::MILLIS,
                6 => TimeUnit::MICROS,
                _ => TimeUnit::NANOS,
            };
            (Physical::INT64, Some(Logical::timestamp(ty.kind == Kind::Timestamp, unit)))
        }
        Kind::Decimal => {
            let physical = match precision {
                ..=9 => Physical::INT32,
                10..=18 => Physical::INT64,
                _ => Physical::FIXED_LEN_BYTE_ARRAY,
            };
            (physical, Some(Logical::decimal(scale, precision)))
        }
        _ => (Physical::INT32, Some(Logical::Unknown)),
    };
    let mut field =
        Stored::primitive_type_builder(name, physical).with_repetition(repetition).with_logical_type(logical);
    if ty.kind == Kind::Decimal {
        field = field.with_precision(precision).with_scale(scale);
    }
    if physical == Physical::FIXED_LEN_BYTE_ARRAY {
        field = field.with_length(16);
    }
    Ok(Arc::new(field.build()?))
}
