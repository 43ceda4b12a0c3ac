//! Where tasks send their records.

use super::destination::Destination;
use super::file::{BufferedRecords, OutputFile};
use super::layout::{Bytes, Layout};
use super::names::TaskName;
use super::parts::{Item, Part, Piece, PieceWriter};
use super::routed::{Routed, Routing, write_files};
use super::spec::Output;
use super::target::Target;
use anyhow::{Result, anyhow, bail};
use millrace_job::suggestion;
use millrace_records::{Batch, RecordType, Value};
use millrace_runtime::{Env, OutputFormat};
use millrace_shuffle::Shuffle;
use millrace_system::WorkerHandle;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

/// What each thread may hold of a file while an earlier piece is being written: a map-only split's worth.
const MOST_HELD_BYTES: usize = 48 << 20;

/// What writing needs to know of a plan.
#[derive(Clone, Copy)]
pub struct OutputSpec<'a> {
    pub env: &'a Arc<Env>,
    /// The main output, and then the named ones.
    pub outputs: &'a [Arc<Output>],
    pub destination: &'a Destination,
    /// The named outputs whose records the job has asked to drop.
    pub discarded_outputs: &'a [String],
}

/// All of a running job's outputs.
pub struct Outputs<'a> {
    spec: OutputSpec<'a>,
    target: &'a dyn Target,
    /// By their first pieces' numbers.
    parts: Mutex<HashMap<usize, Arc<Part>>>,
    pub routed: Routed,
    /// Whether the main output's one file is put together by name, as it must be from several processes' tasks.
    pub joins_parts: bool,
}

/// One thread's way in.
pub struct Writer<'a> {
    outputs: &'a Outputs<'a>,
    turn: &'a WorkerHandle<'a>,
    /// The current task's default file name.
    part_name: String,
    piece: Option<(usize, PieceWriter)>,
    /// The main output's layout for the current piece, and this thread's instance of its format.
    layout: Option<(Arc<Layout>, Option<OutputFormat>)>,
    routing: Routing<'a>,
}

impl<'a> Outputs<'a> {
    /// `routed` is for the files that are named by record.
    pub fn new(spec: OutputSpec<'a>, target: &'a dyn Target, routed: Shuffle) -> Self {
        Self { spec, target, parts: Mutex::default(), routed: Routed::new(routed), joins_parts: false }
    }

    pub fn writer(&'a self, turn: &'a WorkerHandle<'a>) -> Writer<'a> {
        Writer {
            outputs: self,
            turn,
            part_name: String::new(),
            piece: None,
            layout: None,
            routing: Routing::new(&self.routed),
        }
    }

    /// Writes the files that are named by record, once every writer has ended.
    pub fn finish(&self) -> Result<()> {
        if self.target.is_one_file()
            || !self.joins_parts && !self.spec.outputs.iter().any(|output| output.is_named_by_record())
        {
            return Ok(());
        }
        write_files(self.spec.env, self.spec.outputs, &self.routed, self.target)
    }
}

impl Writer<'_> {
    /// Starts some work whose number orders it among all the job's.
    pub fn begin_task(&mut self, number: usize) -> Result<()> {
        self.routing.writer.begin_task(number)
    }

    /// Starts a piece of a task. `types` is none if only named outputs will be emitted to.
    pub fn begin_piece(&mut self, piece: &Piece, types: Option<&RecordType>) -> Result<()> {
        let Outputs { spec, target, parts, .. } = self.outputs;
        self.part_name = piece.task.to_string();
        let (Some(types), output) = (types, &spec.outputs[0]) else { return Ok(()) };
        let (layout, format) = match self.layout.take().filter(|(layout, _)| layout.types == *types) {
            Some(same) => self.layout.insert(same),
            None => self.layout.insert((output.layout(types)?, None)),
        };
        if let Some(format) = format {
            format.begin_task(&format!("writing {}", self.part_name));
        }
        let Some(template) = output.by_task() else { return Ok(()) };
        let name = || {
            let mut name = Vec::new();
            template.render(&self.part_name, Value::Null, &mut name);
            output.add_extension(&mut name);
            name
        };
        if self.outputs.joins_parts {
            let is_first = matches!(piece.task, TaskName::Map(0) | TaskName::Reduce(0));
            return if is_first { self.routing.touch(output, layout, &name()) } else { Ok(()) };
        }
        let pieces = if template.uses_part() && !target.is_one_file() { &piece.of_task } else { &piece.of_phase };
        let limits = &spec.env.limits;
        let most_held = (MOST_HELD_BYTES * limits.threads).min(limits.memory / 8);
        let part = parts.lock().entry(pieces.start).or_insert_with(|| Part::new(pieces.clone(), most_held)).clone();
        if piece.number == pieces.start {
            part.start(OutputFile::create(
                *target,
                &name(),
                output,
                layout,
                spec.destination.get_record_limit().unwrap_or(u64::MAX),
            )?);
        }
        self.piece = Some((pieces.start, part.writer(piece.number)));
        Ok(())
    }

    /// `name` is none for the main output.
    pub fn emit(&mut self, name: Option<&str>, batch: &Batch<'_>) -> Result<()> {
        let (spec, turn) = (self.outputs.spec, self.turn);
        let env = &spec.env;
        env.stats.records_written.add(batch.rows());
        let Some((layout, format)) = self.layout.as_mut().filter(|_| name.is_none()) else {
            return self.emit_named(name, batch);
        };
        let Some((_, piece)) = &mut self.piece else {
            return self.routing.push(&spec.outputs[0], layout, &self.part_name, batch);
        };
        if !layout.cut_anywhere() || spec.destination.get_record_limit().is_some() {
            let held = BufferedRecords::new(layout, batch, env)?;
            return piece.push(turn, held.bytes(), |file| file.held(&held), || Ok(Item::Records(held.clone())));
        }
        let format = match format {
            Some(format) => format,
            none => none.insert(layout.take(&format!("writing {}", self.part_name))?),
        };
        let hold = |bytes: &[u8]| {
            let mut reservation = env.memory_pool.new_reservation();
            reservation.resize(bytes.len() + 64).map(|()| Item::Bytes(layout.clone(), bytes.to_vec(), reservation))
        };
        format.write(
            batch,
            &mut Bytes(|bytes: &[u8]| piece.push(turn, bytes.len(), |file| file.bytes(layout, bytes), || hold(bytes))),
        )
    }

    fn emit_named(&mut self, name: Option<&str>, batch: &Batch<'_>) -> Result<()> {
        let spec = self.outputs.spec;
        let output_name = name.unwrap_or_default();
        match spec.destination {
            Destination::Directory(_) => {}
            other if other.get_preview().is_some() => return Ok(()),
            _ if spec.discarded_outputs.iter().any(|discarded| discarded == output_name) => return Ok(()),
            Destination::Step(_) => bail!(
                "a plugin emits to the output `{output_name}`, and a step writes no files; run it as a job of its own, \
                 or set `discard-outputs = [\"{output_name}\"]` on the input that reads it"
            ),
            other => bail!(
                "a plugin emits to the output `{output_name}`, which {other} cannot hold; set `path` to a directory, \
                 and add an [outputs.{output_name}] table"
            ),
        }
        let output = spec.outputs.iter().find(|output| output.name.as_deref() == name).ok_or_else(|| {
            let (name, known) =
                (name.unwrap_or_default(), spec.outputs.iter().filter_map(|output| output.name.as_deref()));
            anyhow!(
                "a plugin emits to `{name}`, and the job has no [outputs.{name}] table; {}",
                suggestion(name, known)
            )
        })?;
        let layout = output.layout(&RecordType::new(batch.keys.ty.clone(), batch.values.ty.clone()))?;
        self.routing.push(output, &layout, &self.part_name, batch)
    }

    pub fn end_piece(&mut self) -> Result<()> {
        if let Some((first, piece)) = self.piece.take()
            && piece.finish()?
        {
            self.outputs.parts.lock().remove(&first);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.routing.writer.flush()
    }
}
