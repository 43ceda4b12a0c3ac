//! What tests of the real binary share: make files in a [`TestDirectory`], run `host`, and compare what a user would see.
//!
//! The binary is built on first use, unless `HOST` names one.

pub mod syscalls;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The binary under test.
pub fn host() -> &'static Path {
    static HOST: LazyLock<PathBuf> = LazyLock::new(|| {
        std::env::var_os("HOST").map(PathBuf::from).unwrap_or_else(|| {
            let mut cargo = Command::new(env!("CARGO"));
            let built = without_package_variables(&mut cargo).current_dir(root()).args([
                "build",
                "--release",
                "--message-format=json",
            ]);
            let built = CommandOutput::from(built.output().unwrap()).succeeded();
            let messages = built.stdout.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
            messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from)).next_back().unwrap()
        })
    });
    &HOST
}

/// Build scripts watch these, so a build that inherits a test's would never be up to date.
fn without_package_variables(command: &mut Command) -> &mut Command {
    let names = std::env::vars()
        .map(|(name, _)| name)
        .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"));
    names.fold(command, Command::env_remove)
}

/// Builds the plugin project in this directory of the checkout, once, and returns its `.wasm`.
pub fn plugin(project: &str) -> String {
    static BUILT: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let build = || {
        let mut command = Command::new(host());
        command.arg("build").arg(root().join(project));
        // With the stock plugins, so that the SDK and its macros are compiled once.
        let build_directory =
            std::env::var_os("CARGO_BUILD_BUILD_DIR").map_or_else(|| root().join("target"), PathBuf::from);
        command.envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, build_directory.join("plugins"))));
        CommandOutput::from(without_package_variables(&mut command).output().unwrap())
            .succeeded()
            .stdout
            .trim()
            .to_owned()
    };
    BUILT.lock().unwrap().entry(project.into()).or_insert_with(build).clone()
}

/// A temporary directory that `host` runs in.
pub struct TestDirectory(tempfile::TempDir);

/// What a command did.
#[derive(Debug)]
pub struct CommandOutput {
    /// None if a signal ended it.
    pub status: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl TestDirectory {
    /// With these files.
    pub fn with<B: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, B)>) -> Self {
        let directory = Self::empty();
        files.into_iter().for_each(|(name, bytes)| directory.write(name, bytes));
        directory
    }

    /// With no files.
    pub fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("millrace").tempdir().unwrap())
    }

    /// A path in it.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and makes its directories.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// A file's text.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_else(|reason| panic!("{name}: {reason}"))).into()
    }

    /// Every file below a directory, by its path from there. A directory that does not exist has none.
    pub fn tree(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let (base, mut files) = (self.path(name), BTreeMap::new());
        let mut pending = vec![base.clone()];
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => files.extend(
                    fs::read(&path).map(|bytes| (path.strip_prefix(&base).unwrap().to_string_lossy().into(), bytes)),
                ),
            }
        }
        files
    }

    /// The names in a directory, hidden ones too.
    pub fn names(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// `host` with these arguments, to run here.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(host());
        without_package_variables(&mut command).current_dir(self.path("")).args(args).env_remove("RUST_BACKTRACE");
        command
    }

    /// Runs `host` here.
    pub fn host(&self, args: &[&str]) -> CommandOutput {
        self.command(args).output().unwrap().into()
    }

    /// Saves `job.toml` and runs it with these flags.
    pub fn run(&self, job: &str, flags: &[&str]) -> CommandOutput {
        self.write("job.toml", job);
        self.host(&[&["run", "job.toml"], flags].concat())
    }

    /// Runs a job that must succeed, takes its `out` away, and returns the text of its files in name order.
    #[track_caller]
    pub fn output_of(&self, job: &str, flags: &[&str]) -> String {
        self.run(job, flags).succeeded();
        let files = self.tree("out").into_iter().filter(|(name, _)| !name.starts_with('_'));
        let text = files.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()).collect();
        fs::remove_dir_all(self.path("out")).unwrap();
        text
    }
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl CommandOutput {
    /// Asserts that it exited with 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts its exit status, and that standard error holds each of these.
    #[track_caller]
    pub fn failed(self, status: i32, wanted: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        wanted.iter().for_each(|text| assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr));
        self
    }

    /// The summary that `--json` printed.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A job of one input, `in`, and the output `out`. Each argument is the further lines of its table; with
/// no `reduce`, it is map-only.
pub fn job(input: &str, reduce: Option<&str>, output: &str) -> String {
    let reduce = reduce.map(|lines| format!("[reduce]\n{lines}\n")).unwrap_or_default();
    format!("[[input]]\npath = \"in\"\n{input}\n{reduce}[output]\npath = \"out\"\n{output}\n")
}

/// One of `tests/guests` with these options, as a job file names it.
pub fn guest(name: &str, options: &str) -> String {
    let separator = if options.is_empty() { "" } else { ", " };
    format!("{{ plugin = {:?}{separator}{options} }}", plugin(&format!("tests/guests/{name}")))
}

/// Compresses as the codec of this name does.
pub fn pack(codec: &str, plain: impl AsRef<[u8]>) -> Vec<u8> {
    let mut writer = millrace_codecs::Codec::from_name(codec)
        .unwrap()
        .writer(Vec::new(), millrace_codecs::Parallelism::SERIAL)
        .unwrap();
    std::io::Write::write_all(&mut writer, plain.as_ref()).unwrap();
    writer.finish().unwrap()
}

/// Decompresses as a file's name says.
pub fn unpack(name: &str, bytes: Vec<u8>) -> Vec<u8> {
    let Ok(Some(codec)) = millrace_codecs::Codec::of_file_name(name.as_bytes()) else { return bytes };
    let mut plain = Vec::new();
    std::io::Read::read_to_end(
        &mut codec.reader(std::io::Cursor::new(bytes), millrace_codecs::Parallelism::SERIAL).unwrap(),
        &mut plain,
    )
    .unwrap();
    plain
}

/// The seeds of a property test: `0..usual`, or the range in `SEEDS`, such as `500..10000`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let given = std::env::var("SEEDS").ok();
    given
        .as_ref()
        .and_then(|range| range.split_once(".."))
        .map_or(0..usual, |(from, to)| from.parse().unwrap()..to.parse().unwrap())
}

/// Caps a command's resource, as `ulimit` does.
pub fn cap(command: &mut Command, resource: libc::__rlimit_resource_t, most: u64) -> &mut Command {
    let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    let set = move || {
        // SAFETY: `limit` outlives the call.
        if unsafe { libc::setrlimit(resource, &limit) } == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: `set` neither allocates nor locks.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, set) }
}
