//! A dispatcher that picks each file's format, and an input format to copy from.

use millrace::lines::LineFormat;
use millrace::prelude::*;

#[derive(Options)]
struct MixedFolder;

impl Dispatcher for MixedFolder {
    fn choose(&self, path: &str, head: &[u8]) -> Result<Option<&str>> {
        Ok(match path.rsplit('.').next() {
            _ if head.starts_with(b"SEQ\x06") => Some("binary"),
            Some("tsv") => Some("table"),
            Some("conf") => Some("pairs"),
            Some("md") => None,
            _ => bail!("expected a SequenceFile, or a name that ends in .tsv, .conf or .md"),
        })
    }
}

/// Lines of `name = value`, where `#` starts a comment line.
impl InputFormat for MixedFolder {
    type Out = (Text, Text);

    /// `LineFormat` gives each line to exactly one split, so the host may cut a file anywhere. Leave this
    /// method out if your format must read a file from its start, and read `split.open(0)`.
    fn splitting(&self) -> Splitting {
        Splitting::AnyByte
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        LineFormat::default().read(split, |lines| {
            for (offset, line) in lines.iter() {
                match str::from_utf8(line).map(str::trim) {
                    Ok(line) if line.is_empty() || line.starts_with('#') => {}
                    Ok(line) if let Some((name, value)) = line.split_once('=') => {
                        out.emit(offset, name.trim_end(), value.trim_start());
                    }
                    // This fails the job and names the file and offset, unless the input has `bad-records`.
                    _ => out.reject(offset, "expected name = value, in UTF-8"),
                }
            }
            Ok(())
        })
    }
}

export!(MixedFolder: Dispatcher + InputFormat);
