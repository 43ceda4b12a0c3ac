"""The command line of `benches/run`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import servers, suites
from .measure import Bench

SUITES: dict[str, Callable[[Bench, list[str]], Iterator[suites.Row]]] = {
    "main": partial(suites.race, suites.MAIN),
    "plain": suites.plain,
    "limits": suites.limits,
    "start-up": suites.start_up,
    "wide": partial(suites.race, suites.WIDE),
    "tables": partial(suites.race, suites.TABLES),
    "reruns": suites.reruns,
    "tenfold": suites.tenfold,
    "spark": servers.spark,
    "s3": servers.s3,
    "stores": servers.stores,
}

parser = argparse.ArgumentParser("benches/run", description="Times jobs, and fails if any two wrote different bytes.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default main")
parser.add_argument("--only", nargs="+", default=[], metavar="CASE", help="just these cases of the suites")
parser.add_argument("--host", type=Path, required=True, help=argparse.SUPPRESS)
parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "millrace-harness"), help="kept here")
parser.add_argument("--scale", type=float, default=1.0, help="of the inputs; at 1 most are about 1 GB")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--runs", type=int, default=3, help="the median is shown")
parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the main suite as SVG")
args = parser.parse_args()
SUITES["main"] = partial(suites.race, suites.MAIN, chart=args.chart)
if unknown := set(args.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(unknown)}")

bench = Bench(args.host.resolve(), args.data.resolve(), args.scale, args.seed, args.runs)
for suite in args.suites or ["main"]:
    for number, row in enumerate(SUITES[suite](bench, args.only)):
        print("|", " | ".join(row), "|" + ("\n|" + " --- |" * len(row)) * (number == 0), flush=True)
    print()
