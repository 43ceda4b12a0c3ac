//! Tools for people who write plugins. `host run` uses none of them.
//!
//! A [`Project`] is a new plugin's files, [`build`] compiles one, and [`inspect`] and [`test()`] examine a
//! [`PluginUnderTest`]. It may import `engine` and every crate below that.

mod artifact;
mod build;
mod build_rust;
mod build_script;
mod inspect;
mod new;
mod properties;
mod sdk_files;
mod subject;

pub use build::build;
pub use inspect::{inspect, stock_plugins};
pub use new::{Language, Project};
pub use properties::test;
pub use subject::{PluginUnderTest, spec};
