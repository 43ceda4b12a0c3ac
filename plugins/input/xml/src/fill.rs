//! Reads elements as one type.

use crate::element::{Element, TEXT};
use millrace::batch::Builder;
use millrace::{Error, Kind, Result, Type, bail};
use std::collections::BTreeMap;
use table::{parse_inferred_into, parse_into, strip_optional};
use text_table::{ReaderContext, SampleMismatch, push_missing};

/// Whether a field may have this type: one value or row, an optional one, or a list of those.
pub fn fills(field: &Type) -> bool {
    let item = get_element_type(field);
    if item.kind == Kind::Row {
        item.children.iter().all(fills)
    } else {
        item.children.is_empty() && table::parses(item)
    }
}

/// The type of each element of a field.
fn get_element_type(field: &Type) -> &Type {
    strip_optional(if field.kind == Kind::List { &field.children[0] } else { field })
}

/// Mirrors a field's type, and the builder of its values.
pub struct ColumnAppender<'a> {
    ty: &'a Type,
    mismatch: &'a SampleMismatch,
    /// Whether the job gave the type. One found from a sample takes only what it holds whole.
    is_declared: bool,
    /// Whether names that are not its fields are left out, or make a bad record.
    skips_unknown: bool,
    ignored_names: &'a [String],
    fields: Vec<ColumnAppender<'a>>,
    indexes: BTreeMap<&'a str, usize>,
}

impl<'a> ColumnAppender<'a> {
    /// For the field of type `ty` at `path`, which is empty for whole rows.
    pub fn new(ty: &'a Type, path: &[&str], context: &'a ReaderContext<'a>) -> Self {
        let children = &get_element_type(ty).children;
        Self {
            ty,
            mismatch: &context.mismatch,
            is_declared: path.first().is_some_and(|column| context.request.get_declared_type(column).is_some()),
            skips_unknown: !context.request.reads_all_fields(path),
            ignored_names: if path.is_empty() { &context.ignored_names } else { &[] },
            fields: children.iter().map(|child| Self::new(child, &[path, &[&child.name]].concat(), context)).collect(),
            indexes: children.iter().map(|child| child.name.as_str()).zip(0..).collect(),
        }
    }

    /// Adds a row of an element's fields. After a failure, `to` must be truncated.
    pub fn append_row(&self, element: &Element<'_>, to: &mut Builder) -> Result {
        let text = element.has_only_text().then(|| Element {
            name: TEXT.into(),
            text: element.text.clone(),
            ..Element::default()
        });
        let mixed_children = element.mixed_children.iter().filter(|child| self.indexes.contains_key(&*child.name));
        let mut seen = vec![false; self.fields.len()];
        let add_name = |name: &str, reason: Error| Error::new(format_args!("`{name}`: {reason}"));
        for field in element.fields.iter().chain(&text).chain(mixed_children) {
            match self.indexes.get(field.name.as_str()) {
                Some(&index) => {
                    let is_repeated = std::mem::replace(&mut seen[index], true);
                    let appended = self.fields[index].append_field(field, is_repeated, &mut to.children[index]);
                    appended.map_err(|reason| add_name(&field.name, reason))?;
                }
                None if self.skips_unknown || self.ignored_names.contains(&field.name) => {}
                None => return Err(self.mismatch.report(format_args!("the sample had no `{}`", field.name))),
            }
        }
        for ((field, to), is_seen) in self.fields.iter().zip(&mut to.children).zip(seen) {
            match field.ty.kind {
                Kind::List => to.end_row(),
                _ if is_seen => {}
                _ => push_missing(to).map_err(|reason| add_name(&field.ty.name, reason))?,
            }
        }
        to.end_row();
        Ok(())
    }

    fn append_field(&self, element: &Element<'_>, is_repeated: bool, to: &mut Builder) -> Result {
        match self.ty.kind {
            Kind::List => self.append_element(element, &mut to.children[0]),
            _ if is_repeated && self.is_declared => bail!("it comes more than once; make it a `list` in `schema`"),
            _ if is_repeated => Err(self.mismatch.report("it comes more than once, as it never did in the sample")),
            _ => self.append_element(element, to),
        }
    }

    fn append_element(&self, element: &Element<'_>, to: &mut Builder) -> Result {
        let kind = get_element_type(self.ty).kind;
        let is_absent = match kind {
            // A nil element may still have attributes, which a row keeps.
            Kind::Row => element.is_nil && element.fields.is_empty(),
            _ if element.is_nil => element.fields.is_empty() || self.is_declared,
            _ => {
                element.fields.is_empty()
                    && !element.has_only_text()
                    && !kind.has_heap()
                    && to.ty().kind == Kind::Optional
            }
        };
        match to.ty().kind {
            _ if is_absent => push_missing(to),
            Kind::Optional => self.append_element(element, &mut to.children[0]).map(|()| to.end_row()),
            Kind::Row => self.append_row(element, to),
            _ if self.is_declared => {
                parse_into(if element.fields.is_empty() { element.text.as_bytes() } else { element.xml.as_bytes() }, to)
            }
            _ if element.fields.is_empty() => {
                parse_inferred_into(element.text.as_bytes(), to).map_err(|reason| self.mismatch.report(reason))
            }
            _ => Err(self.mismatch.report("it has attributes or elements, as it never did in the sample")),
        }
    }
}
