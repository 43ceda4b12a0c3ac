//! What a finished job says of itself.

use crate::output::Destination;
use crate::plan::Plan;
use millrace_system::{excerpt, format_bytes, format_count};
use serde_json::{Map, Value, json};
use std::fmt;

/// How many of the hidden paths that a job skipped are named.
const MAX_HIDDEN_PATHS: usize = 20;

/// The closing summary, as JSON. Its text form is made from the same numbers.
pub struct Summary(pub Value);

impl Summary {
    /// `steps` are those of the jobs that ran before it.
    pub fn of(plan: &Plan, steps: Vec<Self>) -> Self {
        let (stats, timings) = (&plan.env.stats, plan.env.stats.timings());
        let reduce = plan.reduce.as_ref().map(|reduce| {
            json!({
                "tasks": reduce.tasks,
                "groups": stats.reduce_groups.get(),
                "records_read": stats.reduce_read.get(),
                "records_emitted": stats.reduce_emitted.get(),
            })
        });
        Self(json!({
            "job": plan.job.name,
            "seconds": timings.iter().map(|(_, time)| time.as_secs_f64()).sum::<f64>(),
            "input": {
                "files": plan.files().count(),
                "files_skipped": plan.skipped_files,
                "hidden_paths": Vec::from_iter(plan.hidden_paths.iter().take(MAX_HIDDEN_PATHS).map(|path| path.to_string_lossy())),
                "bytes": plan.input_bytes,
                "splits": plan.splits.len(),
                "splits_from_cache": stats.splits_reused.get(),
                "records_read": stats.records_read.get(),
                "records_skipped": stats.records_skipped.get(),
            },
            "map": { "records_emitted": stats.map_emitted.get() },
            "shuffle": { "bytes_spilled": stats.bytes_spilled.get() },
            "reduce": reduce,
            "output": {
                "path": plan.destination.to_string(),
                "is_folder": matches!(plan.destination, Destination::Directory(_)),
                "files": stats.files_written.get(),
                "bytes": stats.bytes_written.get(),
                "records_written": stats.records_written.get(),
            },
            "steps": steps.into_iter().map(|Self(mut step)| {
                // These are the whole pipeline's.
                step.as_object_mut().into_iter().for_each(|step| step.retain(|key, _| !["seconds", "steps", "counters", "phases"].contains(&key.as_str())));
                step
            }).collect::<Vec<_>>(),
            "counters": *stats.counters.lock(),
            "phases": timings.iter().map(|(name, time)| (name.to_string(), time.as_secs_f64().into())).collect::<Map<_, _>>(),
        }))
    }

    /// For a job that only passed on the records of another, which is the one that the user wrote.
    pub fn counting_from(mut self, relayed: Option<Self>) -> Self {
        for (key, Self(own)) in ["input", "map", "shuffle", "reduce"].into_iter().zip(relayed.iter().cycle()) {
            self.0[key] = own[key].clone();
        }
        self
    }

    fn number(&self, pointer: &str) -> u64 {
        self.0.pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
    }

    fn counted(&self, pointer: &str, noun: &str) -> String {
        let count = self.number(pointer);
        format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = |pointer| format_bytes(self.number(pointer));
        let is_directory = self.0["output"]["is_folder"] == true;
        for step in self.0["steps"].as_array().into_iter().flatten().cloned().map(Self) {
            let (read, written) =
                (step.counted("/input/records_read", "record"), step.counted("/output/records_written", "record"));
            let skipped = (step.number("/input/records_skipped") > 0)
                .then(|| format!(", skipped {}", step.counted("/input/records_skipped", "bad record")));
            writeln!(
                f,
                "step     {} read {read}{} and handed on {written}",
                step.0["job"].as_str().unwrap_or_default(),
                skipped.unwrap_or_default()
            )?;
        }
        let (records, files) = (self.counted("/input/records_read", "record"), self.counted("/input/files", "file"));
        writeln!(
            f,
            "read     {records} from {files} ({}) in {}",
            bytes("/input/bytes"),
            self.counted("/input/splits", "split")
        )?;
        if self.number("/input/splits_from_cache") > 0 {
            writeln!(f, "reused   {} from the cache", self.counted("/input/splits_from_cache", "split"))?;
        }
        if self.number("/input/files_skipped") > 0 {
            writeln!(f, "skipped  {}, hidden or not chosen", self.counted("/input/files_skipped", "file"))?;
        }
        let steps = self.0["steps"].as_array().into_iter().flatten();
        let hidden_paths = steps.chain([&self.0]).filter_map(|job| job["input"]["hidden_paths"].as_array()).flatten();
        for path in hidden_paths.filter_map(Value::as_str) {
            writeln!(f, "hidden   {}; `hidden-files = true` reads it", excerpt(path.as_bytes(), 500))?;
        }
        if self.number("/input/records_skipped") > 0 {
            let list = if is_directory { "in _bad-records.jsonl" } else { "above" };
            writeln!(f, "skipped  {}, listed {list}", self.counted("/input/records_skipped", "bad record"))?;
        }
        writeln!(f, "mapped   to {}", self.counted("/map/records_emitted", "record"))?;
        if self.number("/shuffle/bytes_spilled") > 0 {
            writeln!(f, "spilled  {}", bytes("/shuffle/bytes_spilled"))?;
        }
        if self.0["reduce"].is_object() {
            let (values, groups) =
                (self.counted("/reduce/records_read", "value"), self.counted("/reduce/groups", "key"));
            writeln!(f, "reduced  {groups} with {values} to {}", self.counted("/reduce/records_emitted", "record"))?;
        }
        for (name, total) in self.0["counters"].as_object().into_iter().flatten() {
            writeln!(f, "counter  {} = {total}", excerpt(name.as_bytes(), 200))?;
        }
        let (records, files) =
            (self.counted("/output/records_written", "record"), self.counted("/output/files", "file"));
        let (path, seconds) =
            (self.0["output"]["path"].as_str().unwrap_or_default(), self.0["seconds"].as_f64().unwrap_or(0.0));
        let files = if is_directory { format!(" in {files}") } else { String::new() };
        write!(f, "wrote    {records}{files} ({}) to {path} in {seconds:.3} s", bytes("/output/bytes"))
    }
}
