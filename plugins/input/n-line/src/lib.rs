//! The `n-line` input format: Hadoop's NLineInputFormat.

use millrace::lines::LineFormat;
use millrace::prelude::*;

#[derive(Options)]
struct NLineOptions {
    /// How many lines each map task gets.
    #[option(default = 1)]
    lines: u64,
    /// The character set, unless a byte order mark says; by default UTF-8.
    encoding: Option<String>,
}

struct NLine {
    format: LineFormat,
    lines: u64,
}

impl Plugin for NLine {
    type Options = NLineOptions;

    fn new(options: NLineOptions) -> Result<Self> {
        if options.lines == 0 {
            bail!("`lines` must be at least 1");
        }
        Ok(Self { format: LineFormat::new(None, options.encoding.as_deref())?, lines: options.lines })
    }
}

impl InputFormat for NLine {
    type Out = (i64, RawText);

    fn splitting(&self) -> Splitting {
        Splitting::Listed
    }

    fn list_splits(&self, whole: &Split, _: u64) -> Result<Vec<u64>> {
        let (mut starts, mut seen) = (Vec::new(), 0);
        self.format.offsets(whole, |offset| {
            if seen == self.lines {
                starts.push(offset);
                seen = 0;
            }
            seen += 1;
        })?;
        Ok(starts)
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        self.format.read_aligned(split, |lines| {
            lines.emit(out);
            Ok(())
        })
    }
}

export!(NLine: InputFormat);
