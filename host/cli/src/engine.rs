//! The flags that choose where a job runs.

use anyhow::{Result, ensure};
use millrace_engine::run::ClusterSettings;
use millrace_job::parse_name_value;
use millrace_job::{LimitSettings, SourceLocation, UsageError, locate};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum EngineName {
    /// In this process
    Local,
    /// On an Apache Spark cluster
    Spark,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct EngineFlags {
    /// Where tasks run
    #[arg(long, value_enum, default_value = "local")]
    engine: EngineName,
    /// Spark's master, such as spark://HOST:7077
    #[arg(long, value_name = "URL", required_if_eq("engine", "spark"), conflicts_with_all = ["cache", "limit", "sample", "profile"])]
    master: Option<String>,
    /// A Spark property, such as spark.task.cpus=4
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_name_value, requires = "master")]
    conf: Vec<(String, String)>,
    /// A directory or URL that all executors reach, for steps and standard input [default: beside the output]
    #[arg(long, value_name = "DIR", requires = "master")]
    shared_dir: Option<String>,
}

impl EngineFlags {
    /// None for a local run.
    pub fn cluster(self, limits: LimitSettings) -> Result<Option<ClusterSettings>> {
        let Some(master) = self.master else { return Ok(None) };
        ensure!(self.engine == EngineName::Spark, UsageError("`--master` is for `--engine spark`".into()));
        let shared_dir = self
            .shared_dir
            .map(|path| locate(&SourceLocation::command_line().holding(path), Path::new("")))
            .transpose()?;
        Ok(Some(ClusterSettings { master, properties: self.conf, shared_dir, limits }))
    }
}
