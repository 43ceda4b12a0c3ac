//! The endpoint, region and credentials of S3: the `AWS_*` variables, over the profile in `~/.aws`.

use super::profile::{Section, load_profile};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;

const ACCESS_KEY: &str = "AWS_ACCESS_KEY_ID";
const STATIC_CREDENTIALS: [&str; 3] = [ACCESS_KEY, "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const WEB_IDENTITY: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const CONTAINER_RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const CONTAINER_FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// Each of these selects a source of credentials, in order of precedence.
const CREDENTIAL_SOURCES: [&str; 5] =
    [ACCESS_KEY, WEB_IDENTITY, CONTAINER_RELATIVE_URI, CONTAINER_FULL_URI, "AWS_METADATA_ENDPOINT"];
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];

/// Values by variable name, with the profile's resolved into them.
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    pub fn read() -> Result<Self> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let variables = variables.map(|(name, value)| (name, value.trim().to_owned()));
        let mut settings =
            Self(variables.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect());
        let legacy_name = settings.0.remove("AWS_DEFAULT_PROFILE");
        let explicit_name = settings.0.remove("AWS_PROFILE").or(legacy_name);
        let name = explicit_name.as_deref().unwrap_or("default");
        let profile = match load_profile(name)? {
            Some(profile) => profile,
            None if name == "default" => Section::new(),
            None => bail!("the AWS profile `{name}` does not exist; check AWS_PROFILE and AWS_CONFIG_FILE"),
        };
        settings.resolve_endpoint(&profile)?;
        if !settings.is_true("AWS_SKIP_SIGNATURE") {
            settings.resolve_credentials(&profile, name, explicit_name.is_some())?;
        }
        Ok(settings)
    }

    fn resolve_endpoint(&mut self, profile: &Section) -> Result<()> {
        for key in ["region", "ignore_configured_endpoint_urls", "use_fips_endpoint"] {
            if let Some(value) =
                profile.get(key).filter(|_| key != "region" || !self.0.contains_key("AWS_DEFAULT_REGION"))
            {
                self.0.entry(format!("AWS_{}", key.to_ascii_uppercase())).or_insert_with(|| value.clone());
            }
        }
        let configured =
            ["services.s3.endpoint_url", "s3.endpoint_url", "endpoint_url"].iter().find_map(|key| profile.get(*key));
        if self.is_true("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") {
            self.0.retain(|name, _| !name.starts_with("AWS_ENDPOINT_URL"));
        } else if let Some(endpoint) = configured.filter(|_| self.get_endpoint().is_none()) {
            self.0.insert("AWS_ENDPOINT_URL".into(), endpoint.clone());
        }
        ensure!(
            !self.is_true("AWS_USE_FIPS_ENDPOINT") || self.get_endpoint().is_some(),
            "AWS_USE_FIPS_ENDPOINT is not supported; set AWS_ENDPOINT_URL_S3 to https://s3-fips.REGION.amazonaws.com"
        );
        Ok(())
    }

    /// A profile outranks the role of a container or instance. An explicit one also outranks a web identity.
    fn resolve_credentials(&mut self, profile: &Section, name: &str, is_explicit: bool) -> Result<()> {
        let is_outranked = self.0.contains_key(ACCESS_KEY) || !is_explicit && self.0.contains_key(WEB_IDENTITY);
        if !is_outranked {
            let is_indirect = |key: &&String| {
                ["role_arn", "sso_", "credential_", "login_session"].iter().any(|prefix| key.starts_with(prefix))
            };
            if let Some(key) = profile.keys().find(is_indirect) {
                bail!(
                    "the AWS profile `{name}` has `{key}`, which is not supported; \
                     run `eval \"$(aws configure export-credentials --format env)\"` first"
                );
            }
            if profile.contains_key("aws_access_key_id") {
                for variable in STATIC_CREDENTIALS {
                    self.0.remove(variable);
                    self.0.extend(
                        profile.get(&variable.to_ascii_lowercase()).map(|value| (variable.into(), value.clone())),
                    );
                }
            }
        }
        // With an incomplete source, or none, the library would take the instance's role from the metadata service.
        let required = match CREDENTIAL_SOURCES.into_iter().find(|variable| self.0.contains_key(*variable)) {
            Some(WEB_IDENTITY) => (WEB_IDENTITY, "AWS_ROLE_ARN"),
            Some(CONTAINER_FULL_URI) => (CONTAINER_FULL_URI, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
            Some(_) => return Ok(()),
            None => {
                let is_aws = self.get_endpoint().is_none_or(|endpoint| endpoint.contains(".amazonaws.com"));
                ensure!(
                    is_aws && !self.is_true("AWS_EC2_METADATA_DISABLED"),
                    "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket"
                );
                return Ok(());
            }
        };
        ensure!(self.0.contains_key(required.1), "{} is set, so {} must be set too", required.0, required.1);
        Ok(())
    }

    fn is_true(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn get_endpoint(&self) -> Option<&str> {
        ENDPOINTS.iter().find_map(|name| Some(self.0.get(*name)?.as_str()))
    }

    /// Removes the credentials from `text`, since a server's message may quote the request.
    pub fn redact_secrets(&self, text: String) -> String {
        let secrets =
            STATIC_CREDENTIALS.iter().chain(&["AWS_SSE_CUSTOMER_KEY_BASE64"]).filter_map(|name| self.0.get(*name));
        secrets.filter(|secret| secret.len() >= 8).fold(text, |text, secret| text.replace(secret, "***"))
    }
}
