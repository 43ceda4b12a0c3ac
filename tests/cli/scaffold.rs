//! `host new` and `host build`. The Python and JavaScript builds need their tools, and are in `.ci/steps/`.

use millrace_tests::{CommandOutput, TestDirectory, root};
use std::process::Command;

const COUNTS: &str = "a\t1\nfeeds\t1\nmill\t2\nrace\t1\nstone\t1\nthe\t3\nturns\t1\nwheel\t2\n";

/// Kept between runs, so that the SDK's dependencies compile once.
fn in_shared_target(command: &mut Command) -> CommandOutput {
    command.env("CARGO_TARGET_DIR", root().join("target/scaffold")).output().unwrap().into()
}

fn output(directory: &TestDirectory, project: &str) -> Vec<(String, String)> {
    directory.host(&["run", &format!("{project}/job.toml")]).succeeded();
    let files = directory.tree(&format!("{project}/out")).into_iter().filter(|(name, _)| name != "_SUCCESS");
    files.map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
}

/// One test, since all its builds share a target directory, and the SDK in it.
#[test]
fn a_new_plugin_of_each_role_passes_its_test_and_runs_its_job() {
    let words = "the mill race feeds the mill wheel the wheel turns a stone ".replace(' ', "\t1\n");
    let report = "Words\n     1 a\n     1 feeds\n     2 mill\n     1 race\n     1 stone\n     3 the\n     1 turns\n     2 wheel\n";
    let cases: [(&str, &[(&str, &str)]); 9] = [
        ("mapper", &[("part-r-00000", "feeds\t1\nmill\t2\nrace\t1\nstone\t1\nturns\t1\nwheel\t2\n")]),
        ("input-format", &[("part-r-00000", "bran\t3\nflour\t42\n")]),
        ("dispatcher", &[("part-m-00000", "flour\t12\nbran\t3\n"), ("part-m-00001", &words)]),
        ("combiner", &[("part-r-00000", COUNTS)]),
        (
            "partitioner",
            &[
                ("part-r-00000", "feeds\t1\nrace\t1\nthe\t3\nturns\t1\n"),
                ("part-r-00001", "a\t1\nmill\t2\nstone\t1\nwheel\t2\n"),
            ],
        ),
        ("reducer", &[("part-r-00000", "mill\t2\nthe\t3\nwheel\t2\n")]),
        (
            "router",
            &[
                ("common/part-r-00000", "mill\t2\nthe\t3\nwheel\t2\n"),
                ("rare/part-r-00000", "a\t1\nfeeds\t1\nrace\t1\nstone\t1\nturns\t1\n"),
            ],
        ),
        ("function", &[("part-r-00000", "the mill .........................\nthe wheel..............\n")]),
        ("output-format", &[("part-r-00000", report)]),
    ];
    // In another workspace's directory, with a space in the path. A Rust keyword is a name like any other.
    let directory = TestDirectory::with([("Cargo.toml", "[workspace]\nmembers = []\n")]);
    let project = |role: &str| format!("my plugins/{}", if role == "router" { "match" } else { role });
    // All are made first: to Cargo, a copy of the SDK that is older than the last build is unchanged.
    for (role, _) in cases {
        directory.host(&["new", role, &project(role)]).succeeded();
    }
    for (role, files) in cases {
        let project = project(role);
        let mut test = Command::new(env!("CARGO"));
        let tested = in_shared_target(test.current_dir(directory.path(&project)).arg("test")).succeeded();
        assert!(tested.stdout.contains("1 passed; 0 failed"), "{}", tested.stdout);

        let built = in_shared_target(&mut directory.command(&["build", &project])).succeeded();
        assert!(!built.stderr.contains("warning"), "{}", built.stderr);
        assert_eq!(output(&directory, &project), files.iter().map(|&(a, b)| (a.into(), b.into())).collect::<Vec<_>>());
    }
    let size = directory.path("my plugins/mapper/mapper.wasm").metadata().unwrap().len();
    assert!(size < 150_000, "the mapper has {size} bytes");

    // The guide's examples compile too.
    let guide = include_str!("../../docs/plugins.md").split("```rust").skip(1);
    let examples =
        guide.enumerate().map(|(n, rest)| format!("mod example{n} {{{}}}", rest.split("```").next().unwrap()));
    directory.write("my plugins/mapper/src/lib.rs", format!("#![deny(warnings)] {}", examples.collect::<String>()));
    in_shared_target(Command::new(env!("CARGO")).current_dir(directory.path("my plugins/mapper")).arg("test"))
        .succeeded();
}

#[test]
fn rustflags_add_to_simd() {
    let manifest = "[package]\nname = 'flags'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\n[workspace]";
    let source = "#[cfg(not(all(target_feature = \"simd128\", own)))] compile_error!(\"a flag is lost\");";
    let directory = TestDirectory::with([("Cargo.toml", manifest), ("src/lib.rs", source)]);
    for (variable, flags) in [("RUSTFLAGS", " --cfg  own"), ("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1fown")] {
        let built = directory.command(&["build"]).env(variable, flags).env_remove("CARGO_TARGET_DIR").output();
        assert_eq!(CommandOutput::from(built.unwrap()).succeeded().stdout, "./flags.wasm\n");
    }
}

#[test]
fn the_sdk_is_copied_and_comes_from_no_registry() {
    let directory = TestDirectory::empty();
    directory.host(&["new", "mapper", "words"]).succeeded();
    assert_eq!(
        directory.names("words"),
        [".gitignore", "Cargo.lock", "Cargo.toml", "job.toml", "sample", "sdk", "src"]
    );
    assert_eq!(directory.names("words/sdk"), ["LICENSE", "guest-sdk", "wit"]);
    let lock = directory.read("words/Cargo.lock");
    let ours: Vec<_> = lock.split("[[package]]").filter(|package| package.contains("name = \"millrace")).collect();
    assert!(ours.len() == 3 && ours.iter().all(|package| !package.contains("source")), "{ours:?}");
}

#[test]
fn odd_names_are_refused() {
    let directory = TestDirectory::empty();
    for name in [".", "..", "Words", "2words", "two words", "a--b", "a_", "a.wasm", "é", "a\"b", &"a".repeat(65)] {
        directory.host(&["new", "mapper", name]).failed(2, &["cannot name a plugin", "as in `parse-logs`"]);
    }
    for name in ["millrace", "millrace-records", "std", "test"] {
        directory.host(&["new", "mapper", name]).failed(2, &["is reserved", &format!("try `my-{name}`")]);
    }
    assert_eq!(directory.names(""), [""; 0]);
}

#[test]
fn what_exists_is_left_alone() {
    let directory = TestDirectory::with([("words/job.toml", "mine")]);
    directory.host(&["new", "mapper", "words"]).failed(1, &["words already exists"]);
    directory.host(&["new", "mapper", "words/job.toml/inner"]).failed(1, &["cannot make the directory"]);
    assert_eq!(directory.tree(""), [("words/job.toml".into(), b"mine".into())].into());
}

#[test]
fn a_project_that_would_break_a_workspace_is_refused() {
    let workspace = "[workspace]\nmembers = ['crates/*']\n";
    let directory = TestDirectory::with([
        ("Cargo.toml", workspace),
        ("crates/own/Cargo.toml", "[package]\nname = 'own'"),
        ("crates/own/src/lib.rs", ""),
    ]);
    directory.host(&["new", "mapper", "crates/words"]).failed(1, &["add it to that workspace's `exclude`"]);
    assert_eq!(directory.names("crates"), ["own"]);
    directory.write("Cargo.toml", format!("{workspace}exclude = ['crates/words']"));
    directory.host(&["new", "mapper", "crates/words"]).succeeded();
}

#[test]
fn other_languages_have_two_roles() {
    TestDirectory::empty().host(&["new", "router", "r", "--lang", "js"]).failed(2, &["for a router, leave out --lang"]);
}

#[test]
fn a_missing_tool_is_named_with_how_to_install_it() {
    let directory = TestDirectory::empty();
    for (language, wanted) in [
        ("rust", ["cannot run rustc", "https://rustup.rs"]),
        ("python", ["componentize-py is not installed", ".venv/bin/pip install componentize-py=="]),
        ("js", ["componentize-js is not installed", "run: npm install"]),
    ] {
        directory.host(&["new", "reducer", language, "--lang", language]).succeeded();
        let before = directory.names(language);
        CommandOutput::from(directory.command(&["build", language]).env("PATH", "").output().unwrap())
            .failed(1, &wanted);
        assert_eq!(directory.names(language), before);
    }
}

#[test]
fn a_directory_that_is_no_project_says_what_it_lacks() {
    let directory = TestDirectory::with([("py/plugin.py", ""), ("js/plugin.js", ""), ("js/package.json", "{}")]);
    directory.host(&["build"]).failed(1, &["has no Cargo.toml, plugin.py or plugin.js"]);
    directory.host(&["build", "gone"]).failed(1, &["gone is not a directory"]);
    directory.host(&["build", "py"]).failed(1, &["cannot read py/pyproject.toml"]);
    directory.host(&["build", "js"]).failed(1, &["js/package.json must set `millrace.role`"]);
}
