//! The `swap` mapper: Hadoop's InverseMapper.

use millrace::batch::{self, Batch, BatchMapper};
use millrace::prelude::*;

#[derive(Options)]
struct Swap;

impl BatchMapper for Swap {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        Ok(RecordType::new(input.value.clone(), input.key.clone()))
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        batch::emit(&Batch { keys: batch.values.clone(), values: batch.keys.clone() });
        Ok(())
    }
}

export!(Swap: BatchMapper);
