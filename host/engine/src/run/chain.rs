//! Passes one split's records from each operator to the next, and from the last to the sink.

use super::bad_records::BadRecord;
use super::sink::MapOutputSink;
use crate::operator::{MapOperator, OperatorOutput, RowOffsets, SplitContext};
use crate::plan::{MapPipeline, Plan};
use anyhow::Result;
use millrace_records::Batch;
use millrace_runtime::locate;
use millrace_system::WorkerHandle;

/// One split's work.
pub struct TaskContext<'a> {
    pub plan: &'a Plan,
    pub split_index: usize,
    pub pipeline: &'a MapPipeline,
    pub worker: &'a WorkerHandle<'a>,
    pub sink: &'a mut dyn MapOutputSink,
    /// The records that have left the format and any mappers.
    pub emitted_count: u64,
}

impl TaskContext<'_> {
    /// The task, its file and `offset`, as a message names them.
    pub fn describe_offset(&self, preposition: &str, offset: u64) -> String {
        let path = self.plan.entry(&self.plan.splits[self.split_index]).path.display();
        format!("in map task {} ({path}, {preposition} byte {offset})", self.plan.first_split + self.split_index)
    }
}

/// The output of one link: the operators after it, and then the sink.
pub struct Chain<'a, 'task, 'plan> {
    /// The link whose output this is, as for `MapPipeline::get_label`.
    link_index: usize,
    operators: &'a mut [Box<dyn MapOperator + 'plan>],
    task: &'a mut TaskContext<'task>,
}

impl<'a, 'task, 'plan> Chain<'a, 'task, 'plan> {
    /// The output of the format.
    pub fn new(operators: &'a mut [Box<dyn MapOperator + 'plan>], task: &'a mut TaskContext<'task>) -> Self {
        Self { link_index: 0, operators, task }
    }

    pub fn start(&mut self, split: &SplitContext<'_>) -> Result<()> {
        self.operators.iter_mut().try_for_each(|operator| operator.start(split))
    }

    /// Finishes each operator in order, so that what one emits reaches the next before that is finished.
    pub fn finish(&mut self) -> Result<()> {
        let Some((operator, mut rest)) = self.split_first() else { return Ok(()) };
        operator.finish(&mut rest)?;
        rest.finish()
    }

    /// Has each operator emit what it has kept from earlier splits.
    pub fn flush(&mut self) -> Result<()> {
        let Some((operator, mut rest)) = self.split_first() else { return Ok(()) };
        operator.flush(&mut rest)?;
        rest.flush()
    }

    pub fn check_cancellation(&self) -> Result<()> {
        self.task.worker.check()
    }

    /// The next operator, and its output.
    fn split_first(&mut self) -> Option<(&mut (dyn MapOperator + 'plan), Chain<'_, 'task, 'plan>)> {
        let (operator, operators) = self.operators.split_first_mut()?;
        Some((&mut **operator, Chain { link_index: self.link_index + 1, operators, task: self.task }))
    }
}

impl OperatorOutput for Chain<'_, '_, '_> {
    fn emit(&mut self, output_name: Option<&str>, batch: &Batch<'_>, offsets: &dyn RowOffsets) -> Result<()> {
        self.check_cancellation()?;
        // A query's link is last, and what it emits depends on how splits are bundled, so what it takes is counted.
        if output_name.is_some() || self.operators.len() == usize::from(self.task.plan.stage.is_some()) {
            self.task.emitted_count += batch.rows() as u64;
        }
        let Some((operator, mut rest)) = self.split_first().filter(|_| output_name.is_none()) else {
            return self.task.sink.emit(output_name, batch);
        };
        operator.process(batch, offsets, &mut rest).map_err(|error| {
            locate(error, Some(rest.task.pipeline.get_label(rest.link_index)), |error| {
                let exact = error.at.and_then(|row| offsets.get_offset(row as usize)).map(|offset| ("at", offset));
                let nearest = exact.or_else(|| offsets.get_offset(0).map(|offset| ("at or after", offset)));
                error.location = nearest.map(|(preposition, offset)| rest.task.describe_offset(preposition, offset));
            })
        })
    }

    fn reject(&mut self, row_index: usize, offset: Option<u64>, reason: &str) -> Result<()> {
        let record = BadRecord::new(self.task.split_index, offset, self.link_index, reason);
        self.task.sink.reject(record, row_index as u64)
    }

    fn count(&mut self, name: &str, amount: i64) -> Result<()> {
        self.task.sink.count(name, amount)
    }
}
