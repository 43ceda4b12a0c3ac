//! Queries whose results must not depend on how the work is divided, or on what fits in memory.

use crate::queries::run_query;
use millrace_tests::{TestDirectory, seeds};
use std::collections::BTreeMap;

type Row = (u32, Option<u32>, u32);

fn write_rows(directory: &TestDirectory, name: &str, rows: &[Row]) {
    let format_row =
        |(id, key, value): &Row| format!("{id},{},{value}\n", key.map_or(String::new(), |key| key.to_string()));
    directory.write(name, format!("id,key,value\n{}", String::from_iter(rows.iter().map(format_row))));
}

#[test]
fn bytes_do_not_depend_on_threads_memory_or_split_size() {
    const QUERIES: [&str; 9] = [
        "select key, sum(value / 7), stddev(value), arg_max(id, value), list(value)[1] as first, count(distinct value) from a group by key",
        "select id % 30000 as k, 'x' || key as text, avg(value * 1e-3), median(value) from a group by all",
        "select * from a order by value desc, key nulls first",
        "select * from a order by value limit 700 offset 5",
        "select id from a where value = 3 limit 40 offset 2",
        "select a.id, b.id from a left join b on a.key = b.key and a.value < b.value",
        "select a.id, b.id from a full join b on a.key = b.key and a.value < b.value",
        "select key, count(*) as n from a full join b using (key) group by 1 order by n limit 50",
        "select key from a group by 1 union all select distinct value from b limit 900",
    ];
    for seed in seeds(1) {
        let mut random = fastrand::Rng::with_seed(seed);
        let directory = TestDirectory::empty();
        for (name, row_count) in [("a.csv", 60_000), ("b.csv", 3000)] {
            let create_row = |id| (id, (random.u8(..20) > 0).then(|| random.u32(..5000)), random.u32(..50));
            write_rows(&directory, name, &Vec::from_iter((0..row_count).map(create_row)));
        }
        for sql in QUERIES {
            let get_output = |split_size: usize, flags: &[&str]| {
                let inputs = ["a", "b"].map(|tag| {
                    format!("[[input]]\ntag = '{tag}'\npath = '{tag}.csv'\nformat = 'csv'\nsplit-size = {split_size}\n")
                });
                let job = format!(
                    "query = {sql:?}\n{}[output]\npath = 'out'\nformat = 'parquet'\noverwrite = true",
                    inputs.concat()
                );
                directory.run(&job, flags).succeeded();
                directory.tree("out")
            };
            let expected = get_output(1 << 30, &["--threads", "1"]);
            for (threads, memory) in [("2", "1MiB"), ("5", "1GiB")] {
                let batch_size = random.usize(500..200_000).to_string();
                let flags = ["--threads", threads, "--memory", memory, "--batch-size", &batch_size];
                assert!(get_output(random.usize(5000..100_000), &flags) == expected, "seed {seed}, {flags:?}: {sql}");
            }
        }
    }
}

/// Returns what `select count(*), sum(a.id), sum(b.id)` gives for a join on `a.key = b.key and b.value < a.value`.
fn compute_join_totals(left: &[Row], right: &[Row], kind: &str) -> [u64; 3] {
    let mut rows_by_key = BTreeMap::<u32, Vec<usize>>::new();
    for (index, (_, key, _)) in right.iter().enumerate() {
        key.iter().for_each(|key| rows_by_key.entry(*key).or_default().push(index));
    }
    let mut is_matched = vec![false; right.len()];
    let mut pairs = Vec::new();
    for &(id, key, value) in left {
        let candidates = key.and_then(|key| rows_by_key.get(&key)).into_iter().flatten();
        let matches = Vec::from_iter(candidates.filter(|index| right[**index].2 < value));
        matches.iter().for_each(|index| is_matched[**index] = true);
        match (kind, matches.is_empty()) {
            ("left" | "full" | "anti", true) | ("semi", false) => pairs.push((id, 0)),
            ("semi" | "anti", _) => {}
            _ => pairs.extend(matches.iter().map(|index| (id, right[**index].0))),
        }
    }
    pairs.extend(
        right.iter().zip(is_matched).filter(|(_, is_matched)| kind == "full" && !is_matched).map(|(row, _)| (0, row.0)),
    );
    [
        pairs.len() as u64,
        pairs.iter().map(|pair| u64::from(pair.0)).sum(),
        pairs.iter().map(|pair| u64::from(pair.1)).sum(),
    ]
}

#[test]
fn a_side_too_large_to_broadcast_is_shuffled_and_its_hot_key_spills() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut create_key = |hot_percent: u8| match random.u8(..100) {
        99 => None,
        draw if draw < hot_percent => Some(0),
        _ => Some(random.u32(1..300_000)),
    };
    let right = Vec::from_iter((0..900_000).map(|id| (id, create_key(40), id * 7 % 1000)));
    let mut left = Vec::from_iter((0..20_000).map(|id| (id, create_key(0), id * 3 % 1000)));
    left.extend([(20_000, Some(0), 0), (20_001, Some(0), 5), (20_002, Some(0), 900)]);
    let directory = TestDirectory::empty();
    write_rows(&directory, "a.csv", &left);
    write_rows(&directory, "b.csv", &right);
    for kind in ["inner", "left", "full", "semi", "anti"] {
        let right_total = if matches!(kind, "semi" | "anti") { "0" } else { "sum(b.id)" };
        let sql = format!(
            "select count(*), sum(a.id), {right_total} from 'a.csv' {kind} join 'b.csv' on a.key = b.key and b.value < a.value"
        );
        let expected = compute_join_totals(&left, &right, kind).map(|total| total.to_string()).join(",");
        assert_eq!(run_query(&directory, &sql, &["--memory", "16MiB"]).lines().nth(1), Some(&*expected), "{kind}");
    }
}

#[test]
fn groups_that_hardly_repeat_give_the_same_totals() {
    let directory = TestDirectory::empty();
    let rows = Vec::from_iter((0..500_000).map(|id| (id, Some(id % 400_000), id % 3)));
    write_rows(&directory, "a.csv", &rows);
    let groups =
        "select key, count(*) as n, sum(id) as total, count(distinct value) as kinds from 'a.csv' group by key";
    let sql = format!("select n, kinds, count(*), sum(total) from ({groups}) group by all order by all");
    let single_total: u64 = (100_000..400_000).sum();
    let expected =
        [format!("1,1,300000,{single_total}"), format!("2,2,100000,{}", (0..500_000).sum::<u64>() - single_total)];
    for memory in ["4MiB", "1GiB"] {
        assert!(
            run_query(&directory, &sql, &["--memory", memory, "--threads", "1"]).lines().skip(1).eq(&expected),
            "{memory}"
        );
    }
}
