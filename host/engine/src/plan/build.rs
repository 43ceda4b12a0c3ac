//! Builds one job's plan: its plugins first, so that a wrong option costs no listing, and then its inputs and types.

use super::inputs::Readers;
use super::model::{Plan, QueryPlan};
use super::reduce::{self, Reduce};
use crate::output::{Destination, Output};
use crate::plugins::PluginSet;
use crate::query::{CompiledQuery, FunctionSet};
use crate::session::Session;
use anyhow::Result;
use millrace_job::Job;
use millrace_runtime::Wasm;
use std::collections::HashMap;
use std::sync::Arc;

impl Plan {
    /// `remote` has the plugins that have been fetched, and `add_inputs` adds the map pipelines and splits.
    pub(super) fn new(
        job: Job,
        session: &Session,
        destination: Destination,
        remote: &HashMap<String, Wasm>,
        add_inputs: impl FnOnce(&mut Self, &[Readers]) -> Result<()>,
    ) -> Result<Self> {
        job.query.iter().try_for_each(|query| CompiledQuery::check_syntax(&job, query))?;
        let mut plugins = PluginSet::load(&job, &session.plugins, remote)?;
        let mut outputs = vec![Output::new(0, None, &job.output.files, &mut plugins)?];
        for (name, files) in &job.named_outputs {
            outputs.push(Output::new(outputs.len(), Some(name), files, &mut plugins)?);
        }
        let reduce_plugins =
            job.reduce.as_ref().map(|reduce| reduce::Configured::new(reduce, &mut plugins)).transpose()?;
        let readers = job.inputs.iter().map(|input| Readers::new(input, &mut plugins)).collect::<Result<Vec<_>>>()?;
        outputs[0].check_overwrite(&job.output.overwrite)?;

        let mut plan = Self::create_empty(job, &session.env, outputs, destination);
        plan.functions = Arc::new(FunctionSet::new(&plan.job, &mut plugins)?);
        add_inputs(&mut plan, &readers)?;
        plan.reduce = reduce_plugins
            .map(|configured| Reduce::new(&plan.job, &plan.map_pipelines, configured, &mut plugins))
            .transpose()?;
        plan.query = plan.job.query.as_ref().map(|query| QueryPlan::new(&plan, query, &mut plugins)).transpose()?;
        match &plan.reduce {
            _ if let Some(query) = &plan.query => plan.outputs[0].check(&query.compiled.result_types)?,
            Some(reduce) if plan.map_pipelines.is_empty() => plan.outputs[0].check_format(&reduce.emits)?,
            Some(reduce) => plan.outputs[0].check(&reduce.emits)?,
            None => plan.map_pipelines.iter().try_for_each(|pipeline| plan.outputs[0].check(&pipeline.emits))?,
        }
        plan.plugins = plugins.configured;
        Ok(plan)
    }
}
