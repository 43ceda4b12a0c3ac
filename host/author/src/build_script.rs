//! Wraps a Python or JavaScript project, with its interpreter, in a component.
//!
//! The author's module knows nothing of the WIT, so that tests can import it. An entry module that is
//! written for each build joins it to the SDK's bindings.

use super::artifact::{install_component, wasm_name};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};
use toml::de::DeTable;

pub const INSTALL_PYTHON: &str = "python3 -m venv .venv && .venv/bin/pip install componentize-py==0.26.0";
pub const INSTALL_JS: &str = "npm install";

pub fn python(directory: &Path) -> Result<PathBuf> {
    let manifest = Manifest::read(&directory.join("pyproject.toml"), "tool.millrace.role", |text| {
        let table = DeTable::parse(text)?.into_inner();
        let text_at = |path: &[&str]| {
            let first = table.get(path[0])?.get_ref();
            path[1..].iter().try_fold(first, |value, key| Some(value.get(key)?.get_ref()))?.as_str().map(String::from)
        };
        let [name, version, about] = ["name", "version", "description"].map(|key| text_at(&["project", key]));
        Ok([name, version, about, text_at(&["tool", "millrace", "role"])])
    })?;
    let Manifest { role, about, .. } = &manifest;
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let class = if role == "mapper" { "Mapper" } else { "Reducer" };
    let entry =
        format!("import plugin\nfrom millrace.guest import {class}, Plugin, load\nload(plugin, {role:?}, *{about})\n");
    fs::write(scratch.path().join("millrace_entry.py"), entry)?;

    let mut tool = find(directory, ".venv/bin", "componentize-py")?;
    if let Some(venv) = Path::new(tool.get_program()).ancestors().nth(2).map(PathBuf::from) {
        // The packages installed there can then be imported.
        tool.env("VIRTUAL_ENV", venv);
    }
    tool.args(["--quiet", "--wit-path", "sdk/wit", "--world", &format!("{role}-plugin")]);
    tool.args(["componentize", "millrace_entry", "-p", "sdk", "-p", ".", "-p"]).arg(scratch.path());
    // The SDK that version 0.1.0 copied into projects imports `wit_world`, which componentize-py 0.26 renamed.
    let sdk_source = fs::read_to_string(directory.join("sdk/millrace/guest/options.py")).unwrap_or_default();
    let install =
        if sdk_source.contains("wit_world") { &INSTALL_PYTHON.replace("0.26.0", "0.25.1") } else { INSTALL_PYTHON };
    manifest.componentize(tool, install, directory, scratch.path())
}

pub fn js(directory: &Path) -> Result<PathBuf> {
    let manifest = Manifest::read(&directory.join("package.json"), "millrace.role", |text| {
        let package: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let keys = ["/name", "/version", "/description", "/millrace/role"];
        Ok(keys.map(|key| package.pointer(key)?.as_str().map(String::from)))
    })?;
    let Manifest { role, about, .. } = &manifest;
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    // A module can import only from its own directory and those below it.
    let entry = tempfile::Builder::new().prefix(".entry").suffix(".js").tempfile_in(directory);
    let mut entry = entry.with_context(|| format!("cannot write in {}", directory.display()))?;
    writeln!(entry, "import * as own from './plugin.js';\nimport {{ load }} from './sdk/guest/{role}.js';")?;
    writeln!(entry, "export const {{ plugin, {role} }} = load(own.default, ...{about});")?;

    let mut tool = find(directory, "node_modules/.bin", "componentize-js")?;
    tool.args(entry.path().file_name()).args(["--wit", "sdk/wit", "--world-name", &format!("{role}-plugin")]);
    // The host offers no HTTP, and refuses a component that imports it.
    tool.args(["--disable", "http", "fetch-event"]);
    manifest.componentize(tool, INSTALL_JS, directory, scratch.path())
}

/// What a project says of itself.
struct Manifest {
    wasm: String,
    role: String,
    /// Its name, version and description, as a list that both languages read.
    about: Value,
}

impl Manifest {
    /// `parse` gives the name, version, description and role.
    fn read(path: &Path, role_key: &str, parse: impl Fn(&str) -> Result<[Option<String>; 4]>) -> Result<Self> {
        let parsed = fs::read_to_string(path).map_err(Into::into).and_then(|text| parse(&text));
        let shown = path.display();
        let [name, version, about, role] =
            parsed.with_context(|| format!("cannot read {shown}"))?.map(Option::unwrap_or_default);
        ensure!(role == "mapper" || role == "reducer", "{shown} must set `{role_key}` to \"mapper\" or \"reducer\"");
        // An npm name may start with a scope.
        let file = Path::new(&name).file_name().with_context(|| format!("{shown} must give the project a `name`"))?;
        Ok(Self { wasm: wasm_name(&file.to_string_lossy()), role, about: json!([name, version, about]) })
    }

    fn componentize(&self, mut tool: Command, install: &str, directory: &Path, scratch: &Path) -> Result<PathBuf> {
        let (wasm, shown) = (scratch.join(&self.wasm), directory.display());
        ensure!(
            directory.join("sdk/wit").is_dir(),
            "{shown} has no `sdk`; copy one from a project that `host new` makes"
        );
        let status = tool.current_dir(directory).arg("-o").arg(&wasm).stdout(io::stderr()).status();
        let program = Path::new(tool.get_program()).display();
        match status {
            Err(reason) if reason.kind() == ErrorKind::NotFound => {
                bail!("{program} is not installed; in the project's directory, run: {install}")
            }
            Err(reason) => bail!("cannot run {program}: {reason}"),
            Ok(status) => ensure!(status.success(), "the plugin in {shown} did not compile"),
        }
        install_component(&wasm, directory)
    }
}

/// The project's own copy of a tool, or else the one on the PATH.
fn find(directory: &Path, local: &str, tool: &str) -> Result<Command> {
    let own = std::path::absolute(directory)?.join(local).join(tool);
    Ok(Command::new(if own.exists() { own } else { tool.into() }))
}
