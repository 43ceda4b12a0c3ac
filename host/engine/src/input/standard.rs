//! Standard input as a file, which can be cut into splits and read in any order like the others.

use anyhow::{Context, Result, ensure};
use millrace_job::{Input, Limits, STANDARD};
use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::path::Path;

/// Where it can be opened, after [`prepare_standard_input`].
pub const PATH: &str = "/dev/stdin";

/// Unless it is a whole file already, copies it to a file with no name and puts that in its place.
fn copy_to_file(temp_dir: Option<&Path>) -> Result<()> {
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned().context("standard input is closed")?);
    ensure!(!input.is_terminal(), "standard input is a terminal; pipe the input in, or name a file");
    if input.metadata()?.is_file() && input.stream_position()? == 0 && File::open(PATH).is_ok() {
        return Ok(());
    }
    let directory = temp_dir.map_or_else(std::env::temp_dir, Into::into);
    let copied = tempfile::tempfile_in(&directory).and_then(|mut copy| {
        // A pipe of the usual size makes the two sides take turns 16 times as often.
        _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);
        io::copy(&mut input, &mut copy)?;
        copy.rewind()?;
        Ok(rustix::stdio::dup2_stdin(copy)?)
    });
    copied.with_context(|| {
        format!("cannot keep standard input in {}; free some space, or set `temp-dir`", directory.display())
    })
}

/// Makes standard input a file, if `input` reads it. It must come before any listing.
pub fn prepare_standard_input(input: &Input, limits: &Limits) -> Result<()> {
    let Some(path) = input.paths.iter().find(|path| path.value == STANDARD) else { return Ok(()) };
    copy_to_file(limits.temp_dir.as_deref()).map_err(|reason| path.location.failure(reason))
}
