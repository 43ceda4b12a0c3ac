//! What `overwrite` may replace, and runs that meet.

use millrace_tests::syscalls::{self, Verdict};
use millrace_tests::{TestDirectory, guest, job};
use std::os::unix::fs::symlink;

#[test]
fn an_existing_output_is_refused_unless_overwritten_whole() {
    let directory = TestDirectory::with([("in", "a\n"), ("out/_SUCCESS", ""), ("out/old/part-r-00000", "old")]);
    directory.run(&job("", None, ""), &[]).failed(1, &["the output out already exists", "overwrite = true"]);
    directory.run(&job("", None, "overwrite = true"), &[]).succeeded();
    assert_eq!(
        (directory.names("out"), directory.names("")),
        (["_SUCCESS", "part-m-00000"].map(String::from).into(), ["in", "job.toml", "out"].map(String::from).into())
    );
}

#[test]
fn overwrite_never_erases_what_no_job_wrote() {
    let files = [
        ("in/a", ""),
        ("photos/cat.jpg", "cat"),
        ("done/_SUCCESS", ""),
        ("done/list", ""),
        ("kept/_SUCCESS", ""),
        ("kept/data", ""),
        ("file", ""),
    ];
    let directory = TestDirectory::with(files);
    symlink("done", directory.path("link")).unwrap();
    symlink("../kept/data", directory.path("in/linked")).unwrap();
    directory.write(
        "job.toml",
        job(&format!("mapper = {}", guest("kit", "files = { list = 'done/list' }")), None, "overwrite = true")
            .replace("\"out\"", "'${out}'"),
    );
    let before = directory.tree("");
    for (out, reason) in [
        ("photos", "has no _SUCCESS"),
        ("file", "is not a directory"),
        (".", "is or holds"),
        ("in", "is or holds the input"),
        ("in/../kept/", "is or holds the input in/linked"),
        ("done", "is or holds the plugin or lookup file"),
        ("in/results", "lies where the input `in` would read it"),
    ] {
        directory.host(&["run", "job.toml", "-D", &format!("out={out}")]).failed(1, &[reason]);
    }
    assert_eq!(directory.tree(""), before);
    directory.run(&job("", None, "overwrite = true").replace("\"out\"", "'link/'"), &[]).failed(1, &["is a symlink"]);
}

#[test]
fn links_inside_an_old_output_are_not_followed() {
    let directory = TestDirectory::with([("in", "a\t1\n"), ("out/_SUCCESS", ""), ("elsewhere/1/keep", "kept")]);
    symlink("../elsewhere", directory.path("out/a")).unwrap();
    let job = |overwrite: &str| {
        job("format = 'key-value-text'", None, &format!("name = '{{key}}/1/{{part}}'\noverwrite = {overwrite}"))
    };
    directory.run(&job("'partitions'"), &[]).failed(1, &["out/a is a file or symlink"]);
    directory.run(&job("true"), &[]).failed(1, &["would delete out/a,"]);
    assert_eq!(directory.read("elsewhere/1/keep"), "kept");
}

#[test]
fn partitions_replaces_only_the_directories_that_the_run_wrote_in() {
    let directory = TestDirectory::with([
        ("in", "b\tnew\nc\tnew\n"),
        ("out/_SUCCESS", ""),
        ("out/y/a/old", "old"),
        ("out/y/b/part-m-00009", "old"),
    ]);
    directory
        .run(&job("format = 'key-value-text'", None, "overwrite = 'partitions'"), &[])
        .failed(2, &["requires a directory in `name`"]);
    directory
        .run(&job("format = 'key-value-text'", None, "overwrite = 'partitions'\nname = 'y/{key}/{part}'"), &[])
        .succeeded();
    assert!(directory.tree("out").keys().eq(["_SUCCESS", "y/a/old", "y/b/part-m-00000", "y/c/part-m-00000"]));
}

#[test]
fn a_failed_job_leaves_not_even_the_outputs_parents() {
    let directory = TestDirectory::with([("in", "\x1f\u{8b}")]);
    directory
        .run(&job("compression = 'gzip'", None, "").replace("\"out\"", "'a/b/out'"), &[])
        .failed(1, &["cannot read in"]);
    assert_eq!(directory.names(""), ["in", "job.toml"]);
}

#[test]
fn of_two_racing_runs_one_wins_whole_and_neither_clears_the_others_stage() {
    for (overwrite, status, winner) in [(false, 1, "0-second\n"), (true, 0, "0\tfirst\n")] {
        let job = |name: &str, output: &str| {
            job("", None, &format!("overwrite = {overwrite}\n{output}")).replace("\"in\"", &format!("'{name}'"))
        };
        let second = job("2", "format = { plugin = 'text', field-separator = '-' }");
        let directory = TestDirectory::with([
            ("1", "first"),
            ("2", "second"),
            ("first.toml", &job("1", "")),
            ("second.toml", &second),
        ]);
        let mut other = Some(|| directory.host(&["run", "second.toml"]).succeeded());
        let first = syscalls::run(directory.command(&["run", "first.toml"]), |call| {
            other.take_if(|_| call == "sync").map(|run| run());
            Verdict::Allow
        });
        assert_eq!(
            (first.status, directory.read("out/part-m-00000")),
            (Some(status), winner.into()),
            "{}",
            first.stderr
        );
        assert_eq!(directory.names(""), ["1", "2", "first.toml", "out", "second.toml"]);
    }
}

#[test]
fn an_input_that_changes_fails_the_job() {
    for (changed, expected) in [("a\nb\nc\n", "changed size"), ("a", "changed size"), ("c\nd\n", "was modified")] {
        let directory = TestDirectory::with([("in", "a\nb\n"), ("job.toml", &job("", None, ""))]);
        std::fs::File::open(directory.path("in")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let ran = syscalls::run(directory.command(&["run", "job.toml"]), |call| {
            (call == "read").then(|| directory.write("in", changed));
            Verdict::Allow
        });
        ran.failed(1, &[&format!("the input in {expected}")]);
        assert_eq!(directory.names(""), ["in", "job.toml"]);
    }
}

#[test]
fn everything_is_synced_before_the_rename_and_the_rename_after_it() {
    for (tasks, before) in [(2, 4), (20, 1)] {
        let (directory, mut calls) = (
            TestDirectory::with([("in", "a\n"), ("job.toml", &job("", Some(&format!("tasks = {tasks}")), ""))]),
            Vec::new(),
        );
        let ran = syscalls::run(directory.command(&["run", "job.toml"]), |call| {
            calls.extend(["write", "sync", "renameat2"].contains(&call).then_some(call));
            Verdict::Allow
        });
        ran.succeeded();
        // Each part, the mark and the directory; or, for many, the file system.
        assert_eq!(calls, [vec!["write"], vec!["sync"; before], vec!["renameat2", "sync"]].concat());
    }
}

#[test]
fn ctrl_c_stops_even_a_looping_plugin_and_cleans_up() {
    let job = job(&format!("mapper = {}", guest("rogue", "act = 'loop'")), None, "overwrite = true");
    let directory = TestDirectory::with([("in", "a\n"), ("out/_SUCCESS", ""), ("job.toml", &job)]);
    let interrupt = |call| if call == "read" { Verdict::Signal(libc::SIGINT) } else { Verdict::Allow };
    let ran = syscalls::run(directory.command(&["run", "job.toml", "--plugin-timeout", "1h"]), interrupt);
    assert_eq!((ran.status, ran.stderr.as_str()), (None, "error: interrupted; the output is as it was\n"));
    assert_eq!((directory.names("").len(), directory.names("out")), (3, vec!["_SUCCESS".to_owned()]));
}
