//! One `select`: the order in which its clauses are bound and applied.

use super::scope::ClauseScope;
use super::{Binder, NamedRelation, refuse_features};
use crate::aggregate::SortKey;
use crate::error::Result;
use crate::expr::{Expr, ExprKind};
use crate::logical::{ColumnId, Relation, RowRange};
use crate::parse::create_error;
use sqlparser::ast::{self, BinaryOperator, Distinct, InTarget};
use std::collections::BTreeSet;

/// Sorts `input`, if `keys` or `row_range` asks for anything.
fn apply_order(input: Relation, keys: Vec<SortKey>, row_range: RowRange) -> Relation {
    match keys.is_empty() && row_range == RowRange::default() {
        true => input,
        false => Relation::Sort { input: input.into(), keys, row_range },
    }
}

fn refuse_unsupported_clauses(select: &ast::Select) -> Result<()> {
    let is_distributed =
        !(select.cluster_by.is_empty() && select.distribute_by.is_empty() && select.sort_by.is_empty());
    refuse_features(
        || select.select_token.0.span,
        &[
            (matches!(select.distinct, Some(Distinct::On(_))), "`distinct on`"),
            (!select.named_window.is_empty() || select.qualify.is_some(), "a `window` or `qualify` clause"),
            (select.top.is_some(), "`top`"),
            (select.into.is_some(), "`select into`"),
            (select.exclude.is_some(), "`exclude` that does not follow `*`"),
            (!select.lateral_views.is_empty(), "`lateral view`"),
            (select.prewhere.is_some(), "`prewhere`"),
            (!select.connect_by.is_empty(), "recursion (`connect by`)"),
            (is_distributed, "`cluster by`, `distribute by` or `sort by`"),
        ],
    )
}

/// Replaces each subexpression that is one of `keys` by that key's column.
fn substitute_keys(expression: &mut Expr, keys: &[(ColumnId, Expr)]) {
    *expression = expression.rewrite(&mut |node| {
        let (id, key) = keys.iter().find(|(_, key)| key == node && key.as_literal().is_none())?;
        Some(Expr::new_column(*id, &key.to_field("")))
    });
}

impl Binder<'_> {
    pub(super) fn bind_select(
        &mut self,
        select: &ast::Select,
        order_by: Option<&ast::OrderBy>,
        row_range: RowRange,
    ) -> Result<NamedRelation> {
        refuse_unsupported_clauses(select)?;
        let NamedRelation { mut relation, columns } = self.bind_from(&select.from)?;
        let mut scope = ClauseScope::new(self, &columns, "`select`");
        scope.restricted_clause = None;
        let (names, mut items): (Vec<_>, Vec<_>) = scope.bind_items(select)?.into_iter().unzip();
        scope.restricted_clause = Some("`where`; filter on an aggregate with `having`");
        if let Some(predicate) = &select.selection {
            relation = scope.bind_where(relation, predicate)?;
        }
        scope.restricted_clause = Some("`group by`");
        let keys = scope.bind_group_by(&select.group_by, &items)?;
        scope.restricted_clause = None;
        let get_column_id = |key: &Expr| if let ExprKind::Column(id) = key.kind { Some(id) } else { None };
        scope.preferred_columns = Some(keys.iter().filter_map(get_column_id).collect());
        let mut having = select.having.iter().map(|node| scope.bind_predicate(node)).collect::<Result<Vec<_>>>()?;
        let is_aggregated = !(keys.is_empty() && scope.aggregates.is_empty() && having.is_empty());
        scope.preferred_columns.take_if(|_| !is_aggregated);
        let mut sort_keys = scope.bind_order_by(order_by, &names, &items)?;

        if is_aggregated || !scope.aggregates.is_empty() {
            let outputs = items.iter_mut().chain(&mut having).chain(sort_keys.iter_mut().map(|key| &mut key.expr));
            relation = scope.apply_aggregation(relation, keys, outputs.collect())?;
        }
        if let Some((id, _)) = scope.lists.iter().find(|(id, _)| scope.get_used_columns(&having).contains(id)) {
            return Err(create_error(scope.reference_spans[id], "`unnest` cannot be used in `having`"));
        }
        relation = scope
            .join_subqueries(relation, &having)
            .filter(having.into_iter().flat_map(|predicate| predicate.split_conjunction()).collect());
        let lists = std::mem::take(&mut scope.lists);
        if !lists.is_empty() {
            relation = Relation::Unnest {
                input: scope.join_subqueries(relation, lists.iter().map(|(_, list)| list)).into(),
                lists,
            };
        }
        relation = scope.join_subqueries(relation, items.iter().chain(sort_keys.iter().map(|key| &key.expr)));

        let reference_spans = scope.reference_spans;
        let mut output = self.project(relation, names.into_iter().zip(items.iter().cloned()).collect());
        let is_distinct = select.distinct == Some(Distinct::Distinct);
        if is_distinct {
            output = self.remove_duplicates(output);
        }
        let output_keys = Vec::from_iter(output.columns.iter().map(|column| column.id).zip(items));
        for key in &mut sort_keys {
            substitute_keys(&mut key.expr, &output_keys);
            let is_missing = |id: &ColumnId| is_distinct && !output_keys.iter().any(|(key_id, _)| key_id == id);
            if let Some(id) = key.expr.get_columns().into_iter().find(is_missing) {
                let span = reference_spans.get(&id).copied().unwrap_or(select.select_token.0.span);
                return Err(create_error(span, "with `select distinct`, `order by` can use only selected expressions"));
            }
        }
        Ok(NamedRelation { relation: apply_order(output.relation, sort_keys, row_range), columns: output.columns })
    }

    /// Applies the clauses that follow a `union` or a query in parentheses.
    pub(super) fn bind_outer_order(
        &mut self,
        input: NamedRelation,
        order_by: Option<&ast::OrderBy>,
        row_range: RowRange,
    ) -> Result<NamedRelation> {
        let columns = input.columns;
        let (names, items): (Vec<_>, Vec<_>) =
            columns.iter().map(|column| (column.field.name.clone(), column.to_expr())).unzip();
        let mut scope = ClauseScope::new(self, &columns, "the `order by` of a `union`");
        let keys = scope.bind_order_by(order_by, &names, &items)?;
        let relation = scope.join_subqueries(input.relation, keys.iter().map(|key| &key.expr));
        Ok(NamedRelation { relation: apply_order(relation, keys, row_range), columns })
    }
}

impl ClauseScope<'_, '_> {
    fn bind_where(&mut self, mut relation: Relation, predicate: &ast::Expr) -> Result<Relation> {
        let mut pending = vec![predicate];
        let mut conjuncts = Vec::new();
        let mut memberships = Vec::new();
        while let Some(node) = pending.pop() {
            match node {
                ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, left]),
                ast::Expr::Nested(inner) => pending.push(inner),
                ast::Expr::In { expr, target: InTarget::Subquery(query), negated: false, .. } => {
                    memberships.push((expr, query))
                }
                _ => conjuncts.extend(self.bind_predicate(node)?.split_conjunction()),
            }
        }
        for (operand, query) in memberships {
            relation = self.bind_semi_join(relation, operand, query)?;
        }
        Ok(self.join_subqueries(relation, &conjuncts).filter(conjuncts))
    }

    /// Groups `input`, and rewrites `outputs` to use only the keys and aggregates.
    fn apply_aggregation(&mut self, input: Relation, keys: Vec<Expr>, mut outputs: Vec<&mut Expr>) -> Result<Relation> {
        let aggregates = std::mem::take(&mut self.aggregates);
        let arguments = aggregates.iter().flat_map(|(_, aggregate)| {
            aggregate.arguments.iter().chain(aggregate.order_by.iter().map(|key| &key.expr))
        });
        let input = self.join_subqueries(input, keys.iter().chain(arguments));
        let keys = Vec::from_iter(keys.into_iter().map(|key| {
            let name = key.format_with(&|id| self.binder.fields[id].name.clone());
            (self.binder.add_column(key.to_field(&name)).id, key)
        }));

        self.subquery_joins.iter_mut().for_each(|join| join.is_joined = false);
        let conditions = self.subquery_joins.iter_mut().flat_map(|join| &mut join.conditions);
        let lists = self.lists.iter_mut().map(|(_, list)| list);
        for expression in outputs.iter_mut().map(|output| &mut **output).chain(conditions).chain(lists) {
            substitute_keys(expression, &keys);
        }
        let relation = Relation::Aggregate { input: input.into(), keys, aggregates };
        let available: BTreeSet<_> =
            relation.get_columns().into_iter().chain(self.lists.iter().map(|(id, _)| *id)).collect();
        let used = self
            .get_used_columns(outputs.iter().map(|output| &**output).chain(self.lists.iter().map(|(_, list)| list)));
        if let Some(id) = used.difference(&available).find(|id| !self.is_subquery_column(**id)) {
            let column = self.columns.iter().find(|column| column.id == *id).map(|column| &column.field);
            let name = &column.unwrap_or(&self.binder.fields[*id]).name;
            let message =
                format!("column `{name}` must be in `group by`, or inside an aggregate such as `min({name})`");
            return Err(create_error(
                self.reference_spans.get(id).copied().unwrap_or(sqlparser::tokenizer::Span::empty()),
                message,
            ));
        }
        Ok(relation)
    }
}
