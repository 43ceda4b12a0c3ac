//! Translation of parsed SQL expressions to typed expressions.

use super::compare::Comparison;
use super::functions::{self, bind_function};
use super::literal::{bind_literal, bind_type, get_narrow_integer_range};
use super::syntax::{
    MAX_DEPTH, create_depth_error, flatten_operator_chain, get_call_arguments, get_named_arguments, get_precedence,
};
use super::tree::{Expr, ExprKind};
use crate::error::{QueryError, Result, bail};
use crate::types::{DataType, Field};
use sqlparser::ast::{self, AccessExpr, BinaryOperator, Ident, Spanned, Subscript, UnaryOperator};

/// Resolves the parts of an expression that depend on the enclosing query.
pub trait Scope {
    /// Returns the column that the first of `parts` name, and how many parts that takes. The rest are struct fields.
    fn resolve_column(&mut self, parts: &[Ident]) -> Result<(Expr, usize)>;

    /// Called on each node before it is bound. Returns the expression for an aggregate, a subquery, `unnest` or a
    /// parameter, and `None` for a node that [`bind`] is to handle.
    fn intercept(&mut self, _node: &ast::Expr) -> Result<Option<Expr>> {
        Ok(None)
    }

    /// Returns the functions that plugins provide. They take precedence over built-in functions.
    fn get_plugin_functions(&self) -> &[PluginSignature] {
        &[]
    }
}

/// The declared types of a function from a plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginSignature {
    /// The name in queries.
    pub name: String,
    /// A null argument for a parameter that is not nullable gives null, without a call.
    pub parameters: Vec<Field>,
    /// The result.
    pub result: Field,
}

/// Resolves the names in `node` and checks its types.
pub fn bind(node: &ast::Expr, scope: &mut dyn Scope) -> Result<Expr> {
    Binder { scope, depth: 0, copied_node_count: 0 }.bind_node(node)
}

struct Binder<'a> {
    scope: &'a mut dyn Scope,
    depth: usize,
    copied_node_count: usize,
}

impl Binder<'_> {
    fn bind_node(&mut self, node: &ast::Expr) -> Result<Expr> {
        if self.depth > MAX_DEPTH {
            return Err(create_depth_error());
        }
        self.depth += 1;
        let result = self.scope.intercept(node).and_then(|expr| expr.map_or_else(|| self.translate_node(node), Ok));
        self.depth -= 1;
        // Computing a span recurses over the whole subtree, so it is not done for one that is too deep.
        result.map_err(|error| match error.span.is_some() || error == create_depth_error() {
            true => error,
            false => error.with_span(node.span()),
        })
    }

    fn bind_nodes<'n>(&mut self, nodes: impl IntoIterator<Item = &'n ast::Expr>) -> Result<Vec<Expr>> {
        nodes.into_iter().map(|node| self.bind_node(node)).collect()
    }

    fn bind_call<'n>(&mut self, name: &str, nodes: impl IntoIterator<Item = &'n ast::Expr>) -> Result<Expr> {
        bind_function(name, self.bind_nodes(nodes)?)
    }

    /// Accounts for `count` copies of `expr`. Without a limit, nested `between` would grow exponentially.
    fn reserve_copies(&mut self, expr: &Expr, count: usize) -> Result<()> {
        const MAX_COPIED_NODES: usize = 100_000;
        expr.visit(&mut |_| self.copied_node_count += count);
        if self.copied_node_count > MAX_COPIED_NODES {
            bail!("the expression expands to more than {MAX_COPIED_NODES} operations; name its parts in a subquery");
        }
        Ok(())
    }

    fn translate_node(&mut self, node: &ast::Expr) -> Result<Expr> {
        use ast::Expr as Node;
        match node {
            Node::Nested(inner) => self.bind_node(inner),
            Node::Identifier(name) => self.bind_name(std::slice::from_ref(name)),
            Node::CompoundIdentifier(parts) => self.bind_name(parts),
            Node::CompoundFieldAccess { root, access_chain } => self.bind_access(root, access_chain),
            Node::Value(value) => bind_literal(&value.value),
            Node::BinaryOp { op: operator @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                self.bind_connective(node, operator)
            }
            Node::BinaryOp { op, .. } if get_precedence(op).is_some() => {
                let (operands, operators) = flatten_operator_chain(node);
                self.bind_chain(&operands, &operators)
            }
            Node::BinaryOp { left, op, right } => self.bind_operator(left, op, right),
            Node::UnaryOp { op: UnaryOperator::Not, expr } => {
                Ok(Expr::new_not(self.bind_node(expr)?.into_predicate()?))
            }
            Node::UnaryOp { op, expr } => self.bind_call(&op.to_string(), [&**expr]),
            Node::Function(function) => self.bind_named_call(function),
            Node::Cast { kind, expr, data_type, format: None } => {
                bind_cast(self.bind_node(expr)?, data_type, *kind == ast::CastKind::TryCast)
            }
            Node::Case { operand, conditions, else_result, .. } => {
                self.bind_case(operand.as_deref(), conditions, else_result.as_deref())
            }
            _ => self.translate_predicate(node).transpose().unwrap_or_else(|| self.translate_special_form(node)),
        }
    }

    /// Translates `is`, `in`, `between` and pattern matches. Returns `None` for other nodes.
    #[inline(never)]
    fn translate_predicate(&mut self, node: &ast::Expr) -> Result<Option<Expr>> {
        use ast::Expr as Node;
        let (predicate, is_negated) = match node {
            Node::IsNull(value) | Node::IsUnknown(value) => (Expr::new_is_null(self.bind_node(value)?), false),
            Node::IsNotNull(value) | Node::IsNotUnknown(value) => (Expr::new_is_null(self.bind_node(value)?), true),
            Node::IsTrue(value) | Node::IsNotTrue(value) | Node::IsFalse(value) | Node::IsNotFalse(value) => {
                let expected = Expr::new_boolean(matches!(node, Node::IsTrue(_) | Node::IsNotTrue(_)));
                let value = self.bind_node(value)?.into_predicate()?;
                let is_negated = matches!(node, Node::IsNotTrue(_) | Node::IsNotFalse(_));
                (Expr::new_comparison(Comparison::NotDistinct, value, expected)?, is_negated)
            }
            Node::IsDistinctFrom(left, right) => (self.bind_comparison(Comparison::Distinct, left, right)?, false),
            Node::IsNotDistinctFrom(left, right) => {
                (self.bind_comparison(Comparison::NotDistinct, left, right)?, false)
            }
            Node::In { expr, target: ast::InTarget::List(candidates), negated, .. } => {
                let value = self.bind_node(expr)?;
                let candidates = self.bind_nodes(candidates)?;
                if candidates.iter().any(|candidate| candidate.as_literal().is_none()) {
                    self.reserve_copies(&value, candidates.len())?;
                }
                (Expr::new_in_list(value, candidates)?, *negated)
            }
            Node::Between { expr, negated, low, high } => {
                let value = self.bind_node(expr)?;
                self.reserve_copies(&value, 1)?;
                let lower = Expr::new_comparison(Comparison::GreaterOrEqual, value.clone(), self.bind_node(low)?)?;
                let upper = Expr::new_comparison(Comparison::LessOrEqual, value, self.bind_node(high)?)?;
                (Expr::new_and(vec![lower, upper]), *negated)
            }
            Node::Like { negated, any: false, expr, pattern, escape_char }
            | Node::ILike { negated, any: false, expr, pattern, escape_char } => {
                let name = if matches!(node, Node::Like { .. }) { "like" } else { "ilike" };
                (self.bind_call(name, [&**expr, pattern].into_iter().chain(escape_char.as_deref()))?, *negated)
            }
            Node::SimilarTo { negated, expr, pattern, escape_char: None } => {
                (self.bind_call("regexp_full_match", [&**expr, pattern])?, *negated)
            }
            _ => return Ok(None),
        };
        Ok(Some(if is_negated { Expr::new_not(predicate) } else { predicate }))
    }

    /// Translates the functions and constructors that have a syntax of their own.
    #[inline(never)]
    fn translate_special_form(&mut self, node: &ast::Expr) -> Result<Expr> {
        use ast::Expr as Node;
        const NO_FIELD: ast::CeilFloorKind = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        match node {
            Node::TypedString(literal) => {
                let text = self.bind_node(&Node::Value(literal.value.clone()))?;
                text.coerce_to(&bind_type(&literal.data_type)?)
            }
            Node::Interval(ast::Interval { value, leading_field, last_field: None, .. }) => match leading_field {
                Some(unit) => functions::bind_interval(self.bind_node(value)?, &unit.to_string().to_lowercase()),
                None => self.bind_node(value)?.coerce_to(&DataType::Interval),
            },
            Node::Extract { field, expr, .. } => bind_function(
                "date_part",
                vec![Expr::new_text(field.to_string().trim_matches('\'')), self.bind_node(expr)?],
            ),
            Node::Ceil { expr, field } if *field == NO_FIELD => self.bind_call("ceil", [&**expr]),
            Node::Floor { expr, field } if *field == NO_FIELD => self.bind_call("floor", [&**expr]),
            Node::Position { expr, r#in } => self.bind_call("strpos", [&**r#in, expr]),
            Node::Substring { expr, substring_from, substring_for, .. } => {
                let mut arguments = vec![self.bind_node(expr)?, self.bind_or_default(substring_from.as_deref(), 1)?];
                arguments.extend(self.bind_nodes(substring_for.as_deref())?);
                bind_function("substring", arguments)
            }
            Node::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                self.bind_call(
                    name,
                    [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()),
                )
            }
            Node::Array(array) => self.bind_call("list_value", &array.elem),
            Node::Tuple(fields) => self.bind_call("row", fields),
            Node::Dictionary(fields) => {
                let values = self.bind_nodes(fields.iter().map(|field| &*field.value))?;
                functions::bind_struct(fields.iter().map(|field| field.key.value.clone()).collect(), values)
            }
            Node::Exists { .. } => bail!("`exists` is not supported; use `in`, a semi join or an anti join"),
            Node::Subquery(_) | Node::In { target: ast::InTarget::Subquery(_), .. } => {
                bail!("a subquery is not supported in this position")
            }
            Node::AtTimeZone { .. } => bail!("`at time zone` is not supported; times with a zone are in UTC"),
            Node::Lambda(_) => bail!("lambda functions are not supported; use `unnest`"),
            _ => bail!("the expression `{node}` is not supported"),
        }
    }

    fn bind_or_default(&mut self, node: Option<&ast::Expr>, default: i64) -> Result<Expr> {
        node.map_or_else(|| Ok(Expr::new_integer(default)), |node| self.bind_node(node))
    }

    fn bind_name(&mut self, parts: &[Ident]) -> Result<Expr> {
        let (column, part_count) = self.scope.resolve_column(parts)?;
        if parts.len() > MAX_DEPTH {
            return Err(create_depth_error());
        }
        parts[part_count..].iter().try_fold(column, bind_field)
    }

    fn bind_access(&mut self, root: &ast::Expr, mut chain: &[AccessExpr]) -> Result<Expr> {
        if chain.len() > MAX_DEPTH {
            return Err(create_depth_error());
        }
        let mut value = if let ast::Expr::Identifier(first) = root {
            let mut parts = vec![first.clone()];
            while let [AccessExpr::Dot(ast::Expr::Identifier(part)), rest @ ..] = chain {
                parts.push(part.clone());
                chain = rest;
            }
            self.bind_node(&if parts.len() == 1 { root.clone() } else { ast::Expr::CompoundIdentifier(parts) })?
        } else {
            self.bind_node(root)?
        };
        for access in chain {
            value = match access {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => bind_field(value, name)?,
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    bind_function("array_extract", vec![value, self.bind_node(index)?])?
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                    let first = self.bind_or_default(lower_bound.as_ref(), 1)?;
                    bind_function("array_slice", vec![value, first, self.bind_or_default(upper_bound.as_ref(), -1)?])?
                }
                _ => bail!("`{access}` is not supported; expected a field name, an index or a slice without a step"),
            };
        }
        Ok(value)
    }

    /// Binds a chain of `and` or of `or` as one level.
    fn bind_connective(&mut self, mut node: &ast::Expr, operator: &BinaryOperator) -> Result<Expr> {
        let mut terms = Vec::new();
        while let ast::Expr::BinaryOp { left, op, right } = node
            && op == operator
        {
            terms.push(&**right);
            node = left;
        }
        terms.push(node);
        let bind_term =
            |term: &ast::Expr| self.bind_node(term)?.into_predicate().map_err(|error| error.with_span(term.span()));
        let terms = terms.into_iter().rev().map(bind_term).collect::<Result<_>>()?;
        Ok(if *operator == BinaryOperator::And { Expr::new_and(terms) } else { Expr::new_or(terms) })
    }

    fn bind_comparison(&mut self, comparison: Comparison, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        Expr::new_comparison(comparison, self.bind_node(left)?, self.bind_node(right)?)
    }

    fn bind_operator(&mut self, left: &ast::Expr, operator: &BinaryOperator, right: &ast::Expr) -> Result<Expr> {
        let comparison = match operator {
            BinaryOperator::Eq => Comparison::Equal,
            BinaryOperator::NotEq => Comparison::NotEqual,
            BinaryOperator::Lt => Comparison::Less,
            BinaryOperator::LtEq => Comparison::LessOrEqual,
            BinaryOperator::Gt => Comparison::Greater,
            BinaryOperator::GtEq => Comparison::GreaterOrEqual,
            BinaryOperator::PGRegexMatch => return self.bind_call("regexp_matches", [left, right]),
            BinaryOperator::PGRegexNotMatch => {
                return self.bind_call("regexp_matches", [left, right]).map(Expr::new_not);
            }
            _ => return self.bind_call(&operator.to_string(), [left, right]),
        };
        self.bind_comparison(comparison, left, right)
    }

    /// Binds `operands` with `operators` between them, by DuckDB's precedence.
    fn bind_chain(&mut self, operands: &[&ast::Expr], operators: &[&BinaryOperator]) -> Result<Expr> {
        let Some(index) = (0..operators.len()).rev().min_by_key(|index| get_precedence(operators[*index])) else {
            return self.bind_node(operands[0]);
        };
        if self.depth > MAX_DEPTH {
            return Err(create_depth_error());
        }
        let mut sides = Vec::new();
        for side in [0..index, index + 1..operators.len()] {
            let added_depth = usize::from(!side.is_empty());
            self.depth += added_depth;
            sides.push(self.bind_chain(&operands[side.start..=side.end], &operators[side])?);
            self.depth -= added_depth;
        }
        let get_span = || operands[0].span().union(&operands[operators.len()].span());
        bind_function(&operators[index].to_string(), sides).map_err(|error| error.with_span(get_span()))
    }

    #[inline(never)]
    fn bind_case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let operand = self.bind_nodes(operand)?.pop();
        let mut arguments = Vec::new();
        for branch in branches {
            let mut condition = self.bind_node(&branch.condition)?;
            if let Some(operand) = &operand {
                self.reserve_copies(operand, 1)?;
                condition = Expr::new_comparison(Comparison::Equal, operand.clone(), condition)?;
            }
            arguments.extend([condition, self.bind_node(&branch.result)?]);
        }
        arguments.push(self.bind_nodes(otherwise)?.pop().unwrap_or_else(|| Expr::new_null(DataType::Null)));
        Expr::new_case(arguments)
    }

    #[inline(never)]
    fn bind_named_call(&mut self, function: &ast::Function) -> Result<Expr> {
        let name = function.name.to_string().trim_matches('"').to_lowercase();
        if name == "struct_pack" {
            let (names, nodes) = get_named_arguments(function)?;
            return functions::bind_struct(names, self.bind_nodes(nodes)?);
        }
        let nodes = get_call_arguments(function)?;
        let plugins = self.scope.get_plugin_functions();
        let plugin_index = plugins.iter().position(|plugin| plugin.name.eq_ignore_ascii_case(&name));
        if plugin_index.is_none() {
            let error = functions::check_function_name(&name, plugins.iter().map(|plugin| &*plugin.name));
            error.map_err(|error| error.with_span(function.name.span()))?;
        }
        let has_aggregate_clause = matches!(&function.args, ast::FunctionArguments::List(list)
            if list.duplicate_treatment.is_some() || !list.clauses.is_empty());
        if has_aggregate_clause || function.filter.is_some() || !function.within_group.is_empty() {
            bail!("`{name}` is not an aggregate, so it takes no `distinct`, `filter` or `order by`");
        }
        let arguments = self.bind_nodes(nodes)?;
        match plugin_index {
            Some(index) => bind_plugin_call(index, &self.scope.get_plugin_functions()[index], arguments),
            None => {
                if name == "nullif" && !arguments.is_empty() {
                    self.reserve_copies(&arguments[0], 1)?;
                }
                bind_function(&name, arguments)
            }
        }
    }
}

fn bind_field(value: Expr, name: &Ident) -> Result<Expr> {
    match &value.data_type {
        DataType::Struct(_) | DataType::Map(_) => {
            bind_function("array_extract", vec![value, Expr::new_text(&name.value)])
        }
        data_type => Err(QueryError::new(format!("a value of type {data_type} has no field `{}`", name.value))),
    }
    .map_err(|error| error.with_span(name.span))
}

fn bind_cast(value: Expr, type_name: &ast::DataType, is_try: bool) -> Result<Expr> {
    match get_narrow_integer_range(type_name) {
        Some((min, max, data_type)) => {
            functions::bind_range_check(value.new_cast(&data_type, is_try)?, min..=max, is_try)
        }
        None => value.new_cast(&bind_type(type_name)?, is_try),
    }
}

fn bind_plugin_call(index: usize, signature: &PluginSignature, arguments: Vec<Expr>) -> Result<Expr> {
    let parameter_types = Vec::from_iter(signature.parameters.iter().map(|parameter| parameter.data_type.clone()));
    let arguments = functions::coerce_arguments(&signature.name, arguments, &parameter_types)?;
    let kind = ExprKind::Plugin { index, name: signature.name.clone() };
    Ok(Expr::new_node(kind, arguments, signature.result.data_type.clone()))
}
