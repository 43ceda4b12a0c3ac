//! The names that listings skip.

use millrace_stores::{INCOMPLETE, SUCCESS};

/// Whether Hadoop hides `name`, or `hadoop fs -put` has not finished it.
pub fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".") || name.starts_with(b"_") && !name.contains(&b'=') || name.ends_with(b"._COPYING_")
}

/// Whether `name` is one that a job, Hadoop or Spark leaves beside its data, and that holds none.
pub fn is_bookkeeping(name: &[u8]) -> bool {
    let names = [SUCCESS, INCOMPLETE, "_bad-records.jsonl", "_common_metadata", "_logs", "_metadata", "_partition.lst"];
    names.iter().any(|known| known.as_bytes() == name)
        || [&b"_started_"[..], b"_committed_"].iter().any(|prefix| name.starts_with(prefix))
        || name.starts_with(b".") && name.ends_with(b".crc")
}
