//! What `words` does in the `wordcount` workload, a record at a time.

use millrace::prelude::*;

#[derive(Options)]
struct Words;

impl Mapper for Words {
    type In = (i64, Text);
    type Out = (Text, i64);

    fn map(&self, _offset: i64, line: &str, out: &mut Emitter<Self::Out>) -> Result {
        for word in words(&lowercase(line)).without_punctuation() {
            out.emit(word, 1);
        }
        Ok(())
    }
}

export!(Words: Mapper);
