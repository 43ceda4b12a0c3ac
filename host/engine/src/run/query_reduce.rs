//! The reduce phase of a query's stage: sorted shuffle records through its reducer and operators.

use crate::output::{Outputs, Piece, TaskName, Writer};
use crate::plan::Plan;
use crate::query::{FunctionCaller, RunnableStage, create_value_error};
use anyhow::Result;
use millrace_query::expr::PluginCaller;
use millrace_query::{ReduceChain, TaskContext};
use millrace_records::{Batch, span};
use millrace_shuffle::{Encoded, Shuffle};
use millrace_system::WorkerHandle;

/// `shuffle` has the keys of the reduce task `task_index`, and no others.
pub fn run(
    plan: &Plan,
    stage: &RunnableStage,
    shuffle: &Shuffle,
    task_index: usize,
    outputs: &Outputs<'_>,
) -> Result<()> {
    let Some(reduce) = &stage.get_stage().reduce else { return Ok(()) };
    let stats = &plan.env.stats;
    stats.begin("divide", 0);
    let ranges = shuffle.units()?;
    stats.begin("reduce", ranges.iter().flat_map(|range| &range.loads).map(|batch| batch.weight).sum());
    let types = stage.get_stage().get_record_type();
    let task = TaskName::Reduce(if stage.writes_one_file() { 0 } else { task_index });
    shuffle.read(&ranges, |worker, mut sorter| {
        let mut chain = ReduceChain::new(stage.get_stage(), reduce, &stage.resources)?;
        let mut context =
            ReduceContext { worker, writer: outputs.writer(worker), functions: FunctionCaller::new(&stage.functions) };
        let mut key_spans = Vec::new();
        let mut value_spans = Vec::new();
        while let Some(range_index) = worker.next() {
            context.writer.begin_task(plan.splits.len() + range_index)?;
            let piece = Piece { task, number: range_index, of_task: 0..ranges.len(), of_phase: 0..ranges.len() };
            context.writer.begin_piece(&piece, Some(&types))?;
            for batch in &ranges[range_index].loads {
                sorter.sort(batch)?;
                let (records, heap) = sorter.sorted();
                for records in records.chunks(ReduceChain::MAX_RECORD_COUNT) {
                    worker.check()?;
                    key_spans.clear();
                    value_spans.clear();
                    for record in records {
                        let key_end = record.start as usize + record.key_length as usize;
                        key_spans.push(span(record.start as usize, key_end));
                        value_spans.push(span(key_end, key_end + record.value_length as usize));
                    }
                    chain.push(
                        Encoded { heap, spans: &key_spans },
                        Encoded { heap, spans: &value_spans },
                        &mut context,
                    )?;
                }
                stats.progress.add(batch.weight);
            }
            chain.finish_key_range(&mut context)?;
            context.writer.end_piece()?;
        }
        context.writer.finish()
    })
}

/// What the operators see of one thread's work.
struct ReduceContext<'a> {
    worker: &'a WorkerHandle<'a>,
    writer: Writer<'a>,
    functions: FunctionCaller<'a>,
}

impl TaskContext for ReduceContext<'_> {
    fn emit(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.worker.check()?;
        self.writer.emit(None, batch)
    }

    fn reject(&mut self, _: usize, reason: &str) -> Result<()> {
        Err(create_value_error(reason))
    }

    fn get_plugin_caller(&mut self) -> &mut dyn PluginCaller {
        &mut self.functions
    }
}
