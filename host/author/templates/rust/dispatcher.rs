use millrace::prelude::*;

/// Any fields would be options that the job file may set.
#[derive(Options)]
struct ByFirstLine;

/// Picks one of the job's `[input.choices.NAME]` tables for each file. None skips the file.
impl Dispatcher for ByFirstLine {
    fn choose(&self, _path: &str, head: &[u8]) -> Result<Option<&str>> {
        let mut first_line = head.iter().take_while(|byte| !b"\r\n".contains(byte));
        let has_tab = first_line.any(|byte| *byte == b'\t');
        Ok(Some(if has_tab { "table" } else { "prose" }))
    }
}

export!(ByFirstLine: Dispatcher);

#[test]
fn a_tab_in_the_first_line_means_a_table() -> Result {
    assert_eq!(ByFirstLine.choose("a", b"flour\t12\n")?, Some("table"));
    assert_eq!(ByFirstLine.choose("b", b"the mill\n\trace")?, Some("prose"));
    Ok(())
}
