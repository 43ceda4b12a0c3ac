//! CSV and XML columns that `schema` omits.

use super::*;

const FORMATS: [&str; 2] = ["csv", "xml"];

/// A file of the columns `k` and `v`.
fn make_table(plugin: &str, rows: &[[&str; 2]]) -> String {
    let format_rows = |format_row: fn(&[&str; 2]) -> String| rows.iter().map(format_row).collect::<String>();
    match plugin {
        "csv" => format!("k,v\n{}", format_rows(|[k, v]| format!("{k},{v}\n"))),
        _ => format!("<t>{}</t>", format_rows(|[k, v]| format!("<row><k>{k}</k><v>{v}</v></row>"))),
    }
}

fn make_ranking_job(format: &str, select: &str, reduce: &str) -> String {
    job(format, &format!("mapper = {{ plugin = 'select', key = 'k', {select} }}\n[reduce]\n{reduce}"), "'text'")
}

#[test]
fn numbers_rank_by_value_and_keep_their_spelling() {
    for plugin in FORMATS {
        let rows = [["a", "9"], ["a", ""], ["a", "100"], ["a", "007"], ["a", "10.5"]];
        let directory = TestDirectory::with([("in", make_table(plugin, &rows))]);
        for (select, reduce, expected) in [
            ("value = 'v'", "reducer = 'max'", "a\t100\n"),
            ("value = 'v'", "reducer = 'min'\ncombiner = 'min'", "a\t007\n"),
            ("count = false", "reducer = 'min'", "a\t007\n"),
            ("count = false", "reducer = { plugin = 'top', n = 2, by = 'v' }", "a\t100\na\t10.5\n"),
            ("value = 'v', types = { v = 'text' }", "reducer = 'max'", "a\t9\n"),
        ] {
            let job = make_ranking_job(&format!("plugin = '{plugin}'"), select, reduce);
            assert_eq!(directory.output_of(&job, &[]), expected, "{plugin}: {reduce}");
        }
    }
}

#[test]
fn an_order_that_depends_on_the_type_is_refused() {
    for [first, second] in [["9", "NA"], ["$9", "$10"], ["31/12/2023", "01/01/2024"]] {
        let directory = TestDirectory::with([("in", make_table("csv", &[["a", first], ["a", second]]))]);
        for reduce in ["reducer = 'max'", "reducer = 'min'\ncombiner = 'min'", "reducer = 'top'"] {
            directory
                .run(&make_ranking_job("plugin = 'csv'", "value = 'v'", reduce), &[])
                .failed(1, &[first, second, "`schema`"]);
        }
    }
}

/// An inner join of `left` and `right` by `k`, with further options for each format.
fn join_tables(plugin: &str, options: [&str; 2], left: &[[&str; 2]], right: &[[&str; 2]]) -> String {
    let directory = TestDirectory::with([("0", make_table(plugin, left)), ("1", make_table(plugin, right))]);
    let make_input = |index: usize| {
        let format = format!("{{ plugin = '{plugin}', schema = {{ {} }} }}", options[index]);
        format!("[[input]]\npath = '{index}'\nformat = {format}\nmapper = {{ plugin = 'select', key = 'k' }}\n")
    };
    directory.output_of(
        &(make_input(0) + &make_input(1) + "[reduce]\nreducer = 'join'\ntasks = 3\n[output]\npath = 'out'"),
        &[],
    )
}

#[test]
fn empty_keys_match_nothing_unless_they_are_declared_as_text() {
    let rows = [["", "1"], ["7", "2"]];
    FORMATS.iter().for_each(|plugin| assert_eq!(join_tables(plugin, [""; 2], &rows, &rows), "7\t2\t2\n"));
    assert_eq!(join_tables("csv", ["k = 'text'", ""], &rows, &rows), "7\t2\t2\n");
    assert_eq!(join_tables("csv", ["k = 'text'"; 2], &rows[..1], &rows), "\t1\t1\n");
}

#[test]
fn negative_zero_joins_zero() {
    for schema in ["k = 'f64'", "k = 'optional<f32>'"] {
        assert_eq!(join_tables("csv", [schema; 2], &[["-0.0", "a"]], &[["0.0", "b"]]), "0.0\ta\tb\n");
    }
}

#[test]
fn the_null_option_applies_without_a_schema() {
    let rows = read("plugin = 'csv', null = 'NA'", "a,b\n007,NA\n\"NA\",\n");
    assert_eq!(rows, "{\"a\":\"007\",\"b\":null}\n{\"a\":\"NA\",\"b\":null}\n");
}

#[test]
fn untyped_text_is_written_as_text() {
    let directory = TestDirectory::with([("in", make_table("csv", &[["a", "007"], ["b", ""]]))]);
    let mapper = "mapper = { plugin = 'select', value = 'v' }";
    assert!(
        directory
            .output_of(&job("plugin = 'csv'", mapper, "'sequence-file'"), &[])
            .contains("org.apache.hadoop.io.Text")
    );
    assert_eq!(
        directory.output_of(&job("plugin = 'csv'", mapper, "'jsonl'"), &[]),
        "{\"value\":\"007\"}\n{\"value\":\"\"}\n"
    );
}
