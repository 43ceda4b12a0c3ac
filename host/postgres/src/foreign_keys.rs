//! The foreign keys that refer to a table's rows, wherever those rows are stored.

use crate::connection::Connection;
use anyhow::{Result, bail};

/// `reached` is every relation that a DELETE on `$1` deletes from: its partitions and inheritance children at any depth
/// and, for a view, what it selects from. Each result row is a foreign key that refers to one of them.
const QUERY: &str = "
    WITH RECURSIVE edge(parent, child) AS (
        SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
        UNION ALL
        SELECT ev_class, refobjid FROM pg_catalog.pg_rewrite rule JOIN pg_catalog.pg_depend ON objid = rule.oid
        WHERE ev_type = '1' AND classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = 'pg_catalog.pg_class'::regclass
    ), reached(relation) AS (
        SELECT to_regclass($1)::oid UNION SELECT child FROM edge JOIN reached ON parent = relation
    )
    SELECT conrelid::regclass::text, conname::text, confrelid::regclass::text,
        conrelid IN (SELECT relation FROM reached),
        confdeltype IN ('c', 'n', 'd'),
        (SELECT relkind = 'v' FROM pg_catalog.pg_class WHERE oid = to_regclass($1))
    FROM pg_catalog.pg_constraint WHERE contype = 'f' AND confrelid IN (SELECT relation FROM reached) ORDER BY oid";

/// Returns whether rows of `quoted_table` can refer to one another. With `deletes_rows`, fails if deleting them would
/// change any other row.
pub fn check_foreign_keys(connection: &Connection, quoted_table: &str, deletes_rows: bool) -> Result<bool> {
    let mut is_self_referential = false;
    for row in connection.block_on(connection.client.query(QUERY, &[&quoted_table]))? {
        let is_internal: bool = row.try_get(3)?;
        let has_delete_action: bool = row.try_get(4)?;
        // A view may select only some rows of its table.
        let is_view: bool = row.try_get(5)?;
        if deletes_rows && has_delete_action && (!is_internal || is_view) {
            let [referrer, constraint, referenced]: [&str; 3] = [0, 1, 2].map(|index| row.get(index));
            bail!(
                "replacing the rows of {quoted_table} would change {referrer} too, through its foreign key \
                 {constraint} on {referenced}; empty both yourself, and append"
            );
        }
        is_self_referential |= is_internal;
    }
    Ok(is_self_referential)
}
