//! Aggregates against known values, and under every division of their rows.

use super::{Aggregate, bind_aggregate};
use crate::expr::tests::{TestScope, format_rows, parse_expr};
use crate::expr::{Evaluator, NoPlugins};
use crate::types::{DataType, Field};
use crate::vector::Vector;
use millrace_records::ExactSum;

/// Binds `sql` over one column `x`, and evaluates its arguments.
fn prepare_aggregate(sql: &str, input: &Vector<'static>, input_type: &DataType) -> (Aggregate, Vec<Vector<'static>>) {
    let sqlparser::ast::Expr::Function(call) = parse_expr(sql) else { panic!("`{sql}` is not a call") };
    let aggregate = bind_aggregate(&call, &mut TestScope(vec![Field::new("x", input_type.clone(), true)])).unwrap();
    let evaluation =
        Evaluator::new(&[], &aggregate.arguments).evaluate(std::slice::from_ref(input), input.len, &mut NoPlugins);
    (aggregate, evaluation.unwrap().columns)
}

/// Aggregates each of `parts` separately, in batches of 7 rows, and merges the states. Row `i` is in group `i % 3`.
fn aggregate_in_parts(aggregate: &Aggregate, arguments: &[Vector<'_>], parts: &[&[u32]]) -> Vec<String> {
    let mut total = aggregate.create_accumulator();
    total.resize(3);
    for part in parts {
        let mut partial = aggregate.create_accumulator();
        partial.resize(3);
        for rows in part.chunks(7) {
            let groups = Vec::from_iter(rows.iter().map(|row| row % 3));
            partial.update(&groups, &Vec::from_iter(arguments.iter().map(|argument| argument.take(rows))));
        }
        let states = partial.export(0..3);
        assert_eq!(states.len(), aggregate.get_state_fields().len());
        total.merge(&[0, 1, 2], &states);
    }
    format_rows(&total.finish(0..3).unwrap(), &aggregate.data_type)
}

#[test]
fn results_do_not_depend_on_the_order_or_division_of_rows() {
    const ROW_COUNT: usize = 300;
    let calls = [
        "sum(x)",
        "avg(x)",
        "var_samp(x)",
        "min(x)",
        "max(x::varchar)",
        "arg_max(x, sign(x))",
        "avg(try_cast(x as decimal(38, 3)))",
        "sum(try_cast(x * 1e18 as bigint))",
        "count(*) filter (where x > 0)",
    ];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let max_exponent = [1, 30, 120, 480][seed as usize % 4];
        let create_value =
            |_| (random.f64() - 0.5) * 2f64.powi(random.i32(-max_exponent..max_exponent)) * f64::from(random.u8(..5));
        let values = Vec::from_iter((0..ROW_COUNT).map(create_value));
        let input = Vector::from(values.clone()).with_validity(Some((0..ROW_COUNT).map(|row| row % 10 > 0).collect()));
        let mut rows = Vec::from_iter(0..ROW_COUNT as u32);
        for sql in calls {
            let (aggregate, arguments) = prepare_aggregate(sql, &input, &DataType::Float64);
            let expected = aggregate_in_parts(&aggregate, &arguments, &[&rows]);
            random.shuffle(&mut rows);
            let parts = Vec::from_iter(rows.chunks(random.usize(1..100)));
            assert_eq!(aggregate_in_parts(&aggregate, &arguments, &parts), expected, "{sql} with seed {seed}");
            if sql == "sum(x)" {
                let mut exact = ExactSum::default();
                (0..ROW_COUNT)
                    .step_by(3)
                    .filter(|row| input.is_valid(*row))
                    .for_each(|row| exact.add_float(values[row]));
                assert_eq!(expected[0].parse(), Ok(exact.to_f64()), "seed {seed}");
            }
        }
    }
}

#[test]
fn variance_does_not_cancel_and_only_a_final_sum_overflows() {
    let rows: &[u32] = &[0, 3, 6, 1];
    let input = vec![1e15 + 1.0, -0.0, 0.0, 1e15 + 2.0, 0.0, 0.0, 1e15 + 3.0].into();
    let (aggregate, arguments) = prepare_aggregate("stddev(x)", &input, &DataType::Float64);
    assert_eq!(aggregate_in_parts(&aggregate, &arguments, &[rows]), ["1.0", "NULL", "NULL"]);

    let large = 9 * 10i128.pow(37);
    let (aggregate, arguments) =
        prepare_aggregate("sum(x)", &vec![large, 1, 0, large, 0, 0, -large].into(), &DataType::Int128);
    assert_eq!(
        aggregate_in_parts(&aggregate, &arguments, &[&rows[..2], &rows[2..]]),
        [&*large.to_string(), "1", "NULL"]
    );
    let mut accumulator = aggregate.create_accumulator();
    accumulator.resize(1);
    accumulator.update(&[0, 0], &[vec![large, large].into()]);
    assert_eq!(accumulator.finish(0..1).unwrap_err().row, 0);
}

#[test]
fn a_large_batch_of_few_groups_is_summed_without_overflow() {
    for value in [-7, i64::MAX / 1000, i64::MIN] {
        let (aggregate, arguments) = prepare_aggregate("sum(x)", &vec![value; 999].into(), &DataType::Int64);
        let mut accumulator = aggregate.create_accumulator();
        accumulator.resize(3);
        let groups = Vec::from_iter((0..999).map(|row| row % 2));
        (0..3).for_each(|_| accumulator.update(&groups, &arguments));
        let [even_sum, odd_sum] = [1500, 1497].map(|count| (i128::from(value) * count).to_string());
        assert_eq!(format_rows(&accumulator.finish(0..3).unwrap(), &DataType::Int128), [&even_sum, &odd_sum, "NULL"]);
    }
}

#[test]
fn sorted_aggregates_give_known_values() {
    let input = Vector::from(vec![1i64, 2, 4, 10, 0]).with_validity(Some(vec![true, true, true, true, false].into()));
    let cases = [
        ("median(x)", "3.0"),
        ("quantile_cont(x, [0, 0.75])", "[1.0, 5.5]"),
        ("quantile_disc(x, 0.5)", "2"),
        ("list(x)", "[1, 2, 4, 10, NULL]"),
        ("list(x) filter (where x > 2)", "[4, 10]"),
        ("string_agg(x, '-')", "1-2-4-10"),
    ];
    for ((sql, expected), is_counted) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let (aggregate, arguments) = prepare_aggregate(sql, &input, &DataType::Int64);
        let mut accumulator = aggregate.create_accumulator();
        accumulator.resize(2);
        if is_counted {
            accumulator.update(&[1; 5], &arguments);
        }
        accumulator.update_sorted(&[1; 5], &arguments);
        assert_eq!(format_rows(&accumulator.finish(0..2).unwrap(), &aggregate.data_type), ["NULL", expected], "{sql}");
    }
}

#[test]
fn a_counted_quantile_does_not_keep_its_values() {
    let (aggregate, arguments) =
        prepare_aggregate("median(x)", &(0..10_000).map(f64::from).collect(), &DataType::Float64);
    let mut accumulator = aggregate.create_accumulator();
    accumulator.resize(1);
    accumulator.update(&[0; 10_000], &arguments);
    accumulator.update_sorted(&[0; 10_000], &arguments);
    assert!(accumulator.get_memory_size() < 1000);
    assert_eq!(accumulator.finish(0..1).unwrap().get_values::<f64>(), [4999.5]);
}
