//! Stops a map phase once it has made the first rows in input order, which is all that a query's `limit` needs.

use anyhow::{Error, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;

pub struct RowLimit {
    max_row_count: u64,
    /// By task index, for the tasks that have emitted.
    row_counts: Mutex<BTreeMap<usize, u64>>,
    /// The error of the earliest task that failed. It counts only if the rows before it are too few.
    failure: Mutex<Option<(usize, Error)>>,
}

impl RowLimit {
    pub fn new(max_row_count: u64) -> Self {
        Self { max_row_count, row_counts: Mutex::default(), failure: Mutex::default() }
    }

    pub fn add_rows(&self, task_index: usize, row_count: usize) {
        *self.row_counts.lock().entry(task_index).or_default() += row_count as u64;
    }

    fn has_enough_rows(&self, task_index: usize) -> bool {
        self.row_counts.lock().range(..=task_index).map(|(_, count)| count).sum::<u64>() >= self.max_row_count
    }

    /// Whether no further row of the task `task_index` can be in the result.
    pub fn should_stop(&self, task_index: usize) -> bool {
        let follows_failure = self.failure.lock().as_ref().is_some_and(|(failed_index, _)| *failed_index < task_index);
        follows_failure || self.has_enough_rows(task_index)
    }

    pub fn record_failure(&self, task_index: usize, error: Error) {
        let mut failure = self.failure.lock();
        if failure.as_ref().is_none_or(|(failed_index, _)| task_index < *failed_index) {
            *failure = Some((task_index, error));
        }
    }

    /// Once every task has ended, returns the failure that one thread would have met.
    pub fn finish(&self) -> Result<()> {
        let failure = self.failure.lock().take();
        failure.filter(|(task_index, _)| !self.has_enough_rows(*task_index)).map_or(Ok(()), |(_, error)| Err(error))
    }
}
