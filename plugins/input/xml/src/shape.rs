//! Finds the columns of a sample's rows. Every value is text, unless a query is reading.

use crate::element::{Element, TEXT};
use millrace::{Kind, Result, Type, bail};
use table::{TextSample, make_optional};
use table_input::Request;
use text_table::{MAX_DEPTH, MAX_FIELDS, Named};

/// Every element that has been seen in one place.
#[derive(Default)]
pub struct Shape {
    fields: Named<Shape>,
    /// Whether one had only text, and whether one parent had several.
    text: bool,
    repeats: bool,
    has_nil: bool,
    /// The text of those that had only text.
    values: TextSample,
    /// How many there have been, and how many parents there had been at the last.
    count: u64,
    parent: u64,
}

impl Shape {
    /// Takes in a row. Fields whose types the job gives or does not need are only named.
    pub fn observe_row(&mut self, row: &Element<'_>, request: &Request) -> Result {
        self.count += 1;
        for field in &row.fields {
            match (request.needs_inference(&field.name), self.fields.entry(&field.name)) {
                (true, Some(shape)) => shape.observe(field, self.count, 1, &field.name)?,
                (true, None) => bail!("its rows have over {MAX_FIELDS} names; choose some with `columns`"),
                (false, _) => {}
            }
        }
        Ok(())
    }

    fn observe(&mut self, element: &Element<'_>, parent: u64, depth: usize, column: &str) -> Result {
        self.repeats |= std::mem::replace(&mut self.parent, parent) == parent;
        self.text |= element.has_only_text();
        self.has_nil |= element.is_nil;
        if element.has_only_text() {
            self.values.add_value(element.text.as_bytes());
        }
        self.count += 1;
        element.fields.iter().try_for_each(|field| match self.fields.entry(&field.name) {
            Some(shape) if depth < MAX_DEPTH => shape.observe(field, self.count, depth + 1, column),
            _ => bail!(
                "`{column}` is nested over {MAX_DEPTH} deep or has over {MAX_FIELDS} names; \
                give it a type in `schema`, where `text` keeps its XML"
            ),
        })
    }

    /// In the order first seen. With `infers_types`, text gets the type that it spells.
    pub fn get_columns(&self, infers_types: bool) -> Vec<Type> {
        self.fields.iter().map(|(name, shape)| shape.get_type(infers_types).named(name)).collect()
    }

    fn get_type(&self, infers_types: bool) -> Type {
        let mut fields = self.get_columns(infers_types);
        let text_type = if infers_types { self.values.get_type() } else { Type::annotate_text(Type::UNTYPED) };
        if self.text && !fields.is_empty() {
            match fields.iter_mut().find(|field| field.name == TEXT) {
                Some(field) if infers_types => field.children[0] = table::widen_scalar(&field.children[0], &text_type),
                Some(_) => {}
                None => fields.push(make_optional(text_type.clone()).named(TEXT)),
            }
        }
        let item = if fields.is_empty() { text_type } else { Type::nested(Kind::Row, fields) };
        match self.repeats {
            true if self.has_nil || infers_types => Type::nested(Kind::List, [make_optional(item)]),
            true => Type::nested(Kind::List, [item]),
            false => make_optional(item),
        }
    }
}
