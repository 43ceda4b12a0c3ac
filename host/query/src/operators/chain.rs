//! One thread's instances of a stage's operators.

use super::broadcast::Probe;
use super::evaluate::Evaluate;
use super::final_aggregate::FinalAggregate;
use super::merge_join::{MergeJoin, ShuffleJoinSide};
use super::partial_aggregate::PartialAggregate;
use super::sort::{FinalSort, PartialSort};
use super::unnest::Unnest;
use super::{
    Chunk, Downstream, FlushScope, MAX_CHUNK_ROWS, Operator, Reducer, ScanDecoder, StageResources, TaskContext,
};
use crate::physical::{OperatorKind, OperatorPlan, ReducePhase, ReducerPlan, Stage};
use anyhow::Result;
use millrace_records::{Batch, Kind, RecordType};
use millrace_shuffle::Encoded;

/// The operators between an input's records and the shuffle or output.
pub struct MapChain<'r> {
    decoder: ScanDecoder,
    chain: Chain<'r>,
}

/// The reducer and the operators after it.
pub struct ReduceChain<'r> {
    reducer: Box<dyn Reducer + 'r>,
    chain: Chain<'r>,
}

struct Chain<'r> {
    operators: Vec<Box<dyn Operator + 'r>>,
    output_type: RecordType,
}

fn create_operator<'r>(plan: &'r OperatorPlan, resources: &'r StageResources) -> Result<Box<dyn Operator + 'r>> {
    Ok(match &plan.kind {
        OperatorKind::Evaluate { filters, outputs } => Box::new(Evaluate::new(filters, outputs)),
        OperatorKind::Unnest { list_count } => Box::new(Unnest { list_count: *list_count }),
        OperatorKind::Probe { join, stage_index } => {
            Box::new(Probe::new(join, &resources.broadcast_tables[stage_index]))
        }
        OperatorKind::PartialAggregate(plan) => Box::new(PartialAggregate::new(plan, resources)?),
        OperatorKind::ShuffleJoinSide { join, side } => Box::new(ShuffleJoinSide::new(join, *side)),
        OperatorKind::PartialSort(plan) => Box::new(PartialSort::new(plan, resources)),
    })
}

impl<'r> Chain<'r> {
    fn connect<'a>(&'a mut self, context: &'a mut dyn TaskContext, first_row: usize) -> Downstream<'a, 'r> {
        Downstream { operators: &mut self.operators, output_type: &self.output_type, context, first_row }
    }
}

impl Stage {
    /// Returns the type of the records that its map tasks emit.
    pub fn get_map_output_type(&self) -> RecordType {
        if self.reduce.is_some() { RecordType::new(Kind::Bytes, Kind::Bytes) } else { self.get_record_type() }
    }
}

impl<'r> MapChain<'r> {
    /// `decoder` is for the records of `stage.inputs[input_index]`.
    pub fn new(
        stage: &'r Stage,
        input_index: usize,
        decoder: ScanDecoder,
        resources: &'r StageResources,
    ) -> Result<Self> {
        let cast = decoder.create_cast().map(|cast| Ok(Box::new(cast) as Box<dyn Operator>));
        let operators = stage.inputs[input_index].operators.iter().map(|plan| create_operator(plan, resources));
        let operators = cast.into_iter().chain(operators).collect::<Result<_>>()?;
        Ok(Self { decoder, chain: Chain { operators, output_type: stage.get_map_output_type() } })
    }

    /// Sets the value of `filename`.
    pub fn set_path(&mut self, path: &[u8]) {
        self.decoder.set_path(path);
    }

    /// Runs the operators on validated records.
    pub fn push(&mut self, batch: &Batch<'_>, context: &mut dyn TaskContext) -> Result<()> {
        let row_count = batch.rows();
        let columns = self.decoder.decode(batch);
        if row_count <= 2 * MAX_CHUNK_ROWS {
            return self.chain.connect(context, 0).push(Chunk::new(row_count, columns));
        }
        (0..row_count).step_by(MAX_CHUNK_ROWS).try_for_each(|start| {
            let rows = start..row_count.min(start + MAX_CHUNK_ROWS);
            let columns = columns.iter().map(|column| column.as_borrowed().slice(rows.clone())).collect();
            self.chain.connect(context, start).push(Chunk::new(rows.len(), columns))
        })
    }

    /// Emits what the operators have buffered.
    pub fn flush(&mut self, scope: FlushScope, context: &mut dyn TaskContext) -> Result<()> {
        self.chain.connect(context, 0).flush(scope)
    }
}

impl<'r> ReduceChain<'r> {
    /// The most records to `push` at a time.
    pub const MAX_RECORD_COUNT: usize = MAX_CHUNK_ROWS;

    /// `reduce` is the reduce phase of `stage`.
    pub fn new(stage: &Stage, reduce: &'r ReducePhase, resources: &'r StageResources) -> Result<Self> {
        let reducer: Box<dyn Reducer> = match &reduce.reducer {
            ReducerPlan::Aggregate(plan) => Box::new(FinalAggregate::new(plan, resources)),
            ReducerPlan::Join(plan) => Box::new(MergeJoin::new(plan, resources)),
            ReducerPlan::Sort(plan) => Box::new(FinalSort::new(plan)),
        };
        let operators = reduce.operators.iter().map(|plan| create_operator(plan, resources)).collect::<Result<_>>()?;
        Ok(Self { reducer, chain: Chain { operators, output_type: stage.get_record_type() } })
    }

    /// Takes the next records in order of key.
    pub fn push(&mut self, keys: Encoded<'_>, values: Encoded<'_>, context: &mut dyn TaskContext) -> Result<()> {
        self.reducer.push(keys, values, &mut self.chain.connect(context, 0))
    }

    /// Ends a range of keys, and emits all its rows.
    pub fn finish_key_range(&mut self, context: &mut dyn TaskContext) -> Result<()> {
        let mut next = self.chain.connect(context, 0);
        self.reducer.finish(&mut next)?;
        next.flush(FlushScope::All)
    }
}
