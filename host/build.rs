//! Compiles the stock plugins in `plugins/`, and lists them for `src/main.rs` to embed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TARGET: &str = "wasm32-wasip2";
/// Each role's directory in `plugins/`. A plugin's own directory has its name in job files.
const ROLES: [(&str, &str); 4] =
    [("input", "InputFormat"), ("mapper", "Mapper"), ("reducer", "Reducer"), ("output", "OutputFormat")];
/// The packages in `plugins/internal/`, and the constants that name them.
const INTERNAL: [(&str, &str); 2] = [("handover", "HANDOVER"), ("copy-rows", "COPY_ROWS")];

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("the host has no workspace")?;
    for watched in ["plugins", "guest-sdk/rust", "guest-sdk/macros", "guest-sdk/records", "wit"] {
        println!("cargo::rerun-if-changed={}", root.join(watched).display());
    }
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if !Path::new(String::from_utf8(libraries.stdout)?.trim()).exists() {
        println!("cargo::error=the stock plugins need Rust's WebAssembly target; run: rustup target add {TARGET}");
        exit(0);
    }

    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    let target_directory = get_plugin_target_directory(&output_directory);
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--profile", "plugin", "--target", TARGET, "--target-dir"]);
    cargo.arg(&target_directory).env("CARGO_BUILD_BUILD_DIR", &target_directory);
    for inherited in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(inherited);
    }

    let mut table = String::from("&[\n");
    let mut add_plugin = |package: &str, directory: &Path, role: &str, name: &str| -> Result<()> {
        cargo.args(["--package", package]);
        let wasm = target_directory.join(TARGET).join("plugin").join(package.replace('-', "_") + ".wasm");
        let manifest = fs::read_to_string(directory.join("Cargo.toml"))?;
        let description = manifest.lines().find_map(|line| line.strip_prefix("description = "));
        let description = description.ok_or_else(|| format!("the stock plugin {package} has no description"))?;
        let fields = format!("role: {role}, name: {name}, description: {description}");
        Ok(writeln!(table, "StockPlugin {{ {fields}, wasm: include_bytes!({wasm:?}) }},")?)
    };
    for (group, role) in ROLES {
        let directory = root.join("plugins").join(group);
        let mut names: Vec<_> = fs::read_dir(&directory)?.flatten().map(|entry| entry.file_name()).collect();
        names.sort();
        for name in names.iter().filter_map(|name| name.to_str()) {
            let role = format!("Some(Role::{role})");
            add_plugin(&format!("{group}-{name}"), &directory.join(name), &role, &format!("{name:?}"))?;
        }
    }
    for (package, constant) in INTERNAL {
        add_plugin(package, &root.join("plugins/internal").join(package), "None", constant)?;
    }
    if !cargo.status()?.success() {
        return Err("the stock plugins did not compile".into());
    }
    Ok(fs::write(output_directory.join("stock.rs"), table + "]")?)
}

/// `plugins` beside the profiles' directories, so that debug, release and clippy builds share one copy. Cargo does
/// not promise the depth of `output_directory`, but it tags the root of each build directory as a cache.
fn get_plugin_target_directory(output_directory: &Path) -> PathBuf {
    let is_root =
        |directory: &&Path| ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|name| directory.join(name).exists());
    output_directory.ancestors().find(is_root).unwrap_or(output_directory).join("plugins")
}
