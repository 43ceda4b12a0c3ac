//! From bytes that sort back to columns. Each function gives none if the bytes are not what it takes.

use super::{first_low, float_bits};
use millrace_records::{Builder, Kind, Type, append};

#[inline(always)]
fn take<const N: usize>(bytes: &mut &[u8], flip: u8) -> Option<[u8; N]> {
    let taken;
    (taken, *bytes) = bytes.split_first_chunk::<N>()?;
    Some(taken.map(|byte| byte ^ flip))
}

#[inline(always)]
fn take_integer(bytes: &mut &[u8], flip: u8, to: &mut Builder) -> Option<()> {
    let order = u64::from_be_bytes(take(bytes, 0)?) ^ u64::from_le_bytes([flip; 8]);
    to.push_fixed((order ^ 1 << 63).to_le_bytes());
    Some(())
}

/// The next field of each row.
pub fn take_column(rows: &mut [&[u8]], flip: u8, to: &mut Builder) -> Option<()> {
    match to.ty().kind {
        Kind::I64 => rows.iter_mut().try_for_each(|bytes| take_integer(bytes, flip, to)),
        _ => rows.iter_mut().try_for_each(|bytes| take_field(bytes, flip, to)),
    }
}

#[inline(always)]
pub fn take_field(bytes: &mut &[u8], flip: u8, to: &mut Builder) -> Option<()> {
    match to.ty().kind {
        Kind::I64 | Kind::Timestamp | Kind::LocalTimestamp => take_integer(bytes, flip, to),
        Kind::Text | Kind::Bytes => to.push_with(|heap| {
            loop {
                let (start, at) = (heap.len(), first_low(bytes, flip)?);
                append(heap, bytes.split_off(..at)?);
                if flip != 0 {
                    heap[start..].iter_mut().for_each(|byte| *byte = !*byte);
                }
                if take(bytes, flip)? == [0] {
                    return Some(());
                }
                heap.push(take::<1>(bytes, flip)?[0].wrapping_sub(1));
            }
        }),
        Kind::Null => {
            to.end_row();
            Some(())
        }
        _ => take_any(bytes, flip, to),
    }
}

fn take_any(bytes: &mut &[u8], flip: u8, to: &mut Builder) -> Option<()> {
    let children =
        |bytes: &mut &[u8], to: &mut Builder| to.children.iter_mut().try_for_each(|child| take_any(bytes, flip, child));
    match to.ty().kind {
        Kind::I64 | Kind::Timestamp | Kind::LocalTimestamp | Kind::Text | Kind::Bytes => take_field(bytes, flip, to)?,
        Kind::Bool => to.push_fixed(take::<1>(bytes, flip)?),
        Kind::I32 | Kind::Date => to.push_fixed((u32::from_be_bytes(take(bytes, flip)?) ^ 1 << 31).to_le_bytes()),
        Kind::Decimal => to.push_fixed((u128::from_be_bytes(take(bytes, flip)?) ^ 1 << 127).to_le_bytes()),
        Kind::F32 => to.push_fixed(
            ((float_bits(u64::from(u32::from_be_bytes(take(bytes, flip)?)) << 32) >> 32) as u32).to_le_bytes(),
        ),
        Kind::F64 => to.push_fixed(float_bits(u64::from_be_bytes(take(bytes, flip)?)).to_le_bytes()),
        Kind::Optional if take(bytes, flip)? == [0] => to.push_default(),
        Kind::Null | Kind::Tuple | Kind::Row | Kind::Optional => children(bytes, to).map(|()| to.end_row())?,
        Kind::List | Kind::Map => {
            while take(bytes, flip)? != [0] {
                children(bytes, to)?;
            }
            to.end_row();
        }
        Kind::OneOf => {
            let child =
                Some(u16::from_be_bytes(take(bytes, flip)?).into()).filter(|child| *child < to.children.len())?;
            take_any(bytes, flip, to.push_variant(child))?;
        }
    }
    Some(())
}

pub fn skip(bytes: &mut &[u8], flip: u8, ty: &Type) -> Option<()> {
    match ty.kind {
        Kind::Text | Kind::Bytes => bytes.split_off(..=bytes.iter().position(|byte| *byte == flip)?).map(drop),
        _ if ty.children.is_empty() => bytes.split_off(..ty.kind.width()).map(drop),
        _ => take_any(bytes, flip, &mut Builder::new(ty)),
    }
}
