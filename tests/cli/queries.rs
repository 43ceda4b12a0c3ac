//! `host query`: its clauses, parameters, output and errors.

use millrace_tests::TestDirectory;

const SALES: &str = "id,city_id,item,price\n1,1,bolt,10\n2,2,nut,4\n3,1,nut,6\n4,,bolt,\n5,9,washer,1\n";
const CITIES: &str = "city_id,city\n1,Oslo\n2,Kyoto\n3,Lund\n";

pub fn create_sales_directory() -> TestDirectory {
    TestDirectory::with([("sales.csv", SALES), ("cities.csv", CITIES)])
}

#[track_caller]
pub fn run_query(directory: &TestDirectory, sql: &str, flags: &[&str]) -> String {
    directory.host(&[&["query", sql], flags].concat()).succeeded().stdout
}

/// `expected` has a space between rows, and starts with the header.
#[track_caller]
fn assert_results(cases: &[(&str, &str)]) {
    let directory = create_sales_directory();
    for (sql, expected) in cases {
        assert_eq!(Vec::from_iter(run_query(&directory, sql, &[]).lines()).join(" "), *expected, "{sql}");
    }
}

#[test]
fn clauses_filter_group_and_order_rows() {
    assert_results(&[
        ("select * exclude (item, city_id) from 'sales.csv' where price > 4", "id,price 1,10 3,6"),
        ("select price * 2 as twice, twice + 1 as next from 'sales.csv' where twice < 5", "twice,next 2,3"),
        (
            "select item, sum(price) as price from 'sales.csv' group by all having price > 1 order by 1",
            "item,price bolt,10 nut,10",
        ),
        ("select count(distinct item) as n, median(price) as m, count(*) as c from 'sales.csv'", "n,m,c 3,5.0,5"),
        ("select count(*) as n, max(price) as m from 'sales.csv' where id < 0", "n,m 0,"),
        ("select string_agg(distinct item, '+' order by item desc) as s from 'sales.csv'", "s washer+nut+bolt"),
        ("select distinct item from 'sales.csv' order by item desc limit 2 offset 1", "item nut bolt"),
        ("select id from 'sales.csv' order by price desc nulls first limit 3", "id 4 1 3"),
        ("select id from 'sales.csv' order by item", "id 1 4 2 3 5"),
        ("select id, id, filename from 'sales.csv' limit 1", "id,id_1,filename 1,1,sales.csv"),
        ("select id from 'sales.csv' limit 0", "id"),
        ("select unnest([1, 2]) as a, unnest([3]) as b", "a,b 1,3 2,"),
        ("select * from (values (1, 'a'), (2, null)) t(n, s)", "n,s 1,a 2,"),
    ]);
}

#[test]
fn joins_and_subqueries_treat_nulls_as_sql_does() {
    assert_results(&[
        (
            "select id, city from 'sales.csv' join 'cities.csv' using (city_id) order by id",
            "id,city 1,Oslo 2,Kyoto 3,Oslo",
        ),
        (
            "select city_id, id from 'sales.csv' right join 'cities.csv' using (city_id) order by all",
            "city_id,id 1,1 1,3 2,2 3,",
        ),
        (
            "select city_id, id from 'sales.csv' full join 'cities.csv' using (city_id) where id is null or id > 3 order by all",
            "city_id,id 3, 9,5 ,4",
        ),
        ("select id from 'sales.csv' s anti join 'cities.csv' c on s.city_id = c.city_id and price > 5", "id 2 4 5"),
        ("select count(*) as n from 'sales.csv', 'cities.csv' where sales.city_id < cities.city_id", "n 5"),
        (
            "select id, city_id in (select city_id from 'cities.csv') as known from 'sales.csv' where id > 2",
            "id,known 3,true 4, 5,false",
        ),
        ("select city from 'cities.csv' where city_id not in (select city_id from 'sales.csv')", "city"),
        ("select id from 'sales.csv' where price > (select avg(price) from 'sales.csv')", "id 1 3"),
        (
            "with t as (select city_id from 'cities.csv') select * from t union select 7 order by 1 desc limit 2",
            "city_id 7 3",
        ),
    ]);
}

#[test]
fn a_parameter_is_a_value_inside_quotes_or_not() {
    let directory = create_sales_directory();
    let count_rows = |condition: &str, define: &str| {
        run_query(
            &directory,
            &format!("select count(*) as n from '${{table}}.csv' where {condition}"),
            &["-D", "table=sales", "-D", define],
        )
    };
    for condition in ["item = '${value}'", "item = ${value}", "item = \"${value}\""] {
        assert_eq!(count_rows(condition, "value=nut"), "n\n2\n");
        for value in ["value=x' or '1' = '1", "value=item", "value=x\" or \"1", "value=${table}"] {
            assert_eq!(count_rows(condition, value), "n\n0\n", "{condition} with {value}");
        }
    }
    assert_eq!(count_rows("price - ${value} > 6", "value=-1.5"), "n\n2\n");
}

#[test]
fn an_error_has_a_caret_and_status_2() {
    let directory = create_sales_directory();
    let output = directory.host(&["query", "select id,\n  prise from 'sales.csv'"]).failed(2, &[]);
    let expected = "error: unknown column `prise`; did you mean `price`?\n  at query:2:3\n  |   prise from 'sales.csv'\n  |   ^^^^^\n";
    assert_eq!(output.stderr, expected);
    for (sql, message) in [
        ("select item, price from 'sales.csv' group by item", "column `price` must be in `group by`"),
        ("select city_id from 'sales.csv', 'cities.csv'", "write `sales.city_id` or `cities.city_id`"),
        ("select id from 'sales.csv' where sum(price) > 1", "`sum` cannot be used in `where`"),
        ("select sum(price) over () from 'sales.csv'", "a window function (`over`) is not supported"),
        (
            "select (select max(city) from 'cities.csv' c where c.city_id = s.id) from 'sales.csv' s",
            "correlated subquery",
        ),
        ("with recursive t as (select 1) select * from t", "recursion (`with recursive`) is not supported"),
        ("delete from t", "`delete` statements are not supported"),
        ("select 1; select 2", "a query is one statement"),
        ("select (1 +", "syntax error"),
        ("select ${missing}", "`${missing}` is not defined"),
        ("select 1 union select 1, 2", "has 2 columns; expected 1"),
    ] {
        directory.host(&["query", sql]).failed(2, &[message, "^"]);
    }
    directory.host(&["query", "select (select id from 'sales.csv')"]).failed(1, &["more than one row"]);
}

#[test]
fn a_query_that_is_too_deep_or_expands_too_far_is_refused() {
    let directory = TestDirectory::empty();
    let nest =
        |open: &str, depth: usize, close: &str| format!("{}select 1 as a{}", open.repeat(depth), close.repeat(depth));
    assert_eq!(run_query(&directory, &nest("select * from (", 200, ")"), &[]), "a\n1\n");
    for sql in [nest("select * from (", 300, ")"), nest("(", 5000, ")"), format!("select 1{}", "+1".repeat(50_000))] {
        directory.host(&["query", &sql]).failed(2, &["nested more than 256 levels"]);
    }
    let tables =
        String::from_iter((1..60).map(|index| format!(", t{index} as (from t{0} union all from t{0})", index - 1)));
    let aliases = String::from_iter((1..60).map(|index| format!(", a{index} + a{index} as a{}", index + 1)));
    for sql in [format!("with t0 as (select 1){tables} from t59"), format!("select 0 as a1{aliases}")] {
        directory.host(&["query", &sql]).failed(2, &["the query expands to more than"]);
    }
}

#[test]
fn the_printed_job_gives_the_same_result() {
    let directory = create_sales_directory();
    directory.write("it's.txt", "1;x\n2;y\n");
    let sql = "select * from read('it''s.txt', format => 'csv', separator => ';', header => false, schema => {n: 'i64'}, names => ['n', 'tag'])
        join 'sales.csv' on n = id where item = ${item} -- a comment";
    let flags = ["-D", "item=nut", "--format", "jsonl"];
    let expected = "{\"n\":2,\"tag\":\"y\",\"id\":2,\"city_id\":2,\"item\":\"nut\",\"price\":4}\n";
    assert_eq!(run_query(&directory, sql, &flags), expected);
    let job = run_query(&directory, sql, &[&flags[..], &["--print-job"]].concat());
    assert_eq!(directory.run(&job, &[]).succeeded().stdout, expected);
}

#[test]
fn output_is_whole_or_absent_and_replaces_nothing_without_overwrite() {
    let directory = create_sales_directory();
    let sql = "select city from 'cities.csv' order by city limit 1";
    run_query(&directory, sql, &["--output", "first.jsonl"]);
    directory.host(&["query", "select 1", "--output", "first.jsonl"]).failed(1, &["--overwrite"]);
    let failing = ["query", "select item::int from 'sales.csv'", "--output", "first.jsonl", "--overwrite"];
    directory.host(&failing).failed(1, &["bolt"]);
    assert_eq!(directory.read("first.jsonl"), "{\"city\":\"Kyoto\"}\n");
    run_query(&directory, "select 1 as n", &["--output", "first.jsonl", "--overwrite"]);
    assert_eq!(directory.read("first.jsonl"), "{\"n\":1}\n");
    assert_eq!(directory.names(""), ["cities.csv", "first.jsonl", "sales.csv"]);
}
