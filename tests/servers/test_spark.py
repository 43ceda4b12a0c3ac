"""Jobs on the standalone cluster, each against the same job run locally. A run takes seconds, so each shows a lot."""

import json
import os
import signal
import subprocess

from jobs import ON_SPARK, PAIRS, SUM, TWO_EXECUTORS, WORDS, guest, job, pairs, wait_until
from test_database import URL, create_table, rows


def compare_engines(host, store, text, *flags, during=lambda: None, **variables):
    """`text` writes to ${out}. Returns that output, and the standard error of the run on Spark."""
    here = json.loads(host.run(text, "-D", f"out={store.url('here')}", "--json"))
    running = host.start(text, "-D", f"out={store.url('there')}", "--json", *ON_SPARK, *flags, **variables)
    during()
    stdout, stderr = host.wait_for_exit(running)
    there = json.loads(stdout)
    assert store.tree("there") == store.tree("here")
    assert store.list_leftovers() == []
    for summary in [here, there, *here["steps"], *there["steps"]]:
        summary["output"].pop("path")
        [summary.pop(key, None) for key in ["job", "seconds", "phases", "shuffle"]]
    assert there == here
    return store.tree("there"), stderr


def recorded(directory):
    """Flags that have Spark write its events in a directory, and a function that returns them as text."""
    directory.mkdir()
    settings = ["enabled=true", "compress=false", "rolling.enabled=false", f"dir={directory}"]
    return [f"--conf=spark.eventLog.{one}" for one in settings], lambda: next(directory.glob("app-*")).read_text()


def test_steps_named_files_bad_records_and_counters_on_hdfs(host, hdfs, local):
    lines = "".join(f"{number % 50},{number % 7}\t{'x' if number % 997 == 0 else number}\n" for number in range(5000))
    hdfs.write({"pairs": lines, "notes": "a note\nplain\nlast note\n" * 40})
    default = f"<property><name>fs.defaultFS</name><value>{os.environ['HDFS_URL']}</value></property>"
    local.write({"prefix": ">", "core-site.xml": f"<configuration>{default}</configuration>"})
    text = f"""
        [jobs.grouped.input]
        path = 'hdfs://{hdfs.directory}/pairs'
        {PAIRS}
        mapper = {guest("kit", "key = 'tuple<i32, i64>', value = 'i32'")}
        split-size = 3000
        bad-records.max = 6
        [jobs.grouped.reduce]
        reducer = {guest("kit", f"prefixed = true, files.prefix = '{local.url('prefix')}'")}
        tasks = 3
        group-by = 1
        order = ['ascending', 'descending']
        partitioner = 'range'
        [[input]]
        job = 'grouped'
        mapper = 'swap'
        [[input]]
        path = '{hdfs.url("notes")}'
        split-size = 200
        mapper = {guest("stateful")}
        [reduce]
        reducer = {guest("kit", "counts = 'sizes'")}
        tasks = 2
        [output]
        path = '${{out}}'
        name = 'all.txt.gz'
        [outputs.notes]
        [outputs.sizes]
        name = 'sizes'
    """
    os.environ["HADOOP_CONF_DIR"] = str(local.root)
    try:
        out, stderr = compare_engines(host, hdfs, text, TWO_EXECUTORS)
    finally:
        del os.environ["HADOOP_CONF_DIR"]
    assert sorted(out) == ["_SUCCESS", "_bad-records.jsonl", "all.txt.gz", "notes/part-m-00001", "sizes/sizes"]
    assert "counter  parsed = 4994" in stderr


def test_map_only_files_named_by_key_on_s3(host, s3):
    s3.write({"in/a": pairs(30_000, keys=20), "in/b": pairs(3, seed=2, keys=20)})
    writing = "name = 'k={key}/all'\nformat = 'parquet'"
    out, _ = compare_engines(host, s3, job(s3.url("in"), "${out}", f"{PAIRS}\nsplit-size = '100kB'", None, writing))
    assert len(out) == 21


def test_speculative_copies_add_nothing(host, s3, tmp_path):
    s3.write({"in": "a\n"})
    eager = ["=true", ".quantile=0.5", ".multiplier=0", ".minTaskRuntime=0", ".efficiency.enabled=false"]
    flags, events = recorded(tmp_path / "events")
    flags += [f"--conf=spark.speculation{setting}" for setting in eager]
    flags += [TWO_EXECUTORS, "--conf=spark.scheduler.minRegisteredResourcesRatio=1"]
    slow = f"[[input]]\npath = '{s3.url('in')}'\nmapper = " + guest("rogue", "act = 'slow', target = '4000000000'")
    out, _ = compare_engines(host, s3, job(s3.url("in"), "${out}", slow), *flags)
    assert sorted(out) == ["_SUCCESS", "part-m-00000", "part-m-00001"]
    assert '"Speculative":true' in events()
    assert "dummy-" not in events()


def test_a_job_survives_a_worker_being_killed(host, hdfs, tmp_path):
    hdfs.write({"in": pairs(200_000, keys=1000)})
    command = [f"{os.environ['SPARK_HOME']}/bin/spark-class", "org.apache.spark.deploy.worker.Worker"]
    command += ["--host", "127.0.0.3", "--cores", "1", "--webui-port", "0", "--work-dir", tmp_path / "work"]
    with (tmp_path / "log").open("w") as log:
        worker = subprocess.Popen([*command, os.environ["SPARK_URL"]], stdout=log, stderr=log, start_new_session=True)

    def kill_in_the_reduce_stage():
        """By then it has map output that the others need, and part files that nobody must use."""
        wait_until(lambda: any("in stage 1.0" in log.read_text() for log in tmp_path.glob("work/*/*/stderr")))
        os.killpg(worker.pid, signal.SIGKILL)

    try:
        wait_until(lambda: "Successfully registered" in (tmp_path / "log").read_text())
        text = job(hdfs.url("in"), "${out}", PAIRS, "tasks = 12")
        retries = [
            "spark.shuffle.io.maxRetries=0",
            "spark.scheduler.minRegisteredResourcesRatio=1",
            "spark.cores.max=3",
        ]
        flags, events = recorded(tmp_path / "events")
        flags += [f"--conf={one}" for one in retries]
        out, _ = compare_engines(host, hdfs, text, *flags, during=kill_in_the_reduce_stage)
    finally:
        subprocess.run(["kill", "-KILL", "--", f"-{worker.pid}"], capture_output=True, check=False)
        worker.wait()
    assert sum(data.count(b"\n") for data in out.values()) == 200_000
    assert "ExecutorLostFailure" in events() and '"Stage ID":0,"Stage Attempt ID":1' in events()


def test_a_plugins_error_is_the_one_that_a_local_run_gives(host, hdfs):
    hdfs.write({"in": "".join(f"{number}\t{'x' if number % 300 == 299 else 1}\n" for number in range(1000))})
    reading = f"{PAIRS}\nsplit-size = 500\nmapper = " + guest("kit", "value = 'i32'")
    text = job(hdfs.url("in"), hdfs.url("out"), reading)
    assert host.expect_failure(text, flags=ON_SPARK) == host.expect_failure(
        text, "rejected a record in map task 3", "record: 299\tx"
    )
    assert (hdfs.names(), hdfs.list_leftovers()) == (["in"], [])


def test_a_pipe_to_a_table_with_what_plugins_say(host, s3):
    table = create_table("key text, value bigint")
    shouting = f"{WORDS}\n[[input]]\npath = '-'\nmapper = " + guest("rogue", "act = 'shout'")
    text = job("-", URL, shouting, SUM + "\ntasks = 2", f"table = '{table}'")
    running = host.start(text, *ON_SPARK, "--shared-dir", s3.url("shared"))
    host.wait_for_exit(running, expected_messages=["`] logged\\nsecond line", "read     2 records"], stdin="b a b\n")
    there = rows(table)
    host.wait_for_exit(host.start(text + "overwrite = true"), stdin="b a b\n")
    assert ["b", 2] in there == rows(table)
    assert (s3.names(), s3.list_leftovers()) == ([], [])


def test_ctrl_c_ends_the_application_and_its_tasks(host, s3):
    s3.write({"in": pairs(200_000)})
    looping = "mapper = " + guest("rogue", "act = 'loop'") + f"\n[[input]]\npath = '{s3.url('in')}'"
    running = host.start(job(s3.url("in"), s3.url("out"), looping), *ON_SPARK, TWO_EXECUTORS)
    wait_until(s3.uploads)
    running.send_signal(signal.SIGINT)
    host.wait_for_exit(running, -signal.SIGINT)
    assert (s3.names(), s3.list_leftovers()) == (["in"], [])
    wait_until(lambda: subprocess.call(["pgrep", "--full", f"millrace-host task .*{os.environ['SPARK_LOCAL_DIRS']}"]))


def test_each_wrong_setting_is_named(host, local, closed_port):
    local.write({"in": "a\n"})
    text, engine = job(local.url("in"), local.url("out")), ["--engine", "spark", "--master"]
    host.expect_failure(text, "cannot reach the Spark master", flags=[*engine, f"spark://127.0.0.1:{closed_port}"])
    host.expect_failure(text, "Master must", flags=[*engine, "nonsense"])
    host.expect_failure(text, "SPARK_HOME is", flags=ON_SPARK, SPARK_HOME=str(local.root))
    host.expect_failure(
        text, "install a JDK", flags=ON_SPARK, JAVA_HOME=str(local.root), MILLRACE_CACHE=str(host.directory / "new")
    )
    host.expect_failure(text, "--master", flags=engine[:2], status=2)
    host.expect_failure(text, "--cache", flags=[*ON_SPARK, "--cache", "cache"], status=2)
    assert local.names() == ["in"]
