//! Requests to one repository, authenticated when the registry returns a challenge.

use crate::credentials::{CredentialHelpers, Credentials, as_nonempty_str};
use crate::http::{self, HttpClient, Request, Response};
use crate::reference::{Artifact, DOCKER_HUB};
use anyhow::{Context, Result, anyhow};
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

/// More pairs of a registry and the host of its token service, as `registry=host,registry=host`.
const TOKEN_HOSTS_VARIABLE: &str = "MILLRACE_TOKEN_HOSTS";
const TOKEN_HOSTS: &str = "docker.io=auth.docker.io,registry.gitlab.com=gitlab.com";
const MAX_TOKEN_BYTES: u64 = 1 << 20;

pub struct Session<'a> {
    http: &'a HttpClient,
    pub artifact: &'a Artifact,
    /// Ends in `/v2/REPOSITORY/`.
    base_url: Url,
    /// `pull` or `pull,push`.
    actions: &'static str,
    helpers: CredentialHelpers,
    credentials: Option<Credentials>,
    authorization: Option<String>,
    /// The host of a token service that was not sent the credentials.
    untrusted_token_host: Option<String>,
}

/// An authentication scheme that a registry offers.
#[derive(Debug, PartialEq)]
enum Challenge {
    /// Send the password with each request.
    Basic,
    /// Get a token from the URL `realm`, and send that.
    Bearer { realm: String, service: Option<String> },
}

/// Selects Bearer, or else Basic, from the values of `WWW-Authenticate` headers.
fn select_challenge<'a>(headers: impl Iterator<Item = &'a str>) -> Option<Challenge> {
    let challenges: Vec<_> = headers.flat_map(|header| ChallengeParser::new(header).map_while(Result::ok)).collect();
    let find_scheme = |scheme: &str| challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
    let get_parameter = |challenge: &ChallengeRef, name: &str| {
        challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
    };
    let bearer = find_scheme("bearer").and_then(|bearer| {
        Some(Challenge::Bearer { realm: get_parameter(bearer, "realm")?, service: get_parameter(bearer, "service") })
    });
    bearer.or_else(|| find_scheme("basic").map(|_| Challenge::Basic))
}

impl<'a> Session<'a> {
    pub fn open(
        http: &'a HttpClient,
        artifact: &'a Artifact,
        actions: &'static str,
        helpers: CredentialHelpers,
    ) -> Result<Self> {
        let host = if artifact.registry == DOCKER_HUB { "registry-1.docker.io" } else { &artifact.registry };
        let http_url = Url::parse(&format!("http://{host}/v2/"))?;
        // A server that requires TLS responds to plain HTTP with 400 or a redirect, or closes the connection.
        let use_http = http::is_loopback(&http_url)
            && http.send_request(&Request::new(Method::GET, http_url), None).is_ok_and(|response| {
                response.get_status() != StatusCode::BAD_REQUEST && response.url.scheme() == "http"
            });
        let scheme = if use_http { "http" } else { "https" };
        let base_url = Url::parse(&format!("{scheme}://{host}/v2/{}/", artifact.repository))?;
        Ok(Self {
            http,
            artifact,
            base_url,
            actions,
            helpers,
            credentials: None,
            authorization: None,
            untrusted_token_host: None,
        })
    }

    /// `path` is relative to the repository.
    pub fn create_request<'b>(&self, method: Method, path: &str) -> Result<Request<'b>> {
        Ok(Request::new(method, self.base_url.join(path)?))
    }

    /// Fails if the registry responds with 401 or 403. The caller checks any other status.
    pub fn send_request(&mut self, request: &Request) -> Result<Response<'a>> {
        let registry_origin = self.base_url.origin();
        if request.url.origin() != registry_origin {
            return self.http.send_request(request, None);
        }
        let mut response = self.http.send_request(request, self.authorization.as_deref())?;
        // The challenge of a redirect's target is ignored, so that it cannot choose where the credentials go.
        if response.get_status() == StatusCode::UNAUTHORIZED && response.url.origin() == registry_origin {
            let challenge = select_challenge(response.get_headers("www-authenticate"))
                .with_context(|| format!("{}, and offers no Basic or Bearer login", response.format_status()))?;
            self.authenticate(challenge)?;
            response = self.http.send_request(request, self.authorization.as_deref())?;
        }
        if response.url.origin() == registry_origin { self.require_authorized(response) } else { Ok(response) }
    }

    fn authenticate(&mut self, challenge: Challenge) -> Result<()> {
        if self.credentials.is_none() {
            self.credentials = Some(Credentials::load(&self.artifact.registry, self.helpers)?);
        }
        self.authorization = match (challenge, &self.credentials) {
            (_, Some(Credentials::RegistryToken(token))) => Some(format!("Bearer {token}")),
            (Challenge::Bearer { realm, service }, _) => Some(format!("Bearer {}", self.fetch_token(&realm, service)?)),
            (Challenge::Basic, Some(Credentials::Basic(header))) => Some(header.clone()),
            (Challenge::Basic, _) => None,
        };
        Ok(())
    }

    fn fetch_token(&mut self, realm: &str, service: Option<String>) -> Result<String> {
        let mut url = Url::parse(realm).context("the registry's token service has no valid URL")?;
        http::check_target(&self.base_url, &url).context("the registry's token service is refused")?;
        let host = url.host_str().unwrap_or_default();
        let pairs = format!("{TOKEN_HOSTS},{}", std::env::var(TOKEN_HOSTS_VARIABLE).unwrap_or_default());
        let is_trusted = url.host() == self.base_url.host()
            || pairs.split(',').any(|pair| pair.trim().split_once('=') == Some((&self.artifact.registry, host)));
        self.untrusted_token_host = (!is_trusted).then(|| host.into());

        let mut fields = vec![("scope", format!("repository:{}:{}", self.artifact.repository, self.actions))];
        fields.extend(service.map(|service| ("service", service)));
        let response = match self.credentials.as_ref().filter(|_| is_trusted) {
            Some(Credentials::RefreshToken(token)) => {
                let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "millrace")];
                let form = url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(fields)
                    .extend_pairs(grant)
                    .finish();
                let body = Some(("application/x-www-form-urlencoded", form.as_bytes()));
                self.http.send_request(&Request { body, ..Request::new(Method::POST, url) }, None)?
            }
            credentials => {
                url.query_pairs_mut().extend_pairs(fields);
                let header =
                    if let Some(Credentials::Basic(header)) = credentials { Some(header.as_str()) } else { None };
                self.http.send_request(&Request::new(Method::GET, url), header)?
            }
        };
        let body = self.require_authorized(response)?.require_success()?.read_body(MAX_TOKEN_BYTES)?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token = as_nonempty_str(&body["token"]).or(as_nonempty_str(&body["access_token"]));
        Ok(token.context("the registry's token service gave no token")?.into())
    }

    fn require_authorized(&self, response: Response<'a>) -> Result<Response<'a>> {
        if !matches!(response.get_status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Ok(response);
        }
        let registry = &self.artifact.registry;
        let hint = match (&self.credentials, &self.untrusted_token_host) {
            (None | Some(Credentials::Anonymous), _) => format!("check the name, or run `docker login {registry}`"),
            (Some(Credentials::InHelper(helper)), _) => format!(
                "its login is kept by `docker-credential-{helper}`, which only `host push`, `pull` and `update` run; \
                 use `host pull` on the job file first"
            ),
            (_, Some(host)) => format!(
                "your login was not sent to its token service, which is on another host; \
                 to allow that, set {TOKEN_HOSTS_VARIABLE}={registry}={host}"
            ),
            _ => format!("the stored login was refused; check the name, or run `docker login {registry}` again"),
        };
        Err(anyhow!("{}; {hint}", response.format_status()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bearer_is_preferred_to_basic() {
        let select = |header| select_challenge([header].into_iter());
        let bearer = Some(Challenge::Bearer { realm: "https://a/t?x=1,2".into(), service: Some("s\"".into()) });
        assert_eq!(select(r#"Bearer realm="https://a/t?x=1,2",scope="r:a:pull,push",service="s\"""#), bearer);
        assert_eq!(select(r#"Basic realm="x", bearer Service = "s\"" , REALM="https://a/t?x=1,2""#), bearer);
        assert_eq!(select("Negotiate, Basic"), Some(Challenge::Basic));
        assert_eq!(select(r#"Digest realm="Basic""#), None);
    }
}
