//! Kills the host, and fails its disk, at seeded system calls of a job that spills.

use millrace_tests::syscalls::{self, Verdict};
use millrace_tests::{TestDirectory, job};
use std::collections::BTreeMap;

type Tree = BTreeMap<String, Vec<u8>>;

const MODES: [&str; 3] = ["false", "true", "'partitions'"];
const FLAGS: [&str; 6] = ["run", "job.toml", "--memory", "64KiB", "--threads", "2"];
/// For each mode. The last calls, which commit, are all tried, and the rest are drawn.
const KILLS: usize = 70;
const ERRORS: usize = 40;
const LAST_CALLS: usize = 25;

struct FaultFixture {
    directory: TestDirectory,
    old: Tree,
    new: Tree,
    by_directory: bool,
    /// Stands in for a file system that cannot exchange two directories, as NFS cannot.
    no_exchange: bool,
    calls: usize,
}

impl FaultFixture {
    fn new(mode: &str, no_exchange: bool) -> Self {
        let lines: String = (0..3000).map(|line| format!("{}\t{line:040}\n", ["b", "c", "d"][line % 3])).collect();
        let job = job(
            "format = 'key-value-text'\nsplit-size = 20000",
            Some(""),
            &format!("name = '{{key}}/{{part}}'\noverwrite = {mode}"),
        );
        let old = ["_SUCCESS", "a/part-r-00007", "b/part-r-00007", "c/part-r-00007"]
            .map(|name| (name.to_owned(), name.strip_suffix("/part-r-00007").unwrap_or_default().into()));
        let old = if mode == "false" { Tree::new() } else { old.into() };
        let directory = TestDirectory::with([("in", lines), ("job.toml", job)]);
        let mut scene =
            Self { directory, old, new: Tree::new(), by_directory: mode == MODES[2], no_exchange, calls: 0 };
        let (ran, calls) = scene.run(usize::MAX, Verdict::Allow);
        assert!(ran.succeeded().stderr.contains("spilled"));
        (scene.new, scene.calls) = (scene.directory.tree("out"), calls);
        scene
    }

    /// Runs over the old output, with `verdict` for one call. Also returns the number of calls.
    fn run(&self, point: usize, verdict: Verdict) -> (millrace_tests::CommandOutput, usize) {
        _ = std::fs::remove_dir_all(self.directory.path("out"));
        // `_SUCCESS` sorts first, and a job writes it last.
        self.old.iter().rev().for_each(|(name, bytes)| self.directory.write(format!("out/{name}"), bytes));
        let mut calls = 0;
        let ran = syscalls::run(self.directory.command(&FLAGS), |call| {
            calls += 1;
            match call {
                _ if calls - 1 == point => verdict,
                "renameat2" if self.no_exchange => Verdict::Fail(libc::EINVAL),
                _ => Verdict::Allow,
            }
        });
        (ran, calls)
    }

    fn points(&self, count: usize, seed: u64) -> Vec<usize> {
        let (mut random, first_of_last) = (fastrand::Rng::with_seed(seed), self.calls - LAST_CALLS);
        (first_of_last..self.calls)
            .chain(std::iter::repeat_with(|| random.usize(..first_of_last)))
            .take(count)
            .collect()
    }

    fn assert_whole(&self, point: usize) {
        let now = self.directory.tree("out");
        let part = |tree: &Tree, prefix: &str| {
            tree.iter()
                .filter(|(name, _)| name.starts_with(prefix))
                .map(|(name, bytes)| (name.clone(), bytes.clone()))
                .collect::<Tree>()
        };
        for prefix in if self.by_directory { &["_", "a/", "b/", "c/", "d/"][..] } else { &[""] } {
            assert!(
                [&self.old, &self.new].iter().any(|whole| part(whole, prefix) == part(&now, prefix)),
                "at call {point}: {:?}",
                now.keys()
            );
        }
    }

    fn assert_next_run_recovers(&self, point: usize) {
        if self.old.is_empty() {
            _ = std::fs::remove_dir_all(self.directory.path("out"));
        }
        self.directory.host(&FLAGS[..2]).succeeded();
        assert!(self.directory.tree("out") == self.new, "after call {point}");
        assert_eq!(self.directory.names(""), ["in", "job.toml", "out"], "after call {point}");
    }
}

#[test]
fn a_killed_run_leaves_the_old_output_or_the_new_and_the_next_clears_up() {
    for (seed, mode) in (0..).zip(MODES) {
        let scene = FaultFixture::new(mode, false);
        for point in scene.points(KILLS, seed) {
            scene.run(point, Verdict::Signal(libc::SIGKILL));
            scene.assert_whole(point);
            scene.assert_next_run_recovers(point);
        }
    }
}

#[test]
fn without_an_exchange_the_next_run_puts_back_what_a_killed_one_moved_aside() {
    let scene = FaultFixture::new(MODES[2], true);
    for point in scene.points(LAST_CALLS, 0) {
        scene.run(point, Verdict::Signal(libc::SIGKILL));
        scene.directory.write("other.toml", job("", None, "").replace("\"out\"", "'other'"));
        scene.directory.host(&["run", "other.toml"]).succeeded();
        std::fs::remove_dir_all(scene.directory.path("other")).unwrap();
        scene.assert_whole(point);
    }
}

#[test]
fn a_full_or_failing_disk_gives_an_error_and_the_old_output() {
    for (errno, said) in [(libc::ENOSPC, "No space left on device"), (libc::EIO, "Input/output error")] {
        for (seed, mode) in (errno as u64..).zip(MODES) {
            let (scene, mut failures) = (FaultFixture::new(mode, false), 0);
            for point in scene.points(ERRORS, seed) {
                // Some calls, such as those that tidy up or read ahead, can fail without harm.
                let (ran, _) = scene.run(point, Verdict::Fail(errno));
                let expected = if ran.status == Some(0) { &scene.new } else { &scene.old };
                assert!(scene.directory.tree("out") == *expected, "at call {point}: {}", ran.stderr);
                failures += (ran.status != Some(0)).then(|| ran.failed(1, &[said])).iter().count();
                scene.assert_next_run_recovers(point);
            }
            assert!(failures > ERRORS / 4, "{failures}");
        }
    }
}
