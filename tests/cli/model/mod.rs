//! Seeded whole jobs, run with any split size, batch size, threads and memory, against a naive model.

mod generate;
mod naive;

use fastrand::Rng;
use millrace_tests::{TestDirectory, seeds, unpack};
use std::collections::BTreeMap;

fn run(
    job: &generate::Job,
    directory: &TestDirectory,
    random: &mut Rng,
    seed: u64,
) -> (BTreeMap<String, Vec<u8>>, bool) {
    let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
    let small = job.bytes() < 3000;
    let (split_size, batch_size) = match small {
        true => (pick(&["1", "7", "100", "1MiB"]), pick(&["1", "10", "300", "64KiB"])),
        false => (pick(&["1000", "30000", "1MiB"]), pick(&["300", "64KiB"])),
    };
    let memory = if small { pick(&["1", "20KiB", "1GiB"]) } else { pick(&["200KiB", "8MiB", "1GiB"]) };
    let flags = ["--json", "--threads", pick(&["1", "2", "5"]), "--memory", memory, "--batch-size", batch_size];
    let text = job.text(split_size);
    let ran = directory.run(&text, &flags);
    assert_eq!(ran.status, Some(0), "seed {seed} {flags:?}\n{text}\n{}", ran.stderr);
    let files = directory.tree("out");
    std::fs::remove_dir_all(directory.path("out")).unwrap();
    (files, ran.json()["shuffle"]["bytes_spilled"] != 0)
}

#[test]
fn jobs_give_what_the_model_gives() {
    let mut spilled = 0;
    for seed in seeds(300) {
        let (random, directory) = (&mut Rng::with_seed(seed), TestDirectory::empty());
        let job = generate::Job::new(random);
        job.write_inputs(&directory);
        let (files, did_spill) = run(&job, &directory, random, seed);
        spilled += usize::from(did_spill);
        // The model knows neither where ranges are cut nor compressed bytes, so another run must agree on those.
        if job.is_ranged() || job.codec.is_some() {
            assert!(files == run(&job, &directory, random, seed).0, "seed {seed} gave other bytes when run again");
        }
        let text =
            files.into_iter().map(|(name, bytes)| (name.clone(), String::from_utf8(unpack(&name, bytes)).unwrap()));
        let (mut found, (mut expected, bad_records)) = (text.collect::<BTreeMap<_, _>>(), naive::run(&job));
        assert_eq!(found.remove("_bad-records.jsonl").unwrap_or_default().lines().count(), bad_records, "seed {seed}");
        assert_eq!(found.remove("_SUCCESS"), Some(String::new()));
        if job.is_ranged() && job.name == "{part}" {
            [found, expected] =
                [found, expected].map(|files| [(files.len().to_string(), files.into_values().collect())].into());
        }
        let start = |files: &BTreeMap<_, _>| format!("{files:?}").chars().take(2000).collect::<String>();
        assert!(
            found == expected,
            "seed {seed}\n{}\nfound    {}\nexpected {}",
            job.text("?"),
            start(&found),
            start(&expected)
        );
    }
    assert!(spilled > 0, "no job spilled");
}
