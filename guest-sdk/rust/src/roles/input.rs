//! Input formats.

use crate::context::{NO_POSITION, POSITION};
use crate::{Data, KeyOf, Record, RecordType, Result, Split, ValueOf, bail, host};
use millrace_records::{Batch, BatchBuilder, Column, span};
use std::marker::PhantomData;

/// Turns bytes into records.
///
/// ```
/// use millrace::lines::LineFormat;
/// use millrace::prelude::*;
///
/// /// Lines of `name=number`.
/// #[derive(Options)]
/// struct Settings;
///
/// impl InputFormat for Settings {
///     type Out = (Text, i64);
///
///     fn splitting(&self) -> Splitting {
///         Splitting::AnyByte
///     }
///
///     fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
///         LineFormat::default().read(split, |lines| {
///             for (offset, line) in lines.iter() {
///                 let pair = str::from_utf8(line).ok().and_then(|line| line.split_once('='));
///                 match pair.map(|(name, number)| (name, number.parse())) {
///                     Some((name, Ok(number))) => out.emit(offset, name, number),
///                     _ => out.reject(offset, "expected name=number"),
///                 }
///             }
///             Ok(())
///         })
///     }
/// }
///
/// export!(Settings: InputFormat);
///
/// assert_eq!(testing::read(&Settings, b"a=1\r\nb=2")?, ["a\t1", "b\t2"]);
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait InputFormat: Sync {
    /// What it emits.
    type Out: Record;

    /// True if all files of an input must [`probe`](Self::probe) as the same types, as a table's do.
    const UNIFORM: bool = false;

    /// Emits the split's records. An error fails the job; give it an offset with [`at`](crate::Error::at).
    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result;

    /// How the host may cut the input.
    fn splitting(&self) -> Splitting {
        Splitting::ByFile
    }

    /// For [`Splitting::Listed`]: where the file's second and later splits start, ascending. A format
    /// that has a choice should aim for `split_size` bytes in each.
    fn list_splits(&self, _whole: &Split, _split_size: u64) -> Result<Vec<u64>> {
        Ok(Vec::new())
    }

    /// Names of files that make a directory one table, as `data` and `index` make a MapFile. A directory that
    /// holds the first, and nothing but these, reads as the first.
    fn bundle(&self) -> Vec<String> {
        Vec::new()
    }

    /// The types that it emits: by default `Out`. None if they depend on the file.
    fn types(&self) -> Option<RecordType> {
        Some(RecordType::new(<Self::Out as Record>::Key::ty()?, <Self::Out as Record>::Value::ty()?))
    }

    /// The types in one file, when `types` gives none.
    fn probe(&self, _whole: &Split) -> Result<RecordType> {
        bail!("its `Out` has an `Any`, so it must implement `types` or `probe`")
    }
}

/// How the host may cut an input into splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// At any byte. Each record must be read by exactly one split, wherever the cuts fall.
    AnyByte,
    /// A split for each file.
    ByFile,
    /// A split for each directory that the input's `path` matches.
    ByDirectory,
    /// Where [`InputFormat::list_splits`] says.
    Listed,
}

/// Takes an input format's records.
pub struct Records<R> {
    records: BatchBuilder,
    offsets: Vec<u64>,
    bytes: usize,
    batch_size: usize,
    record: PhantomData<R>,
}

impl<R: Record> Records<R> {
    /// Emits the record that starts at byte `offset`, which error messages will name.
    #[inline]
    pub fn emit(&mut self, offset: u64, key: KeyOf<'_, R>, value: ValueOf<'_, R>) {
        self.bytes += R::Key::write(key, &mut self.records.keys) + R::Value::write(value, &mut self.records.values);
        self.end_record(offset);
    }

    /// Emits the one record that `push` adds to the columns. If `push` fails, nothing is emitted.
    #[inline]
    pub fn emit_with(&mut self, offset: u64, push: impl FnOnce(&mut BatchBuilder) -> Result) -> Result {
        push(&mut self.records).inspect_err(|_| self.records.truncate(self.offsets.len()))?;
        self.bytes = self.records.bytes() + self.offsets.len();
        self.end_record(offset);
        Ok(())
    }

    /// Emits one record whose key and value are text or bytes, without copying them.
    pub fn emit_large(&mut self, offset: u64, key: &[u8], value: &[u8]) {
        let (types, spans) = (self.types(), [span(0, key.len()), span(0, value.len())]);
        let (keys, values) = (Column::flat(&types.key, &spans[0], key), Column::flat(&types.value, &spans[1], value));
        self.emit_batch(&Batch { keys, values }, &[offset]);
    }

    /// Emits many records without copying them. `offsets` has one for each, or is empty.
    pub fn emit_batch(&mut self, batch: &Batch<'_>, offsets: &[u64]) {
        self.flush();
        host::emit(0, batch, offsets);
    }

    /// Skips the record at `offset`. That fails the job, unless the input's `bad-records` allows it.
    pub fn reject(&mut self, offset: u64, reason: impl std::fmt::Display) {
        self.flush();
        host::reject(offset, &reason.to_string());
    }

    /// The types of the split's records.
    pub fn types(&self) -> RecordType {
        RecordType::new(self.records.keys.ty().clone(), self.records.values.ty().clone())
    }

    #[inline]
    fn end_record(&mut self, offset: u64) {
        self.offsets.push(offset);
        POSITION.set(offset);
        if self.bytes >= self.batch_size {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.offsets.is_empty() {
            host::emit(0, &self.records.batch(), &self.offsets);
            self.records.truncate(0);
            self.offsets.clear();
            self.bytes = 0;
        }
    }
}

pub(crate) fn read<P: InputFormat>(format: &P, split: &Split, types: &RecordType) -> Result {
    let (records, batch_size) = (BatchBuilder::new(types), crate::batch::batch_size());
    let mut out = Records { records, offsets: Vec::new(), bytes: 0, batch_size, record: PhantomData };
    POSITION.set(NO_POSITION);
    format.read(split, &mut out)?;
    out.flush();
    Ok(())
}
