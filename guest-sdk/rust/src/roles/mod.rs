//! A trait for each role, and what drives the record-at-a-time ones through the batch ones.

pub(crate) mod combiner;
pub(crate) mod function;
pub(crate) mod input;
pub(crate) mod mapper;
pub(crate) mod output;
pub(crate) mod pickers;
pub(crate) mod pushdown;
pub(crate) mod reducer;
pub(crate) mod values;

use crate::context::{NO_POSITION, POSITION};
use crate::data::{prepared, read};
use crate::{Emitter, KeyOf, Record, RecordType, Result, ValueOf};
use millrace_records::Batch;
use std::any::Any;

/// Wraps a configured plugin in whatever runs it.
pub trait Driver: 'static {
    /// What it wraps.
    type Plugin: 'static;
    /// Wraps it.
    fn drive(plugin: Self::Plugin) -> Self;
}

impl<P: crate::Plugin> Driver for P {
    type Plugin = P;

    fn drive(plugin: P) -> P {
        plugin
    }
}

/// Runs a plugin whose methods take `&self` as one whose methods take `&mut self`.
pub type Shared<P> = Stateful<Borrowed<P>>;

/// Gives a plugin whose methods take `&self` the stateful trait of its role.
pub struct Borrowed<P>(pub(crate) P);

impl<P: 'static> Driver for Borrowed<P> {
    type Plugin = P;

    fn drive(plugin: P) -> Self {
        Self(plugin)
    }
}

/// Runs a record-at-a-time plugin on batches.
pub struct Stateful<P> {
    plugin: P,
    /// An `Emitter` of the role's `Out`.
    emitter: Box<dyn Any>,
    bytes: Vec<u8>,
}

impl<P: Driver> Driver for Stateful<P> {
    type Plugin = P::Plugin;

    fn drive(plugin: P::Plugin) -> Self {
        Self::new(P::drive(plugin))
    }
}

impl<P> Stateful<P> {
    pub(crate) fn new(plugin: P) -> Self {
        Self { plugin, emitter: Box::new(()), bytes: Vec::new() }
    }

    fn will_emit<R: Record>(&mut self, types: RecordType) -> RecordType {
        self.emitter = Box::new(Emitter::<R>::new(&types));
        types
    }

    /// Lends the plugin and its emitter, and then sends on what was emitted.
    fn emitting<R: Record>(&mut self, work: impl FnOnce(&mut P, &mut Emitter<R>) -> Result) -> Result {
        let out = self.emitter.downcast_mut().expect("the host opens a plugin before it uses it");
        work(&mut self.plugin, out)?;
        out.flush();
        POSITION.set(NO_POSITION);
        Ok(())
    }
}

/// Calls `each` with every row's number and its key and value, or why they cannot be read. It is a
/// function of its own so that Cranelift has only this loop to find registers for.
#[inline(never)]
fn each_record<R: Record>(
    batch: &Batch<'_>,
    mut each: impl for<'a> FnMut(usize, Result<(KeyOf<'a, R>, ValueOf<'a, R>)>, &'a ()) -> Result,
) -> Result {
    let batch = prepared::<R>(batch);
    for row in 0..batch.rows() {
        POSITION.set(row as u64);
        let record = read::<R::Key>(&batch.keys, row).and_then(|key| Ok((key, read::<R::Value>(&batch.values, row)?)));
        each(row, record, &()).map_err(|error| error.at(row as u64))?;
    }
    POSITION.set(NO_POSITION);
    Ok(())
}
