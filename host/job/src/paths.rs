//! What a path in a job means: a place on this machine, a store's URL, or standard input or output.

use crate::location::Spanned;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// As a path: standard input, or standard output.
pub const STANDARD: &str = "-";

/// A URL's root and the path from there, or else no root and a local path.
pub fn split_root(path: &Spanned<String>) -> Result<(Option<String>, String)> {
    let local = path.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file")).and_then(|(_, rest)| {
        let rest = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
        rest.starts_with('/').then_some(rest)
    });
    if local.is_none() && !millrace_stores::is_url(path.as_ref()) && resembles_url(path) {
        // It is not quoted, since a parameter may have put a password in it.
        return Err(path.location.usage_error(
            "this looks like a mistyped URL; expected one such as postgres://USER@HOST/DATABASE, s3://BUCKET/KEY or \
             hdfs://HOST/PATH, or a local path that starts with `./`",
        ));
    } else if local.is_some() || !millrace_stores::is_url(path.as_ref()) {
        return Ok((None, local.unwrap_or(path).into()));
    } else if millrace_postgres::is_url(path) {
        return Err(path.location.usage_error("a database can only be a job's output"));
    }
    let (root, rest) = millrace_stores::normalize_url(path).map_err(|reason| path.location.usage_error(reason))?;
    Ok((Some(root), rest))
}

/// Whether `path`, which is no URL, starts with a known scheme or holds a login, and so was meant to be one.
fn resembles_url(path: &str) -> bool {
    if ["/", "./", "../"].iter().any(|prefix| path.starts_with(prefix)) {
        return false;
    }
    let lower = path.trim_start_matches(|letter: char| !letter.is_ascii_alphanumeric()).to_ascii_lowercase();
    let schemes = ["postgres", "postgresql", "jdbc", "mysql", "s3", "s3a", "s3n", "hdfs", "http", "https", "oci"];
    let is_separator = |rest: &str| rest.starts_with(':') || rest.starts_with(";/") || rest.starts_with("//");
    let has_login = lower.rsplit_once('@').is_some_and(|(login, _)| {
        // A time of day in a file's name is no password.
        login
            .split_once(':')
            .is_some_and(|(user, _)| !user.ends_with(|letter: char| letter.is_ascii_digit()) || !user.contains('/'))
    });
    schemes.iter().any(|scheme| lower.strip_prefix(scheme).is_some_and(is_separator))
        || has_login
        || lower.contains("password=")
}

/// Where a path leads, for a job file in `directory`.
pub fn locate(path: &Spanned<String>, directory: &Path) -> Result<PathBuf> {
    let (root, rest) = split_root(path)?;
    Ok(root.as_deref().map_or(directory, Path::new).join(rest))
}
