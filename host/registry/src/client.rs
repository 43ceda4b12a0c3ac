//! Pushes plugins, and fetches them through the cache.

use crate::artifact::{Layer, MAX_WASM_BYTES, World};
use crate::credentials::CredentialHelpers;
use crate::digest::Digest;
use crate::http::{self, HttpClient, Request};
use crate::lock::Pin;
use crate::reference::{Artifact, Reference};
use crate::session::Session;
use anyhow::{Context, Result, ensure};
use millrace_system::write_atomically;
use reqwest::Method;
use std::cell::OnceCell;
use std::path::PathBuf;
use url::Url;

/// Whether a [`Client`] may open connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Cache misses are downloaded.
    Online,
    /// No connection is made.
    Offline,
}

/// Pushes and fetches plugins. It connects to a server only for a push or a cache miss.
pub struct Client {
    cache: Option<PathBuf>,
    network: Network,
    helpers: CredentialHelpers,
    http: OnceCell<HttpClient>,
}

impl Client {
    /// `cache` is a directory in which to keep downloads.
    pub fn new(cache: Option<PathBuf>, network: Network, helpers: CredentialHelpers) -> Self {
        Self { cache, network, helpers, http: OnceCell::new() }
    }

    /// Publishes a component under the artifact's tag, and returns the digest of its manifest.
    pub fn push(&self, artifact: &Artifact, wasm: &[u8], world: &World) -> Result<Digest> {
        ensure!(artifact.digest.is_none(), "give a tag to push to, not a digest");
        Session::open(self.get_http_client(true)?, artifact, "pull,push", self.helpers)?.push_artifact(wasm, world)
    }

    /// The bytes that `pin` names or, without one, that the reference means now. They match the pin returned.
    pub fn fetch(&self, reference: &Reference, pin: Option<&Pin>) -> Result<(Pin, Vec<u8>)> {
        match reference {
            Reference::Oci(artifact) => self.pull(artifact, pin),
            Reference::Web(url) => self.download(url, pin),
        }
    }

    fn pull(&self, artifact: &Artifact, pin: Option<&Pin>) -> Result<(Pin, Vec<u8>)> {
        let expected_digest = artifact.digest.as_ref().or(pin.and_then(|pin| pin.manifest.as_ref()));
        let open = || Session::open(self.get_http_client(expected_digest.is_some())?, artifact, "pull", self.helpers);
        let mut session = None;
        let manifest =
            self.get_or_download(expected_digest, || session.insert(open()?).pull_manifest(expected_digest))?;
        let layer = Layer::from_manifest(&manifest)?;
        let actual_pin = Pin { manifest: Some(Digest::of(&manifest)), wasm: layer.digest.clone() };
        ensure!(pin.is_none_or(|pin| *pin == actual_pin), "the lock file's digests are not those of its manifest");
        let wasm = self.get_or_download(Some(&layer.digest), || session.map_or_else(open, Ok)?.pull_layer(&layer))?;
        Ok((actual_pin, wasm))
    }

    fn download(&self, url: &Url, pin: Option<&Pin>) -> Result<(Pin, Vec<u8>)> {
        let expected_digest = pin.map(|pin| &pin.wasm);
        let wasm = self.get_or_download(expected_digest, || {
            let response = self
                .get_http_client(expected_digest.is_some())?
                .send_request(&Request::new(Method::GET, url.clone()), None)?;
            let wasm = response.require_success()?.read_body(MAX_WASM_BYTES)?;
            expected_digest.map(|digest| digest.verify("plugin", &wasm)).transpose()?;
            Ok(wasm)
        })?;
        Ok((Pin { manifest: None, wasm: expected_digest.cloned().unwrap_or_else(|| Digest::of(&wasm)) }, wasm))
    }

    /// A corrupt entry is a cache miss. `download` must verify the bytes that it returns.
    fn get_or_download(&self, digest: Option<&Digest>, download: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Some(directory) = &self.cache else { return download() };
        let read = |digest: &Digest| {
            std::fs::read(directory.join(digest.hex())).ok().filter(|bytes| Digest::of(bytes) == *digest)
        };
        if let Some(bytes) = digest.and_then(read) {
            return Ok(bytes);
        }
        let bytes = download()?;
        write_atomically(&directory.join(Digest::of(&bytes).hex()), &bytes).with_context(|| {
            format!("cannot keep it in {}; free some space, or set MILLRACE_CACHE", directory.display())
        })?;
        Ok(bytes)
    }

    /// Fails when offline. `is_pinned`, which selects the message, says whether the digest is known.
    fn get_http_client(&self, is_pinned: bool) -> Result<&HttpClient> {
        if self.network == Network::Offline {
            ensure!(is_pinned, "it is not locked yet, and `--offline` forbids looking it up");
            anyhow::bail!("it is not in the cache, and `--offline` forbids downloading it");
        }
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        let client = HttpClient::new(http::IDLE_TIMEOUT)?;
        Ok(self.http.get_or_init(|| client))
    }
}
