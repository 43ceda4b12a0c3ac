//! The `[limits]` table, and the flags of the same names.

use super::tree::Node;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Room for a few of the largest records, which a plugin's buffers hold two or three times.
const PLUGIN_MEMORY: u64 = 1 << 30;
/// Far more than any one batch takes, even in an interpreted plugin.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(30);
/// Whole files and directories are records too.
const RECORD_SIZE: u64 = 256 << 20;
/// Offsets in a batch are 32 bits, and a guest's memory holds its input and its output.
const MAX_RECORD_SIZE: u64 = 1 << 30;
/// Repetitive logs compress about a hundredfold, and gzip's bombs a thousandfold.
const EXPANSION: u64 = 500;
/// What any codec or plugin may produce from next to nothing.
const EXPANSION_FLOOR: u64 = 256 << 20;
/// A batch, and the copies that a chain of plugins makes of it, stay in a 1 MiB L2 cache.
const BATCH_SIZE: u64 = 64 << 10;
/// Threads and plugins need some memory whatever `memory` says, so the job fails only past this.
const MEMORY_FLOOR: u64 = 128 << 20;
const MEMORY_PER_THREAD: u64 = 16 << 20;

pub const LIMIT_KEYS: &[&str] =
    &["threads", "memory", "temp-dir", "plugin-memory", "plugin-timeout", "record-size", "expansion", "batch-size"];

/// The limits that were set, in a job file or on the command line.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize, serde::Deserialize)]
#[command(next_help_heading = "Limits (each overrides the job's [limits])")]
pub struct LimitSettings {
    /// How many cores to use [default: all]
    #[arg(long, value_parser = count, value_name = "N")]
    pub threads: Option<u64>,
    /// The whole job's memory; past it the shuffle spills [default: half the machine's]
    #[arg(long, value_parser = size, value_name = "SIZE")]
    pub memory: Option<u64>,
    /// Where the shuffle spills [default: beside the output]
    #[arg(long, value_name = "DIR")]
    #[serde(skip)]
    pub temp_dir: Option<PathBuf>,
    /// The memory of each plugin instance [default: 1GiB]
    #[arg(long, value_parser = size, value_name = "SIZE")]
    pub plugin_memory: Option<u64>,
    /// How long a plugin may run without consuming input [default: 30s]
    #[arg(long, value_parser = duration, value_name = "TIME")]
    pub plugin_timeout: Option<Duration>,
    /// The largest record [default: 256MiB]
    #[arg(long, value_parser = record_size, value_name = "SIZE")]
    pub record_size: Option<u64>,
    /// Bytes out of a codec or plugin for each byte in, past the first 256MiB [default: 500]
    #[arg(long, value_parser = count, value_name = "N")]
    pub expansion: Option<u64>,
    /// About how much a plugin is handed at a time [default: 64KiB]
    #[arg(long, value_parser = size, value_name = "SIZE")]
    pub batch_size: Option<u64>,
}

/// The limits in force.
#[derive(Clone, Debug)]
pub struct Limits {
    /// How many tasks run at once.
    pub threads: usize,
    /// The bytes that all buffers and plugins may take before the shuffle spills.
    pub memory: usize,
    /// Where to spill, if the job says.
    pub temp_dir: Option<PathBuf>,
    /// The bytes of memory for each plugin instance.
    pub plugin_memory: usize,
    /// How long a plugin may run without consuming input.
    pub plugin_timeout: Duration,
    /// The bytes in the largest record.
    pub record_size: usize,
    /// Bytes out of a codec or plugin for each byte in.
    pub expansion: u64,
    /// About how many bytes of records a plugin is handed at a time.
    pub batch_size: usize,
}

impl LimitSettings {
    /// Reads the `[limits]` table `node`, whose `temp-dir` starts at `directory`.
    pub fn parse(node: &Node, directory: &Path) -> Result<Self> {
        let table = node.table(LIMIT_KEYS)?;
        Ok(Self {
            threads: table.get("threads", |node| node.with(count))?,
            memory: table.get("memory", |node| node.with(size))?,
            temp_dir: table.get("temp-dir", |node| Ok(directory.join(node.text()?.value)))?,
            plugin_memory: table.get("plugin-memory", |node| node.with(size))?,
            plugin_timeout: table.get("plugin-timeout", |node| node.with(duration))?,
            record_size: table.get("record-size", |node| node.with(record_size))?,
            expansion: table.get("expansion", |node| node.with(count))?,
            batch_size: table.get("batch-size", |node| node.with(size))?,
        })
    }

    /// These, and where they are not set, `other`'s.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            threads: self.threads.or(other.threads),
            memory: self.memory.or(other.memory),
            temp_dir: self.temp_dir.clone().or(other.temp_dir.clone()),
            plugin_memory: self.plugin_memory.or(other.plugin_memory),
            plugin_timeout: self.plugin_timeout.or(other.plugin_timeout),
            record_size: self.record_size.or(other.record_size),
            expansion: self.expansion.or(other.expansion),
            batch_size: self.batch_size.or(other.batch_size),
        }
    }

    /// These, then `job`'s, then the defaults.
    pub fn over(&self, job: &Self) -> Limits {
        let set = self.or(job);
        let memory = set.memory.unwrap_or_else(|| millrace_system::get_machine_memory() / 2);
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        Limits {
            threads: set.threads.unwrap_or_else(cores).min(memory.max(MEMORY_FLOOR) / MEMORY_PER_THREAD) as usize,
            memory: memory as usize,
            temp_dir: set.temp_dir,
            plugin_memory: set.plugin_memory.unwrap_or(PLUGIN_MEMORY) as usize,
            plugin_timeout: set.plugin_timeout.unwrap_or(PLUGIN_TIMEOUT),
            record_size: set.record_size.unwrap_or(RECORD_SIZE) as usize,
            expansion: set.expansion.unwrap_or(EXPANSION),
            batch_size: set.batch_size.unwrap_or(BATCH_SIZE).min(4 << 20) as usize,
        }
    }
}

impl Limits {
    /// Whether `produced` bytes from `consumed` are past `expansion`.
    pub fn over_expanded(&self, consumed: u64, produced: u64) -> bool {
        produced > consumed.saturating_mul(self.expansion).saturating_add(EXPANSION_FLOOR)
    }

    /// How much of its input a thread may hold ahead of itself, from a server.
    pub fn fetched_bytes(&self) -> usize {
        (self.memory / self.threads / 16).min(16 << 20)
    }

    /// Past this, memory that cannot be spilled fails the job.
    pub fn hard_memory(&self) -> usize {
        self.memory.max(MEMORY_FLOOR as usize)
    }
}

fn count(text: &str) -> Result<u64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|count| *count > 0)
        .ok_or_else(|| format!("expected a whole number from 1, not `{text}`"))
}

/// A positive number, times the factor of the unit after it.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    Some(number.trim().parse::<f64>().ok()? * factor).filter(|amount| *amount > 0.0)
}

/// Bytes, as a number or with a unit. A bare `K`, `M`, `G` or `T` is binary, as in Hadoop.
pub fn size(text: &str) -> Result<u64, String> {
    let [k, m, g, t] = [10, 20, 30, 40].map(|bits| (1u64 << bits) as f64);
    let binary = [("K", k), ("KiB", k), ("M", m), ("MiB", m), ("G", g), ("GiB", g), ("T", t), ("TiB", t)];
    let decimal = [("", 1.0), ("B", 1.0), ("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12)];
    let bytes = quantity(text, &[&binary[..], &decimal].concat()).filter(|bytes| *bytes >= 1.0);
    Ok(bytes.ok_or_else(|| format!("expected a size such as 4096 or \"64MiB\", not `{text}`"))?.min(t * m) as u64)
}

fn record_size(text: &str) -> Result<u64, String> {
    Some(size(text)?).filter(|bytes| *bytes <= MAX_RECORD_SIZE).ok_or_else(|| "a record can be at most 1GiB".into())
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = quantity(text, &[("", 1.0), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)]);
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| format!("expected a time such as \"500ms\", \"30s\" or \"5m\", not `{text}`"))
}
