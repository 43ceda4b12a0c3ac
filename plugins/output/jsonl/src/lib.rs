//! The `jsonl` output format.

use millrace::batch::{self, Batch, BatchOutputFormat, Cutting, append};
use millrace::codecs::Codec;
use millrace::prelude::*;

#[derive(Default)]
struct Jsonl {
    /// What goes before each column's value: a comma if need be, its name and a colon.
    labels: Vec<Vec<u8>>,
    out: Vec<u8>,
}

impl Plugin for Jsonl {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self::default())
    }
}

impl BatchOutputFormat for Jsonl {
    fn cutting(&self) -> Cutting {
        Cutting::Anywhere
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        let label = |(at, column): (usize, &Type)| {
            let mut label = Vec::from_iter((at > 0).then_some(b','));
            Value::Text(column.name.as_bytes()).print_json(&mut label);
            label.push(b':');
            label
        };
        self.labels = table::columns(input)?.iter().enumerate().map(label).collect();
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        self.out.clear();
        for row in 0..batch.rows() {
            self.out.push(b'{');
            for (label, column) in self.labels.iter().zip(&columns) {
                append(&mut self.out, label);
                column.get(row).print_json(&mut self.out);
            }
            append(&mut self.out, b"}\n");
        }
        if let Err(reason) = simdutf8::compat::from_utf8(&self.out) {
            let row = self.out[..reason.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            let reason = "a record has text that is not UTF-8, which JSON cannot hold; set `encoding` on its input";
            return Err(Error::new(reason).at(row as u64));
        }
        batch::write(&self.out);
        Ok(())
    }
}

export!(Jsonl: BatchOutputFormat);
