//! The `identity` mapper: Hadoop's Mapper.

use millrace::batch::{self, Batch, BatchMapper};
use millrace::prelude::*;

#[derive(Options)]
struct Identity;

impl BatchMapper for Identity {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        Ok(input.clone())
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        batch::emit(batch);
        Ok(())
    }
}

export!(Identity: BatchMapper);
