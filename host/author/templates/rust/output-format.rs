use millrace::prelude::*;
use std::io::Write;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct Report {
    /// The first line of each file.
    #[option(default = "Counts")]
    title: String,
}

impl OutputFormat for Report {
    type In = (Text, i64);

    fn begin(&self, out: &mut Vec<u8>) -> Result {
        Ok(writeln!(out, "{}", self.title)?)
    }

    fn write(&self, word: &str, count: i64, out: &mut Vec<u8>) -> Result {
        Ok(writeln!(out, "{count:>6} {word}")?)
    }
}

export!(Report: OutputFormat);

#[test]
fn counts_line_up_under_the_title() -> Result {
    let report = Report { title: "Words".into() };
    let file = testing::write(report, [("mill", 12), ("race", 1)])?;
    assert_eq!(file, b"Words\n    12 mill\n     1 race\n");
    Ok(())
}
