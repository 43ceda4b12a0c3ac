//! `host describe`, the `table` format, and outputs that are one file.

use millrace_tests::{TestDirectory, job, unpack};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

const SALES: &str = "item,n,zip\nbolt,120,007\n螺丝,,010\n\"a\x1b[2J\",3,011\n";

#[test]
fn describe_shows_the_format_the_inferred_types_and_the_first_rows() {
    let directory = TestDirectory::with([("it's.csv", SALES)]);
    let columns = "format: csv\ncolumns:\n  item  optional<text>\n  n     optional<i64>\n  zip   optional<text>\n\n";
    let rows = "item     n  zip\n----  ----  ---\nbolt   120  007\n螺丝  NULL  010\n";
    assert_eq!(directory.host(&["describe", "it's.csv", "--limit", "2"]).succeeded().stdout, [columns, rows].concat());
    assert!(directory.host(&["describe", "it's.csv"]).succeeded().stdout.contains("a\\u{1b}[2J"));
    directory.host(&["describe", "missing.csv"]).failed(1, &["matches no file"]);
}

#[test]
fn a_table_streams_rows_past_those_that_set_its_widths() {
    let directory = TestDirectory::with([("in", "a\t1\n".repeat(1500) + "longer\t2\n")]);
    let table = directory.output_of(&job("format = 'key-value-text'", None, "format = 'table'"), &[]);
    assert_eq!(table, ["key  value\n---  -----\n", &"a    1\n".repeat(1500), "longer  2\n"].concat());
}

#[test]
fn a_single_file_appears_whole_in_the_format_of_its_extension() {
    let directory = TestDirectory::with([("in/a.csv", "k\n1\n"), ("in/b.csv", "k\n2\n")]);
    let create_job = |path: &str, overwrite: bool| {
        let output = format!("single-file = true\noverwrite = {overwrite}");
        job("format = { plugin = 'csv', schema = { k = 'i64' } }", None, &output)
            .replace("\"out\"", &format!("'{path}'"))
    };
    let read = || unpack("all.jsonl.gz", std::fs::read(directory.path("all.jsonl.gz")).unwrap());
    directory.run(&create_job("all.jsonl.gz", false), &[]).succeeded();
    assert_eq!(read(), b"{\"k\":1}\n{\"k\":2}\n");
    directory.run(&create_job("all.jsonl.gz", false), &[]).failed(1, &["already exists"]);
    directory.run(&create_job("in/a.csv", true), &[]).failed(1, &["is or holds the input"]);
    directory.run(&create_job("in/c.csv", true), &[]).failed(1, &["would read it"]);

    std::fs::set_permissions(directory.path("all.jsonl.gz"), PermissionsExt::from_mode(0o600)).unwrap();
    directory.write("in/b.csv", "k\nx\n");
    directory.run(&create_job("all.jsonl.gz", true), &[]).failed(1, &["rejected a record"]);
    assert_eq!(read(), b"{\"k\":1}\n{\"k\":2}\n");
    directory.write("in/b.csv", "k\n3\n");
    directory.run(&create_job("all.jsonl.gz", true), &[]).succeeded();
    assert_eq!(read(), b"{\"k\":1}\n{\"k\":3}\n");
    assert_eq!(directory.path("all.jsonl.gz").metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(directory.names(""), ["all.jsonl.gz", "in", "job.toml"]);
}
