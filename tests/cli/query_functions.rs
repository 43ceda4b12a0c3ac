//! Function plugins in queries.

use millrace_tests::{TestDirectory, plugin};

fn create_directory(keys: &str) -> TestDirectory {
    TestDirectory::with([("keys.csv", keys), ("table", "a=north\nb=south\n")])
}

/// Returns a job that runs `sql` over the table `keys`, with the function `region`.
fn create_job(sql: &str, input_keys: &str) -> String {
    let function = plugin("tests/guests/function");
    format!(
        "query = {sql:?}\n[functions]\nregion = {{ plugin = {function:?}, files = {{ table = 'table' }} }}\n\
         [[input]]\ntag = 'keys'\npath = 'keys.csv'\nformat = 'csv'\n{input_keys}\n\
         [output]\npath = 'out'\nformat = 'csv'\noverwrite = true"
    )
}

#[test]
fn a_function_runs_before_and_after_the_shuffle_and_skips_null_arguments() {
    let directory = create_directory("id,key\n1,a\n2,\n3,z\n4,a\n5,b\n");
    let run_query = |sql| directory.output_of(&create_job(sql, ""), &[]);
    assert_eq!(
        run_query("select region(key, null) as r, region(key, 'other') as s from keys"),
        "r,s\nnorth,north\n,\n,other\nnorth,north\nsouth,south\n"
    );
    assert_eq!(
        run_query(
            "select region(min(key), null) as r, count(*) as n from keys where region(key, null) <> '' group by key order by 1"
        ),
        "r,n\nnorth,2\nsouth,1\n"
    );
}

#[test]
fn an_error_is_a_bad_record_and_a_panic_fails_the_job() {
    let sql = "select id, region(key, null) as r from keys";
    let directory = create_directory("id,key\n1,a\n2,x=y\n3,b\n");
    let reason = "region('x=y', NULL) as varchar: plugin said: a key cannot contain `=`";
    directory.run(&create_job(sql, ""), &[]).failed(1, &["keys.csv", reason]);
    directory.run(&create_job(sql, "bad-records = { max = 1 }"), &[]).succeeded();
    assert_eq!(directory.read("out/part-r-00000"), "id,r\n1,north\n3,south\n");

    directory.write("keys.csv", "id,key\n1,panic\n");
    directory.run(&create_job(sql, "bad-records = { max = 1 }"), &[]).failed(1, &["function `", "panicked"]);
}

#[test]
fn names_and_argument_types_are_checked_before_any_task() {
    let directory = create_directory("id,key\n1,a\n");
    directory.run(&create_job("select regoin(key, null) from keys", ""), &[]).failed(2, &["did you mean `region`?"]);
    directory
        .run(&create_job("select region(id) from keys", ""), &[])
        .failed(2, &["`region` does not accept (bigint); expected (varchar, varchar)"]);
}

#[test]
fn a_changed_lookup_file_is_not_served_from_the_cache() {
    let directory = create_directory("id,key\n1,a\n");
    let job = create_job("select region(key, null) as r, count(*) as n from keys group by 1", "");
    assert_eq!(directory.output_of(&job, &["--cache", "cache"]), "r,n\nnorth,1\n");
    directory.write("table", "a=west\n");
    assert_eq!(directory.output_of(&job, &["--cache", "cache"]), "r,n\nwest,1\n");
}

#[test]
fn inspect_shows_the_signature_and_test_checks_the_properties() {
    let directory = create_directory("");
    let function = plugin("tests/guests/function");
    let run_tool = |tool| directory.host(&[tool, &function, "--file", "table=table"]).succeeded().stdout;
    assert!(run_tool("inspect").contains("role     function (text, optional<text>) -> optional<text>\n"));
    assert!(run_tool("test").contains("ok      where batches end does not matter"));
}
