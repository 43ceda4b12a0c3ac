//! Connection settings: the URL, over its service, over the `PG*` variables, over libpq's defaults.

use crate::parameters::{PARAMETERS, check_supported, find_parameter};
use crate::service::load_service;
use anyhow::{Context, Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

/// These two are the defaults of Debian's libpq.
const SOCKET_DIRECTORY: &str = "/var/run/postgresql";
const SYSTEM_CONFIG_DIRECTORY: &str = "/etc/postgresql-common";
const ENCODING_HINT: &str = "write any of `@ / ? # %` in a password as %40 %2F %3F %23 %25, or put it in PGPASSWORD";

/// It has no `Debug`, and prints without its password.
pub struct Settings {
    pub host: String,
    /// The address to connect to, in place of resolving `host`.
    pub host_address: Option<IpAddr>,
    pub port: u16,
    pub user: String,
    pub database: String,
    others: HashMap<&'static str, String>,
}

fn decode_text(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| anyhow!("the URL is not UTF-8; {ENCODING_HINT}"))?.into())
}

impl Settings {
    /// Its errors quote nothing of the URL that could be part of a password.
    pub fn new(url: &str, get_variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
        let is_truncated = database.contains('@')
            || login.is_empty() && !port.is_empty() && query.split('=').next().is_some_and(|key| key.contains('@'));
        ensure!(
            !is_truncated && port.bytes().all(|byte| byte.is_ascii_digit()),
            "the URL is not valid; {ENCODING_HINT}"
        );
        ensure!(!host.contains(','), "the URL can name only one server");

        let mut given = vec![("host", host.trim_matches(['[', ']'])), ("port", port), ("dbname", database)];
        given.extend([("user", user), ("password", password)]);
        for (key, value) in
            query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        {
            given.push((find_parameter(key, "the URL")?, value));
        }
        let given = given.into_iter().filter(|(_, value)| !value.is_empty());
        let url_parameters: Vec<_> = given.map(|(key, value)| Ok((key, decode_text(value)?))).collect::<Result<_>>()?;
        let get_variable = |name: &str| get_variable(name).filter(|value| !value.is_empty());
        let mut parameters: HashMap<_, _> =
            PARAMETERS.iter().filter_map(|(key, variable, _)| Some((*key, get_variable(variable)?))).collect();
        parameters.extend(url_parameters.clone());
        if let Some(service) = parameters.get("service") {
            let user_file = parameters.get("servicefile").map(PathBuf::from);
            let user_file = user_file.or_else(|| Some(std::env::home_dir()?.join(".pg_service.conf")));
            let system_directory = get_variable("PGSYSCONFDIR").unwrap_or_else(|| SYSTEM_CONFIG_DIRECTORY.into());
            let paths =
                Vec::from_iter(user_file.into_iter().chain([Path::new(&system_directory).join("pg_service.conf")]));
            // Reversed, since libpq takes the first value of a repeated key.
            parameters.extend(load_service(service, &paths)?.into_iter().rev().chain(url_parameters));
            parameters.retain(|_, value| !value.is_empty());
        }
        Self::from_parameters(parameters)
    }

    fn from_parameters(mut parameters: HashMap<&'static str, String>) -> Result<Self> {
        check_supported(|key| parameters.get(key).map(String::as_str))?;
        let port = parameters.remove("port").map_or(Ok(5432), |port| port.parse()).context("the port is not valid")?;
        let user = parameters.remove("user").or_else(|| whoami::username().ok()).context("the URL names no user")?;
        let host_address = parameters.remove("hostaddr").map(|text| {
            text.parse::<IpAddr>().map_err(|_| anyhow!("`hostaddr` (PGHOSTADDR) must be one IP address, got `{text}`"))
        });
        let host_address = host_address.transpose()?;
        // With an address, `host` only names the server, which a socket directory does not.
        let host = parameters.remove("host").filter(|host| host_address.is_none() || !host.starts_with('/'));
        let host = host.or(host_address.map(|address| address.to_string())).unwrap_or_else(|| SOCKET_DIRECTORY.into());
        ensure!(!host.contains(','), "`host` (PGHOST) must name one server, got `{host}`");
        let database = parameters.remove("dbname").unwrap_or_else(|| user.clone());
        Ok(Self { host, host_address, port, user, database, others: parameters })
    }

    pub fn get(&self, parameter: &str) -> Option<&str> {
        self.others.get(parameter).map(String::as_str)
    }

    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    pub fn is_local(&self) -> bool {
        match self.host_address.or_else(|| self.host.parse().ok()) {
            Some(address) => address.is_loopback(),
            None => self.is_socket() || self.host == "localhost",
        }
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "postgres://{}@{}:{}/{}", self.user, self.host, self.port, self.database)?;
        self.host_address.map_or(Ok(()), |address| write!(f, "?hostaddr={address}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str) -> Result<(String, Option<String>), String> {
        let variable = |name: &str| ["PGUSER", "PGPASSWORD"].contains(&name).then(|| name.to_lowercase());
        let settings = Settings::new(url, variable).map_err(|reason| format!("{reason:#}"))?;
        Ok((settings.to_string(), settings.get("password").map(String::from)))
    }

    #[test]
    fn the_url_wins_over_the_variables() {
        for (url, expected, password) in [
            ("postgres://u:p%2F@x@h:1/d%20b", "postgres://u@h:1/d b", "p/@x"),
            ("postgresql://[::1]", "postgres://pguser@::1:5432/pguser", "pgpassword"),
            ("postgres:///d?host=%2Ftmp&password=a@b", "postgres://pguser@/tmp:5432/d", "a@b"),
        ] {
            assert_eq!(read(url), Ok((expected.into(), Some(password.into()))));
        }
    }

    #[test]
    fn hostaddr_decides_whether_the_server_is_local() {
        let is_local = |query| Settings::new(&format!("postgres://u@{query}"), |_| None).unwrap().is_local();
        assert!(is_local("localhost/d") && is_local("example.com/d?hostaddr=127.0.0.1"));
        assert!(!is_local("localhost/d?hostaddr=192.0.2.1") && !is_local("/d?host=%2Ftmp&hostaddr=192.0.2.1"));
    }

    #[test]
    fn a_password_that_breaks_the_url_is_not_quoted() {
        for url in ["u:hush/hush@h/d", "u:12/hush@h/d", "u:hush?hush@h/d", "u:12?hush@h/d", "h/d?password=a&hush"] {
            let reason = read(&format!("postgres://{url}")).unwrap_err();
            assert!(reason.starts_with("the URL") && !reason.contains("hush"), "{reason}");
        }
    }
}
