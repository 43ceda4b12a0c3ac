//! Gathers what a plugin emits into batches.

use crate::data::emitted;
use crate::{Data, Error, KeyOf, Record, RecordType, Result, ValueOf, host};
use millrace_records::{Batch, BatchBuilder};
use std::any::TypeId;
use std::marker::PhantomData;

/// What one input record may emit before it is sent on, and can no longer be taken back.
const HELD_BYTES: usize = 4 << 20;

/// Takes a mapper's or reducer's records.
pub struct Emitter<R> {
    main: Stream,
    sides: Vec<(String, TypeId, Stream)>,
    types: RecordType,
    bytes: usize,
    /// `bytes` when the current input record began.
    kept_bytes: usize,
    batch_size: usize,
    sent_early: bool,
    record: PhantomData<R>,
}

struct Stream {
    target: u32,
    records: BatchBuilder,
    rows: usize,
    /// `rows` when the current input record began.
    kept: usize,
}

impl Stream {
    fn new(target: u32, types: &RecordType) -> Self {
        Self { target, records: BatchBuilder::new(types), rows: 0, kept: 0 }
    }

    #[inline(always)]
    fn push<R: Record>(&mut self, key: KeyOf<'_, R>, value: ValueOf<'_, R>) -> usize {
        self.rows += 1;
        R::Key::write(key, &mut self.records.keys) + R::Value::write(value, &mut self.records.values)
    }

    fn truncate(&mut self, rows: usize) {
        self.records.truncate(rows);
        (self.rows, self.kept) = (rows, rows);
    }
}

impl<R: Record> Emitter<R> {
    /// Emits one record.
    #[inline(always)]
    pub fn emit(&mut self, key: KeyOf<'_, R>, value: ValueOf<'_, R>) {
        let bytes = self.main.push::<R>(key, value);
        self.grew(bytes);
    }

    /// Emits one record to `[outputs.NAME]`: `out.emit_to::<(Text, i64)>("rejects", url, code)`.
    pub fn emit_to<S: Record>(&mut self, name: &str, key: KeyOf<'_, S>, value: ValueOf<'_, S>) {
        let found = self.sides.iter().position(|(known, id, _)| known == name && *id == TypeId::of::<S>());
        let index = found.unwrap_or_else(|| {
            assert!(self.sides.iter().all(|(known, ..)| known != name), "it emits two types to the output `{name}`");
            let types = emitted::<S>(&self.types);
            self.sides.push((name.into(), TypeId::of::<S>(), Stream::new(host::open_output(name, &types), &types)));
            self.sides.len() - 1
        });
        let bytes = self.sides[index].2.push::<S>(key, value);
        self.grew(bytes);
    }

    pub(crate) fn new(types: &RecordType) -> Self {
        Self {
            main: Stream::new(0, types),
            sides: Vec::new(),
            types: types.clone(),
            bytes: 0,
            kept_bytes: 0,
            batch_size: crate::batch::batch_size(),
            sent_early: false,
            record: PhantomData,
        }
    }

    #[inline(always)]
    fn grew(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes - self.kept_bytes > HELD_BYTES {
            self.flush();
            self.sent_early = true;
        }
    }

    /// Keeps what the current input record emitted.
    #[inline(always)]
    pub(crate) fn keep(&mut self) {
        self.main.kept = self.main.rows;
        (self.kept_bytes, self.sent_early) = (self.bytes, false);
        if self.bytes >= self.batch_size || !self.sides.is_empty() {
            self.keep_rarely();
        }
    }

    #[cold]
    fn keep_rarely(&mut self) {
        self.sides.iter_mut().for_each(|(.., side)| side.kept = side.rows);
        if self.bytes >= self.batch_size {
            self.flush();
        }
    }

    /// Takes back what the current input record emitted, and reports it as a bad record.
    #[cold]
    pub(crate) fn reject(&mut self, row: usize, reason: Error) -> Result {
        if self.sent_early {
            return Err(reason.at(row as u64));
        }
        self.streams().for_each(|stream| stream.truncate(stream.kept));
        self.bytes = self.kept_bytes;
        reject(row, reason);
        Ok(())
    }

    #[cold]
    pub(crate) fn flush(&mut self) {
        for stream in self.streams().filter(|stream| stream.rows > 0) {
            host::emit(stream.target, &stream.records.batch(), &[]);
            stream.truncate(0);
        }
        (self.bytes, self.kept_bytes) = (0, 0);
    }

    fn streams(&mut self) -> impl Iterator<Item = &mut Stream> {
        std::iter::once(&mut self.main).chain(self.sides.iter_mut().map(|(.., side)| side))
    }
}

/// Hands on a batch from a mapper, combiner or reducer. Its types must be the declared ones.
pub fn emit(batch: &Batch<'_>) {
    host::emit(0, batch, &[]);
}

/// Skips a row of a mapper's current batch, which counts against `bad-records`.
pub fn reject(row: usize, reason: impl std::fmt::Display) {
    host::reject(row as u64, &reason.to_string());
}
