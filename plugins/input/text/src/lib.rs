//! The `text` input format: Hadoop's TextInputFormat.

use millrace::lines::LineFormat;
use millrace::prelude::*;

#[derive(Options)]
struct TextOptions {
    /// What ends a record, in place of LF, CR or CRLF.
    delimiter: Option<String>,
    /// The character set, unless a byte order mark says; by default UTF-8.
    encoding: Option<String>,
}

struct TextFormat(LineFormat);

impl Plugin for TextFormat {
    type Options = TextOptions;

    fn new(options: TextOptions) -> Result<Self> {
        LineFormat::new(options.delimiter, options.encoding.as_deref()).map(Self)
    }
}

impl InputFormat for TextFormat {
    type Out = (i64, RawText);

    fn splitting(&self) -> Splitting {
        self.0.splitting()
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        self.0.read(split, |lines| {
            lines.emit(out);
            Ok(())
        })
    }
}

export!(TextFormat: InputFormat);

#[cfg(test)]
mod tests {
    use super::*;

    fn read(delimiter: Option<&str>, file: &[u8]) -> Vec<String> {
        let options = TextOptions { delimiter: delimiter.map(String::from), encoding: None };
        testing::read(&TextFormat::new(options).unwrap(), file).unwrap()
    }

    #[test]
    fn lines_end_at_lf_cr_or_crlf() {
        assert_eq!(read(None, b"\xef\xbb\xbfa\r\n\rb\nc"), ["0\ta", "6\t", "7\tb", "9\tc"]);
    }

    #[test]
    fn a_delimiter_that_overlaps_itself_matches_leftmost_at_any_split() {
        assert_eq!(read(Some("aa"), b"xaaaaay"), ["0\tx", "3\t", "5\tay"]);
        assert_eq!(read(Some("|+|"), b"1|+|+|+|2"), ["0\t1", "4\t+", "8\t2"]);
    }
}
