//! Jobs that would lose data, leak a secret or give a wrong result are refused or come out right, with no option set.

use millrace_tests::{TestDirectory, guest, job, unpack};

const SUM: Option<&str> = Some("combiner = 'sum'\nreducer = 'sum'");

#[test]
fn an_input_of_only_hidden_files_is_refused_and_an_empty_output_is_not() {
    for hidden in ["in/_a.txt", "in/.a", "in/a._COPYING_", "in/_temporary/0/part-m-00000"] {
        let directory = TestDirectory::with([(hidden, "a\n"), ("in/_SUCCESS", "")]);
        directory.run(&job("", None, ""), &[]).failed(1, &["only hidden files", "hidden-files = true"]);
        assert_eq!(directory.output_of(&job("hidden-files = true\nrecursive = true", None, ""), &[]), "0\ta\n");
    }
    let directory = TestDirectory::with([("in/_SUCCESS", ""), ("in/._SUCCESS.crc", "crc")]);
    assert_eq!(directory.output_of(&job("", None, ""), &[]), "");
}

#[test]
fn the_summary_names_the_hidden_files_that_were_skipped() {
    let directory = TestDirectory::with([("in/__init__.py", "a"), ("in/main.py", "b"), ("in/_SUCCESS", "")]);
    let output = directory.run(&job("format = 'whole-dir'", None, "overwrite = true"), &["--json"]).succeeded();
    assert!(output.stderr.contains("hidden   in/__init__.py; `hidden-files = true` reads it"), "{}", output.stderr);
    assert_eq!(output.json()["input"]["hidden_paths"], serde_json::json!(["in/__init__.py"]));
    assert_eq!(
        directory.output_of(&job("format = 'whole-dir'\nhidden-files = true", None, "overwrite = true"), &[]),
        "in\tab\n"
    );
}

#[test]
fn a_table_with_a_transaction_log_is_refused_however_it_is_reached() {
    for (log, kind) in
        [("_delta_log/0.json", "Delta Lake"), (".hoodie/1.commit", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")]
    {
        let data = if kind == "Iceberg" { "lake/t/data" } else { "lake/t" };
        let directory = TestDirectory::empty();
        directory.write(format!("lake/t/{log}"), "{}");
        directory.write(format!("{data}/day=1/a.txt"), "a\n");
        let read = |path: &str| job("recursive = true", None, "").replace("\"in\"", &format!("'{data}{path}'"));
        for path in ["", "/day=1", "/*/*.txt", "/day=1/*.txt"] {
            directory.run(&read(path), &[]).failed(1, &[kind, "list the live ones in `path`"]);
        }
        assert_eq!(directory.output_of(&read("/day=1/a.txt"), &[]), "0\ta\n");
    }
}

#[test]
fn whole_files_and_directories_are_keyed_by_their_paths_below_the_input() {
    let directory = TestDirectory::with([("in/north/x/a", "1"), ("in/south/x/a", "2")]);
    for (format, path, expected) in [
        ("whole-file", "'in'", "north/x/a\t31\nsouth/x/a\t32\n"),
        ("whole-file", "['in/north/x/a', 'in/south/x/a']", "north/x/a\t31\nsouth/x/a\t32\n"),
        ("whole-file", "'in/north/x/*'", "a\t31\n"),
        ("whole-file", "'in/north/x/a'", "a\t31\n"),
        ("whole-dir", "'in/*/x'", "north/x\t1\nsouth/x\t2\n"),
        ("whole-dir", "'in/north/*'", "x\t1\n"),
    ] {
        let job = job(&format!("format = '{format}'\nrecursive = true"), None, "").replace("\"in\"", path);
        assert_eq!(directory.output_of(&job, &[]), expected, "{path}");
    }
}

#[test]
fn a_combiners_totals_span_inputs_unless_the_reducer_tells_inputs_apart() {
    let directory = TestDirectory::with([("in", "x x y y y"), ("more", "x x z")]);
    let create_job = |reducer: &str| {
        job(
            "mapper = 'words'\n[[input]]\npath = 'more'\nmapper = 'words'",
            Some(&format!("combiner = 'sum'\nreducer = {reducer}")),
            "",
        )
    };
    assert_eq!(directory.output_of(&create_job("{ plugin = 'top', n = 1 }"), &[]), "x\t4\n");
    for reducer in ["'identity'", "'max'", "'first'", "'sum'"] {
        assert_eq!(directory.output_of(&create_job(reducer), &[]), "x\t4\ny\t3\nz\t1\n");
    }
    assert!(directory.output_of(&create_job(&guest("kit", "")), &[]).starts_with("x\t0:x=2 1:x=2\n"));
    for reducer in ["'count'", "{ plugin = 'top', per-key = true }"] {
        directory.run(&create_job(reducer), &[]).failed(2, &["needs every value", "remove `combiner`"]);
    }
}

#[test]
fn limit_prints_the_true_result_and_sample_says_that_it_does_not() {
    let directory = TestDirectory::with([("in", "common\n".repeat(1_000_000))]);
    let piped = "[[input]]\njob = 'a'\n[[jobs.a.input]]\npath = 'in'\nmapper = 'words'\n[reduce]\nreducer = 'count'\n[output]\npath = 'out'";
    for job in [&job("mapper = 'words'", SUM, ""), piped] {
        let limited = directory.run(job, &["--limit", "1"]).succeeded();
        assert_eq!((&*limited.stdout, &*limited.stderr), ("common\t1000000\n", ""));
        let sampled = directory.run(job, &["--sample"]).succeeded();
        let total: u64 = sampled.stdout.trim().strip_prefix("common\t").unwrap().parse().unwrap();
        assert!(total < 1_000_000 && sampled.stderr.contains("this is a sample"), "{sampled:?}");
    }
    assert_eq!(directory.names(""), ["in", "job.toml"]);
}

#[test]
fn a_names_extension_never_promises_another_format_than_the_file_has() {
    let directory = TestDirectory::with([("in", "a,b\n1,2\n")]);
    assert!(directory.output_of(&job("format = 'csv'", None, "name = '{part}.parquet'"), &[]).starts_with("PAR1"));
    for name in ["{part}.csv", "{part}.jsonl.gz", "{part}.orc"] {
        let job = job("format = 'csv'", None, &format!("name = '{name}'"));
        directory.run(&job, &[]).failed(2, &["would hold tab-separated text", "set `format`"]);
    }
    assert_eq!(directory.output_of(&job("format = 'csv'", None, "name = 'a.csv'\nformat = 'text'"), &[]), "1\t2\n");
    assert_eq!(directory.output_of(&job("mapper = 'values'", None, "name = 'a.csv'"), &[]), "a,b\n1,2\n");
}

#[test]
fn keys_that_differ_by_a_codecs_extension_do_not_share_a_file() {
    let directory = TestDirectory::with([("in", "a\t1\na.gz\t2\n")]);
    let create_job = |naming: &str| job("format = 'key-value-text'", None, &format!("compression = 'gzip'\n{naming}"));
    directory.run(&create_job(&format!("router = {}", guest("kit", ""))), &[]).failed(1, &["out/a.gz is named twice"]);
    directory.run(&create_job("name = '{key}'"), &[]).succeeded();
    let files = directory.tree("out").into_iter().map(|(name, bytes)| (unpack(&name, bytes), name));
    let expected = [("", "_SUCCESS"), ("a\t1\n", "a.gz"), ("a.gz\t2\n", "a.gz.gz")];
    assert_eq!(Vec::from_iter(files), expected.map(|(text, name)| (text.into(), name.to_owned())));
}

#[test]
fn records_for_a_named_output_that_cannot_be_written_fail_the_job() {
    let directory = TestDirectory::with([("in", "a note\n")]);
    let mapper = format!("mapper = {}", guest("stateful", ""));
    let create_job = |input: &str| {
        format!("[[input]]\njob = 'a'\n{input}\n[[jobs.a.input]]\npath = 'in'\n{mapper}\n[output]\npath = 'out'")
    };
    directory.run(&create_job(""), &[]).failed(1, &["a step writes no files", "discard-outputs = [\"notes\"]"]);
    assert_eq!(directory.output_of(&create_job("discard-outputs = ['notes']"), &[]), "in@0\t1\n");
    let to_stdout = job(&mapper, None, "").replace("\"out\"", "'-'");
    directory.run(&to_stdout, &[]).failed(1, &["`notes`, which standard output cannot hold"]);
}

#[test]
fn a_mistyped_url_is_refused_without_its_password() {
    let directory = TestDirectory::with([("in", "a\n")]);
    for url in [
        "postgres:/user:hush@127.0.0.1:1/db",
        "postgres//user:hush@127.0.0.1:1/db",
        " postgres://user:hush@127.0.0.1:1/db",
        "user:hush@127.0.0.1:1/db",
        "host=127.0.0.1 password=hush",
        "s3:/key:hush@bucket/a",
    ] {
        for path in ["\"in\"", "\"out\""] {
            let output =
                directory.run(&job("", None, "").replace(path, &format!("'{url}'")), &[]).failed(2, &["mistyped URL"]);
            assert!(!output.stderr.contains("hush"), "{}", output.stderr);
        }
    }
    assert_eq!(directory.names(""), ["in", "job.toml"]);
}

#[test]
fn a_syntax_error_shows_no_value_from_its_line() {
    let directory = TestDirectory::empty();
    for line in ["path = \"postgres://user:hush", "path = \"postgres://u:a\"hush@h/d\"", "login = hush", "x = 'hush' y"]
    {
        let output = directory.run(&format!("[output]\n{line}\n"), &[]).failed(2, &["not valid TOML", "job.toml:2:"]);
        assert!(!output.stderr.contains("hush"), "{}", output.stderr);
    }
}
