"""What is measured. Each suite prints a Markdown table."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .chart import draw
from .measure import Bench, Result

Row = list[str]


@dataclass
class Case:
    name: str
    job: str
    input: str
    peers: tuple[str, ...] = ("DuckDB",)
    flags: tuple[str, ...] = ()
    same_bytes: bool = True
    """False where the peers compress or partition in their own way."""


BOTH = ("DuckDB", "Polars")
MAIN = [
    Case("wordcount", "wordcount", "text", BOTH),
    Case("sort", "sort", "pairs", (*BOTH, "GNU sort")),
    Case("join", "join", "crawl", BOTH),
    Case("visits", "visits", "clicks", BOTH),
    Case("dirs", "dirs", "directories"),
]
WIDE = [
    Case("distinct", "wordcount", "distinct"),
    Case("equal", "sort", "equal"),
    Case("already-sorted", "sort", "ordered"),
    Case("shared-prefix", "sort", "prefixed"),
    Case("integer-keys", "wide/integer-keys", "numbered"),
    Case("tuple-keys", "wide/tuple-keys", "numbered"),
    Case("one-key", "wide/one-key", "one-key"),
    Case("one-key-combined", "wide/one-key-combined", "one-key"),
    Case("huge-records", "sort", "huge"),
    Case("small-files", "wide/small-files", "directories"),
    Case("1000-tasks", "wide/sort", "pairs", flags=("-D", "tasks=1000"), same_bytes=False),
    Case("1000-ranges", "wide/sort", "pairs", flags=("-D", "tasks=1000", "-D", "partitioner=range")),
    Case("one-gz", "wordcount", "one-gz"),
    Case("gzip-out", "wide/sort", "pairs", flags=("-D", "compression=gzip"), same_bytes=False),
    Case("zstd-out", "wide/sort", "pairs", flags=("-D", "compression=zstd"), same_bytes=False),
    Case("named-files", "wide/named-files", "named", same_bytes=False),
    Case("grep", "wide/grep", "text", ("DuckDB", "ripgrep") if shutil.which("rg") else ("DuckDB",)),
]
TABLES = [
    Case("csv-count", "tables/count", "csv", BOTH, ("-D", "format=csv")),
    Case("jsonl-count", "tables/count", "jsonl", BOTH, ("-D", "format=jsonl")),
    Case("parquet-count", "tables/count", "parquet", BOTH, ("-D", "format=parquet")),
    Case("csv-to-parquet", "tables/csv-to-parquet", "csv", BOTH, same_bytes=False),
]


def chosen(cases: list[Case], only: list[str]) -> list[Case]:
    return [case for case in cases if not only or case.name in only]


def shown(result: Result) -> str:
    return f"{result.seconds:.2f} s, {result.megabytes:.0f} MB"


def require_same(name: str, results: list[Result]) -> None:
    if len({result.digest for result in results}) != 1:
        sys.exit(f"{name}: the outputs differ")


def race(cases: list[Case], bench: Bench, only: list[str], chart: Path | None = None) -> Iterator[Row]:
    yield ["case", "input", "Millrace", "ns a byte", "ns a record", "peers", "times as fast"]
    times = {}
    for case in chosen(cases, only):
        source = bench.input(case.input)
        contestants = [partial(bench.run_peer, peer, case.name, source) for peer in case.peers]
        *theirs, ours = bench.in_turn([*contestants, partial(bench.run_host, case.job, source, *case.flags)])
        require_same(case.name, [ours, *theirs] if case.same_bytes else [ours])
        size, peers = (
            sum(path.stat().st_size for path in source.rglob("*.*")),
            dict(zip(case.peers, theirs, strict=True)),
        )
        times[case.name] = {name: result.seconds for name, result in {"Millrace": ours, **peers}.items()}
        rates = [f"{ours.seconds * 1e9 / size:.2f}", f"{ours.seconds * 1e9 / ours.records:,.0f}"]
        others = "; ".join(f"{peer} {shown(result)}" for peer, result in peers.items())
        ratio = min(result.seconds for result in theirs) / ours.seconds
        yield [case.name, f"{size / 1e6:.0f} MB", shown(ours), *rates, others, f"{ratio:.2f}"]
    if chart:
        chart.write_text(draw(times))


def limits(bench: Bench, only: list[str]) -> Iterator[Row]:
    yield ["case", "default", "`--memory 256MiB`", "times as long", "`--threads 1`", "times as long"]
    for case in chosen(MAIN, only):
        run = partial(bench.run_host, case.job, bench.input(case.input))
        usual, *others = bench.in_turn([run, partial(run, "--memory", "256MiB"), partial(run, "--threads", "1")])
        require_same(case.name, [usual, *others])
        cells = [cell for other in others for cell in (shown(other), f"{other.seconds / usual.seconds:.2f}")]
        yield [case.name, shown(usual), *cells]


def plain(bench: Bench, _only: list[str]) -> Iterator[Row]:
    yield ["stock `words`", "ten-line mapper", "times as long"]
    jobs = ("wordcount", "wordcount-plain")
    stock, own = bench.in_turn([partial(bench.run_host, job, bench.input("text")) for job in jobs])
    require_same("plain", [stock, own])
    yield [shown(stock), shown(own), f"{own.seconds / stock.seconds:.2f}"]


def tenfold(bench: Bench, only: list[str]) -> Iterator[Row]:
    yield ["case, with `--memory 1GiB`", "usual size", "ten times the size", "times as long"]
    for case in chosen(MAIN[:2], only):
        results = []
        for sized in (bench, replace(bench, scale=bench.scale * 10)):
            results += sized.in_turn([partial(sized.run_host, case.job, sized.input(case.input), "--memory", "1GiB")])
        yield [case.name, *map(shown, results), f"{results[1].seconds / results[0].seconds:.1f}"]


def start_up(bench: Bench, _only: list[str]) -> Iterator[Row]:
    yield ["1 KB word count", "time"]
    cache, run = bench.directory / "compiled", partial(bench.run_host, "wordcount", bench.input("tiny"))
    os.environ["MILLRACE_CACHE"] = str(cache)

    def first() -> Result:
        shutil.rmtree(cache, ignore_errors=True)
        return run()

    results = replace(bench, runs=bench.runs * 5).in_turn([first, run])
    for name, result in zip(("the first time", "once compiled"), results, strict=True):
        yield [name, f"{result.seconds * 1000:.1f} ms"]


def reruns(bench: Bench, _only: list[str]) -> Iterator[Row]:
    yield ["word count of 100 files", "no cache", "filling the cache", "one file changed", "times as fast as each"]
    cache = bench.directory / "tasks"
    for label, name in [("50,000 words", "hundred-small-vocabulary"), ("1 million words", "hundred")]:
        source = bench.input(name)
        run = partial(bench.run_host, "wordcount", source)

        def cached(changed: Path | None, run: Callable[..., Result] = run) -> Result:
            if changed:
                changed.write_bytes(changed.read_bytes())
            else:
                shutil.rmtree(cache, ignore_errors=True)
            return run("--cache", str(cache))

        *colds, warm = bench.in_turn([run, partial(cached, None), partial(cached, source / "042.txt")])
        require_same(name, [*colds, warm])
        yield [label, *map(shown, [*colds, warm]), " and ".join(f"{cold.seconds / warm.seconds:.1f}" for cold in colds)]
