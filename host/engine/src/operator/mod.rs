//! The map side is a chain of operators. A task is one stack: the format's `emit` calls the first operator, whose
//! output calls the next, and the last one's output is the shuffle or a file.

mod interface;
mod mapper;

pub use interface::{MapOperator, OperatorFactory, OperatorOutput, RowOffsets, SplitContext};
pub use mapper::MapperFactory;
