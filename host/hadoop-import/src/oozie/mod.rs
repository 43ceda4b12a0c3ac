//! Oozie's workflows, actions and expression language.

mod action;
mod evaluate;
mod functions;
mod syntax;
mod workflow;

pub use workflow::definitions;
