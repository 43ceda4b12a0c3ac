//! What a job's files are written to.

use anyhow::Result;
use millrace_system::Appender;
use millrace_system::excerpt;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub trait Target: Sync {
    /// Starts the file that has this path in the output.
    fn create(&self, name: &[u8]) -> Result<Box<dyn Written>>;

    /// That file as the user will know it.
    fn shown(&self, name: &[u8]) -> String;

    /// Whether all tasks' records go to one file, whatever they would name it.
    fn is_one_file(&self) -> bool {
        false
    }
}

/// A file being written. Nothing is certain to be in it until `finish`.
pub trait Written: Write + Send {
    fn finish(self: Box<Self>) -> io::Result<()>;
}

pub struct Stdout;

pub fn shown_in(output: &Path, name: &[u8]) -> String {
    format!("{}/{}", output.display(), excerpt(name, 4096))
}

pub fn named_twice(shown: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{shown} is named twice: by two outputs, or as both a file and a directory; change one `name` or `router`"
    )
}

impl Target for Stdout {
    fn create(&self, _: &[u8]) -> Result<Box<dyn Written>> {
        Ok(Box::new(BufWriter::with_capacity(64 << 10, io::stdout())))
    }

    fn shown(&self, _: &[u8]) -> String {
        "standard output".into()
    }

    fn is_one_file(&self) -> bool {
        true
    }
}

impl Written for BufWriter<io::Stdout> {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}

impl Written for Appender {
    fn finish(self: Box<Self>) -> io::Result<()> {
        Appender::finish(*self).map(drop)
    }
}

impl Written for millrace_stores::Upload {
    fn finish(self: Box<Self>) -> io::Result<()> {
        millrace_stores::Upload::finish(*self)
    }
}
