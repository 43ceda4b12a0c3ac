//! `overwrite` removes only what a job wrote, and keeps the access rules of what it replaces.

use millrace_tests::syscalls::{self, Verdict};
use millrace_tests::{TestDirectory, job};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::{Duration, SystemTime};

fn create_keyed_job(output: &str) -> String {
    job("format = 'key-value-text'", None, output).replace("\"out\"", "'${out}'") + "[params]\nout = 'out'\n"
}

#[test]
fn a_path_through_a_missing_directory_is_guarded_as_the_path_that_it_resolves_to() {
    let directory = TestDirectory::with([("in", "a\t1\n"), ("documents/thesis", "text")]);
    for (overwrite, path, expected) in [
        (false, "missing/../documents", "already exists"),
        (true, "missing/../documents", "has no _SUCCESS"),
        (false, "missing/..", "is or holds"),
        (true, "missing/..", "is or holds"),
    ] {
        let job = create_keyed_job(&format!("overwrite = {overwrite}"));
        directory.run(&job, &["-D", &format!("out={path}")]).failed(1, &[expected]);
        assert_eq!(directory.names(""), ["documents", "in", "job.toml"]);
        assert_eq!(directory.read("documents/thesis"), "text");
    }
    directory.run(&create_keyed_job(""), &["-D", "out=missing/../new"]).succeeded();
    assert_eq!(directory.names(""), ["documents", "in", "job.toml", "new"]);
}

#[test]
fn a_file_that_no_job_wrote_is_named_and_kept() {
    for foreign in ["notes.md", ".git/HEAD", "b.txt", "part-m-00007", "monday/_SUCCESS"] {
        let directory = TestDirectory::with([("in", "a\t1\n")]);
        let job = create_keyed_job("overwrite = true\nname = '{key}.txt'");
        directory.run(&job, &[]).succeeded();
        directory.write(format!("out/{foreign}"), "mine");
        let before = directory.tree("");
        // A nested `_SUCCESS` is no data, but it marks another job's output.
        directory.run(&job, &[]).failed(1, &[&format!("would delete out/{foreign}")]);
        assert_eq!(directory.tree(""), before);
    }
}

#[test]
fn an_empty_parameter_does_not_erase_the_outputs_below_it() {
    let directory = TestDirectory::with([("in", "a\t1\n")]);
    let job = create_keyed_job("overwrite = true");
    directory.run(&job, &["-D", "out=results/"]).succeeded();
    directory.run(&job, &["-D", "out=results/monday"]).succeeded();
    directory.run(&job, &["-D", "out=results/"]).failed(1, &["would delete results/monday/"]);
    assert_eq!(directory.read("results/monday/part-m-00000"), "a\t1\n");
}

#[test]
fn a_runs_own_files_are_replaced_whatever_they_were_named() {
    let directory = TestDirectory::with([("in", "a\t1\nb\t2\n")]);
    directory.run(&create_keyed_job("name = '{key}/notes.md'"), &[]).succeeded();
    fs::rename(directory.path("out"), directory.path("moved")).unwrap();
    directory.run(&create_keyed_job("overwrite = true"), &["-D", "out=moved"]).succeeded();
    assert_eq!(directory.names("moved"), ["_SUCCESS", "part-m-00000"]);
}

#[test]
fn partitions_keeps_foreign_files_and_refuses_to_replace_their_directory() {
    let directory = TestDirectory::with([("in", "a\t1\nb\t2\n")]);
    let job = create_keyed_job("overwrite = 'partitions'\nname = 'k={key}/{part}'");
    directory.run(&job, &[]).succeeded();
    directory.write("out/k=a/notes.md", "mine");
    directory.run(&job, &[]).failed(1, &["would delete out/k=a/notes.md"]);
    directory.write("in", "b\t3\n");
    directory.run(&job, &[]).succeeded();
    assert_eq!(directory.read("out/k=a/notes.md"), "mine");
    assert_eq!(directory.read("out/k=b/part-m-00000"), "b\t3\n");
}

#[test]
fn outputs_with_no_stamps_are_judged_by_their_names_and_ages() {
    let hadoop = ["part-r-00000.gz", ".part-r-00000.gz.crc", "_logs/history/job", "day=1/part-00001", "side-m-00000"];
    let directory = TestDirectory::with([("in", "a\t1\n")]);
    let job = create_keyed_job("overwrite = true\nname = '{key}.txt'");
    let write_old_output = |extra: &str| {
        _ = fs::remove_dir_all(directory.path("out"));
        hadoop.iter().chain(&["_SUCCESS", extra]).for_each(|name| directory.write(format!("out/{name}"), ""));
    };
    write_old_output("z.txt");
    directory.run(&job, &[]).succeeded();
    assert_eq!(directory.names("out"), ["_SUCCESS", "a.txt"]);

    write_old_output("notes.md");
    directory.run(&job, &[]).failed(1, &["would delete out/notes.md"]);
    write_old_output("notes.txt");
    let later = SystemTime::now() + Duration::from_secs(60);
    File::open(directory.path("out/notes.txt")).unwrap().set_modified(later).unwrap();
    directory.run(&job, &[]).failed(1, &["would delete out/notes.txt"]);
}

#[test]
fn the_commit_refuses_what_appears_after_its_check() {
    for has_old_output in [false, true] {
        let directory = TestDirectory::with([("in", "a\t1\n"), ("job.toml", &create_keyed_job("overwrite = true"))]);
        has_old_output.then(|| directory.host(&["run", "job.toml"]).succeeded());
        let mut intrusion = Some(|| directory.write("out/notes.md", "mine"));
        let output = syscalls::run(directory.command(&["run", "job.toml"]), |call| {
            if let Some(write) = intrusion.take_if(|_| call == "renameat2") {
                write();
            }
            Verdict::Allow
        });
        output.failed(1, &["cannot commit the output out"]);
        assert_eq!(directory.read("out/notes.md"), "mine");
        assert_eq!(directory.names(""), ["in", "job.toml", "out"]);
    }
}

#[test]
fn modes_and_the_group_survive_an_overwrite() {
    for overwrite in ["true", "'partitions'"] {
        let directory = TestDirectory::with([("in", "a\t1\n")]);
        let job = create_keyed_job(&format!("overwrite = {overwrite}\nname = '{{key}}/{{part}}'"));
        directory.run(&job, &[]).succeeded();
        let modes = [("out", 0o2750), ("out/a", 0o700), ("out/a/part-m-00000", 0o600)];
        // Only root may choose any group; anyone else keeps their own.
        _ = std::os::unix::fs::chown(directory.path("out"), None, Some(4242));
        let group = directory.path("out").metadata().unwrap().gid();
        modes
            .iter()
            .for_each(|(path, mode)| fs::set_permissions(directory.path(path), Permissions::from_mode(*mode)).unwrap());
        directory.write("in", "a\t2\nb\t3\n");
        directory.run(&job, &[]).succeeded();
        assert_eq!(modes.map(|(path, _)| (path, directory.path(path).metadata().unwrap().mode() & 0o7777)), modes);
        assert_eq!(
            ["out", "out/b/part-m-00000"].map(|path| directory.path(path).metadata().unwrap().gid()),
            [group; 2]
        );
    }
}

/// NFS shows other machines a lock on a regular file, and not one on a directory.
#[test]
fn a_stage_is_live_while_its_lock_file_is_locked() {
    let directory = TestDirectory::with([("in", "a\t1\n"), (".millrace-stage-other/lock", "")]);
    let lock = File::open(directory.path(".millrace-stage-other/lock")).unwrap();
    lock.lock().unwrap();
    let job = create_keyed_job("overwrite = true");
    directory.run(&job, &[]).succeeded();
    assert_eq!(directory.names(""), [".millrace-stage-other", "in", "job.toml", "out"]);
    lock.unlock().unwrap();
    directory.run(&job, &[]).succeeded();
    assert_eq!(directory.names(""), ["in", "job.toml", "out"]);
}
