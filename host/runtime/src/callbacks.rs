//! What the caller of a plugin provides for the plugin's imports.

use crate::bindings::{self, Column};
use anyhow::Result;
use millrace_records::Batch;
use wasmtime::component::{ComponentType, Lower};

/// What the host does for one call into a plugin. Whatever a call does not provide stops the plugin.
pub trait HostCallbacks {
    /// Takes a batch that has been checked. `output` is none for the main stream.
    fn emit(&mut self, _output: Option<&str>, _batch: &Batch<'_>, _offsets: &[u64]) -> Result<()> {
        Err(Refused("emit records").into())
    }

    /// Skips the record at `_at`: a byte offset for a format, and a row index for a mapper.
    fn reject(&mut self, _at: u64, _reason: &str) -> Result<()> {
        Err(Refused("skip a record").into())
    }

    /// The bytes, valid until the next call.
    fn read(&mut self, _file: usize, _offset: u64, _length: usize) -> Result<&[u8]> {
        Err(Refused("read input").into())
    }

    /// The current split's path below its input.
    fn get_relative_path(&self) -> Result<&[u8]> {
        Err(Refused("read input").into())
    }

    /// True once the same bytes have been read so often that it no longer counts as consuming input.
    fn is_rereading(&self) -> bool {
        false
    }

    /// The reducer's next batch, or none at the end of the call's groups.
    fn next(&mut self) -> Result<Option<GroupBatch<'_>>> {
        Err(Refused("pull groups").into())
    }

    /// Appends to the output file.
    fn write(&mut self, _bytes: &[u8]) -> Result<()> {
        Err(Refused("write bytes").into())
    }

    /// Takes an addition to a counter; none leaves it for the job's own.
    fn count(&mut self, _name: &str, _amount: i64) -> Option<Result<()>> {
        None
    }
}

impl HostCallbacks for () {}

/// What a plugin tried and may not do. The host adds which plugin.
#[derive(Debug)]
pub struct Refused(pub &'static str);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it tried to {}, which it may not do", self.0)
    }
}

impl std::error::Error for Refused {}

/// The WIT's `group-batch`, borrowed.
#[derive(ComponentType, Lower)]
#[component(record)]
pub struct GroupBatch<'a> {
    columns: Vec<Column>,
    pub(crate) buffers: Vec<&'a [u8]>,
    starts: &'a [u32],
    pub(crate) inputs: &'a [u16],
}

impl<'a> GroupBatch<'a> {
    /// `starts` has the rows of `batch` that start a group, and `inputs` each row's input index.
    pub fn new(batch: &Batch<'a>, starts: &'a [u32], inputs: &'a [u16]) -> Self {
        let (columns, buffers) = bindings::flatten(batch);
        Self { columns, buffers, starts, inputs }
    }
}
