//! Plugins in registries and on web servers. `.ci/steps/registry` does the same with a real registry.

mod logins;
mod server;

use millrace_tests::{CommandOutput, TestDirectory};
use server::{Reply, Server, compute_digest};
use std::process::{Command, Stdio};

const JOB: &str = "input = [{ path = 'in.txt', mapper = '${mapper}' }]\noutput = { path = 'out' }\n";
const BY_WORDS: &str = "a\t1\nb\t1\n";
const BY_SWAP: &str = "a b\t0\n";

/// A job, and a registry in which `tag` is the stock `words`.
struct Shared {
    directory: TestDirectory,
    server: Server,
    tag: String,
    /// What `host push` printed.
    by_digest: String,
}

impl Shared {
    fn new() -> Self {
        let (directory, server) = (TestDirectory::with([("in.txt", "a b\n"), ("job.toml", JOB)]), Server::start());
        let tag = format!("oci://{}/team/words:1", server.address);
        let mut shared = Self { directory, server, tag, by_digest: String::new() };
        shared.by_digest = shared.host(&["push", "words", &shared.tag]).succeeded().stdout.trim().into();
        shared
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.directory.command(args);
        command.env("MILLRACE_CACHE", self.directory.path("cache")).env("DOCKER_CONFIG", self.directory.path("docker"));
        command.env("PATH", self.directory.path("bin"));
        command
    }

    fn host(&self, args: &[&str]) -> CommandOutput {
        self.command(args).output().unwrap().into()
    }

    /// A command on the job, with this mapper.
    fn job(&self, words: &[&str], mapper: &str) -> CommandOutput {
        self.host(&[words, &["job.toml", "-D", &format!("mapper={mapper}")]].concat())
    }

    #[track_caller]
    fn output(&self, flags: &[&str], mapper: &str) -> String {
        _ = std::fs::remove_dir_all(self.directory.path("out"));
        self.job(&[&["run"], flags].concat(), mapper).succeeded();
        self.directory.read("out/part-m-00000")
    }

    fn forget_downloads(&self) {
        std::fs::remove_dir_all(self.directory.path("cache/downloads")).unwrap();
    }

    fn wasm(&self) -> Vec<u8> {
        self.server.state().files.values().find(|file| file.starts_with(b"\0asm")).unwrap().clone()
    }

    /// Puts a file on the web server, and returns its URL.
    fn serve(&self, path: &str, bytes: impl Into<Vec<u8>>) -> String {
        self.server.state().files.insert(path.into(), bytes.into());
        format!("http://{}{path}", self.server.address)
    }

    fn has_lock(&self) -> bool {
        self.directory.path("job.lock").exists()
    }
}

#[test]
fn the_first_run_locks_a_tag_and_later_runs_ask_no_server() {
    let shared = Shared::new();
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);
    let (manifest, wasm) = (shared.by_digest.split_once('@').unwrap().1, compute_digest(&shared.wasm()));
    assert_eq!(
        shared.directory.read("job.lock").split_once('\n').unwrap().1,
        format!(
            "version = 1\n\n[[plugin]]\nreference = \"{}\"\nmanifest = \"{manifest}\"\nwasm = \"{wasm}\"\n",
            shared.tag
        )
    );
    shared.server.state().seen.clear();
    for flags in [&[][..], &["--locked", "--offline"], &["--frozen"]] {
        assert_eq!(shared.output(flags, &shared.tag), BY_WORDS);
    }
    assert_eq!(shared.output(&["--offline"], &shared.by_digest), BY_WORDS);
    assert_eq!(shared.server.state().seen.len(), 0);
}

#[test]
fn a_moved_tag_changes_nothing_until_an_update() {
    let shared = Shared::new();
    shared.output(&[], &shared.tag);
    shared.host(&["push", "swap", &shared.tag]).succeeded();
    shared.forget_downloads();
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);
    assert!(shared.job(&["update"], &shared.tag).succeeded().stderr.starts_with("updated oci://"));
    assert_eq!(shared.output(&["--frozen"], &shared.tag), BY_SWAP);
    assert_eq!(shared.output(&[], &shared.by_digest), BY_WORDS);
    assert_eq!(shared.job(&["update"], &shared.tag).succeeded().stderr, "nothing to update\n");
}

#[test]
fn an_update_drops_an_entry_only_if_no_parameter_could_name_it() {
    let shared = Shared::new();
    shared.output(&[], &shared.by_digest);
    shared.job(&["update"], &shared.tag).succeeded();
    assert_eq!(shared.output(&["--locked"], &shared.by_digest), BY_WORDS);
    shared.directory.write("job.toml", JOB.replace("${mapper}", &shared.tag));
    assert_eq!(shared.host(&["update", "job.toml"]).succeeded().stderr, format!("removed {}\n", shared.by_digest));
}

#[test]
fn runs_at_the_same_time_each_add_their_entry() {
    let shared = Shared::new();
    let urls = ["/a", "/b", "/c", "/d"].map(|path| shared.serve(path, shared.wasm()));
    std::thread::scope(|scope| urls.iter().for_each(|url| _ = scope.spawn(|| shared.job(&["pull"], url).succeeded())));
    let lock = shared.directory.read("job.lock");
    assert_eq!(
        lock.lines().filter_map(|line| line.strip_prefix("reference = \"")?.strip_suffix('"')).collect::<Vec<_>>(),
        urls
    );
}

#[test]
fn checks_previews_and_local_jobs_write_no_lock_file() {
    let shared = Shared::new();
    shared.output(&["--frozen"], "words");
    shared.job(&["update"], "words").succeeded();
    std::fs::remove_dir_all(shared.directory.path("out")).unwrap();
    shared.job(&["check"], &shared.tag).succeeded();
    assert_eq!(shared.job(&["run", "--limit", "9"], &shared.tag).succeeded().stdout, BY_WORDS);
    assert!(!shared.has_lock());
}

#[test]
fn locked_and_offline_refuse_before_any_request() {
    let shared = Shared::new();
    shared.server.state().seen.clear();
    for command in ["run", "check"] {
        shared.job(&[command, "--locked"], &shared.tag).failed(1, &["`--locked` forbids", "at job.toml:1:"]);
        shared.job(&[command, "--offline"], &shared.tag).failed(1, &["not locked yet, and `--offline` forbids"]);
        shared.job(&[command, "--offline"], &shared.by_digest).failed(1, &["not in the cache"]);
    }
    assert_eq!((shared.server.state().seen.len(), shared.has_lock()), (0, false));
}

#[test]
fn bytes_that_do_not_match_their_digest_are_refused() {
    let shared = Shared::new();
    let url = shared.serve("/words.wasm", shared.wasm());
    assert_eq!(shared.output(&[], &url), BY_WORDS);
    shared.forget_downloads();
    shared.server.state().files.values_mut().filter(|file| file[0] == 0).for_each(|file| file[99] ^= 1);
    shared.job(&["check"], &url).failed(1, &["the plugin does not match its digest", "`host update job.toml`"]);
    shared.job(&["check"], &shared.tag).failed(1, &["the plugin does not match its digest"]);
    shared.forget_downloads();
    shared.server.state().files.values_mut().for_each(|file| file.push(b' '));
    shared.job(&["check"], &shared.by_digest).failed(1, &["the manifest does not match its digest"]);
}

#[test]
fn a_damaged_cache_is_filled_again_and_a_damaged_lock_is_left_alone() {
    let shared = Shared::new();
    shared.output(&[], &shared.by_digest);
    for name in shared.directory.names("cache/downloads") {
        shared.directory.write(format!("cache/downloads/{name}"), "x");
    }
    assert_eq!(shared.output(&[], &shared.by_digest), BY_WORDS);
    let other = compute_digest(b"");
    let edited = shared.directory.read("job.lock").replace(&compute_digest(&shared.wasm()), &other);
    for (text, expected) in [(&*edited, "digests are not those of its manifest"), ("version = 2", "has version 2")] {
        shared.directory.write("job.lock", text);
        shared.job(&["run"], &shared.by_digest).failed(1, &[expected]);
        assert_eq!(shared.directory.read("job.lock"), text);
    }
}

#[test]
fn what_is_no_plugin_is_neither_pushed_nor_locked() {
    let shared = Shared::new();
    shared.server.state().seen.clear();
    shared.host(&["push", "./in.txt", &shared.tag]).failed(1, &["not a WebAssembly component"]);
    assert_eq!(shared.server.state().seen.len(), 0);
    shared.job(&["run"], &shared.serve("/login", "<html>")).failed(1, &["not a WebAssembly component"]);
    assert!(!shared.has_lock());
}

#[test]
fn another_wit_version_is_named_beside_ours() {
    let shared = Shared::new();
    let mut wasm = shared.wasm();
    for at in 0..wasm.len() {
        if wasm[at..].starts_with(b"@0.1.0") {
            wasm[at + 3] = b'9';
        }
    }
    shared.directory.write("future.wasm", &wasm);
    let expected = ["built for millrace:plugin@0.9.0, and this host has millrace:plugin@0.1.0"];
    shared.job(&["run"], "future.wasm").failed(2, &expected);
    shared.job(&["run"], &shared.serve("/future.wasm", wasm)).failed(1, &expected);
    shared.host(&["push", "future.wasm", &shared.tag]).failed(1, &expected);
}

#[test]
fn pull_saves_the_pushed_bytes_and_replaces_a_file_only_when_told() {
    let shared = Shared::new();
    assert_eq!(shared.host(&["pull", &shared.tag]).succeeded().stdout, "words.wasm\n");
    assert_eq!(shared.host(&["push", "words.wasm", &shared.tag]).succeeded().stdout.trim(), shared.by_digest);
    shared.directory.write("words.wasm", "mine");
    shared.host(&["pull", &shared.tag]).failed(1, &["words.wasm exists and is different"]);
    shared.host(&["pull", &shared.tag, "-o", "words.wasm"]).succeeded();
    assert_eq!(std::fs::read(shared.directory.path("words.wasm")).unwrap(), shared.wasm());
}

#[test]
fn oversized_and_endless_answers_are_refused() {
    let shared = Shared::new();
    shared.server.rule(|request| match request.path.as_str() {
        "/huge" => Some(Reply(200, "Content-Length: 268435457\r\n".into(), Vec::new())),
        "/short" => Some(Reply(200, "Content-Length: 9\r\n".into(), b"\0asm".into())),
        "/loop" => Some(Reply::pointing(302, "/loop")),
        "/v2/team/words/manifests/1" => Some(Reply::plain(200, vec![b' '; 5 << 20])),
        _ => None,
    });
    for (path, expected) in
        [("/huge", "limit of 268435456"), ("/short", "cannot read"), ("/loop", "more than 10 times")]
    {
        shared.host(&["pull", &shared.serve(path, "")]).failed(1, &[expected]);
    }
    shared.host(&["pull", &shared.tag]).failed(1, &["over the limit of 4194304 bytes"]);
}

#[test]
fn ctrl_c_stops_a_download() {
    use std::os::unix::process::ExitStatusExt;
    let (shared, silent) = (Shared::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let define = format!("mapper=http://{}/a.wasm", silent.local_addr().unwrap());
    let mut run = shared.command(&["run", "job.toml", "-D", &define]).stderr(Stdio::null()).spawn().unwrap();
    let _waiting = silent.accept().unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap();
    assert_eq!((run.wait().unwrap().signal(), shared.has_lock()), (Some(2), false));
}
