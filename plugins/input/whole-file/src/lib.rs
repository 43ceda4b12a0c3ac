//! The `whole-file` input format.

use millrace::prelude::*;

#[derive(Options)]
struct WholeFile;

impl InputFormat for WholeFile {
    type Out = (RawText, Bytes);

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        out.emit_large(0, &split.get_relative_path(), split.open(0).rest()?);
        Ok(())
    }
}

export!(WholeFile: InputFormat);
