//! Compression codecs in Hadoop's framings.
//!
//! A [`Codec`] is used in one of three ways: [`Codec::reader`] streams a file in, [`Codec::writer`]
//! streams one out, and [`Codec::compress`] and [`Codec::decompress`] serve formats that compress
//! inside themselves. [`Ordered`] spreads the blocks of one file over the threads of a [`Parallelism`].
//!
//! It imports no other crate of the workspace.
//!
//! ```
//! use std::io::{Cursor, Read, Write};
//! use millrace_codecs::{Codec, Parallelism};
//!
//! let codec = Codec::of_file_name(b"part-r-00000.gz")?.unwrap();
//! let mut writer = codec.writer(Vec::new(), Parallelism::SERIAL)?;
//! writer.write_all(b"mill\t2\n")?;
//! let file = writer.finish()?;
//!
//! let mut text = String::new();
//! codec.reader(Cursor::new(file), Parallelism::SERIAL)?.read_to_string(&mut text)?;
//! assert_eq!(text, "mill\t2\n");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # Errors
//!
//! Data that is cut short fails with `UnexpectedEof`, and corrupt data with `InvalidData`. Messages
//! name the codec and leave the file's name to the caller. Two kinds of damage leave no trace to
//! find: a cut exactly between two members, frames or snappy or lz4 blocks, and a changed byte that
//! still decodes in a framing without checksums, such as Hadoop's for snappy and lz4.
//!
//! # Memory
//!
//! A reader refuses a zstd window over 128 MiB, an xz stream that needs over 256 MiB, and a snappy
//! or lz4 chunk over 64 MiB. A bzip2 reader has two blocks in flight for each thread, each with at
//! most 2 MiB of uncompressed bytes and a decoder of 3.6 MB. A writer has two blocks of up to 1 MiB in
//! flight for each thread, and the one it is filling.

mod blocks;
mod bzip2;
mod codec;
mod deflate;
mod error;
mod hadoop;
mod input;
mod joiner;
mod lz4;
mod members;
mod one_shot;
mod ordered;
mod reader;
mod snappy;
mod writer;
mod xz;
mod zstd;

pub use codec::Codec;
pub use one_shot::Framing;
pub use ordered::{Ordered, Parallelism};
pub use writer::Writer;
