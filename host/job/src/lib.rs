//! The job file, read literally.
//!
//! - [`Job`] is what a file says, with its parameters filled and its steps in the order that they run.
//! - [`PluginSpec`] names a plugin and its options, and [`Role`] is what that plugin does.
//! - [`Spanned`] keeps a setting's [`SourceLocation`], so that a [`UsageError`] can put a caret under it.
//! - [`LimitSettings`] resolve to [`Limits`].
//!
//! It may import `system`, `records`, and the names of codecs and URLs. It opens no plugin and no input file.

mod definition;
mod extensions;
mod limits;
mod location;
mod model;
mod params;
mod parse;
mod paths;
mod query;
mod query_command;
mod redaction;
mod role;
mod schema;
mod steps;
mod tree;

pub use definition::Definition;
pub use extensions::{EXTENSION_FORMATS, ExtensionFormat, get_extension_format, strip_codec_extension};
pub use limits::{LimitSettings, Limits, size};
pub use location::{Source, SourceLocation, Spanned, UsageError, suggestion};
pub use model::{Choice, Expected, Files, Input, Job, Output, Overwrite, Partitioning, PluginSpec, Reduce, Table};
pub use params::parse_name_value;
pub use paths::{STANDARD, locate, split_root};
pub use query::Query;
pub use role::{COPY_ROWS, HANDOVER, Role, StockPlugin, format_roles};
pub use schema::get_json_schema;
pub use tree::{Item, Node, parse_value};
