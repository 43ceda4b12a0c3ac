//! Which files a job reads, and files as people really save them.

use millrace_tests::{TestDirectory, guest, job, pack};
use std::os::unix::ffi::OsStrExt;

#[test]
fn a_file_is_read_once_for_each_input_however_its_globs_overlap() {
    let directory =
        TestDirectory::with([("in/b", "2\n"), ("in/a", "1\n"), ("in/c._COPYING_", "no\n"), ("in/_day=1/d", "3\n")]);
    let job = "[[input]]\npath = ['in/b', './in/?', 'in/../in/{a,b}']\n[[input]]\npath = 'in'\nrecursive = true\n[output]\npath = 'out'";
    assert_eq!(directory.output_of(job, &[]), "0\t1\n0\t2\n0\t3\n0\t1\n0\t2\n");
}

#[test]
fn bad_inputs_fail_by_name_and_leave_the_old_output() {
    let packed = pack("gzip", "line\n".repeat(100));
    let directory = TestDirectory::with([
        ("out/_SUCCESS", &b""[..]),
        ("cut.gz", &packed[..packed.len() - 3]),
        ("old.lzo", b"x"),
        ("plain.txt", &packed),
        ("sub/dir/a", b""),
    ]);
    std::os::unix::fs::symlink("nowhere", directory.path("dangling")).unwrap();
    for (path, message) in [
        ("absent", "matches no file"),
        ("cut.gz", "cut short"),
        ("old.lzo", "lzo"),
        ("plain.txt", "gzip-compressed bytes under a plain name"),
        ("sub", "set `recursive = true`"),
        ("dangling", "a symlink to nothing"),
    ] {
        directory
            .run(&job("", None, "overwrite = true").replace("\"in\"", &format!("'{path}'")), &[])
            .failed(1, &[path, message]);
        assert_eq!(directory.names("out"), ["_SUCCESS"]);
    }
    assert!(directory.names("").iter().all(|name| !name.starts_with('.')));
}

#[test]
fn every_codec_is_read_by_its_extension_or_by_the_setting() {
    for (codec, extension) in [
        ("gzip", "GZ"),
        ("deflate", "deflate"),
        ("bzip2", "bz2"),
        ("zstd", "zst"),
        ("snappy", "Snappy"),
        ("lz4", "lz4"),
    ] {
        let directory = TestDirectory::empty();
        directory.write(format!("in/a.{extension}"), [pack(codec, "one\ntw"), pack(codec, "o\n")].concat());
        assert_eq!(directory.output_of(&job("split-size = 3", None, ""), &[]), "0\tone\n4\ttwo\n");
        std::fs::rename(directory.path(format!("in/a.{extension}")), directory.path("in/a.xz")).unwrap();
        assert_eq!(directory.output_of(&job(&format!("compression = '{codec}'"), None, ""), &[]), "0\tone\n4\ttwo\n");
    }
}

#[test]
fn marks_wide_text_and_line_ends_give_what_the_clean_file_gives() {
    // U+0A0D and U+0D0A hold the bytes of CR and LF, and the emoji is two code units.
    let clean = "k\t\u{a0d}\u{d0a}\n\né\t😀|x\nlast\t\u{100}\u{a00}\n";
    let windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
    let wide = |to_bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    for saved in
        [clean.replace('\n', "\r").into(), windows.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)]
    {
        let directory = TestDirectory::with([("in", saved)]);
        for size in [1, 2, 3, 5, 1000] {
            let read = |format: &str| {
                directory.output_of(&job(&format!("{format}\nsplit-size = {size}"), None, ""), &["--batch-size", "3"])
            };
            assert_eq!(read("format = 'key-value-text'"), clean.replace("\n\n", "\n\t\n"));
            assert_eq!(read("format = { plugin = 'n-line', lines = 2 }\nmapper = 'values'"), clean);
            assert!(read("format = { plugin = 'text', delimiter = '😀|' }\nmapper = 'values'").contains("é\t\nx"));
        }
    }
}

#[test]
fn a_delimiter_is_not_found_inside_a_gbk_character() {
    let directory = TestDirectory::with([("in", b"\xd6\xd0\x96|a|b")]);
    assert_eq!(
        directory.output_of(
            &job("format = { plugin = 'text', encoding = 'gbk', delimiter = '|' }\nsplit-size = 1", None, ""),
            &[]
        ),
        "0\t中東a\n6\tb\n"
    );
    directory.write("in", b"ok\n\xd6\n");
    directory
        .run(&job("format = { plugin = 'text', encoding = 'gbk' }", None, ""), &[])
        .failed(1, &["at byte 3", "not valid GBK"]);
}

#[test]
fn odd_file_names_are_read_in_byte_order() {
    let directory = TestDirectory::empty();
    for name in [&b"in/\xff\xfe"[..], b"in/new\nline", b"in/-a *[b]{c}", "in/é ${x}".as_bytes()] {
        directory.write(std::ffi::OsStr::from_bytes(name), "");
    }
    directory.run(&job("format = 'whole-file'", None, "name = 'names'\nformat = 'fixed-length'"), &[]).succeeded();
    assert_eq!(directory.tree("out")["names"], ["-a *[b]{c}new\nlineé ${x}".as_bytes(), b"\xff\xfe"].concat());
}

#[test]
fn a_dispatcher_picks_each_files_format_and_mapper_or_skips_it() {
    let directory = TestDirectory::with([("in", "7\tb\n")]);
    directory
        .run(
            &job(
                &format!("format = 'key-value-text'\nmapper = {}", guest("kit", "key = 'i64'")),
                None,
                "format = 'sequence-file'",
            ),
            &[],
        )
        .succeeded();
    let directory = TestDirectory::with([
        ("in/1", directory.tree("out")["part-m-00000"].clone()),
        ("in/2.gz", pack("gzip", "a b")),
        ("in/3", "skip me".into()),
    ]);
    let choices = "[input.choices.plain]\nmapper = 'words'\n[input.choices.binary]\nformat = 'sequence-file'\nmapper = 'swap'\nkey-type = 'i64'";
    let job =
        job(&format!("dispatcher = {}\n{choices}", guest("kit", "")), Some("combiner = 'sum'\nreducer = 'sum'"), "");
    assert_eq!(directory.output_of(&job, &[]), "a\t1\nb\t8\n");
    directory.write("in/4", "odd one");
    directory.run(&job, &[]).failed(1, &["in/4", "it chose `odd`"]);
}

#[test]
fn a_users_format_lists_its_own_splits() {
    let directory = TestDirectory::with([("in", "a\nb\n\nc\n\nd")]);
    directory.run(&job(&format!("format = {}", guest("kit", "")), None, ""), &[]).succeeded();
    assert_eq!(
        ["0", "1", "2"].map(|part| directory.read(&format!("out/part-m-0000{part}"))),
        ["0\ta\n2\tb\n", "5\tc\n", "8\td\n"]
    );
}

#[test]
fn a_stateful_mapper_is_new_for_each_split_and_knows_its_input() {
    let directory = TestDirectory::with([("in/a", "1\n2\n3\n"), ("in/b", "")]);
    let job = job(&format!("tag = 'logs'\nsplit-size = 3\nmapper = {}", guest("stateful", "")), None, "");
    assert_eq!(directory.output_of(&job, &["--threads", "1"]), "in/a@logs\t2\nin/a@logs\t1\nin/b@logs\t0\n");
}
