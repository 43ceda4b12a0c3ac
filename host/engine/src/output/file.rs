//! One output file, written in order by one thread at a time.

use super::layout::{Bytes, Layout, collect};
use super::spec::Output;
use super::target::{Target, Written};
use anyhow::{Result, anyhow, bail};
use millrace_codecs::{Ordered, Parallelism};
use millrace_records::{Batch, BatchBuilder};
use millrace_runtime::{Block, Cutting, Env, OutputFormat, locate};
use millrace_system::MemoryReservation;
use millrace_system::profile;
use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

/// The error that ends a job whose reader wants no more: not a failure.
#[derive(Debug)]
pub struct OutputLimitReached;

impl fmt::Display for OutputLimitReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no more output is wanted")
    }
}

impl std::error::Error for OutputLimitReached {}

pub struct OutputFile {
    sink: Sink,
    layout: Arc<Layout>,
    /// The other layouts whose records it has been found able to hold.
    joined: Vec<usize>,
    /// The instance that began it.
    format: OutputFormat,
    /// How many more records are wanted.
    wanted: u64,
    blocks: Option<Blocks>,
    env: Arc<Env>,
}

/// Records that outlive the call that emitted them.
pub struct BufferedRecords {
    pub layout: Arc<Layout>,
    records: BatchBuilder,
    /// The data bytes up to each record's end.
    ends: Vec<usize>,
    reservation: MemoryReservation,
}

/// Cuts records into blocks by their sizes alone, and formats those on the pool.
struct Blocks {
    size: usize,
    open: Vec<(Arc<BufferedRecords>, Range<usize>)>,
    open_bytes: usize,
    started: u64,
    running: Ordered<Result<(Vec<u8>, Vec<u8>)>>,
    written: Vec<Block>,
}

struct Sink {
    /// As the user will know it.
    name: String,
    to: Packing,
    /// Before the host's compression.
    offset: u64,
}

enum Packing {
    Plain(Counted),
    Packed(Box<millrace_codecs::Writer<Counted>>),
}

/// A file, and how many bytes it has been given.
struct Counted(Box<dyn Written>, u64);

impl Write for Counted {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1 += *written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_error(name: &str, reason: io::Error) -> anyhow::Error {
    match reason.kind() {
        io::ErrorKind::BrokenPipe => OutputLimitReached.into(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            anyhow!("cannot write {name}: {reason}; free some space and run it again")
        }
        _ => anyhow!("cannot write {name}: {reason}"),
    }
}

impl Sink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.offset += bytes.len() as u64;
        let written = match &mut self.to {
            Packing::Plain(target) => target.write_all(bytes),
            Packing::Packed(writer) => {
                let _activity = profile::during("compress, or wait for it");
                writer.write_all(bytes)
            }
        };
        written.map_err(|reason| write_error(&self.name, reason))
    }

    /// Runs a format's calls, writing what they give.
    fn drive(&mut self, calls: impl FnOnce(&mut dyn millrace_runtime::HostCallbacks) -> Result<()>) -> Result<()> {
        let result = calls(&mut Bytes(|bytes: &[u8]| self.write(bytes)));
        result.map_err(|error| locate(error, None, |fault| fault.location = Some(format!("writing {}", self.name))))
    }

    /// Returns the file's size.
    fn close(self) -> Result<u64> {
        let target = match self.to {
            Packing::Plain(target) => Ok(target),
            Packing::Packed(writer) => writer.finish(),
        };
        let size = target.and_then(|Counted(file, size)| file.finish().map(|()| size));
        size.map_err(|reason| write_error(&self.name, reason))
    }
}

impl BufferedRecords {
    pub fn new(layout: &Arc<Layout>, batch: &Batch<'_>, env: &Env) -> Result<Arc<Self>> {
        let (mut records, mut total, mut reservation) =
            (BatchBuilder::new(&layout.types), 0, env.memory_pool.new_reservation());
        let mut ends = vec![1; batch.rows()];
        [&batch.keys, &batch.values].into_iter().for_each(|column| column.add_row_bytes(&mut ends));
        ends.iter_mut().for_each(|size| *size = (total += *size, total).1);
        reservation.resize(total + size_of_val(&ends[..]))?;
        records.extend(batch, 0..batch.rows());
        Ok(Arc::new(Self { layout: layout.clone(), records, ends, reservation }))
    }

    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
    }

    fn write(
        &self,
        rows: Range<usize>,
        format: &mut OutputFormat,
        sink: &mut dyn millrace_runtime::HostCallbacks,
    ) -> Result<()> {
        if rows.len() == self.ends.len() {
            return format.write(&self.records.batch(), sink);
        }
        let mut some = BatchBuilder::new(&self.layout.types);
        some.extend(&self.records.batch(), rows);
        format.write(&some.batch(), sink)
    }
}

impl OutputFile {
    /// It ends after `wanted` records.
    pub fn create(
        target: &dyn Target,
        name: &[u8],
        output: &Output,
        layout: &Arc<Layout>,
        wanted: u64,
    ) -> Result<Self> {
        let (env, _activity) = (output.format.env.clone(), profile::during("create and close files"));
        let (name, target) = (target.shown(name), Counted(target.create(name)?, 0));
        let to = match output.outer_codec {
            Some(codec) => Packing::Packed(Box::new(
                codec.writer(target, Parallelism::new(env.thread_pools.get_cpu_pool()?, env.limits.threads))?,
            )),
            None => Packing::Plain(target),
        };
        let mut format = layout.take(&format!("writing {name}"))?;
        let mut sink = Sink { name, to, offset: 0 };
        sink.drive(|sink| format.begin(sink))?;
        let blocks = match layout.cutting {
            Cutting::Blocks(size) => {
                let thread_count = env.limits.threads.min(env.limits.memory / 8 / (size as usize).max(1));
                let running = Ordered::new(Parallelism::new(env.thread_pools.get_cpu_pool()?, thread_count));
                Some(Blocks {
                    size: size as usize,
                    open: Vec::new(),
                    open_bytes: 0,
                    started: 0,
                    running,
                    written: Vec::new(),
                })
            }
            _ => None,
        };
        Ok(Self { sink, layout: layout.clone(), joined: vec![layout.number], format, wanted, blocks, env })
    }

    fn admit(&mut self, layout: &Layout) -> Result<()> {
        if !self.joined.contains(&layout.number) {
            if !self.layout.can_join(layout)? {
                let (name, label, first, second) =
                    (&self.sink.name, self.format.plugin().label, &self.layout.types, &layout.types);
                bail!(
                    "{name} would hold records of both {first} and {second}, which {label} cannot join; put `{{part}}` in `name`"
                );
            }
            self.joined.push(layout.number);
        }
        Ok(())
    }

    /// Appends bytes that a format which can be cut anywhere has made.
    pub fn bytes(&mut self, layout: &Layout, bytes: &[u8]) -> Result<()> {
        self.admit(layout)?;
        self.sink.write(bytes)
    }

    /// Formats and appends records.
    pub fn records(&mut self, layout: &Arc<Layout>, batch: &Batch<'_>) -> Result<()> {
        if self.blocks.is_some() || layout.number != self.layout.number {
            return self.held(&BufferedRecords::new(layout, batch, &self.env)?);
        }
        self.sink.drive(|sink| self.format.write(batch, sink))
    }

    /// As `records`.
    pub fn held(&mut self, held: &Arc<BufferedRecords>) -> Result<()> {
        self.admit(&held.layout)?;
        let rows = held.ends.len().min(self.wanted.try_into().unwrap_or(usize::MAX));
        self.wanted -= rows as u64;
        if self.blocks.is_some() {
            return self.add_to_blocks(held);
        } else if held.layout.number == self.layout.number {
            self.sink.drive(|sink| held.write(0..rows, &mut self.format, sink))?;
        } else {
            let mut format = held.layout.take(&format!("writing {}", self.sink.name))?;
            self.sink.drive(|sink| held.write(0..rows, &mut format, sink))?;
            held.layout.give_back(format);
        }
        if self.wanted == 0 { Err(OutputLimitReached.into()) } else { Ok(()) }
    }

    fn add_to_blocks(&mut self, held: &Arc<BufferedRecords>) -> Result<()> {
        let mut start: usize = 0;
        while let Some(blocks) = self.blocks.as_mut().filter(|_| start < held.ends.len()) {
            let before = start.checked_sub(1).map_or(0, |last| held.ends[last]);
            let short = held.ends[start..].partition_point(|end| blocks.open_bytes + end - before < blocks.size);
            let end = (start + short + 1).min(held.ends.len());
            blocks.open.push((held.clone(), start..end));
            blocks.open_bytes += held.ends[end - 1] - before;
            start = end;
            if blocks.open_bytes >= blocks.size {
                let job = blocks.next_job(&self.layout, &self.sink.name);
                let _waiting = profile::during("waiting for blocks");
                blocks.running.push(job).map(|done| blocks.append(done, &mut self.sink)).transpose()?;
            }
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<()> {
        let mut written = Vec::new();
        if let Some(mut blocks) = self.blocks {
            // On this thread, which spares a small file the trip to the pool.
            let last = (!blocks.open.is_empty()).then(|| blocks.next_job(&self.layout, &self.sink.name)());
            while let Some(done) = blocks.running.pop() {
                blocks.append(done, &mut self.sink)?;
            }
            last.map(|done| blocks.append(done, &mut self.sink)).transpose()?;
            written = blocks.written;
        }
        self.sink.drive(|sink| self.format.end(&written, sink))?;
        self.layout.give_back(self.format);
        let _activity = profile::during("create and close files");
        self.env.stats.bytes_written.add(self.sink.close()?);
        self.env.stats.files_written.add(1);
        Ok(())
    }
}

impl Blocks {
    /// What turns the open block into its bytes and its note.
    fn next_job(
        &mut self,
        layout: &Arc<Layout>,
        name: &str,
    ) -> impl FnOnce() -> Result<(Vec<u8>, Vec<u8>)> + Send + use<> {
        let (records, number, layout, location) =
            (std::mem::take(&mut self.open), self.started, layout.clone(), format!("writing {name}"));
        (self.open_bytes, self.started) = (0, number + 1);
        move || {
            let mut format = layout.take(&location)?;
            let block = collect(|sink| {
                format.begin_block(number, sink)?;
                records.into_iter().try_for_each(|(held, rows)| held.write(rows, &mut format, sink))?;
                format.end_block(sink)
            });
            block
                .inspect(|_| layout.give_back(format))
                .map_err(|error| locate(error, None, |fault| fault.location = Some(location)))
        }
    }

    fn append(&mut self, done: Result<(Vec<u8>, Vec<u8>)>, sink: &mut Sink) -> Result<()> {
        let (bytes, note) = done?;
        self.written.push(Block { offset: sink.offset, length: bytes.len() as u64, note });
        sink.write(&bytes)
    }
}
