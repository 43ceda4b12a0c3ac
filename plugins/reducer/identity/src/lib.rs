//! The `identity` reducer: Hadoop's Reducer.

use millrace::batch::{self, BatchReducer, Groups};
use millrace::prelude::*;
use millrace::{CombinedValues, Combining};

#[derive(Options)]
struct Identity;

impl BatchReducer for Identity {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType, _: &[String]) -> Result<RecordType> {
        Ok(input.clone())
    }

    fn reduce(&mut self, batches: Groups) -> Result {
        batches.for_each(|groups| batch::emit(groups.batch()));
        Ok(())
    }
}

impl Combining for Identity {
    fn get_combined_values(&self) -> CombinedValues {
        CombinedValues::PerKey
    }
}

export!(Identity: BatchReducer + Combining);
