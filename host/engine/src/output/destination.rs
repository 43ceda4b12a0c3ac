//! Where a job's output goes.

use super::paths::resolve_parent;
use super::table::find_table;
use anyhow::Result;
use millrace_job::{Job, Overwrite, STANDARD};
use millrace_postgres::Table;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub enum Destination {
    Directory(OutputDirectory),
    /// All parts, in one local file.
    File(OutputDirectory),
    Table(Arc<Table>),
    /// To the next jobs of a pipeline.
    Step(Option<Preview>),
    /// All parts, one after another.
    Stdout(Option<Preview>),
}

/// An output directory or file, resolved once: the guards and the commit all use `path`.
#[derive(Clone)]
pub struct OutputDirectory {
    /// As the job spells it, for messages.
    pub display_path: PathBuf,
    /// A normalised URL, or an absolute path in which only the last component can be a symlink.
    pub path: PathBuf,
    pub overwrite: Overwrite,
}

/// A run that prints the start of its result and writes nothing.
#[derive(Clone, Copy)]
pub struct Preview {
    pub max_records: u64,
    /// Whether it reads only the start of each input, so that its totals and joins are not the job's.
    pub is_sampled: bool,
}

impl OutputDirectory {
    pub fn new(display_path: PathBuf, overwrite: Overwrite) -> Result<Self> {
        Ok(Self { path: resolve_parent(&display_path)?, display_path, overwrite })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(output) | Self::File(output) => output.display_path.display().fmt(f),
            Self::Table(table) => table.fmt(f),
            Self::Step(_) => f.write_str("the next job"),
            Self::Stdout(_) => f.write_str("standard output"),
        }
    }
}

impl Destination {
    /// The one that `job` names. For a database, it looks the table up and completes the job's format.
    pub fn from_job(job: &mut Job) -> Result<Self> {
        let written = &job.output.path;
        let is_stream = job.output.table.is_some() || written.value == STANDARD;
        if let Some((name, _)) = job.named_outputs.first().filter(|_| is_stream || job.output.is_single_file) {
            return Err(name
                .location
                .usage_error("further outputs go in the main one's directory, and it is not a directory"));
        }
        if !is_stream {
            let path = millrace_job::locate(written, &job.directory)?;
            let path = if millrace_stores::is_url(&path) { path } else { path.components().collect() };
            let output = OutputDirectory::new(path, job.output.overwrite.value);
            let variant = if job.output.is_single_file { Self::File } else { Self::Directory };
            return output.map(variant).map_err(|reason| written.location.failure(reason));
        }
        Ok(match job.output.table.clone() {
            Some(named) => Self::Table(Arc::new(find_table(job, &named)?)),
            None => Self::Stdout(None),
        })
    }

    pub fn get_preview(&self) -> Option<Preview> {
        if let Self::Step(preview) | Self::Stdout(preview) = self { *preview } else { None }
    }

    /// The number of records after which the job stops, if there is one.
    pub fn get_record_limit(&self) -> Option<u64> {
        if let Self::Stdout(Some(preview)) = self { Some(preview.max_records) } else { None }
    }

    pub fn is_sampled(&self) -> bool {
        self.get_preview().is_some_and(|preview| preview.is_sampled)
    }
}
