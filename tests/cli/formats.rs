//! Hadoop's formats, the stock mappers, and `host cat`.

use millrace_tests::{TestDirectory, guest, job, pack};

/// Text records as a SequenceFile of these types, written with these lines of `[output]`.
pub fn sequence_file(text: &str, types: &str, output: &str) -> Vec<u8> {
    let directory = TestDirectory::with([("in", text)]);
    directory
        .run(&job(&format!("format = 'key-value-text'\nmapper = {}", guest("kit", types)), None, output), &[])
        .succeeded();
    directory.tree("out").remove("part-m-00000").unwrap()
}

#[test]
fn sequence_files_read_back_at_any_split_size_and_do_not_depend_on_threads() {
    let text: String = (0..60_000).map(|number| format!("key {number}\t{}\n", number * 7919 % 1000)).collect();
    for (kind, codec) in [("none", "none"), ("record", "lz4"), ("block", "zstd"), ("block", "none")] {
        let output = format!(
            "format = {{ plugin = 'sequence-file', compression-type = '{kind}' }}\ncompression = '{codec}'\nname = 'part-m-00000'"
        );
        let directory = TestDirectory::with([("in", &text)]);
        directory
            .run(
                &job("format = 'key-value-text'\nsplit-size = 99999", None, &output),
                &["--threads", "3", "--batch-size", "999"],
            )
            .succeeded();
        let written = directory.tree("out").remove("part-m-00000").unwrap();
        assert!(written == sequence_file(&text, "", &output), "{kind}");
        let directory = TestDirectory::with([("in", written)]);
        for size in [4001, 100_000, 1 << 30] {
            assert!(
                directory.output_of(
                    &job(&format!("format = 'sequence-file'\nsplit-size = {size}"), None, "name = 'all'"),
                    &[]
                ) == text,
                "{kind} {size}"
            );
        }
    }
}

#[test]
fn a_sequence_file_of_sequence_files_splits_rightly() {
    let inner = sequence_file(&"key\tvalue\n".repeat(30_000), "", "format = 'sequence-file'");
    let directory = TestDirectory::with([("in/a", &inner), ("in/b", &inner)]);
    directory.run(&job("format = 'whole-file'", Some(""), "format = 'sequence-file'"), &[]).succeeded();
    let directory = TestDirectory::with([("in", &directory.tree("out")["part-r-00000"])]);
    assert_eq!(
        directory.output_of(&job("format = 'sequence-file'\nsplit-size = 50000", Some("reducer = 'count'"), ""), &[]),
        "a\t1\nb\t1\n"
    );
}

#[test]
fn a_custom_class_passes_through_as_bytes_with_its_name() {
    let output = "format = { plugin = 'sequence-file', key-class = 'org.apache.hadoop.io.UTF8', value-class = 'org.example.Page' }";
    let directory = TestDirectory::with([("in", sequence_file("😀\tab\n", "value = 'bytes'", output))]);
    assert_eq!(directory.host(&["cat", "in"]).succeeded().stdout, "😀\t61 62\n");
    directory
        .run(
            &job("format = 'sequence-file'\nvalue-type = 'bytes(org.example.Page)'", None, "format = 'sequence-file'"),
            &[],
        )
        .succeeded();
    assert!(directory.read("out/part-m-00000").contains("org.example.Page"));
}

#[test]
fn a_map_file_directory_reads_as_its_data() {
    let table = sequence_file("a\t1\n", "", "format = 'sequence-file'");
    let directory =
        TestDirectory::with([("in/part-0/data", &table[..]), ("in/part-0/index", b"not read"), ("in/part-1", &table)]);
    assert_eq!(directory.output_of(&job("format = 'sequence-file'", None, ""), &[]), "a\t1\na\t1\n");
    assert_eq!(directory.host(&["cat", "in/part-0"]).succeeded().stdout, "a\t1\n");
}

#[test]
fn a_bad_sequence_file_fails_with_its_name_and_offset() {
    let good = sequence_file("key\tvalue\n", "", "format = 'sequence-file'");
    let record = good.len() - 18;
    let huge = [&good[..record], &[0x7f, 0xff, 0xff, 0xff], &good[record + 4..]].concat();
    for (bytes, input, message) in [
        (&good[..good.len() - 1], "", format!("(in/b, at byte {})", record + 8)),
        (&huge, "", "2147483647 bytes are needed and 10 are left".into()),
        (&good[..30], "", "on in/b, at byte".into()),
        (b"plain text", "", "it is not a SequenceFile".into()),
        (
            &sequence_file("1\t1\n", "key = 'i32'", "format = 'sequence-file'"),
            "key-type = 'text'",
            "in in/b, input format `sequence-file` gives keys of type i32, but `key-type` is text".into(),
        ),
    ] {
        let directory = TestDirectory::with([("in/a", &good[..]), ("in/b", bytes)]);
        directory.run(&job(&format!("format = 'sequence-file'\n{input}"), None, ""), &[]).failed(1, &[&message]);
        assert_eq!(directory.names(""), ["in", "job.toml"]);
    }
}

#[test]
fn a_directory_is_one_record_whatever_its_files_encodings() {
    let files = [
        ("in/t/1", b"\xd6\xd0\r\n".to_vec()),
        ("in/t/2.gz", pack("gzip", b"\xff\xfea\0\r\0\n\0")),
        ("in/t/.hidden", "no".into()),
        ("in/u/1", "".into()),
    ];
    let (directory, job) = (
        TestDirectory::with(files),
        job("format = { plugin = 'whole-dir', encoding = 'gbk', crlf = '~', file-separator = '|' }", None, ""),
    );
    assert_eq!(directory.output_of(&job.replace("\"in\"", "'in/*'"), &[]), "t\t中~|a~\nu\t\n");
    directory.run(&job, &[]).failed(1, &["in/t is a subdirectory", "`recursive = true`", "`in/*`"]);
    directory.run(&job.replace("\"in\"", "'in/t/1'"), &[]).failed(1, &["in/t/1 is a file"]);
    assert_eq!(directory.output_of(&job.replace("[output]", "recursive = true\n[output]"), &[]), "in\t中~|a~|\n");
}

#[test]
fn fixed_length_records_sort_and_write_back() {
    let directory = TestDirectory::with([("in", "c1b2a3")]);
    let job = job(
        "format = { plugin = 'fixed-length', length = 2, key-length = 1 }\nsplit-size = 3",
        Some(""),
        "format = 'fixed-length'",
    );
    assert_eq!(directory.output_of(&job, &[]), "a3b2c1");
    directory.write("in", "c1b");
    directory.run(&job, &[]).failed(1, &["at byte 2", "ends 1 bytes into a record of 2"]);
}

#[test]
fn words_lowercases_all_of_unicode_and_passes_other_bytes() {
    let directory = TestDirectory::with([("in", ["ÉCOLE,İx ΟΔΟΣ\x0ca\x0bb ".as_bytes(), b"\xffA\xc3\x89"].concat())]);
    directory
        .run(&job("mapper = { plugin = 'words', lowercase = true, strip-punctuation = true }", None, ""), &[])
        .succeeded();
    assert_eq!(
        directory.tree("out")["part-m-00000"],
        ["école\t1\ni̇x\t1\nοδος\t1\na\x0bb\t1\n".as_bytes(), b"\xffa\xc3\xa9\t1\n"].concat()
    );
}

#[test]
fn grep_matches_within_each_record_as_java_does() {
    let directory = TestDirectory::with([("in", "ab\ncd é1٣\n\nb\n")]);
    let grep = |pattern: &str| {
        directory
            .output_of(&job(&format!("mapper = {{ plugin = 'grep', pattern = '{pattern}' }}"), None, ""), &[])
            .replace("\t1\n", ";")
    };
    assert_eq!(
        [grep(r"b\sc"), grep(r"^\w+"), grep(r"\d"), grep("[^a]*b$"), grep(r"\Qd é\E")],
        ["", "ab;cd;b;", "1;", "b;b;", "d é;"]
    );
}

#[test]
fn grep_follows_javas_flags_and_classes_or_refuses() {
    let directory = TestDirectory::with([("in", "baac É\u{85}é:")]);
    let job = |pattern: &str| job(&format!("mapper = {{ plugin = 'grep', pattern = '{pattern}' }}"), None, "");
    let grep = |pattern: &str| directory.output_of(&job(pattern), &[]).replace("\t1\n", ";");
    assert_eq!(
        [grep("(?i)Bé?|é"), grep("(?iu:é)"), grep("[[:alpha:]]+"), grep(".+"), grep("a*")],
        ["b;é;", "É;é;", "aa;:;", "baac É;é:;", ";aa;;;;;;;;"]
    );
    directory.run(&job("a++a"), &[]).failed(2, &["possessive"]);
}

#[test]
fn cat_prints_text_as_it_is_and_takes_a_format() {
    let directory = TestDirectory::with([("a.txt.bz2", pack("bzip2", "SEQUEL=1\nb=2\n"))]);
    assert_eq!(directory.host(&["cat", "a.txt.bz2"]).succeeded().stdout, "SEQUEL=1\nb=2\n");
    assert_eq!(
        directory
            .host(&["cat", "a*", "--format", "key-value-text", "-o", "separator==", "--limit", "1"])
            .succeeded()
            .stdout,
        "SEQUEL\t1\n"
    );
}
