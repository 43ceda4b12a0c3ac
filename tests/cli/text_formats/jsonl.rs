use super::*;

const JSONL: &str = "plugin = 'jsonl'";

#[test]
fn values_come_out_as_they_went_in() {
    let file = r#"{"id":18446744073709551615,"x":0.1,"any":1,"deep":{"tags":["é\n",null],"on":true}}
{"id":9007199254740993,"x":-2.5,"any":"1","deep":{"tags":[],"on":null}}
{"id":null,"x":null,"any":[{"k":0.12345678901234567890123}],"deep":null}
"#;
    assert_eq!(read(JSONL, file), file);
}

#[test]
fn missing_fields_are_absent_and_spacing_does_not_matter() {
    let file = "\u{feff} { \"a\" : 1 }\r\n\r\n{\"b\":\"\\ud83d\\ude00\",\t\"\\u0061\":2}";
    assert_eq!(read(JSONL, file), "{\"a\":1,\"b\":null}\n{\"a\":2,\"b\":\"😀\"}\n");
}

#[test]
fn what_the_sample_did_not_show_is_refused_and_never_changed() {
    for late in [r#"{"b":1}"#, r#"{"n":1.5}"#, r#"{"n":"1"}"#, r#"{"s":1}"#, r#"{"x":9007199254740993}"#] {
        let file = format!("{{\"n\":1,\"s\":\"\",\"x\":0.5}}\n{late}\n");
        refuses("plugin = 'jsonl', sample = 1", &file, &["byte 23", "`schema`"]);
    }
}

#[test]
fn a_schema_converts_and_columns_picks() {
    let format = "plugin = 'jsonl', columns = ['day', 'raw', 'm'], \
        schema = { day = 'date', raw = 'optional<text>', m = 'map<i32, tuple<bool, decimal(3, 1)>>' }";
    assert_eq!(
        read(format, r#"{"other":[{}],"raw":{"a": 1e999},"day":"2024-01-31","m":{"7":[true,2]}}"#),
        "{\"day\":\"2024-01-31\",\"raw\":\"{\\\"a\\\": 1e999}\",\"m\":{\"7\":[true,2.0]}}\n"
    );
    refuses(format, r#"{"m":{}}"#, &["`day`: it has no value", "optional<date>"]);
    assert_usage_error("plugin = 'jsonl', columns = ['b']", r#"{"a":1}"#, &["unknown column `b`; the columns are `a`"]);
}

#[test]
fn malformed_lines_are_bad_records_even_in_fields_that_are_not_read() {
    let file = b"{\"a\":1}\n{\"a\":2\n[3]\n{\"a\":4,\"a\":5}\n{\"b\":06}\n{\"b\":\"\xff\"}\n{\"a\":7}x\n{\"a\":8}";
    let wanted = ("{\"a\":1}\n{\"a\":8}\n".into(), vec![8, 15, 19, 33, 42, 52]);
    assert_eq!(read_skipping("plugin = 'jsonl', columns = ['a']", file, 6), wanted);
    refuses(JSONL, "[\n1,\n2\n]\n", &["one whole JSON object"]);
}

#[test]
fn deep_nesting_is_refused_unless_it_is_read_as_text() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    refuses(JSONL, format!("{{\"a\":{deep}}}"), &["`a` is nested over 10 deep"]);
    let as_text = read("plugin = 'jsonl', schema = { a = 'text' }", format!("{{\"a\":{deep}}}"));
    assert!(as_text == format!("{{\"a\":\"{deep}\"}}\n"));
}

#[test]
fn a_number_that_an_f64_would_change_keeps_its_digits_or_is_refused() {
    for number in ["90071992547409.93", "0.10000000000000001", "0.30000000000000004", "100000000000000.09"] {
        let line = format!("{{\"x\":{number}}}\n");
        assert_eq!(read(JSONL, &line), line);
    }
    refuses("plugin = 'jsonl', sample = 1", "{\"x\":0.5}\n{\"x\":90071992547409.93}\n", &["an f64 would change"]);
    refuses(JSONL, "{\"x\":9.007199254740993e15}\n", &["an f64 would change"]);
}
