//! What a reducer sees, and in what order.

use millrace_tests::{TestDirectory, guest, job};

fn typed(types: &str) -> String {
    format!("format = 'key-value-text'\nmapper = {}", guest("kit", types))
}

#[test]
fn each_type_sorts_and_prints_as_the_contract_says() {
    for (ty, given, sorted) in [
        ("bool", "true false", "false true"),
        ("f32", "NaN 0 -inf 1e10 -0", "-Infinity -0.0 0.0 1.0E10 NaN"),
        ("bytes", "b ab", "61_62 62"),
        ("date", "0 -1", "1969-12-31 1970-01-01"),
        ("timestamp(3)", "1500", "1970-01-01T00:00:01.500Z"),
        ("decimal(5, 2)", "5 -100", "-1.00 0.05"),
        ("list<i32>", "2 1,5 1", "[1] [1,5] [2]"),
        ("row<n: optional<i32>, s: text>", "2,a ,z -1,a -1,", ";z -1; -1;a 2;a"),
        ("tuple<text, i32>", "a\0,1 a,2 a\x01,0", "a;2 a\0;1 a\x01;0"),
    ] {
        let directory = TestDirectory::with([("in", given.replace(' ', "\n"))]);
        let output = "format = { plugin = 'text', field-separator = ';' }";
        let keys = |order: &str| {
            directory
                .output_of(&job(&typed(&format!("key = '{ty}', value = 'null'")), Some(order), output), &[])
                .replace(' ', "_")
        };
        assert_eq!(keys("").lines().collect::<Vec<_>>().join(" "), sorted);
        assert_eq!(keys("order = 'descending'").lines().rev().collect::<Vec<_>>().join(" "), sorted);
    }
}

#[test]
fn a_join_sees_each_inputs_tag_and_type_and_whole_keys() {
    let directory = TestDirectory::with([("in", "u,1\t0.5\nu,3\t2\n"), ("names", "u,2\tann\nv,1\tbo\n")]);
    let second = format!("[[input]]\npath = 'names'\n{}", typed("key = 'tuple<text, i32>'"));
    let inputs = format!("tag = 'rank'\n{}\n{second}", typed("key = 'tuple<text, i32>', value = 'f64'"));
    let reduce = format!("reducer = {}\ngroup-by = 1\norder = ['ascending', 'descending']", guest("kit", ""));
    assert_eq!(
        directory.output_of(&job(&inputs, Some(&reduce), ""), &[]),
        "u\t3\trank:u\t3=2.0 1:u\t2=ann rank:u\t1=0.5\nv\t1\t1:v\t1=bo\n"
    );
}

#[test]
fn a_sum_is_exact_in_any_grouping_and_only_its_total_can_overflow() {
    let sum = |ty: &str, values: &str, combiner: &str| {
        let directory =
            TestDirectory::with([("in", values.split(' ').map(|value| format!("k\t{value}\n")).collect::<String>())]);
        let ran = directory.run(
            &job(
                &format!("split-size = 9\n{}", typed(&format!("value = '{ty}'"))),
                Some(&format!("reducer = 'sum'\n{combiner}")),
                "",
            ),
            &["--memory", "1"],
        );
        if ran.status == Some(0) { directory.read("out/part-r-00000") } else { ran.stderr }
    };
    for combiner in ["", "combiner = 'sum'"] {
        assert_eq!(sum("f64", "1e300 0.1 0.2 -1e300 0.3", combiner), "k\t0.6\n");
        assert_eq!(sum("f32", "16777216 1 1", combiner), "k\t1.6777218E7\n");
        assert_eq!(sum("i64", "9223372036854775807 2147483647 5 -2147483653", combiner), "k\t9223372036854775806\n");
        assert_eq!(sum("optional<decimal(3, 1)>", "999  -1", combiner), "k\t99.8\n");
        let overflow = sum("i32", "2147483647 1", combiner);
        assert!(
            overflow.contains("the sum overflows i32")
                && (overflow.contains("key `k`") || overflow.contains("record: k")),
            "{overflow}"
        );
    }
}

#[test]
fn a_stateful_reducer_sees_all_of_its_task_in_order() {
    let keys: Vec<_> = (0..40_000).map(|number| format!("{:06}", number * 7919 % 40_000)).collect();
    let (directory, reducer) =
        (TestDirectory::with([("in", keys.join("\n"))]), format!("reducer = {}", guest("stateful", "")));
    let expected: String = (0..40_000).map(|number| format!("{number:06}\t{}\n", number + 1)).collect();
    assert!(
        directory.output_of(&job("mapper = 'values'", Some(&reducer), ""), &["--threads", "4", "--memory", "2MiB"])
            == expected + "total\t40000\n"
    );
    directory.write("in", "b");
    assert_eq!(
        directory.output_of(&job("mapper = 'values'", Some(&format!("{reducer}\ntasks = 2")), ""), &[]),
        "total\t0\nb\t1\ntotal\t1\n"
    );
}

#[test]
fn one_keys_values_are_streamed_past_every_memory_limit() {
    let directory = TestDirectory::with([("in", "key\tvalue\n".repeat(3_000_000))]);
    let ran = directory.run(
        &job("format = 'key-value-text'", Some("reducer = 'count'"), ""),
        &["--memory", "8MiB", "--plugin-memory", "4MiB", "--json"],
    );
    assert_ne!(ran.succeeded().json()["shuffle"]["bytes_spilled"], 0);
    assert_eq!(directory.read("out/part-r-00000"), "key\t3000000\n");
}

#[test]
fn range_parts_are_even_and_in_total_order_even_for_sorted_input() {
    let text: String = (0..200_000).map(|number| format!("a long shared prefix of every key {number:06}\n")).collect();
    let directory = TestDirectory::with([("in", &text)]);
    directory
        .run(&job("mapper = 'values'", Some("partitioner = 'range'\ntasks = 4"), ""), &["--memory", "4MiB"])
        .succeeded();
    let parts = [0, 1, 2, 3].map(|part| directory.read(&format!("out/part-r-0000{part}")));
    assert!(parts.concat() == text && parts.iter().all(|part| (40_000..60_000).contains(&part.lines().count())));
}

#[test]
fn an_input_with_no_files_still_gives_every_part() {
    let directory = TestDirectory::with([("in/_SUCCESS", "")]);
    directory.run(&job("format = 'sequence-file'", Some("reducer = 'sum'\ntasks = 2"), ""), &[]).succeeded();
    assert_eq!(directory.names("out"), ["_SUCCESS", "part-r-00000", "part-r-00001"]);
}

#[test]
fn records_larger_than_a_chunk_sort_stably_with_or_without_equal_keys() {
    for keys in ["dbeacf", "dbdabd"] {
        let mut lines: Vec<_> =
            keys.chars().zip(0..).map(|(key, at)| format!("{key}\t{}\n", at.to_string().repeat(300_000))).collect();
        let directory = TestDirectory::with([("in", lines.concat())]);
        lines.sort();
        for reduce in ["", "tasks = 3\npartitioner = 'range'"] {
            let sorted =
                directory.output_of(&job("format = 'key-value-text'", Some(reduce), ""), &["--memory", "2MiB"]);
            assert!(sorted == lines.concat(), "{keys} {reduce}");
        }
    }
}
