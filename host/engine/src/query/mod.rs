//! Connects `millrace-query` to plugins, files and the map chain.
//!
//! A job with a query has one plan, which lists and probes its inputs and holds a [`CompiledQuery`]. That plan does not
//! run. Each stage gets a plan of its own, with a [`RunnableStage`], once the stages before it have run.

mod compile;
mod functions;
mod operator;
mod pushdown;
mod stage;

pub use compile::{CompiledQuery, convert_error};
pub use functions::{FunctionCaller, FunctionSet};
pub use operator::{QUERY_LABEL, QueryOperatorFactory, create_value_error};
pub use pushdown::create_scan;
pub use stage::{QueryProgress, RunnableStage, StageOutput};
