//! The job file, its errors, and what a run says of itself.

use millrace_tests::{TestDirectory, guest, job};

#[test]
fn an_unknown_key_is_pointed_at_with_the_nearest_name() {
    let ran = TestDirectory::empty().run(&job("maper = \"words\"", None, ""), &[]).failed(2, &[]);
    let expected =
        "error: unknown key `maper`; did you mean `mapper`?\n  at job.toml:3:1\n  | maper = \"words\"\n  | ^^^^^\n";
    assert_eq!(ran.stderr, expected);
}

#[test]
fn a_wrong_job_file_exits_with_2_and_leaves_the_old_output() {
    let directory = TestDirectory::with([
        ("in", "a\n"),
        ("out/_SUCCESS", ""),
        ("out/old", "old"),
        ("notes.wasm", "text"),
        ("core.wasm", "\0asm\x01\0\0\0"),
    ]);
    for (input, reduce, output, message) in [
        (
            "mapper = { plugin = 'words', lowercas = true }",
            None,
            "",
            "unknown option `lowercas` of mapper `words`; did you mean `lowercase`?",
        ),
        ("mapper = { plugin = 'words', lowercase = 3 }", None, "", "expected true or false, not `3`"),
        ("mapper = 'wrods'", None, "", "did you mean `words`?"),
        ("mapper = 'grep'", None, "", "needs the option `pattern`"),
        ("mapper = { plugin = 'grep', pattern = '(' }", None, "", "unclosed group"),
        ("mapper = 'sum'", None, "", "`sum` is a reducer, not a mapper"),
        ("mapper = 'notes.wasm'", None, "", "it is not a WebAssembly component"),
        ("mapper = 'core.wasm'", None, "", "a core WebAssembly module"),
        ("mapper = 'absent.wasm'", None, "", "run `host build`"),
        ("split-size = '3 cows'", None, "", "expected a size"),
        ("tag = '${day}'", None, "", "`${day}` is not defined"),
        ("", Some("combiner = 'count'"), "", "`count` is a reducer, not a combiner"),
        ("", Some("reducer = 'sum'"), "", "reducer `sum` cannot take records of type (i64, text)"),
        ("", Some("tasks = 0"), "", "leave [reduce] out"),
        ("", Some("group-by = 1"), "", "the keys are i64"),
        ("", Some("order = ['ascending', 'descending']"), "", "`order` has 2 entries"),
        ("", Some("key-type = 'text'"), "", "emits keys of type i64, but `key-type` is text"),
        ("", None, "value-type = 'i32'", "the output would get values of type text"),
        ("", None, "compression = 'xz'", "xz can only be read"),
        ("", None, "name = 'a.gz'\ncompression = 'zstd'", "disagrees with `name`"),
        ("", None, "name = '../{part}'", "it leaves the output directory"),
        ("", None, "name = '{key.1}'", "has no field `1`"),
        ("", None, "name = ", "this is not valid TOML"),
        (
            "[[input]]\npath = 'in'\nmapper = 'words'",
            Some(""),
            "",
            "mapper `identity` (input 0, on in) emits i64 and mapper `words` (input 1, on in) emits text",
        ),
    ] {
        directory
            .run(&job(input, reduce, &format!("overwrite = true\n{output}")), &[])
            .failed(2, &[message, "job.toml:"]);
        assert_eq!(directory.names("out"), ["_SUCCESS", "old"]);
    }
}

#[test]
fn parameters_come_from_the_command_line_and_then_the_file() {
    let directory = TestDirectory::with([("in", "a\n")]);
    let output = "name = '{part}'\nformat = { plugin = 'text', field-separator = '${left}$${${right}}' }";
    let job = format!(
        "[params]\nleft = '<${{right}}'\nright = 1\ntasks = 2\n{}",
        job("", Some("tasks = '${tasks}'"), output)
    );
    assert_eq!(directory.output_of(&job, &[]), "0<1${1}a\n");
    assert_eq!(directory.output_of(&job, &["-D", "right=${x}\""]), "0<${x}\"${${x}\"}a\n");
    directory.run(&job.replace("right = 1", "right = '${left}'"), &[]).failed(2, &["is defined through itself"]);
}

#[test]
fn relative_paths_start_at_the_job_file() {
    let directory = TestDirectory::with([("a [1]/in", "x\n"), ("a [1]/job.toml", &job("", None, ""))]);
    directory.host(&["run", "a [1]/job.toml"]).succeeded();
    assert_eq!(directory.read("a [1]/out/part-m-00000"), "0\tx\n");
}

#[test]
fn a_job_file_saved_by_notepad_runs() {
    let (directory, text) = (
        TestDirectory::with([("in", "é\n")]),
        job("mapper = { plugin = 'grep', pattern = 'é' }", None, "").replace('\n', "\r\n"),
    );
    let marked = format!("\u{feff}{text}");
    let wide = |to_bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    for saved in [text.clone().into(), marked.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        directory.write("saved.toml", saved);
        assert_eq!(directory.host(&["run", "saved.toml", "--limit", "9"]).succeeded().stdout, "é\t1\n");
    }
    directory.write("saved.toml", b"# caf\xe9\n");
    directory.host(&["run", "saved.toml"]).failed(2, &["line 1 is not UTF-8"]);
}

#[test]
fn the_summary_has_records_bytes_and_counters() {
    let directory = TestDirectory::with([("in/a", "k\t1\nk\t2\nl\t3\n"), ("in/_hidden", "")]);
    let input = format!("format = 'key-value-text'\nmapper = {}", guest("kit", "value = 'i32'"));
    let ran = directory.run(&job(&input, Some("reducer = 'sum'"), ""), &["--json"]).succeeded();
    let (summary, (text, _seconds)) = (ran.json(), ran.stderr.rsplit_once(" in ").unwrap());
    let expected = "read     3 records from 1 file (12 B) in 1 split\nskipped  1 file, hidden or not chosen\n\
                    hidden   in/_hidden; `hidden-files = true` reads it\nmapped   to 3 records\n\
                    reduced  2 keys with 3 values to 2 records\ncounter  parsed = 3\nwrote    2 records in 1 file (8 B) to out";
    assert_eq!(text, expected);
    assert_eq!(
        [&summary["input"]["bytes"], &summary["counters"]["parsed"], &summary["output"]["records_written"]],
        [12, 3, 2]
    );
}

#[test]
fn check_shows_the_plan_and_writes_nothing() {
    let directory = TestDirectory::with([
        ("in", "a b\nc\n"),
        (
            "job.toml",
            &job("mapper = 'words'\nsplit-size = 4", Some("reducer = 'sum'\ntasks = 2"), "compression = 'gzip'"),
        ),
    ]);
    let expected = "input `0`: in\n  files: 1 (6 B), splits: 2\n    in bytes 0..4\n    in bytes 4..6\n  \
                    input format `text` → (i64, text) → mapper `words` → (text, i64)\nreduce\n  tasks: 2, by hash of text\n  \
                    (text, i64) → reducer `sum` → (text, i64)\noutput: out\n  output format `text`, gzip, named {part}\n";
    assert_eq!(directory.host(&["check", "job.toml"]).succeeded().stdout, expected);
    assert_eq!(directory.names(""), ["in", "job.toml"]);
}

#[test]
fn limit_and_sample_print_the_first_records_and_write_nothing() {
    let directory = TestDirectory::with([("in", "b a b\n".repeat(1_000_000))]);
    assert_eq!(
        directory.run(&job("mapper = 'words'", None, "format = 'sequence-file'"), &["--limit", "2"]).succeeded().stdout,
        "b\t1\na\t1\n"
    );
    let sampled =
        directory.run(&job("mapper = 'words'", Some("reducer = 'sum'"), ""), &["--sample", "1"]).succeeded().stdout;
    assert!((1..1_000_000).contains(&sampled.strip_prefix("a\t").unwrap().trim().parse().unwrap()), "{sampled}");
    assert_eq!(directory.names(""), ["in", "job.toml"]);
}

#[test]
fn a_profile_names_each_plugin_and_samples_its_stacks() {
    let directory = TestDirectory::with([("in", "a\n")]);
    let ran = directory.run(
        &job(&format!("mapper = {}", guest("rogue", "act = 'slow', target = '200000000'")), None, ""),
        &["--profile"],
    );
    assert!(
        ran.succeeded().stderr.lines().any(|line| line.contains("%  mapper `") && line.ends_with("guest_rogue.wasm`"))
    );
    assert!(
        directory
            .read("profile.folded")
            .lines()
            .any(|stack| stack.starts_with("mapper `") && stack.contains("misbehave"))
    );
}
