//! What one job's tasks share in one process, and running them all there.

use super::bad_records::BadRecords;
use super::sink::MapPhase;
use super::{cached, map, query_reduce, reduce};
use crate::cache::Cache;
use crate::output::{Outputs, Target};
use crate::plan::Plan;
use anyhow::Result;
use millrace_shuffle::{GroupLength, Settings, Shuffle};
use std::path::Path;
use std::sync::Arc;

pub struct Running<'a> {
    plan: &'a Plan,
    bad: &'a BadRecords<'a>,
    pub outputs: Outputs<'a>,
    /// None in a map-only job.
    pub shuffle: Option<Shuffle>,
}

impl<'a> Running<'a> {
    /// `expected_bytes` is a guess at how much will be shuffled.
    pub fn new(
        plan: &'a Plan,
        target: &'a dyn Target,
        temp_dir: &Path,
        expected_bytes: u64,
        bad: &'a BadRecords<'a>,
    ) -> Self {
        let settings = || Settings {
            memory_pool: plan.env.memory_pool.clone(),
            memory: plan.env.limits.memory,
            threads: plan.env.limits.threads,
            temp_dir: temp_dir.into(),
            expected_bytes,
            partitioned: false,
            group_length: None,
            whole_keys: false,
        };
        let shuffle = plan.reduce.as_ref().map(|reduce| {
            let group_length = reduce.group_by.map(|fields| {
                let keys = reduce.keys.clone();
                Arc::new(move |key: &[u8]| keys.prefix_length(key, fields)) as GroupLength
            });
            let (partitioned, whole_keys) = (reduce.partitioned(), reduce.combiner.is_some());
            Shuffle::new(Settings { partitioned, group_length, whole_keys, ..settings() })
        });
        let shuffle = shuffle.or_else(|| {
            let reduce = plan.stage.as_ref()?.get_stage().reduce.as_ref()?;
            let group_length = reduce.get_group_length_function().map(|function| Arc::new(function) as GroupLength);
            Some(Shuffle::new(Settings { group_length, ..settings() }))
        });
        Self { plan, bad, outputs: Outputs::new(plan.get_output_spec(), target, Shuffle::new(settings())), shuffle }
    }

    pub fn map_phase(&self) -> MapPhase<'_> {
        MapPhase::new(self.plan, self.shuffle.as_ref(), &self.outputs, self.bad)
    }

    /// With a cache, returns a digest of all that the output depends on.
    pub fn run(&self, cache: Option<&Cache>) -> Result<u128> {
        let phase = self.map_phase();
        let digest = cache.map_or_else(|| map::run(&phase).map(|()| 0), |cache| cached::run(&phase, cache))?;
        phase.write_empty_result()?;
        let cuts = self.plan.reduce.as_ref().map(|reduce| reduce.cuts(phase.take_sample())).unwrap_or_default();
        self.run_reduce_tasks(&cuts, 0..self.plan.get_reduce_task_count().unwrap_or(0))?;
        self.outputs.finish()?;
        self.count_spills();
        Ok(digest)
    }

    /// The shuffle, if there is one, has the keys of `tasks` and no others. `cuts` are the `range` partitioner's.
    pub fn run_reduce_tasks(&self, cuts: &[Vec<u8>], tasks: std::ops::Range<usize>) -> Result<()> {
        match (&self.shuffle, &self.plan.reduce, &self.plan.stage) {
            (Some(shuffle), Some(reduce), _) => reduce::run(self.plan, reduce, shuffle, cuts, tasks, &self.outputs),
            (Some(shuffle), _, Some(stage)) => query_reduce::run(self.plan, stage, shuffle, tasks.start, &self.outputs),
            _ => Ok(()),
        }
    }

    pub fn count_spills(&self) {
        let shuffles = self.shuffle.iter().chain([&self.outputs.routed.shuffle]);
        self.plan.env.stats.bytes_spilled.add(shuffles.map(Shuffle::bytes_spilled).sum::<u64>());
    }
}
