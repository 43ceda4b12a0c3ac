//! `name`, `router` and `[outputs.NAME]`.

use millrace_tests::{CommandOutput, TestDirectory, cap, guest, job, unpack};

const PAIRS: &str = "format = 'key-value-text'";

#[test]
fn keys_cannot_hide_or_move_their_files() {
    let directory = TestDirectory::with([("in", "../up\n_tmp\n.\n\na/b=c\nx._COPYING_\n")]);
    directory.run(&job(PAIRS, None, "name = '{key}'"), &[]).succeeded();
    assert_eq!(
        directory.names("out"),
        ["%2E", "%2E.%2Fup", "%5F_HIVE_DEFAULT_PARTITION__", "%5Ftmp", "_SUCCESS", "a%2Fb%3Dc", "x._COPYING%5F"]
    );
}

#[test]
fn a_template_takes_key_fields_and_selects_its_codec() {
    let directory = TestDirectory::with([("in", "de,1\ta\n,2\tb\nde,1\tc\n")]);
    let input = format!("{PAIRS}\nmapper = {}", guest("kit", "key = 'row<land: optional<text>, day: i32>'"));
    directory.run(&job(&input, Some(""), "name = 'land={key.land}/{key.1}-{part}.gz'"), &[]).succeeded();
    let files: Vec<_> = directory
        .tree("out")
        .into_iter()
        .map(|(name, bytes)| format!("{name}: {}", String::from_utf8(unpack(&name, bytes)).unwrap()))
        .collect();
    assert_eq!(
        files,
        [
            "_SUCCESS: ",
            "land=__HIVE_DEFAULT_PARTITION__/2-part-r-00000.gz: \t2\tb\n",
            "land=de/1-part-r-00000.gz: de\t1\ta\nde\t1\tc\n"
        ]
    );
}

#[test]
fn tasks_that_name_one_file_are_joined_in_order_in_any_format() {
    let directory = TestDirectory::with([("in/1", "b\t1\na\t2\n"), ("in/2", "b\t3\n")]);
    let written = |output: String| directory.output_of(&job(PAIRS, None, &output), &[]);
    assert_eq!(written(format!("name = 'all'\nformat = {}", guest("kit", ""))), "<(b|1)(a|2)(b|3)>");
    assert_eq!(written(format!("name = 'all'\nformat = {}", guest("stateful", ""))), "1. b\n2. a\n3. b\n");
    assert_eq!(
        written(format!("router = {}\nformat = {}", guest("kit", ""), guest("stateful", ""))),
        "1. a\n1. b\n2. b\n"
    );
}

#[test]
fn records_of_two_types_cannot_share_a_sequence_file() {
    let job = job(&format!("[[input]]\npath = 'in'\n{PAIRS}"), None, "name = 'all'\nformat = 'sequence-file'");
    TestDirectory::with([("in", "a\n")])
        .run(&job, &[])
        .failed(1, &["out/all would hold records of both (i64, text) and (text, text)"]);
}

#[test]
fn a_routers_bad_name_fails_the_job_and_commits_nothing() {
    for (keys, reason) in [
        ("../x", "leaves the output directory"),
        ("/tmp/x", "is absolute"),
        ("a/.b", "hidden"),
        ("_SUCCESS", "hidden"),
        ("a//b", "empty part"),
        ("a\na/b", "named twice"),
    ] {
        let directory = TestDirectory::with([("in", keys)]);
        directory
            .run(&job(PAIRS, None, &format!("router = {}", guest("kit", ""))), &["--threads", "1"])
            .failed(1, &[keys.lines().last().unwrap(), reason]);
        assert_eq!(directory.names(""), ["in", "job.toml"]);
    }
}

#[test]
fn mappers_and_reducers_emit_to_named_outputs() {
    let directory = TestDirectory::with([("in", "a note\nplain\nlast note\n")]);
    let (input, reduce) = (
        format!("split-size = 7\nmapper = {}", guest("stateful", "")),
        format!("reducer = {}", guest("kit", "counts = 'sizes'")),
    );
    let job = job(
        &input,
        Some(&reduce),
        "[outputs.notes]\n[outputs.unused]\n[outputs.sizes]\nname = '{key}.txt'\nformat = { plugin = 'text', field-separator = '=' }",
    );
    directory.run(&job.replace("sizes]", "size]"), &[]).failed(1, &["no [outputs.sizes] table; did you mean `size`?"]);
    directory.run(&job, &[]).succeeded();
    assert_eq!(directory.names("out"), ["_SUCCESS", "notes", "part-r-00000", "sizes", "unused"]);
    assert_eq!(
        [directory.read("out/notes/part-m-00000"), directory.read("out/sizes/in@0.txt")],
        ["a note\nlast note\n", "in@0=4\n"]
    );
}

#[test]
fn a_hundred_thousand_names_need_few_open_files_and_little_memory() {
    let lines: String = (0..200_000).map(|number| format!("{}\t{number}\n", number * 7 % 100_000)).collect();
    let directory = TestDirectory::with([("in", lines), ("job.toml", job(PAIRS, None, "name = '{key}'"))]);
    let mut command = directory.command(&["run", "job.toml", "--memory", "8MiB"]);
    CommandOutput::from(cap(&mut command, libc::RLIMIT_NOFILE, 256).output().unwrap()).succeeded();
    assert_eq!((directory.names("out").len(), directory.read("out/7")), (100_001, "7\t1\n7\t100001\n".into()));
}
