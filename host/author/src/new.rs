//! Starts a plugin project from the templates, with its own copy of the SDK.

use super::artifact::wasm_name;
use super::build_script::{INSTALL_JS, INSTALL_PYTHON};
use crate::sdk_files::{self as sdk, Files};
use anyhow::{Context, Result, bail, ensure};
use millrace_job::Role;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

/// As on crates.io.
const MAX_NAME_BYTES: usize = 64;
/// Crates that a Rust plugin links, and words that cannot name one.
const TAKEN: [&str; 11] = [
    "alloc",
    "core",
    "crate",
    "millrace",
    "millrace_macros",
    "millrace_records",
    "proc_macro",
    "self",
    "std",
    "super",
    "test",
];

macro_rules! template {
    ($($part:literal),*) => {
        include_str!(concat!("../templates/", $($part),*))
    };
}

/// What a plugin is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Any role, at full speed
    Rust,
    /// A mapper or reducer, built with componentize-py
    Python,
    /// A mapper or reducer, built with componentize-js
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    /// From a new project to its job's output.
    pub fn first_commands(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Rust => &["cargo test"],
            Self::Python => &[INSTALL_PYTHON, "PYTHONPATH=sdk python3 -m unittest"],
            Self::Js => &[INSTALL_JS, "npm test"],
        };
        [own, &["host build", "host run job.toml"]].concat()
    }

    fn sdk(self) -> Files {
        match self {
            Self::Rust => sdk::RUST,
            Self::Python => sdk::PYTHON,
            Self::Js => sdk::JS,
        }
    }
}

/// A project that is yet to be written.
pub struct Project {
    directory: PathBuf,
    files: Vec<(PathBuf, String)>,
}

impl Project {
    /// Fails if the directory's name cannot be a plugin's, or the language does not have the role.
    pub fn new(role: Role, language: Language, directory: &Path) -> Result<Self> {
        let name = directory.file_name().unwrap_or(directory.as_os_str()).to_string_lossy();
        check_name(&name)?;
        let fill = |text: &str| {
            text.replace("{{name}}", &name).replace("{{wasm}}", &wasm_name(&name)).replace("{{role}}", role.interface())
        };
        let own = templates(role, language)?.into_iter().map(|(path, text)| (path.into(), fill(text)));
        let vendored = sdk::COMMON.iter().chain(language.sdk());
        let vendored = vendored.map(|&(path, text)| (Path::new("sdk").join(path), text.into()));
        Ok(Self { directory: directory.components().collect(), files: own.chain(vendored).collect() })
    }

    /// Writes all of it or none, and never into a directory that exists.
    pub fn create(&self) -> Result<()> {
        let (directory, shown) = (&self.directory, self.directory.display());
        let parent = Path::new(".").join(directory.parent().unwrap_or(directory));
        match fs::create_dir_all(&parent).map(|()| (workspace_loads(&parent), fs::create_dir(directory))) {
            Ok((_, Err(reason))) if reason.kind() == ErrorKind::AlreadyExists => {
                bail!("{shown} already exists; choose another name")
            }
            Err(reason) | Ok((_, Err(reason))) => bail!("cannot make the directory {shown}: {reason}"),
            Ok((loaded, Ok(()))) => {
                let written = self.write().and_then(|()| {
                    ensure!(
                        !loaded || workspace_loads(&parent),
                        "the Cargo workspace around {shown} would take it for a member, and a plugin project \
                         stands alone; add it to that workspace's `exclude`, or make it elsewhere"
                    );
                    Ok(())
                });
                written.inspect_err(|_| _ = fs::remove_dir_all(directory))
            }
        }
    }

    fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(|(path, text)| {
            let path = self.directory.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&self.directory))
                .and_then(|()| fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

/// Whether the directory is in a Cargo workspace that Cargo can read. A new directory that matches a glob in
/// `members` ends that.
fn workspace_loads(directory: &Path) -> bool {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(directory).args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    cargo.output().is_ok_and(|ran| ran.status.success())
}

/// One rule for all languages, so that a name is also valid for Cargo, pip, npm and an OCI registry.
fn check_name(name: &str) -> Result<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.split(['-', '_']).all(is_word)
            && name.len() <= MAX_NAME_BYTES,
        "{name:?} cannot name a plugin; use up to {MAX_NAME_BYTES} of a-z and 0-9, starting with a letter, \
         with one `-` or `_` between words, as in `parse-logs`"
    );
    ensure!(!TAKEN.contains(&&*name.replace('-', "_")), "`{name}` is reserved by Rust or the SDK; try `my-{name}`");
    Ok(())
}

/// Each file's path in the project, and its template.
fn templates(role: Role, language: Language) -> Result<Vec<(&'static str, &'static str)>> {
    macro_rules! of_role {
        ($role:literal, $($sample:literal),*) => {
            (
                template!("rust/", $role, ".rs"),
                vec![
                    ("job.toml", concat!(template!("jobs/start.toml"), "\n", template!("jobs/", $role, ".toml"))),
                    $((concat!("sample/", $sample), template!("sample/", $sample))),*
                ],
            )
        };
    }
    let (rust, mut files) = match role {
        Role::InputFormat => of_role!("input-format", "stock.txt"),
        Role::Dispatcher => of_role!("dispatcher", "lines.txt", "counts.tsv"),
        Role::Mapper => of_role!("mapper", "lines.txt"),
        Role::Combiner => of_role!("combiner", "lines.txt"),
        Role::Partitioner => of_role!("partitioner", "lines.txt"),
        Role::Reducer => of_role!("reducer", "lines.txt"),
        // `query` must come before the first table header, so this job does not follow `start.toml`.
        Role::Function => (
            template!("rust/function.rs"),
            vec![("job.toml", template!("jobs/function.toml")), ("sample/lines.txt", template!("sample/lines.txt"))],
        ),
        Role::Router => of_role!("router", "lines.txt"),
        Role::OutputFormat => of_role!("output-format", "lines.txt"),
    };
    macro_rules! script {
        ($language:literal, $role:literal, $manifest:literal, $extension:literal, $test:literal) => {
            [
                ($manifest, template!($language, "/", $manifest, ".in")),
                (concat!("plugin", $extension), template!($language, "/", $role, "/plugin", $extension)),
                ($test, template!($language, "/", $role, "/", $test)),
            ]
        };
    }
    files.extend(match (language, role) {
        (Language::Rust, _) => {
            [("Cargo.toml", template!("rust/Cargo.toml.in")), ("Cargo.lock", sdk::CARGO_LOCK), ("src/lib.rs", rust)]
        }
        (Language::Python, Role::Mapper) => script!("python", "mapper", "pyproject.toml", ".py", "test_plugin.py"),
        (Language::Python, Role::Reducer) => script!("python", "reducer", "pyproject.toml", ".py", "test_plugin.py"),
        (Language::Js, Role::Mapper) => script!("js", "mapper", "package.json", ".js", "plugin.test.js"),
        (Language::Js, Role::Reducer) => script!("js", "reducer", "package.json", ".js", "plugin.test.js"),
        _ => bail!("Python and JavaScript have mappers and reducers; for {}, leave out --lang", role.with_article()),
    });
    files.push((".gitignore", template!("gitignore")));
    Ok(files)
}
