//! `union` and `values`.

use super::{Binder, NamedRelation, create_unsupported_error, refuse_features};
use crate::error::Result;
use crate::expr::Expr;
use crate::logical::{Relation, RowRange};
use crate::parse::create_error;
use crate::types::{DataType, Field, get_common_type};
use crate::vector::Vector;
use millrace_records::span;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier, Spanned};

/// Returns a field that holds the values of both. As in DuckDB, text absorbs other scalar types.
fn unite_fields(left: &Field, right: &Field) -> std::result::Result<Field, String> {
    let types = [&left.data_type, &right.data_type];
    let is_text = types.contains(&&DataType::Text) && !types.iter().any(|data_type| data_type.is_nested());
    let data_type = get_common_type(types[0], types[1]).or(is_text.then_some(DataType::Text));
    let data_type = data_type.ok_or_else(|| format!("column `{}` is both {} and {}", left.name, types[0], types[1]))?;
    Ok(Field::new(&left.name, data_type, left.nullable || right.nullable))
}

impl Binder<'_> {
    pub(super) fn bind_set_expression(&mut self, body: &SetExpr) -> Result<NamedRelation> {
        match body {
            SetExpr::Select(select) => self.bind_select(select, None, RowRange::default()),
            SetExpr::Query(query) => self.bind_query(query),
            SetExpr::Values(values) => self.bind_values(values),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let is_by_name =
                    !matches!(set_quantifier, SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None);
                let operator = format!("`{}`", op.to_string().to_lowercase());
                refuse_features(
                    || right.span(),
                    &[(*op != SetOperator::Union, &operator), (is_by_name, "`union by name`")],
                )?;
                self.count_relations(1, || right.span())?;
                let inputs = [self.bind_set_expression(left)?, self.bind_set_expression(right)?];
                let union = self.bind_union(inputs).map_err(|message| create_error(right.span(), message))?;
                Ok(if *set_quantifier == SetQuantifier::All { union } else { self.remove_duplicates(union) })
            }
            other => Err(create_unsupported_error(other.span(), "a statement other than `select`")),
        }
    }

    fn bind_union(&mut self, inputs: [NamedRelation; 2]) -> std::result::Result<NamedRelation, String> {
        let [left, right] = inputs.each_ref().map(|input| &input.columns);
        if left.len() != right.len() {
            return Err(format!("this side of `union` has {} columns; expected {}", right.len(), left.len()));
        }
        let mut columns = Vec::new();
        for (left, right) in left.iter().zip(right) {
            columns.push(self.add_column(unite_fields(&left.field, &right.field)?));
        }
        let mut branches = Vec::new();
        for input in inputs {
            let casts = input.columns.iter().zip(&columns).map(|(column, united)| {
                Ok((column.field.name.clone(), column.to_expr().cast_to(&united.field.data_type)?))
            });
            let branch = self.project(input.relation, casts.collect::<Result<_>>().map_err(|error| error.message)?);
            branches.push((branch.relation, branch.columns.iter().map(|column| column.id).collect()));
        }
        let relation = Relation::Union { branches, columns: columns.iter().map(|column| column.id).collect() };
        Ok(NamedRelation { relation, columns })
    }

    pub(super) fn remove_duplicates(&mut self, mut input: NamedRelation) -> NamedRelation {
        let mut keys = Vec::new();
        for column in &mut input.columns {
            keys.push((self.add_column(column.field.clone()).id, column.to_expr()));
            column.id = self.fields.len() - 1;
        }
        let relation = Relation::Aggregate { input: input.relation.into(), keys, aggregates: Vec::new() };
        NamedRelation { relation, columns: input.columns }
    }

    /// Each column becomes a constant list, and the lists are unnested together.
    fn bind_values(&mut self, values: &ast::Values) -> Result<NamedRelation> {
        let column_count = values.rows.first().map_or(0, |row| row.content.len());
        if let Some(row) = values.rows.iter().find(|row| row.content.len() != column_count) {
            let message = format!("this row has {} values; expected {column_count}", row.content.len());
            return Err(create_error(row.opening_token.0.span, message));
        }
        let mut columns = Vec::new();
        let mut lists = Vec::new();
        for column_index in 0..column_count {
            let nodes = || values.rows.iter().map(|row| &row.content[column_index]);
            let mut field = Field::new(format!("col{column_index}"), DataType::Null, false);
            for node in nodes() {
                let value = self.bind_constant(node, None)?;
                field =
                    unite_fields(&field, &value.to_field("")).map_err(|message| create_error(node.span(), message))?;
            }
            let items =
                nodes().map(|node| self.bind_constant(node, Some(&field.data_type))).collect::<Result<Vec<_>>>()?;
            let items = Vector::concat(&Vec::from_iter(items.iter().filter_map(Expr::as_literal).cloned()));
            let list_type = DataType::new_list(field.data_type.clone(), field.nullable);
            let list = Expr::new_literal(Vector::new_list(vec![span(0, items.len)], items), list_type);
            lists.push((columns.push_mut(self.add_column(field)).id, list));
        }
        Ok(NamedRelation { relation: Relation::Unnest { input: Relation::SingleRow.into(), lists }, columns })
    }
}
