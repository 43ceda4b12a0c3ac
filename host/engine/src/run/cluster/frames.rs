//! How host processes and the JVM talk: a kind, a number and some bytes at a time, as `spark/millrace/Frame.java` does.

use std::io::{self, ErrorKind, Read, Write};

/// To the driver: the path of a file for every executor.
pub const FILE: u8 = b'F';
/// To the driver, and from there to each task: a `SharedJob`.
pub const JOB: u8 = b'J';
/// Part of a task's input, for the partition of this number. That is a `MapTask`, or else some sorted records.
pub const BLOCK: u8 = b'B';
/// To the driver: a further stage of this many tasks.
pub const STAGE: u8 = b'S';
/// To the driver: the next stage also has this many partitions whose blocks go on unread to the one after.
pub const PASSED: u8 = b'P';
/// The end of a job's description or of a task's input; from the driver, that the job is done.
pub const END: u8 = b'E';
/// From a task each second, so that its executor can notice being told to stop it; from the driver as a task starts.
pub const ALIVE: u8 = b'A';
/// From a task, and on from the driver: a `Report`, or a `Failure`.
pub const REPORT: u8 = b'R';
pub const FAILURE: u8 = b'X';
/// From the driver: why Spark gave up.
pub const ABORTED: u8 = b'Z';

#[derive(Default)]
pub struct Frame {
    pub kind: u8,
    pub bytes: Vec<u8>,
}

impl Frame {
    /// Replaces this with the next one. False at the end of the stream.
    pub fn read(&mut self, from: &mut impl Read) -> io::Result<bool> {
        let mut head = [0; 9];
        match from.read_exact(&mut head) {
            Err(reason) if reason.kind() == ErrorKind::UnexpectedEof => return Ok(false),
            read => read?,
        }
        let [kind, _, _, _, _, length @ ..] = head;
        self.kind = kind;
        self.bytes.resize(u32::from_be_bytes(length) as usize, 0);
        from.read_exact(&mut self.bytes).map(|()| true)
    }
}

pub fn write(to: &mut impl Write, kind: u8, number: usize, bytes: &[u8]) -> io::Result<()> {
    let [number, length] = [number, bytes.len()].map(|number| i32::try_from(number).map_err(io::Error::other));
    to.write_all(&[&[kind][..], &number?.to_be_bytes(), &length?.to_be_bytes()].concat())?;
    to.write_all(bytes)
}
