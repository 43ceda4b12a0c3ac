//! Finding and decoding the blocks of bzip2 files.

use std::io::Read;

use bzip2::Compression;
use bzip2::read::BzEncoder;
use millrace_codecs::Codec;

use crate::{read, read_trickled, text, write};

const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
const END_MAGIC: u64 = 0x1772_4538_5090;

/// One stream with blocks of 100,000 bytes.
fn small_blocks(uncompressed: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    BzEncoder::new(uncompressed, Compression::fast()).read_to_end(&mut file).unwrap();
    file
}

/// The bit offsets at which `magic` starts.
fn find(file: &[u8], magic: u64) -> Vec<usize> {
    let mut latest = 0;
    let ends = (0..file.len() * 8).filter(|bit| {
        latest = latest << 1 | u64::from(file[bit / 8] >> (7 - bit % 8) & 1);
        latest << 16 == magic << 16
    });
    ends.map(|bit| bit - 47).collect()
}

#[test]
fn blocks_are_found_at_any_bit() {
    let plains: Vec<_> = (0..40).map(|n| text(n, 50 + n as usize)).collect();
    let files: Vec<_> = plains.iter().map(|uncompressed| small_blocks(uncompressed)).collect();
    let shifts = files.iter().fold(0, |seen, file| seen | 1 << (find(file, END_MAGIC)[0] % 8));
    assert_eq!(shifts, 0xff);

    let long = text(1, 1_200_000);
    let (file, uncompressed) = ([files.concat(), small_blocks(&long)].concat(), [plains.concat(), long].concat());
    for threads in [1, 2, 16] {
        assert!(read(Codec::Bzip2, &file, threads).unwrap() == uncompressed);
    }
}

#[test]
fn false_magics_inside_a_block_are_passed_over() {
    for magics in [[BLOCK_MAGIC, END_MAGIC], [END_MAGIC, BLOCK_MAGIC], [BLOCK_MAGIC; 2]] {
        // A block starts with a bitmap of the bytes that it uses, which can spell anything.
        let used = (0..96u8).filter(|byte| magics[usize::from(byte / 48)] >> (47 - byte % 48) & 1 == 1);
        let used: Vec<u8> = used.collect();
        let mut rng = fastrand::Rng::with_seed(2);
        let mut uncompressed: Vec<u8> = (0..250_000).map(|_| used[rng.usize(..used.len())]).collect();
        // A run would add its length to the bytes used.
        uncompressed.dedup();
        let file = small_blocks(&uncompressed);
        assert_eq!(find(&file, BLOCK_MAGIC).len() + find(&file, END_MAGIC).len(), 3 * 3 + 1);
        for threads in [1, 2, 16] {
            assert!(read(Codec::Bzip2, &file, threads).unwrap() == uncompressed);
        }
        assert!(read_trickled(Codec::Bzip2, &file).unwrap() == uncompressed);
    }
}

#[test]
fn a_block_of_long_runs_is_read_whole() {
    let uncompressed = [vec![0; 9 << 20], text(3, 1000)].concat();
    assert!(read(Codec::Bzip2, &small_blocks(&uncompressed), 2).unwrap() == uncompressed);
}

#[test]
fn runs_that_grow_when_coded_still_make_one_block_each() {
    let uncompressed: Vec<u8> =
        text(4, 200_000).iter().enumerate().flat_map(|(n, byte)| [byte ^ (n as u8) << 7; 4]).collect();
    let file = write(Codec::Bzip2, &uncompressed);
    assert_eq!(find(&file, BLOCK_MAGIC).len(), 2);
    assert!(read(Codec::Bzip2, &file, 2).unwrap() == uncompressed);
}

#[test]
fn every_magic_and_checksum_is_checked() {
    let file = small_blocks(&text(5, 250_000));
    for mark in [find(&file, BLOCK_MAGIC), find(&file, END_MAGIC)].concat() {
        for bit in [mark + 20, mark + 60] {
            let mut file = file.clone();
            file[bit / 8] ^= 0x80 >> (bit % 8);
            assert!(read(Codec::Bzip2, &file, 2).is_err(), "bit {bit}");
        }
    }
}

#[test]
fn bytes_between_a_block_and_the_end_mark_are_refused() {
    let mut files = (0..).map(|n| small_blocks(&text(n, 100)));
    let file = files.find(|file| find(file, END_MAGIC)[0].is_multiple_of(8)).unwrap();
    let (block, end) = file.split_at(file.len() - 10);
    for extra in 1..12 {
        assert!(read(Codec::Bzip2, &[block, &vec![0; extra], end].concat(), 1).is_err());
    }
}

#[test]
fn the_search_for_a_blocks_end_is_bounded() {
    let endless = (&b"BZh91AY&SY"[..]).chain(std::io::repeat(0));
    let error = Codec::Bzip2.reader(endless, crate::use_threads(2)).unwrap().read(&mut [0]).unwrap_err();
    assert_eq!(error.to_string(), "the bzip2 data is corrupt: a block has no end");
}

#[test]
fn padding_may_be_longer_than_a_block() {
    let file = [write(Codec::Bzip2, b"mill"), vec![0; 4 << 20]].concat();
    assert_eq!(read(Codec::Bzip2, &file, 2).unwrap(), b"mill");
}
