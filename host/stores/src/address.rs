//! URLs as Hadoop's `Path` reads them: no percent escapes, query or fragment.

use anyhow::{Context, Result, bail, ensure};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A parsed URL.
pub struct Address {
    scheme: String,
    pub authority: String,
    /// With no `/` at either end, and empty for the root.
    pub path: String,
}

/// Whether a path starts with a scheme and `://`, whether or not that is a store's.
pub fn is_url(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    let scheme = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-:".contains(byte)).count();
    scheme > 2 && bytes[scheme - 1..].starts_with(b"://")
}

/// A store's URL as its root, which ends in `/`, and the path from there with no empty name, `.` or `..`.
pub fn normalize_url(url: &str) -> Result<(String, String)> {
    let Address { scheme, authority, path } = Address::parse(url)?;
    Ok((format!("{scheme}://{authority}/"), path))
}

/// A name inside a directory, which may be the root.
pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() || name.is_empty() { format!("{directory}{name}") } else { format!("{directory}/{name}") }
}

/// A path's directory and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

impl Address {
    /// None for a local path.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        is_url(path).then(|| Self::required(path)).transpose()
    }

    pub fn required(url: &Path) -> Result<Self> {
        Self::parse(url.to_str().context("a name on HDFS or S3 must be UTF-8")?)
    }

    fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").context("this is not a URL")?;
        let scheme = scheme.to_ascii_lowercase();
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, is_s3) = match scheme.as_str() {
            "hdfs" => ("set HADOOP_USER_NAME", false),
            "s3" | "s3a" => ("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", true),
            _ => bail!("there is no store for `{scheme}://`; use hdfs://, s3://, s3a:// or a local path"),
        };
        // A secret key may have a `/`, which would end the authority before its `@`.
        let has_login = authority.contains('@') || is_s3 && authority.contains(':');
        ensure!(!has_login, "a URL cannot hold a login; {login}");
        let is_bucket = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        ensure!(
            !is_s3 || authority.starts_with(char::is_alphanumeric) && authority.chars().all(is_bucket),
            "this has no bucket's name after `{scheme}://`"
        );
        let mut names = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." { _ = names.pop() } else { names.push(name) }
        }
        Ok(Self { scheme, authority: authority.into(), path: names.join("/") })
    }

    pub fn is_s3(&self) -> bool {
        self.scheme != "hdfs"
    }

    /// The URL of another path on the same server.
    pub fn url(&self, path: &str) -> PathBuf {
        format!("{}://{}/{path}", self.scheme, self.authority).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_a_root_and_plain_names() {
        let normal =
            |url| normalize_url(url).map(|(root, path)| format!("{root} {path}")).map_err(|reason| reason.to_string());
        assert_eq!(normal("S3A://b//x/./a%20b/../c?#/").unwrap(), "s3a://b/ x/c?#");
        assert_eq!(normal("hdfs:///a").unwrap(), "hdfs:/// a");
        assert!(normal("s3://key:sec/ret@b/a").unwrap_err().starts_with("a URL cannot hold a login"));
        assert!(normal("s3:///a").unwrap_err().contains("no bucket"));
        assert!(normal("gs://b/a").unwrap_err().contains("no store for `gs://`"));
        assert!(
            is_url("gs://b".as_ref())
                && is_url("jdbc:x://b".as_ref())
                && !is_url("./s3://b".as_ref())
                && !is_url("a:b".as_ref())
        );
    }
}
