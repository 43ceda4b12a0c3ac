//! A blocking HTTP client that validates every redirect and limits every response body.
//!
//! `oci_client::Client` cannot be the transport. It accepts neither a redirect policy nor a `reqwest::Client`, reads
//! manifests and error bodies without a size limit, and sends the password to any token service that a registry names.

use crate::files::check_size;
use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Certificate, Method, StatusCode, redirect};
use std::time::Duration;
use tokio::runtime::Runtime;
use url::{Host, Url};

/// Maximum wait for a connection, for response headers, or for the next bytes of a response body.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// Maximum duration of one request, body included.
const REQUEST_TIMEOUT: Duration = Duration::from_mins(30);
/// The rate at which the largest plugin transfers within `REQUEST_TIMEOUT`.
const MIN_BYTES_PER_SECOND: u64 = 150_000;
const MAX_REDIRECTS: usize = 10;

pub struct HttpClient {
    /// Uses the proxy variables of the environment.
    remote_client: reqwest::Client,
    /// Uses no proxy, through which plain HTTP would leave this machine.
    loopback_client: reqwest::Client,
    idle_timeout: Duration,
    runtime: Runtime,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub accept: &'a str,
    /// The media type and the content.
    pub body: Option<(&'a str, &'a [u8])>,
}

/// A response whose body has not been read.
pub struct Response<'a> {
    /// The URL of the last request, after any redirects.
    pub url: Url,
    inner: reqwest::Response,
    client: &'a HttpClient,
}

impl Request<'_> {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, accept: "*/*", body: None }
    }
}

impl HttpClient {
    pub fn new(idle_timeout: Duration) -> Result<Self> {
        // Fails only if a provider is installed already.
        #[expect(deprecated, reason = "the other provider, aws-lc, adds a tenth to the build time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut root_store = rustls::RootCertStore::empty();
        let mut roots = rustls_native_certs::load_native_certs().certs;
        // reqwest rejects the whole list if one certificate is malformed.
        roots.retain(|root| root_store.add(root.clone()).is_ok());
        let create_builder = || {
            reqwest::Client::builder()
                .tls_certs_only(roots.iter().filter_map(|root| Certificate::from_der(root).ok()))
                .user_agent(concat!("millrace/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .connect_timeout(idle_timeout)
                .timeout(REQUEST_TIMEOUT)
                // The runtime is idle between requests, so it would not notice that a server closed a pooled connection.
                .pool_max_idle_per_host(0)
        };
        Ok(Self {
            remote_client: create_builder().build()?,
            loopback_client: create_builder().no_proxy().build()?,
            idle_timeout,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// Follows redirects that pass [`check_target`]. `authorization` is sent only to the origin of `request.url`.
    pub fn send_request(&self, request: &Request, authorization: Option<&str>) -> Result<Response<'_>> {
        let mut url = request.url.clone();
        check_target(&url, &url)?;
        for _ in 0..=MAX_REDIRECTS {
            let is_same_origin = url.origin() == request.url.origin();
            let response = self.send_once(request, url, authorization.filter(|_| is_same_origin))?;
            if !matches!(response.get_status().as_u16(), 301..=303 | 307 | 308) {
                return Ok(response);
            }
            url = response.get_location()?;
            // The body of a POST may be a refresh token.
            ensure!(
                request.method != Method::POST || url.origin() == request.url.origin(),
                "{} redirects a POST to {}, which is another server",
                format_origin(&request.url),
                format_origin(&url)
            );
        }
        bail!("{} redirects more than {MAX_REDIRECTS} times", format_origin(&request.url))
    }

    fn send_once(&self, request: &Request, url: Url, authorization: Option<&str>) -> Result<Response<'_>> {
        let client = if is_loopback(&url) { &self.loopback_client } else { &self.remote_client };
        let mut builder = client.request(request.method.clone(), url.clone()).header(ACCEPT, request.accept);
        let mut timeout = self.idle_timeout;
        if let Some(authorization) = authorization {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        if let Some((media_type, body)) = request.body {
            builder = builder.header(CONTENT_TYPE, media_type).header(CONTENT_LENGTH, body.len()).body(body.to_vec());
            timeout += Duration::from_secs(body.len() as u64 / MIN_BYTES_PER_SECOND);
        }
        let inner = self.block_on(timeout, async { builder.send().await });
        let inner = inner.with_context(|| format!("cannot reach {}", format_origin(&url)))?;
        Ok(Response { url, inner, client: self })
    }

    fn block_on<T>(&self, timeout: Duration, future: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        let result = self.runtime.block_on(async { tokio::time::timeout(timeout, future).await });
        result.map_err(|_| anyhow!("no response within {timeout:?}"))?.map_err(describe_error)
    }
}

impl Response<'_> {
    pub fn get_status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn get_headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.inner.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    /// The `Location` header, if it passes [`check_target`].
    pub fn get_location(&self) -> Result<Url> {
        let location = self.get_headers("location").next().and_then(|location| self.url.join(location).ok());
        let location = location.with_context(|| format!("{}, without a valid location", self.format_status()))?;
        check_target(&self.url, &location)
            .with_context(|| format!("{} returned a forbidden location", format_origin(&self.url)))?;
        Ok(location)
    }

    /// The origin and status code. Messages never include the body, which may echo credentials.
    pub fn format_status(&self) -> String {
        format!("{} answered {}", format_origin(&self.url), self.get_status())
    }

    pub fn require_success(self) -> Result<Self> {
        ensure!(self.get_status().is_success(), "{}", self.format_status());
        Ok(self)
    }

    /// Fails as soon as the declared or received length exceeds `max_bytes`.
    pub fn read_body(mut self, max_bytes: u64) -> Result<Vec<u8>> {
        let mut read_chunks = || {
            check_size(self.inner.content_length().unwrap_or(0), max_bytes)?;
            let mut body = Vec::new();
            while let Some(chunk) = self.client.block_on(self.client.idle_timeout, self.inner.chunk())? {
                check_size((body.len() + chunk.len()) as u64, max_bytes)?;
                body.extend_from_slice(&chunk);
            }
            anyhow::Ok(body)
        };
        read_chunks().with_context(|| format!("cannot read the response from {}", format_origin(&self.url)))
    }
}

/// Keeps only the root cause, since the outer messages include the URL, whose query may be a signature.
fn describe_error(error: reqwest::Error) -> anyhow::Error {
    let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
    if cause.contains("UnknownIssuer") {
        return anyhow!(
            "its certificate is from an unknown authority; add that to the system's, or name it in SSL_CERT_FILE"
        );
    }
    anyhow!(cause)
}

/// The only part of a server-supplied URL that messages show, since the rest may be signed.
fn format_origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Fails unless the server at `source` may refer the client to `target`. For a user's URL, pass it as both.
pub fn check_target(source: &Url, target: &Url) -> Result<()> {
    ensure!(target.username().is_empty() && target.password().is_none(), "a URL cannot hold a user or password");
    let origin = format_origin(target);
    match target.scheme() {
        "https" => {}
        "http" => {
            ensure!(is_loopback(target), "plain HTTP is for loopback only, and {origin} is not; use HTTPS");
            ensure!(source.scheme() == "http", "HTTPS cannot lead to plain HTTP at {origin}");
        }
        _ => bail!("only HTTPS addresses are followed"),
    }
    ensure!(is_loopback(source) || !is_loopback(target), "another machine cannot point to {origin} on this one");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_allowed(source: &str, target: &str) -> bool {
        check_target(&source.parse().unwrap(), &target.parse().unwrap()).is_ok()
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        for to in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1", "https://example.com"] {
            assert!(is_allowed("http://localhost", to), "{to}");
        }
        for to in [
            "http://example.com",
            "http://localhost.example.com",
            "http://127.0.0.1.example.com",
            "http://localhost@example.com",
            "http://192.0.2.1",
            "file:///plugin.wasm",
        ] {
            assert!(!is_allowed("http://localhost", to), "{to}");
        }
    }

    #[test]
    fn a_server_cannot_lead_to_plain_http_or_onto_this_machine() {
        assert!(is_allowed("https://example.com", "https://example.org"));
        assert!(!is_allowed("https://example.com", "http://example.com"));
        assert!(!is_allowed("https://example.com", "https://localhost"));
        assert!(!is_allowed("https://localhost", "http://localhost"));
    }

    #[test]
    fn an_unresponsive_server_times_out() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.local_addr().unwrap());
        let client = HttpClient::new(Duration::from_millis(50)).unwrap();
        let error = client.send_request(&Request::new(Method::GET, url.parse().unwrap()), None).err().unwrap();
        assert_eq!(format!("{error:#}"), format!("cannot reach {url}: no response within 50ms"));
    }
}
