//! Which files in an existing output a job wrote.
//!
//! A stamp settles it. Where `_SUCCESS` has none, the output is Hadoop's, an older release's, a copy, or on a file
//! system without extended attributes, and a file counts by its name and age.

use crate::input::{is_bookkeeping, is_hidden};
use crate::output::names::NamePattern;
use anyhow::{Result, ensure};
use millrace_job::Overwrite;
use millrace_stores::{FileKind, Metadata, SUCCESS, get_metadata, is_url, list, read_stamps};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How much newer than `_SUCCESS` a job's file may look, as after a copy or on a file system with coarse times.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);
/// What Hadoop and Spark put after a part's number.
const PART_EXTENSIONS: [&str; 15] = [
    "avro", "bz2", "c000", "csv", "deflate", "gz", "json", "lz4", "lzo", "orc", "parquet", "seq", "snappy", "txt",
    "zst",
];

/// The rules for one existing output.
pub struct Ownership<'a> {
    /// The names that the current job gives its files.
    patterns: &'a [NamePattern],
    overwrite: Overwrite,
    is_stamped: bool,
    finished_at: Option<SystemTime>,
}

/// Everything at or below some paths of an output, by path from the output.
#[derive(Default)]
pub struct Inventory {
    pub files: Vec<PathBuf>,
    pub directories: Vec<PathBuf>,
}

impl<'a> Ownership<'a> {
    pub fn new(output: &Path, patterns: &'a [NamePattern], overwrite: Overwrite) -> Result<Self> {
        let success = get_metadata(&output.join(SUCCESS))?;
        let is_stamped = success.is_some() && read_stamps(output, &[Path::new(SUCCESS)])?[0];
        let finished_at = success.and_then(|success| get_modification_time(&output.join(SUCCESS), &success));
        Ok(Self { patterns, overwrite, is_stamped, finished_at })
    }

    /// Lists the directories `roots` of the output, which is now at `output`. Fails unless a job wrote every file there.
    pub fn check_directories(&self, output: &Path, roots: &[PathBuf], display_path: &Path) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let mut pending = roots.to_vec();
        while let Some(directory) = pending.pop() {
            let mut files = Vec::new();
            for (path, status) in list_children(&output.join(&directory))? {
                let name = directory.join(path.file_name().unwrap_or_default());
                match status.kind == FileKind::Directory && !status.is_link {
                    true => pending.push(name),
                    false => files.push((name, status)),
                }
            }
            let stamps = read_stamps(output, &Vec::from_iter(files.iter().map(|(name, _)| name.as_path())))?;
            for ((name, status), is_stamped) in files.into_iter().zip(stamps) {
                ensure!(
                    is_stamped || self.is_job_file(output, &name, &status),
                    "`overwrite` would delete {}, which is not a file that a job wrote to the output {}; move it out, or choose another `path`",
                    display_path.join(&name).display(),
                    display_path.display()
                );
                inventory.files.push(name);
            }
            inventory.directories.push(directory);
        }
        Ok(inventory)
    }

    /// For a file with no stamp.
    fn is_job_file(&self, output: &Path, name: &Path, status: &Metadata) -> bool {
        let components: Vec<_> = name.iter().map(OsStrExt::as_bytes).collect();
        let [directories @ .., file_name] = &components[..] else { return false };
        if status.kind != FileKind::File || status.is_link {
            return false;
        } else if file_name.starts_with(b".") && file_name.ends_with(b".crc") || is_bookkeeping(components[0]) {
            return true;
        } else if self.is_stamped || components.iter().any(|component| is_hidden(component)) {
            return false;
        }
        // Each run replaces some partitions and leaves `_SUCCESS` as it is.
        let is_partition = self.overwrite == Overwrite::Partitions && !directories.is_empty();
        let times = get_modification_time(&output.join(name), status).zip(self.finished_at);
        let is_old = is_partition || times.is_none_or(|(modified, finished)| modified <= finished + CLOCK_TOLERANCE);
        let is_map_file = matches!(*file_name, b"data" | b"index" | b"bloom")
            && directories.last().is_some_and(|last| is_part_name(last));
        let in_partitions = directories.iter().all(|directory| directory.contains(&b'=') || is_part_name(directory));
        let mut matching = self.patterns.iter().filter(|pattern| pattern.matches(name.as_os_str().as_bytes()));
        (is_part_name(file_name) || is_map_file) && (is_old || in_partitions)
            || matching.any(|pattern| is_old || pattern.is_distinctive())
    }
}

/// A symlink is listed as one, even if it is dangling.
fn list_children(directory: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    if is_url(directory) {
        return list(directory, "", |_| true);
    }
    let mut children = Vec::new();
    for entry in
        std::fs::read_dir(directory).map_err(|error| anyhow::anyhow!("cannot read {}: {error}", directory.display()))?
    {
        let entry = entry?;
        let file_type = entry.file_type()?;
        let kind = match (file_type.is_file(), file_type.is_dir()) {
            (true, _) => FileKind::File,
            (_, true) => FileKind::Directory,
            _ => FileKind::Other,
        };
        children.push((entry.path(), Metadata { kind, ..Metadata::default() }));
    }
    children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(children)
}

fn get_modification_time(path: &Path, status: &Metadata) -> Option<SystemTime> {
    status.modified.or_else(|| path.metadata().ok()?.modified().ok())
}

/// Whether `name` is one that Hadoop or Spark gives a task's file: `part-00000`, or `NAME-r-00000.gz`.
fn is_part_name(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name);
    let mut pieces = name.split('.');
    let fields: Vec<_> = pieces.next().unwrap_or_default().split('-').collect();
    let is_number = |field: &str| field.len() >= 5 && field.bytes().all(|byte| byte.is_ascii_digit());
    let has_number = match fields[..] {
        ["part", number] | [_, .., "m" | "r", number] => is_number(number),
        // Spark adds the UUID of the write.
        ["part", number, ref rest @ ..] => is_number(number) && rest.len() >= 5,
        _ => false,
    };
    has_number && pieces.all(|extension| PART_EXTENSIONS.contains(&extension) || extension == "zstd")
}

#[cfg(test)]
mod tests {
    #[test]
    fn part_names_are_those_of_hadoop_and_spark() {
        let spark = "part-00000-0f8e2a1c-1111-2222-3333-444455556666-c000.snappy.parquet";
        for name in ["part-00000", "part-r-00001.gz", "text-m-00002.deflate", spark] {
            assert!(super::is_part_name(name.as_bytes()), "{name}");
        }
        for name in ["part-1", "part-r-00000.bak", "part-00000-notes.txt", "notes.md", "r-00000"] {
            assert!(!super::is_part_name(name.as_bytes()), "{name}");
        }
    }
}
