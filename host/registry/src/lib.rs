//! Shares plugins through OCI registries and web servers.
//!
//! - [`Reference`]: the address of a remote plugin, whose content may change.
//! - [`Pin`]: the [`Digest`]s that a reference resolved to. A [`LockFile`] file stores the pins of one job.
//! - [`Client`]: pushes plugins, and fetches them through a content-addressed cache.
//!
//! Of the workspace it may import only `millrace-system`. It never parses a plugin.
//!
//! ```
//! use millrace_registry::{Client, CredentialHelpers, Network, Reference};
//!
//! let reference: Reference = "oci://localhost:5000/team/words:1.2".parse()?;
//! let client = Client::new(None, Network::Offline, CredentialHelpers::Never);
//! let error = client.fetch(&reference, None).unwrap_err();
//! assert_eq!(error.to_string(), "it is not locked yet, and `--offline` forbids looking it up");
//! # anyhow::Ok(())
//! ```

mod artifact;
mod client;
mod credentials;
mod digest;
mod files;
mod http;
mod lock;
mod reference;
mod session;

pub use artifact::{MAX_WASM_BYTES, World};
pub use client::{Client, Network};
pub use credentials::CredentialHelpers;
pub use digest::Digest;
pub use lock::{LockFile, Pin};
pub use reference::{Artifact, Reference, is_remote, redact_url_query};
