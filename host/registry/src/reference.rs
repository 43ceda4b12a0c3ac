//! How a job names a plugin that is somewhere else.

use crate::digest::Digest;
use crate::http;
use anyhow::{Context, Error, Result, bail, ensure};
use std::fmt;
use std::str::FromStr;
use url::Url;

/// The name that Docker Hub's three names are all read as.
pub(crate) const DOCKER_HUB: &str = "docker.io";

/// A plugin in a registry or on a web server. It displays as its key in a lock file, which holds no secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    /// `oci://registry/name:tag`
    Oci(Artifact),
    /// `https://host/path`
    Web(Url),
}

/// A repository in an OCI registry, with a tag or digest.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    /// A host, perhaps with a port.
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub(crate) tag: Option<String>,
    /// Of the manifest. It outranks the tag.
    pub(crate) digest: Option<Digest>,
}

/// Whether a plugin's name is meant as a [`Reference`], rather than a path or a stock name.
pub fn is_remote(name: &str) -> bool {
    name.split_once("://")
        .is_some_and(|(scheme, _)| !scheme.is_empty() && scheme.bytes().all(|letter| letter.is_ascii_alphanumeric()))
}

/// A plugin's name for messages: a signed URL's query is a credential.
pub fn redact_url_query(name: &str) -> &str {
    name.split_once('?').filter(|_| is_remote(name)).map_or(name, |(before, _)| before)
}

impl Reference {
    /// A plain name to save it under, which ends in `.wasm`.
    pub fn file_name(&self) -> String {
        match self {
            Self::Oci(artifact) => artifact.get_file_name(),
            Self::Web(url) => file_name(url.path()),
        }
    }
}

impl Artifact {
    pub(crate) fn get_file_name(&self) -> String {
        file_name(&self.repository)
    }

    pub(crate) fn get_tag(&self) -> &str {
        self.tag.as_deref().unwrap_or("latest")
    }

    /// The same repository, at a manifest that cannot change.
    pub fn at(&self, digest: Digest) -> Reference {
        Reference::Oci(Self { tag: None, digest: Some(digest), ..self.clone() })
    }

    /// Parses what follows `oci://`, by the grammar of the OCI distribution spec.
    fn parse(text: &str) -> Result<Self> {
        const FORM: &str = "expected `oci://registry/name:tag` or `oci://registry/name@sha256:…`";
        let (registry, rest) = text.split_once('/').context(FORM)?;
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let made_of = |text: &str, marks: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
        ensure!(
            made_of(registry, ".-_:[]") && Url::parse(&format!("https://{registry}")).is_ok(),
            "the registry must be a host name, perhaps with a port; {FORM}"
        );
        ensure!(
            repository.len() <= 255 && repository.split('/').all(is_name_part),
            "a repository's name is lower-case letters and digits, with `.`, `_`, `-` or `/` between them"
        );
        ensure!(
            tag.is_none_or(|tag| (1..=128).contains(&tag.len()) && made_of(tag, "._-") && !tag.starts_with(['.', '-'])),
            "a tag is 1 to 128 letters, digits, `_`, `.` and `-`, and starts with neither `.` nor `-`"
        );
        let registry = normalize_registry(registry);
        let library = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        Ok(Self {
            registry,
            repository: format!("{library}{repository}"),
            tag: tag.map(String::from),
            digest: digest.map(|digest| digest.to_owned().try_into()).transpose()?,
        })
    }
}

pub(crate) fn normalize_registry(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.into(),
        other => other.into(),
    }
}

fn is_name_part(part: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let joins = |between: &str| matches!(between, "." | "_" | "__") || between.bytes().all(|mark| mark == b'-');
    part.starts_with(plain) && part.ends_with(plain) && part.split(plain).all(joins)
}

fn file_name(path: &str) -> String {
    let last = path.rsplit('/').next().unwrap_or_default();
    let stem = last.strip_suffix(".wasm").unwrap_or(last).trim_start_matches(['.', '-']);
    format!("{}.wasm", if stem.is_empty() { "plugin" } else { stem })
}

/// No error repeats the text, which may hold a password.
impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        ensure!(
            !rest.split('/').next().unwrap_or_default().contains('@'),
            "a plugin's address cannot hold a user or password; for a registry, use `docker login`"
        );
        match scheme.to_ascii_lowercase().as_str() {
            "oci" => Artifact::parse(rest).map(Self::Oci),
            "https" | "http" => {
                let url = Url::parse(text).context("the plugin's URL is not valid")?;
                ensure!(url.fragment().is_none(), "a plugin's URL cannot have a `#`; the lock file holds its digest");
                http::check_target(&url, &url)?;
                Ok(Self::Web(url))
            }
            _ => bail!("a plugin's address starts with `oci://` or `https://`"),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Oci(artifact) => {
                write!(f, "oci://{}/{}", artifact.registry, artifact.repository)?;
                if artifact.tag.is_some() || artifact.digest.is_none() {
                    write!(f, ":{}", artifact.get_tag())?;
                }
                artifact.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
            }
            // A query may choose the plugin, so it is part of the key, but it may be a secret too.
            Self::Web(url) => {
                f.write_str(redact_url_query(url.as_str()))?;
                url.query().iter().try_for_each(|query| write!(f, "?{}", Digest::of(query.as_bytes())))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: &str = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

    #[test]
    fn keys_in_lock_files_keep_their_form() {
        for (text, key) in [
            ("oci://Example.com:5000/a/b--c__d:V1.0", "oci://example.com:5000/a/b--c__d:V1.0"),
            ("oci://[::1]:5000/words", "oci://[::1]:5000/words:latest"),
            ("oci://index.docker.io/words:1", "oci://docker.io/library/words:1"),
            (&format!("oci://example.com/a@{EMPTY}"), &format!("oci://example.com/a@{EMPTY}")),
            (&format!("oci://example.com/a:1@{EMPTY}"), &format!("oci://example.com/a:1@{EMPTY}")),
            ("HTTPS://Example.com:443/a b.wasm", "https://example.com/a%20b.wasm"),
            ("https://example.com/a.wasm?", &format!("https://example.com/a.wasm?{EMPTY}")),
        ] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), key);
        }
    }

    #[test]
    fn malformed_references_say_what_is_wrong() {
        for (text, expected) in [
            ("oci://words:1", "expected `oci://registry/name:tag`"),
            ("oci:///words", "must be a host name"),
            ("oci://example.com:port/words", "must be a host name"),
            ("oci://example.com/Words", "lower-case"),
            ("oci://example.com/a/../b", "lower-case"),
            ("oci://example.com/a:", "a tag is"),
            ("oci://example.com/a:1/../2", "a tag is"),
            ("oci://example.com/a@sha256:12", "64 lower-case hex"),
            ("oci://me:secret@example.com/a", "cannot hold a user or password"),
            ("https://me:secret@example.com/a", "cannot hold a user or password"),
            ("https:///me:secret@example.com/a", "cannot hold a user or password"),
            ("https://example.com/a.wasm#sha256=12", "cannot have a `#`"),
            ("http://example.com/a.wasm", "plain HTTP"),
            ("s3://bucket/a.wasm", "starts with `oci://` or `https://`"),
        ] {
            let error = format!("{:#}", text.parse::<Reference>().unwrap_err());
            assert!(error.contains(expected) && !error.contains("secret"), "{text}: {error}");
        }
    }
}
