//! The records that formats and mappers reject.

use crate::output::{BAD_RECORDS, Target};
use crate::plan::Plan;
use crate::query::QUERY_LABEL;
use anyhow::{Context, Result};
use millrace_runtime::{PluginError, locate};
use millrace_system::{Count, MemoryReservation};
use parking_lot::Mutex;
use std::io::Write;

const MAX_REASON_BYTES: usize = 500;

pub struct BadRecords<'a> {
    plan: &'a Plan,
    /// For each input.
    counts: Vec<Count>,
    list: Mutex<(Vec<BadRecord>, MemoryReservation)>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct BadRecord {
    pub split: usize,
    pub offset: Option<u64>,
    /// Which link of the chain rejected it, as for `MapPipeline::get_label`.
    pub link_index: usize,
    pub reason: String,
}

impl BadRecord {
    pub fn new(split: usize, offset: Option<u64>, link_index: usize, reason: &str) -> Self {
        Self { split, offset, link_index, reason: reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].into() }
    }

    /// Has `reject` judge it away from its task, and says where it was if that fails.
    pub fn replay(self, plan: &Plan, reject: impl FnOnce(Self) -> Result<()>) -> Result<()> {
        let (number, split) = (self.split, &plan.splits[self.split]);
        let (path, at) = (plan.entry(split).path.display(), self.offset.unwrap_or(split.start));
        let location =
            |fault: &mut PluginError| fault.location = Some(format!("in map task {number} ({path}, at byte {at})"));
        reject(self).map_err(|error| locate(error, None, location))
    }

    fn plugin(&self, plan: &Plan) -> &'static str {
        plan.map_pipelines[plan.splits[self.split].pipeline].get_label(self.link_index)
    }
}

impl<'a> BadRecords<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            counts: plan.inputs.iter().map(|_| Count::default()).collect(),
            list: Mutex::new((Vec::new(), plan.env.memory_pool.new_reservation())),
        }
    }

    /// If `count` is past the input's limit, fails with a fault of the record's plugin at `at`.
    pub fn check_bad_record_limit(&self, record: &BadRecord, at: u64, count: u64) -> Result<()> {
        let max = self.plan.job.inputs[self.plan.input_of(record.split)].max_bad_records;
        let hint = match max {
            _ if count <= max => return Ok(()),
            0 if self.plan.job.is_from_command_line() && self.plan.stage.is_some() => {
                "to skip such records, write read('PATH', bad_records => {max: N})".into()
            }
            0 => "to skip such records, set `bad-records = { max = N }` on the input".into(),
            _ => format!("the input has more than the {max} that its `bad-records` allows"),
        };
        let label = record.plugin(self.plan);
        let error = match label {
            QUERY_LABEL => PluginError::new(label, "rejected a record", &record.reason),
            _ => PluginError::said(label, "rejected a record", &record.reason, None),
        };
        Err(PluginError { hint: Some(hint), at: Some(at), ..error }.into())
    }

    /// Lists a record, if its input may have another.
    pub fn add(&self, record: BadRecord, at: u64) -> Result<()> {
        self.check_bad_record_limit(&record, at, self.counts[self.plan.input_of(record.split)].add(1))?;
        self.plan.env.stats.records_skipped.add(1);
        let (list, reservation) = &mut *self.list.lock();
        reservation
            .resize(reservation.bytes() + 4 * size_of::<BadRecord>() + 2 * record.reason.len())
            .context("cannot list so many bad records")?;
        list.push(record);
        Ok(())
    }

    pub fn take(&self) -> Vec<BadRecord> {
        std::mem::take(&mut self.list.lock().0)
    }

    /// As JSON, in input order.
    pub fn lines(&self) -> Vec<String> {
        let (plan, mut list) = (self.plan, self.take());
        let order = |record: &BadRecord| {
            (plan.input_of(record.split), plan.splits[record.split].entry, record.offset, record.link_index)
        };
        list.sort_unstable_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.reason.cmp(&b.reason)));
        let line = |record: BadRecord| {
            let file = String::from_utf8_lossy(plan.entry(&plan.splits[record.split]).shown(&plan.job.directory));
            let (tag, plugin) = (&plan.job.inputs[plan.input_of(record.split)].tag, record.plugin(plan));
            serde_json::json!({ "input": tag, "file": file, "offset": record.offset, "plugin": plugin, "reason": record.reason }).to_string()
        };
        list.into_iter().map(line).collect()
    }
}

/// Writes `_bad-records.jsonl`, if there are any. An output that is one file leaves them to standard error.
pub fn write(lines: &[String], target: &dyn Target, print_message: &dyn Fn(&str)) -> Result<()> {
    if target.is_one_file() || lines.is_empty() {
        lines.iter().for_each(|line| print_message(line));
        return Ok(());
    }
    let mut file = target.create(BAD_RECORDS.as_bytes())?;
    let written = lines.iter().try_for_each(|line| writeln!(file, "{line}"));
    written
        .and_then(|()| file.finish())
        .with_context(|| format!("cannot write {}", target.shown(BAD_RECORDS.as_bytes())))
}
