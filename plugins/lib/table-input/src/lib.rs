//! What the input formats of tables share: the `columns`, `schema` and `directory-types` options, columns from
//! `name=value` directories, and push-down.
//!
//! A format implements [`TableFormat`] for the columns that its files store, and exports a [`TableInput`] of it.
//! The [`Request`] says what the job or query asks for, and the [`RowWriter`] takes the rows.

mod directories;
mod merge;
mod request;
mod writer;

pub use directories::{Directory, find_directories};
pub use request::{Request, StoredColumn};
pub use writer::RowWriter;

use millrace::prelude::*;
use millrace::pushdown::{Pushdown, Scan};
use std::sync::Mutex;

/// A file format whose records are rows.
pub trait TableFormat: Sized + Sync + 'static {
    /// What the job file may set.
    type Options: Options;

    /// How the host may cut a file.
    const SPLITTING: Splitting;
    /// Whether `probe` sees only a sample, so that `schema` may name columns that it did not find.
    const IS_SAMPLED: bool = false;
    /// Whether `probe` may be skipped when `schema` has a type for each of `columns`.
    const IS_PROBE_OPTIONAL: bool = false;
    /// Whether `read` can emit a decimal of up to 18 digits as an i64 of its units.
    const NARROWS_DECIMALS: bool = false;

    /// Checks `options`, and separates those that all table formats have.
    fn new(options: Self::Options) -> Result<(Self, Request)>;

    /// Every column that the file stores; none if it is empty.
    fn probe(&self, whole: &Split, request: &Request) -> Result<Vec<StoredColumn>>;

    /// As [`InputFormat::list_splits`].
    fn list_splits(&self, _whole: &Split, _request: &Request, _split_size: u64) -> Result<Vec<u64>> {
        Ok(Vec::new())
    }

    /// Emits the split's rows with the columns of `row_type`, which may be any of the stored ones.
    fn read(&self, split: &Split, request: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result;
}

/// The plugin for a [`TableFormat`].
pub struct TableInput<F> {
    format: F,
    request: Request,
    /// The last file's path and directory columns, which each of its splits would otherwise probe again.
    last_directories: Mutex<Option<(Vec<u8>, Vec<Directory>)>>,
}

impl<F: TableFormat> Plugin for TableInput<F> {
    type Options = F::Options;

    fn new(options: F::Options) -> Result<Self> {
        let (format, request) = F::new(options)?;
        Ok(Self { format, request, last_directories: Mutex::default() })
    }
}

impl<F: TableFormat> TableInput<F> {
    /// The directories that supply a column of `split`. A stored column of the same name wins, except in a query,
    /// where pruning by path must agree with the values that are read.
    fn get_directory_columns(&self, split: &Split) -> Result<Vec<Directory>> {
        let mut directories = find_directories(&split.path);
        if directories.is_empty() || self.request.is_query() {
            return Ok(directories);
        }
        match &mut *self.last_directories.lock().map_err(Error::new)? {
            Some((path, cached)) if *path == split.path => Ok(cached.clone()),
            last => {
                let stored = self.format.probe(&Split { start: 0, end: u64::MAX, ..split.clone() }, &self.request)?;
                directories.retain(|directory| stored.iter().all(|column| column.name != directory.name));
                *last = Some((split.path.clone(), directories.clone()));
                Ok(directories)
            }
        }
    }
}

impl<F: TableFormat> InputFormat for TableInput<F> {
    type Out = ((), Any);
    const UNIFORM: bool = true;

    fn splitting(&self) -> Splitting {
        F::SPLITTING
    }

    fn types(&self) -> Option<RecordType> {
        self.request.get_fixed_columns().filter(|_| F::IS_PROBE_OPTIONAL).map(make_record_type)
    }

    fn probe(&self, whole: &Split) -> Result<RecordType> {
        let stored = self.format.probe(whole, &self.request)?;
        self.request.resolve_columns(stored, &find_directories(&whole.path), F::IS_SAMPLED).map(make_record_type)
    }

    fn list_splits(&self, whole: &Split, split_size: u64) -> Result<Vec<u64>> {
        self.format.list_splits(whole, &self.request, split_size)
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let mut writer = RowWriter::new(out, self.get_directory_columns(split)?)?;
        self.format.read(split, &self.request, &writer.get_stored_type(), &mut writer)
    }
}

impl<F: TableFormat> Pushdown for TableInput<F> {
    fn begin_query(&mut self, scan: Scan) {
        self.request.scan = Some(scan);
    }

    fn merge_types(&self, files: &[RecordType]) -> Option<RecordType> {
        merge::merge_file_types(files.iter().map(|file| &file.value)).map(|row| RecordType::new(Kind::Null, row))
    }

    fn project(&self, records: &RecordType) -> RecordType {
        let Some(scan) = &self.request.scan else { return records.clone() };
        let mut projected = scan.project(records);
        if F::NARROWS_DECIMALS && scan.narrow_decimals {
            let is_stored = |column: &&mut Type| self.request.get_directory_type(&column.name).is_none();
            projected.value.children.iter_mut().filter(is_stored).for_each(narrow_decimal);
        }
        projected
    }

    fn may_match(&self, path: &[u8]) -> bool {
        let may_match = |directory: &Directory| {
            let mut filters = self.request.get_filters().iter().filter(|filter| filter.column == [&*directory.name]);
            filters.all(|filter| directory.may_match(filter, self.request.get_directory_type(&directory.name)))
        };
        find_directories(path).iter().all(may_match)
    }
}

/// The error for a file whose column is not the `expected` one, which other files of its input gave.
pub fn report_type_mismatch(expected: &Type, stored: Option<&Type>) -> Error {
    let actual = stored.map_or("missing".into(), Type::to_string);
    Error::new(format_args!(
        "column `{}` is {actual} in this file; expected {expected}, as the files of one input must have the same columns",
        expected.name
    ))
}

/// Replaces a decimal of up to 18 digits, optional or not, with an i64.
fn narrow_decimal(ty: &mut Type) {
    match ty.kind {
        Kind::Optional => narrow_decimal(&mut ty.children[0]),
        Kind::Decimal if ty.precision <= 18 => *ty = Type::from(Kind::I64).named(&ty.name),
        _ => {}
    }
}

fn make_record_type(columns: Vec<Type>) -> RecordType {
    RecordType::new(Kind::Null, Type::nested(Kind::Row, columns))
}
