//! What each of Parquet's primitive types is read as.

use crate::chunk::{Chunk, Form};
use logical::{decimal_type, timestamp_type};
use millrace::batch::{Span, span, span_range};
use millrace::prelude::*;
use parquet::basic::{ConvertedType as Converted, LogicalType as Logical, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

/// The Julian day number of 1970-01-01.
const JULIAN_EPOCH: i128 = 2_440_588;

/// What turns stored values into a record's.
#[derive(Clone, Copy)]
pub enum Conversion {
    /// They are laid out alike.
    None,
    /// There are none; each row takes this many zero bytes.
    Null(usize),
    /// A u32 becomes an i64, and a u64 a decimal.
    Unsigned,
    Decimal,
    /// A decimal of up to 18 digits becomes an i64 of its units.
    DecimalUnits,
    /// A time of day, with this many digits after the point, becomes text.
    Time(u8),
    /// To text.
    Uuid,
    /// To an f32.
    Half,
    /// To a timestamp in units of this many nanoseconds.
    Int96(i128),
}

pub fn type_of(column: &ColumnDescriptor, int96_nanos: bool) -> Result<(Type, Conversion)> {
    let scale = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 3,
        TimeUnit::MICROS => 6,
        TimeUnit::NANOS => 9,
    };
    let plain = |kind: Kind| (kind.into(), Conversion::None);
    let text = |conversion| (Kind::Text.into(), conversion);
    // The crate has checked each annotation against the physical type, and filled in the older form of it.
    Ok(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(Logical::Unknown), ..) => (Kind::Null.into(), Conversion::Null(0)),
        (Some(Logical::Timestamp(time)), ..) => {
            (timestamp_type(time.is_adjusted_to_u_t_c, scale(&time.unit)), Conversion::None)
        }
        (Some(Logical::Time(time)), ..) => text(Conversion::Time(scale(&time.unit))),
        (Some(Logical::Uuid), ..) => text(Conversion::Uuid),
        (Some(Logical::Float16), ..) => (Kind::F32.into(), Conversion::Half),
        (_, Converted::TIMESTAMP_MILLIS, _) => (timestamp_type(true, 3), Conversion::None),
        (_, Converted::TIMESTAMP_MICROS, _) => (timestamp_type(true, 6), Conversion::None),
        (_, Converted::TIME_MILLIS, _) => text(Conversion::Time(3)),
        (_, Converted::TIME_MICROS, _) => text(Conversion::Time(6)),
        (_, Converted::UTF8 | Converted::ENUM | Converted::JSON, _) => plain(Kind::Text),
        (_, Converted::DATE, _) => plain(Kind::Date),
        (_, Converted::DECIMAL, _) => {
            (decimal_type(column.type_precision().into(), column.type_scale().into())?, Conversion::Decimal)
        }
        (_, Converted::UINT_32, _) => (Kind::I64.into(), Conversion::Unsigned),
        (_, Converted::UINT_64, _) => (decimal_type(20, 0)?, Conversion::Unsigned),
        (.., Physical::BOOLEAN) => plain(Kind::Bool),
        (.., Physical::INT32) => plain(Kind::I32),
        (.., Physical::INT64) => plain(Kind::I64),
        (.., Physical::FLOAT) => plain(Kind::F32),
        (.., Physical::DOUBLE) => plain(Kind::F64),
        (.., Physical::INT96) if int96_nanos => (timestamp_type(false, 9), Conversion::Int96(1)),
        (.., Physical::INT96) => (timestamp_type(false, 6), Conversion::Int96(1000)),
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => plain(Kind::Bytes),
    })
}

/// Fills `out` with what each value becomes, and returns the width of that.
#[inline(never)]
fn each<const FROM: usize, const TO: usize>(
    values: &[u8],
    out: &mut Vec<u8>,
    mut convert: impl FnMut([u8; FROM]) -> Result<[u8; TO]>,
) -> Result<usize> {
    out.resize(values.len() / FROM * TO, 0);
    for (value, slot) in values.as_chunks().0.iter().zip(out.as_chunks_mut().0) {
        *slot = convert(*value)?;
    }
    Ok(TO)
}

fn half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}

fn int96(bytes: &[u8], unit: i128) -> Result<[u8; 8]> {
    let (nanos, day) = (i64::from_le_bytes(bytes[..8].try_into()?), i32::from_le_bytes(bytes[8..].try_into()?));
    let nanos = (i128::from(day) - JULIAN_EPOCH) * 86_400_000_000_000 + i128::from(nanos);
    match i64::try_from(nanos / unit) {
        _ if nanos % unit != 0 => bail!("a timestamp is finer than a microsecond; set `int96-nanos = true`"),
        Ok(units) => Ok(units.to_le_bytes()),
        Err(_) if unit == 1 => bail!("a timestamp is too far from 1970 for `int96-nanos`; leave that out"),
        Err(_) => bail!("a timestamp is too far from 1970"),
    }
}

impl Conversion {
    /// Moves the chunk's values to `out`, which is empty, and returns the bytes that each takes there.
    pub fn apply(self, chunk: &mut Chunk, out: &mut Vec<u8>) -> Result<usize> {
        let Chunk { values, heap, form, .. } = chunk;
        let mut time = |units: i64, scale: u8| {
            let start = heap.len();
            logical::time_of_day(units, scale, heap).map(|()| span(start, heap.len()))
        };
        let decimal = |units: i128| Ok(units.to_le_bytes());
        match (self, *form) {
            (Self::None, _) | (Self::DecimalUnits, Form::Number(8)) => {
                std::mem::swap(values, out);
                Ok(form.width())
            }
            (Self::Null(width), _) => {
                out.resize(values.len() / form.width() * width, 0);
                Ok(width)
            }
            (Self::Unsigned, Form::Number(4)) => {
                each(values, out, |n| Ok(i64::from(u32::from_le_bytes(n)).to_le_bytes()))
            }
            (Self::Unsigned, Form::Number(_)) => each(values, out, |n| decimal(u64::from_le_bytes(n).into())),
            (Self::Decimal, Form::Number(4)) => each(values, out, |n| decimal(i32::from_le_bytes(n).into())),
            (Self::Decimal, Form::Number(_)) => each(values, out, |n| decimal(i64::from_le_bytes(n).into())),
            (Self::Decimal, Form::Array(_)) => each(values, out, |at| logical::decimal(&heap[span_range(at)])),
            (Self::DecimalUnits, Form::Number(_)) => {
                each(values, out, |n| Ok(i64::from(i32::from_le_bytes(n)).to_le_bytes()))
            }
            (Self::DecimalUnits, Form::Array(_)) => each(values, out, |at| {
                let units = i64::try_from(i128::from_le_bytes(logical::decimal(&heap[span_range(at)])?));
                Ok(units.map_err(|_| "the file is corrupt: a decimal has more digits than its type")?.to_le_bytes())
            }),
            (Self::Time(scale), Form::Number(4)) => each(values, out, |n| time(i32::from_le_bytes(n).into(), scale)),
            (Self::Time(scale), Form::Number(_)) => each(values, out, |n| time(i64::from_le_bytes(n), scale)),
            (Self::Int96(unit), Form::Array(Some(12))) => each(values, out, |at| int96(&heap[span_range(at)], unit)),
            (Self::Half, Form::Array(_)) => {
                each(values, out, |at| Ok(half(u16::from_le_bytes(heap[span_range(at)].try_into()?)).to_le_bytes()))
            }
            (Self::Uuid, Form::Array(_)) => each(values, out, |at: Span| {
                let (start, bytes) = (heap.len(), <[u8; 16]>::try_from(&heap[span_range(at)])?);
                logical::uuid(&bytes, heap);
                Ok(span(start, heap.len()))
            }),
            _ => bail!("the file is corrupt: the column's logical type does not fit how it is stored"),
        }
    }
}
