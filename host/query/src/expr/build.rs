//! Constructors that check types, insert implicit casts and fold constants.

use super::cast::{get_cast_fallibility, parse_decimal};
use super::compare::Comparison;
use super::evaluate::{Evaluator, NoPlugins};
use super::exact::store_i128;
use super::kernel::{Function, KernelContext};
use super::temporal::Interval;
use super::tree::{Expr, ExprKind};
use crate::error::{QueryError, Result, bail};
use crate::types::{DataType, Field, MAX_PRECISION, get_common_type};
use crate::vector::Vector;
use std::sync::Arc;

impl Expr {
    /// Creates a constant from a vector of one row.
    pub fn new_literal(value: Vector<'static>, data_type: DataType) -> Self {
        Self::new_node(ExprKind::Literal(value), Vec::new(), data_type)
    }

    /// Creates a null of `data_type`.
    pub fn new_null(data_type: DataType) -> Self {
        Self::new_literal(Vector::new_null(&data_type, 1), data_type)
    }

    /// Creates `true` or `false`.
    pub fn new_boolean(value: bool) -> Self {
        Self::new_literal(vec![value].into(), DataType::Boolean)
    }

    /// Creates an `integer` if `value` fits, and otherwise a `bigint`.
    pub fn new_integer(value: i64) -> Self {
        let data_type = if i32::try_from(value).is_ok() { DataType::Int32 } else { DataType::Int64 };
        Self::new_literal(store_i128(vec![value.into()], &data_type), data_type)
    }

    /// Creates a text literal, which converts implicitly to the type that its context needs.
    pub fn new_text(text: &str) -> Self {
        Self::new_literal(Vector::from_byte_strings([text]), DataType::Text)
    }

    /// Parses a numeric literal: an integer, a decimal, or with an exponent or over 38 digits a double.
    pub fn parse_number(text: &str) -> Option<Self> {
        let count_digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
        let precision = count_digits(text);
        if text.contains(['e', 'E']) || precision > MAX_PRECISION.into() {
            let value: f64 = text.replace('_', "").parse().ok()?;
            return Some(Self::new_literal(vec![value].into(), DataType::Float64));
        }
        let scale = text.split_once('.').map(|(_, fraction)| count_digits(fraction) as u8);
        let units = parse_decimal(text.as_bytes(), scale.unwrap_or(0))?;
        let data_type = match (scale, i64::try_from(units)) {
            (Some(scale), _) => DataType::Decimal { precision: precision as u8, scale },
            (None, Ok(value)) => return Some(Self::new_integer(value)),
            (None, Err(_)) => DataType::Int128,
        };
        Some(Self::new_literal(store_i128(vec![units], &data_type), data_type))
    }

    /// Creates a node, or its value if all `arguments` are literals. One that fails is left to fail if a row reaches it.
    pub(crate) fn new_folded(kind: ExprKind, arguments: Vec<Self>, data_type: DataType) -> Self {
        let expr = Self::new_node(kind, arguments, data_type);
        if expr.arguments.iter().any(|argument| argument.as_literal().is_none()) {
            return expr;
        }
        expr.evaluate_constant().unwrap_or(expr)
    }

    /// Evaluates an expression that references no column, giving a literal.
    fn evaluate_constant(&self) -> Result<Self> {
        let evaluation = Evaluator::new(&[], std::slice::from_ref(self)).evaluate(&[], 1, &mut NoPlugins);
        let mut evaluation = evaluation.map_err(|error| QueryError::new(error.to_string()))?;
        match evaluation.errors.pop() {
            Some(error) => Err(QueryError::new(error.reason)),
            None => Ok(Self::new_literal(evaluation.columns[0].compact(), self.data_type.clone())),
        }
    }

    /// Whether this is a non-null text literal.
    pub(crate) fn is_text_literal(&self) -> bool {
        self.data_type == DataType::Text && self.as_literal().is_some_and(|value| value.is_valid(0))
    }

    /// Converts to `target` as `cast` does.
    pub fn cast_to(self, target: &DataType) -> Result<Self> {
        self.new_cast(target, false)
    }

    /// Converts to `target`. With `is_try`, a value that cannot be converted gives null.
    pub(crate) fn new_cast(self, target: &DataType, is_try: bool) -> Result<Self> {
        if self.data_type == *target {
            return Ok(self);
        }
        let Some(can_fail) = get_cast_fallibility(&self.data_type, target) else {
            bail!("cannot cast {} to {target}", self.data_type);
        };
        Ok(Self::new_folded(ExprKind::Cast { is_try: is_try && can_fail }, vec![self], target.clone()))
    }

    /// As [`cast_to`](Self::cast_to), but a text literal that is invalid for `target` is an error now.
    pub(crate) fn coerce_to(self, target: &DataType) -> Result<Self> {
        if self.is_text_literal() { self.cast_to(target)?.evaluate_constant() } else { self.cast_to(target) }
    }

    /// Converts a condition to `boolean`.
    pub fn into_predicate(self) -> Result<Self> {
        if get_cast_fallibility(&self.data_type, &DataType::Boolean).is_none() {
            bail!("a condition has type {}; expected boolean", self.data_type);
        }
        self.coerce_to(&DataType::Boolean)
    }

    /// Converts what output formats cannot store: an interval to text, and an untyped null to `integer`.
    pub fn into_output(self) -> Self {
        fn get_output_type(data_type: &DataType) -> DataType {
            let convert_field =
                |field: &Field| Field::new(&field.name, get_output_type(&field.data_type), field.nullable);
            match data_type {
                DataType::Interval => DataType::Text,
                DataType::Null => DataType::Int32,
                _ => data_type.with_children(data_type.get_children().iter().map(convert_field).collect()),
            }
        }
        let output_type = get_output_type(&self.data_type);
        self.cast_to(&output_type).expect("intervals convert to text, and nulls to any type")
    }

    /// Converts an interval to its length in microseconds, by which it is ordered. Other types are unchanged.
    pub fn into_sort_key(self) -> Self {
        fn compute_lengths<'a>(arguments: &[Vector<'a>], _: &mut KernelContext<'_>) -> Vector<'a> {
            arguments[0].get_values().iter().map(|bits| Interval::from_bits(*bits).get_total_micros()).collect()
        }
        if self.data_type != DataType::Interval {
            return self;
        }
        let kernel = Arc::new(compute_lengths);
        let function =
            Function { name: "microseconds", is_strict: true, can_return_null: false, can_fail: false, kernel };
        Self::new_folded(ExprKind::Call(function), vec![self], DataType::Int128)
    }

    /// Creates a comparison. A literal operand is moved to the right.
    pub fn new_comparison(comparison: Comparison, left: Self, right: Self) -> Result<Self> {
        if left.as_literal().is_some() && right.as_literal().is_none() {
            return Self::new_comparison(comparison.swap_operands(), right, left);
        }
        let is_ordering = comparison != comparison.swap_operands();
        let operands = coerce_compared(vec![left, right], is_ordering)?;
        Ok(Self::new_folded(ExprKind::Compare(comparison), operands, DataType::Boolean))
    }

    /// Creates `value in (candidates)`.
    pub(crate) fn new_in_list(value: Self, candidates: Vec<Self>) -> Result<Self> {
        let mut operands = coerce_compared([vec![value], candidates].concat(), false)?;
        if operands.len() > 2 && operands[1..].iter().all(|candidate| candidate.as_literal().is_some()) {
            return Ok(Self::new_folded(ExprKind::InList, operands, DataType::Boolean));
        }
        let value = operands.remove(0);
        let compare = |candidate| Self::new_comparison(Comparison::Equal, value.clone(), candidate);
        Ok(Self::new_or(operands.into_iter().map(compare).collect::<Result<_>>()?))
    }

    /// Creates the conjunction of boolean `conditions`. That of none is true.
    pub fn new_and(conditions: Vec<Self>) -> Self {
        Self::new_connective(ExprKind::And, conditions)
    }

    /// Creates the disjunction of boolean `conditions`. That of none is false.
    pub fn new_or(conditions: Vec<Self>) -> Self {
        Self::new_connective(ExprKind::Or, conditions)
    }

    fn new_connective(kind: ExprKind, conditions: Vec<Self>) -> Self {
        let identity = Self::new_boolean(kind == ExprKind::And);
        let flatten = |condition: Self| if condition.kind == kind { condition.arguments } else { vec![condition] };
        let mut arguments = Vec::from_iter(conditions.into_iter().flat_map(flatten).filter(|term| *term != identity));
        if arguments.len() < 2 {
            return arguments.pop().unwrap_or(identity);
        }
        Self::new_folded(kind, arguments, DataType::Boolean)
    }

    /// Returns conditions whose conjunction is this one. Terms that all sides of an `or` share are factored out.
    pub fn split_conjunction(&self) -> Vec<Self> {
        match self.kind {
            ExprKind::And => self.arguments.iter().flat_map(Self::split_conjunction).collect(),
            ExprKind::Or => {
                let sides = Vec::from_iter(self.arguments.iter().map(Self::split_conjunction));
                // A term that can fail must stay behind the terms that guard it.
                let is_shared = |term: &&Self| !term.can_fail() && sides[1..].iter().all(|side| side.contains(term));
                let mut terms = Vec::from_iter(sides[0].iter().filter(is_shared).cloned());
                let remove_shared = |side: Vec<Self>| side.into_iter().filter(|term| !terms.contains(term)).collect();
                let remainder = Self::new_or(sides.into_iter().map(remove_shared).map(Self::new_and).collect());
                terms.push(remainder);
                terms
            }
            _ => vec![self.clone()],
        }
    }

    /// Creates the negation of a boolean `condition`.
    pub fn new_not(condition: Self) -> Self {
        Self::new_folded(ExprKind::Not, vec![condition], DataType::Boolean)
    }

    /// Creates `value is null`.
    pub fn new_is_null(value: Self) -> Self {
        Self::new_folded(ExprKind::IsNull, vec![value], DataType::Boolean)
    }

    /// Creates a `case` from pairs of a condition and a result, followed by the `else` result.
    pub fn new_case(arguments: Vec<Self>) -> Result<Self> {
        let else_index = arguments.len() - 1;
        let is_result = |index: usize| index % 2 == 1 || index == else_index;
        let results = arguments.iter().enumerate().filter(|(index, _)| is_result(*index));
        let data_type = Self::find_common_type(&Vec::from_iter(results.map(|(_, result)| result)), false)?;
        let arguments = arguments.into_iter().enumerate().map(|(index, argument)| match is_result(index) {
            true => argument.coerce_to(&data_type),
            false => argument.into_predicate(),
        });
        Ok(Self::new_folded(ExprKind::Case, arguments.collect::<Result<_>>()?, data_type))
    }

    /// Creates `coalesce` of one or more `values`.
    pub fn new_coalesce(values: Vec<Self>) -> Result<Self> {
        let (values, data_type) = Self::coerce_to_common_type(values)?;
        Ok(Self::new_folded(ExprKind::Coalesce, values, data_type))
    }

    /// Creates a reference to field `index` of a struct.
    pub fn new_field(value: Self, index: usize) -> Self {
        let data_type = value.data_type.get_children()[index].data_type.clone();
        Self::new_folded(ExprKind::Field(index), vec![value], data_type)
    }

    /// Converts `values` to their common type, and returns that too.
    pub(crate) fn coerce_to_common_type(values: Vec<Self>) -> Result<(Vec<Self>, DataType)> {
        let data_type = Self::find_common_type(&Vec::from_iter(&values), false)?;
        Ok((values.into_iter().map(|value| value.coerce_to(&data_type)).collect::<Result<_>>()?, data_type))
    }

    /// Text literals take the type of the other values. In an equality, so do other text and booleans.
    fn find_common_type(values: &[&Self], is_equality: bool) -> Result<DataType> {
        let mut common_type = DataType::Null;
        for Self { data_type, .. } in values.iter().filter(|value| !value.is_text_literal()) {
            common_type = match (get_common_type(&common_type, data_type), &common_type, data_type) {
                (Some(merged_type), ..) => merged_type,
                (None, DataType::Text, other) | (None, other, DataType::Text) if is_equality => other.clone(),
                (None, DataType::Boolean, other) | (None, other, DataType::Boolean)
                    if is_equality && other.is_numeric() =>
                {
                    other.clone()
                }
                _ => bail!("cannot combine or compare {common_type} with {data_type}; cast one of them"),
            };
        }
        let has_text_literal = values.iter().any(|value| value.is_text_literal());
        Ok(if common_type == DataType::Null && has_text_literal { DataType::Text } else { common_type })
    }

    /// Returns this literal as `target`, if the conversion loses nothing.
    fn convert_exactly(&self, target: &DataType) -> Option<Self> {
        self.as_literal()?;
        let converted = self.clone().cast_to(target).ok()?;
        (converted.clone().cast_to(&self.data_type).ok()? == *self).then_some(converted)
    }
}

/// Converts the operands of an equality to one type.
pub fn coerce_operands(left: Expr, right: Expr) -> Result<(Expr, Expr)> {
    let [left, right] = coerce_compared(vec![left, right], false)?.try_into().expect("there are two operands");
    Ok((left, right))
}

/// Converts `operands` to one type: that of the first if the others are literals that it holds exactly, so that
/// a column is compared without a cast.
fn coerce_compared(operands: Vec<Expr>, is_ordering: bool) -> Result<Vec<Expr>> {
    let common_type = Expr::find_common_type(&Vec::from_iter(&operands), !is_ordering)?;
    let first_type = &operands[0].data_type;
    if first_type.is_exact() && common_type.is_exact() || first_type.is_temporal() {
        let convert_literal =
            |operand: &Expr| operand.clone().coerce_to(&common_type).ok()?.convert_exactly(first_type);
        if let Some(literals) = operands[1..].iter().map(convert_literal).collect() {
            return Ok([vec![operands[0].clone()], literals].concat());
        }
    }
    operands.into_iter().map(|operand| Ok(operand.coerce_to(&common_type)?.into_sort_key())).collect()
}
