//! Plans and runs jobs.
//!
//! - A [`Session`] owns what a run needs: limits, threads, the plugin loader and the clean-up list.
//! - [`plan::Pipeline`] resolves a job and its steps against plugins and files. Only a plan runs.
//! - [`run::run`] runs its map and reduce tasks, here or on Spark, and commits the [`output`].
//! - Each map task is an [`input`] format followed by a chain of [`operator`]s.
//!
//! Imports go one way: `run` → `cache` → `plan` → `query` → `session` → `output` → `input`, `operator`, `plugins`. It may import
//! every crate below it, and knows nothing of the terminal, signals or the process's exit.

#![expect(missing_docs, reason = "the modules are public only for the command line and the plugin tools")]

pub mod cache;
pub mod input;
pub mod operator;
pub mod output;
pub mod plan;
pub mod plugins;
pub mod query;
pub mod run;
mod session;

pub use session::Session;
