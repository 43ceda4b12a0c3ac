//! What one stage of a query needs in order to run, and what it leaves for later ones.

use super::compile::CompiledQuery;
use super::functions::FunctionSet;
use crate::input::InputFile;
use anyhow::{Context, Result, anyhow};
use millrace_query::{BroadcastTable, MAX_BROADCAST_BYTES, Source, Stage, StageResources, measure_broadcast_bytes};
use millrace_records::Batch;
use millrace_runtime::Env;
use millrace_stores::ReadAhead;
use millrace_system::MemoryReservation;
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

/// Hash tables address their keys with 32 bits, and larger ones gain little.
const MAX_OPERATOR_BYTES: usize = 512 << 20;
/// With less, a partial aggregate would be flushed after every batch.
const MIN_OPERATOR_BYTES: usize = 1 << 20;

const WORKING_BYTES_PER_THREAD: usize = 24 << 20;

/// The stages that have run. With the query's tables, it determines the next stage in any process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct QueryProgress {
    /// By stage index.
    pub outputs: Vec<StageOutput>,
    /// On a cluster, how many reduce tasks divide hashed keys; `None` in a local run.
    pub cluster_task_count: Option<usize>,
}

/// A finished stage's files, which hold the frames that steps hand over in.
#[derive(Clone, Serialize, Deserialize)]
pub struct StageOutput {
    /// In the order of their rows.
    pub files: Vec<InputFile>,
    /// For a broadcast candidate, its size in memory or some size past the limit; otherwise 0.
    pub broadcast_bytes: u64,
}

/// The next stage of a query.
pub struct RunnableStage {
    pub progress: QueryProgress,
    /// The stages that have run, and then this one.
    pub stages: Vec<Stage>,
    pub is_last: bool,
    /// False in a cluster's task, which is given its splits.
    pub lists_splits: bool,
    pub resources: StageResources,
    pub functions: Arc<FunctionSet>,
    /// Differs between any two stages that could make different records from the same input.
    pub fingerprint: String,
    /// For the operators' chunks and encoded rows, which they do not count one by one.
    _working_memory: MemoryReservation,
}

impl StageOutput {
    /// Lists the files that `stage` has left in `directory`. `digest` stands for their rows.
    pub fn new(stage: &Stage, directory: &Path, digest: u128) -> Result<Self> {
        let mut listed = millrace_stores::list(directory, "", |_| true)?;
        listed.retain(|(path, metadata)| {
            metadata.size > 0 && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"))
        });
        // A task's number has five digits or more.
        listed.sort_by_cached_key(|(path, _)| (path.as_os_str().len(), path.clone()));
        let files = listed
            .into_iter()
            .map(|(path, metadata)| InputFile { digest: Some(digest), ..InputFile::new(path, metadata, None) });
        let mut output = Self { files: files.collect(), broadcast_bytes: 0 };
        if stage.is_broadcast_candidate {
            let mut total_bytes = 0;
            output.read_batches(stage, &mut |batch| {
                total_bytes += measure_broadcast_bytes(batch);
                Ok(if total_bytes > MAX_BROADCAST_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            output.broadcast_bytes = total_bytes;
        }
        Ok(output)
    }

    fn read_batches(
        &self,
        stage: &Stage,
        consume: &mut dyn FnMut(&Batch<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let types = stage.get_record_type();
        let mut frame = Vec::new();
        for file in &self.files {
            let describe = || format!("cannot read the intermediate file {}", file.path.display());
            let mut reader = BufReader::new(file.stream(&ReadAhead::new(0)).with_context(describe)?);
            while !reader.fill_buf().with_context(describe)?.is_empty() {
                let mut length = [0; 4];
                reader.read_exact(&mut length).with_context(describe)?;
                frame.clear();
                reader
                    .by_ref()
                    .take(u32::from_le_bytes(length).into())
                    .read_to_end(&mut frame)
                    .with_context(describe)?;
                let batch = Batch::from_frame(&types, &frame).and_then(|batch| batch.validate().map(|_| batch));
                if consume(&batch.map_err(|reason| anyhow!("{}: {reason}", describe()))?)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl RunnableStage {
    /// `temp_directory` is `None` in a process that runs no tasks, which then loads no broadcast table.
    pub fn new(
        source: &millrace_job::Query,
        compiled: &CompiledQuery,
        progress: &QueryProgress,
        env: &Env,
        temp_directory: Option<&Path>,
    ) -> Result<Self> {
        let stage_index = progress.outputs.len();
        let mut stages =
            compiled.query.plan_stages(&Vec::from_iter(progress.outputs.iter().map(|output| output.broadcast_bytes)));
        let is_last = stage_index + 1 == stages.len();
        stages.truncate(stage_index + 1);
        let stage = &stages[stage_index];

        let broadcast_stages = stage.get_broadcast_stages();
        let mut broadcast_tables = std::collections::HashMap::new();
        for &source_index in broadcast_stages.iter().filter(|_| temp_directory.is_some()) {
            let source_stage = &stages[source_index];
            let table =
                BroadcastTable::build(stage, source_index, &source_stage.fields, &env.memory_pool, |consume| {
                    progress.outputs[source_index]
                        .read_batches(source_stage, &mut |batch| consume(batch).map(ControlFlow::Continue))
                })?;
            broadcast_tables.insert(source_index, table);
        }
        let mut working_memory = env.memory_pool.new_reservation();
        working_memory.set((env.limits.memory / 5).min(env.limits.threads * WORKING_BYTES_PER_THREAD));
        let resources = StageResources {
            memory_pool: env.memory_pool.clone(),
            max_operator_bytes: (env.limits.memory / env.limits.threads / 4)
                .clamp(MIN_OPERATOR_BYTES, MAX_OPERATOR_BYTES),
            temp_directory: temp_directory.map(Path::to_owned).unwrap_or_default(),
            broadcast_tables,
        };
        let digests =
            broadcast_stages.iter().map(|index| progress.outputs[*index].files.first().map(|file| file.digest));
        let schemas = Vec::from_iter(compiled.query.tables.iter().map(|table| (&table.name, &table.fields)));
        let plan = compiled.query.describe_stages(&stages);
        let fingerprint = format!(
            "{:?}",
            (
                &source.text.value,
                &source.parameters,
                &compiled.functions.signatures,
                schemas,
                plan,
                Vec::from_iter(digests)
            )
        );
        Ok(Self {
            progress: progress.clone(),
            stages,
            is_last,
            lists_splits: temp_directory.is_none() || progress.cluster_task_count.is_none(),
            resources,
            functions: compiled.functions.clone(),
            fingerprint,
            _working_memory: working_memory,
        })
    }

    pub fn get_stage(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    /// Whether all tasks write one file, so that its bytes do not depend on how the work was divided.
    pub fn writes_one_file(&self) -> bool {
        self.is_last || self.progress.cluster_task_count.is_none()
    }

    /// Whether the input `input_index` is an earlier stage's output, and not one of the job's inputs.
    pub fn is_intermediate_input(&self, input_index: usize) -> bool {
        matches!(self.get_stage().inputs[input_index].source, Source::Stage(_))
    }

    /// Returns the number of reduce tasks, if it has a shuffle.
    pub fn get_reduce_task_count(&self) -> Option<usize> {
        let reduce = self.get_stage().reduce.as_ref()?;
        Some(self.progress.cluster_task_count.filter(|_| reduce.has_hashed_keys()).unwrap_or(1))
    }

    /// Returns the reduce task of a shuffle key. Tasks have ascending ranges of keys, so their count changes no order.
    pub fn get_partition(&self, key: &[u8]) -> usize {
        let hash = key.first_chunk().map_or(0, |hash| u32::from_be_bytes(*hash));
        ((u64::from(hash) * self.get_reduce_task_count().unwrap_or(1) as u64) >> 32) as usize
    }

    /// Returns how many of the first shuffle records it needs, if not all.
    pub fn get_input_limit(&self) -> Option<u64> {
        self.get_stage().reduce.as_ref()?.get_input_limit()
    }

    /// Whether each map task's records depend on its split alone. A `limit` stops tasks early, and shuffle records that
    /// a reduce phase has handed over are cut differently in each run.
    pub fn is_cacheable(&self) -> bool {
        let stage = self.get_stage();
        let has_shuffled_input = stage.reduce.is_some() && stage.inputs.iter().any(|input| input.operators.is_empty());
        self.get_input_limit().is_none() && !has_shuffled_input
    }
}
