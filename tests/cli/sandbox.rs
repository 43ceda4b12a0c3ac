//! Misbehaving plugins end with an error that names them and the limit, or see nothing.

use millrace_tests::syscalls::{self, Verdict};
use millrace_tests::{CommandOutput, TestDirectory, cap, guest, job, root};
use std::os::unix::fs::PermissionsExt;

const TIGHT: [&str; 4] = ["--plugin-timeout", "300ms", "--plugin-memory", "64MiB"];

fn rogue(act: &str, target: &str) -> String {
    guest("rogue", &format!("act = '{act}', target = '{target}'"))
}

fn mapping(mapper: &str) -> String {
    job(&format!("mapper = {mapper}"), None, "")
}

/// Runs a job that must fail, over an old output that must stay.
#[track_caller]
fn stopped(input: &str, job: &str, flags: &[&str], wanted: &[&str]) -> CommandOutput {
    let directory = TestDirectory::with([("in", input), ("out/_SUCCESS", "")]);
    let ran = directory.run(&job.replace("path = \"out\"", "path = 'out'\noverwrite = true"), flags).failed(1, wanted);
    assert_eq!((directory.names("").len(), directory.names("out").len()), (3, 1));
    ran
}

#[test]
fn a_runaway_mapper_is_stopped_at_a_named_limit() {
    for (act, message) in [
        ("loop", "`plugin-timeout`"),
        ("sleep-loop", "`plugin-timeout`"),
        ("log", "`plugin-timeout`"),
        ("print", "`plugin-timeout`"),
        ("recurse", "overflowed its 512KiB stack"),
        ("hoard", "over 64MiB of memory; if that is right, raise `plugin-memory`"),
        ("counters", "over 1000 counters"),
        ("exit", "it tried to exit"),
    ] {
        let ran = stopped(
            "a\n",
            &mapping(&rogue(act, "")),
            &TIGHT,
            &["error: mapper `", "guest_rogue.wasm`", "map task 0 (in, ", message],
        );
        assert!(ran.stderr.lines().count() < 1000, "{act} was not rate-limited");
    }
    stopped(
        "a\n",
        &mapping(&guest("rogue", "act = 'lookup-loop', target = 'x', files = { x = 'in' }")),
        &TIGHT,
        &["`plugin-timeout`"],
    );
}

#[test]
fn every_role_is_held_to_the_limits() {
    for (act, limit) in [("loop", "`plugin-timeout`"), ("hoard", "`plugin-memory`")] {
        let plugin = rogue(act, "");
        stopped("a\n", &job(&format!("format = {plugin}"), None, ""), &TIGHT, &["input format `", limit]);
        stopped("a\n", &job("", None, &format!("format = {plugin}")), &TIGHT, &["output format `", limit]);
        for role in ["combiner", "partitioner", "reducer"] {
            stopped(
                "a a\n",
                &job("mapper = 'words'", Some(&format!("{role} = {plugin}\ntasks = 2")), ""),
                &TIGHT,
                &[&format!("{role} `"), limit],
            );
        }
    }
}

#[test]
fn output_without_end_is_stopped_by_expansion() {
    stopped("a\n", &mapping(&rogue("emit", &"x".repeat(1000))), &[], &["mapper `", "raise `expansion`"]);
    stopped(
        "a\n",
        &job("", None, &format!("format = {}\ncompression = 'lz4'", rogue("emit", ""))),
        &[],
        &["output format `", "raise `expansion`"],
    );
    let skipping = format!("format = {}\nbad-records = {{ max = 1000000000000 }}", rogue("reject", ""));
    stopped("a\n", &job(&skipping, None, ""), &[], &["input format `", "raise `expansion`"]);
}

#[test]
fn plugins_together_cannot_pass_the_memory_budget() {
    let directory = TestDirectory::with([
        ("in", "a\n".repeat(4)),
        ("job.toml", job(&format!("split-size = 2\nmapper = {}", rogue("hoard", "")), None, "")),
    ]);
    // The kernel refuses the process more, which would give another error than the budget's.
    let mut command = directory.command(&["run", "job.toml", "--memory", "200MiB", "--threads", "4"]);
    CommandOutput::from(cap(&mut command, libc::RLIMIT_DATA, 330 << 20).output().unwrap())
        .failed(1, &["mapper `", "needs more than 200MiB", "raise `memory`"]);
}

#[test]
fn memories_and_tables_count_together_and_end_where_they_say() {
    for (name, message) in [
        ("many-memories", "`plugin-memory`"),
        ("many-tables", "`plugin-memory`"),
        ("out-of-bounds", "out of bounds memory access"),
    ] {
        let directory = TestDirectory::with([
            ("in", Vec::new()),
            ("guest.wasm", wat::parse_file(root().join(format!("tests/guests/{name}.wat"))).unwrap()),
        ]);
        directory.run(&mapping("'guest.wasm'"), &TIGHT[2..]).failed(1, &["mapper `guest.wasm`", message]);
    }
}

#[test]
fn a_batch_or_call_that_breaks_the_rules_is_refused() {
    let job = mapping(&guest("raw", ""));
    assert_eq!(TestDirectory::with([("in", "valid")]).output_of(&job, &[]), "a\t[\"a\"]\nbc\t[null,7]\n");
    for (act, message) in [
        ("past-the-heap", "a row lies outside its heap"),
        ("backwards", "a row lies outside its heap"),
        ("wrong-type", "fewer columns than its types have"),
        ("no-buffer", "a buffer that is not there"),
        ("unopened", "an output that it has not opened"),
        ("unknown-row", "a record that it was not given"),
        ("deep-type", "nested more than 32 deep"),
        ("re-enter", "cannot leave component instance"),
    ] {
        stopped(act, &job, &[], &["guest_raw.wasm`", message]);
    }
}

#[test]
fn a_format_has_only_its_own_splits_files_and_a_partitioner_only_the_jobs_tasks() {
    let reading = |act| job(&format!("format = {}", rogue(act, "")), None, "");
    stopped("abc\n", &reading("other-file"), &[], &["input format `", "a file that its split does not have"]);
    stopped("abc\n", &reading("list"), &[], &["not ascending offsets inside the file"]);
    stopped(&"a".repeat(100_000), &reading("reread"), &TIGHT, &["`plugin-timeout`"]);
    stopped(
        "a\n",
        &job("", Some(&format!("tasks = 2\npartitioner = {}", rogue("", ""))), ""),
        &[],
        &["it picked task 2, but `tasks` is 2"],
    );
}

#[test]
fn a_plugin_sees_no_files_environment_socket_clock_or_entropy() {
    let (directory, listener) =
        (TestDirectory::with([("in", "a\n"), ("secret", "s")]), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let seen = |act: &str, target: &str| directory.output_of(&mapping(&rogue(act, target)), &[]).replace("\t1\n", "");
    for path in ["secret", directory.path("secret").to_str().unwrap()] {
        assert_eq!([seen("file", path), seen("lookup", path)], ["None None", "None"]);
    }
    assert_eq!(
        [seen("directory", ""), seen("environment", ""), seen("sleep", "")],
        ["[false, false, false]", "0 0 None", "nothing"]
    );
    assert_eq!(seen("socket", &listener.local_addr().unwrap().to_string()), "None");
    assert_eq!(seen("clock", ""), seen("clock", ""));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && directory.read("secret") == "s");
}

#[test]
fn files_grants_what_it_names_to_that_plugin_alone() {
    let directory = TestDirectory::with([("in", "a\n"), ("table", "granted ")]);
    let reducer = format!("reducer = {}", guest("kit", "prefixed = true, files = { prefix = 'table' }"));
    assert_eq!(
        directory.output_of(&job(&format!("mapper = {}", rogue("lookup", "prefix")), Some(&reducer), ""), &[]),
        "None\tgranted 0:None=1\n"
    );
    directory
        .run(&job("", Some(&format!("reducer = {}", guest("kit", "prefixed = true"))), ""), &[])
        .failed(2, &["add `files = { prefix = \"PATH\" }`"]);
}

#[test]
fn a_panic_shows_its_message_line_file_offset_and_record() {
    let ran = stopped(
        "fine\nbad line\n",
        &mapping(&rogue("panic", "bad")),
        &[],
        &["guest_rogue.wasm` panicked in map task 0 (in, at byte 5)\n  plugin said: "],
    );
    assert!(
        ran.stderr.contains("src/lib.rs:")
            && ran.stderr.ends_with(": \\u{1b}[2Jno timestamp\\r\\u{9b}1m\n  record: 5\tbad line\n"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_plugins_words_reach_the_user_labelled_and_without_control_sequences() {
    let stderr = TestDirectory::with([("in", "a\n")]).run(&mapping(&rogue("shout", "")), &[]).succeeded().stderr;
    for said in ["\\u{1b}]0;title\\u{7}printed", "\\u{1b}[31munfinished", "logged\\nsecond line\\u{202e}"] {
        assert!(stderr.contains(&format!("guest_rogue.wasm`] {said}\n")), "{stderr}");
    }
    assert!(stderr.contains("counted = 1") && stderr.chars().all(|letter| letter == '\n' || !letter.is_control()));
}

#[test]
fn a_plugin_that_keeps_consuming_or_waits_for_storage_is_not_stopped() {
    let directory = TestDirectory::with([("in", "a\n".repeat(4000))]);
    assert_eq!(
        directory
            .output_of(&mapping(&rogue("slow", "1000000")), &["--plugin-timeout", "500ms", "--batch-size", "2"])
            .lines()
            .count(),
        4000
    );
    directory.write("job.toml", mapping(&guest("rogue", "act = 'lookup', target = 'x', files = { x = 'job.toml' }")));
    directory.write("in", "a\n");
    let slow_disk = |call| {
        std::thread::sleep(std::time::Duration::from_millis(if ["open", "read", "write"].contains(&call) {
            400
        } else {
            0
        }));
        Verdict::Allow
    };
    syscalls::run(directory.command(&["run", "job.toml", "--plugin-timeout", "300ms"]), slow_disk).succeeded();
}

#[test]
fn the_compile_cache_is_private_and_survives_races_and_damage() {
    let directory = TestDirectory::with([("in", "a\n"), ("job.toml", &job("", None, ""))]);
    let command = || {
        let mut command = directory.command(&["run", "job.toml", "--limit", "1"]);
        command.env("MILLRACE_CACHE", directory.path("cache")).stdout(std::process::Stdio::piped());
        command
    };
    let run_several = |count| {
        for run in Vec::from_iter((0..count).map(|_| command().spawn().unwrap())) {
            assert_eq!(CommandOutput::from(run.wait_with_output().unwrap()).succeeded().stdout, "0\ta\n");
        }
    };
    run_several(3);
    let (entries, compiled) = (directory.tree("cache/compiled"), directory.path("cache/compiled"));
    assert_eq!((entries.len(), compiled.metadata().unwrap().permissions().mode() & 0o777), (3, 0o700));

    let names: Vec<_> = entries.keys().map(|name| compiled.join(name)).collect();
    let mut flipped = entries.values().next().unwrap().clone();
    flipped[5000] ^= 1;
    std::fs::copy(&names[0], &names[1]).unwrap();
    directory.write(&names[0], flipped);
    directory.write(&names[2], "short");
    run_several(1);
    assert!(directory.tree("cache/compiled") == entries);

    names.iter().for_each(|name| std::fs::remove_file(name).unwrap());
    std::fs::set_permissions(&compiled, PermissionsExt::from_mode(0o777)).unwrap();
    run_several(1);
    assert!(directory.tree("cache/compiled").is_empty());
}
