//! The library's decoder, which takes a stream from its start.

use std::io;

use bzip2::{Decompress, Status};

use super::format::{CODEC, is_header};
use crate::Codec;
use crate::members::{Decoder, Step};

/// Decodes streams on the calling thread.
#[derive(Default)]
pub(crate) struct Streams(Option<Decompress>);

impl Decoder for Streams {
    fn codec(&self) -> Codec {
        CODEC
    }

    fn recognises(&self, head: &[u8]) -> bool {
        is_header(head)
    }

    fn start(&mut self) -> io::Result<()> {
        self.0 = None;
        Ok(())
    }

    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<Step> {
        // Clearing the tables is most of a small record's time, and the small-memory mode has 2.25 MB in place of 3.6.
        let state = self.0.get_or_insert_with(|| Decompress::new(input.len() < 512));
        let (read, written) = (state.total_in(), state.total_out());
        let status =
            state.decompress(input, out).map_err(|_| CODEC.corrupt("a block does not decode to its checksum"))?;
        if status == Status::MemNeeded {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Step {
            read: (state.total_in() - read) as usize,
            written: (state.total_out() - written) as usize,
            ended: status == Status::StreamEnd,
        })
    }
}
