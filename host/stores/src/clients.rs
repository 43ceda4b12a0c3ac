//! Selects the backend of a URL, and keeps one client for each server.

use crate::address::Address;
use crate::backend::Backend;
use crate::hdfs::{self, Hdfs};
use crate::s3::{self, S3};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// By whether the server is S3, and its authority.
type Backends = BTreeMap<(bool, String), Arc<dyn Backend>>;

pub fn get_backend(address: &Address) -> Result<Arc<dyn Backend>> {
    static BACKENDS: Mutex<Backends> = Mutex::new(BTreeMap::new());
    let mut backends = BACKENDS.lock();
    let key = (address.is_s3(), address.authority.clone());
    if let Some(backend) = backends.get(&key) {
        return Ok(backend.clone());
    }
    // reqwest panics without a provider. This fails only if one is installed already.
    #[expect(deprecated, reason = "the other provider, aws-lc, adds a tenth to the build time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let connect = || -> Result<Arc<dyn Backend>> {
        Ok(if address.is_s3() {
            Arc::new(S3::new(&address.authority)?)
        } else {
            Arc::new(Hdfs::new(&address.authority)?)
        })
    };
    let backend = connect().with_context(|| format!("cannot use {}", address.url("").display()))?;
    Ok(backends.entry(key).or_insert(backend).clone())
}

/// A path that is the same for every spelling of `url`, to compare it with others.
pub fn canonicalize_url(url: &Path) -> Result<PathBuf> {
    let address = Address::required(url)?;
    Ok(Path::new(get_backend(&address)?.identity()).join(address.path))
}

/// The variables that another machine needs to reach `paths` as this one does. They may hold credentials.
pub fn get_environment<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<(String, String)>> {
    let is_on_s3 = |path| matches!(Address::of(path), Ok(Some(address)) if address.is_s3());
    let mut variables = if paths.into_iter().any(is_on_s3) { s3::get_variables()? } else { Vec::new() };
    variables.extend(hdfs::get_variables());
    Ok(variables)
}
