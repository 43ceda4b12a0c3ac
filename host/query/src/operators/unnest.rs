//! A row for each item of a list.

use super::{Chunk, Downstream, Operator, get_chunk_rows, get_max_row_bytes, take_rows};
use crate::vector::NULL_INDEX;
use anyhow::Result;
use millrace_system::profile;

pub struct Unnest {
    pub list_count: usize,
}

impl Operator for Unnest {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: unnest");
        let (lists, others) = chunk.columns.split_at(self.list_count);
        let ranges = Vec::from_iter(lists.iter().map(|list| Vec::from_iter(list.get_item_ranges())));
        let get_length = |row: usize| ranges.iter().map(|ranges| ranges[row].len()).max().unwrap_or(0);
        let mut positions =
            (0..chunk.row_count).flat_map(|row| (0..get_length(row)).map(move |index| (row as u32, index)));
        let chunk_rows = get_chunk_rows(get_max_row_bytes(others));
        loop {
            let (rows, indexes): (Vec<_>, Vec<_>) = positions.by_ref().take(chunk_rows).unzip();
            if rows.is_empty() {
                return Ok(());
            }
            let items = lists.iter().zip(&ranges).map(|(list, ranges)| {
                let item_rows = rows.iter().zip(&indexes).map(|(row, index)| ranges[*row as usize].clone().nth(*index));
                list.get_spans_and_items()
                    .1
                    .take_or_null(&Vec::from_iter(item_rows.map(|row| row.map_or(NULL_INDEX, |row| row as u32))))
            });
            let columns = items.chain(take_rows(others, &rows)).collect();
            next.push(Chunk { row_count: rows.len(), columns, origins: chunk.take_origins(&rows) })?;
        }
    }
}
