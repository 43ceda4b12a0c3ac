//! `bad-records`, and counts that add up.

use millrace_tests::{TestDirectory, guest, job};

fn numbers(max: u64) -> String {
    job(
        &format!(
            "format = 'key-value-text'\nmapper = {}\nsplit-size = 500\nbad-records = {{ max = {max} }}",
            guest("kit", "value = 'i32'")
        ),
        Some(""),
        "",
    )
}

fn one_in_ten_bad() -> String {
    (0..1000).map(|line| format!("{line:03}\t{}\n", if line % 10 == 7 { "x" } else { "1" })).collect()
}

#[test]
fn by_default_the_first_bad_record_fails_the_job() {
    let directory = TestDirectory::with([("in", one_in_ten_bad())]);
    let ran = directory.run(&numbers(0), &["--threads", "8"]).failed(1, &[]);
    let expected = "` rejected a record in map task 0 (in, at byte 42)\n  plugin said: invalid digit found in string\n  record: 007\tx\n  \
                    to skip such records, set `bad-records = { max = N }` on the input\n";
    assert!(ran.stderr.ends_with(expected), "{}", ran.stderr);
}

#[test]
fn the_limit_is_on_the_total_and_the_list_is_the_same_on_any_threads() {
    let lists = ["1", "8"].map(|threads| {
        let directory = TestDirectory::with([("in", one_in_ten_bad())]);
        directory.run(&numbers(99), &["--threads", threads]).failed(1, &["more than the 99"]);
        let summary = directory.run(&numbers(100), &["--threads", threads, "--json"]).succeeded().json();
        let counts = [
            "/input/records_read",
            "/input/records_skipped",
            "/map/records_emitted",
            "/reduce/records_read",
            "/output/records_written",
        ];
        assert_eq!(counts.map(|count| summary.pointer(count).unwrap().as_u64().unwrap()), [1000, 100, 900, 900, 900]);
        directory.read("out/_bad-records.jsonl")
    });
    let listed = lists[0].lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert!(
        listed
            .map(|bad| (bad["file"].clone(), bad["offset"].clone()))
            .eq((0..100).map(|nth| ("in".into(), (42 + 60 * nth).into())))
    );
    assert_eq!(lists[0], lists[1]);
}

#[test]
fn a_rejected_record_takes_back_what_it_emitted() {
    let directory = TestDirectory::with([("in", &b"a note\nreject this note\n\xff\n"[..])]);
    directory
        .run(
            &job(&format!("mapper = {}\nbad-records = {{ max = 2 }}", guest("stateful", "")), None, "[outputs.notes]"),
            &[],
        )
        .succeeded();
    assert_eq!(
        [directory.read("out/part-m-00000"), directory.read("out/notes/part-m-00000")],
        ["in@0\t1\n", "a note\n"]
    );
    assert!(directory.read("out/_bad-records.jsonl").lines().nth(1).unwrap().contains("the text is not UTF-8"));
}
