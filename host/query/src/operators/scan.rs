//! From a batch of records to the vectors that a stage's input needs.

use super::evaluate::Evaluate;
use crate::error::Result;
use crate::expr::Expr;
use crate::table::{Table, TableScan, get_record_fields};
use crate::types::{DataType, Field};
use crate::vector::{Values, Vector};
use millrace_records::{Batch, Column, Kind, RecordType};

/// Picks columns out of batches of one type.
#[derive(Clone)]
pub struct ScanDecoder {
    columns: Vec<ColumnSource>,
    /// To the table's types, if these records' types differ from them.
    casts: Option<Vec<Expr>>,
    /// One row.
    path: Vector<'static>,
}

#[derive(Clone)]
enum ColumnSource {
    /// `read_type` is `data_type`, or lacks struct fields that are not used.
    Record {
        index: usize,
        read_type: DataType,
        data_type: DataType,
    },
    /// These records lack the column.
    Missing(DataType),
    Filename,
}

impl ScanDecoder {
    /// `file_type` is the records' type in full, and `read_type` what is left of it after projection.
    pub fn for_table(table: &Table, scan: &TableScan, file_type: &RecordType, read_type: &RecordType) -> Result<Self> {
        let [file_fields, read_fields] = [file_type, read_type].map(get_record_fields);
        let mut columns = Vec::new();
        let mut casts = Vec::new();
        let mut needs_cast = false;
        for &column_index in &scan.columns {
            let field = &table.fields[column_index];
            let file_field = file_fields.iter().find(|other| other.name == field.name).unwrap_or(field);
            let data_type = file_field.data_type.clone();
            needs_cast |= data_type != field.data_type;
            casts.push(Expr::new_column(columns.len(), file_field).cast_to(&field.data_type)?);
            columns.push(match read_fields.iter().position(|other| other.name == field.name) {
                _ if table.filename_index == Some(column_index) => ColumnSource::Filename,
                Some(index) => {
                    ColumnSource::Record { index, read_type: read_fields[index].data_type.clone(), data_type }
                }
                None => ColumnSource::Missing(data_type),
            });
        }
        Ok(Self { columns, casts: needs_cast.then_some(casts), path: Vector::from_byte_strings([""]) })
    }

    /// For the output of a stage with these `fields`.
    pub fn for_stage(fields: &[Field]) -> Self {
        let create_source = |(index, field): (usize, &Field)| ColumnSource::Record {
            index,
            read_type: field.data_type.clone(),
            data_type: field.data_type.clone(),
        };
        Self {
            columns: fields.iter().enumerate().map(create_source).collect(),
            casts: None,
            path: Vector::from_byte_strings([""]),
        }
    }

    pub(super) fn create_cast(&self) -> Option<Evaluate> {
        self.casts.as_ref().map(|casts| Evaluate::new(&[], casts))
    }

    pub(super) fn set_path(&mut self, path: &[u8]) {
        self.path = Vector::from_byte_strings([path]);
    }

    pub(super) fn decode<'a>(&self, batch: &Batch<'a>) -> Vec<Vector<'a>> {
        let [keys, values] = [&batch.keys, &batch.values].map(get_table_columns);
        let decode_column = |source: &ColumnSource| match source {
            ColumnSource::Record { index, read_type, data_type } => {
                let column = keys.get(*index).unwrap_or_else(|| &values[index - keys.len()]);
                restore_fields(Vector::from_column(column, read_type), read_type, data_type)
            }
            ColumnSource::Missing(data_type) => Vector::new_null(data_type, batch.rows()),
            ColumnSource::Filename => self.path.repeat_row(0, batch.rows()),
        };
        self.columns.iter().map(decode_column).collect()
    }
}

/// Returns the columns that a key or value gives a table, as `RecordType::columns` lists them.
fn get_table_columns<'c, 'a>(column: &'c Column<'a>) -> &'c [Column<'a>] {
    match column.ty.kind {
        Kind::Null | Kind::Row | Kind::Tuple => &column.children,
        _ => std::slice::from_ref(column),
    }
}

/// Puts nulls in place of the struct fields that projection removed.
fn restore_fields<'a>(vector: Vector<'a>, read_type: &DataType, data_type: &DataType) -> Vector<'a> {
    let (Values::Struct(children), true) = (&vector.values, read_type != data_type) else { return vector };
    let read_fields = read_type.get_children();
    let restore_field = |field: &Field| match read_fields.iter().position(|other| other.name == field.name) {
        Some(index) => restore_fields(children[index].clone(), &read_fields[index].data_type, &field.data_type),
        None => Vector::new_null(&field.data_type, vector.len),
    };
    Vector::new_struct(vector.len, data_type.get_children().iter().map(restore_field).collect())
        .with_validity(vector.validity)
}
