//! Evaluation of filters and projections, a batch at a time.
//!
//! Expressions are compiled to a graph in which equal subexpressions are one node. Rows that pass a filter, or
//! that reach a branch, form a nested selection. A node's result is cached in the selection that computed it, and
//! gathered from there when a nested selection needs it.

use super::branch_merger::BranchMerger;
use super::cast::{cast_vector, format_literal};
use super::compare::ConstantSet;
use super::kernel::{Function, KernelContext, NoValue, zip_values};
use super::tree::{Expr, ExprKind};
use crate::error::RowError;
use crate::vector::{Buffer, Vector, compose_indexes, get_set_indexes};
use anyhow::Result;
use std::collections::HashMap;

/// Calls the functions that plugins provide.
pub trait PluginCaller {
    /// Computes function `index` for `row_count` rows. A row that the plugin rejects is added to `errors`.
    fn call_function(
        &mut self,
        index: usize,
        arguments: &[Vector<'_>],
        row_count: usize,
        errors: &mut Vec<RowError>,
    ) -> Result<Vector<'static>>;
}

/// The [`PluginCaller`] for expressions that call no plugin.
pub struct NoPlugins;

impl PluginCaller for NoPlugins {
    fn call_function(
        &mut self,
        index: usize,
        _: &[Vector<'_>],
        _: usize,
        _: &mut Vec<RowError>,
    ) -> Result<Vector<'static>> {
        anyhow::bail!("plugin function {index} is not available in this part of the query")
    }
}

/// Compiled filters and output expressions.
#[derive(Debug)]
pub struct Evaluator {
    nodes: Vec<Node>,
    filters: Vec<usize>,
    outputs: Vec<usize>,
}

/// The result of [`Evaluator::evaluate`].
#[derive(Debug)]
pub struct Evaluation<'a> {
    /// The number of rows in `columns`.
    pub row_count: usize,
    /// The input row of each output row. `None` if every row was kept.
    pub selection: Option<Vec<u32>>,
    /// One vector per output expression.
    pub columns: Vec<Vector<'a>>,
    /// The first error of each input row that failed, in ascending order. These rows are not in `columns`.
    pub errors: Vec<RowError>,
}

#[derive(Debug)]
struct Node {
    /// The expression, with placeholders of the same types for its arguments.
    expr: Expr,
    arguments: Vec<usize>,
    constant_set: Option<ConstantSet>,
    /// Whether it cannot fail, and costs less than selecting rows for it would save.
    is_cheap: bool,
}

impl Evaluator {
    /// Compiles `outputs`, to be computed for the rows where all `filters` are true.
    pub fn new(filters: &[Expr], outputs: &[Expr]) -> Self {
        let mut evaluator = Self { nodes: Vec::new(), filters: Vec::new(), outputs: Vec::new() };
        let mut node_indexes = HashMap::new();
        for filter in filters {
            for conjunct in if filter.kind == ExprKind::And { &filter.arguments } else { std::slice::from_ref(filter) }
            {
                let node = evaluator.add_node(conjunct, &mut node_indexes);
                evaluator.filters.push(node);
            }
        }
        evaluator.outputs = outputs.iter().map(|output| evaluator.add_node(output, &mut node_indexes)).collect();
        evaluator
    }

    fn add_node(&mut self, expr: &Expr, node_indexes: &mut HashMap<(String, Vec<usize>), Vec<usize>>) -> usize {
        let constant_set = (expr.kind == ExprKind::InList).then(|| {
            ConstantSet::new(Vector::concat(&Vec::from_iter(
                expr.arguments[1..].iter().flat_map(Expr::as_literal).cloned(),
            )))
        });
        let operands = if constant_set.is_some() { &expr.arguments[..1] } else { &expr.arguments };
        let arguments = Vec::from_iter(operands.iter().map(|argument| self.add_node(argument, node_indexes)));
        let label = if arguments.is_empty() { expr.to_string() } else { String::new() };
        let candidates = node_indexes.entry((label, arguments.clone())).or_default();
        let is_equal = |node: &Node| {
            node.expr.kind == expr.kind && node.expr.data_type == expr.data_type && node.constant_set == constant_set
        };
        if let Some(index) = candidates.iter().find(|index| is_equal(&self.nodes[**index])) {
            return *index;
        }
        let is_cheap = match expr.kind {
            ExprKind::Compare(_) => {
                expr.arguments[0].data_type.is_numeric() || expr.arguments[0].data_type.is_temporal()
            }
            ExprKind::Case | ExprKind::Coalesce | ExprKind::InList => false,
            ExprKind::Cast { .. } | ExprKind::Call(_) | ExprKind::Plugin { .. } => false,
            _ => true,
        } && arguments.iter().all(|argument| self.nodes[*argument].is_cheap);
        let placeholders = operands.iter().map(|argument| Expr::new_column(0, &argument.to_field(""))).collect();
        let expr =
            Expr { kind: expr.kind.clone(), arguments: placeholders, data_type: expr.data_type.clone(), ..*expr };
        candidates.push(self.nodes.len());
        self.nodes.push(Node { expr, arguments, constant_set, is_cheap });
        self.nodes.len() - 1
    }

    /// Evaluates one batch. It returns an error only if a call to a plugin does.
    pub fn evaluate<'a>(
        &self,
        columns: &[Vector<'a>],
        row_count: usize,
        plugins: &mut dyn PluginCaller,
    ) -> Result<Evaluation<'a>> {
        let root = Selection { row_count, parent_rows: Vec::new(), input_rows: None, replaced_results: Vec::new() };
        let mut state = BatchState {
            nodes: &self.nodes,
            columns,
            plugins,
            results: vec![None; self.nodes.len()],
            selections: vec![root],
            errors: Vec::new(),
        };
        let mut pending_flags: Option<Buffer<'a, bool>> = None;
        for (position, filter) in self.filters.iter().enumerate() {
            let mut flags = state.evaluate_node(*filter)?.to_flags(true);
            if let Some(pending_flags) = pending_flags.take() {
                flags = zip_values(&flags, &pending_flags, |left, right| left & right).into();
            }
            if self.filters.get(position + 1).is_some_and(|next| self.nodes[*next].is_cheap) {
                pending_flags = Some(flags);
            } else if flags.contains(&false) {
                state.push_selection(get_set_indexes(&flags));
            }
        }
        let mut columns = self.outputs.iter().map(|output| state.evaluate_node(*output)).collect::<Result<Vec<_>>>()?;
        let Selection { mut row_count, input_rows: mut selection, .. } =
            state.selections.pop().expect("the root remains");
        let mut errors = state.errors;
        if !errors.is_empty() {
            errors.sort_by_key(|error| error.row);
            errors.dedup_by_key(|error| error.row);
            let input_rows = selection.unwrap_or_else(|| (0..row_count as u32).collect());
            let has_failed = |row: &u32| errors.binary_search_by_key(&(*row as usize), |error| error.row).is_ok();
            let kept_rows = get_set_indexes(&Vec::from_iter(input_rows.iter().map(|row| !has_failed(row))));
            columns = columns.iter().map(|column| column.take(&kept_rows)).collect();
            selection = Some(compose_indexes(&input_rows, &kept_rows));
            row_count = kept_rows.len();
        }
        Ok(Evaluation { row_count, selection, columns, errors })
    }
}

/// A subset of the rows of the enclosing selection.
struct Selection<'a> {
    row_count: usize,
    /// The index of each row in the enclosing selection.
    parent_rows: Vec<u32>,
    /// The index of each row in the batch. `None` for the whole batch.
    input_rows: Option<Vec<u32>>,
    /// The entries of `BatchState::results` that it has replaced, by node index, to be restored when it ends.
    replaced_results: Vec<(usize, Option<CachedResult<'a>>)>,
}

/// The depth of a selection, and a node's result for its rows.
type CachedResult<'a> = (usize, Vector<'a>);

struct BatchState<'s, 'a> {
    nodes: &'s [Node],
    columns: &'s [Vector<'a>],
    plugins: &'s mut dyn PluginCaller,
    /// The whole batch, then each nested selection. Nodes are evaluated for the last.
    selections: Vec<Selection<'a>>,
    /// For each node, its result for the innermost selection that has one.
    results: Vec<Option<CachedResult<'a>>>,
    errors: Vec<RowError>,
}

impl<'a> BatchState<'_, 'a> {
    fn get_selection(&self) -> &Selection<'a> {
        &self.selections[self.selections.len() - 1]
    }

    fn push_selection(&mut self, rows: Vec<u32>) {
        let outer_rows = self.get_selection().input_rows.as_ref();
        let input_rows = Some(outer_rows.map_or_else(|| rows.clone(), |outer_rows| compose_indexes(outer_rows, &rows)));
        self.selections.push(Selection {
            row_count: rows.len(),
            parent_rows: rows,
            input_rows,
            replaced_results: Vec::new(),
        });
    }

    /// Evaluates node `index` for the ascending `rows` of the current selection.
    fn evaluate_rows(&mut self, index: usize, rows: &[u32]) -> Result<Vector<'a>> {
        if rows.len() == self.get_selection().row_count {
            return self.evaluate_node(index);
        }
        self.push_selection(rows.to_vec());
        let result = self.evaluate_node(index);
        for (index, outer_result) in self.selections.pop().into_iter().flat_map(|selection| selection.replaced_results)
        {
            self.results[index] = outer_result;
        }
        result
    }

    /// Returns the result of node `index` if it needs no computation.
    fn find_result(&self, index: usize) -> Option<CachedResult<'a>> {
        let node = &self.nodes[index];
        self.results[index].clone().or_else(|| match node.expr.kind {
            ExprKind::Column(column) => Some((0, self.columns[column].clone())),
            ExprKind::Field(field) => {
                self.find_result(node.arguments[0]).map(|(depth, parent)| (depth, parent.get_field(field)))
            }
            _ => None,
        })
    }

    fn evaluate_node(&mut self, index: usize) -> Result<Vector<'a>> {
        let current_depth = self.selections.len() - 1;
        let selection = self.get_selection();
        let result = match self.find_result(index) {
            Some((depth, result)) if depth == current_depth => return Ok(result),
            Some((0, result)) => result.take(selection.input_rows.as_ref().expect("the selection is nested")),
            Some((depth, result)) => {
                let outer_selections = self.selections[depth + 1..current_depth].iter().rev();
                let compose = |rows: Vec<u32>, outer: &Selection<'_>| compose_indexes(&outer.parent_rows, &rows);
                result.take(&outer_selections.fold(selection.parent_rows.clone(), compose))
            }
            None if selection.row_count == 0 => Vector::new_null(&self.nodes[index].expr.data_type, 0),
            None => self.compute_node(&self.nodes[index])?,
        };
        let outer_result = self.results[index].replace((current_depth, result.clone()));
        if current_depth > 0 {
            self.selections[current_depth].replaced_results.push((index, outer_result));
        }
        Ok(result)
    }

    fn compute_node(&mut self, node: &Node) -> Result<Vector<'a>> {
        match (&node.expr.kind, &node.constant_set) {
            (ExprKind::And, _) => self.compute_connective(node, false),
            (ExprKind::Or, _) => self.compute_connective(node, true),
            (ExprKind::Case, _) => self.compute_case(node),
            (ExprKind::Coalesce, _) => self.compute_coalesce(node),
            (_, Some(constants)) => Ok(constants.test_membership(&self.evaluate_node(node.arguments[0])?)),
            _ => {
                let mut arguments = Vec::with_capacity(node.arguments.len());
                for argument in &node.arguments {
                    arguments.push(self.evaluate_node(*argument)?);
                }
                self.apply_operation(&node.expr, &arguments)
            }
        }
    }

    /// Computes a node whose arguments are all evaluated first. Not inlined, to keep the recursion's frames small.
    #[inline(never)]
    fn apply_operation(&mut self, expr: &Expr, arguments: &[Vector<'a>]) -> Result<Vector<'a>> {
        let row_count = self.get_selection().row_count;
        let negate_flags = |flags: &[bool]| Vector::from_iter(flags.iter().map(|flag| !flag));
        Ok(match &expr.kind {
            ExprKind::Literal(value) => value.repeat_row(0, row_count),
            ExprKind::Compare(comparison) => comparison.compare_vectors(&arguments[0], &arguments[1]),
            ExprKind::IsNull => {
                arguments[0].validity.as_deref().map_or_else(|| vec![false; row_count].into(), negate_flags)
            }
            ExprKind::Not => negate_flags(arguments[0].get_values()).with_validity(arguments[0].validity.clone()),
            ExprKind::Field(index) => arguments[0].get_field(*index),
            ExprKind::Cast { is_try } => {
                let (result, missing_rows) = cast_vector(&arguments[0], &expr.arguments[0].data_type, &expr.data_type);
                self.report_failures(expr, arguments, if *is_try { &[] } else { &missing_rows });
                result
            }
            ExprKind::Call(Function { is_strict, kernel, .. }) => {
                let strict_arguments = arguments.iter().filter(|_| *is_strict);
                let validity = strict_arguments
                    .fold(Vector::new_struct(row_count, Vec::new()), |all, next| {
                        all.with_validity(next.validity.clone())
                    })
                    .validity;
                let mut context = KernelContext::new(row_count, validity.as_deref());
                let result = kernel(arguments, &mut context).with_validity(context.get_result_validity());
                self.report_failures(expr, arguments, &context.missing_rows);
                result.with_validity(validity)
            }
            ExprKind::Plugin { index, .. } => {
                let mut errors = Vec::new();
                let result = self.plugins.call_function(*index, arguments, row_count, &mut errors)?;
                errors.iter().for_each(|error| self.report_failure(expr, arguments, error.row, &error.reason));
                result
            }
            _ => unreachable!("`compute_node` and `find_result` handle the other kinds"),
        })
    }

    fn report_failures(&mut self, expr: &Expr, arguments: &[Vector<'a>], missing_rows: &[(usize, NoValue)]) {
        for (row, reason) in missing_rows {
            if let NoValue::Failure(reason) = reason {
                self.report_failure(expr, arguments, *row, reason);
            }
        }
    }

    fn report_failure(&mut self, expr: &Expr, arguments: &[Vector<'a>], row: usize, reason: &str) {
        let values = arguments.iter().zip(&expr.arguments);
        let values = Vec::from_iter(values.map(|(vector, argument)| format_literal(vector, &argument.data_type, row)));
        let reason = match expr.kind {
            ExprKind::Cast { .. } => {
                format!("{} failed: {reason}; try_cast gives null instead", expr.format_node(&values))
            }
            _ => format!("cannot compute {} as {}: {reason}", expr.format_node(&values), expr.data_type),
        };
        let row = self.get_selection().input_rows.as_ref().map_or(row, |input_rows| input_rows[row] as usize);
        self.errors.push(RowError { row, reason });
    }

    /// Computes `and` or `or`. An argument that equals `deciding_value` decides the row.
    fn compute_connective(&mut self, node: &Node, deciding_value: bool) -> Result<Vector<'a>> {
        let row_count = self.get_selection().row_count;
        let mut is_open = vec![true; row_count];
        let mut has_null = vec![false; row_count];
        for argument in &node.arguments {
            if self.nodes[*argument].is_cheap {
                let values = self.evaluate_node(*argument)?;
                is_open
                    .iter_mut()
                    .zip(&*values.to_flags(deciding_value))
                    .for_each(|(is_open, decides)| *is_open &= !decides);
                let validity = values.validity.as_deref().unwrap_or_default();
                has_null.iter_mut().zip(validity).for_each(|(has_null, is_valid)| *has_null |= !is_valid);
            } else {
                let rows = get_set_indexes(&is_open);
                let values = self.evaluate_rows(*argument, &rows)?;
                for (index, (row, decides)) in rows.iter().zip(&*values.to_flags(deciding_value)).enumerate() {
                    is_open[*row as usize] = !decides;
                    has_null[*row as usize] |= !values.is_valid(index);
                }
            }
        }
        let validity =
            has_null.contains(&true).then(|| zip_values(&is_open, &has_null, |open, null| !(open & null)).into());
        Ok(Vector::from_iter(is_open.iter().map(|is_open| *is_open != deciding_value)).with_validity(validity))
    }

    fn compute_case(&mut self, node: &Node) -> Result<Vector<'a>> {
        if let [condition, result, otherwise] = node.arguments[..]
            && self.nodes[result].is_cheap
            && self.nodes[otherwise].expr.as_literal().is_some_and(|value| !value.is_valid(0))
        {
            let validity = self.evaluate_node(condition)?.to_flags(true);
            return Ok(self.evaluate_node(result)?.with_validity(Some(validity)));
        }
        let mut merger = BranchMerger::new(self.get_selection().row_count);
        for branch in node.arguments.chunks(2) {
            let rows = match *branch {
                [condition, _] => {
                    let flags = self.evaluate_rows(condition, &merger.remaining_rows)?.to_flags(true);
                    merger.remove_rows(&flags)
                }
                _ => std::mem::take(&mut merger.remaining_rows),
            };
            let result = branch[branch.len() - 1];
            match self.nodes[result].expr.as_literal() {
                Some(value) => merger.add_branch(&rows, value.clone()),
                None => merger.add_branch(&rows, self.evaluate_rows(result, &rows)?),
            }
        }
        Ok(merger.merge_branches())
    }

    fn compute_coalesce(&mut self, node: &Node) -> Result<Vector<'a>> {
        let mut merger = BranchMerger::new(self.get_selection().row_count);
        for argument in &node.arguments {
            let values = self.evaluate_rows(*argument, &merger.remaining_rows)?;
            let validity = values.validity.clone();
            if validity.is_none() && merger.branches.is_empty() {
                return Ok(values);
            }
            let rows = merger.remaining_rows.clone();
            merger.add_branch(&rows, values);
            let Some(validity) = validity else { break };
            merger.remove_rows(&validity);
        }
        Ok(merger.merge_branches())
    }
}
