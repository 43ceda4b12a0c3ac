//! Numbers what it sees, in every role that can keep state.

use millrace::prelude::*;
use std::io::Write;

struct Numbering(i64);

impl Plugin for Numbering {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self(0))
    }
}

/// Emits each split's path, tag and number of records. Lines that say so go to the output `notes`, or are rejected.
impl StatefulMapper for Numbering {
    type In = (Ignored, Text);
    type Out = (Text, i64);

    fn map(&mut self, (): (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        if line.contains("note") {
            out.emit_to::<(Text, ())>("notes", line, ());
        }
        if line.contains("reject") {
            out.emit("taken back", 0);
            bail!("it said to");
        }
        self.0 += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(&format!("{}@{}", millrace::input_path(), millrace::input_tag()), self.0);
        Ok(())
    }
}

/// Numbers each task's keys, and ends with their count.
impl StatefulReducer for Numbering {
    type In = (Text, Ignored);
    type Out = (Text, i64);

    fn reduce(&mut self, key: &str, _: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        self.0 += 1;
        out.emit(key, self.0);
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<Self::Out>) -> Result {
        out.emit("total", self.0);
        Ok(())
    }
}

/// Numbers each file's keys.
impl StatefulOutputFormat for Numbering {
    type In = (Any, Ignored);

    fn write(&mut self, key: Value<'_>, (): (), out: &mut Vec<u8>) -> Result {
        self.0 += 1;
        Ok(writeln!(out, "{}. {key}", self.0)?)
    }
}

export!(Numbering: StatefulMapper + StatefulReducer + StatefulOutputFormat);
