//! `host new`.

use crate::console;
use anyhow::Result;
use millrace_author::{Language, Project};
use millrace_job::Role;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct New {
    /// What the plugin does in a job
    role: Role,
    /// The directory to make, whose last part names the plugin
    #[arg(value_name = "NAME")]
    directory: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
}

impl New {
    pub fn run(self) -> Result<()> {
        let project = Project::new(self.role, self.lang, &self.directory).unwrap_or_else(|reason| {
            clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{reason}\n")).exit()
        });
        project.create()?;
        console::print_message(&format!(
            "made {} in {}; in that directory, run:",
            self.role.with_article(),
            self.directory.display()
        ));
        self.lang.first_commands().iter().for_each(|command| console::print_message(&format!("  {command}")));
        Ok(())
    }
}
