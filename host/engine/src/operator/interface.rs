//! What a link of the chain implements, and what it may call.

use anyhow::Result;
use millrace_records::{Batch, RecordType};
use millrace_runtime::Plugin;
use std::sync::Arc;

/// Maps the rows of a batch to the input file. It is consulted only to report a bad record or an error.
pub trait RowOffsets {
    /// The byte offset of the input record that `row_index` came from, if that is known.
    fn get_offset(&self, row_index: usize) -> Option<u64>;
}

/// One offset for each row, or none at all.
impl RowOffsets for &[u64] {
    fn get_offset(&self, row_index: usize) -> Option<u64> {
        self.get(row_index).copied()
    }
}

/// The rest of the chain, as one operator sees it.
pub trait OperatorOutput {
    /// Passes `batch` to the next link, or to the named output `output_name`. `offsets` locates its rows.
    fn emit(&mut self, output_name: Option<&str>, batch: &Batch<'_>, offsets: &dyn RowOffsets) -> Result<()>;

    /// Skips the row `row_index` of the batch being processed, which is at `offset` in the file. It fails once the
    /// input is past its `bad-records`.
    fn reject(&mut self, row_index: usize, offset: Option<u64>, reason: &str) -> Result<()>;

    /// Adds `amount` to the counter `name`.
    fn count(&mut self, name: &str, amount: i64) -> Result<()>;
}

/// The split that an operator is about to process.
pub struct SplitContext<'a> {
    /// Its file or directory, as the job file would spell it.
    pub path: &'a [u8],
    /// The `tag` of its input.
    pub tag: &'a str,
    /// The task, as a message names it.
    pub description: &'a str,
}

/// One thread's instance of a link. Each split brings `start`, `process` for each batch, and `finish`. After an error
/// it is not called again.
pub trait MapOperator {
    /// Begins `split`.
    fn start(&mut self, split: &SplitContext<'_>) -> Result<()>;

    /// Processes `batch`, whose rows `offsets` locates. An error that is a `PluginError` with this link's label and a
    /// row in `at` is reported at that row's offset.
    fn process(&mut self, batch: &Batch<'_>, offsets: &dyn RowOffsets, output: &mut dyn OperatorOutput) -> Result<()>;

    /// Ends the split, and may emit.
    fn finish(&mut self, output: &mut dyn OperatorOutput) -> Result<()>;

    /// Emits what it has kept from earlier splits. It is called between splits, and after the last.
    fn flush(&mut self, _output: &mut dyn OperatorOutput) -> Result<()> {
        Ok(())
    }

    /// Whether it may go on to another split, which otherwise gets a new instance.
    fn is_reusable(&self) -> bool;
}

/// A link in a plan, with its types checked.
pub trait OperatorFactory: Send + Sync {
    /// Its name in messages, the plan and the profile.
    fn get_label(&self) -> &'static str;

    /// The types of the records that it emits.
    fn get_output_types(&self) -> &Arc<RecordType>;

    /// The plugins that its output depends on.
    fn get_plugins(&self) -> &[Arc<Plugin>];

    /// A new instance. `has_next_link` says whether anything will ask for the offsets of the rows that it emits.
    fn create_operator(&self, has_next_link: bool) -> Result<Box<dyn MapOperator + '_>>;
}
