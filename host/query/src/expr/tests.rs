//! Expressions from SQL text to values. `tests/peers/queries` compares many more with DuckDB.

use super::cast::{format_literal, write_value};
use super::{Evaluation, Evaluator, Expr, NoPlugins, Scope, bind};
use crate::error::{QueryError, Result};
use crate::types::{DataType, Field};
use crate::vector::Vector;
use sqlparser::ast::{self, Ident};
use sqlparser::{dialect::DuckDbDialect, parser::Parser};

/// Columns by name.
pub(crate) struct TestScope(pub Vec<Field>);

impl Scope for TestScope {
    fn resolve_column(&mut self, parts: &[Ident]) -> Result<(Expr, usize)> {
        let index = self.0.iter().position(|field| field.name == parts[0].value);
        index.map(|index| (Expr::new_column(index, &self.0[index]), 1)).ok_or_else(|| QueryError::new("no such column"))
    }
}

pub(crate) fn parse_expr(sql: &str) -> ast::Expr {
    Parser::new(&DuckDbDialect).try_with_sql(sql).unwrap().parse_expr().unwrap()
}

pub(crate) fn format_rows(vector: &Vector<'_>, data_type: &DataType) -> Vec<String> {
    let format_row = |row| {
        let mut text = Vec::new();
        let written = write_value(vector, data_type, row, &mut text);
        written.map_or("out of range".into(), |()| String::from_utf8_lossy(&text).into_owned())
    };
    (0..vector.len).map(format_row).collect()
}

/// Binds `sql` over the columns `n` (bigint) and `s` (varchar).
fn bind_sql(sql: &str) -> Result<Expr> {
    let fields = vec![Field::new("n", DataType::Int64, true), Field::new("s", DataType::Text, false)];
    bind(&parse_expr(sql), &mut TestScope(fields))
}

/// Evaluates `sql` where `filter` is true, over five rows.
fn evaluate_sql(filter: &str, sql: &str) -> (Vec<String>, Evaluation<'static>) {
    let numbers =
        Vector::from(vec![0, 2, 7, i64::MAX, -3]).with_validity(Some(vec![true, true, false, true, true].into()));
    let texts = Vector::from_byte_strings([&b"12"[..], b"x", b"", b"\xff\x80a\xc3", b"h\xc3\xa9"]);
    let expr = bind_sql(sql).unwrap();
    let evaluator = Evaluator::new(&[bind_sql(filter).unwrap()], std::slice::from_ref(&expr));
    let evaluation = evaluator.evaluate(&[numbers, texts], 5, &mut NoPlugins).unwrap();
    (format_rows(&evaluation.columns[0], &expr.data_type), evaluation)
}

#[test]
fn constants_fold_to_the_values_that_duckdb_gives() {
    let cases = [
        ("-7 // 2", "-3"),
        ("7 / 2", "3.5"),
        ("[round(2.295e0, 2), round(0.125e0, 2)]", "[2.29, 0.13]"),
        ("'a' || 1 + 2 * 3 ^ 2", "'a19.0'"),
        ("printf('%05.1f|%-3s|%x', 2.25e0, 'é', 255) || format('{:>4}{:.2f}', 7, 0.5e0)", "'002.2|é  |ff   70.50'"),
        ("12.35 * 1.25", "15.4375"),
        ("99999999999999999999.5 + 1", "100000000000000000000.5"),
        ("null and false", "false"),
        ("1 not in (2, null)", "NULL"),
        ("'nan'::double > 'inf'::double", "true"),
        ("[2.5::int, 2.5::double::int, ' 1e2 '::int]", "[3, 2, 100]"),
        ("[1e16, 1e-5, 1e15]", "[1e+16, 1e-05, 1000000000000000.0]"),
        ("{'a': ['x,y', '', null]}", "{'a': ['x,y', '', NULL]}"),
        ("date '2024-01-31' + interval 1 month", "'2024-02-29 00:00:00'"),
        ("interval '1.5 months' * 2", "'2 months 30 days'"),
        ("date_trunc('week', timestamp '2024-01-31 10:11:12')", "'2024-01-29 00:00:00'"),
        ("strptime('5/jan/2024 +0130', '%d/%b/%Y %z')", "'2024-01-04 22:30:00+00'"),
        ("substring('héllo', -7, 4)", "'hé'"),
        ("'a%é' like 'a!%_' escape '!'", "true"),
        (r"regexp_extract('é 12', '^(\S+) (\d+)', ['a', 'b'])", "{'a': é, 'b': 12}"),
        ("regexp_replace('héllo', 'l*', '-', 'g')", "'-h-é-o-'"),
        ("list_sort([2, null, 3] || [1], 'desc')[2:]", "[2, 1, NULL]"),
    ];
    for (sql, expected) in cases {
        let expr = bind_sql(sql).unwrap();
        assert_eq!(format_literal(expr.as_literal().expect(sql), &expr.data_type, 0), expected, "{sql}");
    }
}

#[test]
fn every_failing_row_is_reported_and_removed() {
    let (rows, evaluation) = evaluate_sql("s <> 'x'", "10 // n + (n + 1)");
    assert_eq!(rows, ["NULL", "-5"]);
    assert_eq!(evaluation.selection.unwrap(), [2, 4]);
    let errors = Vec::from_iter(evaluation.errors.iter().map(|error| (error.row, &*error.reason)));
    let overflow = "cannot compute 9223372036854775807 + 1 as bigint: the value is out of range";
    assert_eq!(errors, [(0, "cannot compute 10 // 0 as bigint: division by zero"), (3, overflow)]);
}

#[test]
fn rows_that_a_branch_does_not_reach_do_not_fail() {
    let cases = [
        ("case when n = 0 then -1 when n < 5 then 10 // n end", ["-1", "5", "NULL", "NULL", "-3"]),
        ("n <> 0 and 10 // n > 1", ["false", "true", "NULL", "false", "false"]),
        ("n = 0 or 10 // n > 1", ["true", "true", "NULL", "false", "false"]),
        ("coalesce(n % 2, length(s), 1 // 0)", ["0", "0", "0", "1", "-1"]),
    ];
    for (sql, expected) in cases {
        assert_eq!(evaluate_sql("true", sql).0, expected, "{sql}");
    }
    assert_eq!(evaluate_sql("n % 2 = 0 and s <> '' and n > 0 and 4 // n = 2", "n % 2 + 4 // n").0, ["2"]);
}

#[test]
fn text_functions_accept_invalid_utf8() {
    assert_eq!(evaluate_sql("true", "length(s)").0, ["2", "1", "0", "3", "2"]);
    assert_eq!(evaluate_sql("n > 2", "hex(upper(s) || right(s, 2) || reverse(s))").0, ["FF8041C361C3C361FF80"]);
    for name in crate::expr::functions::get_function_names().filter(|name| name.starts_with(char::is_alphabetic)) {
        for arguments in
            ["s", "s, s", "s, n", "s, n, n", "s, s, n", "s, n, s", "s, s, s", "s, '.?'", "n", "n, n", "[s], n", ""]
        {
            let sql = format!("\"{name}\"({arguments})");
            if bind_sql(&sql).is_ok() {
                let (rows, evaluation) = evaluate_sql("true", &sql);
                assert_eq!(rows.len() + evaluation.errors.len(), 5, "{sql}");
            }
        }
    }
}

#[test]
fn errors_point_at_the_name_and_suggest_the_nearest() {
    let sql = "'螺' || uper(s)";
    let expected = "there is no function `uper`; did you mean `upper`?\n  '螺' || uper(s)\n          ^^^^";
    assert_eq!(bind_sql(sql).unwrap_err().render(sql), expected);
    assert_eq!(bind_sql("upper(n)").unwrap_err().message, "`upper` does not accept (bigint); expected (varchar)");
}

#[test]
fn deep_and_exponential_expressions_are_refused() {
    let bind_on_large_stack = |sql: String| {
        let builder = std::thread::Builder::new().stack_size(32 << 20);
        builder.spawn(move || bind_sql(&sql).map(drop)).unwrap().join().unwrap()
    };
    assert_eq!(bind_on_large_stack(format!("n{}", " + n".repeat(256))), Ok(()));
    assert!(bind_on_large_stack(format!("n{}", " + n".repeat(257))).unwrap_err().message.contains("256 levels"));
    let nested_calls = format!("{}n{}", "nullif(".repeat(20), ", 1)".repeat(20));
    assert!(bind_on_large_stack(nested_calls).unwrap_err().message.contains("expands to more than"));
}

#[test]
fn shared_terms_are_factored_out_of_a_disjunction() {
    let terms = bind_sql("(n = 1 and s = 'a') or (s = 'b' and 1 = n)").unwrap().split_conjunction();
    assert_eq!(Vec::from_iter(terms.iter().map(Expr::to_string)), ["#0 = 1", "(#1 = 'a') or (#1 = 'b')"]);
}

#[test]
fn nested_vectors_survive_conversion_to_columns() {
    let sql = "case when n <> 2 then {'a': [s, null], 'b': n::decimal(38, 2), 'c': interval 1 day} end";
    let (expected, evaluation) = evaluate_sql("true", sql);
    let field = bind_sql(sql).unwrap().to_field("");
    let record_type = field.to_record_type();
    let buffers = evaluation.columns[0].to_buffers(&record_type);
    assert_eq!(format_rows(&Vector::from_column(&buffers.as_column(), &field.data_type), &field.data_type), expected);
}

#[test]
fn the_manual_names_every_function() {
    let manual = include_str!("../../../../docs/queries.md");
    let names = super::functions::get_function_names().chain(super::functions::AGGREGATE_NAMES.split(' '));
    let is_named =
        |name: &&str| ["`", "("].iter().any(|end| manual.contains(&format!("`{}{end}", name.replace('|', "\\|"))));
    assert_eq!(Vec::from_iter(names.filter(|name| !is_named(name))), [""; 0]);
}
