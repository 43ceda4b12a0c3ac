//! What a plan is made of.

use super::map_pipeline::MapPipeline;
use super::reduce::Reduce;
use crate::input::{Entry, Glob, InputFile};
use crate::output::{Destination, Output, OutputSpec};
use crate::query::{CompiledQuery, FunctionSet, RunnableStage};
use millrace_job::Job;
use millrace_records::RecordType;
use millrace_runtime::{Env, Plugin};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// What opening a file costs, in bytes of reading.
const FILE_WEIGHT: u64 = 16 << 10;
/// How much larger than its files compressed input is guessed to be.
pub(super) const COMPRESSION_GUESS: u64 = 3;

pub struct Plan {
    pub job: Job,
    pub env: Arc<Env>,
    pub plugins: Vec<Arc<Plugin>>,
    /// One entry per element of `job.inputs`, in the same order.
    pub inputs: Vec<Input>,
    pub map_pipelines: Vec<MapPipeline>,
    /// By input, file name and offset.
    pub splits: Vec<Split>,
    /// The number that the first has in the whole job, if this is a task's share of that.
    pub first_split: usize,
    pub reduce: Option<Reduce>,
    /// Set if the job has a query. Then only the plans of its stages run.
    pub query: Option<QueryPlan>,
    /// The plugins that the query may call.
    pub functions: Arc<FunctionSet>,
    /// Set in the plan of one stage of a query.
    pub stage: Option<Arc<RunnableStage>>,
    /// The main one, and then the named ones.
    pub outputs: Vec<Arc<Output>>,
    pub destination: Destination,
    pub skipped_files: usize,
    /// The hidden ones among those that may hold data.
    pub hidden_paths: Vec<PathBuf>,
    pub input_bytes: u64,
}

pub struct QueryPlan {
    pub compiled: CompiledQuery,
    /// The format that reads earlier stages' files and the output that writes them, if there are several stages.
    pub handover: Option<(Arc<Plugin>, Arc<Output>)>,
}

#[derive(Default)]
pub struct Input {
    pub entries: Vec<Entry>,
    pub globs: Vec<Glob>,
    /// For a query's planner. It does not depend on the job's limits.
    pub estimated_bytes: u64,
}

/// What a step gives the jobs that read it.
pub struct IntermediateOutput {
    pub types: Vec<Arc<RecordType>>,
    /// Its parts and their types, once it has run.
    pub parts: Vec<(Entry, Arc<RecordType>)>,
    pub record_count: u64,
}

/// What one map task reads.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Split {
    pub pipeline: usize,
    pub entry: usize,
    pub start: u64,
    /// `u64::MAX` for the entry's last split.
    pub end: u64,
}

impl Plan {
    /// Returns a plan with no inputs.
    pub(super) fn create_empty(job: Job, env: &Arc<Env>, outputs: Vec<Arc<Output>>, destination: Destination) -> Self {
        Self {
            job,
            env: env.clone(),
            plugins: Vec::new(),
            inputs: Vec::new(),
            map_pipelines: Vec::new(),
            splits: Vec::new(),
            first_split: 0,
            reduce: None,
            query: None,
            functions: Arc::default(),
            stage: None,
            outputs,
            destination,
            skipped_files: 0,
            hidden_paths: Vec::new(),
            input_bytes: 0,
        }
    }

    /// Returns the number of reduce tasks, if it has a shuffle.
    pub fn get_reduce_task_count(&self) -> Option<usize> {
        self.reduce.as_ref().map(|reduce| reduce.tasks).or_else(|| self.stage.as_ref()?.get_reduce_task_count())
    }

    /// Whether it is a stage of a query whose tasks all write one file.
    pub fn writes_one_file(&self) -> bool {
        self.stage.as_ref().is_some_and(|stage| stage.writes_one_file())
    }

    pub fn get_output_spec(&self) -> OutputSpec<'_> {
        OutputSpec {
            env: &self.env,
            outputs: &self.outputs,
            destination: &self.destination,
            discarded_outputs: &self.job.discarded_outputs,
        }
    }

    pub fn entry(&self, split: &Split) -> &Entry {
        &self.inputs[self.map_pipelines[split.pipeline].input].entries[split.entry]
    }

    /// The bytes of its files that a split covers.
    pub fn split_bytes(&self, split: &Split) -> u64 {
        split.end.min(self.entry(split).size()) - split.start
    }

    /// About how much work a split is, in bytes.
    pub fn weight(&self, split: &Split) -> u64 {
        self.split_bytes(split) + FILE_WEIGHT * self.entry(split).files.len() as u64
    }

    /// The input of the split with this number.
    pub fn input_of(&self, split: usize) -> usize {
        self.map_pipelines[self.splits[split].pipeline].input
    }

    /// The types of the records that it gives its main output, if it has any input.
    pub fn emitted_types(&self) -> Vec<Arc<RecordType>> {
        match &self.reduce {
            _ if let Some(query) = &self.query => vec![query.compiled.result_types.clone()],
            Some(reduce) if !self.map_pipelines.is_empty() => vec![reduce.emits.clone()],
            _ => self.map_pipelines.iter().map(|pipeline| pipeline.emits.clone()).collect(),
        }
    }

    /// What plugins are given to seed their random numbers with.
    pub fn seed(&self) -> u64 {
        twox_hash::XxHash3_64::oneshot(&Vec::from_iter(self.files().flat_map(|file| file.size.to_le_bytes())))
    }

    /// A guess at how much its mappers will emit.
    pub fn expected_bytes(&self) -> u64 {
        let guess =
            |split| self.split_bytes(split) * if self.entry(split).is_compressed() { COMPRESSION_GUESS } else { 1 };
        self.splits.iter().map(guess).sum()
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.inputs.iter().flat_map(|input| &input.entries).flat_map(|entry| &entry.files)
    }
}
