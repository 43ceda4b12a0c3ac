//! The `count` reducer.

use millrace::prelude::*;
use millrace::{CombinedValues, Combining};

#[derive(Options)]
struct Count;

impl Reducer for Count {
    type In = (Any, Ignored);
    type Out = (Any, i64);

    fn reduce(&self, key: Value<'_>, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(key, values.skip_rest() as i64);
        Ok(())
    }
}

impl Combining for Count {
    fn get_combined_values(&self) -> CombinedValues {
        CombinedValues::Unsupported
    }
}

export!(Count: Reducer + Combining);
