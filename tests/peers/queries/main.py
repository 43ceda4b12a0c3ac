"""Runs seeded random queries through `host query` and DuckDB, and prints those whose results differ."""

import argparse
import decimal
import io
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from enum import Enum
from pathlib import Path

import duckdb
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from statements import Query, QueryGenerator
from tables import write_tables

TIMEOUT_SECONDS = 120
QUERIES_PER_DATA_SET = 100


class Outcome(Enum):
    """The ways in which the two engines can agree."""

    SAME_ROWS = "gave the same rows"
    BOTH_FAILED = "failed in both"


def normalize_value(value: object) -> object:
    """Returns `value` with tuples for its lists and structs, and one zero."""
    if isinstance(value, dict):
        return tuple((name, normalize_value(field)) for name, field in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(normalize_value, value))
    return value + 0.0 if isinstance(value, float) else value


def get_sort_key(value: object) -> str:
    """Returns a key that is the same for numbers that differ only by rounding."""
    if isinstance(value, tuple):
        return f"({','.join(map(get_sort_key, value))})"
    if isinstance(value, float):
        return f"{round(value, 6) + 0.0:.6e}"
    return str(value.normalize() + 0) if isinstance(value, decimal.Decimal) else repr(value)


def get_values(column: pa.ChunkedArray) -> list[object]:
    try:
        return list(column.to_pylist())
    except OverflowError:
        # Python has only the years 1 to 9999.
        return list(column.cast(pa.list_(pa.string()) if pa.types.is_list(column.type) else pa.string()).to_pylist())


def get_rows(table: pa.Table, is_ordered: bool) -> list[object]:
    rows = [normalize_value(row) for row in zip(*map(get_values, table.columns), strict=True)]
    return rows if is_ordered else sorted(rows, key=get_sort_key)


def is_equal(expected: object, actual: object) -> bool:
    if isinstance(expected, tuple) and isinstance(actual, tuple):
        return len(expected) == len(actual) and all(map(is_equal, expected, actual))
    if isinstance(expected, float) and isinstance(actual, float):
        return math.isclose(expected, actual, rel_tol=1e-9, abs_tol=1e-9) or math.isnan(expected) and math.isnan(actual)
    return type(expected) is type(actual) and expected == actual


def compare_query(host: Path, database: duckdb.DuckDBPyConnection, query: Query) -> Outcome | str:
    """Returns how the engines agree, or a description of their first difference."""
    command = [str(host), "query", query.text, "--format", "parquet"]
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    message = result.stderr.decode(errors="replace").strip()[:300]
    try:
        expected_table = database.sql(query.text).to_arrow_table()
    except duckdb.Error as error:
        is_clean_failure = result.returncode in (1, 2) and "panicked" not in message
        return Outcome.BOTH_FAILED if is_clean_failure else f"exit status {result.returncode}; expected {error!s:.200}"
    if result.returncode != 0:
        return f"exit status {result.returncode}: {message}"
    expected_rows = get_rows(expected_table, query.is_ordered)
    actual_rows = get_rows(pq.read_table(io.BytesIO(result.stdout)), query.is_ordered)
    if len(expected_rows) != len(actual_rows):
        return f"{len(actual_rows)} rows; expected {len(expected_rows)}"
    pairs = zip(expected_rows, actual_rows, strict=True)
    differences = (f"row {actual}; expected {expected}" for expected, actual in pairs if not is_equal(expected, actual))
    return next(differences, Outcome.SAME_ROWS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", metavar="PATH_TO_HOST", type=lambda path: Path(path).absolute())
    parser.add_argument("--count", type=int, default=300, help="the number of queries")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    database = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
    outcomes = Counter[Outcome]()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for index in range(arguments.count):
            if index % QUERIES_PER_DATA_SET == 0:
                write_tables(rng, Path(directory))
            query = QueryGenerator(rng).create_query()
            outcome = compare_query(arguments.host, database, query)
            if isinstance(outcome, Outcome):
                outcomes[outcome] += 1
            else:
                print(f"FAIL {index}: {query.text}\n     {outcome}", flush=True)
    difference_count = arguments.count - outcomes.total()
    print(", ".join([*(f"{outcomes[outcome]} {outcome.value}" for outcome in Outcome), f"{difference_count} differed"]))
    return 1 if difference_count else 0


if __name__ == "__main__":
    sys.exit(main())
