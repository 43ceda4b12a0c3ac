//! Map tasks: each split through its format and its operators.

use super::chain::{Chain, TaskContext};
use super::fetching::{Fetched, InputPrefetcher};
use super::sink::{MapOutputSink, MapPhase};
use crate::input::Source;
use crate::operator::{MapOperator, OperatorOutput, SplitContext};
use crate::output::OutputLimitReached;
use crate::plan::{MapPipeline, Plan};
use anyhow::Result;
use millrace_records::Batch;
use millrace_runtime::{HostCallbacks, InputFormat, locate};
use millrace_system::{TaskScheduler, WorkerHandle};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

const MAX_BUNDLE_WEIGHT: u64 = 8 << 20;
/// How much of each input `--sample` reads.
const SAMPLE_BYTES: u64 = 1 << 20;

pub fn run(phase: &MapPhase<'_>) -> Result<()> {
    let (plan, threads) = (phase.plan, phase.plan.env.limits.threads);
    plan.env.stats.begin("map", plan.input_bytes);
    let sampling = plan.destination.is_sampled();
    let even = plan.splits.iter().map(|split| plan.weight(split)).sum::<u64>() / (threads as u64 * 16);
    let bundles = bundles(plan, if sampling { u64::MAX } else { even.min(MAX_BUNDLE_WEIGHT) });
    let fetching = InputPrefetcher::new(plan, &bundles).filter(|_| !sampling);
    let row_limit = phase.row_limit.as_ref();
    TaskScheduler::run(bundles.len(), threads, |turn| {
        let (mut worker, mut direct) = (Worker::new(plan, turn), phase.direct(turn)?);
        while let Some(bundle) =
            turn.next().filter(|bundle| !row_limit.is_some_and(|limit| limit.should_stop(bundles[*bundle].start)))
        {
            direct.begin_task(bundles[bundle].start)?;
            worker.fetched = fetching.as_ref().map_or(Ok(None), |fetching| fetching.take(bundle))?;
            worker.sample_left = sampling.then_some(SAMPLE_BYTES);
            worker.spare_core = turn.none_left() && !bundles.len().is_multiple_of(threads);
            match bundles[bundle].clone().try_for_each(|number| worker.map(number, &mut direct)) {
                Err(error) if (sampling || row_limit.is_some()) && error.is::<OutputLimitReached>() => {
                    direct.end_split([0, 0])?
                }
                Err(error) if let Some(limit) = row_limit => limit.record_failure(bundles[bundle].start, error),
                result => result?,
            }
        }
        worker.flush(&mut direct)?;
        drop(worker);
        direct.finish()
    })?;
    row_limit.map_or(Ok(()), |limit| limit.finish())
}

/// Runs of one input's splits that are taken together, so that small ones cost little. Several weigh `most` at most.
pub fn bundles(plan: &Plan, most: u64) -> Vec<Range<usize>> {
    let (mut bundles, mut last_weight) = (Vec::<Range<usize>>::new(), 0);
    for (number, weight) in plan.splits.iter().map(|split| plan.weight(split)).enumerate() {
        match bundles
            .last_mut()
            .filter(|last| plan.input_of(last.start) == plan.input_of(number) && last_weight + weight <= most)
        {
            Some(last) => (last.end, last_weight) = (number + 1, last_weight + weight),
            None => {
                bundles.push(number..number + 1);
                last_weight = weight;
            }
        }
    }
    bundles
}

type OperatorChain<'a> = Vec<Box<dyn MapOperator + 'a>>;

/// One thread's formats and operators.
pub struct Worker<'a> {
    plan: &'a Plan,
    turn: &'a WorkerHandle<'a>,
    /// By pipeline, for the pipelines of `input`.
    formats: HashMap<usize, InputFormat>,
    /// Each with the index of the last split that it processed.
    operators: BTreeMap<usize, (usize, OperatorChain<'a>)>,
    input: usize,
    buffer: Vec<u8>,
    /// The bytes that a sample may still read.
    sample_left: Option<u64>,
    spare_core: bool,
    fetched: Option<Fetched>,
}

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan, turn: &'a WorkerHandle<'a>) -> Self {
        let (formats, operators, buffer) = Default::default();
        Self { plan, turn, formats, operators, input: 0, buffer, sample_left: None, spare_core: false, fetched: None }
    }

    /// Reads the split `split_index` into `sink`.
    pub fn map(&mut self, split_index: usize, sink: &mut dyn MapOutputSink) -> Result<()> {
        let plan = self.plan;
        let split = &plan.splits[split_index];
        let pipeline = &plan.map_pipelines[split.pipeline];
        let entry = plan.entry(split);
        if std::mem::replace(&mut self.input, pipeline.input) != pipeline.input {
            self.flush(sink)?;
            (self.formats, self.operators) = Default::default();
        }
        let mut format = self.formats.remove(&split.pipeline).map_or_else(|| pipeline.open_format(), Ok)?;
        let mut operators = refresh_operators(pipeline, self.operators.remove(&split.pipeline).unwrap_or_default().1)?;
        sink.begin_split(split_index)?;

        let mut task = TaskContext { plan, split_index, pipeline, worker: self.turn, sink, emitted_count: 0 };
        let description = task.describe_offset("from", split.start);
        let info = entry.split(&plan.job.directory, split.start, split.end);
        let source = Source::new(entry, &plan.env, &mut self.buffer, self.spare_core);
        let mut context = InputFormatContext {
            source: source.expected_by(self.fetched.as_ref().map(|fetched| &fetched.ahead)),
            chain: Chain::new(&mut operators, &mut task),
            read_count: 0,
            sample_left: &mut self.sample_left,
        };
        let mut read_split = || {
            let tag = &plan.job.inputs[pipeline.input].tag;
            context.chain.start(&SplitContext { path: &info.path, tag, description: &description })?;
            format.begin_task(&description);
            format.read(&info, &pipeline.reads, &mut context)?;
            context.source.finish()?;
            context.chain.finish()
        };
        let mut result = read_split();
        // A query's operators hold partial results, which the end of a sample  must not lose.
        let is_stopped = plan.stage.is_some()
            && result.as_ref().is_err_and(|error| error.is::<OutputLimitReached>())
            && context.sample_left.is_some_and(|left| left == 0);
        if is_stopped {
            result = context.chain.finish();
        }
        let is_intermediate = plan.stage.as_ref().is_some_and(|stage| stage.is_intermediate_input(pipeline.input));
        let read_count = context.read_count;
        result.map_err(|error| {
            locate(error, None, |error| {
                let offset = error.at.filter(|_| error.label == pipeline.format.label);
                let preposition = if error.verb == "panicked" { "after the record at" } else { "at" };
                error.location = Some(offset.map_or(description, |offset| task.describe_offset(preposition, offset)));
            })
        })?;
        self.operators.insert(split.pipeline, (split_index, operators));
        if is_stopped {
            return Err(OutputLimitReached.into());
        }
        self.formats.insert(split.pipeline, format);
        task.sink.end_split(if is_intermediate { [0, 0] } else { [read_count, task.emitted_count] })
    }

    /// Emits to `sink` what the operators have kept from the splits so far.
    pub fn flush(&mut self, sink: &mut dyn MapOutputSink) -> Result<()> {
        let plan = self.plan;
        for (pipeline_index, (split_index, operators)) in &mut self.operators {
            let pipeline = &plan.map_pipelines[*pipeline_index];
            let mut task =
                TaskContext { plan, split_index: *split_index, pipeline, worker: self.turn, sink, emitted_count: 0 };
            Chain::new(operators, &mut task).flush()?;
        }
        Ok(())
    }
}

/// The operators of `pipeline` for a new split, reusing those in `previous` that allow it.
fn refresh_operators<'a>(pipeline: &'a MapPipeline, previous: OperatorChain<'a>) -> Result<OperatorChain<'a>> {
    let reusable: Vec<_> = previous.into_iter().map(|operator| operator.is_reusable().then_some(operator)).collect();
    let mut reusable = reusable.into_iter();
    let operators = pipeline.operators.iter().enumerate().map(|(index, factory)| {
        reusable.next().flatten().map_or_else(|| factory.create_operator(index + 1 < pipeline.operators.len()), Ok)
    });
    operators.collect()
}

/// What a format sees of the host.
struct InputFormatContext<'a, 'task, 'plan> {
    source: Source<'a>,
    chain: Chain<'a, 'task, 'plan>,
    /// The records that it has emitted or rejected.
    read_count: u64,
    sample_left: &'a mut Option<u64>,
}

impl HostCallbacks for InputFormatContext<'_, '_, '_> {
    fn emit(&mut self, _: Option<&str>, batch: &Batch<'_>, offsets: &[u64]) -> Result<()> {
        self.read_count += batch.rows() as u64;
        self.chain.emit(None, batch, &offsets)?;
        if *self.sample_left == Some(0) { Err(OutputLimitReached.into()) } else { Ok(()) }
    }

    fn reject(&mut self, offset: u64, reason: &str) -> Result<()> {
        self.read_count += 1;
        self.chain.reject(offset as usize, Some(offset), reason)
    }

    fn read(&mut self, file: usize, offset: u64, length: usize) -> Result<&[u8]> {
        self.chain.check_cancellation()?;
        let bytes = self.source.read(file, offset, length)?;
        *self.sample_left = self.sample_left.map(|left| left.saturating_sub(bytes.len() as u64));
        Ok(bytes)
    }

    fn get_relative_path(&self) -> Result<&[u8]> {
        self.source.get_relative_path()
    }

    fn is_rereading(&self) -> bool {
        self.source.is_rereading()
    }

    fn count(&mut self, name: &str, amount: i64) -> Option<Result<()>> {
        Some(self.chain.count(name, amount))
    }
}
