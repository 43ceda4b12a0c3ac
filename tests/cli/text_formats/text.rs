use super::*;

const LINE_FORMATS: [&str; 5] = ["text", "key-value-text", "n-line", "csv", "jsonl"];

fn make_tar_header() -> Vec<u8> {
    let mut header = vec![0; 512];
    header[..5].copy_from_slice(b"a.txt");
    header[148..156].fill(b' ');
    header[257..262].copy_from_slice(b"ustar");
    let checksum: u32 = header.iter().map(|byte| u32::from(*byte)).sum();
    header[148..155].copy_from_slice(format!("{checksum:06o}\0").as_bytes());
    header
}

#[test]
fn binary_files_are_not_read_as_lines() {
    for (file, expected) in [
        (make_tar_header(), "a tar archive"),
        (b"ORC\n\x06\x12\x04\x08\x03P\0".to_vec(), "an ORC file"),
        (b"ARROW1\0\0\xff\xff\xff\xff".to_vec(), "an Arrow file"),
        (b"\xff\xff\xff\xff\x78\0\0\0\x10\0".to_vec(), "an Arrow stream"),
        (utf16("{\"a\":1}\r\n").split_off(2), "`encoding = \"utf-16le\"`"),
    ] {
        LINE_FORMATS.iter().for_each(|plugin| refuses(&format!("plugin = '{plugin}'"), &file, &[expected]));
    }
}

#[test]
fn a_nul_delimiter_is_not_mistaken_for_utf16() {
    assert_eq!(read(r#"plugin = 'text', delimiter = "\u0000""#, "a\0b\0c\0").lines().count(), 3);
}

#[test]
fn a_separator_in_a_field_of_a_row_is_refused_or_escaped() {
    for (field, escaped) in [("x\ny", r"x\ny"), ("x\ry", r"x\ry"), ("x\ty\\", r"x\ty\\")] {
        let directory = TestDirectory::with([("in", format!("a,b\n1,2\n3,\"{field}\"\n"))]);
        directory
            .run(&job("plugin = 'csv'", "", "'text'"), &[])
            .failed(1, &["the field `b` contains", "`escape = true`"]);
        let output = directory.output_of(&job("plugin = 'csv'", "", "{ plugin = 'text', escape = true }"), &[]);
        assert_eq!(output, format!("1\t2\n3\t{escaped}\n"));
        let plain_value = job("plugin = 'csv'", "mapper = { plugin = 'select', value = 'b' }", "'text'");
        assert_eq!(directory.output_of(&plain_value, &[]), format!("2\n{field}\n"));
    }
}
