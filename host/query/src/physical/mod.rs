//! A query as a sequence of stages, each a map phase and perhaps a shuffle and a reduce phase.

mod fragment;
mod join;
mod planner;

pub(crate) use planner::plan_stages;

use crate::aggregate::Aggregate;
use crate::expr::Expr;
use crate::logical::{JoinKind, RowRange};
use crate::row::{SortOrder, get_group_length};
use crate::table::TableScan;
use crate::types::{DataType, Field};
use millrace_records::{Kind, RecordType, Type};
use std::sync::Arc;

/// The most memory that one stage's broadcast tables take together. It is a constant, and not a share of the job's
/// memory, because a broadcast join and a shuffled one order their rows differently.
pub const MAX_BROADCAST_BYTES: u64 = 64 << 20;

/// Gives the length of a key's group prefix, or `None` if the key ends before that does.
type GroupLengthFunction = fn(&[u8]) -> Option<usize>;

/// One job of a query.
#[derive(Clone)]
pub struct Stage {
    /// In the order of their rows.
    pub inputs: Vec<StageInput>,
    /// Without one, the inputs' rows are the stage's output.
    pub reduce: Option<ReducePhase>,
    /// The columns of its output.
    pub fields: Vec<Field>,
    /// Whether a join will broadcast the output if that is small enough, so that planning needs its size.
    pub is_broadcast_candidate: bool,
}

/// A source of rows, and the operators that map tasks apply to them.
#[derive(Clone)]
pub struct StageInput {
    /// What is read.
    pub source: Source,
    /// If the stage has a reduce phase, the last one makes shuffle records.
    pub operators: Vec<OperatorPlan>,
}

/// What a stage reads.
#[derive(Clone, Debug)]
pub enum Source {
    /// One of the query's tables.
    Table(TableScan),
    /// The output of the earlier stage with this index.
    Stage(usize),
}

/// What follows a stage's shuffle.
#[derive(Clone)]
pub struct ReducePhase {
    pub(crate) reducer: ReducerPlan,
    /// The reducer, as a plan shows it.
    pub description: String,
    /// Applied to the reducer's rows in the same task.
    pub operators: Vec<OperatorPlan>,
}

/// One link of a task's chain.
#[derive(Clone)]
pub struct OperatorPlan {
    pub(crate) kind: OperatorKind,
    /// As a plan shows it. It is empty if the operator only selects columns.
    pub descriptions: Vec<String>,
}

/// Expressions refer to the columns of the operator's input by position.
#[derive(Clone)]
pub(crate) enum OperatorKind {
    Evaluate {
        filters: Vec<Expr>,
        outputs: Vec<Expr>,
    },
    /// The first `list_count` columns are lists, and are replaced by their items.
    Unnest {
        list_count: usize,
    },
    /// The input is keys and then probe columns. The stage's output is keys and then build columns.
    Probe {
        join: Arc<JoinPlan>,
        stage_index: usize,
    },
    /// The others make shuffle records, from keys and then other columns.
    PartialAggregate(Arc<AggregatePlan>),
    ShuffleJoinSide {
        join: Arc<JoinPlan>,
        side: JoinSide,
    },
    PartialSort(Arc<SortPlan>),
}

#[derive(Clone)]
pub(crate) enum ReducerPlan {
    Aggregate(Arc<AggregatePlan>),
    Join(Arc<JoinPlan>),
    Sort(Arc<SortPlan>),
}

/// The input is the keys and then the arguments, and the output is the keys and then each call's result.
pub(crate) struct AggregatePlan {
    pub key_count: usize,
    pub input_types: Vec<DataType>,
    pub calls: Vec<AggregateCall>,
}

pub(crate) struct AggregateCall {
    pub aggregate: Aggregate,
    /// Positions in the input.
    pub argument_columns: Vec<usize>,
    pub order_columns: Vec<usize>,
    pub orders: Vec<SortOrder>,
}

/// In the shuffle a key's build rows come first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JoinSide {
    Build,
    Probe,
}

pub(crate) struct JoinPlan {
    pub kind: JoinKind,
    /// One for each key: whether a null matches a null.
    pub matches_null: Vec<bool>,
    pub probe_types: Vec<DataType>,
    pub build_types: Vec<DataType>,
    /// The conditions other than the keys' equality. They and `outputs` index probe columns and then build columns.
    pub residuals: Vec<Expr>,
    pub outputs: Vec<usize>,
}

pub(crate) struct SortPlan {
    pub orders: Vec<SortOrder>,
    pub value_types: Vec<DataType>,
    pub row_range: RowRange,
}

impl Stage {
    /// Returns the type of its output records: rows under a null key.
    pub fn get_record_type(&self) -> RecordType {
        RecordType::new(
            Kind::Null,
            Type::nested(Kind::Row, Vec::from_iter(self.fields.iter().map(Field::to_record_type))),
        )
    }

    /// Returns the indexes of the stages whose outputs it holds in memory.
    pub fn get_broadcast_stages(&self) -> std::collections::BTreeSet<usize> {
        let get_stage_index = |operator: &OperatorPlan| match operator.kind {
            OperatorKind::Probe { stage_index, .. } => Some(stage_index),
            _ => None,
        };
        self.get_operators().filter_map(get_stage_index).collect()
    }

    /// Whether it reads or broadcasts the output of the stage `stage_index`.
    pub fn reads_stage(&self, stage_index: usize) -> bool {
        let is_source = |input: &StageInput| matches!(input.source, Source::Stage(index) if index == stage_index);
        self.inputs.iter().any(is_source) || self.get_broadcast_stages().contains(&stage_index)
    }

    pub(crate) fn get_operators(&self) -> impl Iterator<Item = &OperatorPlan> {
        let reduce_operators = self.reduce.iter().flat_map(|reduce| &reduce.operators);
        self.inputs.iter().flat_map(|input| &input.operators).chain(reduce_operators)
    }
}

impl ReducePhase {
    /// If the result needs only the first shuffle records in input order, returns how many.
    pub fn get_input_limit(&self) -> Option<u64> {
        match &self.reducer {
            ReducerPlan::Sort(sort) if sort.orders.is_empty() => sort.row_range.get_end(),
            _ => None,
        }
    }

    /// Whether keys start with a uniform hash, so that tasks can divide them by their first bytes.
    pub fn has_hashed_keys(&self) -> bool {
        match &self.reducer {
            ReducerPlan::Aggregate(aggregate) => aggregate.key_count > 0,
            ReducerPlan::Join(join) => !join.matches_null.is_empty(),
            ReducerPlan::Sort(_) => false,
        }
    }

    /// Returns the function that gives the length of the prefix of a key whose records one thread must reduce.
    pub fn get_group_length_function(&self) -> Option<GroupLengthFunction> {
        match &self.reducer {
            ReducerPlan::Sort(sort) if sort.row_range == RowRange::default() => None,
            ReducerPlan::Sort(_) => Some(|_| Some(0)),
            _ => Some(get_group_length),
        }
    }
}
