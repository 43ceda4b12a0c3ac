//! The roles that only choose: a file's format, a key's task and a record's file.

use super::each_record;
use crate::{Data, Ignored, KeyOf, Record, Result, ValueOf};
use millrace_records::Batch;

/// Picks one of an input's `[input.choices.NAME]` tables for each file.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct ByMagic;
///
/// impl Dispatcher for ByMagic {
///     fn choose(&self, path: &str, head: &[u8]) -> Result<Option<&str>> {
///         Ok(match head {
///             _ if path.ends_with(".md") => None,
///             [b'S', b'E', b'Q', ..] => Some("binary"),
///             _ => Some("plain"),
///         })
///     }
/// }
///
/// export!(ByMagic: Dispatcher);
///
/// assert_eq!(ByMagic.choose("in/part-0", b"SEQ\x06")?, Some("binary"));
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Dispatcher: Sync {
    /// `head` is the first 4,096 decompressed bytes. None skips the file.
    fn choose(&self, path: &str, head: &[u8]) -> Result<Option<&str>>;
}

/// Picks the reduce task for each key.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct ByLength;
///
/// impl Partitioner for ByLength {
///     type Key = Text;
///
///     fn partition(&self, word: &str, tasks: u32) -> Result<u32> {
///         Ok(word.len() as u32 % tasks)
///     }
/// }
///
/// export!(ByLength: Partitioner);
///
/// assert_eq!(ByLength.partition("mill", 3)?, 1);
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Partitioner: Sync {
    /// The keys' type. With `group-by`, a tuple or row of only those fields.
    type Key: Data;

    /// A number below `tasks`, which must be the same whenever the key is.
    fn partition(&self, key: <Self::Key as Data>::Ref<'_>, tasks: u32) -> Result<u32>;
}

/// Names the output file for each record.
///
/// ```
/// use millrace::prelude::*;
///
/// #[derive(Options)]
/// struct BySign;
///
/// impl Router for BySign {
///     type In = (Ignored, i64);
///
///     fn route(&self, _key: (), balance: i64, part: &str) -> Result<String> {
///         Ok(format!("{}/{part}", if balance < 0 { "owing" } else { "paid" }))
///     }
/// }
///
/// export!(BySign: Router);
///
/// assert_eq!(BySign.route((), -5, "part-r-00000")?, "owing/part-r-00000");
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Router: Sync {
    /// What it takes.
    type In: Record;

    /// A path inside the output, none of whose parts starts with `_` or `.`. `part` is the task's
    /// default name. Tasks that name the same file share it, in task order.
    fn route(&self, key: KeyOf<'_, Self::In>, value: ValueOf<'_, Self::In>, part: &str) -> Result<String>;
}

#[cfg_attr(not(target_family = "wasm"), expect(dead_code, reason = "tests call the plugin's own method"))]
pub(crate) fn partition<P: Partitioner>(plugin: &P, tasks: u32, batch: &Batch<'_>) -> Result<Vec<u32>> {
    let mut picked = Vec::with_capacity(batch.rows());
    each_record::<(P::Key, Ignored)>(batch, |_, record, _| {
        plugin.partition(record?.0, tasks).map(|task| picked.push(task))
    })?;
    Ok(picked)
}

/// Each name, with how many consecutive rows have it.
#[cfg_attr(not(target_family = "wasm"), expect(dead_code, reason = "tests call the plugin's own method"))]
pub(crate) fn route<P: Router>(plugin: &P, part: &str, batch: &Batch<'_>) -> Result<Vec<(String, u32)>> {
    let mut runs: Vec<(String, u32)> = Vec::new();
    each_record::<P::In>(batch, |_, record, _| {
        let name = record.and_then(|(key, value)| plugin.route(key, value, part))?;
        match runs.last_mut() {
            Some((last, rows)) if *last == name => *rows += 1,
            _ => runs.push((name, 1)),
        }
        Ok(())
    })?;
    Ok(runs)
}
