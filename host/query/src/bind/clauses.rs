//! The item lists of `select`, `group by` and `order by`, and `limit`.

use super::scope::ClauseScope;
use super::{Binder, NamedColumn, Visibility, create_unsupported_error, is_same_name, refuse_features};
use crate::aggregate::SortKey;
use crate::error::{Result, suggest_name};
use crate::expr::{Expr, bind, get_default_name};
use crate::logical::RowRange;
use crate::parse::create_error;
use crate::types::DataType;
use sqlparser::ast::{
    self, ExcludeSelectItem, GroupByExpr, Ident, LimitClause, OrderByKind, OrderBySort, SelectItem, Spanned,
};
use sqlparser::tokenizer::Span;

/// Returns the item that `node` names by its position, if it is an integer literal.
fn resolve_ordinal(node: &ast::Expr, items: &[Expr]) -> Result<Option<Expr>> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), span }) = node else {
        return Ok(None);
    };
    let item = digits.parse::<usize>().ok().and_then(|ordinal| items.get(ordinal.checked_sub(1)?));
    let error =
        || create_error(*span, format!("position {digits} is not in the `select` list; expected 1 to {}", items.len()));
    item.cloned().map(Some).ok_or_else(error)
}

fn create_sort_key(expr: Expr, options: &ast::OrderByOptions) -> Result<SortKey> {
    if let Some(OrderBySort::Using(operator)) = &options.sort {
        return Err(create_unsupported_error(operator.span(), "`order by … using`"));
    }
    Ok(SortKey {
        expr: expr.into_sort_key(),
        descending: options.sort == Some(OrderBySort::Desc),
        nulls_first: options.nulls_first == Some(true),
    })
}

impl<'s> ClauseScope<'s, '_> {
    /// Returns the name and value of each selected column.
    pub fn bind_items(&mut self, select: &'s ast::Select) -> Result<Vec<(String, Expr)>> {
        let mut items = Vec::new();
        for item in &select.projection {
            match item {
                SelectItem::UnnamedExpr(node) => {
                    let value = bind(node, self)?;
                    items.push((self.get_item_name(node, &value), value));
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push((alias.value.clone(), bind(expr, self)?));
                    self.aliases.push((alias, expr));
                }
                SelectItem::Wildcard(options) => items.extend(self.bind_wildcard(None, options)?),
                SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                    let parts = Vec::from_iter(name.0.iter().filter_map(|part| part.as_ident().cloned()));
                    items.extend(self.bind_wildcard(Some(&parts), options)?);
                }
                _ => return Err(create_unsupported_error(item.span(), "this kind of `select` item")),
            }
        }
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            items = self.bind_wildcard(None, &ast::WildcardAdditionalOptions::default())?;
        }
        if items.is_empty() {
            return Err(create_error(select.span(), "this selects no columns"));
        }
        Ok(items)
    }

    /// A column keeps the spelling that it has in its table.
    fn get_item_name(&self, node: &ast::Expr, value: &Expr) -> String {
        let name = get_default_name(node);
        let column =
            self.columns.iter().find(|column| is_same_name(&column.field.name, &name) && column.to_expr() == *value);
        column.map_or(name, |column| column.field.name.clone())
    }

    /// Returns the columns of `*`, `table.*` or `struct.*`, each with the name of its table.
    fn expand_wildcard(
        &mut self,
        qualifier: Option<&[Ident]>,
        span: Span,
    ) -> Result<Vec<(Option<String>, String, Expr)>> {
        let is_selected = |column: &&NamedColumn| match qualifier {
            None => column.visibility == Visibility::Always,
            Some([table_name]) => column.is_in_table(&table_name.value) && column.visibility != Visibility::Explicit,
            Some(_) => false,
        };
        let columns = Vec::from_iter(self.columns.iter().filter(is_selected));
        for column in &columns {
            self.reference_spans.entry(column.id).or_insert(span);
        }
        let Some(parts) = qualifier.filter(|parts| columns.is_empty() && !parts.is_empty()) else {
            let describe =
                |column: &NamedColumn| (column.table_name.clone(), column.field.name.clone(), column.to_expr());
            return Ok(columns.into_iter().map(describe).collect());
        };
        let value = bind(&ast::Expr::CompoundIdentifier(parts.to_vec()), self)?;
        let DataType::Struct(fields) = &value.data_type else {
            return Err(create_error(
                span,
                format!("`.*` expands a table or a struct, and this is {}", value.data_type),
            ));
        };
        Ok(fields
            .iter()
            .enumerate()
            .map(|(index, field)| (None, field.name.clone(), Expr::new_field(value.clone(), index)))
            .collect())
    }

    fn bind_wildcard(
        &mut self,
        qualifier: Option<&[Ident]>,
        options: &ast::WildcardAdditionalOptions,
    ) -> Result<Vec<(String, Expr)>> {
        let span = options.wildcard_token.0.span;
        let has_modifier = options.opt_ilike.is_some() || options.opt_except.is_some() || options.opt_rename.is_some();
        refuse_features(
            || span,
            &[(has_modifier || options.opt_alias.is_some(), "`*` with anything but `exclude` or `replace`")],
        )?;
        let mut columns = self.expand_wildcard(qualifier, span)?;
        let all_names = Vec::from_iter(columns.iter().map(|(_, name, _)| name.clone()));
        let create_unknown_error = |name: &Ident| {
            create_error(
                name.span,
                format!("`*` has no column `{}`{}", name.value, suggest_name(&name.value, &all_names)),
            )
        };
        let excluded_names = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        for excluded in excluded_names {
            let mut parts = excluded.0.iter().rev().filter_map(ast::ObjectNamePart::as_ident);
            let Some(name) = parts.next() else { continue };
            let table_name = parts.next();
            let is_excluded = |(own_table, own_name, _): &mut (Option<String>, String, Expr)| {
                let is_in_table = |table: &Ident| own_table.as_ref().is_some_and(|own| is_same_name(own, &table.value));
                is_same_name(own_name, &name.value) && table_name.is_none_or(is_in_table)
            };
            if columns.extract_if(.., is_excluded).count() == 0 {
                return Err(create_unknown_error(name));
            }
        }
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let name = &replacement.column_name;
            let column = columns.iter_mut().find(|(_, own_name, _)| is_same_name(own_name, &name.value));
            column.ok_or_else(|| create_unknown_error(name))?.2 = bind(&replacement.expr, self)?;
        }
        Ok(columns.into_iter().map(|(_, name, value)| (name, value)).collect())
    }

    /// Returns the distinct grouping keys.
    pub fn bind_group_by(&mut self, group_by: &GroupByExpr, items: &[Expr]) -> Result<Vec<Expr>> {
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = group_by;
        refuse_features(|| group_by.span(), &[(!modifiers.is_empty(), "`rollup`, `cube` or `totals`")])?;
        let mut keys = Vec::new();
        if let GroupByExpr::Expressions(nodes, _) = group_by {
            for node in nodes
                .iter()
                .flat_map(|node| if let ast::Expr::Tuple(nodes) = node { nodes } else { std::slice::from_ref(node) })
            {
                let is_grouping_set =
                    matches!(node, ast::Expr::GroupingSets(_) | ast::Expr::Cube(_) | ast::Expr::Rollup(_));
                refuse_features(|| node.span(), &[(is_grouping_set, "`grouping sets`, `rollup` or `cube`")])?;
                let key = resolve_ordinal(node, items)?.map_or_else(|| bind(node, self), Ok)?;
                if !self.is_row_value(&key) {
                    return Err(create_error(node.span(), "`group by` cannot use an aggregate or `unnest`"));
                }
                keys.push(key);
            }
        } else {
            keys.extend(items.iter().filter(|item| self.is_row_value(item) && item.as_literal().is_none()).cloned());
        }
        let mut distinct_keys = Vec::new();
        for key in keys {
            if !distinct_keys.contains(&key) {
                distinct_keys.push(key);
            }
        }
        Ok(distinct_keys)
    }

    /// Whether `expression` has one value for each input row.
    fn is_row_value(&self, expression: &Expr) -> bool {
        let used_columns = self.get_used_columns([expression]);
        let mut ids = self.aggregates.iter().map(|(id, _)| id).chain(self.lists.iter().map(|(id, _)| id));
        !ids.any(|id| used_columns.contains(id))
    }

    /// `names` and `items` are the selected columns, whose names hide those of the input.
    pub fn bind_order_by(
        &mut self,
        order_by: Option<&ast::OrderBy>,
        names: &[String],
        items: &[Expr],
    ) -> Result<Vec<SortKey>> {
        let nodes = match order_by.map(|order_by| &order_by.kind) {
            None => return Ok(Vec::new()),
            Some(OrderByKind::All(options)) => {
                return items.iter().map(|item| create_sort_key(item.clone(), options)).collect();
            }
            Some(OrderByKind::Expressions(nodes)) => nodes,
        };
        let bind_key = |node: &ast::OrderByExpr| {
            let named_item = match &node.expr {
                ast::Expr::Identifier(name) => {
                    names.iter().position(|own| is_same_name(own, &name.value)).map(|index| items[index].clone())
                }
                other => resolve_ordinal(other, items)?,
            };
            create_sort_key(named_item.map_or_else(|| bind(&node.expr, self), Ok)?, &node.options)
        };
        nodes.iter().map(bind_key).collect()
    }
}

impl Binder<'_> {
    /// Returns a literal, of `data_type` if that is given.
    pub(super) fn bind_constant(&mut self, node: &ast::Expr, data_type: Option<&DataType>) -> Result<Expr> {
        let mut value = bind(node, &mut ClauseScope::new(self, &[], "a constant"))?;
        if let Some(data_type) = data_type {
            value = value.cast_to(data_type).map_err(|error| error.with_span(node.span()))?;
        }
        let expected = data_type.map_or_else(String::new, |data_type| format!(" of type {data_type}"));
        value.as_literal().ok_or_else(|| create_error(node.span(), format!("expected a constant{expected}")))?;
        Ok(value)
    }

    pub(super) fn bind_row_range(&mut self, query: &ast::Query) -> Result<RowRange> {
        let (mut limit, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(other) => {
                return Err(create_unsupported_error(other.span(), "`limit` in a form other than `limit N offset M`"));
            }
        };
        if let Some(fetch) = &query.fetch {
            let is_plain = !fetch.with_ties && !fetch.percent && fetch.quantity.is_some() && limit.is_none();
            refuse_features(|| query.span(), &[(!is_plain, "`fetch` in a form other than `fetch first N rows only`")])?;
            limit = fetch.quantity.as_ref();
        }
        let mut bind_count = |node: Option<&ast::Expr>| {
            let Some(node) = node else { return Ok(None) };
            let value = self.bind_constant(node, Some(&DataType::Int64))?;
            let count = value.as_literal().filter(|row| row.is_valid(0)).map(|row| row.get_integer(0));
            let convert = |count| {
                u64::try_from(count)
                    .map_err(|_| create_error(node.span(), format!("expected a row count, not {count}")))
            };
            count.map(convert).transpose()
        };
        Ok(RowRange { limit: bind_count(limit)?, offset: bind_count(offset)?.unwrap_or(0) })
    }
}
