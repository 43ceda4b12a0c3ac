//! libpq's `sslmode`s. Unlike libpq, a server on another machine is verified unless the URL says otherwise.

use crate::settings::Settings;
use anyhow::{Context, Result, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_postgres::config::SslMode;

#[derive(Debug)]
struct Verifier {
    /// None to take any certificate.
    trusted: Option<(Vec<CertificateDer<'static>>, RootCertStore)>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    read.with_context(|| format!("cannot read the certificates in {}", path.display()))
}

fn find_user_file(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".postgresql").join(name)).filter(|path| path.exists())
}

pub fn configure(settings: &Settings) -> Result<(SslMode, ClientConfig)> {
    let roots = settings.get("sslrootcert").map(PathBuf::from).or_else(|| find_user_file("root.crt"));
    let is_lax = settings.is_local() && settings.get("sslrootcert").is_none();
    let sslmode = settings.get("sslmode").unwrap_or(if is_lax { "prefer" } else { "verify-full" });
    // A public authority certifies anyone's own host, so its signature proves nothing without the name.
    ensure!(
        settings.get("sslrootcert") != Some("system") || sslmode == "verify-full",
        "`sslrootcert=system` requires `sslmode=verify-full`, got `{sslmode}`"
    );
    let (mode, verifies, checks_name) = match sslmode {
        "disable" => (SslMode::Disable, false, false),
        "allow" | "prefer" => (SslMode::Prefer, false, false),
        "require" => (SslMode::Require, roots.is_some(), false),
        "verify-ca" if roots.is_none() => bail!("`sslmode=verify-ca` needs `sslrootcert`"),
        "verify-ca" => (SslMode::Require, true, false),
        "verify-full" => (SslMode::Require, true, true),
        _ => bail!("`sslmode` must be disable, prefer, require, verify-ca or verify-full"),
    };
    if let Some(path) = find_user_file("root.crl").filter(|_| verifies && !settings.is_socket()) {
        bail!("certificate revocation lists are not supported, and libpq would apply {}", path.display());
    }
    let trusted = match roots.filter(|path| path != "system") {
        _ if !verifies => None,
        Some(path) => Some(read_certificates(&path)?),
        None => Some(rustls_native_certs::load_native_certs().certs),
    };
    let trusted = trusted.map(|certificates| {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.clone());
        (certificates, store)
    });
    #[expect(deprecated, reason = "the other provider, aws-lc, adds a tenth to the build time")]
    let provider = ring::default_provider();
    let verifier = Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match settings.get("sslcert") {
        None => builder.with_no_client_auth(),
        Some(path) => {
            let key = settings.get("sslkey").unwrap_or(path);
            let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read the key in {key}"))?;
            builder.with_client_auth_cert(read_certificates(path.as_ref())?, key)?
        }
    };
    Ok((if settings.is_socket() { SslMode::Disable } else { mode }, config))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some((certificates, store)) = &self.trusted {
            let parsed = ParsedCertificate::try_from(own)?;
            // PostgreSQL's manual makes a self-signed certificate that is marked as a CA, which may not end a chain.
            if !certificates.contains(own) {
                verify_server_cert_signed_by_trust_anchor(&parsed, store, others, now, self.algorithms.all)?;
            }
            self.checks_name.then(|| verify_server_name(&parsed, name)).transpose()?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
