//! `host test`, `inspect`, `plugins`, `schema` and `completions`.

use crate::formats::sequence_file;
use millrace_tests::{TestDirectory, plugin};

#[test]
fn stock_plugins_and_the_kit_keep_their_laws() {
    let table = sequence_file("a\t1\nb\t2\n", "", "format = 'sequence-file'\ncompression = 'gzip'");
    let (directory, kit) = (
        TestDirectory::with([("lines", &b"a b\tc\r\n\nd\xff\te\n\nf"[..]), ("table", &table)]),
        plugin("tests/guests/kit"),
    );
    for args in [
        &["text", "lines"][..],
        &["key-value-text", "lines", "-o", "delimiter=\n\n"],
        &["n-line", "lines"],
        &["fixed-length", "lines", "-o", "length=3", "--role", "input-format"],
        &["sequence-file", "table"],
        &["words", "lines"],
        &["grep", "-o", "pattern=a+"],
        &["identity"],
        &["sum", "--value-type", "f64"],
        &[&kit, "lines"],
        &[&plugin("tests/guests/stateful")],
    ] {
        let report = directory.host(&[&["test"], args].concat()).succeeded().stdout;
        assert!(report.contains("  ok  ") && !report.contains("BROKEN"), "{report}");
    }
}

#[test]
fn a_broken_law_is_shown_with_its_smallest_case() {
    let (directory, rogue) =
        (TestDirectory::with([("sample", "5hello\nand some more\n")]), plugin("tests/guests/rogue"));
    for (role, act, shown) in [
        (
            "input-format",
            "ignore-splits",
            "BROKEN  every split size gives the same records\n    smallest case found: the 2 bytes \"",
        ),
        ("input-format", "trust-length", "not a crash\n    smallest case found: the 0 bytes \"\"\n    input format `"),
        (
            "mapper",
            "remember",
            "to the next, as it declares\n    smallest case found: the records [0\t5hello], [7\tand some more]\n",
        ),
        ("combiner", "subtract", "BROKEN  combining values 2 at a time first gives the same result"),
    ] {
        let report = directory
            .host(&["test", &rogue, "sample", "--role", role, "-o", &format!("act={act}")])
            .failed(1, &["of its laws"])
            .stdout;
        assert!(report.contains(shown), "{report}");
    }
}

#[test]
fn inspect_shows_roles_options_types_and_imports() {
    let shown = TestDirectory::empty().host(&["inspect", "words"]).succeeded().stdout;
    for line in [
        "mapper-words 0.1.0: Emits each word of the value with a count of 1\ndigest   sha256:",
        "role     mapper that takes, for one, (i64, text) and then emits (text, i64)\n",
        "option   lowercase (true or false) Lower-cases words, in all of Unicode.\n",
        "imports  millrace:plugin/",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
    let both = TestDirectory::empty().host(&["inspect", "text"]).succeeded().stdout;
    assert!(
        both.contains("input format, split at any byte, that gives (i64, text)")
            && both.contains("(string, default \"\\t\")"),
        "{both}"
    );
}

#[test]
fn plugins_the_schema_and_completions_are_printed() {
    let print = |args: &[&str]| TestDirectory::empty().host(args).succeeded();
    assert!(print(&["plugins"]).stdout.contains("\nreducer        count           Counts each key's values\n"));
    assert!(print(&["completions", "bash"]).stdout.contains("--plugin-timeout"));
    let reduce = &print(&["schema"]).json()["properties"]["reduce"];
    assert_eq!(
        (&reduce["additionalProperties"], &reduce["properties"]["partitioner"]["anyOf"][0]["examples"][1]),
        (&false.into(), &"range".into())
    );
}
