//! What users built and stored with the release still loads. `tests/compat/README.md` says where the files came from.

use millrace_tests::{TestDirectory, job, root};
use std::fs;

fn get_plugin(role: &str, options: &str) -> String {
    format!("{{ plugin = {:?}, {options} }}", root().join(format!("tests/compat/{role}.wasm")))
}

#[test]
fn a_released_plugin_of_each_role_runs() {
    let directory = TestDirectory::with([("in", "mill=2\nmill=3\n")]);
    let words = "mapper = { plugin = 'words', strip-punctuation = true }";
    let name = |key: &str, role: &str, options: &str| format!("{key} = {}", get_plugin(role, options));
    let sum = Some("reducer = 'sum'");
    let choices = "choices = { table = {}, prose = { mapper = 'words' } }";
    for (job, expected) in [
        (job(&name("format", "input-format", "separator = '='"), sum, ""), "mill\t5\n"),
        (job(&(name("dispatcher", "dispatcher", "") + "\n" + choices), None, ""), "mill=2\t1\nmill=3\t1\n"),
        (job(&name("mapper", "mapper", "min-length = 6"), sum, ""), "mill=2\t1\nmill=3\t1\n"),
        (job(words, Some(&name("combiner", "combiner", "")), ""), "2\t1\n3\t1\nmill\t2\n"),
        (job(words, Some(&name("reducer", "reducer", "at-least = 2")), ""), "mill\t2\n"),
        (job(words, sum, &name("format", "output-format", "title = 'W'")), "W\n     1 2\n     1 3\n     2 mill\n"),
    ] {
        assert_eq!(directory.output_of(&job, &[]), expected, "{job}");
    }

    let reduce = format!("reducer = 'sum'\ntasks = 2\n{}", name("partitioner", "partitioner", ""));
    directory.run(&job(words, Some(&reduce), &name("router", "router", "common-from = 2")), &[]).succeeded();
    assert_eq!(directory.read("out/common/part-r-00001"), "mill\t2\n");
}

#[test]
fn a_released_plugin_still_gets_untyped_csv_columns_as_text() {
    let directory = TestDirectory::with([("in", "code,n\n007,1\n,2\n")]);
    for format in ["'csv'", "{ plugin = 'csv', null = 'NA' }"] {
        let job = job(&format!("format = {format}\nmapper = {}", get_plugin("row-mapper", "")), None, "");
        assert_eq!(directory.output_of(&job, &[]), "[007]\n[]\n");
    }
}

#[test]
fn a_released_lock_file_pins_its_plugin_and_is_left_unchanged() {
    let read = |name: &str| fs::read(root().join("tests/compat").join(name)).unwrap();
    let lock = String::from_utf8(read("job.lock")).unwrap();
    let digest = lock.lines().find_map(|line| line.strip_prefix("wasm = \"sha256:")?.strip_suffix('"')).unwrap();
    let directory =
        TestDirectory::with([("in", "mill\n".into()), ("job.toml", read("job.toml")), ("job.lock", read("job.lock"))]);
    directory.write(format!("cache/downloads/{digest}"), read("mapper.wasm"));
    let mut command = directory.command(&["run", "job.toml", "--frozen"]);
    millrace_tests::CommandOutput::from(command.env("MILLRACE_CACHE", directory.path("cache")).output().unwrap())
        .succeeded();
    assert_eq!(directory.read("out/part-m-00000"), "mill\t1\n");
    assert_eq!(directory.read("job.lock"), lock);
}
