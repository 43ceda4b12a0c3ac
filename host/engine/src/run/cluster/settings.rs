//! What the user says of the cluster.

use millrace_job::LimitSettings;
use std::path::PathBuf;

/// How a job reaches Spark.
pub struct ClusterSettings {
    pub master: String,
    /// Spark's own properties.
    pub properties: Vec<(String, String)>,
    /// A directory that every executor can reach, for what is not output.
    pub shared_dir: Option<PathBuf>,
    /// Those that were set. They hold for each task.
    pub limits: LimitSettings,
}
