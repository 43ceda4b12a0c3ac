//! The `join` workload's reducer.

use millrace::prelude::*;

#[derive(Options)]
struct Join;

impl Reducer for Join {
    type In = (Text, Text);
    type Out = (Text, (Text, Text, Text));

    fn reduce(&self, url: &str, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let (mut rank, mut class, mut meta) = (None, None, None);
        for entry in values {
            match entry.tag() {
                "rank" => rank = Some(entry),
                "class" => class = Some(entry),
                _ => meta = Some(entry),
            }
        }
        if let (Some(rank), Some(class), Some(meta)) = (rank, class, meta)
            && class.value() != "spam"
        {
            out.emit(url, (rank.value(), class.value(), meta.value()));
        }
        Ok(())
    }
}

export!(Join: Reducer);
