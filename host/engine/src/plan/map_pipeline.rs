//! The chain that a split's records go through.

use crate::operator::OperatorFactory;
use millrace_records::RecordType;
use millrace_runtime::{InputFormat, Plugin, Scan};
use std::sync::Arc;

/// Splits of one input that have the same format, types and operators.
#[derive(Clone)]
pub struct MapPipeline {
    pub input: usize,
    pub choice: usize,
    pub format: Arc<Plugin>,
    /// What a query needs of the format's records, if no mapper comes between them.
    pub scan: Option<Scan>,
    /// In order.
    pub operators: Vec<Arc<dyn OperatorFactory>>,
    /// Where the job names the last of them.
    pub location: millrace_job::SourceLocation,
    pub reads: Arc<RecordType>,
    pub emits: Arc<RecordType>,
    /// Whether its format chooses where splits start, and so may skip much of one.
    pub lists_splits: bool,
    /// Its first file, if it has any, as an example for messages.
    pub example: Option<String>,
}

impl MapPipeline {
    /// Returns a new instance of its format.
    pub fn open_format(&self) -> anyhow::Result<InputFormat> {
        InputFormat::open_scan(&self.format, self.scan.as_ref())
    }

    /// The label of the link `link_index`, where 0 is the format and the operators follow.
    pub fn get_label(&self, link_index: usize) -> &'static str {
        let operator = link_index.checked_sub(1).and_then(|index| self.operators.get(index));
        operator.map_or(self.format.label, |operator| operator.get_label())
    }

    /// Every plugin that its output depends on.
    pub fn get_plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        std::iter::once(&self.format).chain(self.operators.iter().flat_map(|operator| operator.get_plugins()))
    }
}
