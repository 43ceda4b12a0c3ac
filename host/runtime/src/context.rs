//! What a job grants a plugin, which all of its instances share.

use crate::bindings::OptionValue;
use crate::env::Env;
use crate::log::Log;
use millrace_job::{PluginSpec, Role, SourceLocation, Spanned};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// A plugin's role, options and lookup files.
pub struct PluginContext {
    /// What it does in the job.
    pub role: Role,
    /// Its role and name, for messages. There are few, and the profile keeps them until the process ends.
    pub label: &'static str,
    /// Where the job names it.
    pub location: SourceLocation,
    /// The run that it is part of.
    pub env: Arc<Env>,
    /// Takes what it prints.
    pub log: Log,
    /// The options that the job sets, checked against its description.
    pub settings: Vec<(String, OptionValue)>,
    /// The files that it may read.
    pub files: Vec<LookupFile>,
    /// Set once it has called `seed`, which makes its output depend on every input file.
    pub asked_for_seed: OnceLock<()>,
    /// Each option's name, located at its value.
    option_locations: Vec<Spanned<String>>,
}

/// A file that the job grants under `files`.
pub struct LookupFile {
    /// Its key in `files`.
    pub name: String,
    /// Its path or URL.
    pub path: PathBuf,
    /// For a file on a server: its version, and a local copy that all instances read.
    pub download: Option<(Box<str>, File)>,
}

impl LookupFile {
    /// Where its bytes are on this machine.
    pub fn get_local_path(&self) -> PathBuf {
        match &self.download {
            Some((_, copy)) => format!("/proc/self/fd/{}", copy.as_raw_fd()).into(),
            None => self.path.clone(),
        }
    }
}

impl PluginContext {
    /// With no settings and no files yet.
    pub(crate) fn new(spec: &PluginSpec, role: Role, label: &'static str, env: &Arc<Env>) -> Self {
        Self {
            role,
            label,
            location: spec.name.location.clone(),
            env: env.clone(),
            log: Log::new(label.into(), env.print_message.clone()),
            settings: Vec::new(),
            files: Vec::new(),
            asked_for_seed: OnceLock::new(),
            option_locations: spec
                .options
                .iter()
                .map(|(name, value)| value.location.holding(name.value.clone()))
                .collect(),
        }
    }

    /// The usage error for a `reason` that starts with ``option `NAME`: ``, with its caret under that option's value.
    pub(crate) fn locate_option_error(&self, reason: &str) -> Option<anyhow::Error> {
        let (name, _) = reason.strip_prefix("option `")?.split_once("`: ")?;
        let option = self.option_locations.iter().find(|option| option.value == name)?;
        Some(option.location.usage_error(format_args!("{} refused its {reason}", self.label)))
    }

    /// The usage error for a refusal: at the option that `reason` names, or else at the plugin, after `summary`.
    pub(crate) fn explain_refusal(&self, summary: &str, reason: &str) -> anyhow::Error {
        let at_plugin = || self.location.usage_error(format_args!("{} {summary}: {reason}", self.label));
        self.locate_option_error(reason).unwrap_or_else(at_plugin)
    }
}
