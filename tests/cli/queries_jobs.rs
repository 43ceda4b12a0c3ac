//! The `query` key: steps, bad records, the cache, plans and push-down.

use crate::queries::{create_sales_directory, run_query};
use millrace_tests::TestDirectory;

/// A job over the CSV files `in`, as the table `t`, with the further `input_keys`.
fn create_job(sql: &str, input_keys: &str) -> String {
    format!(
        "query = '''\n{sql}\n'''\n[[input]]\ntag = 't'\npath = 'in'\nformat = 'csv'\n{input_keys}\n[output]\npath = 'out'\n"
    )
}

#[test]
fn queries_and_plugins_feed_each_other() {
    let directory = TestDirectory::with([("in", "b a c\nb a\nb\n")]);
    let job = "
        [jobs.counts]
        input = { path = 'in', mapper = 'words' }
        reduce = { reducer = 'sum', tasks = 2 }
        [jobs.frequent]
        query = 'select upper(key) as word from counts where value >= ${minimum}'
        input = { job = 'counts', tag = 'counts' }
        [[input]]
        job = 'frequent'
        mapper = { plugin = 'select', key = 'word' }
        [reduce]
        reducer = 'count'
        [output]
        path = 'out'";
    assert_eq!(directory.output_of(job, &["-D", "minimum=2"]), "A\t1\nB\t1\n");
}

#[test]
fn a_failing_value_is_a_bad_record_with_its_offset() {
    let directory = TestDirectory::with([("in", "id,size\n1,7\n2,seven\n3,skipped\n4,x8\n5,9\n")]);
    let sql = "select sum(size::bigint) from t where id <> 3";
    directory.run(&create_job(sql, ""), &[]).failed(1, &["(in, at byte 12)", "seven", "bad-records"]);
    directory.run(&create_job(sql, "bad-records = { max = 2 }"), &[]).succeeded();
    assert_eq!(directory.read("out/part-r-00000"), "16\n");
    let lines = directory.read("out/_bad-records.jsonl");
    let offsets = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["offset"].as_u64());
    assert_eq!(Vec::from_iter(offsets), [Some(12), Some(30)]);
}

#[test]
fn an_error_in_a_job_file_points_into_the_query() {
    let directory = TestDirectory::with([("in", "id\n1\n")]);
    let job =
        create_job("", "").replace("'''\n\n'''", "\"\"\"\nselect '\\u00e9\\t', \\\n   \\\"id\\\", idd from t\"\"\"");
    directory.run(&job, &[]).failed(2, &["did you mean `id`?", "job.toml:3:12", "|            ^^^\n"]);
    directory.run(&create_job("from u", ""), &[]).failed(2, &["unknown table `u`"]);
    directory.run(&create_job("from read('in', format => 'text')", ""), &[]).failed(2, &["`read` is for `host query`"]);
    directory.run(&(create_job("from t", "") + "[reduce]"), &[]).failed(2, &["`query` takes the place of [reduce]"]);
    assert!(!directory.path("out").exists());
}

#[test]
fn the_cache_reuses_splits_only_for_the_same_query_and_broadcast_table() {
    let directory = TestDirectory::empty();
    let write_file = |name: &str, size: u32| {
        directory.write(name, format!("id,size\n{}", format!("1,{size}\n2,1\n").repeat(150_000)))
    };
    ["in/a", "in/b", "in/c"].into_iter().for_each(|name| write_file(name, 1));
    directory.write("factors.csv", "id,factor\n1,1\n");
    let factors = "split-size = '8MiB'\n[[input]]\ntag = 'f'\npath = 'factors.csv'\nformat = 'csv'";
    let job = create_job("select sum(size * factor) + ${extra} from t join f using (id)", factors) + "overwrite = true";
    let run_cached = |extra: &str| {
        let summary = directory.run(&job, &["--cache", "cache", "--json", "-D", extra]).succeeded().json();
        (directory.read("out/part-r-00000"), summary["input"]["splits_from_cache"].as_u64().unwrap())
    };
    assert_eq!(run_cached("extra=0"), ("450000\n".into(), 0));
    assert_eq!(run_cached("extra=0"), ("450000\n".into(), 4));
    write_file("in/b", 2);
    assert_eq!(run_cached("extra=0"), ("600000\n".into(), 3));
    directory.write("factors.csv", "id,factor\n1,2\n");
    assert_eq!(run_cached("extra=0"), ("1200000\n".into(), 0));
    assert_eq!(run_cached("extra=1"), ("1200001\n".into(), 0));
}

#[test]
fn a_limit_stops_reading_and_ignores_later_bad_records() {
    let directory = TestDirectory::with([("in", format!("n\n{}x\n", "1\n".repeat(2_000_000)))]);
    let job = create_job("select n::bigint from t limit 3", "split-size = '64KiB'")
        .replace("'csv'", "{ plugin = 'csv', schema = { n = 'text' } }");
    let summary = directory.run(&job, &["--json"]).succeeded().json();
    assert_eq!(directory.read("out/part-r-00000"), "1\n1\n1\n");
    assert!(summary["input"]["records_read"].as_u64().unwrap() < 1_000_000, "{summary}");
}

#[test]
fn check_shows_the_stages() {
    let directory = create_sales_directory();
    let sql = "select city, count(*) as n from 'sales.csv' join 'cities.csv' using (city_id) where price > 1 and city <> 'Lund' group by 1";
    directory.write("sales.csv", directory.read("sales.csv") + &"6,1,nut,2\n".repeat(100));
    directory.write("job.toml", run_query(&directory, sql, &["--print-job"]));
    let plan = directory.host(&["check", "job.toml"]).succeeded().stdout;
    let expected = "query
  stage 1
    scan `cities.csv`: city_id, city
      filter city <> 'Lund'
  stage 2
    scan `sales.csv`: city_id, price
      filter price > 1
      broadcast inner join on city_id = city_id, with stage 1
      partial aggregate count(*) by city
    final aggregate count(*) by city
";
    assert!(plan.contains(expected), "{plan}");
}

#[test]
fn a_pruned_directory_is_never_read() {
    let directory = TestDirectory::with([("in/year=2023/a.parquet", "not Parquet"), ("rows.csv", "id\n1\n2\n")]);
    let file = directory.command(&["query", "from 'rows.csv'", "--format", "parquet"]).output().unwrap().stdout;
    directory.write("in/year=2024/a.parquet", &file);
    directory.write("in/year=2025/a.parquet", &file);
    let sql = "select year, sum(id) as total from 'in/*/*.parquet' where year > 2023 group by 1 order by 1";
    assert_eq!(run_query(&directory, sql, &[]), "year,total\n2024,3\n2025,3\n");
    directory.host(&["query", "select count(*) from 'in/*/*.parquet'"]).failed(1, &["year=2023/a.parquet"]);
}
