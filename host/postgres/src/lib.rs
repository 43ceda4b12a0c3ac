//! Loads rows into a PostgreSQL table with COPY, in one transaction.
//!
//! - A [`Table`] is a target whose [`Column`]s and privileges were checked before the job runs.
//! - A [`Load`] is the transaction that takes its rows, in COPY's text format.
//!
//! It imports no other crate of the workspace.

mod connection;
mod foreign_keys;
mod load;
mod parameters;
mod passwords;
mod service;
mod settings;
mod table;
mod tls;

pub use load::Load;
pub use table::{Column, Table};

/// Whether a path is a database's URL.
pub fn is_url(path: &str) -> bool {
    path.split_once("://").is_some_and(|(scheme, _)| {
        matches!(&*scheme.to_ascii_lowercase(), "postgres" | "postgresql" | "jdbc:postgresql")
    })
}
