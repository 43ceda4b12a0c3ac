//! Combiners.

use super::Driver;
use crate::data::{check_input, read};
use crate::{Data, Emitter, Kind, RecordType, Result, Type};
use millrace_records::{Builder, Column};

/// Folds a key's values into one before the shuffle, so that less is sorted.
///
/// The host may combine any neighbouring values first, any number of times, so `combine` must be
/// associative. `host test` checks that.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct Latest;
///
/// impl Combiner for Latest {
///     type Key = Ignored;
///     type Value = i64;
///     const ANY_ORDER: bool = true;
///
///     fn combine(&self, _key: (), latest: &mut i64, next: i64) -> Result {
///         *latest = next.max(*latest);
///         Ok(())
///     }
/// }
///
/// export!(Latest: Combiner);
///
/// assert_eq!(testing::combine(Latest, (), [3, 9, 4])?, "9");
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Combiner: Sync {
    /// The keys' type. `Ignored` saves copying them.
    type Key: Data;
    /// The values' type, which owns its data: `String`, not `Text`.
    type Value: for<'a> Data<Ref<'a> = Self::Value>;

    /// True promises that the order of the values does not matter, which lets the host combine more.
    const ANY_ORDER: bool = false;

    /// Folds `next` into `total`, which holds earlier values. An error fails the job.
    fn combine(&self, key: <Self::Key as Data>::Ref<'_>, total: &mut Self::Value, next: Self::Value) -> Result;
}

/// What a [`BatchCombiner`] says of itself.
#[derive(Clone, Debug)]
pub struct CombinerInfo {
    /// The type of a partial result, which may be wider than a value so that nothing is rounded.
    pub partial: Type,
    /// As [`Combiner::ANY_ORDER`].
    pub any_order: bool,
    /// Whether to call `add_keys`.
    pub wants_keys: bool,
}

/// A combiner of whole columns. The host numbers the keys from 0, and it keeps a result for each.
pub trait BatchCombiner {
    /// Fails if it cannot take such records.
    fn open(&mut self, input: &RecordType) -> Result<CombinerInfo>;

    /// The keys of the next group numbers.
    fn add_keys(&mut self, _keys: &Column<'_>) {}

    /// Folds each value, or partial result, into its group. A new group has the next number.
    fn fold(&mut self, groups: &[u32], partial: bool, values: &Column<'_>) -> Result;

    /// [Emits](crate::batch::emit) a null key and a partial result, or the final value, for each
    /// group in order, and forgets them all.
    fn drain(&mut self, partial: bool) -> Result;
}

/// Runs a [`Combiner`] on batches.
pub struct Folding<P: Combiner> {
    plugin: P,
    keys: Builder,
    totals: Vec<P::Value>,
}

impl<P: Combiner + 'static> Driver for Folding<P> {
    type Plugin = P;

    fn drive(plugin: P) -> Self {
        Self { plugin, keys: Builder::new(&Type::default()), totals: Vec::new() }
    }
}

impl<P: Combiner> BatchCombiner for Folding<P> {
    fn open(&mut self, input: &RecordType) -> Result<CombinerInfo> {
        check_input::<(P::Key, P::Value)>(input)?;
        match P::Value::ty() {
            Some(ours) if input.value.satisfies(&ours) => {}
            ours => crate::bail!("it must give back the type that it takes, and gives {}", ours.unwrap_or_default()),
        }
        self.keys = Builder::new(&input.key);
        Ok(CombinerInfo { partial: input.value.clone(), any_order: P::ANY_ORDER, wants_keys: P::Key::READ })
    }

    fn add_keys(&mut self, keys: &Column<'_>) {
        self.keys.extend(keys, 0..keys.rows);
    }

    fn fold(&mut self, groups: &[u32], _: bool, values: &Column<'_>) -> Result {
        let (mut keys, mut values) = (self.keys.column(), values.clone());
        P::Key::prepare(&mut keys, false);
        P::Value::prepare(&mut values, true);
        for (row, &group) in groups.iter().enumerate() {
            let next = read::<P::Value>(&values, row)?;
            match self.totals.get_mut(group as usize) {
                Some(total) => read::<P::Key>(&keys, group as usize)
                    .and_then(|key| self.plugin.combine(key, total, next))
                    .map_err(|error| error.at(row as u64))?,
                None => self.totals.push(next),
            }
        }
        Ok(())
    }

    fn drain(&mut self, _: bool) -> Result {
        let mut out = Emitter::<((), P::Value)>::new(&RecordType::new(Kind::Null, P::Value::ty().unwrap_or_default()));
        for total in self.totals.drain(..) {
            out.emit((), total);
            out.keep();
        }
        out.flush();
        self.keys.truncate(0);
        Ok(())
    }
}
