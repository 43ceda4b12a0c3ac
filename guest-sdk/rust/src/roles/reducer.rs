//! Reducers.

use super::values::{Groups, Values};
use super::{Borrowed, Stateful};
use crate::data::{check_input, emitted};
use crate::{Emitter, KeyOf, Record, RecordType, Result};

/// Turns each key's values into any number of records.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct Sum;
///
/// impl Reducer for Sum {
///     type In = (Text, i64);
///     type Out = (Text, i64);
///
///     fn reduce(&self, word: &str, counts: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
///         out.emit(word, counts.map(|count| count.value()).sum());
///         Ok(())
///     }
/// }
///
/// export!(Sum: Reducer);
///
/// assert_eq!(testing::reduce(Sum, [("a", 1), ("a", 2), ("b", 5)])?, ["a\t3", "b\t5"]);
/// # Ok::<(), millrace::Error>(())
/// ```
///
/// To join inputs whose values differ in type, take `Any` and match on each value's
/// [`tag`](crate::Entry::tag) and [`Value`](crate::Value).
pub trait Reducer: Sync {
    /// What it takes.
    type In: Record;
    /// What it emits.
    type Out: Record;

    /// Called for each key in order. It need not read all the values. An error fails the job.
    fn reduce(&self, key: KeyOf<'_, Self::In>, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result;

    /// The types that it emits: by default `Out`, where `Any` stands for the type that came in.
    fn output(&self, input: &RecordType) -> Result<RecordType> {
        Ok(emitted::<Self::Out>(input))
    }
}

/// A [`Reducer`] that keeps something from one key to the next. Each task gets a new one, which sees
/// all of the task's keys in order, and so runs on one core at a time.
pub trait StatefulReducer {
    /// What it takes.
    type In: Record;
    /// What it emits.
    type Out: Record;

    #[doc(hidden)]
    const STATELESS: bool = false;

    /// As [`Reducer::reduce`].
    fn reduce(
        &mut self,
        key: KeyOf<'_, Self::In>,
        values: &mut Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result;

    /// Called after the task's last key, even if it had none.
    fn finish(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }

    /// As [`Reducer::output`].
    fn output(&self, input: &RecordType) -> Result<RecordType> {
        Ok(emitted::<Self::Out>(input))
    }
}

/// A reducer of whole batches, which hands its own to [`emit`](crate::batch::emit).
pub trait BatchReducer {
    /// True promises that it keeps nothing from one key to the next. `finish` is then never called.
    const STATELESS: bool;

    /// The types that it emits for these, or why it cannot take them. `tags` has each input's.
    fn open(&mut self, input: &RecordType, tags: &[String]) -> Result<RecordType>;

    /// Must pull every batch. A group never spans two calls.
    fn reduce(&mut self, batches: Groups) -> Result;

    /// Called after the task's last `reduce`.
    fn finish(&mut self) -> Result {
        Ok(())
    }
}

/// Says what a reducer needs from a job's combiner: `export!(Top: Reducer + Combining)`.
pub trait Combining {
    /// A reducer that does not export this gets [`CombinedValues::PerInput`].
    fn get_combined_values(&self) -> CombinedValues;
}

/// What a reducer gets for each key in a job that has a combiner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CombinedValues {
    /// One value for each input, as a join needs.
    PerInput,
    /// One value for all inputs of the same type.
    PerKey,
    /// It needs every value, so a job with a combiner is refused.
    Unsupported,
}

impl<P: Reducer> StatefulReducer for Borrowed<P> {
    type In = P::In;
    type Out = P::Out;
    const STATELESS: bool = true;

    #[inline(always)]
    fn reduce(&mut self, key: KeyOf<'_, P::In>, values: &mut Values<P::In>, out: &mut Emitter<P::Out>) -> Result {
        self.0.reduce(key, values, out)
    }

    fn output(&self, input: &RecordType) -> Result<RecordType> {
        self.0.output(input)
    }
}

impl<P: StatefulReducer> BatchReducer for Stateful<P> {
    const STATELESS: bool = P::STATELESS;

    fn open(&mut self, input: &RecordType, _: &[String]) -> Result<RecordType> {
        check_input::<P::In>(input)?;
        Ok(self.will_emit::<P::Out>(self.plugin.output(input)?))
    }

    fn reduce(&mut self, batches: Groups) -> Result {
        self.emitting(|plugin, out| {
            Values::<P::In>::each_group(batches, |key, values, _| plugin.reduce(key, values, out).map(|()| out.keep()))
        })
    }

    fn finish(&mut self) -> Result {
        self.emitting(P::finish)
    }
}
