//! A database's table as the output.

use super::stage::CleanupRegistry;
use super::target::{Target, Written};
use anyhow::{Context, Result};
use millrace_job::{self as job, Item, Job, Overwrite, Spanned, suggestion};
use millrace_postgres::{Load, Table};
use millrace_records::RecordType;
use parking_lot::Mutex;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

const SEND_BYTES: usize = 256 << 10;

/// A run's one transaction, which begins with the first record that is written.
pub struct TableLoader {
    table: Arc<Table>,
    columns: Vec<String>,
    load: Arc<Mutex<Option<Load>>>,
}

struct Rows(Arc<Mutex<Option<Load>>>);

/// Finds the table, and tells the job's format of its columns.
pub fn find_table(job: &mut Job, named: &job::Table) -> Result<Table> {
    let (url, replaces) = (&job.output.path, job.output.overwrite.value == Overwrite::All);
    let table = Table::find(url, &named.name, replaces).map_err(|reason| named.name.location.failure(reason))?;
    let location = &named.name.location;
    let list = |key: &str, names: Vec<&String>| {
        let items = names.into_iter().map(|name| location.holding(Item::Text(name.clone())));
        (location.holding(key.to_owned()), location.holding(Item::List(items.collect())))
    };
    let options = &mut job.output.files.format.options;
    options.push(list(
        "arrays",
        table.columns.iter().filter(|column| column.is_array).map(|column| &column.name).collect(),
    ));
    options
        .extend(named.columns.iter().map(|columns| list("columns", columns.iter().map(|name| &name.value).collect())));
    Ok(table)
}

/// The columns that `job`'s records, of `record_types`, fill: those that the job lists, or else those of their fields' names.
pub fn choose_columns(table: &Table, job: &Job, record_types: &[Arc<RecordType>]) -> Result<Vec<String>> {
    let named = job.output.table.as_ref().context("the job names no table")?;
    let (mut chosen, location) = (named.columns.clone(), &named.name.location);
    for types in record_types {
        let fields: Vec<Spanned<String>> =
            types.columns().into_iter().map(|field| location.holding(field.name)).collect();
        let columns = chosen.get_or_insert_with(|| fields.clone());
        let same_names = named.columns.is_some() || fields.iter().zip(&*columns).all(|(a, b)| a.value == b.value);
        if fields.len() != columns.len() || fields.is_empty() || !same_names {
            let (names, count) =
                (columns.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "), fields.len());
            return Err(columns.first().map_or(location, |first| &first.location).usage_error(format_args!(
                "the records are {types}, which fill {count} columns, and the columns are: {names}; list one in `columns` for each field"
            )));
        }
    }
    let known = || table.columns.iter().map(|column| column.name.as_str());
    let chosen = chosen.unwrap_or_default();
    for (number, name) in chosen.iter().enumerate() {
        let reason = match known().any(|known| known == name.value) {
            false => format!("{table} has no column `{}`; {}", name.value, suggestion(name, known())),
            true if chosen[..number].iter().any(|other| other.value == name.value) => {
                format!("`{}` comes twice", name.value)
            }
            true => continue,
        };
        let hint = if named.columns.is_some() { "" } else { "\n  list the columns to fill in `columns`" };
        return Err(name.location.failure(format_args!("{reason}{hint}")));
    }
    Ok(chosen.into_iter().map(|name| name.value).collect())
}

impl TableLoader {
    pub fn new(table: &Arc<Table>, columns: Vec<String>) -> Self {
        Self { table: table.clone(), columns, load: Arc::default() }
    }

    fn begin(&self) -> Result<Load> {
        self.table.load(&self.columns).with_context(|| format!("cannot write {}", self.table))
    }

    pub fn commit(self, cleanup: &CleanupRegistry) -> Result<()> {
        let load = self.load.lock().take().map_or_else(|| self.begin(), Ok)?;
        cleanup.run_commit(|_| load.commit()).with_context(|| format!("cannot write {}", self.table))
    }
}

impl Target for TableLoader {
    fn create(&self, _: &[u8]) -> Result<Box<dyn Written>> {
        *self.load.lock() = Some(self.begin()?);
        Ok(Box::new(BufWriter::with_capacity(SEND_BYTES, Rows(self.load.clone()))))
    }

    fn shown(&self, _: &[u8]) -> String {
        self.table.to_string()
    }

    fn is_one_file(&self) -> bool {
        true
    }
}

impl Rows {
    /// After a failure the transaction is over, and nothing more is sent.
    fn with(&self, call: impl FnOnce(&mut Load) -> Result<()>) -> io::Result<()> {
        let mut load = self.0.lock();
        let result = load.as_mut().context("an earlier row failed").and_then(call);
        result.map_err(|reason| (load.take(), io::Error::other(format!("{reason:#}\n  the table is as it was"))).1)
    }
}

impl Write for Rows {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|load| load.write(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(Load::end_copy)
    }
}

impl Written for BufWriter<Rows> {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}
