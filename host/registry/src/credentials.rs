//! The credentials that `docker login` has stored. Errors never include them, or a credential helper's output.

use crate::files::read_text;
use crate::reference::{DOCKER_HUB, normalize_registry};
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

/// Whether the `docker-credential-*` programs that Docker's configuration names may be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CredentialHelpers {
    /// For commands that execute nothing outside the sandbox.
    Never,
    /// When a registry requests authentication.
    Run,
}

/// The stored credentials of one registry.
pub enum Credentials {
    Anonymous,
    /// The value of an `Authorization: Basic` header.
    Basic(String),
    /// An OAuth 2 refresh token, which Docker calls an identity token.
    RefreshToken(String),
    /// A bearer token for the registry itself.
    RegistryToken(String),
    /// The name of the credential helper that has them, which may not be run.
    InHelper(String),
}

impl Credentials {
    pub fn load(registry: &str, helpers: CredentialHelpers) -> Result<Self> {
        let directory = std::env::var_os("DOCKER_CONFIG").filter(|directory| !directory.is_empty()).map(PathBuf::from);
        let Some(directory) = directory.or_else(|| Some(std::env::home_dir()?.join(".docker"))) else {
            return Ok(Self::Anonymous);
        };
        let path = directory.join("config.json");
        let read_config = || match read_text(&path)?.filter(|text| !text.trim().is_empty()) {
            Some(text) => Self::from_config(&serde_json::from_str(&text)?, registry),
            None => Ok(Self::Anonymous),
        };
        match read_config().with_context(|| format!("cannot read Docker's credentials in {}", path.display()))? {
            Self::InHelper(helper) if helpers == CredentialHelpers::Run => {
                let server = if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry };
                let program = format!("docker-credential-{helper}");
                Self::resolve(&json!({ "credsStore": helper }), server).with_context(|| {
                    format!(
                        "the credential helper `{program}` failed (to see why, run `echo {server} | {program} get`)"
                    )
                })
            }
            credentials => Ok(credentials),
        }
    }

    /// Runs no credential helper.
    fn from_config(config: &Value, registry: &str) -> Result<Self> {
        // As in Docker, an empty name in `credHelpers` turns `credsStore` off for that registry.
        if let Some(helper) =
            as_nonempty_str(find_entry(&config["credHelpers"], registry).unwrap_or(&config["credsStore"]))
        {
            ensure!(!helper.contains('/'), "the name of a credential helper cannot be a path");
            return Ok(Self::InHelper(helper.into()));
        }
        let fields = find_entry(&config["auths"], registry).and_then(Value::as_object).into_iter().flatten();
        let mut entry: Map<_, _> = fields
            .filter_map(|(key, value)| {
                Some((key.clone(), as_nonempty_str(value)?.trim_end_matches(['\r', '\n']).into()))
            })
            .collect();
        if let Some(Value::String(token)) = entry.remove("registrytoken") {
            return Ok(Self::RegistryToken(token));
        }
        Self::resolve(&json!({ "auths": { registry: entry } }), registry)
    }

    /// `docker_credential` runs any helper that `config` names, so callers pass only the entry that they selected.
    fn resolve(config: &Value, server: &str) -> Result<Self> {
        use CredentialRetrievalError::{HelperFailure, NoCredentialConfigured};
        Ok(match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), server) {
            Ok(DockerCredential::IdentityToken(secret) | DockerCredential::UsernamePassword(_, secret))
                if secret.is_empty() =>
            {
                Self::Anonymous
            }
            Ok(DockerCredential::IdentityToken(token)) => Self::RefreshToken(token),
            Ok(DockerCredential::UsernamePassword(user, password)) => {
                Self::Basic(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            Err(NoCredentialConfigured) => Self::Anonymous,
            Err(HelperFailure { stdout, .. }) if stdout.starts_with("credentials not found") => Self::Anonymous,
            // Its `Display` includes the helper's output.
            Err(HelperFailure { .. }) => bail!("its exit status is not 0"),
            Err(error) => bail!("{error} for {server}"),
        })
    }
}

pub fn as_nonempty_str(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A key of `table` is a host, or a URL such as `https://index.docker.io/v1/`.
fn find_entry<'a>(table: &'a Value, registry: &str) -> Option<&'a Value> {
    let is_match = |key: &str| {
        let address = key.split_once("://").map_or(key, |(_, rest)| rest);
        normalize_registry(address.split('/').next().unwrap_or_default()) == registry
    };
    table.get(registry).or_else(|| table.as_object()?.iter().find(|(key, _)| is_match(key)).map(|(_, value)| value))
}

#[cfg(test)]
mod tests {
    use super::Credentials::{self, Anonymous, Basic, InHelper, RefreshToken, RegistryToken};

    #[test]
    fn each_registry_gets_only_its_own_credentials() {
        let config = serde_json::json!({
            "auths": {
                "https://index.docker.io/v1/": { "auth": "YTpi", "identitytoken": "" },
                "example.com:5000": { "username": "a", "password": "c", "auth": "" },
                "example.org": { "auth": "YTpi", "identitytoken": "t" },
            },
            "credsStore": "desktop",
            "credHelpers": { "docker.io": "", "example.com": "", "example.com:5000": "", "example.org": "", "a": "b" },
        });
        let actual = ["docker.io", "example.com:5000", "example.com", "example.org", "a", "other"].map(|registry| {
            match Credentials::from_config(&config, registry).unwrap() {
                Anonymous => "none".into(),
                Basic(text) | RefreshToken(text) | RegistryToken(text) | InHelper(text) => text,
            }
        });
        assert_eq!(actual, ["Basic YTpi", "Basic YTpj", "none", "t", "b", "desktop"]);
    }
}
