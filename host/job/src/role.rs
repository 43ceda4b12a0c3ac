//! The roles of plugins, and the names of those that the host embeds.

use std::fmt;

/// The name of the format that carries records between a pipeline's jobs. No file or stock plugin can have it.
pub const HANDOVER: &str = "(step)";
/// Likewise, the name of the format that writes a database's rows.
pub const COPY_ROWS: &str = "(table)";

/// An embedded component. It is loaded as any other is, once a job names it.
pub struct StockPlugin {
    /// None for [`HANDOVER`] and [`COPY_ROWS`], which users do not name.
    pub role: Option<Role>,
    /// Its name in job files.
    pub name: &'static str,
    /// One line for `host plugins`.
    pub description: &'static str,
    /// The component's bytes.
    pub wasm: &'static [u8],
}

impl StockPlugin {
    /// Whether this is what its name means in `role`. Combiners are named among the reducers.
    pub fn has_role(&self, role: Role) -> bool {
        self.role == Some(role) || (self.role, role) == (Some(Role::Reducer), Role::Combiner)
    }
}

/// What a plugin does in a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Role {
    /// Turns bytes into records
    InputFormat,
    /// Picks a format and mapper for each file
    Dispatcher,
    /// Turns each record into any number of records
    Mapper,
    /// Folds a key's values before the shuffle
    Combiner,
    /// Picks the reduce task for each key
    Partitioner,
    /// Turns each key's values into records
    Reducer,
    /// Computes a value in a query
    Function,
    /// Names the file for each record
    Router,
    /// Turns records into bytes
    OutputFormat,
}

impl Role {
    /// Every role, in the order that records meet them.
    pub fn all() -> &'static [Self] {
        clap::ValueEnum::value_variants()
    }

    /// Its interface in the WIT.
    pub fn interface(self) -> &'static str {
        [
            "input-format",
            "dispatcher",
            "mapper",
            "combiner",
            "partitioner",
            "reducer",
            "function",
            "router",
            "output-format",
        ][self as usize]
    }

    /// Its name after "a" or "an".
    pub fn with_article(self) -> String {
        format!("{} {self}", if matches!(self, Self::InputFormat | Self::OutputFormat) { "an" } else { "a" })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.interface().replace('-', " "))
    }
}

/// `roles` as a phrase, such as "a mapper and a reducer".
pub fn format_roles(roles: impl Iterator<Item = Role>) -> String {
    roles.map(Role::with_article).collect::<Vec<_>>().join(" and ")
}
