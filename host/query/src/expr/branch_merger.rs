//! The merging of the branches of `case` and `coalesce`.

use crate::vector::{Vector, compose_indexes, get_set_indexes};

/// Interleaves the results of branches that were evaluated for different rows.
pub(super) struct BranchMerger<'a> {
    /// The rows that no branch has taken.
    pub remaining_rows: Vec<u32>,
    /// The index of each row in the concatenation of `branches`.
    source_rows: Vec<u32>,
    pub branches: Vec<Vector<'a>>,
    total_len: u32,
}

impl<'a> BranchMerger<'a> {
    pub fn new(row_count: usize) -> Self {
        let remaining_rows = (0..row_count as u32).collect();
        Self { remaining_rows, source_rows: vec![0; row_count], branches: Vec::new(), total_len: 0 }
    }

    /// Removes and returns the remaining rows whose element of `flags` is true.
    pub fn remove_rows(&mut self, flags: &[bool]) -> Vec<u32> {
        let removed_rows = compose_indexes(&self.remaining_rows, &get_set_indexes(flags));
        let kept_indexes = get_set_indexes(&Vec::from_iter(flags.iter().map(|flag| !flag)));
        self.remaining_rows = compose_indexes(&self.remaining_rows, &kept_indexes);
        removed_rows
    }

    /// `values` has one row for each of `rows`, or one row for all of them.
    pub fn add_branch(&mut self, rows: &[u32], values: Vector<'a>) {
        let stride = u32::from(values.len > 1);
        for (index, row) in (0..).zip(rows) {
            self.source_rows[*row as usize] = self.total_len + index * stride;
        }
        self.total_len += values.len as u32;
        self.branches.push(values);
    }

    pub fn merge_branches(self) -> Vector<'a> {
        Vector::concat(&self.branches).take(&self.source_rows)
    }
}
