//! Compiles, sandboxes and calls plugins.
//!
//! - A [`Loader`] compiles [`Wasm`] to a [`Component`].
//! - A [`Plugin`] is a component in one role, with the options and files that a job gives it.
//! - Each thread opens its own instances through the role's type, such as [`Mapper`], and lends each call the
//!   [`HostCallbacks`] that the plugin's imports may use.
//! - [`Env`] has the limits and memory that they share, and [`PluginError`] is a plugin's failure.
//!
//! It may import `system`, `job`, `codecs` and `records`. It knows nothing of plans, stores or the terminal.

mod bindings;
mod callbacks;
mod compile_cache;
mod component;
mod context;
mod env;
mod error;
mod function;
mod imports;
mod instance;
mod loader;
mod log;
mod memory;
mod options;
mod plugin;
mod pushdown;
mod roles;
mod state;
mod wasi;
mod watchdog;

pub use bindings::{
    Block, CombinedValues, Cutting, Description, FileInfo, OptionKind, OptionValue, PortableTypes, Split as SplitInfo,
    Splitting,
};
pub use callbacks::{GroupBatch, HostCallbacks, Refused};
pub use component::{Component, Wasm};
pub use context::{LookupFile, PluginContext};
pub use env::{Env, MessageSink};
pub use error::{PluginError, locate, record_text};
pub use function::{Function, FunctionResults};
pub use instance::Instance;
pub use loader::Loader;
pub use log::Log;
pub use plugin::{Plugin, describe_component};
pub use pushdown::{Comparison, Filter, Scan};
pub use roles::*;
pub use watchdog::Watchdog;
