//! `path = "-"`, and other spellings of a path.

use millrace_tests::{CommandOutput, TestDirectory, guest, job, pack};
use std::io::{Read, Write};
use std::process::Stdio;

fn piped(text: &str) -> String {
    text.replace("\"in\"", "'-'").replace("\"out\"", "'-'")
}

fn through(directory: &TestDirectory, args: &[&str], input: Vec<u8>) -> std::process::Output {
    let pipes = Stdio::piped;
    let mut child = directory.command(args).stdin(pipes()).stdout(pipes()).stderr(pipes()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap()
}

fn run(text: &str, input: impl Into<Vec<u8>>) -> CommandOutput {
    through(&TestDirectory::with([("job.toml", piped(text))]), &["run", "job.toml"], input.into()).into()
}

#[test]
fn a_pipe_gives_what_files_do_with_the_parts_joined() {
    let lines: String = (0..300_000).map(|number| format!("w{} x\n", number % 70_001)).collect();
    for reduce in [None, Some("reducer = 'sum'\ntasks = 3")] {
        let text = job("mapper = 'words'\nsplit-size = 100000", reduce, "");
        let from_files = TestDirectory::with([("in", &lines)]).output_of(&text, &[]);
        assert!(run(&text, lines.clone()).succeeded().stdout == from_files);
    }
    assert_eq!(run(&job("", None, ""), "").succeeded().stdout, "");
}

#[test]
fn formats_that_seek_and_codecs_work_in_a_pipe() {
    let directory = TestDirectory::with([(
        "job.toml",
        piped(&job("format = 'csv'\ncompression = 'gzip'", None, "format = 'parquet'")),
    )]);
    let table = through(&directory, &["run", "job.toml"], pack("gzip", "a,b\n1,x\n")).stdout;
    assert_eq!(CommandOutput::from(through(&directory, &["cat", "-"], table.clone())).succeeded().stdout, "1\tx\n");
    assert_eq!(run(&job("format = 'parquet'", None, "format = 'csv'"), table).succeeded().stdout, "a,b\n1,x\n");
}

#[test]
fn a_redirected_file_is_read_from_where_the_shell_left_it() {
    let directory = TestDirectory::with([("in", "head\nrest\n".into()), ("job.toml", piped(&job("", None, "")))]);
    for (skipped, expected) in [(0, "0\thead\n5\trest\n"), (5, "0\trest\n")] {
        let mut file = std::fs::File::open(directory.path("in")).unwrap();
        file.read_exact(&mut vec![0; skipped]).unwrap();
        let ran = CommandOutput::from(directory.command(&["run", "job.toml"]).stdin(file).output().unwrap());
        assert_eq!(ran.succeeded().stdout, expected);
    }
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    let directory = TestDirectory::with([
        ("in", "line\n".repeat(500_000)),
        ("job.toml", job("", None, "").replace("\"out\"", "'-'")),
    ]);
    let mut child =
        directory.command(&["run", "job.toml"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 7]).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn skipped_records_are_listed_on_standard_error() {
    let reading = format!("format = 'key-value-text'\nmapper = {}\nbad-records.max = 1", guest("kit", "value = 'i32'"));
    let ran = run(&job(&reading, None, ""), "a\t1\nb\tx\n").succeeded();
    assert_eq!(ran.stdout, "a\t1\n");
    assert!(
        ran.stderr.contains("\"offset\":4,") && ran.stderr.contains("1 bad record, listed above"),
        "{}",
        ran.stderr
    );
}

#[test]
fn what_standard_output_cannot_hold_is_refused() {
    run(&job("", None, "name = '{key}'"), "").failed(2, &["another kind of output than standard output"]);
    run(&job("", None, "[outputs.more]"), "").failed(2, &["it is not a directory"]);
    let (directory, text) = (TestDirectory::empty(), piped(&job("", None, "")));
    directory.run(&text, &["--json"]).failed(2, &["`--json` prints to standard output"]);
    CommandOutput::from(through(&directory, &["run", "/dev/stdin"], text.into()))
        .failed(2, &["already come from standard input"]);
}

#[test]
fn file_urls_are_local_and_unknown_schemes_are_refused() {
    let (directory, text) = (TestDirectory::with([("-", "dash\n")]), job("", None, ""));
    for path in ["./-".into(), format!("file://{}", directory.path("-").display())] {
        assert_eq!(directory.output_of(&text.replace("\"in\"", &format!("'{path}'")), &[]), "0\tdash\n");
    }
    directory.run(&text.replace("\"out\"", "'gs://b/out'"), &[]).failed(2, &["no store for `gs://`"]);
    let ran =
        directory.run(&text.replace("\"in\"", "'postgres://u:hush@h/d'"), &[]).failed(2, &["only be a job's output"]);
    assert!(!ran.stderr.contains("hush"));
}
