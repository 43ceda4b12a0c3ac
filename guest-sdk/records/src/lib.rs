//! The types and columns that the host and plugins share.
//!
//! A [`Type`] says what a key or value is. A [`Column`] is many of them, borrowed from flat buffers;
//! a [`Builder`] owns such buffers and grows them; a [`Value`] is one row, whatever its type. A
//! [`Batch`] is a key column and a value column, and is what crosses the sandbox's boundary.
//!
//! ```
//! use millrace_records::{Builder, Type, Value};
//!
//! let mut ranks = Builder::new(&"tuple<text, f64>".parse::<Type>()?);
//! ranks.children[0].push_bytes(b"a.example");
//! ranks.children[1].push(Value::F64(1e7))?;
//! ranks.end_row();
//!
//! let mut line = Vec::new();
//! ranks.column().get(0).print(b";", &mut line);
//! assert_eq!(line, b"a.example;1.0E7");
//! # Ok::<(), String>(())
//! ```

mod batch;
mod builder;
mod column;
mod copy;
mod exact_sum;
mod float;
mod frame;
mod print;
mod syntax;
mod types;
mod value;
mod wit;

pub use batch::{Batch, BatchBuilder, Size, Slot};
pub use builder::Builder;
pub use column::{Column, Span, span, span_range};
pub use copy::{append, copy};
pub use exact_sum::{ExactSum, decompose_float};
pub use types::{Kind, RecordType, Type};
pub use value::{Fields, Items, Value};
