use super::*;

const CSV: &str = "plugin = 'csv'";

#[test]
fn nothing_is_retyped_without_a_schema() {
    assert_eq!(read(CSV, "zip,n\n007, 1e3\n"), "{\"zip\":\"007\",\"n\":\" 1e3\"}\n");
}

#[test]
fn a_schema_types_its_columns_and_columns_picks_them() {
    let format = "plugin = 'csv', null = 'NA', columns = ['t', 'n', 'day'], \
        schema = { day = 'date', n = 'optional<i64>', t = 'optional<text>' }";
    assert_eq!(
        read(format, "day,x,n,t\n2024-02-29,x,\"7\",\"\"\n1969-12-31,x,NA,\n2000-01-01,x,,\"NA\""),
        "{\"t\":\"\",\"n\":7,\"day\":\"2024-02-29\"}\n{\"t\":null,\"n\":null,\"day\":\"1969-12-31\"}\n\
        {\"t\":\"NA\",\"n\":null,\"day\":\"2000-01-01\"}\n"
    );
    assert_usage_error(
        "plugin = 'csv', schema = { m = 'i64' }",
        "a,n\n1,2\n",
        &["unknown column `m`; the columns are `a`, `n`"],
    );
}

#[test]
fn quoted_text_that_looks_like_rows_is_never_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    for pieces in [&["1,2\n", "\"", "\r\n", ",", "é"][..], &["1,2\n", ",\n"], &["x"]] {
        let (mut file, mut rows) = (String::from("a,b\r\n"), String::new());
        for _ in 0..300 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let bare = ["5\" disk", "x", "y\"\"z"][random.usize(..pieces.len().min(3))];
            file += &format!("{bare},\"{}\"{}", text.replace('"', "\"\""), ["\n", "\r\n", "\r"][random.usize(..3)]);
            rows += &format!("{}\n", serde_json::json!({ "a": bare, "b": text }));
        }
        assert_eq!(read(CSV, &file), rows);
        assert_eq!(read(CSV, utf16(&file)), rows);
    }
}

#[test]
fn a_large_file_has_many_splits() {
    for row in ["1234,5678\n", "1,\"2\n3,4\"\n", "\"\",\"\n\n\n\"\n\n"] {
        let directory = TestDirectory::with([("in", "a,b\n".to_owned() + &row.repeat(100_000))]);
        directory.run(&job(CSV, "split-size = 100000", "'csv'"), &[]).succeeded();
        assert_eq!(directory.names("out").len(), 11, "{row:?}");
    }
}

#[test]
fn files_as_spreadsheets_save_them_read_like_clean_ones() {
    let rows = "{\"name\":\"Zoë\",\"n\":\"1\"}\n";
    for file in
        ["\u{feff}name;n\r\nZoë;1\r\n", "sep=;\nname;n\nZoë;1", "\nname\tn\r\rZoë\t1\r \r", "name,n,,\nZoë,1,,\n"]
    {
        assert_eq!(read(CSV, file), rows, "{file:?}");
    }
    assert_eq!(read("plugin = 'csv', skip-lines = 2, empty-rows = 'skip'", "5\" title,\n,\nname,n\n,\nZoë,1\n"), rows);
    assert_eq!(read("plugin = 'csv', encoding = 'windows-1252'", b"name,n\nZo\xeb,1\n"), rows);
    assert_eq!(read("plugin = 'csv', header = false, names = ['name', 'n']", "Zoë,1\n"), rows);
    // The second byte of this character is a bar.
    assert_eq!(read("plugin = 'csv', encoding = 'gbk'", b"a|b\n\x96\x7c|1\n"), "{\"a\":\"東\",\"b\":\"1\"}\n");
}

#[test]
fn an_ambiguous_file_gets_a_message_that_names_the_cause() {
    refuses(CSV, "Sales\n\nname;n\nx;1\n", &["`Sales`", "skip-lines"]);
    refuses(CSV, "Sales,,\n,,\na,b,c\n1,2,3\n", &["`Sales`", "skip-lines"]);
    refuses(CSV, "name;price, EUR\nx;1,5\n", &["both `;` and `,`", "`separator`"]);
    refuses(CSV, "a,b\n1,2\n,\n", &["byte 8", "empty-rows"]);
    refuses(CSV, b"a,b\nZo\xeb,1\n", &["byte 4", "`encoding`"]);
    refuses(CSV, "a,a\n1,2\n", &["two columns are named `a`"]);
    refuses("plugin = 'csv', schema = { n = 'f64' }", "a;n\nx;1,5\n", &["column `n`: `1,5` is not of type f64"]);
}

#[test]
fn malformed_rows_are_bad_records() {
    let file = "a,n\nx,1\nx\nx,2,3\n\"x\"y,4\nx,five\nx,6\n";
    let rows = "{\"a\":\"x\",\"n\":1}\n{\"a\":\"x\",\"n\":6}\n";
    let format = "plugin = 'csv', schema = { n = 'i32' }";
    assert_eq!(read_skipping(format, file, 4), (rows.into(), vec![8, 10, 16, 23]));
    assert_eq!(read_skipping(format, utf16(file), 4), (rows.into(), vec![18, 22, 34, 48]));
}

#[test]
fn a_quote_left_open_fails_whatever_bad_records_allows() {
    let directory = TestDirectory::with([("in", "a,b\n1,\"2\n".to_owned() + &"3,4\n".repeat(100_000))]);
    let job = job(CSV, "bad-records = { max = 9 }", "'csv'");
    directory.run(&job, &[]).failed(1, &["byte 4", "ends inside a quoted field"]);
    directory.run(&job, &["--record-size", "100000"]).failed(1, &["byte 4", "left open", "record-size"]);
}

#[test]
fn the_output_writes_every_value_exactly() {
    let file = r#"{"a;":"=1+1","b":"","c":[1,2]}
        {"a;":" x\"y\n","b":null,"c":[]}"#;
    let written = TestDirectory::with([("in", file)]).output_of(&job("plugin = 'jsonl'", "", "'csv'"), &[]);
    assert_eq!(written, "\"a;\",b,c\n=1+1,\"\",\"[1,2]\"\n\" x\"\"y\n\",,[]\n");
}

#[test]
fn spaces_around_quotes_are_not_part_of_the_field() {
    let file = "\"a\", \"b\"\n".to_owned() + &" \"x\" ,  \"1,\n\"\"2\"\"\"\n5\" , y \"z\"\n".repeat(40);
    let rows = "{\"a\":\"x\",\"b\":\"1,\\n\\\"2\\\"\"}\n{\"a\":\"5\\\" \",\"b\":\" y \\\"z\\\"\"}\n";
    assert_eq!(read(CSV, file), rows.repeat(40));
}

#[test]
fn any_number_of_title_lines_is_refused() {
    for title in ["Stock\nMarch\n".into(), "# a\n# b\n\n".into(), "# a note\n".repeat(500)] {
        for table in ["item;n\nbolt;4\n", "item\tn\nbolt\t4\nnut\t9\nEnd\n", "item|n\nbolt|4\n", "item,n\nbolt,4\n"] {
            let file = title.clone() + &table.repeat(100);
            refuses(CSV, &file, &["skip-lines"]);
            refuses("plugin = 'csv', header = false", title.clone() + &table.replace("End\n", ""), &["skip-lines"]);
        }
    }
    assert_eq!(read(CSV, "note\na\nb;c\nd\n"), "{\"note\":\"a\"}\n{\"note\":\"b;c\"}\n{\"note\":\"d\"}\n");
}

#[test]
fn the_rows_decide_between_two_separators_in_the_header() {
    assert_eq!(read(CSV, "id|last, first\n1|Doe\n"), "{\"id\":\"1\",\"last, first\":\"Doe\"}\n");
    assert_eq!(read(CSV, "id,a|b\n1,x\n"), "{\"id\":\"1\",\"a|b\":\"x\"}\n");
    refuses(CSV, "id|last, first\n1|Doe, J\n", &["both `|` and `,`", "`separator`"]);
}

#[test]
fn stray_quotes_do_not_join_the_rows_of_a_tsv() {
    let file = "id\ttitle\n1\t\"Open\n2\t12\"\n";
    refuses(CSV, file, &["byte 9", "`quote = \"\"`"]);
    assert_eq!(read("plugin = 'csv', quote = ''", file).lines().count(), 2);
    assert_eq!(read("plugin = 'csv', quote = '\"'", file).lines().count(), 1);
    assert_eq!(read(CSV, "id\ttitle\n1\t\"two\nlines\"\n"), "{\"id\":\"1\",\"title\":\"two\\nlines\"}\n");
}

#[test]
fn each_row_that_an_unclosed_quote_joins_is_a_bad_record() {
    let file = "id,t\n1,\"a\n2,x\n3,\"b\"\n4,c\n";
    assert_eq!(read_skipping(CSV, file, 3), ("{\"id\":\"4\",\"t\":\"c\"}\n".into(), vec![5, 10, 14]));
    let job = job(CSV, "bad-records = { max = 1 }", "'csv'");
    TestDirectory::with([("in", file)]).run(&job, &[]).failed(1, &["bad row at byte 5"]);
    assert_eq!(
        read_skipping("plugin = 'csv', schema = { id = 'i32' }", "id,t\nx,\"a\nb\"\n", 1),
        (String::new(), vec![5])
    );
}

#[test]
fn names_do_not_discard_a_first_row_of_data() {
    let format = "plugin = 'csv', names = ['item', 'n'], schema = { n = 'i32' }";
    refuses(format, "bolt,4\nnut,9\n", &["`header = false`"]);
    assert_eq!(read(format, "Item,Count\nnut,9\n"), "{\"item\":\"nut\",\"n\":9}\n");
}

#[test]
fn a_column_of_numbers_parses_as_each_number_does_alone() {
    let mut random = fastrand::Rng::with_seed(3);
    let make_text = |_| {
        String::from_iter(
            (0..random.usize(1..19)).map(|_| char::from(*random.choice(b"0001234567899991234567.-").unwrap())),
        )
    };
    let texts: Vec<_> =
        (0..8000).map(make_text).chain(["-", ".", "-0", "-0.0", "1e3", "1:", "/1", "+1"].map(String::from)).collect();
    let directory = TestDirectory::with([("in", format!("n\n{}\n", texts.join("\n")))]);
    for ty in ["i32", "i64", "f64", "optional<decimal(9, 3)>", "decimal(30, 12)"] {
        let bad_records = "bad-records = { max = 9000 }";
        let by_column = job(&format!("plugin = 'csv', schema = {{ n = '{ty}' }}"), bad_records, "'text'");
        let by_value =
            job(CSV, &format!("{bad_records}\nmapper = {{ plugin = 'select', types = {{ n = '{ty}' }} }}"), "'text'");
        let expected = directory.output_of(&by_value, &[]);
        assert!(expected.lines().count() > 1000 && directory.output_of(&by_column, &[]) == expected, "{ty}");
    }
}

#[test]
fn a_speculative_split_inside_quotes_is_detected() {
    let rows = ("x".repeat(1000) + ",1\n").repeat(35_000);
    let directory = TestDirectory::with([("in", format!("a,b\n{rows}\"{rows}\",2\n"))]);
    let count_rows = |format| {
        let mapper = "mapper = { plugin = 'select', key = 'b', count = true }\n[reduce]\nreducer = 'sum'";
        job(format, mapper, "'text'")
    };
    directory.run(&count_rows(CSV), &[]).failed(1, &["crosses the end of a split", "`quote = '\"'`"]);
    assert_eq!(directory.output_of(&count_rows("plugin = 'csv', quote = '\"'"), &[]), "1\t35000\n2\t1\n");
    directory.write("in", format!("a,b\n{rows}\"x\n,\",2\n{rows}"));
    assert_eq!(directory.output_of(&count_rows(CSV), &[]), "1\t70000\n2\t1\n");
}
