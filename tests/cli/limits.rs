//! Input past a limit is refused, under caps on memory and processor time.

use millrace_tests::{CommandOutput, TestDirectory, cap, job, pack};
use std::os::unix::fs::symlink;

#[track_caller]
fn refused(directory: &TestDirectory, job: &str, status: i32, wanted: &[&str]) {
    directory.write("job.toml", job);
    let mut command = directory.command(&["run", "job.toml", "--threads", "2"]);
    cap(cap(&mut command, libc::RLIMIT_AS, 3 << 30), libc::RLIMIT_CPU, 20);
    CommandOutput::from(command.output().unwrap()).failed(status, wanted);
}

#[test]
fn a_record_past_record_size_is_refused_by_every_format() {
    let directory = TestDirectory::with([("in/a", ["short\n", &"x".repeat(2 << 20)].concat())]);
    for format in ["text", "key-value-text", "n-line", "whole-file", "whole-dir"] {
        refused(
            &directory,
            &job(&format!("format = '{format}'"), None, "[limits]\nrecord-size = '1MiB'"),
            1,
            &["raise `record-size`"],
        );
    }
    directory.write("in/a", "0123456789\n");
    refused(&directory, &job("", None, "[limits]\nrecord-size = 9"), 1, &["in/a", "raise `record-size`"]);
    directory.host(&["run", "job.toml", "--record-size", "10"]).succeeded();
}

#[test]
fn an_endless_line_is_refused_under_the_default_limits() {
    let directory = TestDirectory::with([("in", "")]);
    std::fs::File::options().write(true).open(directory.path("in")).unwrap().set_len(100 << 30).unwrap();
    refused(&directory, &job("", None, ""), 1, &["(in, at byte 0)", "raise `record-size`"]);
}

#[test]
fn a_decompression_bomb_is_refused() {
    let line = [&[b'x'; 1023][..], b"\n"].concat();
    let directory = TestDirectory::with([("in/bomb.zst", pack("zstd", line.repeat(1024)).repeat(100_000))]);
    refused(
        &directory,
        &job("mapper = { plugin = 'grep', pattern = 'y' }", None, ""),
        1,
        &["in/bomb.zst", "raise `expansion`"],
    );
}

#[test]
fn globs_and_links_that_never_end_are_refused() {
    let directory = TestDirectory::with([("in/a/file", ""), ("maze/40/file", "")]);
    let reading = |path: &str| job("recursive = true", None, "").replace("\"in\"", &format!("'{path}'"));
    refused(&directory, &reading(&"{a,b}".repeat(100)), 2, &["over 10000 paths"]);
    refused(&directory, &reading(&format!("in/{}file", "*/../".repeat(300))), 1, &["over 256 directories deep"]);
    ["in/a/up", "in/a/up-too"].iter().for_each(|link| symlink("..", directory.path(link)).unwrap());
    refused(&directory, &reading("in"), 1, &["symlink loop"]);
    refused(&directory, &reading(&format!("in{}/none", "/*".repeat(60))), 1, &["symlink loop"]);
    for level in 0..40 {
        std::fs::create_dir(directory.path(format!("maze/{level}"))).unwrap();
        ["x", "y"].iter().for_each(|name| {
            symlink(format!("../{}", level + 1), directory.path(format!("maze/{level}/{name}"))).unwrap()
        });
    }
    refused(&directory, &reading("maze/5"), 1, &["over 1000 paths lead to"]);
}

#[test]
fn deep_nesting_is_refused_wherever_it_is() {
    let directory = TestDirectory::empty();
    directory.write(format!("in/{}file", "d/".repeat(300)), "");
    refused(&directory, &job("recursive = true", None, ""), 1, &["over 256 directories deep"]);
    refused(&directory, &job(&format!("tag = {}", "[".repeat(1_000_000)), None, ""), 2, &["not valid TOML"]);
    refused(&directory, &job(&format!("{}b = 1", "a.".repeat(100_000)), None, ""), 2, &["not valid TOML"]);
    refused(
        &directory,
        &job(&format!("key-type = '{}'", "list<".repeat(1_000_000)), None, ""),
        2,
        &["nested more than 32 deep"],
    );
    let doubling: String = (0..30).map(|level| format!("p{level} = '${{p{0}}}${{p{0}}}'\n", level + 1)).collect();
    refused(
        &directory,
        &format!("[params]\n{doubling}p30 = 'x'\n{}", job("tag = '${p0}'", None, "")),
        2,
        &["longer than"],
    );
}
