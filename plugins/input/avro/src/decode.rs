//! Avro's binary encoding, decoded straight into columns.

use millrace::batch::Builder;
use millrace::prelude::*;

/// A record's field or a union's member, and its index in the row if it is read.
pub type Field = (Shape, Option<usize>);

/// How a value is stored.
pub enum Shape {
    Leaf(Leaf),
    Record(Vec<Field>),
    /// An array's item, or a map's key and value.
    Items(Vec<Shape>),
    /// Which variant is null, and the others in order.
    Union {
        null: Option<usize>,
        members: Vec<Field>,
    },
}

/// A size of none means that the bytes follow their length.
pub enum Leaf {
    Null,
    Boolean,
    Int,
    Long,
    Float(usize),
    Bytes(Option<usize>),
    Decimal(Option<usize>),
    Uuid(usize),
    Enum(Vec<String>),
    /// With this many digits after the point.
    Time(u8),
}

#[cold]
fn corrupt() -> Error {
    Error::new("the file is corrupt: a record does not fit the schema")
}

#[inline(always)]
fn number<T: TryFrom<i64>>(data: &mut &[u8]) -> Result<T> {
    logical::take_signed(data).and_then(|number| number.try_into().ok()).ok_or_else(corrupt)
}

#[inline(always)]
fn bytes<'a>(data: &mut &'a [u8], size: Option<usize>) -> Result<&'a [u8]> {
    let size = size.map_or_else(|| number(data), Ok)?;
    data.split_off(..size).ok_or_else(corrupt)
}

/// Calls `each` for every item of an array or map.
fn items(data: &mut &[u8], mut each: impl FnMut(&mut &[u8]) -> Result) -> Result {
    let mut total = 0u64;
    while let count @ (..=-1 | 1..) = number::<i64>(data)? {
        if count < 0 {
            number::<usize>(data)?;
        }
        // Items may take no bytes, so the block's size does not bound them.
        total = total.saturating_add(count.unsigned_abs());
        if total > data.len() as u64 {
            millrace::record_size(total)?;
        }
        (0..count.unsigned_abs()).try_for_each(|_| each(data))?;
    }
    Ok(())
}

/// Which of a union's members comes next; none for its null.
#[inline(always)]
fn member(data: &mut &[u8], null: Option<usize>, members: usize) -> Result<Option<usize>> {
    let variant = number::<usize>(data)?;
    match variant - usize::from(null.is_some_and(|null| null < variant)) {
        _ if null == Some(variant) => Ok(None),
        index if index < members => Ok(Some(index)),
        _ => Err(corrupt()),
    }
}

/// Takes a record's `fields` from the front of `data`, and adds those that have an index to the children of `to`.
#[inline(always)]
pub fn read_fields(fields: &[Field], data: &mut &[u8], to: &mut Builder) -> Result {
    for (shape, index) in fields {
        match index {
            Some(index) => shape.read(data, &mut to.children[*index])?,
            None => shape.skip(data)?,
        }
    }
    Ok(())
}

/// Gives each of `fields`, which have the row type `stored`, its index in `expected`. `get_value_type` maps the
/// type of a row's field to that of its shape.
fn project_fields(
    fields: Vec<Field>,
    stored: &Type,
    expected: &Type,
    get_value_type: fn(&Type) -> Option<&Type>,
) -> Option<Vec<Field>> {
    let project_field = |((shape, _), stored): (Field, &Type)| {
        let Some(index) = expected.children.iter().position(|field| field.name == stored.name) else {
            return Some((shape, None));
        };
        Some((shape.project(get_value_type(stored)?, get_value_type(&expected.children[index])?)?, Some(index)))
    };
    let fields: Vec<_> = fields.into_iter().zip(&stored.children).map(project_field).collect::<Option<_>>()?;
    let read_count = fields.iter().filter(|(_, index)| index.is_some()).count();
    (expected.kind == Kind::Row && read_count == expected.children.len()).then_some(fields)
}

impl Shape {
    /// Makes a shape of type `stored` read as `expected`, whose rows may omit fields. None if they differ otherwise.
    pub fn project(self, stored: &Type, expected: &Type) -> Option<Self> {
        match self {
            _ if stored.satisfies(expected) => Some(self),
            _ if stored.kind != expected.kind => None,
            Self::Union { null, members } => {
                let [stored, expected] = [stored, expected].map(|ty| if null.is_some() { &ty.children[0] } else { ty });
                let members = match <[_; 1]>::try_from(members) {
                    Ok([(member, _)]) => vec![(member.project(stored, expected)?, Some(0))],
                    Err(members) if members.is_empty() => members,
                    Err(members) => project_fields(members, stored, expected, |ty| ty.children.first())?,
                };
                Some(Self::Union { null, members })
            }
            Self::Record(fields) => project_fields(fields, stored, expected, |ty| Some(ty)).map(Self::Record),
            _ => None,
        }
    }

    /// Takes a value from the front of `data`.
    #[inline(always)]
    pub fn read(&self, data: &mut &[u8], to: &mut Builder) -> Result {
        match self {
            Self::Leaf(leaf) => leaf.read(data, to),
            _ => self.read_nested(data, to),
        }
    }

    #[inline(never)]
    fn read_nested(&self, data: &mut &[u8], to: &mut Builder) -> Result {
        let all = |shapes: &[Shape], data: &mut &[u8], to: &mut Builder| {
            shapes.iter().zip(&mut to.children).try_for_each(|(shape, child)| shape.read(data, child))
        };
        match self {
            Self::Leaf(leaf) => return leaf.read(data, to),
            Self::Record(fields) => read_fields(fields, data, to)?,
            Self::Items(item) => items(data, |data| all(item, data, to))?,
            Self::Union { null, members } => {
                let Some(index) = member(data, *null, members.len())? else {
                    to.push_default();
                    return Ok(());
                };
                let mut to = to;
                if null.is_some() {
                    to.end_row();
                    to = &mut to.children[0];
                }
                let (shape, field_index) = &members[index];
                if members.len() > 1 {
                    to.end_row();
                    let others = to.children.iter_mut().enumerate().filter(|(other, _)| Some(*other) != *field_index);
                    others.for_each(|(_, other)| other.push_default());
                    let Some(index) = *field_index else { return shape.skip(data) };
                    to.children[index].end_row();
                    to = &mut to.children[index].children[0];
                }
                return shape.read(data, to);
            }
        }
        to.end_row();
        Ok(())
    }

    /// Drops a value from the front of `data`.
    pub fn skip(&self, data: &mut &[u8]) -> Result {
        match self {
            Self::Leaf(Leaf::Null) => Ok(()),
            Self::Leaf(Leaf::Boolean | Leaf::Int | Leaf::Long | Leaf::Enum(_) | Leaf::Time(_)) => {
                number::<i64>(data).map(drop)
            }
            Self::Leaf(Leaf::Float(size) | Leaf::Uuid(size)) => bytes(data, Some(*size)).map(drop),
            Self::Leaf(Leaf::Bytes(size) | Leaf::Decimal(size)) => bytes(data, *size).map(drop),
            Self::Record(fields) => fields.iter().try_for_each(|(field, _)| field.skip(data)),
            Self::Items(item) => items(data, |data| item.iter().try_for_each(|part| part.skip(data))),
            Self::Union { null, members } => {
                member(data, *null, members.len())?.map_or(Ok(()), |index| members[index].0.skip(data))
            }
        }
    }
}

impl Leaf {
    #[inline(never)]
    fn read(&self, data: &mut &[u8], to: &mut Builder) -> Result {
        match self {
            Self::Long => to.push_fixed(number::<i64>(data)?.to_le_bytes()),
            Self::Bytes(size) => to.push_bytes(bytes(data, *size)?),
            Self::Int => to.push_fixed(number::<i32>(data)?.to_le_bytes()),
            Self::Float(size) => to.push_values(bytes(data, Some(*size))?),
            Self::Boolean => to.push_fixed([*data.split_off_first().filter(|flag| **flag < 2).ok_or_else(corrupt)?]),
            Self::Null => to.end_row(),
            Self::Decimal(size) => to.push_fixed(logical::decimal(bytes(data, *size)?)?),
            Self::Enum(symbols) => to.push_bytes(symbols.get(number::<usize>(data)?).ok_or_else(corrupt)?.as_bytes()),
            Self::Uuid(size) => to.push_with(|text| bytes(data, Some(*size)).map(|id| logical::uuid(id, text)))?,
            Self::Time(scale) => to.push_with(|text| logical::time_of_day(number(data)?, *scale, text))?,
        }
        Ok(())
    }
}
