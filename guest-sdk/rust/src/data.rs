//! The Rust types that stand for keys and values.

use crate::{Error, Kind, RecordType, Result, Type, Value, bail};
use millrace_records::{Batch, Builder, Column, span_range};
use std::collections::BTreeMap;

/// A Rust type that can be a key or value.
///
/// | job file | Rust |
/// | --- | --- |
/// | null, bool, i32, i64, f32, f64 | `()` and the same names |
/// | text | [`Text`] (a `&str`), `String`, or [`RawText`] (a `&[u8]`) |
/// | bytes | [`Bytes`] (a `&[u8]`) |
/// | tuple, row | a tuple of up to eight; a struct that derives [`Row`](crate::Row) |
/// | list, map, optional | `Vec`, `BTreeMap`, `Option` |
/// | date, timestamp, decimal | [`Date`], [`Timestamp`], [`Decimal`] |
/// | anything | [`Any`] (a [`Value`]), or [`Ignored`] |
///
/// A row is read by its fields' names, so a struct may leave some out:
///
/// ```
/// use millrace::{Data, prelude::*};
///
/// #[derive(Row)]
/// struct Click<'a> {
///     user: &'a str,
///     time: Option<i64>,
/// }
///
/// assert!(Click::accepts(&"row<time: i64, url: text, user: text>".parse()?));
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Data: 'static {
    /// What a plugin is given, and gives: the type with its borrows tied to the batch.
    type Ref<'a>;

    /// False if the data is never read.
    const READ: bool = true;

    /// The type that it is emitted as; none if that depends on the job.
    fn ty() -> Option<Type>;

    /// Whether it can be read from a column of this type.
    fn accepts(ty: &Type) -> bool {
        Self::ty().is_some_and(|wanted| ty.satisfies(&wanted))
    }

    /// Readies an accepted column for `read`. `check_text` is false when few rows will be read.
    fn prepare(_column: &mut Column<'_>, _check_text: bool) {}

    /// One row; none if it needs UTF-8 and is not.
    fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Self::Ref<'a>>;

    /// Adds a row, and returns roughly how many bytes that took.
    fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize;
}

/// Text, as a `&str`. A record that is not UTF-8 is a bad record; [`RawText`] takes those too.
pub type Text = &'static str;

/// Bytes, as a `&[u8]`. Text can be read as bytes too.
pub type Bytes = &'static [u8];

/// Any type, as a [`Value`].
pub type Any = Value<'static>;

/// Text that need not be UTF-8, as a `&[u8]`. Bytes can be read as such text too.
pub enum RawText {}

/// Any type, not looked at: a `()`.
pub enum Ignored {}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub i32);

/// Units of 10^-`SCALE` seconds since 1970-01-01T00:00:00Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp<const SCALE: u8 = 6>(pub i64);

/// Units of 10^-`SCALE`, of at most `PRECISION` digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Decimal<const PRECISION: u8, const SCALE: u8>(pub i128);

macro_rules! fixed {
    ($([$($generics:tt)*] $rust:ty: $ty:expr, $from:expr, $to:expr;)*) => {$(
        impl<$($generics)*> Data for $rust {
            type Ref<'a> = Self;
            fn ty() -> Option<Type> {
                Some($ty.into())
            }
            #[inline(always)]
            fn read(column: &Column<'_>, row: usize) -> Option<Self> {
                Some($from(column.fixed()[row]))
            }
            #[inline(always)]
            fn write(value: Self, to: &mut Builder) -> usize {
                to.push_fixed($to(value));
                size_of::<Self>()
            }
        }
    )*};
}

fixed! {
    [] bool: Kind::Bool, |[byte]: [u8; 1]| byte != 0, |flag| [u8::from(flag)];
    [] i32: Kind::I32, i32::from_le_bytes, i32::to_le_bytes;
    [] i64: Kind::I64, i64::from_le_bytes, i64::to_le_bytes;
    [] f32: Kind::F32, f32::from_le_bytes, f32::to_le_bytes;
    [] f64: Kind::F64, f64::from_le_bytes, f64::to_le_bytes;
    [] Date: Kind::Date, |bytes| Date(i32::from_le_bytes(bytes)), |date: Self| date.0.to_le_bytes();
    [const S: u8] Timestamp<S>: Type { scale: S, ..Kind::Timestamp.into() },
        |bytes| Timestamp(i64::from_le_bytes(bytes)), |time: Self| time.0.to_le_bytes();
    [const P: u8, const S: u8] Decimal<P, S>: Type { precision: P, scale: S, ..Kind::Decimal.into() },
        |bytes| Decimal(i128::from_le_bytes(bytes)), |number: Self| number.0.to_le_bytes();
}

macro_rules! nothing {
    ($($rust:ty: $accepts:expr;)*) => {$(
        impl Data for $rust {
            type Ref<'a> = ();
            const READ: bool = false;
            fn ty() -> Option<Type> {
                Some(Kind::Null.into())
            }
            fn accepts(ty: &Type) -> bool {
                $accepts(ty.kind)
            }
            #[inline(always)]
            fn read(_: &Column<'_>, _: usize) -> Option<()> {
                Some(())
            }
            #[inline(always)]
            fn write((): (), to: &mut Builder) -> usize {
                to.end_row();
                1
            }
        }
    )*};
}

nothing! {
    (): |kind| kind == Kind::Null;
    Ignored: |_| true;
}

/// One SIMD pass over the heap is far quicker than a check for each short row.
fn check_heap(column: &mut Column<'_>, check_text: bool) {
    if check_text && column.text.is_none() {
        column.text = simdutf8::basic::from_utf8(column.heap).ok();
    }
}

#[inline(always)]
fn read_str<'a>(column: &Column<'a>, row: usize) -> Option<&'a str> {
    match column.text {
        Some(heap) if let Some(text) = heap.get(span_range(column.fixed()[row])) => Some(text),
        _ => check_row(column, row),
    }
}

#[cold]
fn check_row<'a>(column: &Column<'a>, row: usize) -> Option<&'a str> {
    str::from_utf8(column.bytes(row)).ok()
}

#[inline(always)]
fn read_bytes<'a>(column: &Column<'a>, row: usize) -> Option<&'a [u8]> {
    Some(column.bytes(row))
}

macro_rules! in_heap {
    ($($rust:ty => $borrowed:ty: $kind:ident, $prepare:expr, $read:expr;)*) => {$(
        impl Data for $rust {
            type Ref<'a> = $borrowed;
            fn ty() -> Option<Type> {
                Some(Kind::$kind.into())
            }
            fn accepts(ty: &Type) -> bool {
                ty.kind.has_heap()
            }
            fn prepare(column: &mut Column<'_>, check_text: bool) {
                $prepare(column, check_text);
            }
            #[inline(always)]
            fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<$borrowed> {
                $read(column, row).map(Into::into)
            }
            #[inline(always)]
            fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize {
                to.push_bytes(value.as_ref());
                value.len() + 8
            }
        }
    )*};
}

in_heap! {
    Text => &'a str: Text, check_heap, read_str;
    String => String: Text, check_heap, read_str;
    RawText => &'a [u8]: Text, |_, _| (), read_bytes;
    Bytes => &'a [u8]: Bytes, |_, _| (), read_bytes;
}

impl Data for Any {
    type Ref<'a> = Value<'a>;
    fn ty() -> Option<Type> {
        None
    }
    fn accepts(_: &Type) -> bool {
        true
    }
    #[inline(always)]
    fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Value<'a>> {
        Some(column.get(row))
    }
    #[inline]
    fn write(value: Value<'_>, to: &mut Builder) -> usize {
        let nested = !to.children.is_empty();
        let before = if nested { to.bytes() } else { 0 };
        if let Err(reason) = to.push(value) {
            panic!("it emitted a record that is not what it declared: {reason}");
        }
        8 + if nested { to.bytes() - before } else { value.as_bytes().map_or(0, <[u8]>::len) }
    }
}

impl<T: Data> Data for Option<T> {
    type Ref<'a> = Option<T::Ref<'a>>;
    fn ty() -> Option<Type> {
        Some(Type::nested(Kind::Optional, [T::ty()?]))
    }
    fn accepts(ty: &Type) -> bool {
        T::accepts(if ty.kind == Kind::Optional { &ty.children[0] } else { ty })
    }
    fn prepare(column: &mut Column<'_>, check_text: bool) {
        T::prepare(if column.ty.kind == Kind::Optional { &mut column.children[0] } else { column }, check_text);
    }
    #[inline]
    fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Self::Ref<'a>> {
        match column.ty.kind {
            Kind::Optional if column.values[row] == 0 => Some(None),
            Kind::Optional => T::read(&column.children[0], row).map(Some),
            _ => T::read(column, row).map(Some),
        }
    }
    #[inline]
    fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize {
        let Some(value) = value else {
            to.push_default();
            return 9;
        };
        to.end_row();
        T::write(value, &mut to.children[0]) + 1
    }
}

/// The parts of `Data` that depend only on a nested type's children.
macro_rules! children {
    ($kind:ident, $accepted:pat, $($child:ident $index:tt)*) => {
        fn ty() -> Option<Type> {
            Some(Type::nested(Kind::$kind, [$($child::ty()?),*]))
        }
        fn accepts(ty: &Type) -> bool {
            matches!(ty.kind, $accepted) && ty.children.len() == [$($index),*].len()
                $(&& $child::accepts(&ty.children[$index]))*
        }
        fn prepare(column: &mut Column<'_>, check_text: bool) {
            $($child::prepare(&mut column.children[$index], check_text);)*
        }
    };
}

impl<T: Data> Data for Vec<T> {
    type Ref<'a> = Vec<T::Ref<'a>>;
    children!(List, Kind::List, T 0);
    fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Self::Ref<'a>> {
        column.items(row).map(|item| T::read(&column.children[0], item)).collect()
    }
    fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize {
        let bytes: usize = value.into_iter().map(|item| T::write(item, &mut to.children[0])).sum();
        to.end_row();
        bytes + 4
    }
}

impl<K: Data, V: Data> Data for BTreeMap<K, V>
where
    for<'a> K::Ref<'a>: Ord,
{
    type Ref<'a> = BTreeMap<K::Ref<'a>, V::Ref<'a>>;
    children!(Map, Kind::Map, K 0 V 1);
    fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Self::Ref<'a>> {
        column.items(row).map(|at| K::read(&column.children[0], at).zip(V::read(&column.children[1], at))).collect()
    }
    fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize {
        let write = |(key, value)| K::write(key, &mut to.children[0]) + V::write(value, &mut to.children[1]);
        let bytes: usize = value.into_iter().map(write).sum();
        to.end_row();
        bytes + 4
    }
}

macro_rules! tuples {
    ($(($($field:ident $index:tt)*))*) => {$(
        impl<$($field: Data),*> Data for ($($field,)*) {
            type Ref<'a> = ($($field::Ref<'a>,)*);
            children!(Tuple, Kind::Tuple | Kind::Row, $($field $index)*);
            #[inline(always)]
            fn read<'a>(column: &'a Column<'a>, row: usize) -> Option<Self::Ref<'a>> {
                Some(($($field::read(&column.children[$index], row)?,)*))
            }
            #[inline(always)]
            fn write(value: Self::Ref<'_>, to: &mut Builder) -> usize {
                to.end_row();
                0 $(+ $field::write(value.$index, &mut to.children[$index]))*
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

/// Moves a row's fields of these names to its front, in this order.
pub fn arrange_fields(column: &mut Column<'_>, names: &[&str]) {
    for (to, name) in names.iter().enumerate() {
        if let Some(from) = column.children[to..].iter().position(|field| field.ty.name == *name) {
            column.children.swap(to, to + from);
        }
    }
}

/// A key type and a value type, written as a pair: `(Text, i64)`.
pub trait Record: 'static {
    /// The pair's first half.
    type Key: Data;
    /// Its second.
    type Value: Data;
}

impl<K: Data, V: Data> Record for (K, V) {
    type Key = K;
    type Value = V;
}

/// A record's key as plugins see it.
pub type KeyOf<'a, R> = <<R as Record>::Key as Data>::Ref<'a>;

/// A record's value as plugins see it.
pub type ValueOf<'a, R> = <<R as Record>::Value as Data>::Ref<'a>;

/// What a plugin emits unless it says otherwise: its `Out`, with [`Any`] standing for what came in.
pub(crate) fn emitted<R: Record>(input: &RecordType) -> RecordType {
    let key = R::Key::ty().unwrap_or_else(|| input.key.clone());
    RecordType::new(key, R::Value::ty().unwrap_or_else(|| input.value.clone()))
}

/// Fails unless records of these types can be read as `R`.
pub(crate) fn check_input<R: Record>(input: &RecordType) -> Result {
    if !(R::Key::accepts(&input.key) && R::Value::accepts(&input.value)) {
        bail!("it takes {}", emitted::<R>(input));
    }
    Ok(())
}

pub(crate) fn prepared<'a, R: Record>(batch: &Batch<'a>) -> Batch<'a> {
    let mut batch = batch.clone();
    R::Key::prepare(&mut batch.keys, true);
    batch.values.text = batch.keys.text.filter(|_| std::ptr::eq(batch.keys.heap, batch.values.heap));
    R::Value::prepare(&mut batch.values, true);
    batch
}

#[inline(always)]
pub(crate) fn read<'a, D: Data>(column: &'a Column<'a>, row: usize) -> Result<D::Ref<'a>> {
    D::read(column, row).ok_or_else(not_utf8)
}

#[cold]
fn not_utf8() -> Error {
    Error::new("the text is not UTF-8; set the format's `encoding`, or take `RawText` in the plugin")
}
