//! The framings that `.snappy` and `.lz4` files come in.

use std::io::Write;

use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use millrace_codecs::{Codec, Framing};
use twox_hash::XxHash32;

use crate::{compress, noise, read, read_trickled, text};

const SKIPPABLE: &[u8] = b"\x53\x2a\x4d\x18\x03\0\0\0abc";

/// A file in one framing.
pub struct Sample {
    pub name: &'static str,
    pub codec: Codec,
    pub file: Vec<u8>,
    /// Whether checksums cover the uncompressed bytes.
    pub checked: bool,
}

/// `uncompressed` in each framing that this crate reads but does not write, cut into chunks of `size` where
/// the framing leaves that to us.
pub fn samples(uncompressed: &[u8], size: usize) -> Vec<Sample> {
    let chunks = |codec, length: fn(u32) -> [u8; 4]| -> Vec<u8> {
        let blocks = uncompressed.chunks(size).map(|chunk| compress(codec, Framing::Raw, chunk));
        blocks.flat_map(|block| [&length(block.len() as u32)[..], &block].concat()).collect()
    };
    let after = |header: &[u8], codec| [header, &chunks(codec, u32::to_be_bytes)].concat();
    let total = (uncompressed.len() as u32).to_be_bytes();
    let legacy = [&b"\x02\x21\x4c\x18"[..], &chunks(Codec::Lz4, u32::to_le_bytes)].concat();
    let linked = FrameInfo::new().block_mode(BlockMode::Linked).content_checksum(true);
    let sized = FrameInfo::new().block_checksums(true).content_size(Some(uncompressed.len() as u64));
    let sample = |name, codec, file, checked| Sample { name, codec, file, checked };
    vec![
        sample("many chunks", Codec::Snappy, after(&total, Codec::Snappy), false),
        sample("many chunks", Codec::Lz4, after(&total, Codec::Lz4), false),
        sample("snappy-java", Codec::Snappy, after(b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01", Codec::Snappy), false),
        sample("frame", Codec::Snappy, snappy_frame(uncompressed), true),
        sample("linked frame", Codec::Lz4, lz4_frame(linked, uncompressed), true),
        sample("sized frame", Codec::Lz4, lz4_frame(sized, uncompressed), true),
        sample("legacy frame", Codec::Lz4, legacy, false),
        sample("lz4-java", Codec::Lz4, lz4_java(uncompressed, size), true),
    ]
}

fn snappy_frame(uncompressed: &[u8]) -> Vec<u8> {
    let mut encoder = snap::write::FrameEncoder::new(Vec::new());
    encoder.write_all(uncompressed).unwrap();
    encoder.into_inner().unwrap()
}

fn lz4_frame(info: FrameInfo, uncompressed: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(info.block_size(BlockSize::Max64KB), Vec::new());
    encoder.write_all(uncompressed).unwrap();
    encoder.finish().unwrap()
}

fn lz4_java(uncompressed: &[u8], size: usize) -> Vec<u8> {
    let mut file = Vec::new();
    for chunk in uncompressed.chunks(size) {
        let block = compress(Codec::Lz4, Framing::Raw, chunk);
        let checksum = XxHash32::oneshot(0x9747_b28c, chunk) & 0x0fff_ffff;
        file.extend(b"LZ4Block\x26");
        file.extend([block.len() as u32, chunk.len() as u32, checksum].map(u32::to_le_bytes).concat());
        file.extend(block);
    }
    [&file[..], b"LZ4Block\x16", &[0; 12]].concat()
}

#[test]
fn every_framing_is_recognised_alone_and_joined_to_itself() {
    let uncompressed = [text(1, 300_000), noise(2, 140_000)].concat();
    for Sample { name, codec, file, .. } in samples(&uncompressed, 30_000) {
        assert!(read_trickled(codec, &file).unwrap() == uncompressed, "{codec:?} {name}");
        assert!(read(codec, &file.repeat(2), 1).unwrap() == uncompressed.repeat(2), "{codec:?} {name}");
    }
}

#[test]
fn kinds_of_lz4_frame_can_be_mixed() {
    let frames = samples(b"mill", 4).into_iter().filter(|sample| sample.name.ends_with(" frame"));
    let frames: Vec<u8> = frames.flat_map(|sample| sample.file).collect();
    let file = [SKIPPABLE, &frames, &frames, SKIPPABLE].concat();
    assert_eq!(read(Codec::Lz4, &file, 1).unwrap(), b"mill".repeat(6));
}

#[test]
fn empty_lz4_blocks_and_frames_do_not_end_the_file() {
    let empty_frame = lz4_frame(FrameInfo::new(), b"");
    let (header, end_mark) = empty_frame.split_at(7);
    let with_empty_block = [header, b"\x01\0\0\0\0"].concat();
    let frame = [&with_empty_block[..], b"\x04\0\0\x80mill", end_mark].concat();
    let file = [b"\x02\x21\x4c\x18", &*empty_frame, &frame, &frame].concat();
    assert_eq!(read(Codec::Lz4, &file, 1).unwrap(), b"millmill");
    assert_eq!(read(Codec::Lz4, &with_empty_block, 1).unwrap_err().to_string(), "the lz4 data is cut short");
}

#[test]
fn skippable_zstd_frames_are_passed_over() {
    let file = [SKIPPABLE, &compress(Codec::Zstd, Framing::Raw, b"mill"), SKIPPABLE].concat();
    assert_eq!(read(Codec::Zstd, &file, 1).unwrap(), b"mill");
}

#[test]
fn written_chunks_fit_hadoops_buffers() {
    for codec in [Codec::Snappy, Codec::Lz4] {
        let file = compress(codec, Framing::Hadoop, &noise(3, 1 << 20));
        let mut rest = &file[..];
        while let Some((header, body)) = rest.split_first_chunk::<8>() {
            let lengths = u64::from_be_bytes(*header);
            let (uncompressed_len, len) = (lengths >> 32, lengths as u32 as usize);
            assert!(uncompressed_len.max(len as u64) <= 256 << 10);
            rest = &body[len..];
        }
        assert_eq!(rest, b"");
    }
}
