//! One connection, and what its errors say.

use crate::settings::Settings;
use crate::{passwords, tls};
use anyhow::{Context, Result, anyhow, bail};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

const CONNECT_SECONDS: u64 = 10;
const PASSWORD_HINT: &str = "the password comes from the URL, PGPASSWORD or ~/.pgpass";

/// Dropping it rolls back whatever is not committed.
pub struct Connection {
    pub client: Client,
    pub runtime: Runtime,
}

impl Connection {
    pub fn open(settings: &Settings) -> Result<Self> {
        Self::try_open(settings).with_context(|| format!("cannot connect to {settings}"))
    }

    fn try_open(settings: &Settings) -> Result<Self> {
        let (mode, tls) = tls::configure(settings)?;
        let mut config = Config::new();
        config.host(&settings.host).port(settings.port).user(&settings.user).dbname(&settings.database).ssl_mode(mode);
        config.application_name(settings.get("application_name").unwrap_or("millrace"));
        config.keepalives_idle(Duration::from_secs(60));
        settings.get("options").map(|options| config.options(options));
        settings.host_address.map(|address| config.hostaddr(address));
        config.channel_binding(match settings.get("channel_binding").unwrap_or("prefer") {
            "disable" => ChannelBinding::Disable,
            "prefer" => ChannelBinding::Prefer,
            "require" => ChannelBinding::Require,
            other => bail!("`channel_binding` (PGCHANNELBINDING) must be disable, prefer or require, got `{other}`"),
        });
        config.target_session_attrs(match settings.get("target_session_attrs").unwrap_or("any") {
            "any" | "prefer-standby" => TargetSessionAttrs::Any,
            "read-write" | "primary" => TargetSessionAttrs::ReadWrite,
            other => bail!("`target_session_attrs` (PGTARGETSESSIONATTRS) must allow a writable server, got `{other}`"),
        });
        passwords::find_password(settings)?.map(|password| config.password(password));
        let seconds = settings.get("connect_timeout").map_or(Ok(CONNECT_SECONDS), str::parse);
        let seconds = Some(seconds.context("`connect_timeout` is not a number")?).filter(|seconds| *seconds > 0);
        let timeout = seconds.map_or(Duration::MAX, Duration::from_secs);

        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("database").enable_all().build()?;
        let connected = runtime
            .block_on(async { tokio::time::timeout(timeout, config.connect(MakeRustlsConnect::new(tls))).await });
        let connected = connected.map_err(|_| anyhow!("no answer in {timeout:?}; check the host and port"))?;
        let (client, connection) = connected.map_err(|error| {
            let code = error.code().cloned();
            let reason = format!("{:#}", describe_error(error));
            let hint = match code {
                Some(SqlState::INVALID_PASSWORD) => PASSWORD_HINT,
                Some(_) => "check the database's name and the user's",
                None if reason.contains("channel binding") => {
                    "`channel_binding=require` needs TLS and a SCRAM password"
                }
                None if reason.contains("password") => PASSWORD_HINT,
                None if reason.contains("TLS") => {
                    "name its certificate in `?sslrootcert=FILE`, or choose another `?sslmode=`"
                }
                None => "check that it is running, and the host and port",
            };
            anyhow!("{reason}; {hint}")
        })?;
        runtime.spawn(connection);
        let connection = Self { client, runtime };
        // These decide how the server parses dates and times that are sent as text.
        for name in ["timezone", "datestyle"] {
            if let Some(value) = settings.get(name).filter(|value| !value.eq_ignore_ascii_case("default")) {
                connection.block_on(
                    connection.client.execute("SELECT pg_catalog.set_config($1, $2, false)", &[&name, &value]),
                )?;
            }
        }
        Ok(connection)
    }

    pub fn block_on<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        self.runtime.block_on(request).map_err(describe_error)
    }
}

fn describe_error(error: Error) -> anyhow::Error {
    let Some(server_error) = error.as_db_error() else { return error.into() };
    let lines = [Some(server_error.message()), server_error.detail(), server_error.where_(), server_error.hint()];
    anyhow!(lines.into_iter().flatten().collect::<Vec<_>>().join("\n  "))
}
