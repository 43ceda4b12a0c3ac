//! Compiles SQL to stages of vectorised operators.
//!
//! ```text
//! SQL → parse → bind → optimize → physical (stages) → operators
//! ```
//!
//! - A [`Query`] is SQL that is bound to its [`Table`]s.
//! - A [`Stage`] is one job of it: a map phase, and perhaps a shuffle and a reduce phase.
//! - A [`MapChain`] or [`ReduceChain`] is one thread's operators, which a [`TaskContext`] connects to its task.
//! - [`expr`] and [`aggregate`] compute values, in [`vector`]s of [`types`].
//!
//! It knows nothing of WebAssembly, stores or how tasks are scheduled.
//!
//! ```
//! use millrace_query::{Query, QuerySource, Table};
//! use millrace_records::{Kind, RecordType};
//!
//! let lines = Table::new("lines", &[&RecordType::new(Kind::Null, Kind::Text)], 1 << 20)?;
//! let source = QuerySource { text: "select value, count(*) from lines group by 1", parameters: &Default::default() };
//! let stages = Query::compile(source, vec![lines], &[])?.plan_stages(&[]);
//! assert_eq!(stages.len(), 1);
//! # anyhow::Ok(())
//! ```

pub mod aggregate;
mod bind;
pub mod error;
pub mod expr;
mod logical;
mod operators;
mod optimize;
mod parse;
mod physical;
mod query;
mod row;
mod table;
pub mod types;
pub mod vector;

pub use operators::{
    BroadcastTable, FlushScope, MapChain, ReduceChain, ScanDecoder, StageResources, TaskContext,
    measure_broadcast_bytes,
};
pub use parse::{FileTable, OptionValue, QuerySource};
pub use physical::{MAX_BROADCAST_BYTES, OperatorPlan, ReducePhase, Source, Stage, StageInput};
pub use query::Query;
pub use table::{Table, TableScan};
