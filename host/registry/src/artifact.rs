//! The CNCF's Wasm OCI artifact layout: a manifest, a config, and the component as the only layer.

use crate::digest::Digest;
use crate::files::check_size;
use crate::http::Request;
use crate::session::Session;
use anyhow::{Context, Result, anyhow, bail, ensure};
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
    OciDescriptor, OciImageManifest, OciManifest,
};
use reqwest::{Method, StatusCode};
use serde_json::json;

/// The size limit of a plugin. Components that embed a Python interpreter are under 50 MB.
pub const MAX_WASM_BYTES: u64 = 256 << 20;
/// The size that the distribution spec expects registries to accept.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const CONFIG_MEDIA_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_MEDIA_TYPE: &str = "application/wasm";
const BLOB_MEDIA_TYPE: &str = "application/octet-stream";
/// Accepting images and indexes too lets the error say what a tag is, where a registry would respond with 404.
const MANIFEST_MEDIA_TYPES: [&str; 4] =
    [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];

/// A component's interfaces, which its config lists.
pub struct World {
    /// Full names of the imported interfaces, with versions.
    pub imports: Vec<String>,
    /// Full names of the exported interfaces, with versions.
    pub exports: Vec<String>,
}

/// The component that a manifest describes.
pub struct Layer {
    pub digest: Digest,
    pub size: u64,
}

impl Layer {
    pub fn from_manifest(manifest: &[u8]) -> Result<Self> {
        // The parser's message may quote the server's text.
        let manifest = serde_json::from_slice(manifest).map_err(|_| anyhow!("its manifest is not an OCI manifest"))?;
        let OciManifest::Image(manifest) = manifest else {
            bail!("it is an index of images, not a WebAssembly artifact");
        };
        // Other tools have their own media types, and a plain `oras push` labels every file a tar archive.
        let is_wasm = |layer: &OciDescriptor| {
            let title =
                layer.annotations.as_ref().and_then(|annotations| annotations.get(ORG_OPENCONTAINERS_IMAGE_TITLE));
            title.into_iter().chain([&layer.media_type]).any(|name| name.ends_with("wasm"))
        };
        let layer = match &manifest.layers[..] {
            [layer] if is_wasm(layer) => layer,
            _ => bail!("it is not a WebAssembly artifact, which has one layer, of type `{LAYER_MEDIA_TYPE}`"),
        };
        let size = u64::try_from(layer.size).context("its manifest has a negative `size`")?;
        check_size(size, MAX_WASM_BYTES)?;
        Ok(Self { digest: layer.digest.clone().try_into().context("its manifest is not valid")?, size })
    }
}

impl Session<'_> {
    /// Fetches the manifest with `digest`, or else the one with the artifact's tag.
    pub fn pull_manifest(&mut self, digest: Option<&Digest>) -> Result<Vec<u8>> {
        let name = digest.map_or(self.artifact.get_tag().into(), Digest::to_string);
        let accept = &MANIFEST_MEDIA_TYPES.join(", ");
        let request = Request { accept, ..self.create_request(Method::GET, &format!("manifests/{name}"))? };
        let response = self.send_request(&request)?;
        ensure!(
            response.get_status() != StatusCode::NOT_FOUND,
            "the registry has no `{name}` in `{}`",
            self.artifact.repository
        );
        let header_digest =
            response.get_headers("docker-content-digest").find_map(|text| Digest::try_from(text.to_owned()).ok());
        let manifest = response.require_success()?.read_body(MAX_MANIFEST_BYTES)?;
        digest.or(header_digest.as_ref()).map(|digest| digest.verify("manifest", &manifest)).transpose()?;
        Ok(manifest)
    }

    pub fn pull_layer(&mut self, layer: &Layer) -> Result<Vec<u8>> {
        let request = self.create_request(Method::GET, &format!("blobs/{}", layer.digest))?;
        let wasm = self.send_request(&request)?.require_success()?.read_body(layer.size)?;
        layer.digest.verify("plugin", &wasm)?;
        Ok(wasm)
    }

    /// Returns the manifest's digest. The tag moves last, so a failed push changes nothing.
    pub fn push_artifact(&mut self, wasm: &[u8], world: &World) -> Result<Digest> {
        let mut layer = self.push_blob(LAYER_MEDIA_TYPE, wasm)?;
        // `oras pull` saves a layer under its title, and skips a layer without one.
        layer.annotations = Some([(ORG_OPENCONTAINERS_IMAGE_TITLE.into(), self.artifact.get_file_name())].into());
        let config = json!({
            // The `oci-wasm` crate requires a time. A fixed one gives the same plugin the same digest.
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.digest],
            "component": { "exports": world.exports, "imports": world.imports },
        });
        let manifest = serde_json::to_vec(&OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            config: self.push_blob(CONFIG_MEDIA_TYPE, config.to_string().as_bytes())?,
            layers: vec![layer],
            ..Default::default()
        })?;
        let request = self.create_request(Method::PUT, &format!("manifests/{}", self.artifact.get_tag()))?;
        let response = self.send_request(&Request { body: Some((OCI_IMAGE_MEDIA_TYPE, &manifest)), ..request })?;
        response.require_success().context("the manifest was refused")?;
        Ok(Digest::of(&manifest))
    }

    /// Uploads `bytes` unless the registry has them.
    fn push_blob(&mut self, media_type: &str, bytes: &[u8]) -> Result<OciDescriptor> {
        let digest = Digest::of(bytes).to_string();
        let head = self.create_request(Method::HEAD, &format!("blobs/{digest}"))?;
        if !self.send_request(&head)?.get_status().is_success() {
            let post =
                Request { body: Some((BLOB_MEDIA_TYPE, &[])), ..self.create_request(Method::POST, "blobs/uploads/")? };
            let mut url = self.send_request(&post)?.require_success()?.get_location()?;
            url.query_pairs_mut().append_pair("digest", &digest);
            let put = Request { body: Some((BLOB_MEDIA_TYPE, bytes)), ..Request::new(Method::PUT, url) };
            self.send_request(&put)?.require_success()?;
        }
        Ok(OciDescriptor { media_type: media_type.into(), digest, size: bytes.len().try_into()?, ..Default::default() })
    }
}
