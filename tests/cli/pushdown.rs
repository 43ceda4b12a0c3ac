//! What table formats do when a query reads them: infer types, and skip columns, row groups and directories.

use crate::queries::run_query;
use millrace_tests::TestDirectory;

/// The result's lines, joined by spaces.
#[track_caller]
fn query_rows(directory: &TestDirectory, sql: &str) -> String {
    Vec::from_iter(run_query(directory, sql, &["--format", "jsonl"]).lines()).join(" ")
}

#[test]
fn csv_and_xml_columns_are_inferred() {
    let csv = "n,x,zip,ok,day,at,note\n1,2,007,true,2024-02-29,2024-02-29 10:00:00,\"\"\n,0.5,1,,,2024-03-01,\n";
    let xml = "<t><row n='1' x='2' zip='007' ok='true' day='2024-02-29' at='2024-02-29 10:00:00' note=''/>\
        <row n='' x='0.5' zip='1' at='2024-03-01'/></t>";
    let directory = TestDirectory::with([("a.csv", csv), ("a.xml", xml)]);
    for path in ["a.csv", "a.xml"] {
        assert_eq!(
            query_rows(
                &directory,
                &format!("select n + 1 as n, x, zip, ok, year(day) as day, \"at\", note from '{path}'")
            ),
            r#"{"n":2,"x":2.0,"zip":"007","ok":true,"day":2024,"at":"2024-02-29T10:00:00","note":""} "#.to_owned()
                + r#"{"n":null,"x":0.5,"zip":"1","ok":null,"day":null,"at":"2024-03-01T00:00:00","note":null}"#
        );
    }
}

#[test]
fn a_value_that_the_sample_did_not_predict_fails_only_a_query_that_reads_it() {
    for late_value in ["007", "1.5", "x", "9223372036854775808"] {
        let directory = TestDirectory::with([("a.csv", format!("id,n\n1,1\n2,{late_value}\n"))]);
        let make_query = |column, sample| format!("select count({column}) as c from read('a.csv', sample => {sample})");
        directory.host(&["query", &make_query("n", 1)]).failed(1, &["column `n`", late_value, "`schema`"]);
        assert_eq!(query_rows(&directory, &make_query("id", 1)), r#"{"c":2}"#);
        assert_eq!(query_rows(&directory, &make_query("n", 0)), r#"{"c":2}"#);
    }
}

#[test]
fn the_types_of_several_files_widen_to_one() {
    let csv_files = [("0.csv", ""), ("1.csv", "a,b,c\n1,1,\n"), ("2.csv", "c,b,a\n3,07,0.5\n")];
    let json_files = [("1.jsonl", r#"{"a":1,"c":null}"#), ("2.jsonl", r#"{"a":0.5,"c":3,"b":"07"}"#)];
    let directory = TestDirectory::with(csv_files.into_iter().chain(json_files));
    assert_eq!(
        query_rows(&directory, "select * from '*.csv'"),
        r#"{"a":1.0,"b":"1","c":null} {"a":0.5,"b":"07","c":3}"#
    );
    assert_eq!(
        query_rows(&directory, "select * from '*.jsonl'"),
        r#"{"a":1.0,"c":null,"b":null} {"a":0.5,"c":3,"b":"07"}"#
    );
}

#[test]
fn a_first_row_of_data_is_not_taken_for_a_header() {
    TestDirectory::with([("a.csv", "bolt,4\nnut,9\n")])
        .host(&["query", "select * from 'a.csv'"])
        .failed(1, &["`header = false`"]);
}

#[test]
fn an_unused_json_field_may_change_its_type() {
    let directory =
        TestDirectory::with([("a.jsonl", "{\"u\":{\"a\":1,\"b\":2}}\n{\"u\":{\"a\":3,\"b\":[],\"c\":0},\"v\":1}\n")]);
    let table = "read('a.jsonl', sample => 1)";
    assert_eq!(query_rows(&directory, &format!("select sum(u.a) as s from {table}")), r#"{"s":4}"#);
    directory.host(&["query", &format!("select * from {table}")]).failed(1, &["`b`", "`schema`"]);
}

#[test]
fn directories_that_fail_a_filter_are_not_read() {
    let directory = TestDirectory::with([
        ("t/year=9/a.csv", "n\n1\n"),
        ("t/year=10/a.csv", "n\n2\n"),
        ("t/year=11/a.csv", "n\n3\n\"unclosed"),
        ("t/year=__HIVE_DEFAULT_PARTITION__/a.csv", "n\n4\n"),
    ]);
    let make_query = |condition| format!("select sum(n) as n from 't/*/*.csv' where {condition}");
    for (condition, expected) in [("year < 11", 3), ("year in (9, 12)", 1), ("year is null", 4), ("year <> 11", 3)] {
        assert_eq!(query_rows(&directory, &make_query(condition)), format!(r#"{{"n":{expected}}}"#), "{condition}");
    }
    directory.host(&["query", &make_query("year > 9")]).failed(1, &["year=11", "quoted field"]);
}

#[test]
fn parquet_reads_neither_unused_columns_nor_row_groups_that_fail_a_filter() {
    let rows: String = (0..3000).map(|index| format!("{index},text{index:04}\n")).collect();
    let directory = TestDirectory::with([("in", format!("id,note\n{rows}"))]);
    let writer = "format = { plugin = 'parquet', row-group-bytes = 10000 }";
    directory
        .run(&millrace_tests::job("format = { plugin = 'csv', schema = { id = 'i64' } }", None, writer), &[])
        .succeeded();
    // A wrong length before the first row group's first note makes that page unreadable.
    let mut file = directory.tree("out").remove("part-m-00000").unwrap();
    let note_offset = file.windows(12).position(|bytes| bytes == b"\x08\0\0\0text0000").unwrap();
    file[note_offset + 3] = 0x7f;
    directory.write("a.parquet", file);
    assert_eq!(query_rows(&directory, "select count(id) as c from 'a.parquet'"), r#"{"c":3000}"#);
    assert_eq!(query_rows(&directory, "select note from 'a.parquet' where id = 2999"), r#"{"note":"text2999"}"#);
    directory.host(&["query", "select note from 'a.parquet' where id < 9"]).failed(1, &["column `note`", "corrupt"]);
}
