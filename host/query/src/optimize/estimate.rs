//! Guesses at the sizes of relations. There are no statistics, so every join is taken to follow a foreign key.

use crate::expr::{Comparison, Expr, ExprKind};
use crate::logical::{JoinKind, Relation};
use crate::table::Table;

const ROW_BYTES: f64 = 100.0;
const GROUPS_PER_ROW: f64 = 0.1;
/// Predicates are seldom independent.
const MIN_FILTER_SELECTIVITY: f64 = 0.02;

#[derive(Clone, Copy)]
pub struct Estimate {
    /// The size if no row were filtered out.
    pub unfiltered_bytes: f64,
    /// The fraction of rows that filters keep.
    pub selectivity: f64,
}

pub fn estimate_bytes(relation: &Relation, tables: &[Table]) -> f64 {
    let estimate = estimate_size(relation, tables);
    estimate.unfiltered_bytes * estimate.selectivity
}

fn estimate_selectivity(predicate: &Expr) -> f64 {
    match predicate.kind {
        ExprKind::Compare(Comparison::Equal) | ExprKind::IsNull => 0.1,
        ExprKind::InList => 0.25,
        ExprKind::Compare(Comparison::NotEqual) | ExprKind::Not => 0.9,
        _ => 0.5,
    }
}

pub fn estimate_size(relation: &Relation, tables: &[Table]) -> Estimate {
    let create_unfiltered = |unfiltered_bytes| Estimate { unfiltered_bytes, selectivity: 1.0 };
    match relation {
        Relation::Scan { table_index, .. } => create_unfiltered(tables[*table_index].estimated_bytes as f64),
        Relation::SingleRow => create_unfiltered(ROW_BYTES),
        Relation::Aggregate { keys, .. } if keys.is_empty() => create_unfiltered(ROW_BYTES),
        Relation::Aggregate { input, .. } => create_unfiltered(estimate_bytes(input, tables) * GROUPS_PER_ROW),
        Relation::Extend { input, .. } | Relation::Unnest { input, .. } => estimate_size(input, tables),
        Relation::Filter { input, predicates } => {
            let input = estimate_size(input, tables);
            let selectivity = predicates.iter().map(estimate_selectivity).product::<f64>().max(MIN_FILTER_SELECTIVITY);
            Estimate { selectivity: input.selectivity * selectivity, ..input }
        }
        Relation::Sort { input, row_range, .. } => match row_range.limit {
            Some(limit) => create_unfiltered(estimate_bytes(input, tables).min(limit as f64 * ROW_BYTES)),
            None => estimate_size(input, tables),
        },
        Relation::Union { branches, .. } => {
            create_unfiltered(branches.iter().map(|(branch, _)| estimate_bytes(branch, tables)).sum())
        }
        Relation::Join { kind, left, right, .. } => {
            let [left, right] = [left, right].map(|side| estimate_size(side, tables));
            let unfiltered_bytes = left.unfiltered_bytes.max(right.unfiltered_bytes);
            match kind {
                JoinKind::Inner => Estimate { unfiltered_bytes, selectivity: left.selectivity * right.selectivity },
                JoinKind::Full => create_unfiltered(unfiltered_bytes),
                _ => left,
            }
        }
    }
}
