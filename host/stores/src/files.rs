//! Metadata, listings and stamps, for a local path or a URL.

use crate::address::Address;
use crate::backend::{block_on, try_join_all};
use crate::clients::get_backend;
use crate::local;
use crate::metadata::Metadata;
use crate::stamp::has_local_stamp;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// Returns `None` if `path` does not exist.
pub fn get_metadata(path: &Path) -> Result<Option<Metadata>> {
    get_all_metadata(&[path]).map(|mut results| results.remove(0))
}

/// [`get_metadata`] for each of `paths`, which must be on one store. Requests to a server run concurrently.
pub fn get_all_metadata(paths: &[impl AsRef<Path>]) -> Result<Vec<Option<Metadata>>> {
    let paths = paths.iter().map(AsRef::as_ref);
    let Some(first) = paths.clone().next().map(Address::of).transpose()?.flatten() else {
        return paths.map(local::get_metadata).collect();
    };
    let backend = &get_backend(&first)?;
    let requests = paths.map(|path| async move {
        backend
            .get_metadata(&Address::required(path)?.path)
            .await
            .with_context(|| format!("cannot read {}", path.display()))
    });
    block_on(try_join_all(requests.collect()))
}

/// The entries of `directory` whose names pass `filter`, in byte order. Each such name must start with `prefix`, which
/// limits what a server lists.
pub fn list(directory: &Path, prefix: &str, mut filter: impl FnMut(&[u8]) -> bool) -> Result<Vec<(PathBuf, Metadata)>> {
    let Some(address) = Address::of(directory)? else { return local::list(directory, filter) };
    let entries = block_on(get_backend(&address)?.list(&address.path, prefix));
    let mut entries = entries.with_context(|| format!("cannot list {}", directory.display()))?;
    entries.retain(|(name, _)| filter(name.as_bytes()));
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries.into_iter().map(|(name, metadata)| (directory.join(name), metadata)).collect())
}

/// For each of `names`, whether that file in `output` has its stamp.
pub fn read_stamps(output: &Path, names: &[&Path]) -> Result<Vec<bool>> {
    let Some(address) = &Address::of(output)? else {
        return Ok(names.iter().map(|name| has_local_stamp(output, name)).collect());
    };
    let backend = &get_backend(address)?;
    let requests = names.iter().map(|name| async move {
        let result = backend.has_stamp(&address.path, &name.to_string_lossy()).await;
        result.with_context(|| format!("cannot read {}", output.join(name).display()))
    });
    block_on(try_join_all(requests.collect()))
}
