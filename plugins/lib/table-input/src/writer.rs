//! Emits a table's rows, with the columns that come from directories.

use crate::directories::Directory;
use millrace::batch::{Batch, Builder, Column};
use millrace::prelude::*;

/// Takes the stored columns of a split's rows.
pub struct RowWriter<'a> {
    out: &'a mut Records<((), Any)>,
    row_type: Type,
    directories: Vec<Directory>,
    /// In ascending order of `index`.
    constants: Vec<ConstantColumn>,
}

struct ConstantColumn {
    /// Its position in the emitted row.
    index: usize,
    value: Builder,
    /// `value`, once for each row of the last batch.
    copies: Builder,
}

/// Makes `copies` hold `row_count` rows of `value`, a scalar or an optional one. Text is stored once.
fn repeat_value(value: &Column<'_>, row_count: usize, copies: &mut Builder) {
    if copies.rows() >= row_count {
        return copies.truncate(row_count);
    } else if let [child] = &value.children[..] {
        copies.push_values(&value.values.repeat(row_count - copies.rows()));
        return repeat_value(child, row_count, &mut copies.children[0]);
    } else if copies.rows() == 0 {
        copies.extend(value, 0..1);
    }
    (copies.rows()..row_count).for_each(|_| copies.repeat_last());
}

impl<'a> RowWriter<'a> {
    pub(crate) fn new(out: &'a mut Records<((), Any)>, directories: Vec<Directory>) -> Result<Self> {
        let row_type = out.types().value;
        let mut constants = Vec::new();
        for (index, ty) in row_type.children.iter().enumerate() {
            if let Some(directory) = directories.iter().find(|directory| directory.name == ty.name) {
                let value = directory.parse_value(ty).map_err(|reason| format!("column `{}`: {reason}", ty.name))?;
                constants.push(ConstantColumn { index, value, copies: Builder::new(ty) });
            }
        }
        Ok(Self { out, row_type, directories, constants })
    }

    /// The row type without the columns that come from directories.
    pub(crate) fn get_stored_type(&self) -> Type {
        let mut stored = self.row_type.clone();
        stored.children.retain(|column| self.directories.iter().all(|directory| directory.name != column.name));
        stored
    }

    /// The columns that come from directories. A format ignores stored fields of these names.
    pub fn get_directory_names(&self) -> Vec<String> {
        self.directories.iter().map(|directory| directory.name.clone()).collect()
    }

    /// Emits `row_count` rows of the stored `columns`. `offsets` has one entry for each row, or is empty.
    pub fn emit_columns(&mut self, columns: Vec<Column<'_>>, row_count: usize, offsets: &[u64]) {
        if row_count == 0 {
            return;
        }
        let mut children: Vec<Column<'_>> = columns;
        for constant in &mut self.constants {
            repeat_value(&constant.value.column(), row_count, &mut constant.copies);
            children.insert(constant.index, constant.copies.column());
        }
        let values = Column { ty: &self.row_type, children, ..Column::nulls(row_count) };
        self.out.emit_batch(&Batch { keys: Column::nulls(row_count), values }, offsets);
    }

    /// Emits `rows`, which start at `offsets`, and clears both.
    pub fn flush_rows(&mut self, rows: &mut Builder, offsets: &mut Vec<u64>) {
        self.emit_columns(rows.column().children, offsets.len(), offsets);
        rows.truncate(0);
        offsets.clear();
    }

    /// Reports the row at `offset` as a bad record.
    pub fn reject(&mut self, offset: u64, reason: impl std::fmt::Display) {
        self.out.reject(offset, reason);
    }
}
