//! The `fixed-length` output format: Hadoop's TeraOutputFormat.

use millrace::batch::append;
use millrace::prelude::*;

#[derive(Options)]
struct FixedLength;

impl OutputFormat for FixedLength {
    type In = (Any, Any);

    fn check(&self, input: &RecordType) -> Result {
        if ![input.key.kind, input.value.kind].iter().all(|kind| kind.has_heap() || *kind == Kind::Null) {
            bail!("it takes keys and values of bytes, text or null");
        }
        Ok(())
    }

    #[inline(always)]
    fn write(&self, key: Value<'_>, value: Value<'_>, out: &mut Vec<u8>) -> Result {
        append(out, key.as_bytes().unwrap_or_default());
        append(out, value.as_bytes().unwrap_or_default());
        Ok(())
    }
}

export!(FixedLength: OutputFormat);
