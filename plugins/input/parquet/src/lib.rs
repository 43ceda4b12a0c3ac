//! The `parquet` input format.
//!
//! The `parquet` crate reads the footer and finds the pages; the host decompresses them. A [`Chunk`]
//! decodes one column's pages into flat levels and values, and a [`Node`] nests those as records do.

mod chunk;
mod delta;
mod node;
mod pages;
mod primitive;
mod runs;
mod schema;
mod statistics;
#[cfg(test)]
mod tests;

use chunk::Chunk;
use millrace::batch;
use millrace::prelude::*;
use node::Node;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use schema::Schema;
use statistics::RowGroupFilter;
use std::sync::{Arc, Mutex};
use table_input::{Request, RowWriter, StoredColumn, TableFormat, TableInput};

/// Batches are this many times `batch-size`. Columns are worked on one at a time, so they still fit the
/// cache, and copying a table of ten took a sixth less time.
const BATCHES: u64 = 4;

#[derive(Options)]
struct ParquetOptions {
    /// The columns to read, in this order; by default all.
    columns: Vec<String>,
    /// The types of columns that come from `name=value` directories; by default `optional<text>`.
    directory_types: Vec<(String, String)>,
    /// Reads INT96 timestamps in nanoseconds, which span only the years 1678 to 2261, not in microseconds.
    int96_nanos: bool,
}

struct Parquet {
    int96_nanos: bool,
    /// The last file's path and footer, which each of its splits would otherwise parse again.
    footer: Mutex<Option<(Vec<u8>, Arc<ParquetMetaData>)>>,
}

/// How one file is read.
struct Table<'a> {
    row_type: &'a Type,
    /// One for each field of `row_type`.
    nodes: Vec<Node>,
    /// The file's leaf columns that the nodes use.
    leaves: Vec<usize>,
}

impl Parquet {
    fn get_footer(&self, split: &Split, request: &Request) -> Result<Arc<ParquetMetaData>> {
        match &mut *self.footer.lock().map_err(Error::new)? {
            Some((path, footer)) if *path == split.path => Ok(footer.clone()),
            last => {
                let footer = pages::read_footer(split, !request.get_filters().is_empty())?;
                Ok(last.insert((split.path.clone(), Arc::new(footer))).1.clone())
            }
        }
    }
}

impl<'a> Table<'a> {
    fn new(schema: &mut Schema<'_>, row_type: &'a Type) -> Result<Self> {
        let mut leaves = Vec::new();
        let make_node = |expected: &Type| {
            let (stored, node) = schema
                .find_column(&expected.name)
                .ok_or_else(|| table_input::report_type_mismatch(expected, None))??;
            let mut node = node
                .project(&stored, expected)
                .ok_or_else(|| table_input::report_type_mismatch(expected, Some(&stored)))?;
            node.assign_chunks(&mut leaves);
            Ok(node)
        };
        let nodes = row_type.children.iter().map(make_node).collect::<Result<_>>()?;
        Ok(Self { row_type, nodes, leaves })
    }

    fn read(&mut self, split: &Split, group: &RowGroupMetaData, out: &mut RowWriter<'_>) -> Result {
        let open = |leaf: &usize| Chunk::open(split, group.column(*leaf));
        let mut chunks = self.leaves.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut left = group.num_rows().cast_unsigned();
        let row_bytes = chunks.iter().fold(8, |sum: u64, chunk| sum.saturating_add(chunk.row_bytes(left)));
        let batch_rows = (BATCHES * batch::batch_size() as u64 / row_bytes).max(1);
        while left > 0 {
            let rows = batch_rows.min(left) as usize;
            chunks.iter_mut().try_for_each(|chunk| chunk.read(rows))?;
            self.nodes.iter_mut().try_for_each(|node| node.fill(&mut chunks, rows))?;
            let columns = self.nodes.iter().zip(&self.row_type.children).map(|(node, ty)| node.column(ty, &chunks));
            out.emit_columns(columns.collect(), rows, &[]);
            left -= rows as u64;
        }
        chunks.iter_mut().try_for_each(Chunk::finish)
    }
}

/// The row groups that have rows, each with the offset that decides which split it is in.
fn row_groups(footer: &ParquetMetaData) -> impl Iterator<Item = (u64, &RowGroupMetaData)> {
    let groups = footer.row_groups().iter().filter(|group| group.num_rows() > 0);
    groups.map(|group| (group.columns().first().map_or(0, pages::start), group))
}

impl TableFormat for Parquet {
    type Options = ParquetOptions;
    const SPLITTING: Splitting = Splitting::Listed;
    const NARROWS_DECIMALS: bool = true;

    fn new(options: ParquetOptions) -> Result<(Self, Request)> {
        let request = Request::new(Vec::new(), options.columns, options.directory_types)?;
        Ok((Self { int96_nanos: options.int96_nanos, footer: Mutex::new(None) }, request))
    }

    fn probe(&self, whole: &Split, request: &Request) -> Result<Vec<StoredColumn>> {
        let footer = self.get_footer(whole, request)?;
        let mut schema = Schema::new(footer.file_metadata().schema_descr(), self.int96_nanos);
        let columns = schema.names().into_iter().enumerate();
        Ok(columns
            .map(|(index, name)| StoredColumn { name: name.into(), ty: schema.column(index).map(|(ty, _)| ty) })
            .collect())
    }

    fn list_splits(&self, whole: &Split, request: &Request, _: u64) -> Result<Vec<u64>> {
        let mut starts: Vec<_> = row_groups(&*self.get_footer(whole, request)?).map(|(start, _)| start).collect();
        starts.sort_unstable();
        starts.dedup();
        Ok(starts.into_iter().skip(1).collect())
    }

    fn read(&self, split: &Split, request: &Request, row_type: &Type, out: &mut RowWriter<'_>) -> Result {
        let footer = self.get_footer(split, request)?;
        let mut schema = Schema::new(footer.file_metadata().schema_descr(), self.int96_nanos);
        let mut table = Table::new(&mut schema, row_type)?;
        let directory_names = out.get_directory_names();
        let stored_filters = request
            .get_filters()
            .iter()
            .filter(|filter| filter.column.first().is_some_and(|name| !directory_names.contains(name)));
        let filters: Vec<_> =
            stored_filters.filter_map(|filter| RowGroupFilter::new(filter, &mut schema, &footer)).collect();
        row_groups(&footer)
            .filter(|(start, group)| {
                (split.start..split.end).contains(start) && filters.iter().all(|filter| filter.may_match(group))
            })
            .try_for_each(|(_, group)| table.read(split, group, out))
    }
}

export!(TableInput<Parquet>: InputFormat + Pushdown);
