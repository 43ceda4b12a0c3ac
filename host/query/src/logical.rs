//! The relational algebra that the binder produces and the optimiser rewrites.

use crate::aggregate::{Aggregate, SortKey};
use crate::expr::Expr;
use std::collections::BTreeSet;

/// Identifies a column throughout a query. `Expr` columns are these until the physical planner makes them positions.
pub type ColumnId = usize;

/// A relation has all the columns of its inputs, unless its variant says otherwise. The physical planner computes only
/// those that are used.
#[derive(Clone, Debug)]
pub enum Relation {
    /// `columns` has an id for each of the table's columns.
    Scan {
        table_index: usize,
        columns: Vec<ColumnId>,
    },
    /// One row with no columns.
    SingleRow,
    Filter {
        input: Box<Relation>,
        predicates: Vec<Expr>,
    },
    /// Adds computed columns.
    Extend {
        input: Box<Relation>,
        columns: Vec<(ColumnId, Expr)>,
    },
    /// Repeats each row for the items of its lists, padding the shorter ones with nulls.
    Unnest {
        input: Box<Relation>,
        lists: Vec<(ColumnId, Expr)>,
    },
    /// `right` is the side that is buffered or broadcast.
    Join {
        kind: JoinKind,
        left: Box<Relation>,
        right: Box<Relation>,
        conditions: Vec<Expr>,
    },
    /// Has only the columns of `keys` and `aggregates`.
    Aggregate {
        input: Box<Relation>,
        keys: Vec<(ColumnId, Expr)>,
        aggregates: Vec<(ColumnId, Aggregate)>,
    },
    /// A stable sort. With no `keys`, it only applies `row_range`.
    Sort {
        input: Box<Relation>,
        keys: Vec<SortKey>,
        row_range: RowRange,
    },
    /// Has only `columns`. Each branch has its own id for each of them.
    Union {
        branches: Vec<(Relation, Vec<ColumnId>)>,
        columns: Vec<ColumnId>,
    },
}

/// A right join is a left join with its sides exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    /// A left join that fails on a second match, for a scalar subquery.
    Single,
}

/// The `offset` and `limit` clauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowRange {
    pub offset: u64,
    pub limit: Option<u64>,
}

impl RowRange {
    /// The number of leading rows that it needs.
    pub fn get_end(self) -> Option<u64> {
        self.limit.map(|limit| limit.saturating_add(self.offset))
    }
}

impl Relation {
    pub fn filter(self, predicates: Vec<Expr>) -> Self {
        if predicates.is_empty() { self } else { Self::Filter { input: self.into(), predicates } }
    }

    pub fn extend(self, columns: Vec<(ColumnId, Expr)>) -> Self {
        if columns.is_empty() { self } else { Self::Extend { input: self.into(), columns } }
    }

    pub fn join(self, kind: JoinKind, right: Self, conditions: Vec<Expr>) -> Self {
        Self::Join { kind, left: self.into(), right: right.into(), conditions }
    }

    pub fn limit(self, row_count: u64) -> Self {
        Self::Sort { input: self.into(), keys: Vec::new(), row_range: RowRange { offset: 0, limit: Some(row_count) } }
    }

    fn get_inputs(&self) -> Vec<&Self> {
        match self {
            Self::Scan { .. } | Self::SingleRow => Vec::new(),
            Self::Filter { input, .. }
            | Self::Extend { input, .. }
            | Self::Unnest { input, .. }
            | Self::Aggregate { input, .. }
            | Self::Sort { input, .. } => vec![input],
            Self::Join { left, right, .. } => vec![left, right],
            Self::Union { branches, .. } => branches.iter().map(|(branch, _)| branch).collect(),
        }
    }

    pub fn count_nodes(&self) -> usize {
        1 + self.get_inputs().into_iter().map(Self::count_nodes).sum::<usize>()
    }

    pub fn get_columns(&self) -> BTreeSet<ColumnId> {
        let mut ids = BTreeSet::new();
        let mut pending = vec![self];
        while let Some(relation) = pending.pop() {
            match relation {
                Self::Scan { columns, .. } | Self::Union { columns, .. } => ids.extend(columns),
                Self::Aggregate { keys, aggregates, .. } => {
                    ids.extend(keys.iter().map(|(id, _)| id).chain(aggregates.iter().map(|(id, _)| id)));
                }
                Self::Extend { input, columns } | Self::Unnest { input, lists: columns } => {
                    ids.extend(columns.iter().map(|(id, _)| id));
                    pending.push(input);
                }
                _ => pending.extend(relation.get_inputs()),
            }
        }
        ids
    }
}
