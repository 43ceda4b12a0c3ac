//! Files that are named by record.
//!
//! Their records are shuffled by file name, so any number of files takes one open file for each thread
//! and no more than the budget, and tasks that name the same file are joined in task order.
//! A key here is the file's path, a source stands for an output and a layout, and a value is some consecutive
//! records, each side behind its length.

use super::file::OutputFile;
use super::layout::Layout;
use super::names;
use super::spec::{Naming, Output};
use super::target::{Target, named_twice};
use anyhow::{Result, anyhow};
use millrace_records::{Batch, BatchBuilder, append};
use millrace_runtime::{Env, PluginError, PortableTypes, Router, record_text};
use millrace_shuffle::{self as shuffle, Scratch, Shuffle, corrupt};
use millrace_system::excerpt;
use millrace_system::profile;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Ends the key of a name that came from a router with the codec's extension. If the router also gives that name
/// without it, the file is then refused as named twice. No name has this byte.
const OWN_EXTENSION: u8 = 0;

/// A job's records for such files.
pub struct Routed {
    pub shuffle: Shuffle,
    /// For each source, its output's number and its layout.
    sources: Mutex<Vec<(usize, Arc<Layout>)>>,
}

impl Routed {
    pub fn new(shuffle: Shuffle) -> Self {
        Self { shuffle, sources: Mutex::default() }
    }

    fn source(&self, output: &Output, layout: &Arc<Layout>) -> Result<u16> {
        let mut sources = self.sources.lock();
        let source = sources.iter().position(|(_, known)| Arc::ptr_eq(known, layout)).unwrap_or_else(|| {
            sources.push((output.number, layout.clone()));
            sources.len() - 1
        });
        source.try_into().map_err(|_| anyhow!("the outputs have over 65,536 types of record"))
    }

    /// Tells another process what its sources stand for.
    pub fn note(&self) -> Result<Vec<u8>> {
        let sources: Vec<_> =
            self.sources.lock().iter().map(|(output, layout)| (*output, PortableTypes::from(&layout.types))).collect();
        Ok(postcard::to_vec(&sources)?)
    }

    /// Its own source for each of those in another's `note`.
    pub fn adopt_note(&self, outputs: &[Arc<Output>], note: &[u8]) -> Result<Vec<u16>> {
        let own = |(output, types): (usize, PortableTypes)| {
            let output = outputs.get(output).ok_or_else(corrupt)?;
            self.source(output, &output.layout(&types.types()?)?)
        };
        postcard::from_bytes::<Vec<_>>(note)?.into_iter().map(own).collect()
    }
}

/// One thread's way in.
pub struct Routing<'a> {
    routed: &'a Routed,
    pub writer: shuffle::Writer,
    /// By output and layout.
    routers: HashMap<(usize, usize), Router>,
    sides: [Scratch; 2],
    names: Scratch,
    packed: Scratch,
}

impl<'a> Routing<'a> {
    pub fn new(routed: &'a Routed) -> Self {
        let (routers, sides, names, packed) = Default::default();
        Self { routed, writer: routed.shuffle.writer(), routers, sides, names, packed }
    }

    /// Has a file made, even if no record names it.
    pub fn touch(&mut self, output: &Output, layout: &Arc<Layout>, name: &[u8]) -> Result<()> {
        self.names.clear();
        self.packed.clear();
        self.names.push_with(|to| append(to, name));
        self.packed.push_with(|_| ());
        self.writer.push(self.routed.source(output, layout)?, self.names.encoded(), self.packed.encoded(), &[])
    }

    pub fn push(&mut self, output: &Output, layout: &Arc<Layout>, part: &str, batch: &Batch<'_>) -> Result<()> {
        let _activity = profile::during("name files");
        let [keys, values] = &mut self.sides;
        let sides = [layout.encodings[0].encode(&batch.keys, keys), layout.encodings[1].encode(&batch.values, values)];
        let (names, packed) = (&mut self.names, &mut self.packed);
        names.clear();
        packed.clear();
        let mut add = |name: &mut Vec<u8>, rows: Range<usize>| {
            let is_routed = matches!(output.naming, Naming::Router(_));
            let checked = if is_routed { output.check_extension(name, &layout.types) } else { Ok(()) };
            let had_extension = !output.add_extension(name) && is_routed && output.outer_codec.is_some();
            checked
                .and_then(|()| Ok(names::check(name)?))
                .map_err(|reason| (format!("`{}`: {reason}", excerpt(name, 300)), rows.start))?;
            names.push_with(|to| {
                output.name.iter().for_each(|directory| to.extend(directory.bytes().chain(*b"/")));
                append(to, name);
                to.extend(had_extension.then_some(OWN_EXTENSION));
            });
            packed.push_with(|to| {
                for side in rows.flat_map(|row| sides.map(|side| side.get(row))) {
                    shuffle::put_varint(side.len(), to);
                    append(to, side);
                }
            });
            Ok::<(), (String, usize)>(())
        };

        let mut start = 0;
        match &output.naming {
            Naming::Template(template) => {
                let (mut name, mut next) = (Vec::new(), Vec::new());
                template.render(part, batch.keys.get(0), &mut name);
                for row in 1..=batch.rows() {
                    next.clear();
                    if row < batch.rows() && (!template.uses_key() || sides[0].get(row) == sides[0].get(row - 1)) {
                        continue;
                    } else if row < batch.rows() {
                        template.render(part, batch.keys.get(row), &mut next);
                    }
                    if next != name {
                        let refused = |(reason, row)| {
                            anyhow!("a key gives the file name {reason}\n  record: {}", record_text(batch, row))
                        };
                        add(&mut name, std::mem::replace(&mut start, row)..row).map_err(refused)?;
                        std::mem::swap(&mut name, &mut next);
                    }
                }
            }
            Naming::Router(plugin) => {
                let router = match self.routers.entry((output.number, layout.number)) {
                    std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                    unknown => unknown.insert_entry(Router::open(plugin, &layout.types)?).into_mut(),
                };
                for run in router.route(part, batch)? {
                    start += run.rows as usize;
                    add(&mut run.name.into_bytes(), start - run.rows as usize..start).map_err(|(reason, row)| {
                        PluginError {
                            record: Some(record_text(batch, row)),
                            ..PluginError::new(plugin.label, "was stopped", format_args!("it named the file {reason}"))
                        }
                    })?;
                }
            }
        }
        self.writer.push(self.routed.source(output, layout)?, names.encoded(), packed.encoded(), &[])
    }
}

/// The file that a thread is writing, and the records gathered for it.
struct Open {
    name: Vec<u8>,
    output: usize,
    layout: Arc<Layout>,
    records: BatchBuilder,
    bytes: usize,
    file: OutputFile,
}

impl Open {
    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.bytes) > 0 {
            self.file.records(&self.layout, &self.records.batch())?;
            self.records.truncate(0);
        }
        Ok(())
    }

    fn close(mut self) -> Result<()> {
        self.flush()?;
        self.file.close()
    }
}

/// Writes every file, once all tasks have ended.
pub fn write_files(
    env: &Env,
    outputs: &[Arc<Output>],
    Routed { shuffle, sources }: &Routed,
    target: &dyn Target,
) -> Result<()> {
    let units = shuffle.units()?;
    let sources = sources.lock().clone();
    env.stats.begin("write", units.iter().flat_map(|unit| &unit.loads).map(|load| load.weight).sum());
    shuffle.read(&units, |turn, mut sorter| {
        while let Some(unit) = turn.next() {
            let mut current: Option<Open> = None;
            for load in &units[unit].loads {
                sorter.sort(load)?;
                let ((records, buffer), _activity) = (sorter.sorted(), profile::during("batch sorted records"));
                for record in records {
                    turn.check()?;
                    let (name, packed) = (record.key(buffer), record.value(buffer));
                    let &(output, ref layout) = sources.get(usize::from(record.source)).ok_or_else(corrupt)?;
                    if !record.repeats {
                        current.take_if(|open| open.name != name).map(Open::close).transpose()?;
                    }
                    let open = match &mut current {
                        Some(open) if open.output != output => return Err(named_twice(&target.shown(name))),
                        Some(open) => open,
                        None => {
                            let file = OutputFile::create(
                                target,
                                name.strip_suffix(&[OWN_EXTENSION]).unwrap_or(name),
                                &outputs[output],
                                layout,
                                u64::MAX,
                            )?;
                            let records = BatchBuilder::new(&layout.types);
                            current.insert(Open {
                                name: name.into(),
                                output,
                                layout: layout.clone(),
                                records,
                                bytes: 0,
                                file,
                            })
                        }
                    };
                    if open.layout.number != layout.number {
                        open.flush()?;
                        (open.layout, open.records) = (layout.clone(), BatchBuilder::new(&layout.types));
                    }
                    open.bytes += packed.len();
                    unpack(packed, layout, &mut open.records).ok_or_else(corrupt)?;
                    if open.bytes >= env.limits.batch_size {
                        open.flush()?;
                    }
                }
                env.stats.progress.add(load.weight);
            }
            current.map(Open::close).transpose()?;
        }
        Ok(())
    })
}

fn unpack(mut packed: &[u8], layout: &Layout, into: &mut BatchBuilder) -> Option<()> {
    while !packed.is_empty() {
        for (encoding, builder) in layout.encodings.iter().zip([&mut into.keys, &mut into.values]) {
            let length = shuffle::take_varint(&mut packed)?;
            encoding.decode(packed.split_off(..length)?, builder)?;
        }
    }
    Some(())
}
