use millrace::lines::LineFormat;
use millrace::prelude::*;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct Pairs {
    /// What stands between a name and its number.
    #[option(default = "=")]
    separator: String,
}

impl Pairs {
    fn parse<'a>(&self, line: &'a [u8]) -> Option<(&'a str, i64)> {
        let (name, number) = str::from_utf8(line).ok()?.split_once(&self.separator)?;
        Some((name.trim(), number.trim().parse().ok()?))
    }
}

impl InputFormat for Pairs {
    type Out = (Text, i64);

    /// `LineFormat` gives each line to exactly one split, wherever the file is cut.
    fn splitting(&self) -> Splitting {
        Splitting::AnyByte
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        LineFormat::default().read(split, |lines| {
            for (offset, line) in lines.iter() {
                match self.parse(line) {
                    Some((name, number)) => out.emit(offset, name, number),
                    None if line.trim_ascii().is_empty() => {}
                    None => out.reject(offset, format!("expected NAME{}NUMBER", self.separator)),
                }
            }
            Ok(())
        })
    }
}

export!(Pairs: InputFormat);

#[test]
fn each_line_is_a_record() -> Result {
    let format = Pairs { separator: "=".into() };
    let records = testing::read(&format, b"flour=12\r\nbran = 3")?;
    assert_eq!(records, ["flour\t12", "bran\t3"]);
    Ok(())
}
