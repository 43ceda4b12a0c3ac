//! Refuses directories whose files are not their table: a transaction log says which of them are live.

use anyhow::{Result, bail};
use millrace_stores::{get_all_metadata, list};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The directory that holds each kind of table's log.
const LOGS: [(&str, &str); 3] =
    [("_delta_log", "a Delta Lake table"), (".hoodie", "a Hudi table"), ("_spark_metadata", "a Spark streaming sink")];

fn refuse_table(directory: &Path, kind: &str, log: &str) -> Result<()> {
    bail!(
        "{} is {kind}, whose `{log}` says which files are live, so reading them all could return deleted rows; \
         export it as plain files, or list the live ones in `path`",
        millrace_stores::or_current_directory(directory).display()
    )
}

/// Fails if `child_name`, in `directory`, is a table's log.
pub fn check_child(directory: &Path, child_name: &[u8]) -> Result<()> {
    let log = LOGS.iter().find(|(log, _)| log.as_bytes() == child_name);
    log.map_or(Ok(()), |(log, kind)| refuse_table(directory, kind, log))
}

/// Fails if `directory`, where a listing starts, is such a table, a partition of one, or an Iceberg table's `data`.
pub fn check_start(directory: &Path) -> Result<()> {
    let is_partition = |path: &&Path| path.file_name().is_some_and(|name| name.as_bytes().contains(&b'='));
    let Some(root) = directory.ancestors().find(|path| !is_partition(path)) else { return Ok(()) };
    // A glob's user may not be allowed to look beside the files that it matches.
    let found = get_all_metadata(&LOGS.map(|(log, _)| root.join(log))).unwrap_or_default();
    if let Some(((log, kind), _)) = LOGS.iter().zip(found).find(|(_, found)| found.is_some()) {
        return refuse_table(root, kind, log);
    }
    let is_iceberg_log = |name: &[u8]| name.ends_with(b".metadata.json");
    match root.parent().filter(|_| root.ends_with("data")) {
        Some(table) if list(&table.join("metadata"), "", is_iceberg_log).is_ok_and(|logs| !logs.is_empty()) => {
            refuse_table(table, "an Iceberg table", "metadata")
        }
        _ => Ok(()),
    }
}
