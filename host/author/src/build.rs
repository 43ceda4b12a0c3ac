//! Compiles a plugin project to a component.

use super::{build_rust, build_script};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};

/// Returns the `.wasm`, which it puts in the project's directory under the project's name.
pub fn build(directory: &Path) -> Result<PathBuf> {
    ensure!(directory.is_dir(), "{} is not a directory; `host new` makes a plugin project", directory.display());
    let has = |name| directory.join(name).is_file();
    if has("Cargo.toml") {
        build_rust::build(directory)
    } else if has("plugin.py") {
        build_script::python(directory)
    } else if has("plugin.js") {
        build_script::js(directory)
    } else {
        bail!("{} has no Cargo.toml, plugin.py or plugin.js; `host new` makes a plugin project", directory.display())
    }
}
