//! The sources of the SDKs as they were when this was built, so that a lone binary can start a plugin
//! project that depends on no registry's copy of them.

/// Each file's path in a project's `sdk` directory, and its text.
pub type Files = &'static [(&'static str, &'static str)];

/// The WIT and the licence, which every language needs.
pub const COMMON: Files = include!(concat!(env!("OUT_DIR"), "/common.rs"));
/// The crate `millrace` and those that it depends on by path, with manifests that need no workspace.
pub const RUST: Files = include!(concat!(env!("OUT_DIR"), "/rust.rs"));
/// The package `millrace`.
pub const PYTHON: Files = include!(concat!(env!("OUT_DIR"), "/python.rs"));
/// `millrace.js` and what it imports.
pub const JS: Files = include!(concat!(env!("OUT_DIR"), "/js.rs"));

/// A `Cargo.lock` with the versions that the Rust SDK's dependencies were tested at.
pub const CARGO_LOCK: &str = include_str!(concat!(env!("OUT_DIR"), "/Cargo.lock"));
