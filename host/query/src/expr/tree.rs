//! The expression tree, and its traversal.

use super::cast::{format_literal, get_cast_fallibility};
use super::compare::Comparison;
use super::kernel::Function;
use crate::types::{DataType, Field};
use crate::vector::Vector;
use std::collections::BTreeSet;
use std::fmt;

/// A typed scalar expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// The operation.
    pub kind: ExprKind,
    /// The operands, as `kind` describes them.
    pub arguments: Vec<Expr>,
    /// The type of the result.
    pub data_type: DataType,
    /// Whether the result may be null.
    pub nullable: bool,
}

/// The operation at one node of an [`Expr`].
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// The input column with this index.
    Column(usize),
    /// A constant: a vector of one row.
    Literal(Vector<'static>),
    /// Compares two arguments of the same type.
    Compare(Comparison),
    /// Whether the argument is null.
    IsNull,
    /// The negation of the argument.
    Not,
    /// The conjunction of two or more arguments. An argument is not evaluated for a row that is already false.
    And,
    /// The disjunction of two or more arguments. An argument is not evaluated for a row that is already true.
    Or,
    /// Pairs of a condition and a result, then the result for the remaining rows.
    Case,
    /// The first argument that is not null.
    Coalesce,
    /// Whether the first argument equals one of the others, which are literals of the same type.
    InList,
    /// Converts the argument to the node's type.
    Cast {
        /// Whether a value that cannot be converted gives null, and not an error.
        is_try: bool,
    },
    /// The field of a struct that has this index.
    Field(usize),
    /// A built-in function or operator.
    Call(Function),
    /// A function from a plugin.
    Plugin {
        /// The position in [`Scope::get_plugin_functions`](super::Scope::get_plugin_functions).
        index: usize,
        /// The name in the query.
        name: String,
    },
}

impl Expr {
    /// Creates a node, and derives its nullability from `arguments`.
    pub(crate) fn new_node(kind: ExprKind, arguments: Vec<Self>, data_type: DataType) -> Self {
        let has_nullable_argument = arguments.iter().any(|argument| argument.nullable);
        let nullable = match &kind {
            ExprKind::Literal(value) => !value.is_valid(0),
            ExprKind::IsNull | ExprKind::Compare(Comparison::Distinct | Comparison::NotDistinct) => false,
            ExprKind::Coalesce => arguments.iter().all(|argument| argument.nullable),
            ExprKind::Case => arguments.chunks(2).any(|branch| branch[branch.len() - 1].nullable),
            ExprKind::Cast { is_try: true } | ExprKind::Column(_) | ExprKind::Plugin { .. } => true,
            ExprKind::Field(index) => has_nullable_argument || arguments[0].data_type.get_children()[*index].nullable,
            ExprKind::Call(function) => function.can_return_null || function.is_strict && has_nullable_argument,
            _ => has_nullable_argument,
        };
        Self { kind, arguments, data_type, nullable }
    }

    /// Creates a reference to input column `index`.
    pub fn new_column(index: usize, field: &Field) -> Self {
        let Field { data_type, nullable, .. } = field.clone();
        Self { kind: ExprKind::Column(index), arguments: Vec::new(), data_type, nullable }
    }

    /// Returns the one-row vector of a literal.
    pub fn as_literal(&self) -> Option<&Vector<'static>> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// Returns the field that holds this expression's results.
    pub fn to_field(&self, name: impl Into<String>) -> Field {
        Field::new(name, self.data_type.clone(), self.nullable)
    }

    /// Calls `visit_node` on every node, parents first.
    pub fn visit<'a>(&'a self, visit_node: &mut dyn FnMut(&'a Self)) {
        visit_node(self);
        self.arguments.iter().for_each(|argument| argument.visit(visit_node));
    }

    /// Returns the indexes of the columns that are referenced.
    pub fn get_columns(&self) -> BTreeSet<usize> {
        let mut columns = BTreeSet::new();
        self.visit(&mut |node| {
            if let ExprKind::Column(index) = node.kind {
                columns.insert(index);
            }
        });
        columns
    }

    /// Replaces each outermost node for which `get_replacement` returns an expression, which has the same type.
    pub fn rewrite(&self, get_replacement: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        get_replacement(self).unwrap_or_else(|| match self.kind {
            ExprKind::Column(_) => self.clone(),
            _ => {
                let arguments = self.arguments.iter().map(|argument| argument.rewrite(get_replacement)).collect();
                Self::new_node(self.kind.clone(), arguments, self.data_type.clone())
            }
        })
    }

    /// Changes the index of every column reference.
    pub fn remap_columns(&self, get_new_index: &dyn Fn(usize) -> usize) -> Self {
        self.rewrite(&mut |node| match node.kind {
            ExprKind::Column(index) => Some(Self { kind: ExprKind::Column(get_new_index(index)), ..node.clone() }),
            _ => None,
        })
    }

    /// Whether evaluation can report an error for a row.
    pub fn can_fail(&self) -> bool {
        let can_node_fail = match &self.kind {
            ExprKind::Cast { is_try: false } => {
                get_cast_fallibility(&self.arguments[0].data_type, &self.data_type) != Some(false)
            }
            ExprKind::Call(function) => function.can_fail,
            kind => matches!(kind, ExprKind::Plugin { .. }),
        };
        can_node_fail || self.arguments.iter().any(Self::can_fail)
    }

    /// Formats the expression as SQL, with `get_column_name` for its column references.
    pub fn format_with(&self, get_column_name: &dyn Fn(usize) -> String) -> String {
        let is_parenthesized = self.is_operator();
        let format_argument = |argument: &Self| match argument.format_with(get_column_name) {
            text if is_parenthesized && argument.is_operator() => format!("({text})"),
            text => text,
        };
        let arguments = Vec::from_iter(self.arguments.iter().map(format_argument));
        match self.kind {
            ExprKind::Column(index) => get_column_name(index),
            _ => self.format_node(&arguments),
        }
    }

    fn is_operator(&self) -> bool {
        use ExprKind::*;
        match &self.kind {
            Call(function) => !function.name.starts_with(char::is_alphabetic),
            kind => matches!(kind, Compare(_) | IsNull | Not | And | Or | InList),
        }
    }

    /// Formats this node, given the text of its `arguments`.
    pub(super) fn format_node(&self, arguments: &[String]) -> String {
        match &self.kind {
            ExprKind::Column(index) => format!("#{index}"),
            ExprKind::Literal(value) => format_literal(value, &self.data_type, 0),
            ExprKind::Compare(comparison) => arguments.join(&format!(" {} ", comparison.get_symbol())),
            ExprKind::IsNull => format!("{} is null", arguments[0]),
            ExprKind::Not => format!("not {}", arguments[0]),
            ExprKind::And => arguments.join(" and "),
            ExprKind::Or => arguments.join(" or "),
            ExprKind::Case => {
                let (branches, otherwise) = arguments.as_chunks::<2>();
                let branches = branches.iter().map(|[condition, result]| format!("when {condition} then {result} "));
                format!("case {}else {} end", String::from_iter(branches), otherwise[0])
            }
            ExprKind::Coalesce => format!("coalesce({})", arguments.join(", ")),
            ExprKind::InList => format!("{} in ({})", arguments[0], arguments[1..].join(", ")),
            ExprKind::Cast { is_try } => {
                format!("{}cast({} as {})", if *is_try { "try_" } else { "" }, arguments[0], self.data_type)
            }
            ExprKind::Field(index) => {
                format!("{}.{}", arguments[0], self.arguments[0].data_type.get_children()[*index].name)
            }
            ExprKind::Call(Function { name, .. }) if self.is_operator() && arguments.len() == 2 => {
                arguments.join(&format!(" {name} "))
            }
            ExprKind::Call(Function { name, .. }) => format!("{name}({})", arguments.join(", ")),
            ExprKind::Plugin { name, .. } => format!("{name}({})", arguments.join(", ")),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.format_with(&|index| format!("#{index}")))
    }
}
