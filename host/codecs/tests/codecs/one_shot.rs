//! `compress` and `decompress`.

use std::io::ErrorKind;

use fastrand::Rng;
use millrace_codecs::{Codec, Framing};

use crate::{compress, noise, text, writable, write};

fn variants() -> impl Iterator<Item = (Codec, Framing)> {
    writable().flat_map(|codec| [(codec, Framing::Hadoop), (codec, Framing::Raw)])
}

#[test]
fn both_directions_append_and_the_limit_is_exact() {
    for uncompressed in [Vec::new(), vec![7], noise(1, 3000), text(2, 200_000), vec![0; 600_000]] {
        for (codec, framing) in variants() {
            let (mut packed, mut out) = (b"ab".to_vec(), b"cd".to_vec());
            codec.compress(framing, &uncompressed, &mut packed).unwrap();
            let packed = packed.strip_prefix(b"ab").unwrap();
            if let Some(limit) = uncompressed.len().checked_sub(1) {
                let error = codec.decompress(framing, packed, limit, &mut out).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::FileTooLarge, "{codec:?} {framing:?}");
            }
            codec.decompress(framing, packed, uncompressed.len(), &mut out).unwrap();
            assert!(out.strip_prefix(b"cd").unwrap() == uncompressed, "{codec:?} {framing:?}");
        }
    }
}

#[test]
fn the_limit_stops_a_bomb_before_it_takes_memory() {
    let zeros = vec![0; 4 << 20];
    let bombs = variants().map(|(codec, framing)| (codec, framing, compress(codec, framing, &zeros)));
    for (codec, framing, bomb) in bombs.chain([(Codec::Xz, Framing::Raw, write(Codec::Xz, &zeros))]) {
        let mut out = Vec::new();
        let error = codec.decompress(framing, &bomb, 1000, &mut out).unwrap_err();
        assert_eq!(error.to_string(), format!("the {} data expands to more than 1000 bytes", codec.name()));
        assert!(out.capacity() < 4000, "{codec:?} {framing:?}");
    }
}

#[test]
fn earlier_calls_do_not_change_what_is_written() {
    let mut rng = Rng::with_seed(3);
    // Few distinct bytes make many equal matches, among which stale state could choose.
    let mut record = |most| Vec::from_iter((0..rng.usize(..most)).map(|_| rng.u8(..2)));
    for codec in writable().filter(|&codec| codec != Codec::Bzip2) {
        for _ in 0..500 {
            let uncompressed = record(300);
            let [first, second] = [record(600), record(600)].map(|earlier| {
                compress(codec, Framing::Raw, &earlier);
                compress(codec, Framing::Raw, &uncompressed)
            });
            assert_eq!(first, second, "{codec:?}");
        }
    }
}

#[test]
fn a_cut_is_an_error_that_does_not_spoil_the_next_call() {
    let uncompressed = text(4, 300);
    for (codec, framing) in variants() {
        let packed = compress(codec, framing, &uncompressed);
        for len in 1..packed.len() {
            let mut out = Vec::new();
            match codec.decompress(framing, &packed[..len], usize::MAX, &mut out) {
                // A bare lz4 block may end after any run of literals.
                Ok(()) => assert!((codec, framing) == (Codec::Lz4, Framing::Raw) && uncompressed.starts_with(&out)),
                Err(_) => assert_eq!(out, b""),
            }
            out.clear();
            codec.decompress(framing, &packed, usize::MAX, &mut out).unwrap();
            assert_eq!(out, uncompressed);
        }
    }
}

#[test]
fn bare_deflate_may_be_followed_by_part_of_a_checksum() {
    let zlib = compress(Codec::Deflate, Framing::Hadoop, b"weather");
    let mut out = Vec::new();
    Codec::Deflate.decompress(Framing::Raw, &zlib[2..zlib.len() - 1], 99, &mut out).unwrap();
    assert_eq!(out, b"weather");
}

#[test]
fn gzip_is_checked_to_its_last_byte_and_may_have_more_members() {
    let member = compress(Codec::Gzip, Framing::Hadoop, b"mill");
    let unpack = |packed: &[u8]| {
        let mut out = Vec::new();
        Codec::Gzip.decompress(Framing::Hadoop, packed, 100, &mut out).map(|()| out).ok()
    };
    assert_eq!(unpack(&member.repeat(2)).unwrap(), b"millmill");
    for at in 1..member.len() {
        assert_eq!(unpack(&member[..at]), None, "cut at {at}");
    }
    for at in member.len() - 8..member.len() {
        let mut damaged = member.clone();
        damaged[at] ^= 1;
        assert_eq!(unpack(&damaged), None, "changed at {at}");
    }
    assert_eq!(unpack(&[&member[..10], &[0; 8]].concat()), None);
}
