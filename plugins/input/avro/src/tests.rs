//! Decodes records that are encoded here by the rules of the Avro specification.

use super::*;
use logical::put_signed;

const SYNC: &[u8; SYNC_BYTES] = b"0123456789abcdef";

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_signed(bytes.len() as i64, out);
    out.extend(bytes);
}

/// A container file of records with these `fields`, with two `records` in each block.
fn write_file(fields: &str, records: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"Obj\x01\x02".to_vec();
    put_bytes(b"avro.schema", &mut file);
    put_bytes(make_schema(fields).as_bytes(), &mut file);
    file.push(0);
    file.extend(SYNC);
    for block in records.chunks(2) {
        put_signed(block.len() as i64, &mut file);
        put_bytes(&block.concat(), &mut file);
        file.extend(SYNC);
    }
    file
}

fn make_schema(fields: &str) -> String {
    format!(r#"{{"type": "record", "name": "r", "fields": [{fields}]}}"#)
}

fn read_file(file: &[u8]) -> Result<Vec<String>> {
    testing::read(&TableInput::<Avro>::new(AvroOptions::parse(&[])?)?, file)
}

/// Decodes one value of the schema `json_type` as `projected`, or else as its own type, and checks that skipping
/// it takes the same bytes.
fn decode_value(json_type: &str, projected: Option<&str>, bytes: &[u8]) -> Result<String> {
    let schema = make_schema(&format!(r#"{{"name": "a", "type": {json_type}}}"#));
    let ((_, stored), shape) = schema::fields(schema.as_bytes())?.remove(0);
    let stored = stored?;
    let expected = projected.map_or(Ok(stored.clone()), str::parse)?;
    let shape = shape.project(&stored, &expected).ok_or("the types differ")?;
    let mut column = Builder::new(&expected);
    let [mut read_rest, mut skip_rest] = [bytes; 2];
    shape.read(&mut read_rest, &mut column)?;
    shape.skip(&mut skip_rest)?;
    assert_eq!([read_rest, skip_rest], [b""; 2], "{json_type}");
    let mut json = Vec::new();
    column.column().get(0).print_json(&mut json);
    Ok(String::from_utf8(json)?)
}

const POINT: &str =
    r#"{"type": "record", "name": "p", "fields": [{"name": "x", "type": "int"}, {"name": "s", "type": "string"}]}"#;

#[test]
fn each_type_decodes_as_the_specification_encodes_it() {
    for (json_type, bytes, expected) in [
        (r#""long""#, &b"\x7f"[..], "-64"),
        (r#""int""#, b"\x80\x01", "64"),
        (r#""boolean""#, b"\x01", "true"),
        (r#""float""#, b"\0\0\xc0\x3f", "1.5"),
        (r#""string""#, b"\x06foo", "\"foo\""),
        (r#"["null", "string"]"#, b"\0", "null"),
        (r#"["string", "null"]"#, b"\0\x02a", "\"a\""),
        (r#"["int", "null", "string"]"#, b"\x04\x02a", r#"{"member0":null,"member1":"a"}"#),
        (r#"{"type": "array", "items": "long"}"#, b"\x04\x06\x36\x01\x02\x02\0", "[3,27,1]"),
        (r#"{"type": "map", "values": "int"}"#, b"\x02\x02k\x01\0", r#"{"k":-1}"#),
        (r#"{"type": "enum", "name": "e", "symbols": ["A", "B"]}"#, b"\x02", "\"B\""),
        (r#"{"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}"#, b"\x04\xff\x6a", "-1.50"),
        (r#"{"type": "int", "logicalType": "date"}"#, b"\x01", "\"1969-12-31\""),
        (r#"{"type": "int", "logicalType": "time-millis"}"#, b"\xd2\x0f", "\"00:00:01.001\""),
        (POINT, b"\x02\x02a", r#"{"x":1,"s":"a"}"#),
    ] {
        assert_eq!(decode_value(json_type, None, bytes).as_deref(), Ok(expected), "{json_type}");
    }
}

#[test]
fn a_value_outside_its_type_is_an_error() {
    for (json_type, bytes) in [
        (r#""int""#, &b"\x80\x80\x80\x80\x10"[..]),
        (r#""boolean""#, b"\x02"),
        (r#""string""#, b"\x06fo"),
        (r#""string""#, b"\x01"),
        (r#"["null", "string"]"#, b"\x04"),
        (r#"{"type": "enum", "name": "e", "symbols": ["A"]}"#, b"\x02"),
    ] {
        assert!(decode_value(json_type, None, bytes).is_err(), "{json_type}: {}", bytes.escape_ascii());
    }
}

#[test]
fn a_projection_skips_nested_fields_and_union_members() {
    let optional_point = format!(r#"["null", {POINT}]"#);
    assert_eq!(
        decode_value(&optional_point, Some("optional<row<s: text>>"), b"\x02\x02\x02a").unwrap(),
        r#"{"s":"a"}"#
    );
    let decode_union =
        |bytes| decode_value(r#"["int", "string"]"#, Some("row<member1: optional<text>>"), bytes).unwrap();
    assert_eq!(decode_union(b"\0\x02"), r#"{"member1":null}"#);
    assert_eq!(decode_union(b"\x02\x02a"), r#"{"member1":"a"}"#);
    assert!(decode_value(POINT, Some("row<x: i64>"), b"\x02\x02a").is_err());
}

#[test]
fn blocks_are_read_once_at_any_split_size_and_a_partial_block_is_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let numbers: Vec<_> = (0..101).map(|_| random.i64(..) >> random.u32(..64)).collect();
    let encode_number = |number: &i64| {
        let mut record = Vec::new();
        put_signed(*number, &mut record);
        record
    };
    let file = write_file(r#"{"name": "n", "type": "long"}"#, &Vec::from_iter(numbers.iter().map(encode_number)));
    assert_eq!(read_file(&file).unwrap(), Vec::from_iter(numbers.iter().map(i64::to_string)));
    assert!((1..=SYNC_BYTES).all(|missing| read_file(&file[..file.len() - missing]).is_err()));
}
