//! The table that a job names, as the server has it.

use crate::connection::Connection;
use crate::foreign_keys::check_foreign_keys;
use crate::settings::Settings;
use anyhow::{Context, Result, bail, ensure};
use std::fmt;

/// PostgreSQL cuts a longer name short, which could make it another table's.
const MAX_NAME_BYTES: usize = 63;

/// A table that exists and may be written to.
pub struct Table {
    pub(crate) settings: Settings,
    /// Ready for SQL.
    pub(crate) quoted: String,
    pub(crate) replaces: bool,
    /// In the table's order.
    pub columns: Vec<Column>,
}

/// One of a table's columns.
pub struct Column {
    /// Exactly as the table has it.
    pub name: String,
    /// Whether its type is an array.
    pub is_array: bool,
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `NAME` or `SCHEMA.NAME`, each as it is written unless it is all in double quotes.
fn parse(mut rest: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    loop {
        let is_end = |at: &usize| rest[..*at].matches('"').count().is_multiple_of(2) || !rest.starts_with('"');
        let end = rest.match_indices('.').map(|(at, _)| at).find(is_end);
        let name = &rest[..end.unwrap_or(rest.len())];
        let bare = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = bare.map_or_else(|| name.to_owned(), |bare| bare.replace("\"\"", "\""));
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains('\0') && names.len() < 2,
            "`table` must be NAME or SCHEMA.NAME, each of 1 to {MAX_NAME_BYTES} bytes; put a name with a dot in double quotes"
        );
        names.push(name);
        let Some(end) = end else { return Ok(names) };
        rest = &rest[end + 1..];
    }
}

impl Table {
    /// With `replaces`, a load takes the place of the rows that it has.
    pub fn find(url: &str, name: &str, replaces: bool) -> Result<Self> {
        ensure!(name.len() <= 8 * MAX_NAME_BYTES, "`table` is longer than a table's name can be");
        let quoted = parse(name)?.iter().map(|name| quote(name)).collect::<Vec<_>>().join(".");
        let settings = Settings::new(url, |name| std::env::var(name).ok())?;
        let connection = Connection::open(&settings)?;
        let run_query = |sql: &str| {
            let rows = connection.block_on(connection.client.query(sql, &[&quoted]));
            rows.with_context(|| format!("cannot inspect the table {quoted} in {settings}"))
        };
        let found = run_query(
            "SELECT has_any_column_privilege(oid, 'INSERT'), has_table_privilege(oid, 'DELETE')
            FROM pg_catalog.pg_class WHERE oid = to_regclass($1)",
        )?;
        let Some(privileges) = found.first() else {
            bail!("{settings} has no table {quoted}; create it first, and spell it in its own letter case");
        };
        for (privilege, is_needed, column) in [("INSERT", true, 0), ("DELETE", replaces, 1)] {
            ensure!(!is_needed || privileges.try_get(column)?, "{settings} lacks {privilege} on {quoted}; grant it");
        }
        check_foreign_keys(&connection, &quoted, replaces)?;
        let columns = run_query(
            "SELECT attname::text, typcategory = 'A'
            FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type ON pg_type.oid = atttypid
            WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        )?;
        let columns = columns.iter().map(|row| Column { name: row.get(0), is_array: row.get(1) }).collect();
        Ok(Self { settings, quoted, replaces, columns })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the table {} in {}", self.quoted, self.settings)
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_name_is_taken_as_it_is_written() {
        assert_eq!(parse("Sales.a\"; drop").unwrap(), ["Sales", "a\"; drop"]);
        assert_eq!(parse(r#""a.b"."c"".d""#).unwrap(), ["a.b", "c\".d"]);
        assert!(["", "a.", "a.b.c", &"n".repeat(64)].iter().all(|name| parse(name).is_err()));
    }
}
