//! bzip2, a block at a time.
//!
//! A stream is `BZh`, a level digit, blocks, an end mark and padding to a whole byte. Each block and
//! the end mark start with a 48-bit magic and a 32-bit checksum, at any bit. Blocks share no state,
//! so they can be coded on different cores, but nothing says where one ends short of decoding it.

mod bits;
mod block;
mod encode;
mod format;
mod reader;
mod scanner;
mod streams;

pub(crate) use encode::{BLOCK_SIZE, OneStream, compress};
pub(crate) use reader::Reader;
pub(crate) use streams::Streams;
