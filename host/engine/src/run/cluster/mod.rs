//! Runs jobs on Apache Spark.
//!
//! This process still plans, stages and commits. It describes each job to a driver (`host/spark`), which has Spark run it as
//! up to three stages: map, reduce, and writing the files that several tasks have records for. Each of their tasks is a
//! `host task` process on an executor, which runs the same code as a local job on its share of the plan.

mod driver;
mod driver_jar;
mod frames;
mod messages;
mod settings;
mod shipping;
mod stages;
mod task;

pub use settings::ClusterSettings;
pub use shipping::HADOOP_FILES;
pub use task::{ClusterTask, TaskSettings};

use crate::output::Stage;
use crate::plan::{Pipeline, Plan};
use crate::run::bad_records::BadRecords;
use anyhow::Result;
use driver::Driver;
use shipping::JobBundle;
use stages::Stages;
use std::path::{Path, PathBuf};

/// One Spark application, which ends when this is dropped.
pub struct Cluster {
    driver: Driver,
    settings: ClusterSettings,
}

impl Cluster {
    pub fn start(settings: ClusterSettings, pipeline: &Pipeline) -> Result<Self> {
        let name = &pipeline.plans[pipeline.plans.len() - 1].job.name;
        Ok(Self { driver: Driver::start(&settings, name, &pipeline.session.cleanup)?, settings })
    }

    /// Where steps hand over, given the directory of the output's stage if it has one.
    pub fn shared_dir(&self, stage: Option<&Path>, temp_dir: &Path) -> PathBuf {
        // A stage on a server is cleared as a whole, and would miss the uploads of one inside it.
        let beside = stage.map(|stage| if millrace_stores::is_url(stage) { stage.join("..") } else { stage.into() });
        self.settings.shared_dir.clone().or(beside).unwrap_or_else(|| temp_dir.into())
    }

    /// Returns how many reduce tasks each aggregate and join of a query has.
    pub fn get_query_task_count(job_plan: &Plan) -> usize {
        const BYTES_PER_TASK: u64 = 256 << 20;
        job_plan.expected_bytes().div_ceil(BYTES_PER_TASK).clamp(2, 10_000) as usize
    }

    /// Runs all of a plan's tasks, and leaves their files in `stage`. `plan` is `job_plan`, or one stage of its query.
    pub fn run(
        &mut self,
        pipeline: &Pipeline,
        job_plan: &Plan,
        plan: &Plan,
        stage: &mut Stage,
        shared_dir: &Path,
        bad: &BadRecords<'_>,
    ) -> Result<()> {
        let shipment =
            JobBundle::new(&mut self.driver, pipeline, job_plan, plan, stage, shared_dir, &self.settings.limits)?;
        let files = Stages::new(&mut self.driver, plan, shipment, bad).run()?;
        stage.adopt(files)
    }

    /// Lets the application end while the output is committed.
    pub fn dismiss(&mut self) {
        self.driver.dismiss();
    }
}
