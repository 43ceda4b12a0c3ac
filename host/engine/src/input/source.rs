//! Serves an entry's decompressed bytes to its format.

use super::entry::{Entry, InputFile};
use anyhow::{Context, Result, anyhow, ensure};
use millrace_codecs::{Codec, Parallelism};
use millrace_runtime::{Env, HostCallbacks, Refused};
use millrace_stores::OpenFile;
use millrace_system::{Count, profile};
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

/// What a format may read, beyond a few passes over its files, and still count as consuming input.
const REREAD_ALLOWANCE: u64 = 64 << 20;
/// How much is decompressed at a time: gzip is a twentieth faster than with a batch's worth.
const INFLATED_BYTES: usize = 256 << 10;
const READ_AHEAD_BYTES: usize = 512 << 10;

/// The files of one entry, with at most one open.
pub struct Source<'a> {
    entry: &'a Entry,
    env: &'a Arc<Env>,
    buffer: &'a mut Vec<u8>,
    fetched: millrace_stores::ReadAhead,
    /// Whether there is a spare core to decompress on.
    read_ahead: bool,
    open: Option<(usize, Reader)>,
    /// The furthest offset read in each file, their sum, and all bytes read.
    reached: Vec<u64>,
    distinct: u64,
    served: u64,
}

enum Reader {
    Plain(OpenFile),
    Packed(Packed),
}

struct Packed {
    stream: Box<dyn Read + Send>,
    position: u64,
    /// How many of the bytes before that are at the start of the source's buffer.
    held: usize,
    /// Compressed bytes taken from the file.
    consumed: Arc<Count>,
}

impl<'a> Source<'a> {
    pub fn new(entry: &'a Entry, env: &'a Arc<Env>, buffer: &'a mut Vec<u8>, read_ahead: bool) -> Self {
        let (fetched, reached) =
            (millrace_stores::ReadAhead::new(env.limits.fetched_bytes()), vec![0; entry.files.len()]);
        Self { entry, env, buffer, fetched, read_ahead, open: None, reached, distinct: 0, served: 0 }
    }

    /// With what has already been asked of a server.
    pub fn expected_by(self, fetched: Option<&millrace_stores::ReadAhead>) -> Self {
        Self { fetched: fetched.cloned().unwrap_or(self.fetched), ..self }
    }

    /// Reads a compressed file to its end, where its checksum is, even if the format stopped short.
    pub fn finish(&mut self) -> Result<()> {
        if let Some((index, Reader::Packed(mut packed))) = self.open.take() {
            packed.skip_to(u64::MAX, &self.entry.files[index], self.env)?;
        }
        Ok(())
    }

    fn open(&self, file: &InputFile) -> Result<Reader> {
        let Some(codec) = file.codec else { return self.fetched.open(file.listed()).map(Reader::Plain) };
        let consumed = Arc::<Count>::default();
        let counted = Counted { file: file.stream(&self.fetched)?, consumed: consumed.clone(), env: self.env.clone() };
        let large = file.size > READ_AHEAD_BYTES as u64 / 4;
        let thread_count = if large && codec == Codec::Bzip2 { self.env.limits.threads } else { 1 };
        let mut stream =
            codec.reader(counted, Parallelism::new(self.env.thread_pools.get_cpu_pool()?, thread_count))?;
        if self.read_ahead && large && codec != Codec::Bzip2 {
            stream = Box::new(ReadAhead::new(stream)?);
        }
        Ok(Reader::Packed(Packed { stream, position: 0, held: 0, consumed }))
    }
}

impl HostCallbacks for Source<'_> {
    fn read(&mut self, index: usize, offset: u64, length: usize) -> Result<&[u8]> {
        let file =
            self.entry.files.get(index).ok_or_else(|| anyhow!(Refused("read a file that its split does not have")))?;
        let reusable = |(open, reader): &(usize, Reader)| {
            *open == index && !matches!(reader, Reader::Packed(packed) if packed.position - packed.held as u64 > offset)
        };
        let open = match self.open.take().filter(reusable) {
            Some(open) => open,
            None => (index, self.open(file).with_context(|| format!("cannot read {}", file.path.display()))?),
        };
        let room = if file.codec.is_some() { length.max(INFLATED_BYTES.min(file.size as usize * 8)) } else { length };
        if self.buffer.len() < room {
            self.buffer.resize(room, 0);
        }
        let served = match &mut self.open.insert(open).1 {
            Reader::Plain(opened) => {
                let wanted = file.size.saturating_sub(offset).min(length as u64) as usize;
                let read = opened.read_exact_at(&mut self.buffer[..wanted], offset);
                read.or_else(|reason| {
                    file.check_unchanged()
                        .and(Err(anyhow!("cannot read {} at byte {offset}: {reason:#}", file.path.display())))
                })?;
                self.env.stats.progress.add(wanted);
                0..wanted
            }
            Reader::Packed(packed) => {
                if offset.saturating_add(length as u64) > packed.position {
                    let kept = packed.position.saturating_sub(offset) as usize;
                    self.buffer.copy_within(packed.held - kept..packed.held, 0);
                    packed.skip_to(offset, file, self.env)?;
                    packed.held = kept + packed.fill(&mut self.buffer[kept..room], file, self.env)?;
                }
                let start = packed.held - (packed.position.saturating_sub(offset) as usize);
                start..packed.held.min(start + length)
            }
        };
        let filled = served.len();
        if filled > 0 {
            let further = (offset + filled as u64).saturating_sub(self.reached[index]);
            (self.reached[index], self.distinct) = (self.reached[index] + further, self.distinct + further);
        }
        // A read that gives nothing still has a cost, so that asking without end is found out.
        self.served += (filled as u64).max(64);
        Ok(&self.buffer[served])
    }

    fn get_relative_path(&self) -> Result<&[u8]> {
        Ok(self.entry.get_relative_path())
    }

    fn is_rereading(&self) -> bool {
        self.served > self.distinct.saturating_mul(8) + REREAD_ALLOWANCE + 128 * self.reached.len() as u64
    }
}

impl Packed {
    /// Short only at the end.
    fn fill(&mut self, buffer: &mut [u8], file: &InputFile, env: &Env) -> Result<usize> {
        let (_activity, mut filled, path) = (profile::during("decompress"), 0, file.path.display());
        while filled < buffer.len() {
            let at = self.position + filled as u64;
            match self
                .stream
                .read(&mut buffer[filled..])
                .with_context(|| format!("cannot read {path} past its first {at} decompressed bytes"))?
            {
                0 => break,
                read => filled += read,
            }
        }
        self.position += filled as u64;
        ensure!(
            !env.limits.over_expanded(self.consumed.get(), self.position),
            "{path} gives over {} bytes for each of its own, as a decompression bomb does; if it is real, raise `expansion`",
            env.limits.expansion
        );
        Ok(filled)
    }

    fn skip_to(&mut self, offset: u64, file: &InputFile, env: &Env) -> Result<()> {
        while self.position < offset {
            let mut skipped = [0; 8192];
            let wanted = (offset - self.position).min(8192) as usize;
            if self.fill(&mut skipped[..wanted], file, env)? == 0 {
                break;
            }
        }
        Ok(())
    }
}

struct Counted<R> {
    file: R,
    consumed: Arc<Count>,
    env: Arc<Env>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|read| _ = (self.consumed.add(*read), self.env.stats.progress.add(*read)))
    }
}

/// Reads a stream on a thread of its own, which ends when this is dropped.
struct ReadAhead {
    pieces: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    ended: bool,
}

impl ReadAhead {
    fn new(mut stream: Box<dyn Read + Send>) -> io::Result<Self> {
        let (sender, pieces) = sync_channel(4);
        std::thread::Builder::new().name("decompress".into()).spawn(move || {
            loop {
                let (activity, mut piece) = (profile::during("decompress ahead"), vec![0; READ_AHEAD_BYTES]);
                let read = stream.read(&mut piece).map(|read| piece.truncate(read)).map(|()| piece);
                let last = !read.as_ref().is_ok_and(|piece| !piece.is_empty());
                drop(activity);
                if sender.send(read).is_err() || last {
                    return;
                }
            }
        })?;
        Ok(Self { pieces, current: Cursor::default(), ended: false })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 && !self.ended {
            let _waiting = profile::during("waiting for decompression");
            self.current = Cursor::new(self.pieces.recv().map_err(io::Error::other)??);
            self.ended = self.current.get_ref().is_empty();
        }
        self.current.read(buffer)
    }
}
