//! One key or value, whatever its type.

use crate::Column;

/// One key or value, borrowed from its column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A null, or an absent optional.
    Null,
    /// A bool.
    Bool(bool),
    /// An i32.
    I32(i32),
    /// An i64.
    I64(i64),
    /// An f32.
    F32(f32),
    /// An f64.
    F64(f64),
    /// Text, which need not be UTF-8: see [`Value::as_str`].
    Text(&'a [u8]),
    /// Bytes.
    Bytes(&'a [u8]),
    /// Days since 1970-01-01.
    Date(i32),
    /// A time since 1970-01-01.
    Timestamp {
        /// Of 10^-scale seconds.
        units: i64,
        /// The digits after the point.
        scale: u8,
        /// False for a clock in no particular zone.
        utc: bool,
    },
    /// An exact number.
    Decimal {
        /// Of 10^-scale, as a little-endian i128.
        units: [u8; 16],
        /// The digits after the point.
        scale: u8,
    },
    /// Fields by position.
    Tuple(Fields<'a>),
    /// Fields by name.
    Row(Fields<'a>),
    /// A list.
    List(Items<'a>),
    /// A map.
    Map(Items<'a>),
}

impl<'a> Value<'a> {
    /// The bytes of text or bytes.
    #[inline]
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        match *self {
            Self::Text(bytes) | Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Text or bytes that are UTF-8.
    pub fn as_str(&self) -> Option<&'a str> {
        str::from_utf8(self.as_bytes()?).ok()
    }
}

/// The fields of a tuple or row.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    pub(crate) column: &'a Column<'a>,
    pub(crate) row: usize,
}

impl<'a> Fields<'a> {
    /// Each field's name (empty in a tuple) and value.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, Value<'a>)> {
        self.column.children.iter().map(move |field| (field.ty.name.as_str(), field.get(self.row)))
    }

    /// The field at a position.
    pub fn at(self, index: usize) -> Option<Value<'a>> {
        Some(self.column.children.get(index)?.get(self.row))
    }

    /// The field of a name.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.at(self.column.children.iter().position(|field| field.ty.name == name)?)
    }
}

impl PartialEq for Fields<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

/// The contents of a list or map.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a> {
    pub(crate) column: &'a Column<'a>,
    pub(crate) row: usize,
}

impl<'a> Items<'a> {
    fn child(self, index: usize) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.column.items(self.row).map(move |at| self.column.children[index].get(at))
    }

    /// A list's items, or a map's keys.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.child(0)
    }

    /// A list's items, or a map's values.
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.child(self.column.children.len() - 1)
    }
}

impl PartialEq for Items<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter()) && self.values().eq(other.values())
    }
}
