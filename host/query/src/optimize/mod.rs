//! Moves predicates towards the tables, and orders inner joins.
//!
//! Its choices decide the order of unordered rows, so they depend only on the query and the tables' sizes.

mod estimate;
mod join_order;

pub use estimate::estimate_bytes;

use crate::expr::{Expr, ExprKind};
use crate::logical::{ColumnId, JoinKind, Relation};
use crate::table::Table;
use std::collections::BTreeSet;

pub fn optimize(relation: Relation, tables: &[Table]) -> Relation {
    push_down(relation, Vec::new(), tables)
}

/// Removes and returns the predicates that use only `columns`.
fn take_covered(predicates: &mut Vec<Expr>, columns: &BTreeSet<ColumnId>) -> Vec<Expr> {
    predicates.extract_if(.., |predicate| predicate.get_columns().is_subset(columns)).collect()
}

/// Pushes into `input` those of `predicates` that it has the columns for.
fn push_covered(input: Relation, predicates: &mut Vec<Expr>, tables: &[Table]) -> Box<Relation> {
    let covered = take_covered(predicates, &input.get_columns());
    push_down(input, covered, tables).into()
}

/// Returns `predicate` with each of `ids` replaced by the expression at the same index.
fn substitute_columns(predicate: &Expr, ids: &[ColumnId], get_value: impl Fn(usize, &Expr) -> Expr) -> Expr {
    predicate.rewrite(&mut |node| {
        let ExprKind::Column(id) = node.kind else { return None };
        ids.iter().position(|other| *other == id).map(|index| get_value(index, node))
    })
}

/// Returns `relation` filtered by `predicates`, each applied as early as possible.
fn push_down(relation: Relation, mut predicates: Vec<Expr>, tables: &[Table]) -> Relation {
    let rewritten = match relation {
        Relation::Scan { .. } | Relation::SingleRow => relation,
        Relation::Filter { input, predicates: own_predicates } => {
            return push_down(*input, [own_predicates, predicates].concat(), tables);
        }
        Relation::Extend { input, columns } => {
            Relation::Extend { input: push_covered(*input, &mut predicates, tables), columns }
        }
        Relation::Unnest { input, lists } => {
            Relation::Unnest { input: push_covered(*input, &mut predicates, tables), lists }
        }
        Relation::Sort { input, keys, row_range } => {
            let pushed = if row_range == Default::default() { std::mem::take(&mut predicates) } else { Vec::new() };
            Relation::Sort { input: push_down(*input, pushed, tables).into(), keys, row_range }
        }
        Relation::Aggregate { input, keys, aggregates } => {
            // Only keys that are plain columns, so that no expression is evaluated twice.
            let (ids, values): (Vec<_>, Vec<_>) =
                keys.iter().filter(|(_, key)| matches!(key.kind, ExprKind::Column(_))).cloned().unzip();
            let pushed =
                if ids.is_empty() { Vec::new() } else { take_covered(&mut predicates, &ids.iter().copied().collect()) };
            let pushed =
                pushed.iter().map(|predicate| substitute_columns(predicate, &ids, |index, _| values[index].clone()));
            Relation::Aggregate { input: push_down(*input, pushed.collect(), tables).into(), keys, aggregates }
        }
        Relation::Union { branches, columns } => {
            let push_into_branch = |(branch, ids): (Relation, Vec<ColumnId>)| {
                let rename = |index: usize, node: &Expr| Expr::new_column(ids[index], &node.to_field(""));
                let pushed =
                    predicates.iter().map(|predicate| substitute_columns(predicate, &columns, rename)).collect();
                (push_down(branch, pushed, tables), ids)
            };
            return Relation::Union { branches: branches.into_iter().map(push_into_branch).collect(), columns };
        }
        Relation::Join { kind: JoinKind::Inner, .. } => {
            let mut inputs = Vec::new();
            let mut conditions = Vec::new();
            flatten_inner_joins(relation, &mut inputs, &mut conditions);
            conditions.append(&mut predicates);
            let inputs = inputs.into_iter().map(|input| *push_covered(input, &mut conditions, tables)).collect();
            return join_order::order_joins(inputs, conditions, tables);
        }
        Relation::Join { kind: JoinKind::Full, left, right, conditions } => {
            optimize(*left, tables).join(JoinKind::Full, optimize(*right, tables), conditions)
        }
        Relation::Join { kind, left, right, mut conditions } => {
            let left = push_covered(*left, &mut predicates, tables);
            Relation::Join { kind, left, right: push_covered(*right, &mut conditions, tables), conditions }
        }
    };
    rewritten.filter(predicates)
}

fn flatten_inner_joins(relation: Relation, inputs: &mut Vec<Relation>, all_conditions: &mut Vec<Expr>) {
    match relation {
        Relation::Join { kind: JoinKind::Inner, left, right, conditions } => {
            flatten_inner_joins(*left, inputs, all_conditions);
            flatten_inner_joins(*right, inputs, all_conditions);
            all_conditions.extend(conditions);
        }
        Relation::Filter { input, predicates } => {
            flatten_inner_joins(*input, inputs, all_conditions);
            all_conditions.extend(predicates);
        }
        other => inputs.push(other),
    }
}
