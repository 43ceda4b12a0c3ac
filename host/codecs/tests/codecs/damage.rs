//! Files that are cut short, corrupt or too demanding.

use std::io::{self, Cursor, ErrorKind, Read};

use fastrand::Rng;
use millrace_codecs::Codec;

use crate::framings::{self, Sample};
use crate::{read, text, write};

/// `uncompressed` in every codec and framing, in one chunk.
fn samples(uncompressed: &[u8]) -> impl Iterator<Item = Sample> {
    let usual = Codec::ALL.map(|codec| Sample {
        name: "usual",
        codec,
        file: write(codec, uncompressed),
        checked: !matches!(codec, Codec::Snappy | Codec::Lz4),
    });
    usual.into_iter().chain(framings::samples(uncompressed, uncompressed.len()))
}

fn complaint(codec: Codec, file: &[u8]) -> String {
    read(codec, file, 1).unwrap_err().to_string()
}

#[test]
fn a_cut_at_any_byte_is_an_error() {
    for Sample { name, codec, file, .. } in samples(&text(1, 700)) {
        // Where there is no end mark, a header alone is a whole file.
        let header = match name {
            "snappy-java" => 16,
            "frame" => 10,
            "legacy frame" => 4,
            _ => 0,
        };
        for len in (1..file.len()).filter(|&len| len != header) {
            let error = read(codec, &file[..len], 1 + len % 2).unwrap_err();
            let context = format!("{codec:?} {name} at {len}: {error}");
            // Part of a magic can pass for the lengths of Hadoop's framing.
            assert!(error.kind() == ErrorKind::UnexpectedEof || len < header, "{context}");
        }
    }
}

#[test]
fn a_cut_in_a_later_member_is_an_error() {
    for codec in Codec::ALL {
        let member = write(codec, &[b'x'; 1 << 16]);
        for len in 1..member.len().min(60) {
            let file = [&member, &member[..len]].concat();
            assert_eq!(complaint(codec, &file), format!("the {} data is cut short", codec.name()));
        }
    }
}

#[test]
fn changed_bytes_never_panic_or_pass_a_checksum() {
    let (uncompressed, mut rng) = (text(2, 700), Rng::with_seed(3));
    for Sample { name, codec, file, checked } in samples(&uncompressed) {
        let mut refused = 0;
        for round in 0..600 {
            let mut file = file.clone();
            // Every 100th file is intact, since a checksum may cover every byte.
            for _ in 0..if round % 100 == 0 { 0 } else { rng.usize(1..4) } {
                let at = rng.usize(..file.len()) >> rng.u32(..5);
                file[at] ^= rng.u8(1..);
            }
            match read(codec, &file, 1 + round % 2) {
                Err(_) => refused += 1,
                // A snappy frame's chunk can be changed into one of the kinds that are skipped.
                Ok(out) if name == "frame" && out.is_empty() => {}
                Ok(out) => assert!(!checked || out == uncompressed, "{codec:?} {name} in round {round}"),
            }
        }
        assert!((101..=594).contains(&refused), "{codec:?} {name}: {refused} of 600 were refused");
    }
}

#[test]
fn only_zeros_may_follow_the_last_member() {
    for codec in [Codec::Gzip, Codec::Deflate, Codec::Bzip2, Codec::Zstd] {
        let padded = [write(codec, b"mill"), vec![0; 20_000]].concat();
        assert_eq!(read(codec, &padded, 2).unwrap(), b"mill");
        for file in [padded, write(codec, b"mill")] {
            let expected = format!("the {} data is followed by other bytes", codec.name());
            assert_eq!(complaint(codec, &[&file[..], b"junk"].concat()), expected);
        }
    }
}

#[test]
fn uncompressed_text_is_not_taken_for_compressed() {
    for codec in [Codec::Gzip, Codec::Deflate, Codec::Bzip2, Codec::Zstd, Codec::Xz] {
        let expected = format!("the data does not start as {} does", codec.name());
        assert_eq!(complaint(codec, b"uncompressed text"), expected);
    }
}

#[test]
fn huge_lengths_are_refused() {
    assert_eq!(complaint(Codec::Lz4, b"\x7f\0\0\0\x7f\0\0\0x"), "the lz4 data has a chunk over the limit of 64 MiB");
    assert_eq!(
        complaint(Codec::Snappy, b"\x7f\0\0\0\0\0\0\x04\xff\xff\xff\x0f"),
        "the snappy data is corrupt: a chunk states more bytes than it can hold"
    );
    assert_eq!(
        complaint(Codec::Zstd, b"\x28\xb5\x2f\xfd\0\x90\x01\0\0"),
        "the zstd data has a window over the limit of 128 MiB"
    );
}

#[test]
fn a_huge_xz_dictionary_is_refused() {
    let mut file = write(Codec::Xz, b"mill");
    // The first block's header is bytes 12 to 24, with the dictionary's size at 16 and a CRC last.
    file[16] = 38;
    let crc = zlib_rs::crc32::crc32(0, &file[12..20]);
    file[20..24].copy_from_slice(&crc.to_le_bytes());
    assert_eq!(complaint(Codec::Xz, &file), "the xz data has a dictionary over the limit of 256 MiB");
}

#[test]
fn a_failure_of_the_file_is_passed_on_and_stays() {
    struct FailsOnce(bool);
    impl Read for FailsOnce {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            if std::mem::take(&mut self.0) { Err(io::Error::other("disk on fire")) } else { Ok(0) }
        }
    }
    for Sample { codec, file, .. } in samples(&text(4, 700)) {
        let mut reader = codec.reader(Cursor::new(file).chain(FailsOnce(true)), crate::use_threads(1)).unwrap();
        for _ in 0..2 {
            assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap_err().to_string(), "disk on fire");
        }
    }
}
