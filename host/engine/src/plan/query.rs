//! Compiles a job's query, and derives a plan for each of its stages.

use super::map_pipeline::MapPipeline;
use super::model::{Input, Plan, QueryPlan, Split};
use crate::input::{Entry, InputFile};
use crate::output::{Destination, Output};
use crate::plugins::PluginSet;
use crate::query::{CompiledQuery, QueryOperatorFactory, QueryProgress, RunnableStage, create_scan};
use anyhow::{Context, Result};
use millrace_job::{self as job, HANDOVER, Job, PluginSpec, Role};
use millrace_query::{ScanDecoder, Source, TableScan};
use millrace_runtime::InputFormat;
use std::path::Path;
use std::sync::Arc;

/// An intermediate file is read in splits of about this size.
const INTERMEDIATE_SPLIT_BYTES: u64 = 8 << 20;

impl QueryPlan {
    /// `plan` has its inputs.
    pub(super) fn new(plan: &Plan, source: &job::Query, plugins: &mut PluginSet<'_>) -> Result<Self> {
        let compiled = plan.compile_query(source)?;
        let mut handover = None;
        if compiled.expected_stages.len() > 1 {
            let spec = PluginSpec::named(HANDOVER, &source.text.location);
            let files = job::Files { format: spec.clone(), ..Job::blank(&source.text.location).output.files };
            handover = Some((plugins.configure(&spec, Role::InputFormat)?, Output::new(0, None, &files, plugins)?));
        }
        Ok(Self { compiled, handover })
    }
}

impl Plan {
    /// Binds `source` to the types of this plan's inputs.
    pub(super) fn compile_query(&self, source: &job::Query) -> Result<CompiledQuery> {
        let describe_input = |(input_index, input): (usize, &Input)| {
            let pipelines = self.map_pipelines.iter().filter(|pipeline| pipeline.input == input_index);
            (pipelines.map(|pipeline| &*pipeline.emits).collect(), input.estimated_bytes)
        };

        CompiledQuery::new(
            &self.job,
            source,
            &Vec::from_iter(self.inputs.iter().enumerate().map(describe_input)),
            &self.functions,
        )
    }

    /// Returns the plan of the stage that follows those in `progress`. `temp_directory` is as for `RunnableStage::new`.
    pub fn plan_next_stage(&self, progress: &QueryProgress, temp_directory: Option<&Path>) -> Result<Self> {
        let (source, query) = self.job.query.as_ref().zip(self.query.as_ref()).context("the job has no query")?;
        let stage = Arc::new(RunnableStage::new(source, &query.compiled, progress, &self.env, temp_directory)?);
        let (outputs, destination) = match query.handover.as_ref().filter(|_| !stage.is_last) {
            Some((_, output)) => (vec![output.clone()], Destination::Step(self.destination.get_preview())),
            None => (self.outputs.clone(), self.destination.clone()),
        };
        let mut plan = Self::create_empty(self.job.clone(), &self.env, outputs, destination);
        plan.job.inputs.clear();
        plan.plugins.clone_from(&self.plugins);
        for input in &stage.get_stage().inputs {
            match &input.source {
                Source::Table(scan) => plan.add_table_input(self, query, &stage, scan)?,
                Source::Stage(source_index) => plan.add_intermediate_input(query, &stage, *source_index)?,
            }
        }
        plan.input_bytes = plan.splits.iter().map(|split| plan.split_bytes(split)).sum();
        plan.stage = Some(stage);
        Ok(plan)
    }

    /// Ends `pipeline` with the operators of the stage's next input.
    fn add_stage_pipeline(
        &mut self,
        mut pipeline: MapPipeline,
        stage: &Arc<RunnableStage>,
        decoder: ScanDecoder,
    ) -> usize {
        pipeline.input = self.inputs.len();
        pipeline.emits = Arc::new(stage.get_stage().get_map_output_type());
        let factory = QueryOperatorFactory {
            stage: stage.clone(),
            input_index: pipeline.input,
            decoder,
            output_types: pipeline.emits.clone(),
        };
        pipeline.operators.push(Arc::new(factory));
        self.map_pipelines.push(pipeline);
        self.map_pipelines.len() - 1
    }

    fn add_table_input(
        &mut self,
        job_plan: &Self,
        query: &QueryPlan,
        stage: &Arc<RunnableStage>,
        scan: &TableScan,
    ) -> Result<()> {
        let table = &query.compiled.query.tables[scan.table_index];
        let input = &job_plan.inputs[scan.table_index];
        // For each of the job's pipelines that reads the table: its index here, and its format if that has a scan.
        let mut pipelines = std::collections::HashMap::new();
        for (job_index, original) in
            job_plan.map_pipelines.iter().enumerate().filter(|(_, pipeline)| pipeline.input == scan.table_index)
        {
            let mut pipeline = original.clone();
            let mut format = None;
            if pipeline.scan.is_some() {
                pipeline.scan = Some(create_scan(table, scan));
                pipeline.reads = Arc::new(format.insert(pipeline.open_format()?).project(&original.reads)?);
                pipeline.emits = pipeline.reads.clone();
            }
            let decoder = ScanDecoder::for_table(table, scan, &original.emits, &pipeline.emits)
                .map_err(|error| original.location.failure(error))?;
            pipelines.insert(job_index, (self.add_stage_pipeline(pipeline, stage, decoder), format));
        }
        for splits in
            job_plan.splits.chunk_by(|left, right| (left.pipeline, left.entry) == (right.pipeline, right.entry))
        {
            let Some((pipeline, format)) = pipelines.get_mut(&splits[0].pipeline) else { continue };
            let path = input.entries[splits[0].entry].shown(&self.job.directory);
            if format
                .as_mut()
                .filter(|_| !scan.predicates.is_empty())
                .map_or(Ok(true), |format| format.may_match(path))?
            {
                self.splits.extend(splits.iter().map(|split| Split { pipeline: *pipeline, ..*split }));
            }
        }
        self.inputs.push(Input { entries: input.entries.clone(), ..Input::default() });
        self.job.inputs.push(job_plan.job.inputs[scan.table_index].clone());
        Ok(())
    }

    fn add_intermediate_input(
        &mut self,
        query: &QueryPlan,
        stage: &Arc<RunnableStage>,
        source_index: usize,
    ) -> Result<()> {
        let (format, _) = query.handover.as_ref().context("the query has one stage")?;
        let source_stage = &stage.stages[source_index];
        let types = Arc::new(source_stage.get_record_type());
        let pipeline = MapPipeline {
            input: 0,
            choice: 0,
            format: format.clone(),
            scan: None,
            operators: Vec::new(),
            location: format.location.clone(),
            reads: types.clone(),
            emits: types,
            lists_splits: true,
            example: None,
        };
        let pipeline = self.add_stage_pipeline(pipeline, stage, ScanDecoder::for_stage(&source_stage.fields));
        let tag = format!("stage {}", source_index + 1);
        let create_entry = |file: &InputFile| {
            Entry::new(Path::new(&tag).join(file.path.file_name().unwrap_or_default()), vec![file.clone()])
        };
        let entries = Vec::from_iter(stage.progress.outputs[source_index].files.iter().map(create_entry));
        let mut buffer = Vec::new();
        for (entry_index, entry) in entries.iter().enumerate() {
            let mut starts = vec![0];
            if entry.size() > INTERMEDIATE_SPLIT_BYTES && stage.lists_splits {
                let mut source = crate::input::Source::new(entry, &self.env, &mut buffer, false);
                let whole = entry.split(&self.job.directory, 0, u64::MAX);
                starts.extend(InputFormat::open(format)?.list_splits(&whole, INTERMEDIATE_SPLIT_BYTES, &mut source)?);
            }
            let ends = starts.iter().skip(1).chain([&u64::MAX]);
            self.splits.extend(starts.iter().zip(ends).map(|(start, end)| Split {
                pipeline,
                entry: entry_index,
                start: *start,
                end: *end,
            }));
        }
        self.inputs.push(Input { entries, ..Input::default() });
        self.job.inputs.push(job::Input { tag, ..job::Input::default() });
        Ok(())
    }
}
