//! What Hadoop's properties, classes and paths mean.

pub mod classes;
mod configuration;
mod location;
pub mod names;
mod property;
pub mod unread;

pub use configuration::{Configuration, Setting};
pub use location::{Location, split_paths};
pub use property::{Origin, Property, properties};
