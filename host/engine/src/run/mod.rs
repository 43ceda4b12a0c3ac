//! Runs a pipeline: each job's map tasks and reduce tasks, and then the commit.

mod bad_records;
mod cached;
mod chain;
mod cluster;
mod collect;
mod combine;
mod feed;
mod fetching;
mod job;
mod map;
mod query_reduce;
mod reduce;
mod repeats;
mod row_limit;
mod runner;
mod sink;
mod summary;

pub use cluster::{ClusterSettings, ClusterTask, HADOOP_FILES, TaskSettings};
pub use runner::{Engine, run};
pub use summary::Summary;
