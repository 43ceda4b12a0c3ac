//! An instance in the `function` role.

use crate::bindings::{Signature, from_nodes};
use crate::callbacks::HostCallbacks;
use crate::error::PluginError;
use crate::instance::Instance;
use crate::plugin::Plugin;
use anyhow::{Result, ensure};
use millrace_records::{Batch, Builder, Column, Kind, RecordType, Type};
use millrace_system::excerpt;
use std::sync::Arc;
use wasmtime::component::Func;

/// A scalar function that a query calls.
pub struct Function {
    /// The instance that runs it.
    pub instance: Instance,
    call: Func,
    /// A tuple with one field per parameter.
    pub parameters: Type,
    /// The type of the results.
    pub output: Type,
}

/// What a function made of one batch.
pub struct FunctionResults {
    /// One value for each row that was not rejected, in order.
    pub values: Builder,
    /// The index of each rejected row and the plugin's reason, in ascending order.
    pub rejections: Vec<(usize, String)>,
    row_count: usize,
    label: &'static str,
}

impl Function {
    /// Creates an instance of `plugin`, and reads its signature.
    pub fn open(plugin: &Arc<Plugin>) -> Result<Self> {
        let mut instance = plugin.instantiate()?;
        let open = instance.function("open")?;
        let (signature,): (Signature,) = instance.call(&open, (), &mut ())?;
        let parameters = instance.valid(from_nodes(signature.parameters))?;
        let output = instance.valid(from_nodes(signature.output))?;
        if parameters.kind != Kind::Tuple {
            return Err(
                instance.stop(format_args!("`open` returned `parameters` of type {parameters}; expected a tuple"))
            );
        }
        instance.will_emit(&Arc::new(RecordType::new(Kind::Null, output.clone())));
        Ok(Self { call: instance.function("call")?, instance, parameters, output })
    }

    /// Returns the signature as text, such as `(text, i64) -> f64`.
    pub fn format_signature(&self) -> String {
        format!(
            "({}) -> {}",
            Vec::from_iter(self.parameters.children.iter().map(Type::to_string)).join(", "),
            self.output
        )
    }

    /// Calls the function on each row of `arguments`, which has the type `parameters`.
    pub fn call_on_rows(&mut self, arguments: Column<'_>) -> Result<FunctionResults> {
        let row_count = arguments.rows;
        let label = self.instance.plugin().label;
        let mut results =
            FunctionResults { values: Builder::new(&self.output), rejections: Vec::new(), row_count, label };
        let batch = Batch { keys: Column::nulls(row_count), values: arguments };
        self.instance.feed::<_, ()>(self.call, &batch, &mut results, |columns, buffers| (columns, buffers))?;
        ensure!(results.count_answered_rows() == row_count, results.create_count_error(0));
        Ok(results)
    }
}

impl FunctionResults {
    /// The results of a batch are held together, with 32-bit offsets.
    const MAX_BYTES: usize = 1 << 30;

    fn count_answered_rows(&self) -> usize {
        self.values.rows() + self.rejections.len()
    }

    fn create_count_error(&self, added_count: usize) -> PluginError {
        let count = self.count_answered_rows() + added_count;
        let reason = format_args!("`call` emitted or rejected {count} rows; expected {}", self.row_count);
        PluginError::new(self.label, "was stopped", reason)
    }
}

impl HostCallbacks for FunctionResults {
    fn emit(&mut self, _: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        ensure!(self.count_answered_rows() + batch.rows() <= self.row_count, self.create_count_error(batch.rows()));
        self.values.extend(&batch.values, 0..batch.rows());
        let reason = "its results for one batch exceed 1 GiB; lower `batch-size`";
        ensure!(self.values.bytes() <= Self::MAX_BYTES, PluginError::new(self.label, "was stopped", reason));
        Ok(())
    }

    fn reject(&mut self, row: u64, reason: &str) -> Result<()> {
        let expected_rows = self.rejections.last().map_or(0, |(last_row, _)| last_row + 1)..self.row_count;
        let Some(row) = usize::try_from(row).ok().filter(|row| expected_rows.contains(row)) else {
            let reason = format_args!("`call` rejected row {row}; expected a row in {expected_rows:?}");
            return Err(PluginError::new(self.label, "was stopped", reason).into());
        };
        self.rejections.push((row, excerpt(reason.as_bytes(), 1000)));
        Ok(())
    }
}
