//! LZ4 blocks, and the choice among their framings.

mod block;
mod frame;
mod java;

pub(crate) use block::{compress, decompress};

use std::io::{self, Read};

use crate::Codec;
use crate::blocks::Blocks;
use crate::hadoop::{BlockCodec, HadoopBlocks};
use crate::input::{Buffered, Input};

pub(crate) const BLOCK_CODEC: BlockCodec = BlockCodec { codec: Codec::Lz4, compress, decompress };

/// Opens a file in whichever framing its first bytes show.
pub(crate) fn open(mut input: Buffered<impl Read + Send + 'static>) -> io::Result<Box<dyn Read + Send>> {
    let head = input.peek(java::MAGIC.len())?;
    Ok(if head.starts_with(java::MAGIC) {
        Box::new(Blocks::new(input, java::JavaBlocks::default()))
    } else if frame::is_magic(head) {
        Box::new(frame::FrameReader::new(input))
    } else {
        Box::new(Blocks::new(input, HadoopBlocks::new(BLOCK_CODEC)))
    })
}
