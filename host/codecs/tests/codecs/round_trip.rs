//! What is written is read back, and depends on nothing but the uncompressed bytes.

use std::io::{ErrorKind, Read, Write};

use fastrand::Rng;
use millrace_codecs::{Codec, Writer};

use crate::{noise, read, read_trickled, text, writable, write};

/// Spans three blocks or more of every codec, and has a stretch that does not compress.
fn long_data() -> Vec<u8> {
    [text(1, 1_000_000), noise(2, 600_000), text(3, 600_000)].concat()
}

#[test]
fn threads_cuts_and_flushes_do_not_change_the_file() {
    let (uncompressed, mut rng) = (long_data(), Rng::with_seed(4));
    for codec in writable() {
        let file = write(codec, &uncompressed);
        for threads in [2, 5] {
            let mut writer = codec.writer(Vec::new(), crate::use_threads(threads)).unwrap();
            let mut rest = &uncompressed[..];
            while !rest.is_empty() {
                let len = rng.usize(..1 << 20) >> rng.u32(..20);
                writer.write_all(rest.split_off(..len.min(rest.len())).unwrap()).unwrap();
                writer.flush().unwrap();
            }
            assert!(writer.finish().unwrap() == file, "{codec:?} on {threads}");
        }
        assert!(read(codec, &file, 3).unwrap() == uncompressed, "{codec:?}");
    }
}

#[test]
fn lengths_at_the_edge_of_a_block_round_trip() {
    let blocks = [(Codec::Gzip, 512 << 10), (Codec::Bzip2, 700_000), (Codec::Zstd, 1 << 20), (Codec::Lz4, 768 << 10)];
    for (codec, block) in blocks {
        for len in [block, block + 1] {
            let uncompressed = text(5, len);
            assert!(read(codec, &write(codec, &uncompressed), 1).unwrap() == uncompressed, "{codec:?} of {len}");
        }
    }
}

#[test]
fn gzip_deflate_and_bzip2_files_are_one_stream() {
    let uncompressed = long_data();
    let [gzip, zlib, bzip2] = [Codec::Gzip, Codec::Deflate, Codec::Bzip2].map(|codec| write(codec, &uncompressed));
    let first_streams: [&mut dyn Read; 3] = [
        &mut flate2::read::GzDecoder::new(&gzip[..]),
        &mut flate2::read::ZlibDecoder::new(&zlib[..]),
        &mut bzip2::read::BzDecoder::new(&bzip2[..]),
    ];
    for stream in first_streams {
        let mut first = Vec::new();
        stream.read_to_end(&mut first).unwrap();
        assert!(first == uncompressed);
    }
}

#[test]
fn joined_files_read_as_one_however_reads_are_cut() {
    let parts = [text(6, 3000), Vec::new(), noise(7, 500), vec![b'x'; 9000]];
    for codec in Codec::ALL {
        let file: Vec<u8> = parts.iter().flat_map(|part| write(codec, part)).collect();
        assert_eq!(read(codec, &file, 1).unwrap(), parts.concat(), "{codec:?}");
        assert_eq!(read_trickled(codec, &file).unwrap(), parts.concat(), "{codec:?}");
    }
}

#[test]
fn a_file_of_no_bytes_holds_no_data() {
    for codec in Codec::ALL {
        assert_eq!(read(codec, b"", 2).unwrap(), b"", "{codec:?}");
    }
}

#[test]
fn no_data_is_written_as_hadoop_writes_it() {
    assert_eq!(write(Codec::Snappy, b""), [0; 4]);
    assert_eq!(write(Codec::Lz4, b""), [0; 4]);
    assert_eq!(write(Codec::Deflate, b""), b"\x78\x9c\x03\0\0\0\0\x01");
    assert_eq!(write(Codec::Bzip2, b""), b"BZh9\x17\x72\x45\x38\x50\x90\0\0\0\0");
    assert_eq!(write(Codec::Gzip, b""), b"\x1f\x8b\x08\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0\0\0");
}

#[test]
fn xz_is_not_written() {
    let error = Codec::Xz.writer(Vec::new(), crate::use_threads(1)).err().unwrap();
    assert_eq!(error.to_string(), "xz can be read but not written");
}

#[test]
fn a_writer_that_lost_a_block_cannot_be_finished() {
    let mut room = [0; 100];
    let mut writer = Codec::Lz4.writer(&mut room[..], crate::use_threads(1)).unwrap();
    assert_eq!(writer.write_all(&long_data()).unwrap_err().kind(), ErrorKind::WriteZero);
    assert_eq!(writer.write(b"x").unwrap_err().kind(), ErrorKind::WriteZero);
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::WriteZero);
}

#[test]
fn a_writer_can_be_finished_on_another_thread() {
    let writer: Writer<Vec<u8>> = Codec::Snappy.writer(Vec::new(), crate::use_threads(2)).unwrap();
    assert_eq!(std::thread::spawn(|| writer.finish()).join().unwrap().unwrap(), [0; 4]);
}
