//! `host task`: the process that a Spark executor starts for each task.

use crate::supervise::supervise;
use anyhow::Result;
use millrace_engine::Session;
use millrace_engine::plugins::DownloadPolicy;
use millrace_engine::run::{ClusterTask, HADOOP_FILES, TaskSettings};
use millrace_job::StockPlugin;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct TaskArgs {
    #[arg(long)]
    stage: usize,
    #[arg(long)]
    number: usize,
    #[arg(long)]
    cores: u64,
    /// Where the executor has put the shipped files
    #[arg(long)]
    files: PathBuf,
    #[arg(long)]
    temp_dir: PathBuf,
}

impl TaskArgs {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let task = Arc::new(ClusterTask::receive(TaskSettings {
            stage_index: self.stage,
            task_index: self.number,
            core_count: self.cores,
            files: self.files.clone(),
            temp_dir: self.temp_dir.clone(),
        })?);
        self.adopt_environment(&task);
        let heartbeat_task = task.clone();
        std::thread::spawn(move || {
            while heartbeat_task.send_heartbeat().is_ok() {
                std::thread::sleep(HEARTBEAT);
            }
            std::process::exit(1);
        });

        // Messages go to the user with the task's report.
        let lines = Arc::new(Mutex::new(Vec::new()));
        let buffer = lines.clone();
        let buffer_line = Arc::new(move |line: &str| buffer.lock().push(line.to_owned()));
        let session = Session::new(task.get_limits(), stock, DownloadPolicy::DEFAULT, buffer_line);
        let running_task = task.clone();
        let result = supervise(&session, move |session| running_task.run(session));
        task.send_result(result, std::mem::take(&mut lines.lock()))
    }

    /// Takes on the environment of the machine that the job was started on, as far as this one has them.
    fn adopt_environment(&self, task: &ClusterTask) {
        let (variables, current_directory) = task.get_driver_environment();
        let is_set = |name| std::env::var_os(name).is_some();
        let has_hadoop = is_set("HADOOP_CONF_DIR")
            || is_set("HADOOP_HOME")
            || !HADOOP_FILES.iter().any(|name| self.files.join(name).exists());
        let own = [("HADOOP_CONF_DIR", has_hadoop), ("MILLRACE_CACHE", is_set("MILLRACE_CACHE"))];
        let is_aws = |name: &std::ffi::OsString| name.as_encoded_bytes().starts_with(b"AWS_");
        // SAFETY: no other thread has started.
        unsafe {
            // One machine's key must not be paired with another's token.
            if variables.iter().any(|(name, _)| name == "AWS_ACCESS_KEY_ID") {
                std::env::vars_os().map(|(name, _)| name).filter(is_aws).for_each(|name| std::env::remove_var(name));
            }
            variables.iter().for_each(|(name, value)| std::env::set_var(name, value));
            own.iter().filter(|(_, is_set)| !is_set).for_each(|(name, _)| std::env::set_var(name, &self.files));
        }
        // Only a job with relative paths needs it, and then those fail with their own names.
        _ = std::env::set_current_dir(current_directory);
    }
}
