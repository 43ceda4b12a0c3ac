//! From record types to Avro's schema.

use millrace::prelude::*;
use serde_json::{Value as Json, json};

/// The schema, as JSON, of a record with these fields.
pub fn of(name: &str, columns: &[Type]) -> Result<String> {
    Ok(Records { name, count: 0 }.record(columns.iter().map(|column| (column.name.clone(), column)))?.to_string())
}

pub fn check_name(name: &str) -> Result {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if !starts_well || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        bail!("`{name}` is not an Avro name, which has only A-Z, a-z, _ and, after the first, 0-9");
    }
    Ok(())
}

/// Names a schema's records, no two of which may share one: `Record`, `Record_1` and so on.
struct Records<'a> {
    name: &'a str,
    count: usize,
}

impl Records<'_> {
    fn record<'a>(&mut self, fields: impl Iterator<Item = (String, &'a Type)>) -> Result<Json> {
        let name = if self.count == 0 { self.name.into() } else { format!("{}_{}", self.name, self.count) };
        self.count += 1;
        let field = |(name, ty): (String, &Type)| {
            check_name(&name)
                .map_err(|reason| format!("{reason}; rename it with `select`, as in \"{name} as other\""))?;
            let mut field = json!({ "name": name, "type": self.schema(ty)? });
            if ty.kind == Kind::Optional {
                field["default"] = Json::Null;
            }
            Ok(field)
        };
        Ok(json!({ "type": "record", "name": name, "fields": fields.map(field).collect::<Result<Vec<_>>>()? }))
    }

    fn schema(&mut self, ty: &Type) -> Result<Json> {
        let children = &ty.children;
        Ok(match ty.kind {
            Kind::Null => json!("null"),
            Kind::Bool => json!("boolean"),
            Kind::I32 => json!("int"),
            Kind::I64 => json!("long"),
            Kind::F32 => json!("float"),
            Kind::F64 => json!("double"),
            Kind::Text => json!("string"),
            Kind::Bytes => json!("bytes"),
            Kind::Date => json!({ "type": "int", "logicalType": "date" }),
            Kind::Timestamp | Kind::LocalTimestamp => {
                let unit = ["millis", "micros", "nanos"][usize::from(logical::stored_scale(ty) / 3 - 1)];
                let zone = if ty.kind == Kind::Timestamp { "" } else { "local-" };
                json!({ "type": "long", "logicalType": format!("{zone}timestamp-{unit}") })
            }
            Kind::Decimal => {
                json!({ "type": "bytes", "logicalType": "decimal", "precision": ty.precision, "scale": ty.scale })
            }
            Kind::Row => self.record(children.iter().map(|field| (field.name.clone(), field)))?,
            Kind::Tuple => self.record(children.iter().enumerate().map(|(at, field)| (format!("field{at}"), field)))?,
            Kind::List => json!({ "type": "array", "items": self.schema(&children[0])? }),
            Kind::Map if children[0].kind == Kind::Text => {
                json!({ "type": "map", "values": self.schema(&children[1])? })
            }
            // Avro's maps have only strings for keys. An array of pairs is stored just as a map is.
            Kind::Map => {
                json!({ "type": "array", "items": self.record(["key", "value"].map(String::from).into_iter().zip(children))? })
            }
            Kind::Optional => match children[0].kind {
                Kind::Optional => self.schema(&children[0])?,
                Kind::Null => json!(["null"]),
                _ => json!(["null", self.schema(&children[0])?]),
            },
            Kind::OneOf => bail!("it cannot write {ty}; give the inputs' values one type"),
        })
    }
}
