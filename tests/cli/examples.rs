//! Each example gives what its README says.

use millrace_tests::{TestDirectory, plugin, root};

/// Runs one of the examples' jobs, after building its plugin if it has one. Its output is `out` in the returned directory.
#[track_caller]
fn run(job: &str, params: &[&str]) -> TestDirectory {
    let project = format!("examples/{}/plugin", job.split('/').next().unwrap());
    if root().join(&project).exists() {
        plugin(&project);
    }
    let directory = TestDirectory::empty();
    run_in(&directory, job, params);
    directory
}

#[track_caller]
fn run_in(directory: &TestDirectory, job: &str, params: &[&str]) {
    let job = root().join("examples").join(job);
    // An imported job calls it `output`.
    let name = if job.with_file_name("workflow.xml").exists() { "output" } else { "out" };
    let out = format!("{name}={}", directory.path("out").display());
    let mut args = vec!["run", job.to_str().unwrap(), "-D", &out];
    args.extend(params.iter().flat_map(|param| ["-D", param]));
    directory.host(&args).succeeded();
}

#[track_caller]
fn assert_output(directory: &TestDirectory, wanted: &[(&str, &str)]) {
    let mut files = directory.tree("out");
    assert_eq!(files.remove("_SUCCESS"), Some(Vec::new()));
    let found: Vec<_> = files.iter().map(|(name, bytes)| (name.as_str(), str::from_utf8(bytes).unwrap())).collect();
    assert_eq!(found, wanted);
}

const COUNTS: &str =
    "feeds;1<==>full;1<==>grind;1<==>is;1<==>race;2<==>stones;1<==>the;5<==>turns;1<==>water;2<==>wheel;2<==>";

#[test]
fn wordcount_counts_words_and_runs_again_with_gzip() {
    let directory = run("wordcount/job.toml", &[]);
    assert_output(&directory, &[("part-r-00000", COUNTS)]);

    run_in(&directory, "wordcount/job.toml", &["compression=gzip"]);
    assert_eq!(directory.names("out"), ["_SUCCESS", "part-r-00000.gz"]);
    assert!(directory.tree("out")["part-r-00000.gz"].starts_with(b"\x1f\x8b"));
    assert_eq!(directory.host(&["cat", "out"]).succeeded().stdout, format!("{COUNTS}\n"));
}

#[test]
fn own_plugins_find_anagrams_of_the_length_that_an_option_gives() {
    let (short, long) = ("acer\tacre care race\naemrst\tmaster stream\n", "eilnst\tlisten silent\n");
    assert_output(&run("own-plugins/job.toml", &[]), &[("part-r-00000", &format!("{short}{long}"))]);
    assert_output(
        &run("own-plugins/job.toml", &["min-length=3"]),
        &[("part-r-00000", &format!("{short}asw\tsaw was\n{long}"))],
    );
}

#[test]
fn whole_dir_makes_a_line_of_each_directory() {
    let topics = "grain\tRye is ground coarse. Wheat is ground fine. Oats are rolled.\n\
                  water\tThe weir holds the river. The sluice lets it in.\n\
                  mill\t水推动水车。 水车带动石磨。\n";
    assert_output(&run("whole-dir/job.toml", &[]), &[("topics.txt", topics)]);
}

#[test]
fn crawl_list_picks_new_and_stale_pages() {
    let urls = "http://mill.example/\t0.9\tstale\n\
                http://mill.example/wheel\t0.25\tnew\n\
                http://weir.example/\t0.5\tnew\n";
    assert_output(&run("crawl-list/job.toml", &[]), &[("part-r-00000", urls)]);
}

const OATS: &str = "oats/barley\t2 sacks *mixed*\n";
const RYE: &str = "rye\t3 sacks for the bakery\nrye\t1 sack for the inn\n";
const WHEAT: &str = "wheat\t10 sacks for the market\n";

#[test]
fn named_files_end_in_txt() {
    assert_output(
        &run("named-files/txt.toml", &[]),
        &[("part-r-00000.txt", &format!("{OATS}{WHEAT}")), ("part-r-00001.txt", RYE)],
    );
}

#[test]
fn named_files_has_a_file_for_each_key() {
    assert_output(
        &run("named-files/by-key.toml", &[]),
        &[("oats%2Fbarley.txt", OATS), ("rye.txt", RYE), ("wheat.txt", WHEAT)],
    );
}

#[test]
fn named_files_writes_a_format_of_its_own() {
    assert_output(
        &run("named-files/own-format.toml", &[]),
        &[
            ("oats%2Fbarley/orders.md", "# Orders\n\n- 2 sacks \\*mixed\\*\n"),
            ("rye/orders.md", "# Orders\n\n- 3 sacks for the bakery\n- 1 sack for the inn\n"),
            ("wheat/orders.md", "# Orders\n\n- 10 sacks for the market\n"),
        ],
    );
}

#[test]
fn multiple_inputs_keeps_each_years_highest_level() {
    assert_output(
        &run("multiple-inputs/job.toml", &[]),
        &[("part-r-00000", "2000\t402\n2020\t388\n"), ("part-r-00001", "1947\t451\n2019\t340\n2021\t260\n")],
    );
}

#[test]
fn multiple_inputs_job_is_what_its_workflow_imports_as() {
    let (directory, example) = (TestDirectory::empty(), root().join("examples/multiple-inputs"));
    let mut import = directory.command(&["import", "workflow.xml", "--properties", "job.properties"]);
    for class in ["LevelMapper", "MaxReducer"] {
        import.args(["--class", &format!("com.example.{class}=plugin/highest_level.wasm")]);
    }
    let imported = millrace_tests::CommandOutput::from(import.current_dir(&example).output().unwrap()).succeeded();
    assert_eq!(imported.stdout, std::fs::read_to_string(example.join("job.toml")).unwrap());
}

#[test]
fn mixed_folder_reads_each_file_in_its_own_format() {
    let mills = "hill\tbuilt in 1822\nhill\tsails\n\
                 lower\tundershot wheel\nlower\ttwo stones\n\
                 upper\tbuilt in 1790\nupper\tovershot wheel\n";
    assert_output(&run("mixed-folder/job.toml", &[]), &[("part-r-00000", mills)]);
}

#[test]
fn visits_spans_files_months_and_time_zones() {
    let visits = "192.0.2.1\t2\t3\n192.0.2.44\t1\t1\n198.51.100.7\t2\t2\n203.0.113.9\t1\t1\n";
    assert_output(&run("visits/job.toml", &[]), &[("part-r-00000", visits)]);
}

#[test]
fn by_day_writes_a_parquet_file_for_each_day() {
    let directory = run("by-day/job.toml", &[]);
    assert_eq!(directory.names("out"), ["_SUCCESS", "day=2024-03-01", "day=2024-03-02"]);
    let rows = "2024-03-01\t1\tflour\t2.50\n2024-03-01\t3\tgroats\t\n2024-03-02\t2\tbran, coarse\t1.20\n";
    assert_eq!(directory.host(&["cat", "--recursive", "out"]).succeeded().stdout, rows);
}

#[test]
fn top_countries_looks_up_counts_and_ranks() {
    assert_output(&run("top-countries/job.toml", &[]), &[("part-r-00000", "NL\t4\nDE\t2\n")]);
}

#[test]
fn fastq_queries_a_format_of_its_own_with_a_function() {
    let directory = run("fastq/job.toml", &[]);
    assert_output(&directory, &[("part-r-00000", "lane,reads,quality\nlane1,2,32.5\nlane2,2,20.5\n")]);

    let sql = "select name from read('reads.fq', format => 'plugin/fastq.wasm') where mean_quality(quality) < 20";
    let mut query = directory.command(&["query", "--function", "mean_quality=plugin/fastq.wasm", sql]);
    let output = query.current_dir(root().join("examples/fastq")).output().unwrap();
    assert_eq!(millrace_tests::CommandOutput::from(output).succeeded().stdout, "name\nlane1:3\nlane2:1\n");
}
