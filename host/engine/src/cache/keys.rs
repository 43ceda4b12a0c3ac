//! Which splits are kept together, and the digests that they are kept under.

use crate::input::InputFile;
use crate::plan::Plan;
use anyhow::{Context, Result};
use millrace_job::Partitioning;
use millrace_runtime::Plugin;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use std::fmt::{Debug, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use twox_hash::XxHash3_64;

/// About how much of several small files, and at most how much of one file, makes a task.
const TASK_WEIGHT: u64 = 1 << 20;
const MAX_TASK_WEIGHT: u64 = 32 << 20;
/// About how many tasks' partial results are merged into one entry.
const GROUP_TASKS: u64 = 12;

/// Consecutive splits of one input, whose results are one entry.
#[derive(Clone)]
pub struct Node {
    pub splits: Range<usize>,
    pub key: u128,
}

/// A plan's splits as tasks, and those in groups. Where either ends depends on the files there alone, so a
/// change to one file leaves the others' entries good.
pub struct Tree {
    pub groups: Vec<(Node, Vec<Node>)>,
    /// A digest of all that the job's output depends on.
    pub version: u128,
    /// Each file's, in the plan's order, by input and entry.
    identities: Vec<Vec<Vec<Identity>>>,
}

/// What changes whenever a file does. The change time cannot be set back, as the modification time can.
#[derive(Clone, Debug, PartialEq)]
enum Identity {
    File {
        device: u64,
        inode: u64,
        size: u64,
        modified: [i64; 2],
        changed: SystemTime,
    },
    /// On a server, which refuses to read any other version.
    Remote(PathBuf, Box<str>),
    Step(u128),
}

impl Identity {
    fn of_path(path: &Path) -> Result<Self> {
        let found = std::fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        let changed = SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        Ok(Self::File {
            device: found.dev(),
            inode: found.ino(),
            size: found.size(),
            modified: [found.mtime(), found.mtime_nsec()],
            changed,
        })
    }

    /// A file changed again within one tick of its file system's clock would look the same, so this waits the
    /// tick out: what is read afterwards is what the identity stands for.
    fn settled(path: &Path) -> Result<Self> {
        let identity = Self::of_path(path)?;
        if let Self::File { changed, modified, .. } = &identity {
            let tick = Duration::from_millis(
                if modified[1] == 0 && changed.duration_since(SystemTime::UNIX_EPOCH)?.subsec_nanos() == 0 {
                    2000
                } else {
                    12
                },
            );
            std::thread::sleep(tick.saturating_sub(changed.elapsed().unwrap_or(tick)));
        }
        Ok(identity)
    }

    fn of(file: &InputFile, identify: fn(&Path) -> Result<Self>) -> Result<Self> {
        match (file.digest, &file.version) {
            (Some(digest), _) => Ok(Self::Step(digest)),
            (None, Some(version)) => Ok(Self::Remote(file.path.clone(), version.clone())),
            (None, None) => identify(&file.path),
        }
    }
}

/// A value's `Debug` form, with its quoting, cannot be mistaken for another's.
fn digest(value: impl Debug) -> u128 {
    struct Hashing(Sha256);
    impl Write for Hashing {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.update(text);
            Ok(())
        }
    }
    let mut hashing = Hashing(Sha256::new());
    _ = write!(hashing, "{value:?}");
    u128::from_le_bytes(std::array::from_fn({
        let bytes = hashing.0.finalize();
        move |at| bytes[at]
    }))
}

fn plugin_digest(plugin: &Plugin) -> Result<u128> {
    let files = plugin.files.iter().map(|lookup| match &lookup.download {
        Some((version, _)) => Ok((&lookup.name, Identity::Remote(lookup.path.clone(), version.clone()))),
        None => Ok((&lookup.name, Identity::settled(&lookup.path)?)),
    });
    let files = files.collect::<Result<Vec<_>>>()?;
    Ok(digest((&plugin.component.digest, &plugin.settings, files)))
}

impl Tree {
    pub fn new(plan: &Plan) -> Result<Self> {
        let of_entry = |entry: &crate::input::Entry| {
            entry.files.iter().map(|file| Identity::of(file, Identity::settled)).collect()
        };
        let pool = plan.env.thread_pools.get_cpu_pool()?;
        let identities = plan
            .inputs
            .iter()
            .map(|input| pool.install(|| input.entries.par_iter().map(of_entry).collect()))
            .collect::<Result<Vec<Vec<_>>>>()?;
        // Entries hold the host's own encodings, so another build of it has entries of its own.
        let host = Identity::of_path(&std::env::current_exe()?)?;
        let combiner = plan.reduce.as_ref().and_then(|reduce| Some((reduce.combiner.as_ref()?, &reduce.keys)));
        let combiner = combiner.map(|(plugin, keys)| anyhow::Ok((plugin_digest(plugin)?, keys))).transpose()?;
        let limits = (plan.env.limits.record_size, plan.env.limits.expansion);
        let of_lane = |pipeline: &crate::plan::MapPipeline| {
            let plugins = pipeline.get_plugins().map(|plugin| plugin_digest(plugin)).collect::<Result<Vec<_>>>()?;
            let stage = plan.stage.as_ref().map(|stage| (&stage.fingerprint, pipeline.input));
            Ok(digest((
                &host,
                limits,
                stage,
                plugins,
                &combiner,
                &pipeline.reads,
                &plan.job.inputs[pipeline.input].tag,
            )))
        };
        let map_pipelines = plan.map_pipelines.iter().map(of_lane).collect::<Result<Vec<_>>>()?;

        let (mut tree, mut tasks) = (Self { groups: Vec::new(), version: 0, identities }, Vec::<Node>::new());
        let (mut first, mut weight, mut parts) = (0, 0, Vec::new());
        for (number, split) in plan.splits.iter().enumerate() {
            let (entry, input) = (plan.entry(split), plan.input_of(number));
            let (path, files) = (
                entry.shown(&plan.job.directory),
                entry.files.iter().map(|file| (file.path.file_name(), file.size, file.codec)),
            );
            let location = (path.escape_ascii().to_string(), split.start, split.end);
            parts.push(digest((
                map_pipelines[split.pipeline],
                &location,
                entry.relative_length,
                files.collect::<Vec<_>>(),
                &tree.identities[input][split.entry],
            )));
            weight += plan.weight(split);
            let luck = XxHash3_64::oneshot(format!("{location:?}").as_bytes());
            let ends_input = number + 1 == plan.splits.len() || plan.input_of(number + 1) != input;
            let ends_file = split.end == u64::MAX && luck % TASK_WEIGHT < entry.size().max(plan.weight(split));
            if ends_input || ends_file || weight >= MAX_TASK_WEIGHT {
                tasks.push(Node { splits: first..number + 1, key: digest(std::mem::take(&mut parts)) });
                (first, weight) = (number + 1, 0);
                let long_enough = tasks.len() as u64 >= GROUP_TASKS / 2 && (luck >> 32).is_multiple_of(GROUP_TASKS / 2);
                if ends_input || combiner.is_none() || long_enough {
                    let keys: Vec<_> = tasks.iter().map(|task| task.key).collect();
                    tree.groups.push((
                        Node { splits: tasks[0].splits.start..first, key: digest(("group", keys)) },
                        std::mem::take(&mut tasks),
                    ));
                }
            }
        }

        let reduce = plan.reduce.as_ref().map(|reduce| {
            let partitioner = match &reduce.partitioner {
                Partitioning::Plugin(plugin) => plugin_digest(plugin)?,
                other => u128::from(matches!(other, Partitioning::Range)),
            };
            anyhow::Ok(digest((
                plugin_digest(&reduce.reducer)?,
                partitioner,
                reduce.tasks,
                reduce.group_by,
                &reduce.keys,
                &reduce.tags,
            )))
        });
        let groups: Vec<_> =
            tree.groups.iter().map(|(group, _)| (group.key, plan.input_of(group.splits.start))).collect();
        Ok(Self {
            version: digest((reduce.transpose()?, plan.stage.as_ref().map(|stage| &stage.fingerprint), groups)),
            ..tree
        })
    }

    /// Whether a task's files are still what its key stands for.
    pub fn is_current(&self, plan: &Plan, task: &Node) -> bool {
        task.splits.clone().all(|number| {
            let split = &plan.splits[number];
            let now = plan.entry(split).files.iter().map(|file| Identity::of(file, Identity::of_path).ok());
            now.eq(self.identities[plan.input_of(number)][split.entry].iter().cloned().map(Some))
        })
    }
}
