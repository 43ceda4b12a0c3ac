//! Compiles a Rust project with Cargo.

use super::artifact::install_component;
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const TARGET: &str = "wasm32-wasip2";
/// As for the stock plugins: SIMD, and no jump tables, which mispredict badly once compiled again. The linker pads
/// every index to five bytes unless told not to, which is 6% of a small plugin that people download.
const RUSTFLAGS: [&str; 6] =
    ["-C", "target-feature=+simd128", "-C", "jump-tables=no", "-C", "link-arg=--compress-relocations"];
/// One optimised unit, with function names kept for backtraces and profiles.
const CARGO_CONFIG: [&str; 5] = [
    "profile.plugin.inherits='release'",
    "profile.plugin.lto=true",
    "profile.plugin.codegen-units=1",
    "profile.plugin.panic='abort'",
    "profile.plugin.strip='debuginfo'",
];

pub fn build(directory: &Path) -> Result<PathBuf> {
    let manifest = directory.join("Cargo.toml").canonicalize()?;
    let libraries =
        Command::new("rustc").current_dir(directory).args(["--print", "target-libdir", "--target", TARGET]).output();
    let libraries = libraries.context("cannot run rustc; install Rust from https://rustup.rs")?.stdout;
    ensure!(
        Path::new(String::from_utf8_lossy(&libraries).trim()).exists(),
        "Rust's WebAssembly target is missing; run: rustup target add {TARGET}"
    );

    let mut cargo = Command::new("cargo");
    cargo.current_dir(directory).args(["build", "--lib", "--profile", "plugin", "--target", TARGET]);
    cargo
        .args(CARGO_CONFIG.iter().flat_map(|setting| ["--config", setting]))
        .arg("--message-format=json-render-diagnostics");
    add_rustflags(&mut cargo);
    let built =
        cargo.stderr(Stdio::inherit()).output().context("cannot run cargo; install Rust from https://rustup.rs")?;
    ensure!(built.status.success(), "the plugin in {} did not compile", directory.display());

    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>().flatten();
    let own =
        messages.filter(|message| message["manifest_path"].as_str().is_some_and(|path| manifest == Path::new(path)));
    let mut files = own.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let wasm = files.find_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from));
    let wasm = wasm.context("the crate made no component; its [lib] needs `crate-type = [\"cdylib\"]`")?;
    install_component(&wasm, directory)
}

/// Cargo takes flags from the environment in place of those in its configuration, so ours go wherever
/// it will look.
fn add_rustflags(cargo: &mut Command) {
    let encoded = env::var("CARGO_ENCODED_RUSTFLAGS");
    let inherited = encoded.or_else(|_| env::var("RUSTFLAGS").map(|flags| flags.replace(' ', "\x1f")));
    match inherited {
        Ok(flags) => {
            let flags: Vec<_> = flags.split('\x1f').filter(|flag| !flag.is_empty()).chain(RUSTFLAGS).collect();
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        }
        Err(_) => cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={RUSTFLAGS:?}")),
    };
}
