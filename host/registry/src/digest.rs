//! SHA-256 content digests.

use anyhow::{Error, Result, ensure};
use sha2::{Digest as _, Sha256};
use std::fmt;

/// `sha256:` and 64 lower-case hex digits, so it is safe in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0
    }

    pub(crate) fn verify(&self, what: &str, bytes: &[u8]) -> Result<()> {
        let actual = Self::of(bytes);
        ensure!(actual == *self, "the {what} does not match its digest: expected {self}, got {actual}");
        Ok(())
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let hex = text.strip_prefix("sha256:").unwrap_or_default();
        ensure!(
            hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')),
            "a digest is `sha256:` and 64 lower-case hex digits"
        );
        Ok(Self(hex.into()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}
