//! Columns that come from `name=value` directories, as Hive lays out a partitioned table.

use millrace::batch::Builder;
use millrace::prelude::*;
use millrace::pushdown::Filter;
use table::{TextSample, make_optional, strip_optional};

/// Hive's name for the partition of an absent value.
const ABSENT: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// One `name=value` directory.
#[derive(Clone)]
pub struct Directory {
    /// The column's name.
    pub name: String,
    /// None for an absent value.
    text: Option<Vec<u8>>,
}

/// The directories on a file's `path` that name a column, outermost first. Of two with one name, the inner counts.
pub fn find_directories(path: &[u8]) -> Vec<Directory> {
    let mut directories = Vec::<Directory>::new();
    for part in path.split(|byte| *byte == b'/').rev().skip(1) {
        let Some(index @ 1..) = part.iter().position(|byte| *byte == b'=') else { continue };
        let name = String::from_utf8_lossy(&unescape(&part[..index])).into_owned();
        if directories.iter().all(|inner| inner.name != name) {
            let text = &part[index + 1..];
            directories.insert(0, Directory { name, text: (text != ABSENT).then(|| unescape(text)) });
        }
    }
    directories
}

/// As Hive's FileUtils.unescapePathName: a `%` without two hexadecimal digits stands for itself.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let (mut plain, digit) = (Vec::new(), |byte: &u8| char::from(*byte).to_digit(16));
    while let Some(&byte) = text.split_off_first() {
        match text {
            [high, low, rest @ ..] if let (b'%', Some(high), Some(low)) = (byte, digit(high), digit(low)) => {
                plain.push((high * 16 + low) as u8);
                text = rest;
            }
            _ => plain.push(byte),
        }
    }
    plain
}

impl Directory {
    /// The column's type: `declared` if there is one, else `stored` if the value fits it, else text or, in a query,
    /// the type that the value spells.
    pub(crate) fn get_type(&self, declared: Option<&Type>, stored: Option<&Type>, is_query: bool) -> Result<Type> {
        if let Some(ty) = declared {
            return self.parse_value(ty).map(|_| ty.clone());
        } else if let Some(ty) =
            stored.filter(|ty| strip_optional(ty).kind != Kind::Decimal && self.parse_value(ty).is_ok())
        {
            return Ok(ty.clone());
        } else if !is_query {
            return Ok(make_optional(Type::annotate_text(Type::UNTYPED_LITERAL)));
        }
        let mut sample = TextSample::default();
        self.text.iter().for_each(|text| sample.add_value(text));
        // As in DuckDB, a float or a bool in a directory's name stays text.
        Ok(make_optional(match sample.get_type() {
            ty if matches!(ty.kind, Kind::F64 | Kind::Decimal | Kind::Bool) => Kind::Text.into(),
            ty => ty,
        }))
    }

    /// A column of one row, which holds the value as `ty`.
    pub(crate) fn parse_value(&self, ty: &Type) -> Result<Builder> {
        let mut value = Builder::new(ty);
        match (&self.text, ty.kind) {
            (None, Kind::Optional | Kind::Null) => value.push_default(),
            (None, _) => bail!("its directory stands for an absent value; to allow that, use `optional<{ty}>`"),
            (Some(text), Kind::Optional) if ty.children[0].kind.has_heap() || !text.is_empty() => {
                value.children[0] = self.parse_value(&ty.children[0])?;
                value.end_row();
            }
            (Some(text), Kind::LocalTimestamp) if table::parse_inferred_into(text, &mut value).is_ok() => {}
            (Some(text), _) => table::parse_into(text, &mut value)?,
        }
        Ok(value)
    }

    /// Whether the value could pass `filter`. Without a `declared` type it is read as the filter's constants are.
    pub(crate) fn may_match(&self, filter: &Filter, declared: Option<&Type>) -> bool {
        let constant_type = filter.constants.ty();
        let ty = match &self.text {
            None => return filter.may_match_value(Value::Null),
            Some(_) if let Some(declared) = declared => declared.clone(),
            // Empty text is absent in a column of any other type.
            Some(text) if text.is_empty() && constant_type.kind != Kind::Text => return true,
            Some(_) if constant_type.kind == Kind::Null => Kind::Text.into(),
            Some(_) => constant_type.clone(),
        };
        self.parse_value(&ty).map_or(true, |value| filter.may_match_value(value.column().get(0)))
    }
}
