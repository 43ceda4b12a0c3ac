//! One bucket's requests: how long they are tried for, and what their errors say.

use super::settings::Settings;
use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{BackoffConfig, ClientOptions, Error, ObjectStore, ObjectStoreExt, RetryConfig};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub struct Client {
    settings: Settings,
    /// For a server that has not answered yet, or has stopped: a wrong address should not take a minute to report.
    fail_fast: AmazonS3,
    retrying: AmazonS3,
    is_responsive: AtomicBool,
}

impl Client {
    pub fn new(bucket: &str) -> Result<Self> {
        let settings = Settings::read()?;
        let endpoint = settings.get_endpoint().unwrap_or("https://");
        ensure!(
            (endpoint.starts_with("https://") || endpoint.starts_with("http://")) && !endpoint.contains('@'),
            "AWS_ENDPOINT_URL must be https://HOST or http://HOST, with no login"
        );
        let builder = |max_retries, retry_seconds, idle_seconds| {
            let options = ClientOptions::new().with_timeout_disabled().with_allow_http(endpoint.starts_with("http:"));
            let options = options.with_read_timeout(Duration::from_secs(idle_seconds));
            let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..BackoffConfig::default() };
            let retry = RetryConfig { backoff, max_retries, retry_timeout: Duration::from_secs(retry_seconds) };
            let known = settings.0.iter().filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)));
            let start = AmazonS3Builder::new().with_client_options(options).with_retry(retry);
            let set = |builder: AmazonS3Builder, (key, value): (AmazonS3ConfigKey, _)| builder.with_config(key, value);
            known.fold(start, set).with_bucket_name(bucket)
        };
        let retrying =
            builder(12, 180, 120).build().map_err(|reason| anyhow!(settings.redact_secrets(reason.to_string())))?;
        let fail_fast = builder(3, 5, 10).with_credentials(retrying.credentials().clone()).build()?;
        Ok(Self { settings, fail_fast, retrying, is_responsive: false.into() })
    }

    /// Makes a request, and returns none if what it names is not there.
    pub async fn find<'a, T, F: Future<Output = Result<T, Error>>>(
        &'a self,
        request: impl FnOnce(&'a AmazonS3) -> F,
    ) -> Result<Option<T>> {
        match self.send(request).await {
            Err(error) if is_absent(&error) => Ok(None),
            result => result.map(Some).map_err(|error| self.describe_error(error)),
        }
    }

    pub async fn send_request<'a, T, F: Future<Output = Result<T, Error>>>(
        &'a self,
        request: impl FnOnce(&'a AmazonS3) -> F,
    ) -> Result<T> {
        self.send(request).await.map_err(|error| self.describe_error(error))
    }

    pub async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        let key = key(path)?;
        self.find(async |s3| s3.get(&key).await?.bytes().await).await
    }

    pub async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let key = key(path)?;
        self.send_request(|s3| s3.put(&key, bytes.into())).await.map(drop)
    }

    pub async fn delete(&self, keys: Vec<Path>) -> Result<()> {
        let keys = stream::iter(keys).map(Ok).boxed();
        self.send_request(|s3| s3.delete_stream(keys).try_for_each(|_| async { Ok(()) })).await
    }

    /// The error must go through `describe_error` before anyone sees it.
    pub async fn send<'a, T, F: Future<Output = Result<T, Error>>>(
        &'a self,
        request: impl FnOnce(&'a AmazonS3) -> F,
    ) -> Result<T, Error> {
        let result = request(if self.is_responsive.load(Relaxed) { &self.retrying } else { &self.fail_fast }).await;
        self.is_responsive.store(!result.as_ref().is_err_and(is_unanswered), Relaxed);
        result
    }

    /// Of a server's error, only the code and the sentence: the rest may quote a session token.
    pub fn describe_error(&self, error: Error) -> anyhow::Error {
        let (unanswered, text) = (is_unanswered(&error), error.to_string());
        let endpoint = self.settings.get_endpoint().unwrap_or("AWS");
        let login = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN";
        let message = match (element(&text, "Code"), &error) {
            (Some("NoSuchBucket"), _) => format!("there is no such bucket at {endpoint}; check its name, or create it"),
            (Some(code), _) => {
                let hint = match code {
                    "InvalidAccessKeyId" | "SignatureDoesNotMatch" => login,
                    _ if code.contains("Token") => login,
                    "AccessDenied" => "check the credentials, and the bucket's policy",
                    "PermanentRedirect" | "AuthorizationHeaderMalformed" => "set AWS_REGION to the bucket's",
                    _ => "see the server's log",
                };
                let sentence = element(&text, "Message").unwrap_or_default().trim_end_matches('.');
                format!("S3 said {code}: {sentence}; {hint}")
            }
            (None, Error::PermissionDenied { .. } | Error::Unauthenticated { .. }) => {
                format!("access is denied; {login}")
            }
            _ if unanswered && text.contains("169.254.169.254") => format!("there are no credentials; {login}"),
            _ if unanswered => {
                let error = anyhow::Error::from(error);
                format!(
                    "cannot reach {endpoint}: {}; check that it is running, and AWS_ENDPOINT_URL",
                    error.root_cause()
                )
            }
            _ => text.lines().next().unwrap_or_default().into(),
        };
        anyhow!(self.settings.redact_secrets(message))
    }
}

/// `Path::from` would escape some characters.
pub fn key(path: &str) -> Result<Path> {
    Path::parse(path).map_err(|_| anyhow!("{path:?} has a control character or an empty name, which is not supported"))
}

/// Whether the bucket lacks the object, upload or part that a request named.
pub fn is_absent(error: &Error) -> bool {
    match element(&error.to_string(), "Code") {
        Some("NoSuchBucket") => false,
        Some("NoSuchUpload" | "InvalidPart") => true,
        _ => matches!(error, Error::NotFound { .. }),
    }
}

fn is_unanswered(error: &Error) -> bool {
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.any(|cause| cause.is::<object_store::client::HttpError>())
}

pub fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once("</")?.0)
}
