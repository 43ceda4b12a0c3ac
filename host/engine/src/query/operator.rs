//! A stage's map-side operators, as the last link of a map chain.

use super::functions::FunctionCaller;
use super::stage::RunnableStage;
use crate::operator::{MapOperator, OperatorFactory, OperatorOutput, RowOffsets, SplitContext};
use anyhow::Result;
use millrace_query::expr::PluginCaller;
use millrace_query::{FlushScope, MapChain, ScanDecoder, TaskContext};
use millrace_records::{Batch, RecordType};
use millrace_runtime::{Plugin, PluginError};
use std::sync::Arc;

/// The link's name in messages and in the list of bad records.
pub const QUERY_LABEL: &str = "the query";
const NO_OFFSETS: &[u64] = &[];

/// The error for a value that fails after a shuffle, where its row is no longer one record of a file.
pub fn create_value_error(reason: &str) -> anyhow::Error {
    let hint = "its row comes from an aggregate, join or sort, so it cannot be skipped as a bad record; use `try_cast` or `case`";
    PluginError {
        hint: Some(hint.into()),
        location: Some("on a value".into()),
        ..PluginError::new(QUERY_LABEL, "failed", reason)
    }
    .into()
}

pub struct QueryOperatorFactory {
    pub stage: Arc<RunnableStage>,
    pub input_index: usize,
    pub decoder: ScanDecoder,
    pub output_types: Arc<RecordType>,
}

impl OperatorFactory for QueryOperatorFactory {
    fn get_label(&self) -> &'static str {
        QUERY_LABEL
    }

    fn get_output_types(&self) -> &Arc<RecordType> {
        &self.output_types
    }

    fn get_plugins(&self) -> &[Arc<Plugin>] {
        &self.stage.functions.plugins
    }

    fn create_operator(&self, _: bool) -> Result<Box<dyn MapOperator + '_>> {
        let chain =
            MapChain::new(self.stage.get_stage(), self.input_index, self.decoder.clone(), &self.stage.resources)?;
        Ok(Box::new(QueryOperator {
            chain,
            is_intermediate: self.stage.is_intermediate_input(self.input_index),
            functions: FunctionCaller::new(&self.stage.functions),
        }))
    }
}

struct QueryOperator<'a> {
    chain: MapChain<'a>,
    is_intermediate: bool,
    functions: FunctionCaller<'a>,
}

/// What the operators see of the task during one call.
struct MapContext<'a> {
    /// `None` if the rows are not records of the job's inputs.
    offsets: Option<&'a dyn RowOffsets>,
    output: &'a mut dyn OperatorOutput,
    functions: &'a mut dyn PluginCaller,
}

impl TaskContext for MapContext<'_> {
    fn emit(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.output.emit(None, batch, &NO_OFFSETS)
    }

    fn reject(&mut self, row: usize, reason: &str) -> Result<()> {
        let offsets = self.offsets.ok_or_else(|| create_value_error(reason))?;
        self.output.reject(row, offsets.get_offset(row), reason)
    }

    fn get_plugin_caller(&mut self) -> &mut dyn PluginCaller {
        self.functions
    }
}

impl MapOperator for QueryOperator<'_> {
    fn start(&mut self, split: &SplitContext<'_>) -> Result<()> {
        self.chain.set_path(split.path);
        Ok(())
    }

    fn process(&mut self, batch: &Batch<'_>, offsets: &dyn RowOffsets, output: &mut dyn OperatorOutput) -> Result<()> {
        let offsets = (!self.is_intermediate).then_some(offsets);
        self.chain.push(batch, &mut MapContext { offsets, output, functions: &mut self.functions })
    }

    fn finish(&mut self, output: &mut dyn OperatorOutput) -> Result<()> {
        self.chain.flush(FlushScope::Ordered, &mut MapContext { offsets: None, output, functions: &mut self.functions })
    }

    fn flush(&mut self, output: &mut dyn OperatorOutput) -> Result<()> {
        self.chain.flush(FlushScope::All, &mut MapContext { offsets: None, output, functions: &mut self.functions })
    }

    fn is_reusable(&self) -> bool {
        true
    }
}
