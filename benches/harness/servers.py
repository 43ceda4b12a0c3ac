"""The suites that need the servers of `scripts/servers`."""

import hashlib
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .measure import JOBS, Bench, Result
from .suites import MAIN, Row, chosen, require_same

ROOT = Path(__file__).parents[2]
DUCKDB = ROOT / "target/duckdb-with-s3"
TIME_QUERY = """
import duckdb, sys, time
database = duckdb.connect(config={"allow_unsigned_extensions": True})
database.execute(sys.argv[1])
began = time.perf_counter()
database.execute(sys.argv[2])
print(time.perf_counter() - began)
"""


def variable(name: str) -> str:
    return os.environ.get(name) or sys.exit("this suite needs servers: scripts/servers run benches/run SUITE")


def curl(*arguments: str | Path) -> None:
    subprocess.run(["curl", "--silent", "--show-error", "--fail", "--output", os.devnull, *arguments], check=True)


def on_hdfs(directory: Path) -> str:
    for file in directory.iterdir():
        user = f"user.name={Path.home().owner()}"
        url = f"{variable('WEBHDFS_URL')}/{directory.name}/{file.name}?op=CREATE&overwrite=true&replication=1&{user}"
        curl("--location", "--upload-file", file, url)
    return f"{variable('HDFS_URL')}/{directory.name}"


def on_s3(directory: Path) -> str:
    bucket, keys = uuid.uuid4().hex, f"{variable('AWS_ACCESS_KEY_ID')}:{variable('AWS_SECRET_ACCESS_KEY')}"
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", keys, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    curl(*signed, "--request", "PUT", f"{variable('AWS_ENDPOINT_URL')}/{bucket}")
    for file in directory.iterdir():
        curl(*signed, "--upload-file", file, f"{variable('AWS_ENDPOINT_URL')}/{bucket}/in/{file.name}")
    return f"s3://{bucket}/in"


def timed(
    bench: Bench, command: list[str | Path], out: str, own_time: Callable[[float], object] | None = None
) -> Result:
    """As a whole process. `own_time` is given the seconds that it printed last."""
    os.sync()
    began = time.perf_counter()
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - began
    if ran.returncode != 0:
        sys.exit(f"{command} failed:\n{ran.stderr}")
    if own_time:
        own_time(float(ran.stdout.split()[-1]))
    with subprocess.Popen([bench.host, "cat", "--format", "key-value-text", out], stdout=subprocess.PIPE) as cat:
        digest = hashlib.sha1()
        while cat.stdout and (piece := cat.stdout.read(1 << 20)):
            digest.update(piece)
    if cat.returncode != 0:
        sys.exit(f"cannot read {out} back")
    if out.startswith("hdfs:"):
        path = out.removeprefix(variable("HDFS_URL"))
        curl(
            "--request",
            "DELETE",
            f"{variable('WEBHDFS_URL')}{path}?op=DELETE&recursive=true&user.name={Path.home().owner()}",
        )
        # The DataNode removes the blocks in the background.
        time.sleep(4)
    return Result(seconds, 0, digest.hexdigest())


def run_host(bench: Bench, job: str, source: str, *flags: str) -> Result:
    out = f"{source}-{uuid.uuid4().hex}"
    return timed(
        bench, [bench.host, "run", JOBS / f"{job}.toml", "-D", f"in={source}", "-D", f"out={out}", *flags], out
    )


def spark(bench: Bench, only: list[str]) -> Iterator[Row]:
    yield ["case", "Millrace", "DataFrames", "times as fast", "DataFrames without starting Spark", "times as fast"]
    for case in chosen(MAIN[:2], only):
        source, out = on_hdfs(bench.input(case.input)), f"{variable('HDFS_URL')}/out"
        queries: list[float] = []
        peer: list[str | Path] = [
            variable("SERVERS_PYTHON"),
            Path(__file__).with_name("dataframes.py"),
            case.name,
            source,
            out,
        ]
        flags = ("--engine", "spark", "--master", variable("SPARK_URL"))
        theirs, ours = bench.in_turn(
            [partial(timed, bench, peer, out, queries.append), partial(run_host, bench, case.job, source, *flags)]
        )
        require_same(case.name, [ours, theirs])
        times = (theirs.seconds, sorted(queries)[len(queries) // 2])
        cells = [cell for seconds in times for cell in (f"{seconds:.1f} s", f"{seconds / ours.seconds:.2f}")]
        yield [case.name, f"{ours.seconds:.1f} s", *cells]


def s3(bench: Bench, _only: list[str]) -> Iterator[Row]:
    """DuckDB reads S3 through an extension, which conda-forge packages for one version."""
    from .peers import sql

    if not DUCKDB.exists():
        packages = ["python-duckdb=1.5.1", "duckdb-extension-httpfs=1.5.1"]
        subprocess.run(["micromamba", "create", "-yq", "--prefix", DUCKDB, "-c", "conda-forge", *packages], check=True)
    source = on_s3(bench.input("text"))
    (query, options), out, endpoint = sql("wordcount", source), f"{source}.tsv", variable("AWS_ENDPOINT_URL")
    login = f"key_id '{variable('AWS_ACCESS_KEY_ID')}', secret '{variable('AWS_SECRET_ACCESS_KEY')}'"
    place = f"endpoint '{endpoint.removeprefix('http://')}', use_ssl false, url_style 'path'"
    extension = next(DUCKDB.rglob("httpfs.duckdb_extension"))
    prepare = f"set enable_progress_bar = false; load '{extension}'; create secret (type s3, {login}, {place})"
    queries: list[float] = []
    peer: list[str | Path] = [
        DUCKDB / "bin/python",
        "-c",
        TIME_QUERY,
        prepare,
        f"copy ({query}) to '{out}' ({options})",
    ]
    theirs, ours = bench.in_turn(
        [partial(timed, bench, peer, out, queries.append), partial(run_host, bench, "wordcount", source)]
    )
    require_same("s3", [ours, theirs])
    seconds = sorted(queries)[len(queries) // 2]
    yield ["case", "Millrace", "DuckDB", "times as fast"]
    yield ["wordcount", f"{ours.seconds:.2f} s", f"{seconds:.2f} s", f"{seconds / ours.seconds:.2f}"]


def stores(bench: Bench, only: list[str]) -> Iterator[Row]:
    yield ["case", "local", "HDFS to HDFS", "S3 to S3"]
    for case in chosen(MAIN[:2], only):
        source = bench.input(case.input)
        remote = [partial(run_host, bench, case.job, copy(source)) for copy in (on_hdfs, on_s3)]
        results = bench.in_turn([partial(bench.run_host, case.job, source), *remote])
        require_same(case.name, results)
        yield [case.name, *(f"{result.seconds:.2f} s" for result in results)]
