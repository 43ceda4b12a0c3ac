//! From Parquet's schema to record types, and the nodes that read them.

use crate::node::{Levels, Node, Shape};
use crate::primitive;
use millrace::prelude::*;
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type as Stored, TypePtr};
use std::collections::BTreeMap;

pub struct Schema<'a> {
    file: &'a SchemaDescriptor,
    int96_nanos: bool,
    /// The top-level column of each of the file's leaves.
    roots: Vec<usize>,
    next_leaf: usize,
    /// The index of each top-level column. Of two with one name, the first.
    indexes: BTreeMap<&'a str, usize>,
}

/// How far down a field is: its levels, and its depth as a record's type.
#[derive(Clone, Copy)]
struct Place(Levels, usize);

impl Place {
    fn below(self, repetition: u8, definition: u8) -> Self {
        let Self(levels, depth) = self;
        Self(
            Levels { repetition: levels.repetition + repetition, definition: levels.definition + definition },
            depth + 1,
        )
    }
}

type Read = (Type, Node);

fn repetition(field: &Stored) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

impl<'a> Schema<'a> {
    pub fn new(file: &'a SchemaDescriptor, int96_nanos: bool) -> Self {
        let roots = (0..file.num_columns()).map(|leaf| file.get_column_root_idx(leaf)).collect();
        let fields = file.root_schema().get_fields().iter().enumerate().rev();
        let indexes = fields.map(|(index, field)| (field.name(), index)).collect();
        Self { file, int96_nanos, roots, next_leaf: 0, indexes }
    }

    /// Of the top-level columns.
    pub fn names(&self) -> Vec<&'a str> {
        self.file.root_schema().get_fields().iter().map(|field| field.name()).collect()
    }

    /// As `column`, by name.
    pub fn find_column(&mut self, name: &str) -> Option<Result<Read>> {
        let column = self.column(*self.indexes.get(name)?);
        Some(column.map_err(|reason| format!("column `{name}`: {reason}").into()))
    }

    /// The type of a top-level column, and a node whose chunks are the file's leaf indexes.
    pub fn column(&mut self, index: usize) -> Result<Read> {
        self.next_leaf = self.roots.partition_point(|root| *root < index);
        self.field(&self.file.root_schema().get_fields()[index], Place(Levels::default(), 2))
    }

    fn nest(
        &mut self,
        kind: Kind,
        shape: Shape,
        children: impl FnOnce(&mut Self) -> Result<Vec<Read>>,
    ) -> Result<Read> {
        let first = self.next_leaf;
        let (types, nodes): (Vec<_>, _) = children(self)?.into_iter().unzip();
        Ok((Type::nested(kind, types), Node::new(shape, first, nodes)))
    }

    fn fields(&mut self, fields: &[TypePtr], place: Place) -> Result<Vec<Read>> {
        fields.iter().map(|field| self.field(field, place)).collect()
    }

    fn field(&mut self, field: &Stored, place: Place) -> Result<Read> {
        let (kind, shape, inner) = match repetition(field) {
            Repetition::REQUIRED => return self.contents(field, place),
            Repetition::OPTIONAL => (Kind::Optional, Shape::Optional(place.0.definition + 1), place.below(0, 1)),
            Repetition::REPEATED => (Kind::List, Shape::List(place.below(1, 1).0), place.below(1, 1)),
        };
        self.nest(kind, shape, |schema| Ok(vec![schema.contents(field, inner)?]))
    }

    /// A field without its repetition. Lists and maps follow the format's backward-compatibility rules.
    fn contents(&mut self, field: &Stored, place: Place) -> Result<Read> {
        if place.1 > Type::MAX_DEPTH {
            bail!("it is nested more than {} deep; leave it out with `columns`", Type::MAX_DEPTH);
        } else if field.is_primitive() {
            let (ty, conversion) = primitive::type_of(&self.file.column(self.next_leaf), self.int96_nanos)?;
            self.next_leaf += 1;
            return Ok((ty, Node::new(Shape::Leaf(conversion), self.next_leaf - 1, Vec::new())));
        }
        let (fields, items) = (field.get_fields(), place.below(1, 1));
        if let [repeated] = fields
            && repetition(repeated) == Repetition::REPEATED
        {
            let inner = if repeated.is_group() { repeated.get_fields() } else { &[] };
            let is_item = repeated.name() == "array" || repeated.name() == format!("{}_tuple", field.name());
            let mut list = |kind| self.nest(kind, Shape::List(items.0), |schema| schema.fields(inner, items));
            match (field.get_basic_info().converted_type(), inner) {
                (ConvertedType::LIST, [item]) if !is_item && repetition(item) != Repetition::REPEATED => {
                    return list(Kind::List);
                }
                (ConvertedType::LIST, _) => return self.field(repeated, place),
                (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [_]) => return list(Kind::List),
                (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [_, _]) => return list(Kind::Map),
                _ => {}
            }
        } else if fields.is_empty() {
            bail!("the group `{}` has no fields; leave it out with `columns`", field.name());
        }
        let (mut row, node) = self.nest(Kind::Row, Shape::Row, |schema| schema.fields(fields, place.below(0, 0)))?;
        row.children.iter_mut().zip(fields).for_each(|(child, field)| child.name = field.name().into());
        Ok((row, node))
    }
}
