//! The `.wasm` that a project builds to.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The file that a project of this name builds to. It is spelled as Cargo spells it, in every language.
pub fn wasm_name(project: &str) -> String {
    project.replace('-', "_") + ".wasm"
}

/// Copies a built component into its project's directory.
pub fn install_component(wasm: &Path, directory: &Path) -> Result<PathBuf> {
    let placed = directory.join(wasm.file_name().unwrap_or_default());
    // In one step, since a job may be reading the old one.
    let written = millrace_system::write_atomically(&placed, &std::fs::read(wasm)?);
    written.with_context(|| format!("cannot write {}", placed.display()))?;
    Ok(placed)
}
