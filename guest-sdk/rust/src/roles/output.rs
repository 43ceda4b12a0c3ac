//! Output formats.

use super::{Borrowed, Stateful, each_record};
use crate::codecs::Codec;
use crate::data::check_input;
use crate::{KeyOf, Record, RecordType, Result, ValueOf, host};
use millrace_records::Batch;

/// Turns each record into bytes, whatever came before it. Many instances may write one file.
///
/// ```
/// use millrace::prelude::*;
/// use std::io::Write;
///
/// #[derive(Options)]
/// struct Markdown;
///
/// impl OutputFormat for Markdown {
///     type In = (Text, i64);
///
///     fn begin(&self, out: &mut Vec<u8>) -> Result {
///         Ok(writeln!(out, "# Counts")?)
///     }
///
///     fn write(&self, word: &str, count: i64, out: &mut Vec<u8>) -> Result {
///         Ok(writeln!(out, "- {word}: {count}")?)
///     }
/// }
///
/// export!(Markdown: OutputFormat);
///
/// assert_eq!(testing::write(Markdown, [("mill", 2)])?, b"# Counts\n- mill: 2\n");
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait OutputFormat: Sync {
    /// What it takes.
    type In: Record;

    /// Appends one record's bytes. An error fails the job.
    fn write(&self, key: KeyOf<'_, Self::In>, value: ValueOf<'_, Self::In>, out: &mut Vec<u8>) -> Result;

    /// Sees the job's types before anything runs, and may refuse them.
    fn check(&self, _input: &RecordType) -> Result {
        Ok(())
    }

    /// Appends what starts each file.
    fn begin(&self, _out: &mut Vec<u8>) -> Result {
        Ok(())
    }

    /// Appends what ends each file.
    fn end(&self, _out: &mut Vec<u8>) -> Result {
        Ok(())
    }
}

/// An [`OutputFormat`] that keeps something from one record to the next. Each file gets a new one.
pub trait StatefulOutputFormat {
    /// What it takes.
    type In: Record;

    #[doc(hidden)]
    const CUTTING: Cutting = Cutting::Never;

    /// Appends one record's bytes. An error fails the job.
    fn write(&mut self, key: KeyOf<'_, Self::In>, value: ValueOf<'_, Self::In>, out: &mut Vec<u8>) -> Result;

    /// Sees the job's types before anything runs, and may refuse them.
    fn check(&mut self, _input: &RecordType) -> Result {
        Ok(())
    }

    /// Appends what starts the file.
    fn begin(&mut self, _out: &mut Vec<u8>) -> Result {
        Ok(())
    }

    /// Appends what ends the file.
    fn end(&mut self, _out: &mut Vec<u8>) -> Result {
        Ok(())
    }
}

/// How the host may divide one file among instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cutting {
    /// Between any two records.
    Anywhere,
    /// Into blocks of about this many bytes of records, cut at the same records in every run.
    Blocks(u32),
    /// Not at all.
    Never,
}

/// A block in a finished file.
#[derive(Clone, Debug)]
pub struct Block {
    /// Where it starts.
    pub offset: u64,
    /// Its size.
    pub length: u64,
    /// What `end_block` returned.
    pub note: Vec<u8>,
}

/// An output format of whole batches, which hands its bytes to [`write`]. A file is the bytes of
/// `begin`, of each block and of `end`; unless it is never cut, each may come from another instance.
pub trait BatchOutputFormat {
    /// True to be handed the job's `compression`, in place of the host compressing the file.
    const COMPRESSES: bool = false;

    /// How a file may be divided.
    fn cutting(&self) -> Cutting;

    /// Fails if it cannot write such records.
    fn open(&mut self, input: &RecordType, compression: Option<Codec>) -> Result;

    /// Starts a file.
    fn begin(&mut self) -> Result {
        Ok(())
    }

    /// Starts a block, numbered from 0 in each file. Only for [`Cutting::Blocks`].
    fn begin_block(&mut self, _number: u64) -> Result {
        Ok(())
    }

    /// Writes records, or holds them until the block ends.
    fn write(&mut self, batch: &Batch<'_>) -> Result;

    /// Ends a block, and returns anything that `end` needs to know of it.
    fn end_block(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Ends a file.
    fn end(&mut self, _blocks: &[Block]) -> Result {
        Ok(())
    }
}

/// Appends to the file that an output format is writing.
pub fn write(bytes: &[u8]) {
    host::write(bytes);
}

impl<P: OutputFormat> StatefulOutputFormat for Borrowed<P> {
    type In = P::In;
    const CUTTING: Cutting = Cutting::Anywhere;

    #[inline(always)]
    fn write(&mut self, key: KeyOf<'_, P::In>, value: ValueOf<'_, P::In>, out: &mut Vec<u8>) -> Result {
        self.0.write(key, value, out)
    }

    fn check(&mut self, input: &RecordType) -> Result {
        self.0.check(input)
    }

    fn begin(&mut self, out: &mut Vec<u8>) -> Result {
        self.0.begin(out)
    }

    fn end(&mut self, out: &mut Vec<u8>) -> Result {
        self.0.end(out)
    }
}

impl<P> Stateful<P> {
    fn writing(&mut self, work: impl FnOnce(&mut P, &mut Vec<u8>) -> Result) -> Result {
        self.bytes.clear();
        work(&mut self.plugin, &mut self.bytes).map(|()| write(&self.bytes))
    }
}

impl<P: StatefulOutputFormat> BatchOutputFormat for Stateful<P> {
    fn cutting(&self) -> Cutting {
        P::CUTTING
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        check_input::<P::In>(input)?;
        self.plugin.check(input)
    }

    fn begin(&mut self) -> Result {
        self.writing(P::begin)
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        self.writing(|plugin, out| {
            // Growing by doubling would take three times a huge record's size.
            out.reserve(batch.keys.heap.len() + batch.values.heap.len() + 4096);
            each_record::<P::In>(batch, |_, record, _| record.and_then(|(key, value)| plugin.write(key, value, out)))
        })
    }

    fn end(&mut self, _: &[Block]) -> Result {
        self.writing(P::end)
    }
}
