//! A plan as `host check` shows it.

use super::model::Plan;
use millrace_job::Partitioning;
use millrace_system::format_bytes;
use std::fmt;

/// How many of an input's splits are listed.
const SHOWN_SPLITS: usize = 5;

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, (input, table)) in self.inputs.iter().zip(&self.job.inputs).enumerate() {
            let splits: Vec<_> =
                self.splits.iter().filter(|split| self.map_pipelines[split.pipeline].input == number).collect();
            let files: usize = input.entries.iter().map(|entry| entry.files.len()).sum();
            let bytes = format_bytes(input.entries.iter().map(|entry| entry.size()).sum());
            writeln!(f, "input `{}`: {}", table.tag, table.shown())?;
            if table.step.is_none() {
                writeln!(f, "  files: {files} ({bytes}), splits: {}", splits.len())?;
            }
            for split in splits.iter().take(SHOWN_SPLITS) {
                writeln!(
                    f,
                    "    {} bytes {}..{}",
                    self.entry(split).path.display(),
                    split.start,
                    split.start + self.split_bytes(split)
                )?;
            }
            if splits.len() > SHOWN_SPLITS {
                writeln!(f, "    … and {} more", splits.len() - SHOWN_SPLITS)?;
            }
            if let Some(dispatcher) = &table.dispatcher {
                writeln!(f, "  dispatcher `{}`", millrace_registry::redact_url_query(&dispatcher.name))?;
            }
            for pipeline in self.map_pipelines.iter().filter(|pipeline| pipeline.input == number) {
                let choice = Some(&table.choices[pipeline.choice].name).filter(|name| !name.is_empty()).map(|name| {
                    format!(
                        "choice `{name}`, for {}: ",
                        pipeline.example.as_ref().map_or("no file".into(), |path| format!("files such as {path}"))
                    )
                });
                write!(f, "  {}", choice.unwrap_or_default())?;
                write!(
                    f,
                    "{} → {}",
                    if table.step.is_some() { "its records" } else { pipeline.format.label },
                    pipeline.reads
                )?;
                for operator in &pipeline.operators {
                    write!(f, " → {} → {}", operator.get_label(), operator.get_output_types())?;
                }
                writeln!(f)?;
            }
        }
        if let Some(compiled) = self.query.as_ref().map(|query| &query.compiled) {
            write!(f, "query\n{}", compiled.query.describe_stages(&compiled.expected_stages))?;
            writeln!(f, "  result: {}", compiled.result_types.value)?;
        }
        if let Some(reduce) = &self.reduce {
            let partitioner = match &reduce.partitioner {
                Partitioning::Hash => "hash",
                Partitioning::Range => "range",
                Partitioning::Plugin(plugin) => plugin.label,
            };
            writeln!(f, "reduce\n  tasks: {}, by {partitioner} of {}", reduce.tasks, reduce.group_type)?;
            reduce.combiner.iter().try_for_each(|combiner| writeln!(f, "  {}", combiner.label))?;
            writeln!(f, "  {} → {} → {}", reduce.takes, reduce.reducer.label, reduce.emits)?;
        }
        if matches!(self.destination, crate::output::Destination::Step(_)) {
            return Ok(());
        }
        writeln!(f, "output: {}", self.destination)?;
        self.outputs.iter().try_for_each(|output| writeln!(f, "  {output}"))
    }
}
