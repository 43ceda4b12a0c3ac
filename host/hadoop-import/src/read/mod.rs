//! Readers for the two kinds of file that define a job: XML and Java properties.

mod properties;
mod text;
mod xml;

pub use properties::properties;
pub use xml::{Element, xml};
