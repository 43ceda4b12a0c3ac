//! Jobs without code: the `select` mapper, and the reducers that rank, gather and join.

use millrace_tests::TestDirectory;

/// Has the Parquet tables `sales` and `cities`.
pub fn shop() -> TestDirectory {
    let directory = TestDirectory::empty();
    let sales = "oslo\t5\nrome\t9\n\t1\noslo\t7\nlima\t9\noslo\t\n";
    table(&directory, "sales", sales, ["city", "price"], r#"city = "optional<text>", price = "optional<i64>""#);
    table(&directory, "cities", "oslo\t10\nbern\t20\n\t30\noslo\t40\n", ["name", "price"], r#"price = "i32""#);
    directory
}

/// Saves lines of two fields as a Parquet table.
pub fn table(directory: &TestDirectory, path: &str, lines: &str, [first, second]: [&str; 2], types: &str) {
    directory.write("lines.tsv", lines);
    let job = format!(
        r#"[[input]]
        path = "lines.tsv"
        format = "key-value-text"
        mapper = {{ plugin = "select", value = ["key as {first}", "value as {second}"], types = {{ {types} }} }}
        [output]
        path = "{path}"
        format = "parquet"
        "#
    );
    directory.run(&job, &[]).succeeded();
}

/// A job on `sales`, with these options for `select` and these lines under `[reduce]`.
fn job(select: &str, reduce: &str) -> String {
    let reduce = if reduce.is_empty() { String::new() } else { format!("[reduce]\n{reduce}") };
    format!(
        "[[input]]\npath = 'sales'\nformat = 'parquet'\nmapper = {{ plugin = 'select', {select} }}\n\
         {reduce}\n[output]\npath = 'out'\nformat = {{ plugin = 'text', field-separator = ',', record-separator = ' ' }}"
    )
}

/// What a job writes, which must not depend on its batches.
#[track_caller]
fn output(directory: &TestDirectory, job: &str) -> String {
    let whole = directory.output_of(job, &[]);
    assert_eq!(directory.output_of(job, &["--batch-size", "1"]), whole);
    whole.trim_end().into()
}

#[test]
fn select_picks_fields_and_by_default_keeps_the_rest() {
    let shop = shop();
    assert_eq!(output(&shop, &job("key = 'price'", "")), "5,oslo 9,rome 1, 7,oslo 9,lima ,oslo");
    assert_eq!(output(&shop, &job("key = 'city', value = []", "")), "oslo rome  oslo lima oslo");
    shop.run(&job("key = 'town'", ""), &[])
        .failed(2, &["option `key`: unknown column `town`; the columns are `city`, `price`"]);
    shop.run(&job("value = 'prcie'", ""), &[])
        .failed(2, &["option `value`: unknown column `prcie`; did you mean `price`?"]);
    let by_misspelled = job("key = 'city'", "reducer = { plugin = 'top', by = 'Price' }");
    shop.run(&by_misspelled, &[]).failed(2, &["option `by`: unknown column `Price`; did you mean `price`?"]);
    shop.run(&job("key = ['city', 'price as city']", ""), &[]).failed(2, &["two fields would be named `city`"]);
}

#[test]
fn select_counts_by_a_column() {
    let count = job("key = 'city', count = true", "reducer = 'sum'\ncombiner = 'sum'");
    assert_eq!(output(&shop(), &count), ",1 lima,1 oslo,3 rome,1");
}

#[test]
fn a_field_that_cannot_be_converted_is_a_bad_record() {
    let (shop, strict) = (shop(), job("value = 'price', types = { price = 'f64' }", ""));
    shop.run(&strict, &[]).failed(1, &["field `price`: it is absent, which f64 cannot be"]);
    let lenient = strict.replace("mapper", "bad-records = { max = 1 }\nmapper");
    assert_eq!(output(&shop, &lenient), "5.0 9.0 1.0 7.0 9.0");
}

#[test]
fn min_max_and_first_are_the_same_as_combiners() {
    let shop = shop();
    for (plugin, select, expected) in [
        ("'min'", "key = 'city', value = 'price'", ",1 lima,9 oslo,5 rome,9"),
        ("'max'", "key = 'city', value = 'price'", ",1 lima,9 oslo,7 rome,9"),
        ("'first'", "key = 'price', value = 'city'", ",oslo 1, 5,oslo 7,oslo 9,rome"),
        ("{ plugin = 'max', by = 'price' }", "key = []", "rome,9"),
        ("{ plugin = 'min', by = ['price', 'city'] }", "key = []", ",1"),
    ] {
        assert_eq!(output(&shop, &job(select, &format!("reducer = {plugin}"))), expected);
        assert_eq!(output(&shop, &job(select, &format!("reducer = {plugin}\ncombiner = {plugin}"))), expected);
    }
}

#[test]
fn collect_lists_values_in_input_order() {
    let collect = job("key = 'city', value = 'price'", "reducer = 'collect'");
    assert_eq!(output(&shop(), &collect), ",[1] lima,[9] oslo,[5,7,null] rome,[9]");
}

#[test]
fn top_ranks_overall_or_by_key_and_breaks_ties_by_key() {
    let shop = shop();
    let top = |options| {
        output(&shop, &job("key = 'city', value = 'price'", &format!("reducer = {{ plugin = 'top', {options} }}")))
    };
    assert_eq!(top("n = 1"), "lima,9");
    assert_eq!(top("n = 9"), "lima,9 rome,9 oslo,7 oslo,5 ,1 oslo");
    assert_eq!(top("n = 2, least = true"), ",1 oslo,5");
    assert_eq!(top("n = 1, per-key = true"), ",1 lima,9 oslo,7 rome,9");
    let counts = job("key = 'city', count = true", "combiner = 'sum'\nreducer = { plugin = 'top', n = 2 }");
    assert_eq!(output(&shop, &counts), "oslo,3 ,1");
}

fn join(options: &str) -> String {
    let cities = "[[input]]\npath = 'cities'\ntag = 'c'\nformat = 'parquet'\n\
        mapper = { plugin = 'select', key = 'name as city', types = { city = 'optional<text>' } }\n";
    let sales = job("key = 'city'", &format!("reducer = {{ plugin = 'join', {options} }}"));
    format!("{cities}{}", sales.replace("mapper", "tag = 's'\nmapper"))
}

#[test]
fn joins_pair_every_match() {
    let (shop, pairs) = (shop(), "oslo,10,5 oslo,40,5 oslo,10,7 oslo,40,7 oslo,10, oslo,40,");
    assert_eq!(output(&shop, &join("kind = 'inner'")), format!(",30,1 {pairs}"));
    assert_eq!(output(&shop, &join("kind = 'left'")), format!(",30,1 bern,20, {pairs}"));
    assert_eq!(output(&shop, &join("kind = 'outer'")), format!(",30,1 bern,20, lima,,9 {pairs} rome,,9"));
    assert_eq!(
        output(&shop, &join("kind = 'left', left = 's'")),
        ",1,30 lima,9, oslo,5,10 oslo,5,40 oslo,7,10 oslo,7,40 oslo,,10 oslo,,40 rome,9,"
    );
    shop.run(&join("left = 'x'"), &[]).failed(2, &["the inputs' tags are `c` and `s`"]);
}

#[test]
fn absent_keys_match_nothing() {
    let (shop, pairs) = (shop(), "1,, 5,oslo,oslo 7,oslo,oslo 9,rome,rome 9,lima,rome 9,rome,lima 9,lima,lima");
    let with_itself = |kind| {
        let job = job("key = 'price'", &format!("reducer = {{ plugin = 'join', kind = '{kind}' }}"));
        output(&shop, &format!("{}{job}", job.split_once("[reduce]").unwrap().0))
    };
    assert_eq!(with_itself("inner"), pairs);
    assert_eq!(with_itself("outer"), format!(",oslo, ,,oslo {pairs}"));
}

#[test]
fn clashing_fields_of_a_join_take_their_tags() {
    let shop = shop();
    let left = join("kind = 'left'");
    let (tables, _) = left.split_once("[output]").unwrap();
    shop.run(&format!("{tables}[output]\npath = 'joined'\nformat = 'parquet'"), &[]).succeeded();
    let as_csv = "[[input]]\npath = 'joined'\nformat = 'parquet'\n[output]\npath = 'out'\nformat = 'csv'";
    assert!(shop.output_of(as_csv, &[]).starts_with("city,c_price,s_price\n"));
}
