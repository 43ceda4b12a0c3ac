//! The `csv`, `jsonl`, `xml`, `warc` and `xlsx` formats. Records are seen as the `jsonl` output writes them.

mod csv;
mod jsonl;
mod text;
mod untyped;
mod warc;
mod xml;

use millrace_tests::TestDirectory;

/// A job that converts `in`. `format` is the inside of the format's table, and `more` is more of the input's.
fn job(format: &str, more: &str, output: &str) -> String {
    format!("[[input]]\npath = 'in'\nformat = {{ {format} }}\n{more}\n[output]\npath = 'out'\nformat = {output}\n")
}

/// A file's records and then the offsets of its bad ones, which must be the same however it is cut.
#[track_caller]
fn read_skipping(format: &str, file: impl AsRef<[u8]>, max_bad: usize) -> (String, Vec<u64>) {
    let (directory, small) = (TestDirectory::with([("in", &file)]), file.as_ref().len() / 40 + 1);
    let results = [(1 << 30, 65_536), (small, 65_536), (small * 7, 16)].map(|(split_size, batch_size)| {
        let more = format!("split-size = {split_size}\nbad-records = {{ max = {max_bad} }}");
        let job = job(format, &more, "'jsonl'") + "overwrite = true";
        directory.run(&job, &["--batch-size", &batch_size.to_string()]).succeeded();
        let mut files = directory.tree("out");
        let bad = String::from_utf8(files.remove("_bad-records.jsonl").unwrap_or_default()).unwrap();
        let offset = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["offset"].as_u64().unwrap();
        (String::from_utf8(files.into_values().flatten().collect()).unwrap(), bad.lines().map(offset).collect())
    });
    let [whole, rest @ ..] = results;
    rest.iter().for_each(|cut| assert_eq!(*cut, whole));
    whole
}

#[track_caller]
fn read(format: &str, file: impl AsRef<[u8]>) -> String {
    read_skipping(format, file, 0).0
}

/// Asserts that the job fails and says each of `expected`.
#[track_caller]
fn refuses(format: &str, file: impl AsRef<[u8]>, expected: &[&str]) {
    TestDirectory::with([("in", file)]).run(&job(format, "", "'jsonl'"), &[]).failed(1, expected);
}

/// Asserts that the job's options are refused for `file`, with each of `expected`.
#[track_caller]
fn assert_usage_error(format: &str, file: &str, expected: &[&str]) {
    TestDirectory::with([("in", file)]).run(&job(format, "", "'jsonl'"), &[]).failed(2, expected);
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_empty_file_has_the_schema_of_the_others() {
    for (plugin, file) in [("csv", "a\nx\n"), ("jsonl", "{\"a\":\"x\"}"), ("xml", "<t><row a='x'/></t>")] {
        let directory = TestDirectory::with([("in/0", ""), ("in/1", file), ("in/2", "\n")]);
        assert_eq!(directory.output_of(&job(&format!("plugin = '{plugin}'"), "", "'csv'"), &[]), "a\na\nx\na\n");
    }
}

#[test]
fn files_whose_schemas_differ_are_named() {
    let directory = TestDirectory::with([("in/0.csv", ""), ("in/1.csv", "a,b\n1,2\n"), ("in/2.csv", "b,a\n4,3\n")]);
    directory.run(&job("plugin = 'csv'", "", "'csv'"), &[]).failed(1, &["differ", "in/1.csv", "in/2.csv"]);
    let by_name = job("plugin = 'csv', columns = ['a', 'b']", "", "{ plugin = 'csv', header = false }");
    assert_eq!(directory.output_of(&by_name, &[]), "1,2\n3,4\n");
}

#[test]
fn a_sheet_takes_its_last_row_and_no_more() {
    let directory = TestDirectory::with([("in", "{}\n".repeat(1 << 20))]);
    let with = |header| job("plugin = 'jsonl'", "", &format!("{{ plugin = 'xlsx', header = {header} }}"));
    directory.run(&with(true), &[]).failed(1, &["a sheet holds at most 1048576 rows"]);
    assert!(directory.output_of(&with(false), &[]).starts_with("PK\x03\x04"));
}

#[test]
fn text_that_an_output_cannot_hold_is_refused() {
    let directory = TestDirectory::with([("in", b"caf\xe9\n")]);
    for output in ["'jsonl'", "'xlsx'"] {
        directory.run(&job("plugin = 'text'", "", output), &[]).failed(1, &["not UTF-8", "`encoding`"]);
    }
    directory.write("in", "x".repeat(32_768));
    directory.run(&job("plugin = 'text'", "", "'xlsx'"), &[]).failed(1, &["column `value`", "32767 characters"]);
}

#[test]
fn directories_are_columns_in_every_text_table() {
    for (plugin, file) in [("csv", "a\nx\n"), ("jsonl", "{\"a\":\"x\"}"), ("xml", "<t><row a='x'/></t>")] {
        let paths = ["in/n=07/k=/0", "in/n=1/k=__HIVE_DEFAULT_PARTITION__/0", "in/n=2/a=y/k=b%2Fc/0"];
        let directory = TestDirectory::with(paths.map(|path| (path, file)));
        let read_with = |options: &str| {
            let format = format!("plugin = '{plugin}', {options}");
            directory.output_of(&job(&format, "recursive = true", "{ plugin = 'csv', header = false }"), &[])
        };
        assert_eq!(read_with("schema = {}"), "x,07,\"\"\nx,1,\nx,2,b/c\n");
        assert_eq!(read_with("columns = ['n', 'a'], directory-types = { n = 'i32' }"), "7,x\n1,x\n2,x\n");
        assert_eq!(read_with("columns = ['n', 'a'], schema = { n = 'i32', a = 'text' }"), "7,x\n1,x\n2,x\n");
    }
}

#[test]
fn a_misspelled_column_gets_a_suggestion() {
    for (plugin, file) in [("csv", "region\nx\n"), ("jsonl", "{\"region\":\"x\"}"), ("xml", "<t><row region='x'/></t>")]
    {
        for (option, value) in [
            ("columns", "'regoin'"),
            ("schema", "{ regoin = 'optional<text>' }"),
            ("directory-types", "{ regoin = 'i32' }"),
        ] {
            let expected = format!("option `{option}`: unknown column `regoin`; did you mean `region`?");
            assert_usage_error(&format!("plugin = '{plugin}', {option} = {value}"), file, &[&expected]);
        }
    }
}
