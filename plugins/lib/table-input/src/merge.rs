//! Widens the types that were inferred for each file of an input to one type.

use millrace::{Kind, Type};
use std::collections::BTreeMap;

/// One row type for all of `files`: their columns by name, in order of first appearance.
pub fn merge_file_types<'a>(mut files: impl Iterator<Item = &'a Type>) -> Option<Type> {
    let first = files.next()?.clone();
    let mut merged = files.try_fold(first, |merged, file| merge_types(&merged, file))?;
    replace_unknown_types(&mut merged);
    Some(merged)
}

/// A column whose sample had only absent values is text.
fn replace_unknown_types(ty: &mut Type) {
    match &mut ty.children[..] {
        [child] if matches!(ty.kind, Kind::Optional | Kind::List) && child.kind == Kind::Null => {
            child.kind = Kind::Text
        }
        children => children.iter_mut().for_each(replace_unknown_types),
    }
}

fn merge_types(left: &Type, right: &Type) -> Option<Type> {
    let merge_items = |kind| Some(Type::nested(kind, [merge_types(&left.children[0], &right.children[0])?]));
    let is_scalar = |ty: &Type| ty.children.is_empty() && ty.kind != Kind::Row;
    let merged = match (left.kind, right.kind) {
        (_, Kind::Null) => left.clone(),
        (Kind::Null, _) => right.clone(),
        _ if left == right => left.clone(),
        (Kind::Row, Kind::Row) => merge_rows(left, right)?,
        (Kind::Optional, Kind::Optional) => merge_items(Kind::Optional)?,
        (Kind::List, Kind::List) => merge_items(Kind::List)?,
        _ if is_scalar(left) && is_scalar(right) => table::widen_scalar(left, right),
        _ => return None,
    };
    Some(merged.named(&left.name))
}

fn merge_rows(left: &Type, right: &Type) -> Option<Type> {
    let indexes: BTreeMap<_, _> = left.children.iter().map(|field| &field.name).zip(0..).collect();
    let mut merged = left.clone();
    for field in &right.children {
        match indexes.get(&field.name) {
            Some(&index) => merged.children[index] = merge_types(&left.children[index], field)?,
            None => merged.children.push(field.clone()),
        }
    }
    Some(merged)
}
