//! Tests of the public interface, and the helpers they share.

mod bzip2_blocks;
mod damage;
mod framings;
mod one_shot;
mod round_trip;

use std::io::{self, Cursor, Read, Write};

use fastrand::Rng;
use millrace_codecs::{Codec, Framing};

fn writable() -> impl Iterator<Item = Codec> {
    Codec::ALL.into_iter().filter(|codec| codec.can_write())
}

/// `len` bytes of words, which compress about as text does.
fn text(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let words: Vec<_> = (0..200).map(|_| format!("{:x} ", rng.u64(..) >> rng.u32(..60))).collect();
    let mut text = Vec::new();
    while text.len() < len {
        text.extend_from_slice(words[rng.usize(..words.len())].as_bytes());
    }
    text.truncate(len);
    text
}

/// `len` bytes that do not compress.
fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A file of `uncompressed`, written by the library itself for the codec that this crate only reads.
fn write(codec: Codec, uncompressed: &[u8]) -> Vec<u8> {
    if codec == Codec::Xz {
        return liblzma::encode_all(uncompressed, 0).unwrap();
    }
    let mut writer = codec.writer(Vec::new(), use_threads(1)).unwrap();
    writer.write_all(uncompressed).unwrap();
    writer.finish().unwrap()
}

fn read(codec: Codec, file: &[u8], threads: usize) -> io::Result<Vec<u8>> {
    let mut uncompressed = Vec::new();
    codec.reader(Cursor::new(file.to_vec()), use_threads(threads))?.read_to_end(&mut uncompressed)?;
    Ok(uncompressed)
}

fn compress(codec: Codec, framing: Framing, uncompressed: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    codec.compress(framing, uncompressed, &mut out).unwrap();
    out
}

/// Gives a few bytes at a time, and is often interrupted.
struct Trickle(Cursor<Vec<u8>>, Rng);

impl Read for Trickle {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.1.usize(..8) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            most => (&mut self.0).take(most as u64).read(out),
        }
    }
}

/// As `read`, with both sides of the reader cut small.
fn read_trickled(codec: Codec, file: &[u8]) -> io::Result<Vec<u8>> {
    let mut rng = Rng::with_seed(file.len() as u64);
    let mut reader = codec.reader(Trickle(Cursor::new(file.to_vec()), rng.fork()), use_threads(2))?;
    let (mut uncompressed, mut buffer) = (Vec::new(), [0; 40]);
    loop {
        assert_eq!(reader.read(&mut [])?, 0);
        match reader.read(&mut buffer[..rng.usize(1..40)])? {
            0 => return Ok(uncompressed),
            count => uncompressed.extend_from_slice(&buffer[..count]),
        }
    }
}

fn use_threads(thread_count: usize) -> millrace_codecs::Parallelism {
    use std::sync::{Arc, LazyLock};
    static POOL: LazyLock<Arc<rayon::ThreadPool>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().unwrap().into());
    millrace_codecs::Parallelism::new(&POOL, thread_count)
}
