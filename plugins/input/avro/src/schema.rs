//! From a file's schema to record types, and the shapes that read them.

use crate::decode::{Leaf, Shape};
use apache_avro::schema::{InnerDecimalSchema, NamesRef, ResolvedSchema, Schema, UuidSchema};
use apache_avro::validator::{RecordFieldNameValidator, set_record_field_name_validator};
use logical::{decimal_type, timestamp_type};
use millrace::prelude::*;
use serde_json::Value as Json;

/// A field's name and type, and its shape. A field that has no type can still be skipped.
pub type Field = ((String, Result<Type>), Shape);

/// Some writers allow any name, and a name does not change how a field is stored.
struct AnyName;

impl RecordFieldNameValidator for AnyName {
    fn validate(&self, _: &str) -> apache_avro::AvroResult<()> {
        Ok(())
    }
}

/// Defaults matter only to a reader with another schema, and Java's writer lets wrong ones through.
fn remove_defaults(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(remove_defaults),
        Json::Object(members) => {
            members.remove("default");
            members.values_mut().for_each(remove_defaults);
        }
        _ => {}
    }
}

/// The fields of a record; any other schema is one field, `value`.
pub fn fields(json: &[u8]) -> Result<Vec<Field>> {
    let invalid = |reason: &dyn std::fmt::Display| format!("its schema is not valid: {reason}");
    _ = set_record_field_name_validator(Box::new(AnyName));
    let mut json = serde_json::from_slice(json).map_err(|reason| invalid(&reason))?;
    remove_defaults(&mut json);
    let schema = Schema::parse(json).map_err(|reason| invalid(&reason))?;
    let resolved = ResolvedSchema::new(&schema).map_err(|reason| invalid(&reason))?;
    let mut walk = Walk { names: resolved.get_names(), nodes: 0 };
    let mut field = |name: &str, schema| walk.read(schema, 2).map(|(ty, shape)| ((name.into(), ty), shape));
    match &schema {
        Schema::Record(record) => record.fields.iter().map(|known| field(&known.name, &known.schema)).collect(),
        other => Ok(vec![field("value", other)?]),
    }
}

struct Walk<'a> {
    names: &'a NamesRef<'a>,
    /// Counted, because a name that is used twice at each level doubles the type at each.
    nodes: usize,
}

fn nested(kind: Kind, children: impl IntoIterator<Item = Result<Type>>) -> Result<Type> {
    Ok(Type::nested(kind, children.into_iter().collect::<Result<Vec<_>>>()?))
}

impl Walk<'_> {
    fn read(&mut self, schema: &Schema, depth: usize) -> Result<(Result<Type>, Shape)> {
        self.nodes += 1;
        if depth > Type::MAX_DEPTH {
            bail!("its schema contains itself, or is nested more than {} deep", Type::MAX_DEPTH);
        } else if self.nodes > Type::MAX_NODES {
            bail!("its schema contains itself, or has more than {} parts", Type::MAX_NODES);
        }
        Ok(match schema {
            Schema::Ref { name } => {
                self.read(self.names.get(name).ok_or_else(|| format!("its schema does not define `{name}`"))?, depth)?
            }
            Schema::Record(record) => {
                let (mut types, mut shapes) = (Vec::new(), Vec::new());
                for field in &record.fields {
                    let (ty, shape) = self.read(&field.schema, depth + 1)?;
                    types.push(ty.map(|ty| ty.named(&field.name)));
                    shapes.push((shape, Some(shapes.len())));
                }
                (nested(Kind::Row, types), Shape::Record(shapes))
            }
            Schema::Array(array) => {
                let (ty, shape) = self.read(&array.items, depth + 1)?;
                (nested(Kind::List, [ty]), Shape::Items(vec![shape]))
            }
            Schema::Map(map) => {
                let (ty, shape) = self.read(&map.types, depth + 1)?;
                let entry = vec![Shape::Leaf(Leaf::Bytes(None)), shape];
                (nested(Kind::Map, [Ok(Kind::Text.into()), ty]), Shape::Items(entry))
            }
            Schema::Union(union) => self.union(union.variants(), depth)?,
            _ => {
                let (ty, leaf) = leaf(schema);
                (ty, Shape::Leaf(leaf))
            }
        })
    }

    /// With several members besides null, it is a row of an optional for each, as Spark reads it.
    fn union(&mut self, variants: &[Schema], depth: usize) -> Result<(Result<Type>, Shape)> {
        let null = variants.iter().position(|variant| matches!(variant, Schema::Null));
        let members = variants.iter().filter(|variant| !matches!(variant, Schema::Null));
        let members = members.map(|member| self.read(member, depth + 1)).collect::<Result<Vec<_>>>()?;
        let (mut types, members): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let members = members.into_iter().zip((0..).map(Some)).collect();
        let member = |(index, ty)| nested(Kind::Optional, [ty]).map(|ty| ty.named(format!("member{index}")));
        let ty = match types.len() {
            0 => Ok(Kind::Null.into()),
            1 => types.remove(0),
            _ => nested(Kind::Row, types.into_iter().enumerate().map(member)),
        };
        Ok((if null.is_some() { nested(Kind::Optional, [ty]) } else { ty }, Shape::Union { null, members }))
    }
}

fn leaf(schema: &Schema) -> (Result<Type>, Leaf) {
    let timestamp = |utc, scale| (Ok(timestamp_type(utc, scale)), Leaf::Long);
    let (kind, leaf) = match schema {
        Schema::Boolean => (Kind::Bool, Leaf::Boolean),
        Schema::Int => (Kind::I32, Leaf::Int),
        Schema::Long => (Kind::I64, Leaf::Long),
        Schema::Float => (Kind::F32, Leaf::Float(4)),
        Schema::Double => (Kind::F64, Leaf::Float(8)),
        Schema::Bytes | Schema::BigDecimal | Schema::Uuid(UuidSchema::Bytes) => (Kind::Bytes, Leaf::Bytes(None)),
        Schema::String | Schema::Uuid(UuidSchema::String) => (Kind::Text, Leaf::Bytes(None)),
        Schema::Uuid(UuidSchema::Fixed(fixed)) => (Kind::Text, Leaf::Uuid(fixed.size)),
        Schema::Fixed(fixed) | Schema::Duration(fixed) => (Kind::Bytes, Leaf::Bytes(Some(fixed.size))),
        Schema::Enum(choices) => (Kind::Text, Leaf::Enum(choices.symbols.clone())),
        Schema::Date => (Kind::Date, Leaf::Int),
        Schema::TimeMillis => (Kind::Text, Leaf::Time(3)),
        Schema::TimeMicros => (Kind::Text, Leaf::Time(6)),
        Schema::TimestampMillis => return timestamp(true, 3),
        Schema::TimestampMicros => return timestamp(true, 6),
        Schema::TimestampNanos => return timestamp(true, 9),
        Schema::LocalTimestampMillis => return timestamp(false, 3),
        Schema::LocalTimestampMicros => return timestamp(false, 6),
        Schema::LocalTimestampNanos => return timestamp(false, 9),
        Schema::Decimal(decimal) => {
            let size = if let InnerDecimalSchema::Fixed(fixed) = &decimal.inner { Some(fixed.size) } else { None };
            return (decimal_type(decimal.precision.get() as i64, decimal.scale as i64), Leaf::Decimal(size));
        }
        Schema::Null
        | Schema::Ref { .. }
        | Schema::Record(_)
        | Schema::Array(_)
        | Schema::Map(_)
        | Schema::Union(_) => (Kind::Null, Leaf::Null),
    };
    (Ok(kind.into()), leaf)
}
