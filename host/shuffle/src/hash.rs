//! Hadoop's HashPartitioner, over each Writable's `hashCode`.

use millrace_records::{Column, Value};

/// Replaces `partitions` by each key's.
pub fn hash_partitions(keys: &Column<'_>, tasks: u32, partitions: &mut Vec<u32>) {
    partitions.clear();
    partitions.extend((0..keys.rows).map(|row| (hash_code(keys.get(row)) & i32::MAX) as u32 % tasks));
}

/// Java's `Float.floatToIntBits`, which has one NaN.
pub fn float_to_int_bits(number: f32) -> u32 {
    if number.is_nan() { 0x7fc0_0000 } else { number.to_bits() }
}

/// Java's `Double.doubleToLongBits`.
pub fn double_to_long_bits(number: f64) -> u64 {
    if number.is_nan() { 0x7ff8 << 48 } else { number.to_bits() }
}

#[inline(always)]
fn step(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

#[inline(always)]
fn hash_code(value: Value<'_>) -> i32 {
    match value {
        // WritableComparator.hashBytes, over signed bytes; four at a time, as each step waits for the last.
        Value::Text(bytes) | Value::Bytes(bytes) => {
            let signed = |hash, byte: &u8| step(hash, (*byte as i8).into());
            let (fours, rest) = bytes.as_chunks::<4>();
            let hash = fours
                .iter()
                .fold(1i32, |hash, four| hash.wrapping_mul(31i32.pow(4)).wrapping_add(four.iter().fold(0, signed)));
            rest.iter().fold(hash, signed)
        }
        // LongWritable keeps only the low bits, unlike Long.
        Value::I64(number) => number as i32,
        _ => rarer_hash_code(value),
    }
}

/// Types that Hadoop lacks fold their parts from 0, so a tuple of one field hashes as that field.
fn rarer_hash_code(value: Value<'_>) -> i32 {
    let fold = |parts: &mut dyn Iterator<Item = Value<'_>>| parts.fold(0, |hash, part| step(hash, hash_code(part)));
    match value {
        Value::Text(_) | Value::Bytes(_) | Value::I64(_) => hash_code(value),
        Value::Null => 0,
        Value::Bool(flag) => (!flag).into(),
        Value::I32(number) | Value::Date(number) => number,
        Value::F32(number) => float_to_int_bits(number) as i32,
        Value::F64(number) => double_to_long_bits(number) as i32,
        // Whole days in microseconds are all even, and would leave half the tasks idle.
        Value::Timestamp { units, .. } => twox_hash::XxHash3_64::oneshot(&units.to_le_bytes()) as i32,
        Value::Decimal { units, .. } => twox_hash::XxHash3_64::oneshot(&units) as i32,
        Value::Tuple(fields) | Value::Row(fields) => fold(&mut fields.iter().map(|(_, field)| field)),
        Value::List(items) => fold(&mut items.iter()),
        Value::Map(items) => fold(&mut items.iter().chain(items.values())),
    }
}
