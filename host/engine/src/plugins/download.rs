//! Downloads plugins from registries and web servers.

use anyhow::{Context, Result};
use millrace_job::{SourceLocation, UsageError};
use millrace_registry::{Client, CredentialHelpers, Network, Pin, Reference, redact_url_query};
use millrace_runtime::Wasm;
use std::path::PathBuf;

/// What a command may do to get a remote plugin.
#[derive(Clone, Copy)]
pub struct DownloadPolicy {
    /// What becomes of the lock file.
    pub locking: Locking,
    /// Whether anything may be downloaded.
    pub network: Network,
    /// Whether Docker's credential helpers may run.
    pub helpers: CredentialHelpers,
}

/// What becomes of a job's lock file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locking {
    /// It is obeyed, and never written.
    Read,
    /// It is obeyed, and must have every reference.
    Require,
    /// It is obeyed, and gains the references that it lacks.
    Extend,
    /// Every reference is looked up again.
    Update,
}

impl DownloadPolicy {
    /// Writes no lock file, and executes nothing.
    pub const DEFAULT: Self =
        Self { locking: Locking::Read, network: Network::Online, helpers: CredentialHelpers::Never };

    /// A registry client that obeys it.
    pub fn create_client(self) -> Client {
        Client::new(get_download_cache(), self.network, self.helpers)
    }
}

/// Where downloaded plugins are kept. Without one, every run downloads its plugins again.
pub fn get_download_cache() -> Option<PathBuf> {
    millrace_system::get_cache_directory("downloads")
}

/// Parses the remote plugin `name`, which is written at `location`.
pub fn parse_reference(name: &str, location: &SourceLocation) -> Result<Reference> {
    name.parse().map_err(|reason| UsageError(format!("{reason:#}{}", redact_location(name, location))).into())
}

/// A place quotes its line, so a name that may hold a secret is given none.
pub fn redact_location(name: &str, location: &SourceLocation) -> SourceLocation {
    if name.replace("@sha256:", "").contains(['@', '?']) { SourceLocation::command_line() } else { location.clone() }
}

pub fn fetch_plugin(client: &Client, name: &str, reference: &Reference, pin: Option<&Pin>) -> Result<(Pin, Wasm)> {
    let name = redact_url_query(name);
    let (pin, bytes) = client.fetch(reference, pin).with_context(|| format!("cannot get the plugin `{name}`"))?;
    Ok((pin, Wasm { name: name.into(), path: None, bytes: bytes.into() }))
}
