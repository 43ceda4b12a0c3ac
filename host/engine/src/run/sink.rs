//! Where map tasks' results go: into the job, or into the cache on their way there.

use super::bad_records::{BadRecord, BadRecords};
use super::collect::Collector;
use super::combine::Keys;
use super::row_limit::RowLimit;
use crate::output::{OutputLimitReached, Outputs, Piece, TaskName, Writer};
use crate::plan::Plan;
use anyhow::Result;
use millrace_records::{Batch, Column};
use millrace_shuffle::{Encoded, KeySample, Shuffle};
use millrace_system::{TaskScheduler, WorkerHandle};
use parking_lot::Mutex;

/// Takes all that splits give, one split after another.
pub trait MapOutputSink {
    fn begin_split(&mut self, number: usize) -> Result<()>;
    /// `output` is none for the main stream.
    fn emit(&mut self, output: Option<&str>, batch: &Batch<'_>) -> Result<()>;
    /// The combiner's partial results for encoded keys, in place of main-stream records of the current split's input.
    fn partials(&mut self, keys: Encoded<'_>, partials: &Column<'_>) -> Result<()>;
    /// `at` is where the plugin said.
    fn reject(&mut self, record: BadRecord, at: u64) -> Result<()>;
    /// With the numbers of records that were read and emitted.
    fn end_split(&mut self, counts: [u64; 2]) -> Result<()>;
    /// Adds to a plugin's counter.
    fn count(&mut self, name: &str, amount: i64) -> Result<()>;
}

/// What a job's map tasks share.
pub struct MapPhase<'a> {
    pub plan: &'a Plan,
    pub bad: &'a BadRecords<'a>,
    pub row_limit: Option<RowLimit>,
    shuffle: Option<&'a Shuffle>,
    outputs: &'a Outputs<'a>,
    sample: Mutex<KeySample>,
}

/// One thread's way into the shuffle and the outputs.
pub struct Direct<'a> {
    phase: &'a MapPhase<'a>,
    /// For a job with `[reduce]`.
    collector: Option<Collector<'a>>,
    /// For a query's stage, whose operators emit keys and values as bytes.
    query_writer: Option<millrace_shuffle::Writer>,
    first_split: usize,
    writer: Writer<'a>,
    pipeline: usize,
}

impl<'a> MapPhase<'a> {
    pub fn new(
        plan: &'a Plan,
        shuffle: Option<&'a Shuffle>,
        outputs: &'a Outputs<'a>,
        bad: &'a BadRecords<'a>,
    ) -> Self {
        Self {
            plan,
            bad,
            shuffle,
            outputs,
            row_limit: plan.stage.as_ref().and_then(|stage| stage.get_input_limit()).map(RowLimit::new),
            sample: Mutex::new(KeySample::new(plan.get_reduce_task_count().unwrap_or(1))),
        }
    }

    pub fn direct(&'a self, turn: &'a WorkerHandle<'a>) -> Result<Direct<'a>> {
        let collector = self
            .plan
            .reduce
            .as_ref()
            .zip(self.shuffle)
            .map(|(reduce, shuffle)| Collector::new(self.plan, reduce, shuffle))
            .transpose()?;
        let query_writer = self.shuffle.filter(|_| collector.is_none()).map(Shuffle::writer);
        Ok(Direct {
            phase: self,
            collector,
            query_writer,
            first_split: 0,
            writer: self.outputs.writer(turn),
            pipeline: 0,
        })
    }

    /// Gives a query's result its file, with any header, if no task will.
    pub fn write_empty_result(&self) -> Result<()> {
        let is_needed = self.plan.splits.is_empty() && self.shuffle.is_none();
        let Some(stage) = self.plan.stage.as_ref().filter(|_| is_needed) else { return Ok(()) };
        TaskScheduler::run(1, 1, |worker| {
            let mut writer = self.outputs.writer(worker);
            let piece = Piece { task: TaskName::Reduce(0), number: 0, of_task: 0..1, of_phase: 0..1 };
            writer.begin_piece(&piece, Some(&stage.get_stage().get_record_type()))?;
            writer.end_piece().and_then(|()| writer.finish())
        })
    }

    /// For the `range` partitioner, once every task has ended.
    pub fn take_sample(&self) -> KeySample {
        std::mem::replace(&mut *self.sample.lock(), KeySample::new(1))
    }
}

impl Direct<'_> {
    /// Starts a run of one input's splits. A thread's runs come in ascending order.
    pub fn begin_task(&mut self, first_split: usize) -> Result<()> {
        let plan = self.phase.plan;
        self.first_split = first_split;
        self.writer.begin_task(first_split)?;
        self.query_writer.iter_mut().try_for_each(|writer| writer.begin_task(first_split))?;
        self.collector
            .iter_mut()
            .try_for_each(|collector| collector.begin_task(first_split, plan.input_of(first_split)))
    }

    pub fn finish(self) -> Result<()> {
        self.query_writer.into_iter().try_for_each(|mut writer| writer.flush())?;
        self.collector
            .map(Collector::finish)
            .transpose()?
            .into_iter()
            .for_each(|sample| self.phase.sample.lock().merge(sample));
        self.writer.finish()
    }
}

impl MapOutputSink for Direct<'_> {
    fn begin_split(&mut self, number: usize) -> Result<()> {
        let plan = self.phase.plan;
        let map_only = self.phase.shuffle.is_none();
        self.pipeline = plan.splits[number].pipeline;
        // With a shuffle, named outputs have a file for each input, so that `split-size` changes nothing.
        let task = TaskName::Map(if map_only { plan.first_split + number } else { plan.input_of(number) });
        let of_phase = 0..plan.splits.len();
        let piece = match plan.writes_one_file() {
            true => Piece { task: TaskName::Reduce(0), number, of_task: of_phase.clone(), of_phase },
            false => Piece { task, number, of_task: number..number + 1, of_phase },
        };
        self.writer.begin_piece(&piece, map_only.then_some(&plan.map_pipelines[self.pipeline].emits))
    }

    fn emit(&mut self, output: Option<&str>, batch: &Batch<'_>) -> Result<()> {
        match &mut self.collector {
            Some(collector) if output.is_none() => collector.push(self.pipeline, batch),
            None if let Some(writer) = self.query_writer.as_mut().filter(|_| output.is_none()) => {
                let [keys, values] =
                    [&batch.keys, &batch.values].map(|column| Encoded { heap: column.heap, spans: column.fixed() });
                writer.push(0, keys, values, &[])?;
                let Some(limit) = &self.phase.row_limit else { return Ok(()) };
                limit.add_rows(self.first_split, batch.rows());
                if limit.should_stop(self.first_split) { Err(OutputLimitReached.into()) } else { Ok(()) }
            }
            _ => self.writer.emit(output, batch),
        }
    }

    fn partials(&mut self, keys: Encoded<'_>, partials: &Column<'_>) -> Result<()> {
        self.collector
            .iter_mut()
            .try_for_each(|collector| collector.fold(self.pipeline, Keys::OfPartials(keys), partials))
    }

    fn reject(&mut self, record: BadRecord, at: u64) -> Result<()> {
        self.phase.bad.add(record, at)
    }

    fn end_split(&mut self, [read, emitted]: [u64; 2]) -> Result<()> {
        let stats = &self.phase.plan.env.stats;
        stats.records_read.add(read);
        stats.map_emitted.add(emitted);
        self.writer.end_piece()
    }

    fn count(&mut self, name: &str, amount: i64) -> Result<()> {
        self.phase.plan.env.stats.count(name, amount)
    }
}
