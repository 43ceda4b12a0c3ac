//! Seeded damage to everything that our own parsers read. A run may succeed or fail, but only cleanly.
//! Codec framings, imports and spill records are fuzzed the same way beside their code.

use crate::formats::sequence_file;
use fastrand::Rng;
use millrace_tests::{CommandOutput, TestDirectory, guest, job, seeds};

/// Counts the outcomes of one test's runs.
#[derive(Default)]
struct Outcomes {
    accepted_count: usize,
    rejected_count: usize,
}

impl Outcomes {
    /// Asserts that the run succeeded, or failed with an error message and no crash.
    #[track_caller]
    fn record_run(&mut self, output: &CommandOutput, seed: u64) {
        let crash_messages = [" panicked", " crashed", "`plugin-timeout`", "did not write"];
        assert!(!crash_messages.iter().any(|text| output.stderr.contains(text)), "seed {seed}: {output:?}");
        match output.status {
            Some(0) => self.accepted_count += 1,
            Some(1 | 2) if output.stderr.contains("error: ") => self.rejected_count += 1,
            _ => panic!("seed {seed}: {output:?}"),
        }
    }

    /// Inputs that are all rejected exercise only the first check. A replay of one seed has only one outcome.
    #[track_caller]
    fn assert_mixed(self) {
        let Self { accepted_count, rejected_count } = self;
        assert!(
            accepted_count + rejected_count <= 1 || accepted_count > 0 && rejected_count > 0,
            "{accepted_count} inputs were accepted and {rejected_count} rejected; expected some of each"
        );
    }
}

fn corrupt_bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let end = (at + random.usize(1..9)).min(bytes.len());
        match random.u8(..6) {
            0 => bytes.truncate(at + 1),
            1 => bytes[at..end].fill(*random.choice(&[0, 0x7f, 0x80, 0xff]).unwrap()),
            2 => _ = bytes.splice(at..at, bytes[at..end].to_vec()),
            3 => bytes[at] = random.u8(..),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
    }
    bytes
}

fn join_random_pieces(pieces: &[&str], random: &mut Rng) -> String {
    (0..random.usize(1..9)).map(|_| *random.choice(pieces).unwrap()).collect()
}

#[test]
fn damaged_sequence_files() {
    let text: String = (0..9).map(|number| format!("key é{number}\t{}\n", number * 1000)).collect();
    let files = [("none", "none", "UTF8"), ("record", "deflate", "Text"), ("block", "snappy", "Text"), ("block", "lz4", "UTF8")].map(|(kind, codec, class)| {
        let classes = format!("key-class = 'org.apache.hadoop.io.{class}', value-class = 'org.apache.hadoop.io.VLongWritable'");
        sequence_file(&text, "value = 'i64'", &format!("format = {{ plugin = 'sequence-file', compression-type = '{kind}', {classes} }}\ncompression = '{codec}'"))
    });
    let directory = TestDirectory::empty();
    let mut outcomes = Outcomes::default();
    for seed in seeds(200) {
        let random = &mut Rng::with_seed(seed);
        directory.write("in", corrupt_bytes(&files[seed as usize % 4], random));
        let job = job(&format!("format = 'sequence-file'\nsplit-size = {}", random.usize(20..500)), None, "");
        outcomes.record_run(&directory.run(&job, &["--limit", "99"]), seed);
    }
    outcomes.assert_mixed();
}

#[test]
fn damaged_batches() {
    let directory = TestDirectory::empty();
    let job = job(&format!("mapper = {}", guest("raw", "")), Some(""), "");
    let mut outcomes = Outcomes::default();
    for seed in seeds(200) {
        directory.write("in", seed.to_string());
        let output = directory.run(&job, &["--limit", "99"]);
        outcomes.record_run(&output, seed);
    }
    outcomes.assert_mixed();
}

#[test]
fn scrambled_globs_and_templates() {
    let directory = TestDirectory::with([("area/in/a", "k,1\tv\n"), ("area/in/b-é", ".,2\tv\n")]);
    let input = format!("format = 'key-value-text'\nmapper = {}", guest("kit", "key = 'tuple<text, i32>'"));
    directory.write(
        "area/job.toml",
        job(&input, None, "name = '${name}'\noverwrite = true").replace("\"in\"", "'in/${glob}'"),
    );
    // For globs, and for templates.
    let mut outcomes: [Outcomes; 2] = Default::default();
    for seed in seeds(200) {
        let random = &mut Rng::with_seed(seed);
        let glob = join_random_pieces(&["*", "*", "?", "[", "]", "^", "-", "{", "}", ",", "\\", "/", "a", "é"], random);
        let name = join_random_pieces(
            &["{key}", "{key.0}", "{key.", "{part}", "{", "}", "/", ".", "_", "1", "é", "=", ".gz"],
            random,
        );
        let (glob, name) = if seed % 2 == 0 { (&*glob, "{key}") } else { ("*", &*name) };
        outcomes[seed as usize % 2].record_run(
            &directory.host(&["run", "area/job.toml", "-D", &format!("glob={glob}"), "-D", &format!("name={name}")]),
            seed,
        );
        assert!(
            directory.names("") == ["area"] && directory.names("area").len() <= 3,
            "seed {seed} wrote outside the output"
        );
    }
    outcomes.into_iter().for_each(Outcomes::assert_mixed);
}

#[test]
fn damaged_job_files() {
    let input =
        "format = { plugin = 'text', delimiter = '${end}' }\nmapper = 'words'\nsplit-size = '1KiB'\nkey-type = 'i64'";
    let text = format!(
        "[params]\nend = 'é'\n{}",
        job(input, Some("tasks = 2\norder = ['descending']"), "[limits]\nplugin-timeout = '9s'")
    );
    let directory = TestDirectory::with([("in", "a")]);
    let mut outcomes = Outcomes::default();
    for seed in seeds(200) {
        directory.write("job.toml", corrupt_bytes(text.as_bytes(), &mut Rng::with_seed(seed)));
        let output = directory.host(&["check", "job.toml"]);
        outcomes.record_run(&CommandOutput { stderr: output.stderr.replace("`plugin-timeout`", ""), ..output }, seed);
    }
    outcomes.assert_mixed();
}
