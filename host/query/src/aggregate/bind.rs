//! Translation of parsed aggregate calls.

use super::definition::{Aggregate, AggregateFunction, SortKey};
use crate::error::{Result, bail};
use crate::expr::functions::{AGGREGATE_NAMES, coerce_arguments};
use crate::expr::{Expr, Scope, bind, get_call_arguments};
use crate::types::DataType::{self, Boolean, Bytes, Date, Decimal, Float64, Int64, Int128, Null, Text};
use crate::types::MAX_PRECISION;
use sqlparser::ast::{self, DuplicateTreatment, FunctionArgumentClause, FunctionArguments, OrderBySort, Spanned};

fn get_function_name(function: &ast::Function) -> String {
    function.name.to_string().to_lowercase()
}

/// Whether `function` is a call to an aggregate, and not to a scalar or window function.
pub fn is_aggregate(function: &ast::Function) -> bool {
    let name = get_function_name(function);
    function.over.is_none() && AGGREGATE_NAMES.split(' ').any(|known| known == name)
}

/// Binds a call for which [`is_aggregate`] is true. `scope` resolves the names in its arguments.
pub fn bind_aggregate(function: &ast::Function, scope: &mut dyn Scope) -> Result<Aggregate> {
    translate_call(function, scope).map_err(|error| error.with_span(function.name.span()))
}

fn translate_call(call: &ast::Function, scope: &mut dyn Scope) -> Result<Aggregate> {
    let name = get_function_name(call);
    let arguments = get_call_arguments(call)?.into_iter().map(|node| bind(node, scope)).collect::<Result<_>>()?;
    let (function, mut arguments, data_type) = resolve_overload(&name, arguments)?;
    let mut is_distinct = false;
    let mut order_nodes = Vec::from_iter(&call.within_group);
    if let FunctionArguments::List(list) = &call.args {
        is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        for clause in &list.clauses {
            let FunctionArgumentClause::OrderBy(nodes) = clause else {
                bail!("`{clause}` is not supported in `{name}`")
            };
            order_nodes.extend(nodes);
        }
    }
    if is_distinct && arguments.is_empty() {
        bail!("`count(distinct …)` needs an expression");
    }
    let mut order_by = order_nodes.into_iter().map(|node| bind_sort_key(node, scope)).collect::<Result<Vec<_>>>()?;
    let is_collection = matches!(function, AggregateFunction::List | AggregateFunction::StringAgg { .. });
    let is_quantile = matches!(function, AggregateFunction::Quantile { .. });
    if !order_by.is_empty() && (is_quantile || name == "any_value") {
        bail!("`order by` is not supported in `{name}`");
    }
    order_by.retain(|_| is_collection);
    let is_argument = |key: &SortKey| key.expr == arguments[0] || arguments[0].arguments == [key.expr.clone()];
    if is_distinct && !order_by.iter().all(is_argument) {
        bail!("with `distinct`, the `order by` of `{name}` must be its argument");
    }
    if let Some(filter) = &call.filter {
        let condition = bind(filter, scope)?.into_predicate()?;
        let apply_filter = |value: Expr| Expr::new_case(vec![condition.clone(), value, Expr::new_null(Null)]);
        if arguments.is_empty() || function == AggregateFunction::List {
            arguments.push(Expr::new_boolean(true));
        }
        arguments = arguments.into_iter().map(apply_filter).collect::<Result<_>>()?;
        for key in &mut order_by {
            key.expr = apply_filter(key.expr.clone())?;
        }
    }
    if (is_collection || is_quantile) && order_by.iter().all(|key| key.expr != arguments[0]) {
        order_by.push(SortKey { expr: arguments[0].clone(), descending: false, nulls_first: false });
    }
    use AggregateFunction::{ArgMax, ArgMin, Count, Max, Min};
    is_distinct &= !matches!(function, Min | Max | ArgMin | ArgMax);
    Ok(Aggregate { nullable: function != Count, function, arguments, is_distinct, order_by, data_type })
}

fn bind_sort_key(node: &ast::OrderByExpr, scope: &mut dyn Scope) -> Result<SortKey> {
    if let Some(OrderBySort::Using(_)) = node.options.sort {
        bail!("`order by … using` is not supported");
    }
    Ok(SortKey {
        expr: bind(&node.expr, scope)?.into_sort_key(),
        descending: node.options.sort == Some(OrderBySort::Desc),
        nulls_first: node.options.nulls_first == Some(true),
    })
}

/// Returns the function, the arguments that are evaluated for each row, and the result type.
fn resolve_overload(name: &str, mut arguments: Vec<Expr>) -> Result<(AggregateFunction, Vec<Expr>, DataType)> {
    use AggregateFunction::*;
    let get_type = |index: usize| arguments.get(index).map_or(Null, |argument: &Expr| argument.data_type.clone());
    let input_type = get_type(0);
    let (function, parameter_types, result_type) = match name {
        "count" => (Count, if arguments.is_empty() { vec![] } else { vec![input_type] }, Int64),
        "count_if" => (Sum, vec![Boolean], Int128),
        "sum" => match input_type {
            Decimal { scale, .. } => (Sum, vec![input_type], Decimal { precision: MAX_PRECISION, scale }),
            _ if input_type.is_integer() || matches!(input_type, Boolean | Null) => (Sum, vec![input_type], Int128),
            _ => (Sum, vec![Float64], Float64),
        },
        "avg" | "mean" => (Average, vec![if input_type.is_exact() { input_type } else { Float64 }], Float64),
        "min" | "any_value" => (Min, vec![input_type.clone()], input_type),
        "max" => (Max, vec![input_type.clone()], input_type),
        "bool_and" => (Min, vec![Boolean], Boolean),
        "bool_or" => (Max, vec![Boolean], Boolean),
        "arg_min" | "argmin" | "min_by" => (ArgMin, vec![input_type.clone(), get_type(1)], input_type),
        "arg_max" | "argmax" | "max_by" => (ArgMax, vec![input_type.clone(), get_type(1)], input_type),
        "list" | "array_agg" => (List, vec![input_type.clone()], DataType::new_list(input_type, true)),
        "string_agg" | "group_concat" | "listagg" => {
            let separator = if arguments.len() == 2 { arguments.remove(1) } else { Expr::new_text(",") };
            let Some(separator) = separator.as_literal().filter(|_| separator.is_text_literal()) else {
                bail!("the separator of `{name}` must be constant text");
            };
            arguments = arguments.into_iter().map(|argument| argument.cast_to(&Text)).collect::<Result<_>>()?;
            (StringAgg { separator: separator.get_bytes(0).to_vec() }, vec![Text], Text)
        }
        "median" | "quantile" | "quantile_cont" | "quantile_disc" => return resolve_quantile(name, arguments),
        _ => (
            Variance { is_sample: !name.ends_with("_pop"), is_root: name.starts_with("stddev") },
            vec![Float64],
            Float64,
        ),
    };
    let mut arguments = coerce_arguments(name, arguments, &parameter_types)?;
    if matches!(function, ArgMin | ArgMax) {
        arguments[1] = arguments[1].clone().into_sort_key();
    }
    Ok((function, arguments, result_type))
}

fn resolve_quantile(name: &str, mut arguments: Vec<Expr>) -> Result<(AggregateFunction, Vec<Expr>, DataType)> {
    let expected_count = if name == "median" { 1 } else { 2 };
    if arguments.len() != expected_count {
        bail!("`{name}` has {} arguments; expected {expected_count}", arguments.len());
    }
    let fraction = if name == "median" { Expr::new_text("0.5") } else { arguments.remove(1) };
    let is_list = matches!(fraction.data_type, DataType::List(_));
    let fraction = fraction.coerce_to(&if is_list { DataType::new_list(Float64, true) } else { Float64 })?;
    let values = fraction.as_literal().map(|value| if is_list { value.unnest().1 } else { value.clone() });
    let fractions =
        values.filter(|values| (0..values.len).all(|row| values.is_valid(row))).map(|values| values.to_f64().to_vec());
    let Some(fractions) =
        fractions.filter(|all| !all.is_empty() && all.iter().all(|value| (0.0..=1.0).contains(value)))
    else {
        bail!("the quantile of `{name}` must be a constant from 0 to 1, or a list of them");
    };
    let input_type = arguments[0].data_type.clone();
    let is_discrete_type = matches!(input_type, Text | Bytes | Boolean) || input_type.is_nested();
    let is_continuous = name == "quantile_cont" || name == "median" && !is_discrete_type;
    let value_type = match input_type {
        _ if !is_continuous => input_type,
        Date => DataType::TIMESTAMP,
        Decimal { .. } | DataType::Float32 | DataType::Timestamp { .. } => input_type,
        _ => Float64,
    };
    let arguments = coerce_arguments(name, arguments, std::slice::from_ref(&value_type))?;
    let result_type = if is_list { DataType::new_list(value_type, true) } else { value_type };
    Ok((AggregateFunction::Quantile { fractions, is_continuous, is_list }, arguments, result_type))
}
