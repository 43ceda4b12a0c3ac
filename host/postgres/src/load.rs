//! One transaction that fills a table.

use crate::connection::Connection;
use crate::foreign_keys::check_foreign_keys;
use crate::table::{Table, quote};
use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures::SinkExt;
use std::pin::Pin;
use tokio_postgres::CopyInSink;

/// The client learns of a refused row only when its COPY ends, so a load is several of about this size.
const COPY_BYTES: usize = 32 << 20;

/// Rows that nobody else sees until [`commit`](Self::commit). Dropped before then, it leaves the table as it was.
pub struct Load {
    copy: Option<Pin<Box<CopyInSink<Bytes>>>>,
    connection: Connection,
    statement: String,
    /// Foreign keys are checked at the end of each COPY, so a table that refers to itself gets only one.
    copy_bytes: usize,
    sent: usize,
    /// Those of earlier COPYs.
    rows: u64,
}

impl Table {
    /// Begins the transaction.
    pub fn load(&self, columns: &[String]) -> Result<Load> {
        let connection = Connection::open(&self.settings)?;
        let table = &self.quoted;
        let execute = |sql: &str| connection.block_on(connection.client.batch_execute(sql));
        execute("BEGIN; SET CONSTRAINTS ALL DEFERRED")?;
        if self.replaces {
            execute(&format!("LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"))?;
        }
        // Checked again under the lock, which keeps a foreign key from being added.
        let is_self_referential = check_foreign_keys(&connection, table, self.replaces)?;
        if self.replaces {
            // TRUNCATE would block readers, and show an empty table to those with an older snapshot.
            execute(&format!("DELETE FROM {table}"))?;
        }
        let columns = columns.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
        let statement = format!("COPY {table} ({columns}) FROM STDIN");
        let copy_bytes = if is_self_referential { usize::MAX } else { COPY_BYTES };
        Ok(Load { copy: None, connection, statement, copy_bytes, sent: 0, rows: 0 })
    }
}

impl Load {
    /// Takes the next bytes of rows in COPY's text format.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let connection = &self.connection;
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(Box::pin(connection.block_on(connection.client.copy_in(&self.statement))?)),
        };
        connection.block_on(copy.send(Bytes::copy_from_slice(bytes)))?;
        self.sent += bytes.len();
        if self.sent >= self.copy_bytes && bytes.ends_with(b"\n") { self.end_copy() } else { Ok(()) }
    }

    /// Waits for the server to accept the rows so far.
    pub fn end_copy(&mut self) -> Result<()> {
        let Some(mut copy) = self.copy.take() else { return Ok(()) };
        let copied = self.connection.block_on(copy.as_mut().finish()).map_err(|reason| match self.rows {
            0 => reason,
            before => anyhow!("{reason:#}\n  its lines are counted from the job's record {}", before + 1),
        })?;
        (self.rows, self.sent) = (self.rows + copied, 0);
        Ok(())
    }

    /// Makes all the rows visible at once.
    pub fn commit(mut self) -> Result<()> {
        self.end_copy()?;
        let Connection { client, .. } = &self.connection;
        // Deferred constraints apart, so that a failure of the last step can only be a lost answer.
        self.connection.block_on(client.batch_execute("SET CONSTRAINTS ALL IMMEDIATE"))?;
        let committed = self.connection.block_on(client.batch_execute("COMMIT"));
        committed.map_err(|reason| {
            anyhow!("{reason:#}; the table has all of the rows or none, so look before running again")
        })
    }
}
