//! The `values` mapper.

use millrace::batch::{self, Batch, BatchMapper, Column};
use millrace::prelude::*;

#[derive(Options)]
struct OnlyValues;

impl BatchMapper for OnlyValues {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        Ok(RecordType::new(input.value.clone(), Kind::Null))
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        batch::emit(&Batch { keys: batch.values.clone(), values: Column::nulls(batch.rows()) });
        Ok(())
    }
}

export!(OnlyValues: BatchMapper);
