//! Uncorrelated subqueries in expressions, which become joins.

use super::NamedColumn;
use super::scope::{ClauseScope, SubqueryJoin};
use crate::error::Result;
use crate::expr::{Comparison, Expr, bind, coerce_operands};
use crate::logical::{ColumnId, JoinKind, Relation};
use crate::parse::create_error;
use crate::types::DataType;
use sqlparser::ast::{self, InTarget, Spanned};
use std::collections::BTreeSet;

/// The parts of `operand in (subquery)`.
struct Membership {
    operand: Expr,
    subquery: Relation,
    /// The subquery's value, with the type of `operand`.
    value: Expr,
    /// The distinct values, as the column `key`.
    distinct_values: Relation,
    key: NamedColumn,
    condition: Expr,
}

impl ClauseScope<'_, '_> {
    pub fn has_subqueries(&self) -> bool {
        !self.subquery_joins.is_empty()
    }

    /// Whether the column `id` is the result of a subquery.
    pub fn is_subquery_column(&self, id: ColumnId) -> bool {
        self.subquery_joins.iter().any(|join| join.column == id)
    }

    /// Returns the columns that `expressions` use, directly or through the conditions of their subqueries.
    pub fn get_used_columns<'e>(&self, expressions: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<ColumnId> {
        let mut used_columns = BTreeSet::from_iter(expressions.into_iter().flat_map(Expr::get_columns));
        for join in self.subquery_joins.iter().rev() {
            if used_columns.contains(&join.column) {
                used_columns.extend(join.conditions.iter().flat_map(Expr::get_columns));
            }
        }
        used_columns
    }

    /// Joins `relation` with the subqueries that `expressions` need.
    pub fn join_subqueries<'e>(
        &mut self,
        mut relation: Relation,
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) -> Relation {
        let used_columns = self.get_used_columns(expressions);
        for join in self.subquery_joins.iter_mut().filter(|join| used_columns.contains(&join.column)) {
            if !std::mem::replace(&mut join.is_joined, true) {
                relation = relation.join(join.kind, join.relation.clone(), join.conditions.clone());
            }
        }
        relation
    }

    /// Filters `relation` by `operand in (query)`, where a null result and a false one are alike.
    pub fn bind_semi_join(&mut self, relation: Relation, operand: &ast::Expr, query: &ast::Query) -> Result<Relation> {
        let Membership { operand, distinct_values, condition, .. } = self.bind_membership(operand, query)?;
        Ok(self.join_subqueries(relation, [&operand]).join(JoinKind::Semi, distinct_values, vec![condition]))
    }

    pub fn bind_subquery(&mut self, node: &ast::Expr) -> Result<Expr> {
        if let Some((_, value)) = self.subquery_values.iter().find(|(known, _)| known == node) {
            return Ok(value.clone());
        }
        let (value, is_negated) = match node {
            ast::Expr::Subquery(query) => {
                let (relation, column) = self.bind_single_column(query)?;
                (self.add_join(JoinKind::Single, relation.limit(2), column, Vec::new()), false)
            }
            ast::Expr::Exists { subquery, negated } => {
                let (relation, _) = self.bind_inner_query(subquery)?;
                (self.test_existence(relation), *negated)
            }
            ast::Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => {
                (self.bind_in(expr, query)?, *negated)
            }
            _ => unreachable!("`node` is a subquery"),
        };
        let value = if is_negated { Expr::new_not(value) } else { value };
        self.subquery_values.push((node.clone(), value.clone()));
        Ok(value)
    }

    fn bind_inner_query(&mut self, query: &ast::Query) -> Result<(Relation, Vec<NamedColumn>)> {
        self.binder.outer_columns.push(self.columns.into());
        let bound = self.binder.bind_query(query)?;
        self.binder.outer_columns.pop();

        Ok((bound.relation, bound.columns))
    }

    fn bind_single_column(&mut self, query: &ast::Query) -> Result<(Relation, NamedColumn)> {
        let (relation, mut columns) = self.bind_inner_query(query)?;
        match columns.len() {
            1 => Ok((relation, columns.remove(0))),
            count => Err(create_error(query.span(), format!("this subquery has {count} columns; expected 1"))),
        }
    }

    /// Returns `column` as the enclosing query sees it.
    fn add_join(&mut self, kind: JoinKind, relation: Relation, mut column: NamedColumn, conditions: Vec<Expr>) -> Expr {
        self.subquery_joins.push(SubqueryJoin { column: column.id, kind, relation, conditions, is_joined: false });
        column.field.nullable = true;
        column.to_expr()
    }

    fn test_existence(&mut self, relation: Relation) -> Expr {
        let mut marked = self.binder.project(relation.limit(1), vec![("exists".into(), Expr::new_boolean(true))]);
        let marker = self.add_join(JoinKind::Single, marked.relation, marked.columns.remove(0), Vec::new());
        Expr::new_not(Expr::new_is_null(marker))
    }

    fn bind_membership(&mut self, operand: &ast::Expr, query: &ast::Query) -> Result<Membership> {
        let bound_operand = bind(operand, self)?;
        let (subquery, column) = self.bind_single_column(query)?;
        let with_span = |error: crate::error::QueryError| error.with_span(operand.span());
        let (operand, value) = coerce_operands(bound_operand, column.to_expr()).map_err(with_span)?;
        let key = self.binder.add_column(value.to_field(&column.field.name));
        let keys = vec![(key.id, value.clone())];
        let distinct_values = Relation::Aggregate { input: subquery.clone().into(), keys, aggregates: Vec::new() };
        let condition = Expr::new_comparison(Comparison::Equal, operand.clone(), key.to_expr()).map_err(with_span)?;
        Ok(Membership { operand, subquery, value, distinct_values, key, condition })
    }

    /// Without a match, the result is null if the operand or any value is null, unless there are no values.
    fn bind_in(&mut self, operand: &ast::Expr, query: &ast::Query) -> Result<Expr> {
        let Membership { operand, subquery, value, distinct_values, key, condition } =
            self.bind_membership(operand, query)?;
        let matched_key = self.add_join(JoinKind::Left, distinct_values, key, vec![condition]);
        let mut branches = vec![Expr::new_not(Expr::new_is_null(matched_key)), Expr::new_boolean(true)];
        if operand.nullable {
            let has_values = self.test_existence(subquery.clone());
            branches.extend([
                Expr::new_and(vec![Expr::new_is_null(operand), has_values]),
                Expr::new_null(DataType::Boolean),
            ]);
        }
        if value.nullable {
            let has_null = self.test_existence(subquery.filter(vec![Expr::new_is_null(value)]));
            branches.extend([has_null, Expr::new_null(DataType::Boolean)]);
        }
        branches.push(Expr::new_boolean(false));
        Expr::new_case(branches)
    }
}
