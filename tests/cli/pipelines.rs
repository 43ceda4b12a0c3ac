//! Jobs that read other jobs.

use millrace_tests::{TestDirectory, guest};

const COUNTS: &str =
    "[[input]]\npath = '../in'\nmapper = 'words'\n[reduce]\nreducer = 'sum'\ntasks = 3\n[output]\npath = '${unset}'";

fn reading(jobs: &[&str], rest: &str) -> String {
    jobs.iter().map(|job| format!("[[input]]\njob = '{job}'\n")).collect::<String>() + rest
}

#[test]
fn a_step_hands_over_typed_records_and_writes_nothing_of_its_own() {
    let directory = TestDirectory::with([("in", "b a b ".repeat(5) + "c"), ("steps/counts.toml", COUNTS.into())]);
    let job = reading(
        &["steps/counts.toml"],
        "mapper = 'swap'\nvalue-type = 'i64'\n[reduce]\norder = 'descending'\n[output]\npath = 'out'",
    );
    assert_eq!(directory.output_of(&job, &[]), "10\tb\n5\ta\n1\tc\n");
    assert_eq!(directory.run(&job, &["--limit", "1"]).succeeded().stdout, "10\tb\n");
    assert_eq!((directory.names("").len(), directory.names("steps").len()), (3, 1));
}

#[test]
fn a_step_that_is_used_twice_runs_once_and_check_draws_the_graph() {
    let directory = TestDirectory::with([("in", "a a b"), ("steps/counts.toml", COUNTS)]);
    let job = reading(
        &["again", "./steps/counts.toml"],
        "[reduce]\nreducer = 'sum'\n[output]\npath = 'out'\n[[jobs.again.input]]\njob = 'steps/counts.toml'",
    );
    let summary = directory.run(&job, &["--json"]).succeeded().json();
    assert!(summary["steps"].as_array().unwrap().iter().map(|step| &step["job"]).eq(["steps/counts.toml", "again"]));
    assert_eq!(directory.read("out/part-r-00000"), "a\t4\nb\t2\n");
    std::fs::remove_dir_all(directory.path("out")).unwrap();
    let graph = "job.toml\n├─ again\n│  └─ steps/counts.toml\n│     └─ ../in\n└─ steps/counts.toml (as above; it runs once)\n\njob steps/counts.toml\n";
    assert!(directory.host(&["check", "job.toml"]).succeeded().stdout.starts_with(graph));
}

#[test]
fn an_empty_step_is_a_valid_input() {
    let directory = TestDirectory::with([("in", ""), ("steps/counts.toml", COUNTS)]);
    directory
        .run(&reading(&["steps/counts.toml"], "[reduce]\nreducer = 'sum'\n[output]\npath = 'out'"), &[])
        .succeeded();
    assert_eq!(directory.read("out/part-r-00000"), "");
}

#[test]
fn a_large_step_is_split_and_keeps_its_order() {
    let text: String = (0..200_000).map(|number| format!("{number}\t{number},x\n")).collect();
    let step = format!(
        "[[jobs.typed.input]]\npath = 'in'\nformat = 'key-value-text'\nmapper = {}",
        guest("kit", "key = 'i32', value = 'list<text>'")
    );
    let (directory, job) = (
        TestDirectory::with([("in", text)]),
        reading(&["typed"], &format!("split-size = '1MiB'\n[output]\npath = 'out'\n{step}")),
    );
    assert!(directory.run(&job, &["--limit", "1"]).succeeded().stdout == "0\t[\"0\",\"x\"]\n");
    assert!(directory.run(&job, &["--json"]).succeeded().json()["input"]["splits"].as_u64() > Some(3));
    std::fs::remove_dir_all(directory.path("out")).unwrap();
    assert!(
        directory.output_of(&job, &[])
            == (0..200_000).map(|number| format!("{number}\t[\"{number}\",\"x\"]\n")).collect::<String>()
    );
}

#[test]
fn mistakes_in_any_step_are_found_before_one_runs() {
    let directory =
        TestDirectory::with([("in", "a"), ("steps/counts.toml", COUNTS), ("loop.toml", "[[input]]\njob = 'job.toml'")]);
    let output = "[output]\npath = 'out'";
    directory.run(&reading(&["loop.toml"], output), &[]).failed(2, &["a cycle", "job.toml ← loop.toml ← job.toml"]);
    directory.run(&reading(&["absent.toml"], output), &[]).failed(2, &["cannot read the job file absent.toml"]);
    directory
        .run(&reading(&["steps/counts.toml"], &format!("format = 'text'\n{output}")), &[])
        .failed(2, &["this is for files"]);
    directory
        .run(&reading(&["steps/counts.toml"], &format!("mapper = 'words'\n{output}")), &[])
        .failed(2, &["cannot take records of type (text, i64)"]);
    directory.write("steps/_SUCCESS", "");
    directory
        .run(&reading(&["steps/counts.toml"], "[output]\npath = 'steps'\noverwrite = true"), &[])
        .failed(1, &["holds the job file"]);
}

#[test]
fn a_steps_bad_records_are_listed_or_fail_the_pipeline() {
    let step = |max| {
        format!(
            "[[jobs.parse.input]]\npath = 'in'\nmapper = {}\nbad-records = {{ max = {max} }}",
            guest("kit", "value = 'i32'")
        )
    };
    let (directory, job) = (TestDirectory::with([("in", "1\nx\n")]), |max| {
        reading(&["parse"], &format!("[output]\npath = 'out'\n{}", step(max)))
    });
    directory.run(&job(0), &[]).failed(1, &["in the step parse", "(in, at byte 2)"]);
    assert_eq!(directory.names(""), ["in", "job.toml"]);
    assert!(
        directory
            .run(&job(1), &[])
            .succeeded()
            .stderr
            .starts_with("step     parse read 2 records, skipped 1 bad record and handed on 1 record\n")
    );
    assert!(directory.read("out/_bad-records.jsonl").contains("\"file\":\"in\",\"offset\":2"));
}
