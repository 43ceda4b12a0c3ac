//! Write Millrace plugins in Rust.
//!
//! A plugin is a struct that implements the trait of its role, and one [`export!`] line. Its fields
//! are its [`Options`]. `In` and `Out` name the keys and values that it takes and emits, as pairs of
//! [`Data`] types; text and bytes arrive borrowed.
//!
//! ```
//! use millrace::prelude::*;
//!
//! #[derive(Options)]
//! struct Words {
//!     /// Shorter words are left out.
//!     #[option(default = 1)]
//!     min_length: usize,
//! }
//!
//! impl Mapper for Words {
//!     type In = (i64, Text);
//!     type Out = (Text, i64);
//!
//!     fn map(&self, _offset: i64, line: &str, out: &mut Emitter<Self::Out>) -> Result {
//!         for word in words(line).filter(|word| word.len() >= self.min_length) {
//!             out.emit(word, 1);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! export!(Words: Mapper);
//!
//! assert_eq!(testing::map(Words { min_length: 3 }, [(0, "a mill race")])?, ["mill\t1", "race\t1"]);
//! # Ok::<(), millrace::Error>(())
//! ```
//!
//! | role | a record at a time | keeping state | a batch at a time |
//! | --- | --- | --- | --- |
//! | input format | [`InputFormat`] | | [`Records::emit_batch`] |
//! | dispatcher | [`Dispatcher`] | | |
//! | mapper | [`Mapper`] | [`StatefulMapper`] | [`batch::BatchMapper`] |
//! | combiner | [`Combiner`] | | [`batch::BatchCombiner`] |
//! | partitioner | [`Partitioner`] | | |
//! | reducer | [`Reducer`] | [`StatefulReducer`] | [`batch::BatchReducer`] |
//! | function | [`Function`] | | |
//! | router | [`Router`] | | |
//! | output format | [`OutputFormat`] | [`StatefulOutputFormat`] | [`batch::BatchOutputFormat`] |
//!
//! The first column takes `&self`, which lets the host share one task among all cores. [`testing`]
//! runs any of them natively under `cargo test`.

pub mod codecs;
mod context;
mod data;
mod emitter;
mod error;
mod host;
pub mod lines;
pub mod options;
mod roles;
pub mod scan;
mod signatures;
mod source;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod text;
pub mod writable;

pub use context::{count, input_path, input_tag, log, lookup, record_size, seed};
pub use data::{Any, Bytes, Data, Date, Decimal, Ignored, KeyOf, RawText, Record, Text, Timestamp, ValueOf};
pub use emitter::Emitter;
pub use error::{Error, Result};
pub use millrace_macros::{Options, Row};
pub use millrace_records::{Fields, Items, Kind, RecordType, Type, Value};
pub use options::{Options, Plugin};
pub use roles::combiner::Combiner;
pub use roles::function::Function;
pub use roles::input::{InputFormat, Records, Splitting};
pub use roles::mapper::{Mapper, StatefulMapper};
pub use roles::output::{OutputFormat, StatefulOutputFormat};
pub use roles::pickers::{Dispatcher, Partitioner, Router};
pub use roles::reducer::{CombinedValues, Combining, Reducer, StatefulReducer};
pub use roles::values::{Entry, Values};
pub use source::{File, FileInfo, Split};

/// Working on whole columns, for plugins that pass data on without copying it or use SIMD.
pub mod batch {
    pub use crate::context::batch_size;
    pub use crate::data::arrange_fields;
    pub use crate::emitter::{emit, reject};
    pub use crate::roles::combiner::{BatchCombiner, CombinerInfo};
    pub use crate::roles::mapper::BatchMapper;
    pub use crate::roles::output::{BatchOutputFormat, Block, Cutting, write};
    pub use crate::roles::reducer::BatchReducer;
    pub use crate::roles::values::{GroupBatch, Groups};
    pub use millrace_records::{Batch, BatchBuilder, Builder, Column, ExactSum, Span, append, span, span_range};
}

/// Reading only the columns and rows that a query needs, for input formats.
pub mod pushdown {
    pub use crate::roles::pushdown::{Comparison, Filter, Pushdown, Scan};
}

/// What most plugins need.
pub mod prelude {
    #[cfg(not(target_family = "wasm"))]
    pub use crate::testing;
    pub use crate::text::{fields, lowercase, words};
    pub use crate::{
        Any, Bytes, Combiner, Dispatcher, Emitter, Error, Function, Ignored, InputFormat, Kind, Mapper, Options,
        OutputFormat, Partitioner, Plugin, RawText, RecordType, Records, Reducer, Result, Router, Row, Split,
        Splitting, StatefulMapper, StatefulOutputFormat, StatefulReducer, Text, Type, Value, Values, bail, export,
    };
}

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod private {
    #[cfg(target_family = "wasm")]
    pub use crate::host::{allocator::Allocator, bindings, exports::*};
    pub use crate::roles::combiner::Folding;
    pub use crate::roles::function::FunctionDriver;
    pub use crate::roles::{Shared, Stateful};
}

/// Makes a type the crate's plugin, in the roles of the traits named: `export!(Sum: Combiner + Reducer)`.
#[macro_export]
macro_rules! export {
    ($plugin:ty: $role:ident $(+ $more:ident)*) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            #[global_allocator]
            static ALLOCATOR: $crate::private::Allocator = $crate::private::Allocator::new();
            struct Package;
            impl $crate::private::Named for Package {
                const NAME: &'static str = env!("CARGO_PKG_NAME");
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
                const ABOUT: &'static str = env!("CARGO_PKG_DESCRIPTION");
            }
            $crate::export!(@as plugin, ($plugin, Package));
            $crate::export!(@role $role, $plugin);
            $($crate::export!(@role $more, $plugin);)*
        };
        // Natively nothing is exported, but the plugin still counts as used.
        #[cfg(not(target_family = "wasm"))]
        const _: () = { let _ = <$plugin as $crate::Plugin>::new; };
    };
    (@role InputFormat, $p:ty) => { $crate::export!(@as input_format, $p); };
    (@role Pushdown, $p:ty) => { $crate::export!(@as pushdown, $p); };
    (@role Dispatcher, $p:ty) => { $crate::export!(@as dispatcher, $p); };
    (@role Mapper, $p:ty) => { $crate::export!(@as mapper, $crate::private::Shared<$p>); };
    (@role StatefulMapper, $p:ty) => { $crate::export!(@as mapper, $crate::private::Stateful<$p>); };
    (@role BatchMapper, $p:ty) => { $crate::export!(@as mapper, $p); };
    (@role Combiner, $p:ty) => { $crate::export!(@as combiner, $crate::private::Folding<$p>); };
    (@role BatchCombiner, $p:ty) => { $crate::export!(@as combiner, $p); };
    (@role Partitioner, $p:ty) => { $crate::export!(@as partitioner, $p); };
    (@role Reducer, $p:ty) => { $crate::export!(@as reducer, $crate::private::Shared<$p>); };
    (@role StatefulReducer, $p:ty) => { $crate::export!(@as reducer, $crate::private::Stateful<$p>); };
    (@role BatchReducer, $p:ty) => { $crate::export!(@as reducer, $p); };
    (@role Combining, $p:ty) => { $crate::export!(@as combining, $p); };
    (@role Function, $p:ty) => { $crate::export!(@as function, $crate::private::FunctionDriver<$p>); };
    (@role Router, $p:ty) => { $crate::export!(@as router, $p); };
    (@role OutputFormat, $p:ty) => { $crate::export!(@as output_format, $crate::private::Shared<$p>); };
    (@role StatefulOutputFormat, $p:ty) => { $crate::export!(@as output_format, $crate::private::Stateful<$p>); };
    (@role BatchOutputFormat, $p:ty) => { $crate::export!(@as output_format, $p); };
    (@as $interface:ident, $driver:ty) => {
        const _: () = {
            type Exported = $crate::private::Export<$driver>;
            $crate::private::bindings::$interface::export!(Exported with_types_in $crate::private::bindings::$interface);
        };
    };
}
