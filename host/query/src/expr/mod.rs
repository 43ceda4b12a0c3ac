//! Typed scalar expressions: [`bind`] makes an [`Expr`] from SQL, and an [`Evaluator`] computes it a batch at a time.
//!
//! ```
//! use millrace_query::expr::{Comparison, Evaluator, Expr, NoPlugins};
//! use millrace_query::types::{DataType, Field};
//!
//! let status = Expr::new_column(0, &Field::new("status", DataType::Int32, false));
//! let filter = Expr::new_comparison(Comparison::GreaterOrEqual, status.clone(), Expr::new_integer(400))?;
//! let result = Evaluator::new(&[filter], &[status]).evaluate(&[vec![200, 404].into()], 2, &mut NoPlugins)?;
//! assert_eq!(result.columns[0].get_values::<i32>(), [404]);
//! # anyhow::Ok(())
//! ```

mod bind;
mod branch_merger;
mod build;
pub(crate) mod cast;
pub(crate) mod compare;
mod evaluate;
pub(crate) mod exact;
pub(crate) mod functions;
pub(crate) mod kernel;
mod literal;
mod syntax;
pub(crate) mod temporal;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod tree;

pub use bind::{PluginSignature, Scope, bind};
pub use build::coerce_operands;
pub use compare::Comparison;
pub use evaluate::{Evaluation, Evaluator, NoPlugins, PluginCaller};
pub use kernel::Function;
pub(crate) use syntax::get_call_arguments;
pub use syntax::{MAX_DEPTH, get_default_name};
pub use tree::{Expr, ExprKind};
