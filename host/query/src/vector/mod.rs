//! The columns that operators and kernels exchange.

mod buffer;
mod compare;
mod record;
mod select;

pub use buffer::Buffer;
pub(crate) use compare::get_float_key;
pub use record::ColumnBuffers;
pub use select::NULL_INDEX;
pub(crate) use select::{compose_indexes, get_set_indexes};

use crate::types::DataType;
use millrace_records::{Span, span, span_range};

/// A column of values whose [`DataType`] is known to the caller. Cloning does not copy the values.
#[derive(Clone, Debug)]
pub struct Vector<'a> {
    /// The number of rows.
    pub len: usize,
    /// False for each null row. `None` if no row is null.
    pub validity: Option<Buffer<'a, bool>>,
    /// One value per row. That of a null row is arbitrary, but its span is in bounds.
    pub values: Values<'a>,
}

/// The physical representation of a vector's values.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// `boolean`, and the untyped null.
    Boolean(Buffer<'a, bool>),
    /// `integer` and `date`.
    I32(Buffer<'a, i32>),
    /// `bigint` and timestamps; also `decimal` and `hugeint` in a vector whose values all fit.
    I64(Buffer<'a, i64>),
    /// `decimal`, `hugeint` and `interval`.
    I128(Buffer<'a, i128>),
    /// `float`.
    F32(Buffer<'a, f32>),
    /// `double`.
    F64(Buffer<'a, f64>),
    /// `varchar` and `blob`.
    Bytes {
        /// The range of each row in `heap`, in any order.
        spans: Buffer<'a, Span>,
        /// May contain bytes that no row uses.
        heap: Buffer<'a, u8>,
    },
    /// Lists and maps.
    List {
        /// The range of each row in `items`, in any order.
        spans: Buffer<'a, Span>,
        /// May contain items that no row uses.
        items: Box<Vector<'a>>,
    },
    /// One vector per field.
    Struct(Vec<Vector<'a>>),
}

/// Rebuilds `$values`, applying `$fixed` to the buffer that has one element per row.
macro_rules! map_values {
    ($values:expr, |$buffer:ident| $fixed:expr, |$heap:ident| $new_heap:expr, |$items:ident| $new_items:expr,
     |$field:ident| $new_field:expr) => {
        match $values {
            Values::Boolean($buffer) => Values::Boolean($fixed),
            Values::I32($buffer) => Values::I32($fixed),
            Values::I64($buffer) => Values::I64($fixed),
            Values::I128($buffer) => Values::I128($fixed),
            Values::F32($buffer) => Values::F32($fixed),
            Values::F64($buffer) => Values::F64($fixed),
            Values::Bytes { spans: $buffer, heap: $heap } => Values::Bytes { spans: $fixed, heap: $new_heap },
            Values::List { spans: $buffer, items: $items } => Values::List { spans: $fixed, items: $new_items },
            Values::Struct(fields) => Values::Struct(fields.iter().map(|$field| $new_field).collect()),
        }
    };
}
use map_values;

/// An element type of [`Values`].
pub trait Primitive: Copy + Default + PartialOrd + Send + Sync + 'static {
    /// Wraps a buffer in its variant.
    fn wrap_buffer(buffer: Buffer<'_, Self>) -> Values<'_>;
    /// Returns the elements of `values`, if they have this type.
    fn get_slice<'v>(values: &'v Values<'_>) -> Option<&'v [Self]>;
}

macro_rules! implement_primitive {
    ($($element:ty => $variant:ident),*) => {$(
        impl Primitive for $element {
            fn wrap_buffer(buffer: Buffer<'_, Self>) -> Values<'_> {
                Values::$variant(buffer)
            }

            #[inline(always)]
            fn get_slice<'v>(values: &'v Values<'_>) -> Option<&'v [Self]> {
                if let Values::$variant(buffer) = values { Some(buffer) } else { None }
            }
        }
    )*};
}
implement_primitive!(bool => Boolean, i32 => I32, i64 => I64, i128 => I128, f32 => F32, f64 => F64);

impl<T: Primitive> From<Vec<T>> for Vector<'_> {
    fn from(values: Vec<T>) -> Self {
        Self { len: values.len(), validity: None, values: T::wrap_buffer(values.into()) }
    }
}

impl<T: Primitive> FromIterator<T> for Vector<'_> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<'a> Vector<'a> {
    /// Creates `len` null rows.
    pub fn new_null(data_type: &DataType, len: usize) -> Self {
        let vector = match data_type {
            DataType::Null | DataType::Boolean => vec![false; len].into(),
            DataType::Int32 | DataType::Date => vec![0i32; len].into(),
            DataType::Int64 | DataType::Int128 | DataType::Decimal { .. } | DataType::Timestamp { .. } => {
                vec![0i64; len].into()
            }
            DataType::Interval => vec![0i128; len].into(),
            DataType::Float32 => vec![0f32; len].into(),
            DataType::Float64 => vec![0f64; len].into(),
            DataType::Text | DataType::Bytes => Self::new_bytes(vec![span(0, 0); len], Buffer::Borrowed(&[])),
            DataType::List(item) | DataType::Map(item) => {
                Self::new_list(vec![span(0, 0); len], Self::new_null(&item.data_type, 0))
            }
            DataType::Struct(fields) => {
                Self::new_struct(len, fields.iter().map(|field| Self::new_null(&field.data_type, len)).collect())
            }
        };
        Self { validity: Some(vec![false; len].into()), ..vector }
    }

    /// Creates text or bytes without nulls.
    pub fn new_bytes(spans: Vec<Span>, heap: impl Into<Buffer<'a, u8>>) -> Self {
        Self { len: spans.len(), validity: None, values: Values::Bytes { spans: spans.into(), heap: heap.into() } }
    }

    /// Creates text or bytes from a copy of each of `rows`.
    pub fn from_byte_strings<T: AsRef<[u8]>>(rows: impl IntoIterator<Item = T>) -> Self {
        let mut heap = Vec::new();
        let append_row = |row: T| {
            let start = heap.len();
            millrace_records::append(&mut heap, row.as_ref());
            span(start, heap.len())
        };
        let spans = rows.into_iter().map(append_row).collect();
        assert!(u32::try_from(heap.len()).is_ok(), "a vector has {} bytes of text; the limit is 4 GiB", heap.len());
        Self::new_bytes(spans, heap)
    }

    /// Creates lists without nulls.
    pub fn new_list(spans: Vec<Span>, items: Self) -> Self {
        Self { len: spans.len(), validity: None, values: Values::List { spans: spans.into(), items: Box::new(items) } }
    }

    /// Creates structs without nulls. Each of `fields` has `len` rows.
    pub fn new_struct(len: usize, fields: Vec<Self>) -> Self {
        Self { len, validity: None, values: Values::Struct(fields) }
    }

    /// Also makes null each row that is false in `validity`.
    pub fn with_validity(self, validity: Option<Buffer<'a, bool>>) -> Self {
        let validity = match (self.validity, validity) {
            (Some(left), Some(right)) => Some(left.iter().zip(&*right).map(|(left, right)| left & right).collect()),
            (left, right) => left.or(right),
        };
        Self { validity, ..self }
    }

    /// Returns a vector that borrows this one's buffers.
    pub fn as_borrowed(&self) -> Vector<'_> {
        let values = map_values!(
            &self.values,
            |buffer| Buffer::Borrowed(buffer),
            |heap| Buffer::Borrowed(heap),
            |items| Box::new(items.as_borrowed()),
            |field| field.as_borrowed()
        );
        Vector { len: self.len, validity: self.validity.as_deref().map(Buffer::Borrowed), values }
    }

    /// Whether `row` is not null.
    #[inline(always)]
    pub fn is_valid(&self, row: usize) -> bool {
        self.validity.as_ref().is_none_or(|validity| validity[row])
    }

    /// Returns the values, which must have the physical type `T`.
    #[inline(always)]
    pub fn get_values<T: Primitive>(&self) -> &[T] {
        T::get_slice(&self.values).expect("the binder checked the vector's type")
    }

    /// Returns the spans and heap of text or bytes.
    #[inline(always)]
    pub fn get_spans_and_heap(&self) -> (&[Span], &Buffer<'a, u8>) {
        let Values::Bytes { spans, heap } = &self.values else { unreachable!("the binder checked for text or bytes") };
        (spans, heap)
    }

    /// Returns one row of text or bytes.
    #[inline(always)]
    pub fn get_bytes(&self, row: usize) -> &[u8] {
        let (spans, heap) = self.get_spans_and_heap();
        &heap[span_range(spans[row])]
    }

    /// Returns the spans and items of lists or maps.
    pub fn get_spans_and_items(&self) -> (&[Span], &Self) {
        let Values::List { spans, items } = &self.values else { unreachable!("the binder checked for a list") };
        (spans, items)
    }

    /// Returns the fields of structs. They are arbitrary where the struct is null.
    pub fn get_fields(&self) -> &[Self] {
        let Values::Struct(fields) = &self.values else { unreachable!("the binder checked for a struct") };
        fields
    }

    /// Returns field `index` of structs. It is null where the struct is null.
    pub fn get_field(&self, index: usize) -> Self {
        self.get_fields()[index].clone().with_validity(self.validity.clone())
    }

    /// Returns one row of any type that is stored as an integer.
    #[inline]
    pub fn get_integer(&self, row: usize) -> i128 {
        match &self.values {
            Values::Boolean(values) => values[row].into(),
            Values::I32(values) => values[row].into(),
            Values::I64(values) => values[row].into(),
            _ => self.get_values()[row],
        }
    }

    /// Returns integers as i64, or `None` if they are stored as i128.
    pub fn to_i64(&self) -> Option<Buffer<'a, i64>> {
        match &self.values {
            Values::Boolean(values) => Some(values.iter().map(|value| i64::from(*value)).collect()),
            Values::I32(values) => Some(values.iter().map(|value| i64::from(*value)).collect()),
            Values::I64(values) => Some(values.clone()),
            _ => None,
        }
    }

    /// Returns the values of any type that is stored as an integer.
    pub fn to_i128(&self) -> Buffer<'a, i128> {
        match &self.values {
            Values::I128(values) => values.clone(),
            _ => {
                self.to_i64().expect("the binder checked for integers").iter().map(|value| i128::from(*value)).collect()
            }
        }
    }

    /// Returns the values of `float` or `double`.
    pub fn to_f64(&self) -> Buffer<'a, f64> {
        match &self.values {
            Values::F64(values) => values.clone(),
            _ => self.get_values::<f32>().iter().map(|value| f64::from(*value)).collect(),
        }
    }

    /// Returns the size of the buffers in bytes, including unused parts of heaps.
    pub fn get_memory_size(&self) -> usize {
        let value_bytes = match &self.values {
            Values::Boolean(_) => self.len,
            Values::I32(_) | Values::F32(_) => self.len * 4,
            Values::I64(_) | Values::F64(_) => self.len * 8,
            Values::I128(_) => self.len * 16,
            Values::Bytes { heap, .. } => self.len * 8 + heap.len(),
            Values::List { items, .. } => self.len * 8 + items.get_memory_size(),
            Values::Struct(fields) => fields.iter().map(Self::get_memory_size).sum(),
        };
        value_bytes + self.validity.as_ref().map_or(0, |validity| validity.len())
    }
}
