//! What the host and its tasks tell each other. Both are the same binary, so none of it has a version.

use crate::output::{Attempted, StageAddress};
use crate::plan::{MapPipelineSpec, PlanFragment};
use crate::query::QueryProgress;
use crate::run::bad_records::BadRecord;
use millrace_job::{Definition, LimitSettings};
use millrace_shuffle::KeySample;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;

/// What every task of a job gets. It may hold credentials, so it is never put in a file.
#[derive(Serialize, Deserialize)]
pub struct SharedJob {
    pub definition: Definition,
    pub map_pipelines: Vec<MapPipelineSpec>,
    /// Each input's `estimated_bytes`.
    pub estimated_sizes: Vec<u64>,
    /// For a stage of a query: those before it.
    pub query_progress: Option<QueryProgress>,
    /// The shipped file that stands for each plugin's name, and for each lookup file's path as the job has it.
    pub plugins: Vec<(String, String)>,
    pub lookups: BTreeMap<String, String>,
    pub limits: LimitSettings,
    pub variables: Vec<(String, String)>,
    pub current_dir: OsString,
    pub stage: StageAddress,
    pub seed: u64,
    pub expected_bytes: u64,
    pub map_tasks: usize,
    /// How many tasks write the files that are named by record, if there can be any.
    pub writers: usize,
    /// Whether the main output is one such file, since all tasks give theirs the same name.
    pub joins_parts: bool,
    /// The `range` partitioner's. None while they are being sampled, which is all that the tasks then do.
    pub cuts: Option<Vec<Vec<u8>>>,
}

/// A map task's one block of input.
pub type MapTask = PlanFragment;

/// What an attempt at a task did. Only one of each task's counts.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub stage: usize,
    pub task: usize,
    pub counts: Vec<u64>,
    pub counters: BTreeMap<String, i64>,
    pub bad: Vec<BadRecord>,
    pub files: Vec<Attempted>,
    pub sample: Option<KeySample>,
    /// The bytes of the blocks that it took and gave.
    pub shuffled: [u64; 2],
    pub said: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub stage: usize,
    pub task: usize,
    pub message: String,
    /// Whether another attempt would end in the same way.
    pub is_final: bool,
    pub is_usage_error: bool,
    pub said: Vec<String>,
}
