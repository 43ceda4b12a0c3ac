//! Parquet and Avro. `.ci/steps/tables` checks them against other programs.

use crate::no_code::{shop, table};
use millrace_tests::TestDirectory;

const SALES: &str = "oslo\t5\nrome\t9\n\t1\noslo\t7\nlima\t9\noslo\t\n";

/// A job with more lines for its input and after its output.
fn job(from: &str, reader: &str, input: &str, to: &str, rest: &str) -> String {
    format!("[[input]]\npath = '{from}'\nformat = {reader}\n{input}\n[output]\npath = '{to}'\n{rest}")
}

fn text_of(directory: &TestDirectory, path: &str, reader: &str, input: &str) -> String {
    directory.output_of(&job(path, reader, input, "out", ""), &[])
}

/// Has the table `numbers`, of these lines.
fn numbers() -> (TestDirectory, String) {
    let (directory, lines) =
        (TestDirectory::empty(), (0..120_000).map(|n| format!("w{}\t{n}\n", n % 7)).collect::<String>());
    table(&directory, "numbers", &lines, ["word", "n"], "n = 'i64'");
    (directory, lines)
}

#[test]
fn every_codec_reads_back() {
    let shop = shop();
    for (format, codecs) in
        [("parquet", ["snappy", "zstd", "gzip", "lz4"]), ("avro", ["snappy", "zstd", "deflate", "bzip2"])]
    {
        for codec in codecs {
            let (path, rest) = (format!("{format}-{codec}"), format!("format = '{format}'\ncompression = '{codec}'"));
            shop.run(&job("sales", "'parquet'", "", &path, &rest), &[]).succeeded();
            assert_eq!(text_of(&shop, &path, &format!("'{format}'"), ""), SALES);
        }
    }
    let refused = job("sales", "'parquet'", "", "out", "format = 'parquet'\ncompression = 'bzip2'");
    shop.run(&refused, &[]).failed(2, &["snappy, zstd, gzip or lz4"]);
}

#[test]
fn files_depend_on_neither_threads_nor_batches_and_read_back_in_splits() {
    let (directory, lines) = numbers();
    for (writer, reader) in [("{ plugin = 'parquet', row-group-bytes = 500000 }", "'parquet'"), ("'avro'", "'avro'")] {
        let write = |to, flags: &[&str]| {
            let rest = format!("format = {writer}\noverwrite = true");
            directory.run(&job("numbers", "'parquet'", "", to, &rest), flags).succeeded();
            directory.tree(to)
        };
        assert!(write("a", &["--threads", "1"]) == write("b", &["--threads", "3", "--batch-size", "1000"]));
        for size in [30_011, 1 << 30] {
            assert!(text_of(&directory, "a", reader, &format!("split-size = {size}")) == lines);
        }
    }
}

#[test]
fn a_dictionary_column_is_counted() {
    let count = "mapper = { plugin = 'select', key = 'word', count = true }";
    let count = job("numbers", "'parquet'", count, "out", "[reduce]\nreducer = 'sum'\ncombiner = 'sum'");
    let expected = "w0\t17143\nw1\t17143\nw2\t17143\nw3\t17143\nw4\t17143\nw5\t17143\nw6\t17142\n";
    assert_eq!(numbers().0.output_of(&count, &[]), expected);
}

#[test]
fn columns_are_picked_in_the_order_given() {
    let shop = shop();
    shop.run(&job("cities", "'parquet'", "", "avro", "format = 'avro'"), &[]).succeeded();
    for (path, format) in [("cities", "parquet"), ("avro", "avro")] {
        let reader = |columns| format!("{{ plugin = '{format}', columns = {columns} }}");
        assert_eq!(text_of(&shop, path, &reader("['price', 'name']"), ""), "10\toslo\n20\tbern\n30\t\n40\toslo\n");
        assert_eq!(text_of(&shop, path, &reader("'price'"), ""), "10\n20\n30\n40\n");
        let wrong = job(path, &reader("'town'"), "", "out", "");
        shop.run(&wrong, &[]).failed(2, &["unknown column `town`; the columns are `name`, `price`"]);
    }
}

#[test]
fn nested_values_read_back() {
    let shop = shop();
    for format in ["'parquet'", "'avro'"] {
        let rest = format!("format = {format}\noverwrite = true\n[reduce]\nreducer = 'collect'");
        let by_city = "mapper = { plugin = 'select', key = 'city' }";
        shop.run(&job("sales", "'parquet'", by_city, "lists", &rest), &[]).succeeded();
        let oslo = "oslo\t[{\"price\":5},{\"price\":7},{\"price\":null}]";
        assert_eq!(text_of(&shop, "lists", format, "").lines().nth(2), Some(oslo));
    }
}

#[test]
fn directories_are_columns_unless_the_files_have_them() {
    let directory = TestDirectory::empty();
    table(&directory, "flat", "a/b\t1\n\t2\n", ["city", "n"], "");
    let rest = "format = 'parquet'\nname = 'year=07/city={key}/town={key}/{part}.parquet'";
    directory
        .run(&job("flat", "'parquet'", "mapper = { plugin = 'select', key = 'city' }", "cut", rest), &[])
        .succeeded();
    assert_eq!(text_of(&directory, "cut", "'parquet'", "recursive = true"), "\t2\t07\t\na/b\t1\t07\ta/b\n");
    let typed = "{ plugin = 'parquet', columns = 'year', directory-types = { year = 'i32' } }";
    assert_eq!(text_of(&directory, "cut", typed, "recursive = true"), "7\n7\n");
}

#[test]
fn bad_files_fail_by_name() {
    let shop = shop();
    for format in ["parquet", "avro"] {
        let quoted = format!("'{format}'");
        for name in ["sales", "cities"] {
            shop.run(&job(name, "'parquet'", "", &format!("{format}/{name}"), &format!("format = {quoted}")), &[])
                .succeeded();
        }
        let read = |path: &str| shop.run(&job(path, &quoted, "recursive = true", "out", ""), &[]);
        read(format).failed(1, &["schemas of the input's files differ", "sales/part-m-00000", "cities/part-m-00000"]);
        let whole = &shop.tree(&format!("{format}/sales"))["part-m-00000"];
        shop.write("cut.bin", &whole[..whole.len() - 3]);
        read("cut.bin").failed(1, &["cut.bin", "cut short", "byte "]);
        read("lines.tsv").failed(1, &["lines.tsv", "it is not a"]);
    }
}

#[test]
fn text_that_other_readers_would_refuse_is_not_written() {
    let directory = TestDirectory::with([("latin.txt", b"caf\xe9\n")]);
    for format in ["format = 'parquet'", "format = 'avro'"] {
        directory
            .run(&job("latin.txt", "'text'", "", "out", format), &[])
            .failed(1, &["column `value`", "is not UTF-8"]);
    }
}
