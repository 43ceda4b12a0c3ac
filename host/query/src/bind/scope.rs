//! What the names in one `select`'s expressions refer to.

use super::{Binder, MAX_EXPRESSION_COUNT, NamedColumn, Visibility, create_unsupported_error, is_same_name};
use crate::aggregate::{Aggregate, bind_aggregate, is_aggregate};
use crate::error::{QueryError, Result, suggest_name};
use crate::expr::{Expr, PluginSignature, Scope, bind};
use crate::logical::{ColumnId, JoinKind, Relation};
use crate::parse::create_error;
use crate::types::{DataType, Field};
use sqlparser::ast::{self, Ident, InTarget, Spanned};
use sqlparser::tokenizer::Span;
use std::collections::HashMap;

/// Binds expressions, and collects the aggregates, `unnest` calls and subqueries in them. Each becomes a new column.
pub(super) struct ClauseScope<'s, 'a> {
    pub binder: &'s mut Binder<'a>,
    pub columns: &'s [NamedColumn],
    /// The `select` items that can be referred to by alias.
    pub aliases: Vec<(&'s Ident, &'s ast::Expr)>,
    /// If set, an alias hides a column of the same name, unless that column is one of these.
    pub preferred_columns: Option<Vec<ColumnId>>,
    /// The current clause, if it permits no aggregate or `unnest`.
    pub restricted_clause: Option<&'static str>,
    pub aggregates: Vec<(ColumnId, Aggregate)>,
    pub lists: Vec<(ColumnId, Expr)>,
    pub subquery_joins: Vec<SubqueryJoin>,
    /// Each subquery expression so far, so that a repeated one is equal to the first.
    pub subquery_values: Vec<(ast::Expr, Expr)>,
    /// Where each column was first used outside a restricted clause.
    pub reference_spans: HashMap<ColumnId, Span>,
}

/// A join that gives the enclosing query one more column, and changes none of its rows.
pub(super) struct SubqueryJoin {
    pub column: ColumnId,
    pub kind: JoinKind,
    pub relation: Relation,
    pub conditions: Vec<Expr>,
    /// Whether the relation being built has `column`.
    pub is_joined: bool,
}

/// Returns the index of the column called `name`, in the table `table_name` if given.
pub(super) fn find_column(columns: &[NamedColumn], table_name: Option<&str>, name: &Ident) -> Result<Option<usize>> {
    let is_match = |index: &usize| {
        let column = &columns[*index];
        is_same_name(&column.field.name, &name.value)
            && table_name
                .map_or(column.visibility != Visibility::Qualified, |table_name| column.is_in_table(table_name))
    };
    let mut matches = Vec::from_iter((0..columns.len()).filter(is_match));
    let preferences: [&dyn Fn(&NamedColumn) -> bool; 2] =
        [&|column| column.visibility != Visibility::Explicit, &|column| column.field.name == name.value];
    for is_preferred in preferences {
        if matches.iter().any(|index| is_preferred(&columns[*index])) {
            matches.retain(|index| is_preferred(&columns[*index]));
        }
    }
    if let [first, second, ..] = matches[..] {
        let table_names = [first, second].map(|index| columns[index].table_name.as_deref());
        let hint = match table_names {
            [Some(first), Some(second)] if first != second => format!("write `{first}.{name}` or `{second}.{name}`"),
            _ => "give its tables different aliases".into(),
        };
        return Err(create_error(name.span, format!("column `{}` is ambiguous; {hint}", name.value)));
    }
    Ok(matches.pop())
}

/// Returns the column that the first of `parts` name, and how many parts that takes.
fn resolve_parts<'c>(columns: &'c [NamedColumn], parts: &[Ident]) -> Result<Option<(&'c NamedColumn, usize)>> {
    if let [table_name, name, ..] = parts
        && let Some(index) = find_column(columns, Some(&table_name.value), name)?
    {
        return Ok(Some((&columns[index], 2)));
    }
    Ok(find_column(columns, None, &parts[0])?.map(|index| (&columns[index], 1)))
}

impl<'s, 'a> ClauseScope<'s, 'a> {
    pub fn new(binder: &'s mut Binder<'a>, columns: &'s [NamedColumn], restricted_clause: &'static str) -> Self {
        Self {
            binder,
            columns,
            aliases: Vec::new(),
            preferred_columns: None,
            restricted_clause: Some(restricted_clause),
            aggregates: Vec::new(),
            lists: Vec::new(),
            subquery_joins: Vec::new(),
            subquery_values: Vec::new(),
            reference_spans: HashMap::new(),
        }
    }

    pub fn bind_predicate(&mut self, node: &ast::Expr) -> Result<Expr> {
        bind(node, self)?.into_predicate().map_err(|error| error.with_span(node.span()))
    }

    /// Binds the argument of `unnest`, and returns it with the field of its items.
    pub fn bind_list(&mut self, node: &ast::Expr) -> Result<(Expr, Field)> {
        let list = bind(node, self)?;
        let DataType::List(item) = &list.data_type else {
            return Err(create_error(node.span(), format!("`unnest` takes a list, and this is {}", list.data_type)));
        };
        let field = Field::new("unnest", item.data_type.clone(), true);
        Ok((list, field))
    }

    fn check_unrestricted(&self, function: &ast::Function) -> Result<()> {
        let create_message = |clause| format!("`{}` cannot be used in {clause}", function.name);
        self.restricted_clause.map_or(Ok(()), |clause| Err(create_error(function.name.span(), create_message(clause))))
    }

    fn bind_aggregate_call(&mut self, function: &ast::Function) -> Result<Expr> {
        self.check_unrestricted(function)?;
        self.restricted_clause = Some("the argument of an aggregate");
        let preferred_columns = self.preferred_columns.take();
        let aggregate = bind_aggregate(function, self)?;
        self.preferred_columns = preferred_columns;
        self.restricted_clause = None;
        let field = Field::new(function.to_string(), aggregate.data_type.clone(), aggregate.nullable);
        let known_id = self.aggregates.iter().find(|(_, known)| *known == aggregate).map(|(id, _)| *id);
        let id = known_id
            .unwrap_or_else(|| self.aggregates.push_mut((self.binder.add_column(field.clone()).id, aggregate)).0);
        self.reference_spans.entry(id).or_insert_with(|| function.name.span());
        Ok(Expr::new_column(id, &field))
    }

    fn bind_unnest_call(&mut self, function: &ast::Function) -> Result<Expr> {
        self.check_unrestricted(function)?;
        let ast::FunctionArguments::List(ast::FunctionArgumentList { args, .. }) = &function.args else {
            return Err(create_error(function.span(), "`unnest` takes one list"));
        };
        let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(node))] = &args[..] else {
            return Err(create_error(function.span(), "`unnest` takes one list"));
        };
        let (list, field) = self.bind_list(node)?;
        if self.lists.iter().any(|(id, _)| list.get_columns().contains(id)) {
            return Err(create_unsupported_error(
                function.span(),
                "`unnest` inside `unnest`, without a subquery between,",
            ));
        }
        let known_id = self.lists.iter().find(|(_, known)| *known == list).map(|(id, _)| *id);
        let id = known_id.unwrap_or_else(|| self.lists.push_mut((self.binder.add_column(field.clone()).id, list)).0);
        self.reference_spans.entry(id).or_insert_with(|| function.name.span());
        Ok(Expr::new_column(id, &field))
    }

    /// An item's expression sees only the aliases before its own, so none can refer to itself.
    fn bind_alias(&mut self, alias_index: usize) -> Result<Expr> {
        let hidden_aliases = self.aliases.split_off(alias_index);
        let preferred_columns = self.preferred_columns.take();
        let bound = bind(hidden_aliases[0].1, self);
        self.preferred_columns = preferred_columns;
        self.aliases.extend(hidden_aliases);
        bound
    }

    fn create_unknown_column_error(&self, parts: &[Ident]) -> QueryError {
        let span = parts[0].span.union(&parts[parts.len().min(2) - 1].span);
        let is_outer = |columns: &std::rc::Rc<[NamedColumn]>| !matches!(resolve_parts(columns, parts), Ok(None));
        if self.binder.outer_columns.iter().any(is_outer) {
            let name = &parts[parts.len().min(2) - 1].value;
            return create_error(
                span,
                format!("a correlated subquery is not supported: `{name}` is a column of an outer query; use a join"),
            );
        }
        let column_names = self.columns.iter().map(|column| &column.field.name);
        match parts {
            [table_name, name, ..] if self.columns.iter().any(|column| column.is_in_table(&table_name.value)) => {
                let columns = self.columns.iter().filter(|column| column.is_in_table(&table_name.value));
                let suggestion = suggest_name(&name.value, columns.map(|column| &column.field.name));
                create_error(
                    name.span,
                    format!("table `{}` has no column `{}`{suggestion}", table_name.value, name.value),
                )
            }
            [name] => {
                let candidates = Vec::from_iter(column_names.chain(self.aliases.iter().map(|(alias, _)| &alias.value)));
                let hint = Some(suggest_name(&name.value, &candidates)).filter(|hint| !hint.is_empty());
                create_error(
                    span,
                    format!("unknown column `{}`{}", name.value, hint.unwrap_or_else(|| self.list_columns())),
                )
            }
            _ => {
                let table_names = self.columns.iter().filter_map(|column| column.table_name.as_ref());
                let suggestion = suggest_name(&parts[0].value, table_names.chain(column_names));
                create_error(parts[0].span, format!("unknown table or column `{}`{suggestion}", parts[0].value))
            }
        }
    }

    fn list_columns(&self) -> String {
        const MAX_LISTED_COLUMNS: usize = 20;
        let visible = self.columns.iter().filter(|column| column.visibility == Visibility::Always);
        let names = Vec::from_iter(visible.map(|column| column.field.name.as_str()));
        match names.split_at(names.len().min(MAX_LISTED_COLUMNS)) {
            ([], _) => String::new(),
            (listed, rest) => {
                format!("; the columns are `{}`{}", listed.join("`, `"), if rest.is_empty() { "" } else { ", …" })
            }
        }
    }
}

impl Scope for ClauseScope<'_, '_> {
    fn resolve_column(&mut self, parts: &[Ident]) -> Result<(Expr, usize)> {
        let alias_index = self.aliases.iter().rposition(|(alias, _)| is_same_name(&alias.value, &parts[0].value));
        let is_hidden_by_alias = |column: &NamedColumn| {
            parts.len() == 1 && self.preferred_columns.as_ref().is_some_and(|ids| !ids.contains(&column.id))
        };
        match (resolve_parts(self.columns, parts)?, alias_index) {
            (Some((column, part_count)), _) if alias_index.is_none() || !is_hidden_by_alias(column) => {
                if self.restricted_clause.is_none() {
                    self.reference_spans.entry(column.id).or_insert(parts[0].span.union(&parts[part_count - 1].span));
                }
                Ok((column.to_expr(), part_count))
            }
            (_, Some(alias_index)) => Ok((self.bind_alias(alias_index)?, 1)),
            _ => Err(self.create_unknown_column_error(parts)),
        }
    }

    fn intercept(&mut self, node: &ast::Expr) -> Result<Option<Expr>> {
        self.binder.expression_count += 1;
        if self.binder.expression_count > MAX_EXPRESSION_COUNT {
            let message =
                format!("the query expands to more than {MAX_EXPRESSION_COUNT} expressions; divide it into steps");
            return Err(create_error(node.span(), message));
        }
        match node {
            ast::Expr::Function(function) if function.over.is_some() => {
                Err(create_unsupported_error(function.name.span(), "a window function (`over`)"))
            }
            ast::Expr::Function(function) if is_aggregate(function) => self.bind_aggregate_call(function).map(Some),
            ast::Expr::Function(function) if is_same_name(&function.name.to_string(), "unnest") => {
                self.bind_unnest_call(function).map(Some)
            }
            ast::Expr::Subquery(_) | ast::Expr::Exists { .. } | ast::Expr::In { target: InTarget::Subquery(_), .. } => {
                self.bind_subquery(node).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn get_plugin_functions(&self) -> &[PluginSignature] {
        self.binder.functions
    }
}
