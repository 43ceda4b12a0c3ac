//! Finds the narrowest types that hold a sample's values unchanged.

use crate::cursor::{Cursor, Token};
use millrace::{Kind, Result, Type, bail};
use table::{NumberSample, make_optional};
use table_input::Request;
use text_table::{MAX_DEPTH, MAX_FIELDS, Named};

/// Every value that has been seen in one place.
#[derive(Default)]
pub struct Shape {
    bools: bool,
    numbers: Option<NumberSample>,
    strings: bool,
    items: Option<Box<Shape>>,
    fields: Option<Named<Shape>>,
}

impl Shape {
    /// Takes in a well-formed line. Fields whose types the job gives or does not need are only named.
    pub fn observe_row(&mut self, cursor: &mut Cursor<'_>, request: &Request) -> Result {
        let fields = self.fields.get_or_insert_default();
        cursor.members(|name, value| {
            let name = str::from_utf8(name)?;
            match (request.needs_inference(name), fields.entry(name)) {
                (true, Some(shape)) => shape.observe(value, 1, name),
                (true, None) => bail!("it has over {MAX_FIELDS} field names; choose some with `columns`"),
                (false, _) => value.skip(),
            }
        })
    }

    fn observe(&mut self, cursor: &mut Cursor<'_>, depth: usize, column: &str) -> Result {
        match cursor.token() {
            Token::Array | Token::Object if depth == MAX_DEPTH => {
                bail!(
                    "`{column}` is nested over {MAX_DEPTH} deep; give it a type in `schema`, where `text` keeps its JSON"
                )
            }
            Token::Array => {
                let items = self.items.get_or_insert_default();
                return cursor.items(|item| items.observe(item, depth + 1, column));
            }
            Token::Object => {
                let fields = self.fields.get_or_insert_default();
                return cursor.members(|name, value| match fields.entry(str::from_utf8(name)?) {
                    Some(shape) => shape.observe(value, depth + 1, column),
                    None => {
                        bail!("`{column}` has over {MAX_FIELDS} field names; make it a `map` or `text` in `schema`")
                    }
                });
            }
            Token::Number => return cursor.raw().map(|number| self.numbers.get_or_insert_default().add_number(number)),
            Token::Bool => self.bools = true,
            Token::String => self.strings = true,
            Token::Null => {}
        }
        cursor.skip()
    }

    /// The fields of its objects, in the order first seen. With `keeps_unknown`, one that had only nulls is
    /// `optional<null>`, to be merged with other files' types; otherwise it is text.
    pub fn get_columns(&self, keeps_unknown: bool) -> Vec<Type> {
        self.fields
            .iter()
            .flat_map(Named::iter)
            .map(|(name, shape)| shape.get_type(keeps_unknown).named(name))
            .collect()
    }

    /// Always optional, since any value may be null or missing later on.
    fn get_type(&self, keeps_unknown: bool) -> Type {
        let object = |fields: Vec<Type>| match fields.is_empty() {
            true => Type::nested(Kind::Map, [Kind::Text.into(), make_optional(Kind::Text)]),
            false => Type::nested(Kind::Row, fields),
        };
        let seen = [
            self.bools.then(|| Kind::Bool.into()),
            // If no type holds every number, those that an f64 would change are bad records.
            self.numbers.as_ref().map(|numbers| numbers.get_type().unwrap_or_else(|| Kind::F64.into())),
            self.strings.then(|| Kind::Text.into()),
            self.items.as_ref().map(|items| Type::nested(Kind::List, [items.get_type(keeps_unknown)])),
            self.fields.as_ref().map(|_| object(self.get_columns(keeps_unknown))),
        ];
        let mut seen: Vec<Type> = seen.into_iter().flatten().collect();
        make_optional(match seen.len() {
            0 if keeps_unknown => Kind::Null.into(),
            0 => Kind::Text.into(),
            1 => seen.remove(0),
            _ => Type::nested(Kind::OneOf, seen),
        })
    }
}
