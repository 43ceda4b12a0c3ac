//! Rows as bytes, for hash tables and the shuffle.
//!
//! A row is its columns in order, and each value starts with a header byte, which is `NULL_HEADER` for a null.
//!
//! | value | header | then |
//! | --- | --- | --- |
//! | integer | `0x80` plus its length, or `0x7f` minus it if negative | its significant bytes, big-endian |
//! | float | `0x80` | eight bytes that sort as it does |
//! | text | its length, or `LONG_TEXT_HEADER` and four bytes of length | its bytes |
//! | text in a sort key | `0x80` | its bytes with 0 and 1 escaped, then a 0 |
//! | struct | as a boolean | its fields |
//! | list | as text | its items, each behind four bytes of length except in a sort key |

mod decode;
mod encode;
mod group_key;

pub use decode::decode_rows;
pub use encode::{RowEncoder, RowFormat, SortOrder};
pub use group_key::{GroupKeyEncoder, decode_group_keys, get_group_length, split_shuffle_key, write_shuffle_key};

const NULL_HEADER: u8 = 0xff;
const LONG_TEXT_HEADER: u8 = 0xfe;
const VALUE_HEADER: u8 = 0x80;
/// The length of an integer that does not fit in an i64.
const WIDE_INTEGER_BYTES: usize = 16;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{DataType, Field};
    use crate::vector::Vector;
    use millrace_records::span;
    use std::cmp::Ordering;

    fn create_random_vector(data_type: &DataType, row_count: usize, random: &mut fastrand::Rng) -> Vector<'static> {
        let rows = 0..row_count;
        let vector: Vector<'static> = match data_type {
            DataType::Int32 => rows.map(|_| random.i32(..) >> random.u32(..32)).collect(),
            DataType::Int64 => rows.map(|_| random.i64(..) >> random.u32(..64)).collect(),
            DataType::Int128 => rows.map(|_| random.i128(..) >> random.u32(..128)).collect(),
            DataType::Float64 => {
                rows.map(|_| [0.0, -0.0, f64::NAN, -f64::NAN, -1.5, 2.0, f64::INFINITY][random.usize(..7)]).collect()
            }
            DataType::Text => Vector::from_byte_strings(rows.map(|_| {
                let length = [0, 1, 2, 17, 253, 254, 300][random.usize(..7)];
                Vec::from_iter((0..length).map(|_| [0, 1, 2, 0xff][random.usize(..4)]))
            })),
            DataType::List(item) => {
                let spans = rows.map(|_| random.usize(..8)).map(|start| span(start, start + start % 3)).collect();
                Vector::new_list(spans, create_random_vector(&item.data_type, 10, random))
            }
            _ => {
                let fields = data_type.get_children().iter();
                Vector::new_struct(
                    row_count,
                    fields.map(|field| create_random_vector(&field.data_type, row_count, random)).collect(),
                )
            }
        };
        vector.with_validity(random.bool().then(|| (0..row_count).map(|_| random.u8(..5) > 0).collect()))
    }

    #[test]
    fn encoded_rows_decode_and_compare_as_their_values_do() {
        const ROW_COUNT: usize = 40;
        let pair =
            DataType::Struct([Field::new("a", DataType::Int32, true), Field::new("b", DataType::Text, true)].into());
        let lists = [DataType::new_list(pair.clone(), true), DataType::new_list(DataType::Int32, true)];
        let scalars = [DataType::Int64, DataType::Int128, DataType::Float64, DataType::Text, pair];
        let mut random = fastrand::Rng::with_seed(1);
        for data_type in scalars.iter().chain(&lists).cycle().take(140) {
            let columns = [create_random_vector(data_type, ROW_COUNT, &mut random)];
            let types = std::slice::from_ref(data_type);
            let orders = [SortOrder { is_descending: random.bool(), is_null_first: random.bool() }];
            let [mut value_encoder, mut sort_encoder] = <[RowEncoder; 2]>::default();
            let mut group_encoder = GroupKeyEncoder::default();
            let groups = group_encoder.encode(&columns, ROW_COUNT);
            let sort_keys = sort_encoder.encode(&columns, ROW_COUNT, RowFormat::SortKey(&orders));
            let values = value_encoder.encode(&columns, ROW_COUNT, RowFormat::Value);
            let decoded = [decode_rows(values, types).remove(0), decode_group_keys(groups, types).remove(0)];
            let [column] = &columns;
            for row in 0..ROW_COUNT {
                assert!(
                    decoded.iter().all(|decoded| decoded.compare_rows(row, column, row) == Ordering::Equal),
                    "{data_type}"
                );
                for other in 0..ROW_COUNT {
                    let ascending = column.compare_rows(row, column, other);
                    let has_null = !column.is_valid(row) || !column.is_valid(other);
                    let is_reversed = if has_null { orders[0].is_null_first } else { orders[0].is_descending };
                    let expected = if is_reversed { ascending.reverse() } else { ascending };
                    assert_eq!(sort_keys.get(row).cmp(sort_keys.get(other)), expected, "{data_type}");
                    assert_eq!(groups.get(row) == groups.get(other), expected.is_eq(), "{data_type}");
                }
            }
        }
    }
}
