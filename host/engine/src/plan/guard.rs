//! Refuses an output that would cost the user anything but an old output.

use super::model::Plan;
use crate::input::{Glob, is_hidden};
use crate::output::{Destination, OutputGuard, check_output_file, choose_columns, resolve};
use anyhow::{Result, bail};
use millrace_stores::{FileKind, get_metadata, is_url};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

impl Plan {
    /// What decides whether its commit may replace an existing output. None unless it writes a directory.
    pub fn get_output_guard(&self) -> Option<OutputGuard> {
        let Destination::Directory(directory) = &self.destination else { return None };
        let patterns = self.outputs.iter().map(|output| output.get_name_pattern()).collect();
        Some(OutputGuard { directory: directory.clone(), patterns })
    }
}

/// Checks the destination of `last`, the plan that runs after `steps`.
pub fn check_destination(last: &Plan, steps: &[Plan]) -> Result<()> {
    if let Destination::Table(table) = &last.destination {
        return choose_columns(table, &last.job, &last.emitted_types()).map(drop);
    }
    let (Destination::Directory(output) | Destination::File(output)) = &last.destination else { return Ok(()) };
    let guard = last.get_output_guard();
    let check = || {
        let real_path = resolve(&output.path)?;
        let existing_kind = get_metadata(&output.path)?.map(|found| found.kind);
        let typical_file = match guard {
            Some(_) => real_path.join(OsStr::from_bytes(&last.outputs[0].typical_name())),
            None => real_path.clone(),
        };
        for plan in steps.iter().chain([last]) {
            let enclosed = existing_kind.map(|kind| find_enclosed_file(plan, &real_path, kind)).transpose()?.flatten();
            if let Some(reason) = enclosed.or(find_reading_input(plan, &typical_file)?) {
                bail!("the output {} {reason}; choose another", output.display_path.display());
            }
        }
        match &guard {
            None => check_output_file(output).map(drop),
            // What is there says little until another run's commit has ended.
            Some(_) if is_url(&output.path) && millrace_stores::Stage::is_committing(&output.path)? => Ok(()),
            Some(guard) => guard.check_before_run(),
        }
    };
    check().map_err(|reason| last.job.output.path.location.failure(reason))
}

/// Describes a file that `plan` needs and that is at or below `output`, which exists and is of `output_kind`.
fn find_enclosed_file(plan: &Plan, output: &Path, output_kind: FileKind) -> Result<Option<String>> {
    let plugin_files = plan
        .plugins
        .iter()
        .flat_map(|plugin| plugin.component.path.iter().chain(plugin.files.iter().map(|lookup| &lookup.path)));
    let mut needed: Vec<(&str, &Path)> =
        plugin_files.map(|path| ("the plugin or lookup file", path.as_path())).collect();
    needed.push(("the job file", &plan.job.path));
    needed.extend(plan.env.limits.temp_dir.as_deref().map(|path| ("the temporary directory", path)));
    let entries = plan.inputs.iter().flat_map(|input| &input.entries);
    needed.extend(entries.filter(|entry| entry.files.is_empty()).map(|entry| ("the input", entry.path.as_path())));
    // A file is where its directory is, unless it is a link.
    let mut last_directory = None;
    let files = plan.files().filter(|file| {
        last_directory.replace(file.path.parent()) != Some(file.path.parent())
            || file.is_link
            || output_kind == FileKind::File
    });
    needed.extend(files.map(|file| ("the input", file.path.as_path())));
    for (noun, path) in needed.into_iter().filter(|(_, path)| !path.is_empty()) {
        if resolve(path)?.starts_with(output) || resolve(path.parent().unwrap_or(path))?.starts_with(output) {
            return Ok(Some(format!("is or holds {noun} {}", path.display())));
        }
    }
    Ok(None)
}

/// Describes an input of `plan` that would read `file` in the next run.
fn find_reading_input(plan: &Plan, file: &Path) -> Result<Option<String>> {
    for (input, table) in plan.inputs.iter().zip(&plan.job.inputs) {
        for glob in &input.globs {
            if would_read(glob, &plan.job.directory, file, table.hidden_files)? {
                return Ok(Some(format!("lies where the input `{}` would read it", table.paths[0].value)));
            }
        }
    }
    Ok(None)
}

/// Whether a glob matches a file, or a directory that the file lies below and is not hidden in.
fn would_read(glob: &Glob, directory: &Path, file: &Path, reads_hidden: bool) -> Result<bool> {
    let fixed: Vec<_> = glob.parts.iter().map_while(|part| part.literal()).collect();
    let start = glob.start(directory).join(fixed.iter().collect::<PathBuf>());
    let Ok(below) = file.strip_prefix(resolve(&start)?) else { return Ok(false) };
    let (names, parts): (Vec<_>, _) = (below.iter().map(OsStr::as_bytes).collect(), &glob.parts[fixed.len()..]);
    let matched = parts.len() <= names.len() && parts.iter().zip(&names).all(|(part, name)| part.matches(name));
    Ok(matched && (reads_hidden || !names.iter().any(|name| is_hidden(name))))
}
