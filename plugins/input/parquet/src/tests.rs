//! Decodes files that the `parquet` crate writes, in every encoding and both page versions.

use super::*;
use millrace::batch::Builder;
use millrace::pushdown::{Comparison, Filter, Pushdown, Scan};

use parquet::basic::Encoding;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

type GroupWriter<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

fn write_file(
    fields: &str,
    properties: WriterPropertiesBuilder,
    group_count: usize,
    write_group: impl Fn(usize, &mut GroupWriter<'_, '_>),
) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let properties = properties.set_write_batch_size(50).set_data_page_row_count_limit(150).build();
    let mut file = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut file, schema, Arc::new(properties)).unwrap();
    for group_index in 0..group_count {
        let mut group = writer.next_row_group().unwrap();
        write_group(group_index, &mut group);
        group.close().unwrap();
    }
    writer.close().unwrap();
    file
}

fn write_column<T: DataType>(
    group: &mut GroupWriter<'_, '_>,
    values: &[T::T],
    definitions: Option<&[i16]>,
    repetitions: Option<&[i16]>,
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
    column.close().unwrap();
}

fn open_format() -> TableInput<Parquet> {
    TableInput::new(ParquetOptions::parse(&[]).unwrap()).unwrap()
}

/// Writes 1,000 random values, a fifth of them absent, in each of `encodings`, and compares what is read.
fn check_round_trip<T: DataType>(
    field: &str,
    encodings: &[Encoding],
    make_value: fn(&mut fastrand::Rng) -> (T::T, String),
) {
    let mut random = fastrand::Rng::with_seed(1);
    let rows: Vec<_> = (0..1000).map(|_| (random.u8(..5) > 0).then(|| make_value(&mut random))).collect();
    let values: Vec<_> = rows.iter().flatten().map(|(value, _)| value.clone()).collect();
    let definitions: Vec<_> = rows.iter().map(|row| i16::from(row.is_some())).collect();
    let expected: Vec<_> = rows.into_iter().map(|row| row.map(|(_, text)| text).unwrap_or_default()).collect();
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for encoding in encodings {
            let properties = WriterProperties::builder().set_writer_version(version);
            let properties = match encoding {
                // The dictionary fills up, so that later pages fall back to another encoding.
                Encoding::RLE_DICTIONARY => properties.set_dictionary_page_size_limit(1500),
                _ => properties.set_dictionary_enabled(false).set_encoding(*encoding),
            };
            let file = write_file(field, properties, 1, |_, group| {
                write_column::<T>(group, &values, Some(&definitions), None)
            });
            assert_eq!(testing::read(&open_format(), &file).unwrap(), expected, "{field} in {encoding}, {version:?}");
        }
    }
}

#[test]
fn every_encoding_decodes_to_the_written_values() {
    use Encoding::*;
    let integer_encodings = [PLAIN, RLE_DICTIONARY, DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT];
    check_round_trip::<Int64Type>("optional int64 n;", &integer_encodings, |random| {
        let number = random.i64(..) >> random.u32(..64);
        (number, number.to_string())
    });
    check_round_trip::<Int32Type>("optional int32 n (DECIMAL(9, 2));", &integer_encodings, |random| {
        let units = random.i32(0..1_000_000_000) >> random.u32(..30);
        (units, format!("{}.{:02}", units / 100, units % 100))
    });
    check_round_trip::<DoubleType>("optional double x;", &[PLAIN, RLE_DICTIONARY, BYTE_STREAM_SPLIT], |random| {
        let number = f64::from(random.i16(..)) / 4.0;
        (number, format!("{number:?}"))
    });
    check_round_trip::<BoolType>("optional boolean b;", &[PLAIN, RLE], |random| {
        let flag = random.u8(..10) > 0;
        (flag, flag.to_string())
    });
    let text_encodings = [PLAIN, RLE_DICTIONARY, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY];
    check_round_trip::<ByteArrayType>("optional binary s (STRING);", &text_encodings, |random| {
        let text = format!("{}{}", "é".repeat(random.usize(..20)), random.u8(..));
        (ByteArray::from(text.as_str()), text)
    });
}

#[test]
fn levels_distinguish_absent_lists_empty_lists_and_absent_items() {
    let fields = "optional group tags (LIST) { repeated group list { optional int32 element; } }";
    let file = write_file(fields, WriterProperties::builder(), 1, |_, group| {
        write_column::<Int32Type>(
            group,
            &[1, 2, 3].repeat(100),
            Some(&[3, 2, 3, 0, 1, 3].repeat(100)),
            Some(&[0, 1, 1, 0, 0, 0].repeat(100)),
        );
    });
    assert_eq!(testing::read(&open_format(), &file).unwrap(), ["[1,null,2]", "", "[]", "[3]"].repeat(100));
}

/// Three row groups of two rows, with ids 0, 1, 10, 11, 20 and 21. The last group's weights include NaN.
fn write_grouped_file() -> Vec<u8> {
    let fields = "required int64 id; optional group item { required double weight; required int32 price (DECIMAL(5, 2)); } \
        required int32 total (DECIMAL(5, 2));";
    write_file(fields, WriterProperties::builder(), 3, |group_index, group| {
        let first_id = group_index as i64 * 10;
        write_column::<Int64Type>(group, &[first_id, first_id + 1], None, None);
        write_column::<DoubleType>(group, &[1.0, if group_index == 2 { f64::NAN } else { 2.0 }], Some(&[1, 1]), None);
        write_column::<Int32Type>(group, &[150, 250], Some(&[1, 1]), None);
        write_column::<Int32Type>(group, &[-5, 7], None, None);
    })
}

/// Reads as a query does: with the types that `project` gives.
struct Projected(TableInput<Parquet>);

impl InputFormat for Projected {
    type Out = ((), Any);

    fn probe(&self, whole: &Split) -> Result<RecordType> {
        Ok(self.0.project(&self.0.probe(whole)?))
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        self.0.read(split, out)
    }
}

fn read_scan(paths: &[&str], filter: Option<(&str, Comparison, Value<'_>, Kind)>) -> Vec<String> {
    let split_path = |path: &str| Vec::from_iter(path.split('.').map(String::from));
    let filters = filter.map(|(path, comparison, constant, kind)| {
        let mut constants = Builder::new(&kind.into());
        constants.push(constant).unwrap();
        Filter { column: split_path(path), comparison, constants }
    });
    let columns = Some(paths.iter().copied().map(split_path).collect());
    let mut format = open_format();
    format.begin_query(Scan { columns, filters: Vec::from_iter(filters), narrow_decimals: true });
    testing::read(&Projected(format), &write_grouped_file()).unwrap()
}

#[test]
fn a_scan_selects_nested_fields_and_narrows_decimals() {
    assert_eq!(read_scan(&["item.price", "total"], None), ["1.50\t-5", "2.50\t7"].repeat(3));
    assert_eq!(read_scan(&[], None).len(), 6);
}

#[test]
fn statistics_skip_only_row_groups_with_no_match() {
    let read_ids =
        |path, comparison, constant, kind| read_scan(&["id"], Some((path, comparison, constant, kind))).join(" ");
    assert_eq!(read_ids("id", Comparison::Equal, Value::I64(11), Kind::I64), "10 11");
    assert_eq!(read_ids("id", Comparison::Less, Value::I32(10), Kind::I32), "0 1");
    assert_eq!(read_ids("id", Comparison::GreaterOrEqual, Value::I64(11), Kind::I64), "10 11 20 21");
    assert_eq!(read_ids("item.price", Comparison::Greater, Value::I64(3), Kind::I64), "");
    assert_eq!(read_ids("item.price", Comparison::IsNull, Value::Null, Kind::Null), "");
    assert!(read_ids("item.weight", Comparison::Greater, Value::F64(5.0), Kind::F64).ends_with("20 21"));
}

#[test]
fn a_truncated_file_is_an_error() {
    let file = write_grouped_file();
    assert!((0..file.len()).all(|length| testing::read(&open_format(), &file[..length]).is_err()));
}
