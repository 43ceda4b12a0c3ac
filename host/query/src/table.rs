//! The tables that a query reads, and what it needs from each.

use crate::error::{QueryError, Result};
use crate::expr::Expr;
use crate::types::{DataType, Field, get_common_type};
use millrace_records::RecordType;
use std::collections::{HashMap, HashSet};

/// An input of a query.
#[derive(Clone, Debug)]
pub struct Table {
    /// The name that the query refers to it by.
    pub name: String,
    /// The records' columns, and then perhaps `filename`.
    pub fields: Vec<Field>,
    /// The index of the column that holds each file's path, unless the records have their own `filename`.
    pub filename_index: Option<usize>,
    /// Decides join order and strategy, and so the order of rows. It must not depend on the job's limits.
    pub estimated_bytes: u64,
}

/// One reading of a table.
#[derive(Clone, Debug)]
pub struct TableScan {
    /// The table's index among the query's.
    pub table_index: usize,
    /// The indexes of the columns to produce.
    pub columns: Vec<usize>,
    /// The names that lead to each record column or nested field that is used.
    pub field_paths: Vec<Vec<String>>,
    /// Conditions on the table's columns, by index. A row that fails one may be skipped; the query tests them again.
    pub predicates: Vec<Expr>,
}

impl Table {
    /// Unites the columns of `record_types` by name.
    pub fn new(name: &str, record_types: &[&RecordType], estimated_bytes: u64) -> Result<Self> {
        let mut fields = Vec::<Field>::new();
        // For each name, its index in `fields` and the number of record types that have it.
        let mut occurrences = HashMap::<String, (usize, usize)>::new();
        for field in record_types.iter().flat_map(|types| get_record_fields(types)) {
            let (index, count) = occurrences.entry(field.name.clone()).or_insert((fields.len(), 0));
            *count += 1;
            let Some(united) = fields.get_mut(*index) else {
                fields.push(field);
                continue;
            };
            united.data_type = get_common_type(&united.data_type, &field.data_type).ok_or_else(|| {
                QueryError::new(format!(
                    "column `{}` of `{name}` is {} in one file and {} in another; set its type in the format's `schema`",
                    field.name, united.data_type, field.data_type
                ))
            })?;
            united.nullable |= field.nullable;
        }
        fields.iter_mut().for_each(|field| field.nullable |= occurrences[&field.name].1 < record_types.len());
        let filename_index =
            fields.iter().all(|field| !field.name.eq_ignore_ascii_case("filename")).then_some(fields.len());
        fields.extend(filename_index.map(|_| Field::new("filename", DataType::Text, false)));
        Ok(Self { name: name.into(), fields, filename_index, estimated_bytes })
    }
}

/// Returns the columns of a table of such records, with distinct names.
pub(crate) fn get_record_fields(types: &RecordType) -> Vec<Field> {
    let mut fields = Vec::from_iter(types.columns().iter().map(Field::from_record_type));
    rename_duplicates(fields.iter_mut().map(|field| &mut field.name));
    fields
}

/// Appends `_1`, `_2`… to each name that repeats an earlier one.
pub(crate) fn rename_duplicates<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut used_names = HashSet::new();
    let mut last_suffixes = HashMap::<String, usize>::new();
    for name in names {
        let original = name.clone();
        while !used_names.insert(name.clone()) {
            let suffix = last_suffixes.entry(original.clone()).or_default();
            *suffix += 1;
            *name = format!("{original}_{suffix}");
        }
    }
}
