//! The `max` combiner and reducer.

use millrace::prelude::*;
use ranking::{BestValueAggregator, Ranking, Rule};

#[derive(Options)]
struct Max {
    /// The fields of a row that decide which is greatest; by default the whole value.
    by: Vec<String>,
}

impl Rule for Max {
    fn ranking(&self, ty: &Type) -> Result<Option<Ranking>> {
        Ranking::new(ty, &self.by, std::cmp::Ordering::Greater).map(Some)
    }
}

export!(BestValueAggregator<Max>: BatchCombiner + Reducer + Combining);
