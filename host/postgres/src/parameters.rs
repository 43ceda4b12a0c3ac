//! libpq's connection parameters: their variables, and which of their values this client can honour.

use anyhow::{Result, bail};

#[derive(Clone, Copy)]
pub enum Support {
    /// The client acts on it.
    Full,
    /// The client behaves as with any of these values, and refuses others.
    Only(&'static [&'static str]),
    /// It has no effect with one server and without GSSAPI or OAuth.
    Irrelevant,
}

use Support::{Full, Irrelevant, Only};

/// Each parameter's name, its variable and its support.
pub const PARAMETERS: [(&str, &str, Support); 39] = [
    ("host", "PGHOST", Full),
    ("hostaddr", "PGHOSTADDR", Full),
    ("port", "PGPORT", Full),
    ("dbname", "PGDATABASE", Full),
    ("user", "PGUSER", Full),
    ("password", "PGPASSWORD", Full),
    ("passfile", "PGPASSFILE", Full),
    ("service", "PGSERVICE", Full),
    ("servicefile", "PGSERVICEFILE", Full),
    ("options", "PGOPTIONS", Full),
    ("application_name", "PGAPPNAME", Full),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Full),
    ("channel_binding", "PGCHANNELBINDING", Full),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Full),
    ("sslmode", "PGSSLMODE", Full),
    ("sslrootcert", "PGSSLROOTCERT", Full),
    ("sslcert", "PGSSLCERT", Full),
    ("sslkey", "PGSSLKEY", Full),
    ("timezone", "PGTZ", Full),
    ("datestyle", "PGDATESTYLE", Full),
    ("requiressl", "PGREQUIRESSL", Only(&["0"])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("sslnegotiation", "PGSSLNEGOTIATION", Only(&["postgres"])),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow"])),
    ("sslcrl", "PGSSLCRL", Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Only(&[])),
    ("sslsni", "PGSSLSNI", Only(&["1"])),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Only(&["TLSv1", "TLSv1.1", "TLSv1.2"])),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.3"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Irrelevant),
    ("client_encoding", "PGCLIENTENCODING", Irrelevant),
    ("sslcompression", "PGSSLCOMPRESSION", Irrelevant),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Irrelevant),
    ("krbsrvname", "PGKRBSRVNAME", Irrelevant),
    ("gsslib", "PGGSSLIB", Irrelevant),
    ("gssdelegation", "PGGSSDELEGATION", Irrelevant),
];

/// The static name of the parameter `key`. `source` names where it was written. The error does not quote `key`, which
/// may be the tail of a password.
pub fn find_parameter(key: &str, source: &str) -> Result<&'static str> {
    let Some((name, ..)) = PARAMETERS.iter().find(|(name, ..)| *name == key) else {
        let supported = PARAMETERS.iter().filter(|(.., support)| matches!(support, Full));
        let names: Vec<_> = supported.map(|(name, ..)| *name).collect();
        bail!("{source} has an unknown parameter; it may have {}", names.join(", "));
    };
    Ok(name)
}

/// Fails if `get_value` returns a value that would change how libpq connects, and that this client cannot honour.
pub fn check_supported<'a>(get_value: impl Fn(&str) -> Option<&'a str>) -> Result<()> {
    for (name, variable, support) in PARAMETERS {
        if let (Only(values), Some(value)) = (support, get_value(name))
            && !values.iter().any(|supported| supported.eq_ignore_ascii_case(value))
        {
            let alternative = values.last().map(|value| format!(", or set it to `{value}`")).unwrap_or_default();
            bail!("`{name}={value}` ({variable}) is not supported; unset it{alternative}");
        }
    }
    Ok(())
}
