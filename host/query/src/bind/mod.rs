//! Resolves the names in a syntax tree, and turns it into a [`Relation`].

mod clauses;
mod from;
mod scope;
mod select;
mod subquery;
mod union;

use crate::error::{QueryError, Result};
use crate::expr::{Expr, ExprKind, MAX_DEPTH, PluginSignature};
use crate::logical::{ColumnId, Relation};
use crate::parse::{create_depth_error, create_error};
use crate::table::{Table, rename_duplicates};
use crate::types::Field;
use sqlparser::ast::{self, SetExpr, Spanned};
use sqlparser::tokenizer::Span;
use std::rc::Rc;

/// Each use of a `with` table or an alias is bound anew, so a short query could otherwise expand exponentially.
const MAX_RELATION_COUNT: usize = 2000;
const MAX_NODES_PER_RELATION: usize = 2;
const MAX_EXPRESSION_COUNT: usize = 1_000_000;

/// A bound query.
pub struct BoundQuery {
    pub relation: Relation,
    /// The result's columns, with distinct names.
    pub outputs: Vec<(String, Expr)>,
    /// The name and type of each `ColumnId`.
    pub fields: Vec<Field>,
}

struct Binder<'a> {
    tables: &'a [Table],
    functions: &'a [PluginSignature],
    /// By `ColumnId`.
    fields: Vec<Field>,
    /// The `with` tables in scope, innermost last.
    common_tables: Vec<Rc<ast::Cte>>,
    /// The columns of the queries that enclose the current subquery, to recognise a correlated reference.
    outer_columns: Vec<Rc<[NamedColumn]>>,
    depth: usize,
    relation_count: usize,
    expression_count: usize,
}

/// A relation, and the names by which its columns can be referred to.
struct NamedRelation {
    relation: Relation,
    columns: Vec<NamedColumn>,
}

#[derive(Clone)]
struct NamedColumn {
    table_name: Option<String>,
    field: Field,
    id: ColumnId,
    visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visibility {
    Always,
    /// Only with its table's name: a column that `using` has merged.
    Qualified,
    /// By name, but not by `*`: `filename`.
    Explicit,
}

impl NamedColumn {
    fn to_expr(&self) -> Expr {
        Expr::new_column(self.id, &self.field)
    }

    fn is_in_table(&self, table_name: &str) -> bool {
        self.table_name.as_ref().is_some_and(|name| is_same_name(name, table_name))
    }
}

/// Identifiers match without regard to case, quoted or not.
fn is_same_name(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right)
}

fn create_unsupported_error(span: Span, feature: &str) -> QueryError {
    create_error(span, format!("{feature} is not supported"))
}

/// Fails on the first of `features` that is present.
fn refuse_features(get_span: impl FnOnce() -> Span, features: &[(bool, &str)]) -> Result<()> {
    let present = features.iter().find(|(is_present, _)| *is_present);
    present.map_or(Ok(()), |(_, feature)| Err(create_unsupported_error(get_span(), feature)))
}

pub fn bind_query(query: &ast::Query, tables: &[Table], functions: &[PluginSignature]) -> Result<BoundQuery> {
    let mut binder = Binder {
        tables,
        functions,
        fields: Vec::new(),
        common_tables: Vec::new(),
        outer_columns: Vec::new(),
        depth: 0,
        relation_count: 0,
        expression_count: 0,
    };
    let NamedRelation { relation, columns } = binder.bind_query(query)?;
    let outputs = columns.iter().map(|column| (column.field.name.clone(), column.to_expr().into_output())).collect();
    Ok(BoundQuery { relation, outputs, fields: binder.fields })
}

impl Binder<'_> {
    fn add_column(&mut self, field: Field) -> NamedColumn {
        self.fields.push(field.clone());
        NamedColumn { table_name: None, field, id: self.fields.len() - 1, visibility: Visibility::Always }
    }

    /// Makes each expression a column of `relation`. One that is already a column keeps its id.
    fn project(&mut self, relation: Relation, outputs: Vec<(String, Expr)>) -> NamedRelation {
        let mut computed = Vec::new();
        let name_column = |(name, expression): (String, Expr)| {
            let field = expression.to_field(&name);
            if let ExprKind::Column(id) = expression.kind {
                return NamedColumn { table_name: None, field, id, visibility: Visibility::Always };
            }
            let column = self.add_column(field);
            computed.push((column.id, expression));
            column
        };
        let mut columns = Vec::from_iter(outputs.into_iter().map(name_column));
        rename_duplicates(columns.iter_mut().map(|column| &mut column.field.name));
        NamedRelation { relation: relation.extend(computed), columns }
    }

    fn count_relations(&mut self, count: usize, get_span: impl FnOnce() -> Span) -> Result<()> {
        self.relation_count += count;
        if self.relation_count > MAX_RELATION_COUNT {
            let message = format!("the query expands to more than {MAX_RELATION_COUNT} tables and subqueries");
            return Err(create_error(get_span(), message + "; divide it into steps"));
        }
        Ok(())
    }

    fn bind_query(&mut self, query: &ast::Query) -> Result<NamedRelation> {
        if self.depth > MAX_DEPTH {
            return Err(create_depth_error(query.span()));
        }
        self.count_relations(1, || query.span())?;
        refuse_features(
            || query.span(),
            &[
                (!query.locks.is_empty() || query.for_clause.is_some(), "a `for` clause"),
                (query.settings.is_some() || query.format_clause.is_some(), "a `settings` or `format` clause"),
                (!query.pipe_operators.is_empty(), "a pipe operator"),
            ],
        )?;
        let outer_table_count = self.common_tables.len();
        if let Some(with) = &query.with {
            refuse_features(|| with.with_token.0.span, &[(with.recursive, "recursion (`with recursive`)")])?;
            for table in &with.cte_tables {
                let name = &table.alias.name;
                let mut siblings = self.common_tables[outer_table_count..].iter();
                if siblings.any(|other| is_same_name(&other.alias.name.value, &name.value)) {
                    return Err(create_error(name.span, format!("`with` defines `{}` twice", name.value)));
                }
                self.count_relations(1, || name.span)?;
                self.common_tables.push(Rc::new(table.clone()));
            }
        }
        self.depth += 1;
        let row_range = self.bind_row_range(query)?;
        let bound = match &*query.body {
            SetExpr::Select(select) => self.bind_select(select, query.order_by.as_ref(), row_range)?,
            body => {
                let input = self.bind_set_expression(body)?;
                self.bind_outer_order(input, query.order_by.as_ref(), row_range)?
            }
        };
        // A subquery's relation is copied for the null tests of `in`, and may be joined before and after an aggregation.
        if bound.relation.count_nodes() > MAX_NODES_PER_RELATION * MAX_RELATION_COUNT {
            self.count_relations(MAX_RELATION_COUNT, || query.span())?;
        }
        self.depth -= 1;
        self.common_tables.truncate(outer_table_count);
        Ok(bound)
    }
}
