//! A call that is being bound: checks on its arguments, and the construction of its expression.

use crate::error::{QueryError, Result, bail};
use crate::expr::kernel::{Function, KernelContext};
use crate::expr::tree::{Expr, ExprKind};
use crate::types::{DataType, get_common_type};
use crate::vector::Vector;
use std::sync::Arc;

/// Names separated by spaces, and the function that binds a call to any of them.
pub(super) type FunctionTable = &'static [(&'static str, fn(Call) -> Result<Expr>)];

pub(super) struct Call {
    pub name: &'static str,
    pub arguments: Vec<Expr>,
    is_strict: bool,
    can_return_null: bool,
    can_fail: bool,
}

fn format_types<'a>(types: impl IntoIterator<Item = &'a DataType>) -> String {
    format!("({})", Vec::from_iter(types.into_iter().map(DataType::to_string)).join(", "))
}

fn create_signature_error(name: &str, arguments: &[Expr], expected: &str) -> QueryError {
    let actual = format_types(arguments.iter().map(|argument| &argument.data_type));
    QueryError::new(format!("`{name}` does not accept {actual}; expected {expected}"))
}

/// Converts `arguments` of the function `name` implicitly to `parameter_types`.
pub(crate) fn coerce_arguments(name: &str, arguments: Vec<Expr>, parameter_types: &[DataType]) -> Result<Vec<Expr>> {
    let is_accepted = |(argument, target): (&Expr, &DataType)| match (&argument.data_type, target) {
        (DataType::Boolean, _) => *target == DataType::Boolean,
        (source, DataType::Timestamp { .. }) if source.is_temporal() => true,
        (DataType::List(source), DataType::List(target)) => {
            get_common_type(&source.data_type, &target.data_type).as_ref() == Some(&target.data_type)
        }
        (source, _) => argument.is_text_literal() || get_common_type(source, target).as_ref() == Some(target),
    };
    if arguments.len() != parameter_types.len() || !arguments.iter().zip(parameter_types).all(is_accepted) {
        return Err(create_signature_error(name, &arguments, &format_types(parameter_types)));
    }
    arguments.into_iter().zip(parameter_types).map(|(argument, target)| argument.coerce_to(target)).collect()
}

impl Call {
    pub fn new(name: &'static str, arguments: Vec<Expr>) -> Self {
        Self { name, arguments, is_strict: true, can_return_null: false, can_fail: false }
    }

    /// Returns the type of argument `index`, or the untyped null if there is none.
    pub fn get_type(&self, index: usize) -> DataType {
        self.arguments.get(index).map_or(DataType::Null, |argument| argument.data_type.clone())
    }

    /// Returns the error for arguments that are not as `expected` describes.
    pub fn reject_arguments<T>(&self, expected: &str) -> Result<T> {
        Err(create_signature_error(self.name, &self.arguments, expected))
    }

    /// Converts the arguments implicitly to `parameter_types`.
    pub fn coerce_to(self, parameter_types: &[DataType]) -> Result<Self> {
        Ok(Self { arguments: coerce_arguments(self.name, self.arguments, parameter_types)?, ..self })
    }

    /// Appends `value` if argument `index` is the first that is omitted.
    pub fn with_default(mut self, index: usize, value: Expr) -> Self {
        self.arguments.extend((self.arguments.len() == index).then_some(value));
        self
    }

    /// Declares that the kernel may fail on a row.
    pub fn allow_failure(self) -> Self {
        Self { can_fail: true, ..self }
    }

    /// Declares that the kernel may return null for arguments that are not null.
    pub fn allow_null_result(self) -> Self {
        Self { can_return_null: true, ..self }
    }

    /// Declares that the kernel handles null arguments.
    pub fn accept_null_arguments(self) -> Self {
        Self { is_strict: false, ..self }
    }

    /// Returns argument `index`, which must be a constant that is not null.
    pub fn get_constant(&self, index: usize) -> Result<&Vector<'static>> {
        match self.arguments[index].as_literal() {
            Some(value) if value.is_valid(0) => Ok(value),
            _ => bail!("argument {} of `{}` must be a constant that is not null", index + 1, self.name),
        }
    }

    /// Returns the constant text of argument `index`.
    pub fn get_constant_text(&self, index: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(self.get_constant(index)?.get_bytes(0)).into_owned())
    }

    /// Creates the expression. What `kernel` captures must follow from the name, arguments and `result_type`.
    pub fn build_expr(
        self,
        result_type: DataType,
        kernel: impl for<'a> Fn(&[Vector<'a>], &mut KernelContext<'_>) -> Vector<'a> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let Self { name, arguments, is_strict, can_return_null, can_fail } = self;
        let function = Function { name, is_strict, can_return_null, can_fail, kernel: Arc::new(kernel) };
        Ok(Expr::new_folded(ExprKind::Call(function), arguments, result_type))
    }
}
