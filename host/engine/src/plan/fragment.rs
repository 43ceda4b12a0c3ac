//! Part of a plan, for a task in another process. That process lists no files and probes none, so every task of a job
//! sees the same input.

use super::inputs::Readers;
use super::map_pipeline::MapPipeline;
use super::model::{Input, Plan, Split};
use crate::input::{Entry, InputFile};
use crate::output::Destination;
use crate::session::Session;
use anyhow::Result;
use millrace_job::Job;
use millrace_runtime::{PortableTypes, Wasm};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Some consecutive splits of one input, and their entries.
#[derive(Default, Serialize, Deserialize)]
pub struct PlanFragment {
    input: usize,
    entries: Vec<Entry>,
    splits: Vec<Split>,
    first_split: usize,
}

/// What makes a lane.
#[derive(Serialize, Deserialize)]
pub struct MapPipelineSpec {
    input: usize,
    choice: usize,
    reads: PortableTypes,
}

impl PlanFragment {
    /// Their numbers in the whole job.
    pub fn splits(&self) -> Range<usize> {
        self.first_split..self.first_split + self.splits.len()
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.entries.iter().flat_map(|entry| &entry.files)
    }

    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut InputFile> {
        self.entries.iter_mut().flat_map(|entry| &mut entry.files)
    }
}

impl Plan {
    pub fn share(&self, numbers: Range<usize>) -> PlanFragment {
        let splits = &self.splits[numbers.clone()];
        let Some((first, last)) = splits.first().zip(splits.last()) else { return PlanFragment::default() };
        let input = self.input_of(numbers.start);
        PlanFragment {
            input,
            entries: self.inputs[input].entries[first.entry..=last.entry].into(),
            splits: splits.iter().map(|split| Split { entry: split.entry - first.entry, ..*split }).collect(),
            first_split: numbers.start,
        }
    }

    pub fn get_map_pipeline_specs(&self) -> Vec<MapPipelineSpec> {
        let share = |pipeline: &MapPipeline| MapPipelineSpec {
            input: pipeline.input,
            choice: pipeline.choice,
            reads: (&*pipeline.reads).into(),
        };
        self.map_pipelines.iter().map(share).collect()
    }

    /// Makes `fragment` the only splits of this plan.
    pub fn restrict_to(&mut self, fragment: PlanFragment) {
        self.splits = fragment.splits;
        self.first_split = fragment.first_split;
        for (input_index, input) in self.inputs.iter_mut().enumerate() {
            input.entries = if input_index == fragment.input { fragment.entries.clone() } else { Vec::new() };
        }
    }

    /// Returns the plan of the whole job, with no files. `estimated_sizes` has each input's `estimated_bytes`.
    ///
    /// `plugins` are all but the stock ones, by their names in the job.
    pub fn shared(
        job: Job,
        session: &Session,
        destination: Destination,
        map_pipelines: &[MapPipelineSpec],
        estimated_sizes: &[u64],
        plugins: &HashMap<String, Wasm>,
    ) -> Result<Self> {
        Self::new(job, session, destination, plugins, |plan, readers: &[Readers]| {
            plan.inputs
                .extend(estimated_sizes.iter().map(|&estimated_bytes| Input { estimated_bytes, ..Input::default() }));
            map_pipelines.iter().try_for_each(|MapPipelineSpec { input, choice, reads }| {
                plan.add_map_pipeline(
                    *input,
                    *choice,
                    &readers[*input].choices[*choice],
                    Arc::new(reads.types()?),
                    None,
                )
                .map(drop)
            })
        })
    }
}
