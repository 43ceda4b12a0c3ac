//! The `min` combiner and reducer.

use millrace::prelude::*;
use ranking::{BestValueAggregator, Ranking, Rule};

#[derive(Options)]
struct Min {
    /// The fields of a row that decide which is least; by default the whole value.
    by: Vec<String>,
}

impl Rule for Min {
    fn ranking(&self, ty: &Type) -> Result<Option<Ranking>> {
        Ranking::new(ty, &self.by, std::cmp::Ordering::Less).map(Some)
    }
}

export!(BestValueAggregator<Min>: BatchCombiner + Reducer + Combining);
