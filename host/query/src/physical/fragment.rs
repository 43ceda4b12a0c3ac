//! A stage that is still being planned, and the columns that its consumers need.

use super::{OperatorKind, OperatorPlan, ReducePhase, Source, StageInput};
use crate::expr::{Expr, ExprKind};
use crate::logical::ColumnId;
use std::collections::{BTreeMap, BTreeSet};

pub struct Fragment {
    pub inputs: Vec<StageInput>,
    pub reduce: Option<ReducePhase>,
    /// The column at each position of its rows. It may be stale while keys or arguments come first.
    pub layout: Vec<ColumnId>,
}

/// The columns that are used, each with the paths of field indexes into it that are. An empty path is the whole column.
#[derive(Clone, Default)]
pub struct ColumnUsage(pub BTreeMap<ColumnId, BTreeSet<Vec<usize>>>);

impl ColumnUsage {
    pub fn contains(&self, id: ColumnId) -> bool {
        self.0.contains_key(&id)
    }

    pub fn with_expressions<'a>(mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut pending = Vec::from_iter(expressions.into_iter().map(|expression| (expression, Vec::new())));
        while let Some((expression, mut path)) = pending.pop() {
            match expression.kind {
                ExprKind::Column(id) => _ = self.0.entry(id).or_default().insert(path),
                ExprKind::Field(index) => {
                    path.insert(0, index);
                    pending.push((&expression.arguments[0], path));
                }
                _ => pending.extend(expression.arguments.iter().map(|argument| (argument, Vec::new()))),
            }
        }
        self
    }
}

fn get_position(expression: &Expr) -> Option<usize> {
    if let ExprKind::Column(position) = expression.kind { Some(position) } else { None }
}

/// Makes `previous` do the work of `next` too, if that evaluates no expression twice.
fn fuse_evaluations(previous: &mut OperatorPlan, next: &OperatorPlan) -> bool {
    let (
        OperatorKind::Evaluate { filters, outputs },
        OperatorKind::Evaluate { filters: next_filters, outputs: next_outputs },
    ) = (&mut previous.kind, &next.kind)
    else {
        return false;
    };
    let are_columns = |outputs: &[Expr]| outputs.iter().all(|output| get_position(output).is_some());
    let can_fuse = are_columns(outputs) || next_filters.is_empty() && are_columns(next_outputs);
    if can_fuse {
        let substitute = |expression: &Expr| {
            expression.rewrite(&mut |node| get_position(node).map(|position| outputs[position].clone()))
        };
        filters.extend(next_filters.iter().map(substitute));
        *outputs = next_outputs.iter().map(substitute).collect();
        previous.descriptions.extend_from_slice(&next.descriptions);
    }
    can_fuse
}

impl Fragment {
    pub fn new(source: Source, layout: Vec<ColumnId>) -> Self {
        Self { inputs: vec![StageInput { source, operators: Vec::new() }], reduce: None, layout }
    }

    /// Returns the columns of `layout` that `usage` has, each once.
    pub fn get_used_columns(&self, usage: &ColumnUsage) -> Vec<ColumnId> {
        Vec::from_iter(BTreeSet::from_iter(self.layout.iter().copied().filter(|id| usage.contains(*id))))
    }

    pub fn append(&mut self, kind: OperatorKind, descriptions: Vec<String>) {
        let operator = OperatorPlan { kind, descriptions };
        let chains = match &mut self.reduce {
            Some(reduce) => vec![&mut reduce.operators],
            None => self.inputs.iter_mut().map(|input| &mut input.operators).collect(),
        };
        for chain in chains {
            if !chain.last_mut().is_some_and(|previous| fuse_evaluations(previous, &operator)) {
                chain.push(operator.clone());
            }
        }
    }

    /// Filters the rows and replaces their columns by `outputs`. The caller then sets `layout`.
    pub fn append_evaluation(&mut self, filters: &[Expr], outputs: &[Expr], descriptions: Vec<String>) {
        let filters = resolve_positions(filters, &self.layout);
        let outputs = resolve_positions(outputs, &self.layout);
        let is_identity = filters.is_empty() && outputs.iter().map(get_position).eq((0..self.layout.len()).map(Some));
        if !is_identity {
            self.append(OperatorKind::Evaluate { filters, outputs }, descriptions);
        }
    }
}

/// Replaces the column ids in `expressions` by their positions in `layout`.
pub fn resolve_positions(expressions: &[Expr], layout: &[ColumnId]) -> Vec<Expr> {
    let positions = BTreeMap::from_iter(layout.iter().enumerate().map(|(position, id)| (*id, position)));
    expressions.iter().map(|expression| expression.remap_columns(&|id| positions[&id])).collect()
}
