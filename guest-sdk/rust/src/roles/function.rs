//! Scalar functions for queries.

use super::Driver;
use crate::context::{NO_POSITION, POSITION};
use crate::data::read;
use crate::emitter::reject;
use crate::{Data, Emitter, Kind, RecordType, Result, Type};
use millrace_records::Column;

/// Computes one value from each row's arguments, under the name that `[functions]` or `--function` gives it.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct Label;
///
/// impl Function for Label {
///     type In = (Text, i64);
///     type Out = Option<String>;
///
///     fn call(&self, (host, index): (&str, i64)) -> Result<Option<String>> {
///         Ok(host.rsplit('.').nth(index.try_into()?).map(String::from))
///     }
/// }
///
/// export!(Label: Function);
///
/// assert_eq!(testing::call_function(Label, [("mill.example", 1), ("mill", 1)])?, ["mill", ""]);
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Function: Sync {
    /// The type of the one parameter, or a tuple with one field per parameter. A null argument gives null without a
    /// call, unless its parameter is an `Option`.
    type In: Data;
    /// The type of the result.
    type Out: Data;

    /// An error makes the row a bad record. The result may borrow from `self` and from `arguments`.
    fn call<'a>(&'a self, arguments: <Self::In as Data>::Ref<'a>) -> Result<<Self::Out as Data>::Ref<'a>>;
}

/// Runs a [`Function`] on batches.
pub struct FunctionDriver<P>(pub(crate) P);

impl<P: 'static> Driver for FunctionDriver<P> {
    type Plugin = P;

    fn drive(plugin: P) -> Self {
        Self(plugin)
    }
}

fn get_declared_type<D: Data>() -> Type {
    D::ty().expect("the `In` and `Out` of a function have fixed types, and no `Any`")
}

impl<P: Function> FunctionDriver<P> {
    /// Returns the tuple of the parameters' types, and the type of the result.
    pub(crate) fn get_signature() -> (Type, Type) {
        let input = get_declared_type::<P::In>();
        let parameters = if input.kind == Kind::Tuple { input } else { Type::nested(Kind::Tuple, [input]) };
        (parameters, get_declared_type::<P::Out>())
    }

    /// Emits a result for each row of `tuples`, or rejects the row.
    pub(crate) fn call_on_rows(&self, tuples: &Column<'_>) {
        let is_tuple = get_declared_type::<P::In>().kind == Kind::Tuple;
        let mut arguments = if is_tuple { tuples } else { &tuples.children[0] }.clone();
        P::In::prepare(&mut arguments, true);
        let mut out = Emitter::<((), P::Out)>::new(&RecordType::new(Kind::Null, get_declared_type::<P::Out>()));
        for row in 0..arguments.rows {
            POSITION.set(row as u64);
            match read::<P::In>(&arguments, row).and_then(|arguments| self.0.call(arguments)) {
                Ok(result) => {
                    out.emit((), result);
                    out.keep();
                }
                Err(reason) => reject(row, reason),
            }
        }
        out.flush();
        POSITION.set(NO_POSITION);
    }
}
