//! Where Docker's credentials go, and where they do not.

use super::server::{Reply, Server};
use super::{BY_WORDS, Shared};
use millrace_tests::CommandOutput;
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

/// `user:secret`
const ENCODED: &str = "dXNlcjpzZWNyZXQ=";

impl Shared {
    fn configure(&self, config: Value) {
        self.directory.write("docker/config.json", format!("\u{feff}{config:#}\n").replace('\n', "\r\n"));
    }

    fn log_in(&self) {
        self.configure(json!({ "auths": { &self.server.address: { "auth": ENCODED } } }));
    }

    /// Makes the registry want the password, and then answer as `rule` says.
    fn require_password(&self, rule: impl Fn(&str, &str) -> Option<Reply> + Send + 'static) {
        self.server.rule(move |request| match request.authorization.ends_with(ENCODED) {
            true => rule(&request.method, &request.path),
            false => Some(Reply::challenge("Basic realm=\"test\"")),
        });
    }

    /// Makes the registry want a token, which the returned server gives for the password or a refresh token.
    fn require_token(&self, name: fn(&Server) -> String) -> Server {
        let service = Server::start();
        service.rule(|request| {
            let refreshes =
                String::from_utf8_lossy(&request.body).contains("grant_type=refresh_token&refresh_token=again");
            let known = refreshes || request.authorization.ends_with(ENCODED);
            Some(Reply::plain(200, json!({ "access_token": if known { "good" } else { "guest" } }).to_string()))
        });
        let challenge = format!("Bearer realm=\"http://{}/token\",service=\"test\"", name(&service));
        self.server.rule(move |request| (request.authorization != "Bearer good").then(|| Reply::challenge(&challenge)));
        service
    }
}

#[track_caller]
fn assert_fails_without_secret(ran: CommandOutput, status: i32, expected: &str) {
    let said = ran.failed(status, &[expected]).stderr;
    assert!(!said.contains("secret") && !said.contains(ENCODED), "{said}");
}

fn authorizations(server: &Server) -> Vec<String> {
    server.state().seen.iter().map(|request| request.authorization.clone()).collect()
}

#[test]
fn a_stored_password_is_used_once_the_registry_asks() {
    let shared = Shared::new();
    shared.require_password(|_, _| None);
    shared.job(&["run"], &shared.tag).failed(1, &[&format!("`docker login {}`", shared.server.address)]);
    shared.log_in();
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);
    shared.host(&["push", "swap", &shared.tag]).succeeded();
}

#[test]
fn a_password_or_refresh_token_is_traded_for_a_token() {
    let shared = Shared::new();
    let service = shared.require_token(|service| service.address.clone());
    shared.log_in();
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);
    assert_eq!(service.state().seen[0].path, "/token?scope=repository%3Ateam%2Fwords%3Apull&service=test");
    shared.configure(json!({ "auths": { &shared.server.address: { "identitytoken": "again" } } }));
    shared.host(&["push", "swap", &shared.tag]).succeeded();
}

#[test]
fn a_token_service_on_another_host_gets_the_login_only_when_named() {
    let shared = Shared::new();
    let service = shared.require_token(Server::alias);
    shared.log_in();
    let pair = format!("{}=localhost", shared.server.address);
    assert_fails_without_secret(shared.host(&["pull", &shared.tag]), 1, &format!("MILLRACE_TOKEN_HOSTS={pair}"));
    assert_eq!(authorizations(&service), [""]);
    CommandOutput::from(shared.command(&["pull", &shared.tag]).env("MILLRACE_TOKEN_HOSTS", pair).output().unwrap())
        .succeeded();
}

#[test]
fn a_server_that_the_registry_points_to_gets_no_login() {
    let (shared, storage) = (Shared::new(), Server::start());
    storage.state().files = shared.server.state().files.clone();
    let address = storage.address.clone();
    shared.require_password(move |method, path| match method {
        "GET" if path.contains("/blobs/") => Some(Reply::pointing(307, &format!("http://{address}{path}"))),
        "POST" => Some(Reply::pointing(202, &format!("http://{address}/upload?signature=secret"))),
        _ => None,
    });
    shared.log_in();
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);
    shared.forget_downloads();
    let challenge = format!("Bearer realm=\"http://{}/token\"", storage.address);
    storage.rule(move |_| Some(Reply::challenge(&challenge)));
    assert_fails_without_secret(shared.host(&["pull", &shared.tag]), 1, "401 Unauthorized");
    assert_fails_without_secret(shared.host(&["push", "swap", &shared.tag]), 1, "401 Unauthorized");
    assert_eq!(authorizations(&storage), ["", "", ""]);
}

#[test]
fn a_credential_helper_is_run_by_pull_and_never_by_run() {
    let shared = Shared::new();
    let script =
        "#!/bin/sh\nread -r server\necho $1 $server >asked\necho '{\"Username\":\"user\",\"Secret\":\"secret\"}'";
    shared.directory.write("helper", script);
    std::fs::create_dir(shared.directory.path("bin")).unwrap();
    // A copy made by another process is open for writing in none of this one's children.
    let helper = shared.directory.path("bin/docker-credential-test");
    std::process::Command::new("cp").arg(shared.directory.path("helper")).arg(&helper).status().unwrap();
    std::fs::set_permissions(helper, PermissionsExt::from_mode(0o755)).unwrap();
    shared.require_password(|_, _| None);
    shared.configure(json!({ "credsStore": "absent", "credHelpers": { &shared.server.address: "test" } }));

    for command in ["run", "check"] {
        shared.job(&[command], &shared.tag).failed(1, &["`docker-credential-test`", "use `host pull`"]);
    }
    assert!(!shared.directory.path("asked").exists());
    shared.job(&["pull"], &shared.tag).succeeded();
    assert_eq!(shared.directory.read("asked"), format!("get {}\n", shared.server.address));
    assert_eq!(shared.output(&[], &shared.tag), BY_WORDS);

    shared.configure(json!({ "credsStore": "absent" }));
    shared.job(&["update"], &shared.tag).failed(1, &["the credential helper `docker-credential-absent` failed"]);
}

#[test]
fn no_message_or_lock_file_holds_a_secret() {
    let shared = Shared::new();
    let signed = shared.serve("/words.wasm?signature=secret", shared.wasm());
    assert!(!shared.job(&["check"], &signed).succeeded().stdout.contains("secret"));
    assert!(!shared.job(&["run"], &signed).succeeded().stderr.contains("secret"));
    assert!(!shared.directory.read("job.lock").contains("secret"));

    shared.require_password(|_, _| Some(Reply::plain(403, format!("user:secret is {ENCODED}"))));
    shared.log_in();
    assert_fails_without_secret(shared.host(&["pull", &shared.tag]), 1, "the stored login was refused");
    shared.directory.write("docker/config.json", "{\"auths\": secret");
    assert_fails_without_secret(shared.host(&["pull", &shared.tag]), 1, "config.json: expected value at line 1");

    for (name, status, expected) in
        [(shared.tag.replace("//", "//user:secret@"), 2, "cannot hold a user"), (signed + "2", 1, "401 Unauthorized")]
    {
        shared.directory.write("job.toml", super::JOB.replace("${mapper}", &name));
        assert_fails_without_secret(shared.host(&["check", "job.toml"]), status, expected);
    }
}
