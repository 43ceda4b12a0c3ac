//! xz streams.

use std::io;

use liblzma::stream::{Action, CONCATENATED, Error, Status, Stream};

use crate::Codec;
use crate::members::{Decoder, Step, agrees};

/// Four times what `xz -9` needs.
const MAX_MEMORY: usize = 256 << 20;
const MAGIC: &[u8] = b"\xfd7zXZ\0";

/// Decodes a whole file as one member, since the library knows the rules for padding between streams.
#[derive(Default)]
pub(crate) struct Streams(Option<Stream>);

impl Decoder for Streams {
    fn codec(&self) -> Codec {
        Codec::Xz
    }

    fn recognises(&self, head: &[u8]) -> bool {
        agrees(head, MAGIC)
    }

    fn start(&mut self) -> io::Result<()> {
        self.0 = Some(Stream::new_stream_decoder(MAX_MEMORY as u64, CONCATENATED)?);
        Ok(())
    }

    fn step(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<Step> {
        let stream = self.0.as_mut().expect("`start` comes first");
        let (read, written) = (stream.total_in(), stream.total_out());
        let action = if input.is_empty() { Action::Finish } else { Action::Run };
        let status = stream.process(input, out, action).map_err(|error| match error {
            Error::MemLimit => Codec::Xz.needs_memory("a dictionary", MAX_MEMORY),
            other => Codec::Xz.corrupt(other),
        })?;
        Ok(Step {
            read: (stream.total_in() - read) as usize,
            written: (stream.total_out() - written) as usize,
            ended: status == Status::StreamEnd,
        })
    }
}
