"""Runs TPC-H and H2O benchmark queries through `host query` and DuckDB, and fails unless their rows agree."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import duckdb

H2O_ROWS_AT_SCALE_1 = 10_000_000
H2O_GROUP_COUNT = 100
# Numbers are compared as doubles, since a sum's last digits depend on DuckDB's order of addition.
RELATIVE_TOLERANCE = 1e-9


def write_tpch_tables(directory: Path, scale: float) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    command = [str(generator), "parquet", f"--scale-factor={scale}", f"--output-dir={directory}"]
    subprocess.run(command, check=True, capture_output=True)


def write_h2o_tables(directory: Path, scale: float) -> None:
    """Writes tables with the benchmark's columns and key counts. A tenth of each join key's values has no match."""
    row_count = max(int(H2O_ROWS_AT_SCALE_1 * scale), 1000)

    def draw(salt: str, value_count: int, offset: int = 0) -> str:
        return f"(hash(i, '{salt}') % {value_count})::bigint + {1 + offset}"

    def write_table(name: str, table_rows: int, columns: dict[str, str]) -> None:
        items = ", ".join(f"{expression} as {column}" for column, expression in columns.items())
        duckdb.execute(f"copy (select {items} from range({table_rows}) rows(i)) to '{directory / name}.csv'")

    def create_measure(salt: str) -> str:
        return f"({draw(salt, 100_000_000)}) / 1e6"

    small_count, large_count = H2O_GROUP_COUNT, row_count // H2O_GROUP_COUNT
    counts = [small_count, small_count, large_count] * 2
    keys = {f"id{n}": draw(f"id{n}", count) for n, count in enumerate(counts, 1)}
    keys |= {name: f"printf('id%0{width}d', {keys[name]})" for name, width in [("id1", 3), ("id2", 3), ("id3", 10)]}
    write_table("groups", row_count, keys | {"v1": draw("v1", 5), "v2": draw("v2", 15), "v3": create_measure("v3")})

    key_counts = [max(row_count // 10**6, 10), max(row_count // 10**3, 10), row_count]
    for name, key_count, measure in [("x", 3, "v1"), ("small", 1, "v2"), ("medium", 2, "v2"), ("big", 3, "v2")]:
        table_rows = key_counts[key_count - 1]
        offsets = [0 if name == "x" else count // 10 for count in key_counts]
        keys = {f"id{n + 1}": draw(f"{name}{n}", key_counts[n], offsets[n]) for n in range(key_count - 1)}
        # 7919 is prime, so this is a permutation unless it divides `table_rows`.
        keys[f"id{key_count}"] = f"i * 7919 % {table_rows} + {1 + offsets[key_count - 1]}"
        labels = {f"id{n + 4}": f"'id' || ({key})" for n, key in enumerate(keys.values())}
        write_table(name, table_rows, keys | labels | {measure: create_measure(name)})


def find_difference(expected: Path, actual: Path, is_ordered: bool) -> str | None:
    """Compares two Parquet files row by row: in order, or else sorted with the floating-point columns last."""
    expected_columns, actual_columns = (duckdb.sql(f"describe '{path}'").fetchall() for path in (expected, actual))
    expected_names, actual_names = ([column[0] for column in side] for side in (expected_columns, actual_columns))
    if expected_names != actual_names:
        return f"columns {actual_names}; expected {expected_names}"
    floats = [name for name, kind, *_ in expected_columns if kind == "DOUBLE"]
    exact = [name for name in expected_names if name not in floats]
    order = "" if is_ordered else "order by " + ", ".join(exact + floats)
    tests = [f"e.{name} is not distinct from a.{name}" for name in exact]
    tests += [
        f"coalesce(abs(e.{name} - a.{name}) <= {RELATIVE_TOLERANCE} * abs(e.{name}), e.{name} is not distinct from a.{name})"
        for name in floats
    ]
    sides = f"(from '{expected}' {order}) e positional join (from '{actual}' {order}) a"
    rows = duckdb.sql(f"select e, a from {sides} where not ({' and '.join(tests)}) limit 1").fetchall()
    return f"row {rows[0][1]}; expected {rows[0][0]}" if rows else None


def check_query(host: Path, directory: Path, name: str, query: str) -> bool:
    expected, actual = directory / "expected.parquet", directory / "actual.parquet"
    started = time.perf_counter()
    duckdb.execute(f"copy ({query}) to '{expected}'")
    duckdb_seconds = time.perf_counter() - started
    started = time.perf_counter()
    with actual.open("wb") as file:
        result = subprocess.run([host, "query", query, "--format", "parquet"], stdout=file, check=False)
    host_seconds = time.perf_counter() - started
    if result.returncode != 0:
        difference: str | None = f"exit status {result.returncode}"
    else:
        difference = find_difference(expected, actual, is_ordered="order by" in query)
    print(
        f"{name:14} host {host_seconds:6.2f} s  DuckDB {duckdb_seconds:6.2f} s  {difference or 'same rows'}", flush=True
    )
    return difference is None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", type=lambda path: Path(path).resolve())
    parser.add_argument("prefixes", nargs="*", default=[""], help="run only the queries whose names start so")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is TPC-H scale factor 1, and 10 million H2O rows")
    parser.add_argument("--data", type=Path, help="keep the tables here between runs")
    args = parser.parse_args()
    suites = tomllib.loads(Path(__file__).with_name("queries.toml").read_text())
    duckdb.execute("set enable_progress_bar = false")
    results: list[bool] = []
    with tempfile.TemporaryDirectory() as temp_directory:
        for suite, write_tables in [("tpch", write_tpch_tables), ("h2o", write_h2o_tables)]:
            queries = {f"{suite}-{name}": query for name, query in suites[suite].items()}
            queries = {name: query for name, query in queries.items() if name.startswith(tuple(args.prefixes))}
            directory = (args.data or Path(temp_directory)).resolve() / f"{suite}-{args.scale}"
            if queries and not directory.exists():
                directory.mkdir(parents=True)
                write_tables(directory, args.scale)
            for name, query in queries.items():
                with contextlib.chdir(directory):
                    results.append(check_query(args.host, directory, name, query))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
