"""What holds on every store."""

import gzip
import json
import signal

import pytest
from jobs import PAIRS, ROOT, SUM, WORDS, guest, job, pairs, wait_until
from stores import S3, Local


def test_globs_and_directories_pick_the_same_files(host, store):
    names = ["a/1.log", "a/2.txt", "a/_skip", "b/3.log", "c/4.log", "odd [x]/é %20+#?&.log", "deep/x/y/5.log"]
    store.write({name: f"{name}\n" for name in names} | {"a/empty.log": ""})

    def read(paths, more=""):
        return host.run(job([store.url(path) for path in paths], "-", f"mapper = 'values'\n{more}")).splitlines()

    assert read(["a"]) == ["a/1.log", "a/2.txt"]
    assert read(["{b,a}/*.log", "./a//1.log", "[^ab]/?.*"]) == ["a/1.log", "b/3.log", "c/4.log"]
    assert read(["odd [x]"]) == ["odd [x]/é %20+#?&.log"]
    assert read(["d*/"], "recursive = true") == ["deep/x/y/5.log"]
    host.expect_failure(job(store.url("deep"), "-"), "deep/x is a subdirectory", "recursive = true")
    for absent in ["a/1", "a/*.gz", "a/1.log/x", "z/*"]:
        host.expect_failure(job(store.url(absent), "-"), f"{store.url(absent)} matches no file")


def test_a_listing_goes_past_a_thousand_names(host, store):
    store.write({f"in/{number:04}": f"{number}\n" if number % 50 == 0 else "" for number in range(1051)})
    summary = json.loads(host.run(job(store.url("in"), store.url("out"), "mapper = 'values'", ""), "--json"))
    assert summary["input"]["files"] == 1051
    assert sorted(map(int, store.get("out/part-r-00000").split())) == list(range(0, 1051, 50))


@pytest.mark.parametrize("flags", [(), ("--memory", "8MiB", "--threads", "3")])
def test_large_files_are_read_in_ranges_and_written_in_parts(host, store, flags):
    plain, packed = pairs(450_000), pairs(100_000, seed=2)
    store.write({"in/a.txt": plain, "in/b.gz": gzip.compress(packed, 1)})
    host.run(job(store.url("in"), store.url("new/out"), PAIRS, ""), *flags)
    expected = sorted((plain + packed).splitlines(keepends=True), key=lambda line: line.split(b"\t")[0])
    assert store.tree("new/out") == {"_SUCCESS": b"", "part-r-00000": b"".join(expected)}
    assert store.list_leftovers() == []


@pytest.mark.parametrize("form", ["parquet", "avro", "csv", "sequence-file"])
def test_formats_that_seek_read_back_what_was_written(host, store, form):
    lines = pairs(150_000)
    store.write({"in": lines})
    host.run(job(store.url("in"), store.url("table"), PAIRS, None, f"format = '{form}'"))
    assert host.run(job(store.url("table"), "-", f"format = '{form}'\nsplit-size = '3MB'")).count("\n") == 150_000
    assert host.run(job(store.url("table"), "-", f"format = '{form}'")).encode() == lines


def test_the_whole_dir_example_runs_within_the_store(host, store):
    example = ROOT / "examples/whole-dir"
    store.write({str(path.relative_to(example)): path.read_bytes() for path in example.glob("topics*/*/*")})
    host.run((example / "job.toml").read_text().replace('path = "', f'path = "{store.root}/'))
    shown = (example / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert store.tree("out") == {"_SUCCESS": b"", "topics.txt": shown.encode()}


def test_lookup_files_bad_records_and_steps(host, store):
    store.write({"in": "a\t1\nb\tx\na\t2\n", "prefix": ">"})
    reducer = guest("kit", f"prefixed = true, files = {{ prefix = '{store.url('prefix')}' }}")
    mapper = guest("kit", "value = 'i32'")
    host.run(f"""
        input.job = 'parse'
        reduce.reducer = {reducer}
        output.path = '{store.url("out")}'
        [jobs.parse.input]
        path = '{store.url("in")}'
        {PAIRS}
        mapper = {mapper}
        bad-records.max = 1""")
    out = store.tree("out")
    assert out["part-r-00000"] == b"a\t>0:a=1 0:a=2\n"
    assert json.loads(out["_bad-records.jsonl"])["file"] == store.url("in")


def test_the_cache_sees_a_change_of_the_same_size(host, store):
    def run():
        text = job(store.url("in"), store.url("out"), WORDS, SUM, "overwrite = true")
        reused = json.loads(host.run(text, "--cache", "cache", "--json"))["input"]["splits_from_cache"]
        return reused, store.get("out/part-r-00000")

    store.write({"in": "a a"})
    assert [run(), run()] == [(0, b"a\t2\n"), (1, b"a\t2\n")]
    store.write({"in": "a b"})
    assert run() == (0, b"a\t1\nb\t1\n")


def test_an_old_output_is_refused_or_replaced_whole(host, store):
    old = {"_SUCCESS": b"", "part-m-00000": b"old", "more/part-r-00009": b"old"}
    store.write({"in": "a\n", "out-2/kept": "kept"} | {f"out/{name}": data for name, data in old.items()})
    host.expect_failure(job(store.url("in"), store.url("out")), "already exists", "overwrite = true")
    assert store.tree("out") == old
    host.run(job(store.url("in"), store.url("out/"), writing="overwrite = true"))
    assert store.tree() == {"in": b"a\n", "out-2/kept": b"kept", "out/_SUCCESS": b"", "out/part-m-00000": b"0\ta\n"}


def test_overwrite_never_erases_what_no_job_wrote(host, store):
    store.write({"in/a": "", "in/_SUCCESS": "", "photos/cat": "cat", "file": "text"})
    before = store.tree()
    for out, reason in [
        ("photos", "has no _SUCCESS"),
        ("file", "is not a directory"),
        ("photos/../in", "is or holds the input"),
        ("in/results", "would read it"),
    ]:
        target = store.url(out).replace("s3:", "s3a:").replace("127.0.0.1", "localhost")
        host.expect_failure(job(store.url("in"), target, writing="overwrite = true"), reason)
    assert store.tree() == before


def test_partitions_replaces_only_the_directories_that_the_run_wrote_in(host, store):
    old = ["_SUCCESS", "_bad-records.jsonl", "k=a/part-r-00009", "k=a/part-m-00000", "k=ab/part-r-00009"]
    store.write({"in": "a\t1\nc/d\t2\n"} | {f"out/{name}": "" for name in old})
    writing = "name = 'k={key}/{part}'\noverwrite = 'partitions'"
    host.run(job(store.url("in"), store.url("out"), PAIRS, None, writing))
    new = {"k=a/part-m-00000": b"a\t1\n", "k=c%2Fd/part-m-00000": b"c/d\t2\n"}
    assert store.tree("out") == {"_SUCCESS": b"", "k=ab/part-r-00009": b"", **new}
    assert store.list_leftovers() == []


def test_a_failed_job_leaves_nothing(host, store):
    files = {"in/a": pairs(200_000), "in/b.gz": gzip.compress(b"cut short" * 99)[:-9], "names": "a\na/b\n"}
    store.write(files | {"old/_SUCCESS": "", "old/part-m-00000": "old"})
    before = store.tree()
    for out in ["new/out", "old"]:
        host.expect_failure(
            job(store.url("in"), store.url(out), writing="overwrite = true"), "in/b.gz", flags=["--threads=1"]
        )
    host.expect_failure(
        job(store.url("names"), store.url("out"), PAIRS, None, f"router = {guest('kit')}"), "named twice"
    )
    assert (store.tree(), store.list_leftovers()) == (before, [])
    host.expect_failure(job(store.url("new"), "-"), "matches no file")


def start_hanging_run(host, store):
    """A run that has written some of its output, and will never end."""
    store.write({"in": pairs(200_000)})
    mapper = guest("rogue", "act = 'loop'")
    looping = f"[[input]]\npath = '{store.url('in')}'\nmapper = {mapper}"
    running = host.start(job(store.url("in"), store.url("out"), looping), "--plugin-timeout", "1h")
    # A server hears of a file only once it has bytes.
    files = 2 if isinstance(store, Local) else 1
    wait_until(lambda: sum("file-" in name or "part-" in name for name in store.names()) == files)
    return running


def test_an_interrupted_job_leaves_nothing(host, store):
    running = start_hanging_run(host, store)
    assert store.tree("out") == {}
    running.send_signal(signal.SIGINT)
    host.wait_for_exit(running, -signal.SIGINT, ["the output is as it was"])
    assert (store.names(), store.list_leftovers()) == (["in"], [])


def test_a_killed_runs_stage_is_cleared_once_it_has_fallen_silent(host, server):
    running = start_hanging_run(host, server)
    running.kill()
    host.wait_for_exit(running, -signal.SIGKILL)
    left = server.list_leftovers()
    host.run(job(server.url("in"), server.url("first")))
    assert server.list_leftovers() == left
    server.delete(next(name for name in left if name.endswith("/alive")))
    host.run(job(server.url("in"), server.url("second")))
    assert server.list_leftovers() == []


def test_of_runs_that_race_one_wins_whole(host, store):
    store.write({f"in{number}": f"{number}\t\n{number}{number}\t\n" for number in range(4)})
    runs = [host.start(job(store.url(f"in{n}"), store.url("out"), PAIRS, None, "name = '{key}'")) for n in range(4)]
    stderr = [run.communicate()[1] for run in runs]
    [winner] = [number for number, run in enumerate(runs) if run.returncode == 0]
    assert sum("already exists" in text for text in stderr) == 3, stderr
    assert sorted(store.tree("out")) == [f"{winner}", f"{winner}{winner}", "_SUCCESS"]
    assert store.list_leftovers() == []


def test_finishing_a_dead_runs_commit_replaces_no_file_written_since(host, server):
    server.write({"in": "a\n", "out/_SUCCESS": "", "out/part-r-00000": "old"})
    record = {"files": [], "folders": [], "replaced": [""], "old_files": ["part-r-00000"]}
    stage = ".millrace-stage-0123456789abcdef"
    lock = {".millrace-commit-out": stage} if isinstance(server, S3) else {f".millrace-commit-out/{stage}": ""}
    server.write(
        {f"{stage}/commit-1.json": json.dumps(record), f"{stage}/new/_SUCCESS": "", "out/notes": "mine"} | lock
    )
    before = server.tree("out")
    text = job(server.url("in"), server.url("out"))
    host.expect_failure(text, "cannot finish the commit", "out/notes was not there when the output was checked")
    assert server.tree("out") == before
    server.delete("out/notes")
    host.expect_failure(text, "already exists")
    assert (server.tree("out"), server.list_leftovers()) == ({"_SUCCESS": b""}, [])


@pytest.mark.parametrize("overwrite", ["true", "'partitions'"])
@pytest.mark.parametrize("name", ["a/notes", "a/.git/config", "a/part-m-00007"])
def test_overwrite_refuses_to_delete_a_file_that_no_run_wrote(host, server, overwrite, name):
    server.write({"in": "a\t1\n"})
    text = job(server.url("in"), server.url("out"), PAIRS, None, f"name = '{{key}}/{{part}}'\noverwrite = {overwrite}")
    host.run(text)
    host.run(text)
    server.write({f"out/{name}": "mine"})
    before = server.tree()
    host.expect_failure(text, f"would delete {server.url(f'out/{name}')}")
    assert server.tree() == before


def test_overwrite_replaces_what_a_run_wrote_under_any_name(host, server):
    server.write({"in": b"a\t1\n" + (b"large\t" + b"2" * 999 + b"\n") * 9000})
    host.run(job(server.url("in"), server.url("out"), PAIRS, None, "name = '{key}.old'"))
    assert sorted(server.tree("out")) == ["_SUCCESS", "a.old", "large.old"]
    host.run(job(server.url("in"), server.url("out"), PAIRS, None, "overwrite = true"))
    assert sorted(server.tree("out")) == ["_SUCCESS", "part-m-00000"]
