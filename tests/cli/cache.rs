//! `--cache`: the same bytes as a cold run, from less work.

use millrace_tests::syscalls::{self, Verdict};
use millrace_tests::{TestDirectory, guest, job};

const FILES: u64 = 30;

/// Files large enough to be a task each.
fn corpus() -> TestDirectory {
    let directory = TestDirectory::empty();
    (0..FILES).for_each(|file| {
        directory.write(format!("in/{file:02}"), format!("word{file} common {}\n", "-".repeat(1 << 20)))
    });
    directory
}

fn word_count() -> String {
    job(
        "mapper = { plugin = 'words', strip-punctuation = true }\nsplit-size = '8MiB'",
        Some("combiner = 'sum'\nreducer = 'sum'\ntasks = 2"),
        "overwrite = true",
    )
}

/// Runs with the cache, checks the output and the counts against a cold run's, and returns how many splits were reused.
#[track_caller]
fn reused(directory: &TestDirectory, job: &str, flags: &[&str]) -> u64 {
    let [cold, cached] = [&[][..], &[&["--cache", "cache"], flags].concat()].map(|flags| {
        let mut summary = directory.run(job, &[&["--json"], flags].concat()).succeeded().json();
        (
            summary["input"]["splits_from_cache"].take(),
            directory.tree("out"),
            ["input", "map", "counters"].map(|part| summary[part].take()),
        )
    });
    assert!(cold.1 == cached.1, "the outputs differ");
    assert_eq!(cold.2, cached.2);
    cached.0.as_u64().unwrap()
}

#[test]
fn only_changed_files_are_mapped_again() {
    let (directory, job) = (corpus(), word_count());
    assert_eq!([reused(&directory, &job, &[]), reused(&directory, &job, &["--threads", "1"])], [0, FILES]);
    // The same size and modification time, as a careful tool would leave them.
    let (path, text) = (directory.path("in/07"), directory.read("in/07").replace("common", "unique"));
    let modified = path.metadata().unwrap().modified().unwrap();
    directory.write("in/07", text);
    std::fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    assert_eq!([reused(&directory, &job, &[]), reused(&directory, &job, &[])], [FILES - 1, FILES]);
    std::fs::remove_file(directory.path("in/00")).unwrap();
    assert_eq!(reused(&directory, &job, &[]), FILES - 1);
    assert_eq!(reused(&directory, &job.replace("tasks = 2", "tasks = 5\npartitioner = 'range'"), &[]), FILES - 1);
    assert_eq!(reused(&directory, &job.replace("strip-punctuation", "lowercase = true, strip-punctuation"), &[]), 0);
}

#[test]
fn entries_bring_back_named_outputs_bad_records_counters_and_order() {
    let directory = TestDirectory::with([("in/a", "a note\nreject\n"), ("in/b", "k\t1\nk\t2\n"), ("table", "1")]);
    let stateful = job(
        &format!("mapper = {}\nbad-records = {{ max = 1 }}", guest("stateful", "")),
        None,
        "overwrite = true\n[outputs.notes]",
    );
    let kit = guest("kit", "files = { any = 'table' }");
    let ordered = job(
        &format!("format = 'key-value-text'\nmapper = {kit}\nsplit-size = 4"),
        Some(&format!("combiner = {kit}")),
        "overwrite = true",
    );
    assert_eq!([&stateful, &stateful, &ordered, &ordered].map(|job| reused(&directory, job, &[])), [0, 2, 0, 6]);
    directory.write("table", "2");
    assert_eq!(reused(&directory, &ordered, &[]), 0);
    directory
        .run(&stateful.replace("max = 1", "max = 0"), &["--cache", "cache"])
        .failed(1, &["rejected a record in map task 0 (in/a, at byte 7)"]);
}

#[test]
fn a_pipelines_later_jobs_are_reused_only_while_its_steps_are_unchanged() {
    let directory = TestDirectory::with([("in", "a a")]);
    let job = "[[input]]\njob = 'count'\n[output]\npath = 'out'\noverwrite = true\n[jobs.count]\ninput = { path = 'in', mapper = 'words' }\nreduce = { reducer = 'sum' }";
    assert_eq!([reused(&directory, job, &[]), reused(&directory, job, &[])], [0, 1]);
    directory.write("in", "b b");
    assert_eq!([reused(&directory, job, &[]), reused(&directory, &job.replace("'sum'", "'count'"), &[])], [0, 0]);
}

#[test]
fn a_damaged_entry_is_never_used() {
    let (directory, job) = (corpus(), word_count());
    reused(&directory, &job, &[]);
    let entries = directory.tree("cache");
    for (index, (name, mut bytes)) in entries.clone().into_iter().enumerate() {
        match index % 3 {
            0 => bytes.truncate(bytes.len() / 2),
            1 => *bytes.iter_mut().rfind(|byte| **byte == b'w').unwrap() = b'W',
            _ => bytes.clone_from(entries.values().next().unwrap()),
        }
        directory.write(format!("cache/{name}"), bytes);
    }
    assert_eq!(reused(&directory, &job, &[]), 0);
    let later = [(); 3].map(|()| reused(&directory, &job, &[]));
    assert_eq!(later[2], FILES);
}

#[test]
fn the_cache_stays_within_its_size_and_leaves_other_files_alone() {
    let (directory, job) = (corpus(), word_count());
    directory.write("cache/notes.task", "mine");
    let size = || directory.tree("cache/millrace-tasks").values().map(Vec::len).sum::<usize>();
    for job in [&job, &job.replace("strip-punctuation", "lowercase = true, strip-punctuation")] {
        reused(&directory, job, &["--cache-size", "2000"]);
        assert!((1..FILES).contains(&reused(&directory, job, &["--cache-size", "2000"])) && size() <= 2000);
    }
    assert_eq!(directory.read("cache/notes.task"), "mine");
}

#[test]
fn a_killed_job_resumes() {
    let (directory, job, mut kept) = (corpus(), word_count(), 0);
    directory.write("job.toml", &job);
    let killed = syscalls::run(directory.command(&["run", "job.toml", "--cache", "cache", "--threads", "1"]), |call| {
        kept += usize::from(call == "rename");
        if kept > 10 { Verdict::Signal(libc::SIGKILL) } else { Verdict::Allow }
    });
    assert_eq!((killed.status, reused(&directory, &job, &[])), (None, 10));
}
