//! Aggregate functions: [`bind_aggregate`] makes an [`Aggregate`] from SQL, and its [`Accumulator`] computes it for
//! many groups at once. A result does not depend on the order of rows, or on how they are divided among partial states.

mod accumulator;
mod bind;
mod definition;
mod extreme;
mod float_sum;
mod sorted;
mod sum;
#[cfg(test)]
mod tests;

pub use accumulator::Accumulator;
pub use bind::{bind_aggregate, is_aggregate};
pub use definition::{Aggregate, AggregateFunction, SortKey};
