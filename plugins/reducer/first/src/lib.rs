//! The `first` combiner and reducer.

use millrace::prelude::*;
use ranking::{BestValueAggregator, Ranking, Rule};

#[derive(Options)]
struct First;

impl Rule for First {
    fn ranking(&self, _: &Type) -> Result<Option<Ranking>> {
        Ok(None)
    }
}

export!(BestValueAggregator<First>: BatchCombiner + Reducer + Combining);
