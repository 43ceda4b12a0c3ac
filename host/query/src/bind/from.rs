//! The `from` clause: tables and joins.

use super::scope::{ClauseScope, find_column};
use super::{Binder, NamedColumn, NamedRelation, Visibility, create_unsupported_error, is_same_name, refuse_features};
use crate::error::{Result, suggest_name};
use crate::expr::{Comparison, Expr};
use crate::logical::{JoinKind, Relation};
use crate::parse::create_error;
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator, Spanned, TableAlias, TableFactor};

/// Gives the columns of `input` the names in `alias`, or else the table name `default_name`.
fn apply_alias(
    mut input: NamedRelation,
    alias: Option<&TableAlias>,
    default_name: Option<&str>,
) -> Result<NamedRelation> {
    let table_name = alias.map(|alias| alias.name.value.as_str()).or(default_name);
    input.columns.retain(|column| column.visibility != Visibility::Qualified);
    input.columns.iter_mut().for_each(|column| column.table_name = table_name.map(String::from));
    let mut columns = input.columns.iter_mut().filter(|column| column.visibility == Visibility::Always);
    for (index, definition) in alias.iter().flat_map(|alias| &alias.columns).enumerate() {
        let error = || create_error(definition.name.span, format!("the table has only {index} columns to rename"));
        columns.next().ok_or_else(error)?.field.name.clone_from(&definition.name.value);
    }
    Ok(input)
}

/// The argument and alias of `unnest(list)` as a table.
fn match_unnest(factor: &TableFactor) -> Option<(&ast::Expr, Option<&TableAlias>)> {
    let (name, arguments, alias) = match factor {
        TableFactor::Table { name, args: Some(arguments), alias, with_ordinality: false, .. } => {
            (name, &arguments.args, alias)
        }
        TableFactor::Function { name, args, alias, with_ordinality: false, .. } => (name, args, alias),
        _ => return None,
    };
    let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(list))] = &arguments[..] else { return None };
    is_same_name(&name.to_string(), "unnest").then_some((list, alias.as_ref()))
}

impl Binder<'_> {
    pub(super) fn bind_from(&mut self, from: &[ast::TableWithJoins]) -> Result<NamedRelation> {
        let mut bound = None;
        for item in from {
            bound = Some(match bound {
                Some(left) if item.joins.is_empty() => {
                    self.bind_join(left, &item.relation, &JoinOperator::CrossJoin(JoinConstraint::None))?
                }
                Some(left) => {
                    let right = self.bind_joined_tables(item)?;
                    self.join_relations(left, right, JoinKind::Inner, false, &JoinConstraint::None)?
                }
                None => self.bind_joined_tables(item)?,
            });
        }
        Ok(bound.unwrap_or(NamedRelation { relation: Relation::SingleRow, columns: Vec::new() }))
    }

    fn bind_joined_tables(&mut self, tables: &ast::TableWithJoins) -> Result<NamedRelation> {
        let first = self.bind_table(&tables.relation)?;
        tables.joins.iter().try_fold(first, |left, join| self.bind_join(left, &join.relation, &join.join_operator))
    }

    fn bind_table(&mut self, factor: &TableFactor) -> Result<NamedRelation> {
        self.count_relations(1, || factor.span())?;
        if let Some((list, alias)) = match_unnest(factor) {
            return self.bind_unnest_table(
                NamedRelation { relation: Relation::SingleRow, columns: Vec::new() },
                list,
                alias,
            );
        }
        match factor {
            TableFactor::Table { name, alias, args, sample, version, .. } => {
                let function = format!("the table function `{name}`");
                let features = [
                    (args.is_some(), &*function),
                    (sample.is_some(), "sampling"),
                    (version.is_some(), "a table version"),
                ];
                refuse_features(|| name.span(), &features)?;
                let [ast::ObjectNamePart::Identifier(name)] = &name.0[..] else {
                    return Err(create_error(
                        name.span(),
                        format!("unknown table `{name}`; a path needs single quotes"),
                    ));
                };
                // As in DuckDB, 'logs/sales.csv.gz' can be referred to as `sales`.
                let stem = name.value.rsplit('/').next().and_then(|file_name| file_name.split('.').next());
                let default_name = stem.filter(|_| name.quote_style == Some('\'')).unwrap_or(&name.value);
                apply_alias(self.bind_table_name(name)?, alias.as_ref(), Some(default_name))
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse_features(|| factor.span(), &[(*lateral, "a lateral subquery"), (sample.is_some(), "sampling")])?;
                apply_alias(self.bind_query(subquery)?, alias.as_ref(), None)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => self.bind_joined_tables(table_with_joins),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                apply_alias(self.bind_joined_tables(table_with_joins)?, alias.as_ref(), None)
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                Err(create_unsupported_error(factor.span(), "pivoting"))
            }
            _ => Err(create_unsupported_error(factor.span(), "this kind of table expression")),
        }
    }

    fn bind_table_name(&mut self, name: &Ident) -> Result<NamedRelation> {
        let is_named = |table: &std::rc::Rc<ast::Cte>| {
            name.quote_style != Some('\'') && is_same_name(&table.alias.name.value, &name.value)
        };
        if let Some(index) = self.common_tables.iter().rposition(is_named) {
            // A `with` table sees only those before it.
            let hidden_tables = self.common_tables.split_off(index);
            let bound = self.bind_query(&hidden_tables[0].query)?;
            let bound = apply_alias(bound, Some(&hidden_tables[0].alias), None);
            self.common_tables.extend(hidden_tables);
            return bound;
        }
        let tables = self.tables;
        let exact_match = tables.iter().position(|table| table.name == name.value);
        let Some(table_index) = exact_match.or(tables.iter().position(|table| is_same_name(&table.name, &name.value)))
        else {
            let common_names = self.common_tables.iter().map(|table| &table.alias.name.value);
            let suggestion = suggest_name(&name.value, tables.iter().map(|table| &table.name).chain(common_names));
            let hint = "; a table is an input's `tag` in a job file, or a path in single quotes in `host query`";
            let hint = if suggestion.is_empty() { hint } else { &suggestion };
            return Err(create_error(name.span, format!("unknown table `{}`{hint}", name.value)));
        };
        let columns = Vec::from_iter(tables[table_index].fields.iter().enumerate().map(|(index, field)| {
            let visibility = if tables[table_index].filename_index == Some(index) {
                Visibility::Explicit
            } else {
                Visibility::Always
            };
            NamedColumn { visibility, ..self.add_column(field.clone()) }
        }));
        let relation = Relation::Scan { table_index, columns: columns.iter().map(|column| column.id).collect() };
        Ok(NamedRelation { relation, columns })
    }

    /// `list` may refer to the columns of `left`.
    fn bind_unnest_table(
        &mut self,
        left: NamedRelation,
        list: &ast::Expr,
        alias: Option<&TableAlias>,
    ) -> Result<NamedRelation> {
        let mut scope = ClauseScope::new(self, &left.columns, "`from`");
        let (list, item_field) = scope.bind_list(list)?;
        let input = scope.join_subqueries(left.relation, [&list]);
        let column = self.add_column(item_field);
        let relation = Relation::Unnest { input: input.into(), lists: vec![(column.id, list)] };
        let unnested = apply_alias(NamedRelation { relation, columns: vec![column] }, alias, Some("unnest"))?;
        Ok(NamedRelation { relation: unnested.relation, columns: [left.columns, unnested.columns].concat() })
    }

    fn bind_join(
        &mut self,
        left: NamedRelation,
        right: &TableFactor,
        operator: &JoinOperator,
    ) -> Result<NamedRelation> {
        use JoinOperator as Operator;
        let (kind, is_swapped, constraint) = match operator {
            Operator::CrossJoin(JoinConstraint::None) => (JoinKind::Inner, false, &JoinConstraint::None),
            Operator::Join(constraint) | Operator::Inner(constraint) => (JoinKind::Inner, false, constraint),
            Operator::Left(constraint) | Operator::LeftOuter(constraint) => (JoinKind::Left, false, constraint),
            Operator::Right(constraint) | Operator::RightOuter(constraint) => (JoinKind::Left, true, constraint),
            Operator::FullOuter(constraint) => (JoinKind::Full, false, constraint),
            Operator::Semi(constraint) | Operator::LeftSemi(constraint) => (JoinKind::Semi, false, constraint),
            Operator::RightSemi(constraint) => (JoinKind::Semi, true, constraint),
            Operator::Anti(constraint) | Operator::LeftAnti(constraint) => (JoinKind::Anti, false, constraint),
            Operator::RightAnti(constraint) => (JoinKind::Anti, true, constraint),
            Operator::AsOf { .. } => return Err(create_unsupported_error(right.span(), "`asof join`")),
            _ => return Err(create_unsupported_error(right.span(), "this kind of join")),
        };
        let is_cross = matches!(operator, Operator::CrossJoin(_));
        if *constraint == JoinConstraint::None && !is_cross {
            return Err(create_error(
                right.span(),
                "this join needs `on` or `using`; for every pair of rows, write `cross join`",
            ));
        }
        if is_cross && let Some((list, alias)) = match_unnest(right) {
            return self.bind_unnest_table(left, list, alias);
        }
        self.outer_columns.push(left.columns.as_slice().into());
        let bound_right = self.bind_table(right)?;
        self.outer_columns.pop();
        self.join_relations(left, bound_right, kind, is_swapped, constraint)
            .map_err(|error| error.with_span(right.span()))
    }

    /// If `is_swapped`, `kind` applies with `right` as its left side.
    fn join_relations(
        &mut self,
        left: NamedRelation,
        right: NamedRelation,
        kind: JoinKind,
        is_swapped: bool,
        constraint: &JoinConstraint,
    ) -> Result<NamedRelation> {
        let left_count = left.columns.len();
        let mut columns = [left.columns, right.columns].concat();
        let merged_pairs = find_using_columns(constraint, &columns, left_count)?;
        let mut scope = ClauseScope::new(self, &columns, "`on`");
        let conditions = match constraint {
            JoinConstraint::On(condition) => scope.bind_predicate(condition)?.split_conjunction(),
            _ => {
                let compare = |pair: &[usize; 2]| {
                    Expr::new_comparison(Comparison::Equal, columns[pair[0]].to_expr(), columns[pair[1]].to_expr())
                };
                merged_pairs.iter().map(compare).collect::<Result<_>>()?
            }
        };
        let (first, second) =
            if is_swapped { (right.relation, left.relation) } else { (left.relation, right.relation) };
        let mut relation = match kind {
            JoinKind::Inner => {
                scope.join_subqueries(first.join(kind, second, Vec::new()), &conditions).filter(conditions)
            }
            _ if scope.has_subqueries() => {
                return Err(create_unsupported_error(
                    constraint.span(),
                    "a subquery in the condition of an outer, semi or anti join",
                ));
            }
            _ => first.join(kind, second, conditions),
        };

        let second_columns = if is_swapped { 0..left_count } else { left_count..columns.len() };
        match kind {
            JoinKind::Semi | JoinKind::Anti => {
                columns.drain(second_columns);
                return Ok(NamedRelation { relation, columns });
            }
            JoinKind::Left => columns[second_columns].iter_mut().for_each(|column| column.field.nullable = true),
            JoinKind::Full => columns.iter_mut().for_each(|column| column.field.nullable = true),
            JoinKind::Inner | JoinKind::Single => {}
        }
        // Each merged column takes the position of its left column.
        let mut merged_columns = Vec::new();
        for [left_index, right_index] in merged_pairs {
            let [left, right] = [left_index, right_index].map(|index| columns[index].to_expr());
            let value = match kind {
                JoinKind::Full => Expr::new_coalesce(vec![left, right])?,
                _ if is_swapped => right,
                _ => left,
            };
            let mut merged = self.project(relation, vec![(columns[left_index].field.name.clone(), value)]);
            relation = merged.relation;
            merged_columns.push((left_index, merged.columns.remove(0)));
            [left_index, right_index].into_iter().for_each(|index| columns[index].visibility = Visibility::Qualified);
        }
        merged_columns.sort_by_key(|(index, _)| *index);
        merged_columns.into_iter().rev().for_each(|(index, column)| columns.insert(index, column));
        Ok(NamedRelation { relation, columns })
    }
}

/// Returns the indexes in `columns` of each left and right column that `using` or `natural` equates.
fn find_using_columns(
    constraint: &JoinConstraint,
    columns: &[NamedColumn],
    left_count: usize,
) -> Result<Vec<[usize; 2]>> {
    let (left, right) = columns.split_at(left_count);
    let names: Vec<Ident> = match constraint {
        JoinConstraint::On(_) | JoinConstraint::None => return Ok(Vec::new()),
        JoinConstraint::Using(names) => names.iter().filter_map(|name| name.0.last()?.as_ident().cloned()).collect(),
        JoinConstraint::UsingAlias(_, alias) => {
            return Err(create_unsupported_error(alias.span, "an alias for `using`"));
        }
        JoinConstraint::Natural => {
            let get_names = |columns: &[NamedColumn]| {
                let visible = columns.iter().filter(|column| column.visibility == Visibility::Always);
                Vec::from_iter(visible.map(|column| Ident::new(&column.field.name)))
            };
            let right_names = get_names(right);
            let mut names = get_names(left);
            names.retain(|name| right_names.iter().any(|other| is_same_name(&other.value, &name.value)));
            if names.is_empty() {
                return Err(create_error(constraint.span(), "the sides of this natural join have no column in common"));
            }
            names
        }
    };
    let mut pairs = Vec::new();
    for name in &names {
        let find_index = |columns: &[NamedColumn], side: &str| {
            find_column(columns, None, name)?.ok_or_else(|| {
                let suggestion = suggest_name(&name.value, columns.iter().map(|column| &column.field.name));
                create_error(
                    name.span,
                    format!("the {side} side of the join has no column `{}`{suggestion}", name.value),
                )
            })
        };
        let pair = [find_index(left, "left")?, left_count + find_index(right, "right")?];
        if !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    Ok(pairs)
}
