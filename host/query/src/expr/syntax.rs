//! Properties of SQL text that need no types: its nesting, its column names and the arguments of its calls.

use crate::error::{QueryError, Result, bail};
use sqlparser::ast::{self, BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArguments};

/// The maximum nesting depth of a query. Every pass over a query recurses.
pub const MAX_DEPTH: usize = 256;

pub(super) fn create_depth_error() -> QueryError {
    QueryError::new(format!("the query is nested more than {MAX_DEPTH} levels deep"))
}

/// Returns how tightly an arithmetic, bitwise or concatenation operator binds in DuckDB. The parser's order differs:
/// it reads `'a' || 1 + 2` as `('a' || 1) + 2`.
pub(super) fn get_precedence(operator: &BinaryOperator) -> Option<u8> {
    use BinaryOperator::*;
    match operator {
        StringConcat | BitwiseAnd | BitwiseOr | PGBitwiseShiftLeft | PGBitwiseShiftRight => Some(0),
        Plus | Minus => Some(1),
        Multiply | Divide | DuckIntegerDivide | Modulo => Some(2),
        BitwiseXor => Some(3),
        _ => None,
    }
}

/// Returns the operands and operators, in the order written, of a chain of operators that have a precedence.
pub(super) fn flatten_operator_chain(mut node: &ast::Expr) -> (Vec<&ast::Expr>, Vec<&BinaryOperator>) {
    let mut operands = Vec::new();
    let mut operators = Vec::new();
    let mut pending = Vec::new();
    loop {
        while let ast::Expr::BinaryOp { left, op, right } = node
            && get_precedence(op).is_some()
        {
            pending.push((op, &**right));
            node = left;
        }
        operands.push(node);
        let Some((operator, right)) = pending.pop() else { return (operands, operators) };
        operators.push(operator);
        node = right;
    }
}

/// Returns the names and values of a call whose arguments are all `name := value`.
pub(super) fn get_named_arguments(function: &ast::Function) -> Result<(Vec<String>, Vec<&ast::Expr>)> {
    let FunctionArguments::List(list) = &function.args else { bail!("`{}` needs a list of arguments", function.name) };
    (list.args.iter())
        .map(|argument| match argument {
            FunctionArg::Named { name, arg: FunctionArgExpr::Expr(node), .. } => Ok((name.value.clone(), node)),
            _ => bail!("`{}` takes arguments of the form `name := value`, got `{argument}`", function.name),
        })
        .collect()
}

/// Returns the name of a select item that has no alias: the column or field that it names, or else its text.
pub fn get_default_name(node: &ast::Expr) -> String {
    match node {
        ast::Expr::Identifier(name) => name.value.clone(),
        ast::Expr::CompoundIdentifier(parts) => parts[parts.len() - 1].value.clone(),
        ast::Expr::Nested(inner) => get_default_name(inner),
        ast::Expr::CompoundFieldAccess { access_chain, .. }
            if let Some(ast::AccessExpr::Dot(field)) = access_chain.last() =>
        {
            get_default_name(field)
        }
        ast::Expr::BinaryOp { .. } => format!("({node})"),
        ast::Expr::Function(function) => {
            let name = function.name.to_string().to_lowercase();
            match format!("{name}{}", &node.to_string()[function.name.to_string().len()..]) {
                text if text == "count(*)" || text == "count()" => "count_star()".into(),
                text => text,
            }
        }
        _ => node.to_string(),
    }
}

/// Returns the positional arguments of a call. A lone `*` counts as none.
pub(crate) fn get_call_arguments(function: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let name = &function.name;
    if function.over.is_some() {
        bail!("window functions are not supported: `{name}` has an `over` clause");
    }
    if function.null_treatment.is_some() || function.parameters != FunctionArguments::None {
        bail!("`{name}` takes one list of arguments, without `ignore nulls` or `respect nulls`");
    }
    match &function.args {
        FunctionArguments::None => Ok(Vec::new()),
        FunctionArguments::Subquery(_) => bail!("a subquery that is an argument of `{name}` needs its own parentheses"),
        FunctionArguments::List(list) if list.args == [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] => {
            Ok(Vec::new())
        }
        FunctionArguments::List(list) => (list.args.iter())
            .map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(node)) => Ok(node),
                _ => bail!("`{name}` takes positional arguments, got `{argument}`"),
            })
            .collect(),
    }
}
