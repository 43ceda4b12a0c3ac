//! Orders a set of inner joins as a snowflake: each table is joined into the larger one that it shares an equality with.
//!
//! Larger tables are placed first, so that two dimensions with a column in common are not joined many-to-many. Joining
//! from the leaves inwards lets each dimension's filter shrink the table that is broadcast to the next.

use super::estimate::{estimate_bytes, estimate_size};
use super::take_covered;
use crate::expr::{Comparison, Expr, ExprKind};
use crate::logical::{JoinKind, Relation};
use crate::table::Table;

/// Joins `inputs`. Each of `conditions` uses the columns of at least two of them.
pub fn order_joins(mut inputs: Vec<Relation>, mut conditions: Vec<Expr>, tables: &[Table]) -> Relation {
    // Non-negative floats order as their bits do.
    inputs.sort_by_cached_key(|input| std::cmp::Reverse(estimate_size(input, tables).unfiltered_bytes.to_bits()));
    let edges = find_edges(&inputs, &conditions);

    // A spanning tree, in which an input without an equality to any placed input is a child of the root.
    let mut placed = vec![0];
    let mut parents = vec![None; inputs.len()];
    let mut unplaced = Vec::from_iter(1..inputs.len());
    while let Some(&last) = placed.last().filter(|_| !unplaced.is_empty()) {
        for index in unplaced.iter().filter(|index| edges.contains(&[last.min(**index), last.max(**index)])) {
            parents[*index].get_or_insert(last);
        }
        placed.push(unplaced.remove(unplaced.iter().position(|index| parents[*index].is_some()).unwrap_or(0)));
    }

    let mut inputs = Vec::from_iter(inputs.into_iter().map(Some));
    let mut children = vec![Vec::<(bool, Relation)>::new(); inputs.len()];
    loop {
        let index = placed.pop().expect("the root ends the loop");
        let mut joined = inputs[index].take().expect("each input is placed once");
        let mut subtrees = std::mem::take(&mut children[index]);
        subtrees.sort_by_cached_key(|(is_cross, subtree)| {
            (*is_cross, estimate_size(subtree, tables).selectivity.to_bits())
        });
        for (_, subtree) in subtrees {
            let covered = take_covered(&mut conditions, &(&joined.get_columns() | &subtree.get_columns()));
            joined = match estimate_bytes(&joined, tables) < estimate_bytes(&subtree, tables) {
                true => subtree.join(JoinKind::Inner, joined, covered),
                false => joined.join(JoinKind::Inner, subtree, covered),
            };
        }
        if index == 0 {
            return joined.filter(conditions);
        }
        children[parents[index].unwrap_or(0)].push((parents[index].is_none(), joined));
    }
}

/// Returns the ascending pairs of indexes of inputs that an equality relates.
fn find_edges(inputs: &[Relation], conditions: &[Expr]) -> std::collections::HashSet<[usize; 2]> {
    let columns = Vec::from_iter(inputs.iter().map(Relation::get_columns));
    let find_input = |operand: &Expr| {
        let used_columns = operand.get_columns();
        columns.iter().position(|columns| !used_columns.is_empty() && used_columns.is_subset(columns))
    };
    let find_edge = |condition: &Expr| {
        let ExprKind::Compare(Comparison::Equal | Comparison::NotDistinct) = condition.kind else { return None };
        let mut edge = [find_input(&condition.arguments[0])?, find_input(&condition.arguments[1])?];
        edge.sort_unstable();
        Some(edge)
    };
    conditions.iter().filter_map(find_edge).collect()
}
