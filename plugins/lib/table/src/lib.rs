//! What the formats of tables have in common: which columns a record is written as, and how text becomes a typed value.

mod infer;
mod names;
mod number;
mod parse;
mod parse_column;
mod time;

pub use infer::{TextSample, parse_inferred_into, widen_scalar};
pub use names::{find_similar_name, is_typing_error, report_unknown_column};
pub use number::{F64Fit, NumberSample, get_f64_fit};
pub use parse::{format_excerpt, parse_into, parses};
pub use parse_column::parse_column;

use millrace::batch::{Batch, Column};
use millrace::{Kind, RecordType, Result, Type, bail};
use std::collections::BTreeSet;

/// As [`RecordType::columns`], which must all have different names.
pub fn columns(types: &RecordType) -> Result<Vec<Type>> {
    let columns = types.columns();
    if let Some(name) = repeated(columns.iter().map(|column| column.name.as_str())) {
        bail!("two columns of {types} would be named `{name}`; rename one of them, or leave it out");
    }
    Ok(columns)
}

/// A batch's columns, in the order of [`columns`].
pub fn flatten<'a>(batch: &Batch<'a>) -> Vec<Column<'a>> {
    let fields = |side: &Column<'a>| match side.ty.kind {
        Kind::Null | Kind::Row | Kind::Tuple => side.children.clone(),
        _ => vec![side.clone()],
    };
    [&batch.keys, &batch.values].into_iter().flat_map(fields).collect()
}

/// `optional<ty>`.
pub fn make_optional(ty: impl Into<Type>) -> Type {
    Type::nested(Kind::Optional, [ty.into()])
}

/// The type inside an optional, or else `ty` itself.
pub fn strip_optional(ty: &Type) -> &Type {
    if ty.kind == Kind::Optional { &ty.children[0] } else { ty }
}

/// Whether `ty`, optional or not, is text from a file that has no types, in which empty text is a missing value.
pub fn is_untyped(ty: &Type) -> bool {
    strip_optional(ty).kind == Kind::Text && strip_optional(ty).class == Type::UNTYPED
}

/// Whether `column` has a float that is -0.0, at any depth.
pub fn has_negative_zero(column: &Column<'_>) -> bool {
    match column.ty.kind {
        Kind::F32 => column.fixed().contains(&(-0f32).to_le_bytes()),
        Kind::F64 => column.fixed().contains(&(-0f64).to_le_bytes()),
        _ => column.children.iter().any(has_negative_zero),
    }
}

/// The first name that comes twice.
pub fn repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = BTreeSet::new();
    names.into_iter().find(|name| !seen.insert(*name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(key: &str, value: &str) -> Result<Vec<String>> {
        let types = RecordType::new(key.parse::<Type>()?, value.parse::<Type>()?);
        Ok(columns(&types)?.into_iter().map(|column| column.name).collect())
    }

    #[test]
    fn columns_are_the_keys_fields_then_the_values() {
        assert_eq!(names("null", "row<a: i64, b: text>").unwrap(), ["a", "b"]);
        assert_eq!(names("tuple<text, i32>", "list<i64>").unwrap(), ["key0", "key1", "value"]);
        assert!(names("text", "row<key: i64>").unwrap_err().to_string().contains("would be named `key`"));
    }
}
