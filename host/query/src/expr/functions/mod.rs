//! The built-in scalar functions and operators, by DuckDB's names.

mod arithmetic;
mod call;
mod date_format;
mod dates;
mod like;
mod lists;
mod nested;
mod numbers;
mod printf;
mod regex;
mod regex_program;
mod regex_steps;
mod text;
mod utf8;

pub(crate) use call::coerce_arguments;
pub(crate) use dates::bind_interval;
pub(crate) use nested::bind_struct;
pub(crate) use numbers::bind_range_check;

use crate::error::{Result, bail, suggest_name};
use crate::expr::tree::Expr;
use crate::types::DataType;
use call::{Call, FunctionTable};

const TABLES: [FunctionTable; 10] = [
    arithmetic::FUNCTIONS,
    date_format::FUNCTIONS,
    dates::FUNCTIONS,
    like::FUNCTIONS,
    lists::FUNCTIONS,
    nested::FUNCTIONS,
    numbers::FUNCTIONS,
    printf::FUNCTIONS,
    regex::FUNCTIONS,
    text::FUNCTIONS,
];

/// The names of the aggregate functions.
pub(crate) const AGGREGATE_NAMES: &str = "any_value arg_max arg_min argmax argmin array_agg avg bool_and bool_or count \
    count_if group_concat list listagg max max_by mean median min min_by quantile quantile_cont quantile_disc stddev \
    stddev_pop stddev_samp string_agg sum var_pop var_samp variance";

/// Returns the names of the scalar functions, and the symbols of the operators.
pub(crate) fn get_function_names() -> impl Iterator<Item = &'static str> {
    TABLES.into_iter().flatten().flat_map(|(names, _)| names.split_whitespace())
}

/// Refuses a name that is not a scalar function's, and suggests the nearest.
pub(crate) fn check_function_name<'a>(name: &str, plugin_names: impl Iterator<Item = &'a str>) -> Result<()> {
    if get_function_names().any(|known| known == name) {
        return Ok(());
    }
    if name == "unnest" || AGGREGATE_NAMES.split(' ').any(|known| known == name) {
        bail!("`{name}` is not allowed in this position");
    }
    if ["now", "today", "current_date", "current_time", "current_timestamp", "random", "uuid"].contains(&name) {
        bail!("`{name}` is not supported, because a result depends only on the inputs; pass the value as a parameter");
    }
    let mut candidates = Vec::from_iter(plugin_names);
    candidates.extend(get_function_names().chain(AGGREGATE_NAMES.split(' ')).collect::<Vec<_>>());
    bail!("there is no function `{name}`{}", suggest_name(name, candidates))
}

/// Chooses the overload of the function or operator `name`, and converts `arguments` to its parameter types.
pub(crate) fn bind_function(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    let mut entries = TABLES.into_iter().flatten();
    let entry = entries.find_map(|(names, bind)| Some((names.split_whitespace().find(|known| *known == name)?, bind)));
    let Some((name, bind_call)) = entry else { bail!("the operator `{name}` is not supported") };
    // An untyped null in first position selects no overload.
    let is_untyped = arguments.first().is_some_and(|argument| argument.data_type == DataType::Null);
    bind_call(Call::new(name, arguments))
        .or_else(|error| if is_untyped { Ok(Expr::new_null(DataType::Null)) } else { Err(error) })
}
