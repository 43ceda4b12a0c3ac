"""Checks the text formats against public files and other programs. Usage: text_formats.py HOST PUBLIC_FILES"""

import datetime as dt
import json
import subprocess
import sys
import tempfile
import traceback
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
from openpyxl.utils.escape import unescape
from warcio.archiveiterator import ArchiveIterator

HOST, PUBLIC = (Path(argument).resolve() for argument in sys.argv[1:])
SCRATCH = tempfile.TemporaryDirectory()
WHOLE = 1 << 30

TEXTS = ["plain", "", None, 'a "quoted", line\r\n1,2\n', " é😀 ", "=1+1", "007", "_x0041_\x01<&>"]
COLUMNS = {
    "id": ("i64", pa.int64(), [0, -(2**63), 2**63 - 1, 2**53 + 1, 42]),
    "text": ("optional<text>", pa.string(), TEXTS),
    "x": ("optional<f64>", pa.float64(), [0.1, -1e300, 5e-324, None, 1 / 3, 1e7, 2.5]),
    "on": ("optional<bool>", pa.bool_(), [True, False, None]),
    "day": ("date", pa.date32(), [dt.date(2024, 2, 29), dt.date(1899, 12, 31)]),
    "at": (
        "local-timestamp",
        pa.timestamp("us"),
        [dt.datetime.fromisoformat(at) for at in ["2024-01-31 09:30", "1969-12-31 23:59:59.999999"]],
    ),
    "price": ("decimal(20, 2)", pa.decimal128(20, 2), [Decimal("-0.05"), Decimal("123456789012345678.90")]),
}
TABLE = pa.table(
    {name: pa.array([cells[row % len(cells)] for row in range(840)], ty) for name, (_, ty, cells) in COLUMNS.items()}
)
SCHEMA = "schema = { " + ", ".join(f'{name} = "{ty}"' for name, (ty, _, _) in COLUMNS.items()) + " }"
NESTED = [
    {"id": 2**63 - 1, "tags": ["a\n", None], "who": {"name": "é", "scores": [[1.5], []]}},
    {"id": None, "tags": [], "who": None},
]


def scratch(name):
    return Path(tempfile.mkdtemp(dir=SCRATCH.name)) / name


def convert(path, reader, writer, split_size=WHOLE):
    """Runs a map-only job, and returns its parts."""
    job = scratch("job.toml")
    job.write_text(
        f"[[input]]\npath = '{path}'\nformat = {{ {reader} }}\nsplit-size = {split_size}\n"
        f"[output]\npath = 'out'\nformat = '{writer}'\nname = '{{part}}.{writer}'\n"
    )
    ran = subprocess.run([HOST, "run", job], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    return sorted(job.parent.glob("out/part-*"))


def records(path, reader, split_size=WHOLE):
    parts = convert(path, reader, "jsonl", split_size)
    return [json.loads(line) for part in parts for line in part.read_bytes().splitlines()]


def csv_spectrum(path, split_size):
    wanted = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
    assert records(path, "plugin = 'csv'", split_size) == wanted


def spark_xml(name, row, count, split_size):
    path, reader = PUBLIC / "spark-xml" / name, f"plugin = 'xml', row = '{row}'"
    rows = records(path, reader, split_size)
    assert len(rows) == count
    assert rows == records(path, reader)


def warcio(name, types, split_size):
    path = PUBLIC / "warcio" / name
    ours = records(path, "plugin = 'warc'", split_size)
    assert [record["type"] for record in ours] == types.split()
    with path.open("rb") as file:
        theirs = [
            (record.rec_headers.get_header("WARC-Target-URI", ""), record.content_stream().read())
            for record in ArchiveIterator(file)
        ]
    assert [(record["url"], bytes.fromhex(record["body"])) for record in ours] == theirs


def duckdb_writes(table, plugin):
    path = scratch(f"table.{plugin}")
    duckdb.register("source", table)
    duckdb.sql(f"copy source to '{path}' (format {plugin.removesuffix('l')})")
    return path


def pyarrow_writes(table, plugin):
    path = scratch(f"table.{plugin}")
    pyarrow.csv.write_csv(table, path)
    return path


def duckdb_reads(parts, plugin, schema):
    empty = duckdb.from_arrow(schema.empty_table())
    types = dict(zip(empty.columns, map(str, empty.types), strict=True))
    reader = "read_csv(?, columns = ?, header = true, allow_quoted_nulls = false)"
    reader = reader if plugin == "csv" else "read_json(?, columns = ?)"
    return duckdb.sql(f"from {reader}", params=[list(map(str, parts)), types]).to_arrow_table()


def pyarrow_reads(parts, plugin, schema):
    if plugin == "csv":
        parse = pyarrow.csv.ParseOptions(newlines_in_values=True)
        types = pyarrow.csv.ConvertOptions(
            column_types=schema, strings_can_be_null=True, quoted_strings_can_be_null=False
        )
        return pa.concat_tables(pyarrow.csv.read_csv(part, None, parse, types) for part in parts)
    # Its JSON reader has no dates, but casts text to them.
    read_as = pa.schema(field.with_type(pa.string()) if field.type == pa.date32() else field for field in schema)
    parse = pyarrow.json.ParseOptions(explicit_schema=read_as)
    return pa.concat_tables(pyarrow.json.read_json(part, parse_options=parse) for part in parts).cast(schema)


def round_trip(writes, source, target, reads):
    parts = convert(writes(TABLE, source), f"plugin = '{source}', {SCHEMA}", target, 10_000)
    assert len(parts) > 3
    assert reads(parts, target, TABLE.schema).to_pylist() == TABLE.to_pylist()


def nested_json(reads):
    table = pa.Table.from_pylist(NESTED)
    parts = convert(duckdb_writes(table, "jsonl"), "plugin = 'jsonl'", "jsonl")
    assert reads(parts, "jsonl", table.schema).to_pylist() == NESTED


def xlsx_cells():
    [part] = convert(duckdb_writes(TABLE, "csv"), f"plugin = 'csv', {SCHEMA}", "xlsx")
    header, *rows = openpyxl.load_workbook(part).active.rows
    assert [cell.value for cell in header] == list(COLUMNS)
    assert len(rows) == len(TABLE)
    assert {cell.data_type for row in rows for cell in row} == {"n", "s", "b", "d"}
    assert [row[1].value and unescape(row[1].value) for row in rows[: len(TEXTS)]] == TEXTS
    day, at = (dt.datetime.fromisoformat(text) for text in ["2024-02-29", "2024-01-31 09:30"])
    assert [cell.value for cell in rows[0]] == [0, "plain", 0.1, True, day, at, -0.05]
    too_exact = ["1899-12-31", "1969-12-31T23:59:59.999999", "123456789012345678.90"]
    assert [cell.value for cell in rows[1]] == [str(-(2**63)), "", -1e300, False, *too_exact]


def checks():
    spectrum = sorted(PUBLIC.glob("csv-spectrum/csvs/*.csv"))
    assert len(spectrum) == 11
    for path in spectrum:
        yield from (partial(csv_spectrum, path, size) for size in [1, 9, WHOLE])
    for size in [100, 500, 8342]:
        yield partial(spark_xml, "fias_house.xml", "House", 37, size)
        yield partial(spark_xml, "fias_house.large.xml.bz2", "House", 740, size)
        yield partial(spark_xml, "fias_house.large.xml.gz", "House", 740, size)
        yield partial(spark_xml, "cars-no-indentation.xml", "ROW", 3, size)
        for name in ["example.warc", "example.warc.gz"]:
            yield partial(warcio, name, "warcinfo warcinfo response request revisit request", size)
        yield partial(warcio, "example-iana.org-chunked.warc", "warcinfo response request", size)
        yield partial(warcio, "example-resource.warc.gz", "warcinfo warcinfo resource", size)
    for reads in [duckdb_reads, pyarrow_reads]:
        for writes, source in [(duckdb_writes, "csv"), (duckdb_writes, "jsonl"), (pyarrow_writes, "csv")]:
            yield from (partial(round_trip, writes, source, target, reads) for target in ["csv", "jsonl"])
        yield partial(nested_json, reads)
    yield xlsx_cells


def main():
    passed = failed = 0
    for check in checks():
        try:
            check()
            passed += 1
        except (AssertionError, duckdb.Error, pa.ArrowException):
            print(f"FAILED {check}\n{traceback.format_exc()}")
            failed += 1
    print(f"{passed} passed, {failed} failed")
    return failed


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
