//! libpq's connection service file, whose sections are named sets of parameters.

use crate::parameters::find_parameter;
use anyhow::{Context, Result, anyhow, bail};
use ini::{Ini, ParseOption};
use std::path::PathBuf;

/// The parameters of the service `name`, from the first of `paths` that has it.
pub fn load_service(name: &str, paths: &[PathBuf]) -> Result<Vec<(&'static str, String)>> {
    for path in paths.iter().filter(|path| path.exists()) {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let options = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        // The parser's message may quote a password.
        let file = Ini::load_from_str_opt(&encoding_rs::UTF_8.decode(&bytes).0, options)
            .map_err(|error| anyhow!("line {} of {} is not valid", error.line, path.display()))?;
        if let Some(section) = file.section(Some(name)) {
            let source = format!("the service `{name}` in {}", path.display());
            return section.iter().map(|(key, value)| Ok((find_parameter(key, &source)?, value.into()))).collect();
        }
    }
    let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    bail!("the service `{name}` (PGSERVICE) is not defined in {}", paths.join(" or "))
}
