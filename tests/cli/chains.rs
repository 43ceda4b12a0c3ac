//! `mapper = [...]`.

use millrace_tests::{TestDirectory, guest, job};

#[test]
fn a_chain_gives_what_a_pipeline_of_its_mappers_does() {
    let directory = TestDirectory::with([("in", "b a\nc a\n")]);
    let chain = job("mapper = ['words', 'swap']", None, "");
    assert_eq!(directory.output_of(&chain, &[]), "1\tb\n1\ta\n1\tc\n1\ta\n");
    let plan = directory.host(&["check", "job.toml"]).succeeded().stdout;
    assert!(plan.contains("mapper `words` → (text, i64) → mapper `swap` → (i64, text)"), "{plan}");
    directory
        .run(&job("mapper = ['words', 'words']", None, ""), &[])
        .failed(2, &["cannot take records of type (text, i64)"]);
    directory.run(&job("mapper = []", None, ""), &[]).failed(2, &["`mapper` has 0 plugins; expected 1 to 20"]);
}

#[test]
fn a_later_mappers_bad_record_is_reported_at_its_lines_offset() {
    // Lines give none to three words, so that a word's row index says nothing of its line.
    let lines: Vec<_> = (0..3000)
        .map(|index| if index % 701 == 700 { "1 bad 2\n".into() } else { "7 ".repeat(index % 4) + "\n" })
        .collect();
    let offsets = lines.iter().scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line)));
    let expected: Vec<_> = offsets.filter(|(_, line)| line.contains("bad")).map(|(offset, _)| offset as u64).collect();
    let directory = TestDirectory::with([("in", lines.concat())]);
    let chain = format!("mapper = ['words', 'swap', 'swap', {}]", guest("kit", "key = 'i32'"));
    let first = format!("(in, at byte {})", expected[0]);
    directory.run(&job(&chain, None, ""), &[]).failed(1, &["kit.wasm` rejected a record", &first, "record: bad\t1"]);
    for flags in [&["--batch-size", "100"][..], &["--threads", "1"], &["--cache", "cache"], &["--cache", "cache"]] {
        let tolerant =
            job(&format!("{chain}\nbad-records = {{ max = 4 }}\nsplit-size = 5000"), None, "overwrite = true");
        directory.run(&tolerant, flags).succeeded();
        let listed = directory.read("out/_bad-records.jsonl");
        let records = listed.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        assert_eq!(Vec::from_iter(records.map(|record| record["offset"].as_u64().unwrap())), expected);
    }
}

#[test]
fn a_stateful_mapper_keeps_offsets_and_its_last_records_reach_the_next() {
    let directory = TestDirectory::with([("in", "a\nreject\nb note\n")]);
    let chain = format!("mapper = [{}, 'swap']\nbad-records = {{ max = 1 }}", guest("stateful", ""));
    directory.run(&(job(&chain, None, "") + "[outputs.notes]"), &[]).succeeded();
    assert_eq!(directory.read("out/part-m-00000"), "2\tin@0\n");
    assert_eq!(directory.read("out/notes/part-m-00000"), "b note\n");
    assert!(directory.read("out/_bad-records.jsonl").contains("\"offset\":2,"));
}
