//! The build rows of one key of a merge join, when they are too many for memory.

use anyhow::{Context, Result};
use millrace_shuffle::Scratch;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// An unnamed file of blocks of encoded rows.
pub struct SpillFile {
    file: File,
    size: u64,
    pub blocks: Vec<SpilledBlock>,
}

pub struct SpilledBlock {
    offset: u64,
    row_count: usize,
    heap_bytes: usize,
    /// For a full join, whether each row has had a match.
    pub is_matched: Vec<bool>,
}

impl SpillFile {
    pub fn create(directory: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(directory)
            .with_context(|| format!("cannot spill to {}; set `temp-dir`", directory.display()))?;
        Ok(Self { file, size: 0, blocks: Vec::new() })
    }

    pub fn write_block(&mut self, rows: &Scratch, is_matched: Vec<bool>) -> Result<()> {
        self.blocks.push(SpilledBlock {
            offset: self.size,
            row_count: rows.spans.len(),
            heap_bytes: rows.heap.len(),
            is_matched,
        });
        for bytes in [&rows.heap, rows.spans.as_flattened()] {
            self.file.write_all(bytes).context("cannot spill the rows of a join; free some space under `temp-dir`")?;
            self.size += bytes.len() as u64;
        }
        Ok(())
    }

    /// Replaces `rows` by those of the block at `block_index`.
    pub fn read_block(&self, block_index: usize, rows: &mut Scratch) -> Result<()> {
        let SpilledBlock { offset, row_count, heap_bytes, .. } = self.blocks[block_index];
        rows.heap.resize(heap_bytes, 0);
        rows.spans.resize(row_count, Default::default());
        let result = self.file.read_exact_at(&mut rows.heap, offset);
        let result =
            result.and_then(|()| self.file.read_exact_at(rows.spans.as_flattened_mut(), offset + heap_bytes as u64));
        result.context("cannot read back the spilled rows of a join; check the disk under `temp-dir`")
    }
}
