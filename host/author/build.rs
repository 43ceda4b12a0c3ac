//! Gathers the SDKs' sources into the tables of `src/sdk_files.rs`.

use std::path::{Path, PathBuf};
use std::{env, fs};
use toml::{Table, Value};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Files = Vec<(PathBuf, String)>;

/// They keep their places, since they name each other and `wit` by relative paths.
const CRATES: [&str; 3] = ["guest-sdk/rust", "guest-sdk/macros", "guest-sdk/records"];

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    env::set_current_dir("../..")?;
    let workspace: Table = fs::read_to_string("Cargo.toml")?.parse()?;
    watch("Cargo.toml".as_ref());

    let mut rust = Files::new();
    for directory in CRATES.map(Path::new) {
        let manifest = directory.join("Cargo.toml");
        rust.push((manifest.clone(), standalone(&manifest, &workspace["workspace"]["package"])?));
        rust.extend(sources(&directory.join("src"), &directory.join("src"), "rs")?);
    }
    let mut common = sources("wit".as_ref(), "wit".as_ref(), "wit")?;
    common.push(("LICENSE".into(), read("LICENSE".as_ref())?));
    let python = sources("guest-sdk/python/millrace".as_ref(), "millrace".as_ref(), "py")?;
    let js = sources("guest-sdk/js/src".as_ref(), "".as_ref(), "js")?;
    for (name, files) in [("common.rs", common), ("rust.rs", rust), ("python.rs", python), ("js.rs", js)] {
        fs::write(out.join(name), format!("&{files:?}"))?;
    }
    Ok(fs::write(out.join("Cargo.lock"), lock_file()?)?)
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed=../../{}", path.display());
}

fn read(path: &Path) -> Result<String> {
    watch(path);
    Ok(fs::read_to_string(path).map_err(|reason| format!("cannot read {}: {reason}", path.display()))?)
}

/// The files below `directory` that have this extension, named as if that were `renamed`.
fn sources(directory: &Path, renamed: &Path, extension: &str) -> Result<Files> {
    watch(directory);
    let mut names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    names.sort();
    let mut files = Files::new();
    for (from, to) in names.iter().map(|name| (directory.join(name), renamed.join(name))) {
        if from.is_dir() {
            files.extend(sources(&from, &to, extension)?);
        } else if from.extension().is_some_and(|found| found == extension) {
            files.push((to, read(&from)?));
        }
    }
    Ok(files)
}

/// A manifest with what it inherits written out, and without what only this repository needs.
fn standalone(path: &Path, inherited: &Value) -> Result<String> {
    let mut manifest: Table = read(path)?.parse()?;
    manifest.retain(|key, _| !["lints", "dev-dependencies"].contains(&key));
    for (key, value) in manifest["package"].as_table_mut().into_iter().flatten() {
        if value.get("workspace").is_some() {
            *value = inherited[key].clone();
        }
    }
    let text = manifest.to_string();
    if text.contains("workspace = true") {
        return Err(
            format!("{} is copied out of the workspace, so it cannot inherit dependencies", path.display()).into()
        );
    }
    Ok(text)
}

/// The workspace's lock file, cut down to what `millrace` depends on.
fn lock_file() -> Result<String> {
    let mut lock: Table = read("Cargo.lock".as_ref())?.parse()?;
    let packages = lock["package"].as_array_mut().ok_or("Cargo.lock has no packages")?;
    let (mut pending, mut kept) = (vec!["millrace"], Vec::new());
    while let Some(wanted) = pending.pop() {
        // A name, and a version too if the file has several.
        let is_wanted = |package: &&Value| {
            wanted.split(' ').zip(["name", "version"]).all(|(part, key)| package[key].as_str() == Some(part))
        };
        if let Some(package) = packages.iter().find(is_wanted).filter(|package| !kept.contains(*package)) {
            let dependencies = package.get("dependencies").and_then(Value::as_array);
            pending.extend(dependencies.into_iter().flatten().filter_map(Value::as_str));
            kept.push(package.clone());
        }
    }
    *packages = kept;
    Ok(lock.to_string())
}
