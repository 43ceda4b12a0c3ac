//! Mappers.

use super::{Borrowed, Stateful, each_record};
use crate::data::{check_input, emitted};
use crate::{Emitter, KeyOf, Record, RecordType, Result, ValueOf};
use millrace_records::Batch;

/// Turns each record into any number of records. The [crate's example](crate) is one.
pub trait Mapper: Sync {
    /// What it takes.
    type In: Record;
    /// What it emits.
    type Out: Record;

    /// An error rejects this one record and takes back what it emitted. That fails the job, unless
    /// the input's `bad-records` allows it.
    fn map(&self, key: KeyOf<'_, Self::In>, value: ValueOf<'_, Self::In>, out: &mut Emitter<Self::Out>) -> Result;

    /// The types that it emits: by default `Out`, where `Any` stands for the type that came in.
    fn output(&self, input: &RecordType) -> Result<RecordType> {
        Ok(emitted::<Self::Out>(input))
    }
}

/// A [`Mapper`] that keeps something from one record to the next. Each split gets a new one, so what
/// it emits may depend on `split-size`.
pub trait StatefulMapper {
    /// What it takes.
    type In: Record;
    /// What it emits.
    type Out: Record;

    #[doc(hidden)]
    const STATELESS: bool = false;

    /// As [`Mapper::map`].
    fn map(&mut self, key: KeyOf<'_, Self::In>, value: ValueOf<'_, Self::In>, out: &mut Emitter<Self::Out>) -> Result;

    /// Called after the split's last record.
    fn finish(&mut self, _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }

    /// As [`Mapper::output`].
    fn output(&self, input: &RecordType) -> Result<RecordType> {
        Ok(emitted::<Self::Out>(input))
    }
}

/// A mapper of whole batches, which hands its own to [`emit`](crate::batch::emit).
pub trait BatchMapper {
    /// True promises that nothing it keeps changes what it emits. `finish` is then never called.
    const STATELESS: bool;

    /// The types that it emits for these, or why it cannot take them.
    fn open(&mut self, input: &RecordType) -> Result<RecordType>;

    /// An error fails the job; [`reject`](crate::batch::reject) skips one row.
    fn map(&mut self, batch: &Batch<'_>) -> Result;

    /// Called after the split's last batch.
    fn finish(&mut self) -> Result {
        Ok(())
    }
}

impl<P: Mapper> StatefulMapper for Borrowed<P> {
    type In = P::In;
    type Out = P::Out;
    const STATELESS: bool = true;

    #[inline(always)]
    fn map(&mut self, key: KeyOf<'_, P::In>, value: ValueOf<'_, P::In>, out: &mut Emitter<P::Out>) -> Result {
        self.0.map(key, value, out)
    }

    fn output(&self, input: &RecordType) -> Result<RecordType> {
        self.0.output(input)
    }
}

impl<P: StatefulMapper> BatchMapper for Stateful<P> {
    const STATELESS: bool = P::STATELESS;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        check_input::<P::In>(input)?;
        Ok(self.will_emit::<P::Out>(self.plugin.output(input)?))
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        self.emitting(|plugin, out| {
            each_record::<P::In>(batch, |row, record, _| {
                match record.and_then(|(key, value)| plugin.map(key, value, out)) {
                    Ok(()) => out.keep(),
                    Err(reason) => out.reject(row, reason)?,
                }
                Ok(())
            })
        })
    }

    fn finish(&mut self) -> Result {
        self.emitting(P::finish)
    }
}
