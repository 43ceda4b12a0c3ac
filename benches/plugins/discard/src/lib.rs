//! A mapper that emits nothing, so that a job's time is its input format's.

use millrace::prelude::*;

#[derive(Options)]
struct Discard;

impl Mapper for Discard {
    type In = (Ignored, Ignored);
    type Out = ((), ());

    fn map(&self, _key: (), _value: (), _out: &mut Emitter<Self::Out>) -> Result {
        Ok(())
    }
}

export!(Discard: Mapper);
