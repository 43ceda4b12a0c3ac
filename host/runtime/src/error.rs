//! A plugin's failure, which learns where it happened on its way up.

use millrace_records::Batch;
use millrace_system::excerpt;
use std::fmt;

/// A plugin failed, crashed or was stopped.
#[derive(Clone, Debug)]
pub struct PluginError {
    /// The plugin's role and name.
    pub label: &'static str,
    /// "failed", "panicked" or "was stopped".
    pub verb: &'static str,
    /// What went wrong.
    pub reason: String,
    /// The offset, row or group that the plugin blamed.
    pub at: Option<u64>,
    /// The task, file and offset, once a caller has added them.
    pub location: Option<String>,
    /// The start of the record at fault.
    pub record: Option<String>,
    /// What to do next.
    pub hint: Option<String>,
}

impl PluginError {
    /// An error of the plugin `label`, with no location yet.
    pub fn new(label: &'static str, verb: &'static str, reason: impl fmt::Display) -> Self {
        Self { label, verb, reason: reason.to_string(), at: None, location: None, record: None, hint: None }
    }

    /// For the plugin's own words.
    pub fn said(label: &'static str, verb: &'static str, message: &str, at: Option<u64>) -> Self {
        let lines: Vec<_> = message.lines().take(20).map(|line| excerpt(line.as_bytes(), 1000)).collect();
        Self { at, ..Self::new(label, verb, format_args!("plugin said: {}", lines.join("\n    "))) }
    }

    /// Attaches the row `at` of the batch that the plugin was working on, and returns it.
    pub fn attach_record(&mut self, batch: &Batch<'_>) -> Option<usize> {
        let row = self.at.map(|row| row as usize).filter(|row| *row < batch.rows())?;
        self.record = Some(record_text(batch, row));
        Some(row)
    }
}

/// The start of a record, as the `text` output would print it.
pub fn record_text(batch: &Batch<'_>, row: usize) -> String {
    const SHOWN: usize = 200;
    let side = |column: &millrace_records::Column<'_>| match column.get(row) {
        millrace_records::Value::Text(text) => excerpt(text, SHOWN),
        _ if column.row_bytes(row) > 1 << 20 => "…".into(),
        value => excerpt(value.to_string().as_bytes(), SHOWN),
    };
    format!("{}\t{}", side(&batch.keys), side(&batch.values))
}

/// If the error is a fault that nobody nearer has placed, lets `describe` add to it.
pub fn locate(mut error: anyhow::Error, label: Option<&str>, describe: impl FnOnce(&mut PluginError)) -> anyhow::Error {
    let unplaced =
        |fault: &&mut PluginError| fault.location.is_none() && label.is_none_or(|label| label == fault.label);
    error.downcast_mut::<PluginError>().filter(unplaced).map(describe);
    error
}

impl fmt::Display for PluginError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.label, self.verb)?;
        if let Some(location) = &self.location {
            write!(f, " {location}")?;
        }
        write!(f, "\n  {}", self.reason)?;
        self.record.iter().try_for_each(|record| write!(f, "\n  record: {record}"))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  {hint}"))
    }
}

impl std::error::Error for PluginError {}
