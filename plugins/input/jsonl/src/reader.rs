//! Reads JSON values as one type.

use crate::cursor::{Cursor, Label, Token};
use millrace::batch::Builder;
use millrace::{Error, Kind, Result, Type, bail};
use std::collections::BTreeMap;
use table::{F64Fit, get_f64_fit, parse_into};
use text_table::{MAX_FIELDS, ReaderContext, push_missing};

/// Mirrors a type, and the builder of its values.
pub struct Reader<'a> {
    ty: &'a Type,
    context: &'a ReaderContext<'a>,
    /// Whether the job gave the type, and so asked for conversions: a date from a string, or text from
    /// anything. A type found from a sample takes only what it holds unchanged.
    declared: bool,
    /// Whether members that are not its fields are left out, or make a bad record.
    selects: bool,
    /// The commonest type, which has a fast path.
    is_optional_text: bool,
    ignored_names: &'a [String],
    children: Vec<Reader<'a>>,
    places: BTreeMap<&'a [u8], usize>,
    /// Those of the last objects' members, by position.
    labels: Vec<Label>,
    /// How many objects a row has begun, and in a field, what that was when it was last given a value.
    objects: u64,
    filled_in: u64,
}

impl<'a> Reader<'a> {
    /// For the values of type `ty` at `path`, which is empty for whole lines.
    pub fn new(ty: &'a Type, path: &[&str], context: &'a ReaderContext<'a>) -> Self {
        let make_child = |child: &'a Type| match ty.kind {
            Kind::Row => Self::new(child, &[path, &[&child.name]].concat(), context),
            _ => Self::new(child, path, context),
        };
        Self {
            ty,
            context,
            declared: path.first().is_some_and(|column| context.request.get_declared_type(column).is_some()),
            selects: !context.request.reads_all_fields(path),
            is_optional_text: ty.kind == Kind::Optional && ty.children[0].kind == Kind::Text,
            ignored_names: if path.is_empty() { &context.ignored_names } else { &[] },
            children: ty.children.iter().map(make_child).collect(),
            places: ty.children.iter().map(|child| child.name.as_bytes()).zip(0..).collect(),
            labels: Vec::new(),
            objects: 0,
            filled_in: 0,
        }
    }

    /// Adds a row from an object. After a failure, `to` must be truncated.
    #[inline(never)]
    pub fn fields(&mut self, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        let (mut members, mut filled) = (0, 0);
        self.objects += 1;
        loop {
            let (crossed, labelled) = cursor.follow(self.labels.get(members..).unwrap_or_default());
            members += crossed;
            let place = if labelled {
                self.labels[members].place
            } else if let Some((name, text)) = cursor.member(members == 0)? {
                self.learn(members, &name, text)?
            } else {
                break;
            };
            members += 1;
            filled += usize::from(place.is_some());
            match place {
                Some(place) => self.field(place, cursor, to)?,
                None => cursor.skip()?,
            }
        }
        if filled < self.children.len() {
            for (field, to) in self.children.iter().zip(&mut to.children) {
                if field.filled_in != self.objects {
                    push_missing(to).map_err(|reason| field.blame(reason))?;
                }
            }
        }
        to.end_row();
        Ok(())
    }

    /// Which field a member is. Its label is kept for the next object.
    #[inline(never)]
    fn learn(&mut self, position: usize, name: &[u8], label: &[u8]) -> Result<Option<usize>> {
        let place = self.places.get(name).copied();
        if place.is_none() && !self.selects && self.ignored_names.iter().all(|other| other.as_bytes() != name) {
            return Err(self
                .context
                .mismatch
                .report(format_args!("the sample had no field `{}`", String::from_utf8_lossy(name))));
        }
        match self.labels.get_mut(position) {
            Some(kept) => *kept = Label::new(label, place),
            None if position < MAX_FIELDS => self.labels.push(Label::new(label, place)),
            None => {}
        }
        Ok(place)
    }

    #[inline(always)]
    fn field(&mut self, place: usize, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        let field = &mut self.children[place];
        if std::mem::replace(&mut field.filled_in, self.objects) == self.objects {
            return Err(field.report_duplicate());
        }
        let to = &mut to.children[place];
        if field.is_optional_text
            && let Some(text) = cursor.take_plain_string()
        {
            to.push_fixed([1]);
            to.children[0].push_bytes(text);
            return Ok(());
        }
        field.read_field_value(cursor, to)
    }

    #[inline(never)]
    fn read_field_value(&mut self, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        self.value(cursor, to).map_err(|reason| self.blame(reason))
    }

    #[cold]
    fn report_duplicate(&self) -> Error {
        Error::new(format_args!("it has the field `{}` twice", self.ty.name))
    }

    #[cold]
    fn blame(&self, reason: Error) -> Error {
        Error::new(format_args!("`{}`: {reason}", self.ty.name))
    }

    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        match cursor.token() {
            Token::Null => cursor.skip().and_then(|()| push_missing(to)),
            token if self.ty.kind == Kind::Optional => {
                self.children[0].present(token, cursor, &mut to.children[0]).map(|()| to.push_fixed([1]))
            }
            token => self.present(token, cursor, to),
        }
    }

    /// Whether JSON writes this type as such a token.
    #[inline(always)]
    fn is_written_as(&self, token: Token) -> bool {
        match self.ty.kind {
            Kind::Bool => token == Token::Bool,
            Kind::I32 | Kind::I64 | Kind::F32 | Kind::F64 | Kind::Decimal => token == Token::Number,
            Kind::List | Kind::Tuple => token == Token::Array,
            Kind::Row | Kind::Map => token == Token::Object,
            _ => token == Token::String,
        }
    }

    #[inline(never)]
    fn present(&mut self, token: Token, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        if !self.children.is_empty() {
            return self.nested(token, cursor, to);
        } else if !self.declared && !self.is_written_as(token) {
            return Err(self.unfit(token.name()));
        } else if token == Token::String {
            return parse_into(&cursor.string()?, to);
        }
        let raw = cursor.raw()?;
        if self.declared {
            return parse_into(raw, to);
        } else if self.ty.kind == Kind::F64 && get_f64_fit(raw) == F64Fit::Lossy {
            let number = String::from_utf8_lossy(raw);
            return Err(self
                .context
                .mismatch
                .report(format_args!("an f64 would change {number}, which `text` or a decimal keeps")));
        }
        parse_into(raw, to).map_err(|_| self.unfit(&String::from_utf8_lossy(raw)))
    }

    #[inline(never)]
    fn nested(&mut self, token: Token, cursor: &mut Cursor<'_>, to: &mut Builder) -> Result {
        match (self.ty.kind, token, &mut self.children[..]) {
            (Kind::Row, Token::Object, _) => return self.fields(cursor, to),
            (Kind::OneOf, _, variants) => {
                return match variants.iter().position(|variant| variant.is_written_as(token)) {
                    Some(at) => variants[at].value(cursor, to.push_variant(at)),
                    None => Err(self.unfit(token.name())),
                };
            }
            (Kind::List, Token::Array, [items]) => cursor.items(|item| items.value(item, &mut to.children[0]))?,
            (Kind::Map, Token::Object, [_, values]) => cursor.members(|name, value| {
                parse_into(name, &mut to.children[0])?;
                values.value(value, &mut to.children[1])
            })?,
            (Kind::Tuple, Token::Array, fields) => {
                let mut fields = fields.iter_mut().zip(&mut to.children);
                cursor.items(|item| match fields.next() {
                    Some((field, to)) => field.value(item, to),
                    None => bail!("the array is longer than its tuple"),
                })?;
                if fields.next().is_some() {
                    bail!("the array is shorter than its tuple");
                }
            }
            _ => return Err(self.unfit(token.name())),
        }
        to.end_row();
        Ok(())
    }

    #[cold]
    fn unfit(&self, found: &str) -> Error {
        match self.declared {
            true => Error::new(format_args!("{found} is not of type {}", self.ty)),
            false => self.context.mismatch.report(format_args!("the sample had {}, and this is {found}", self.ty)),
        }
    }
}
