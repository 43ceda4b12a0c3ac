"""Avro against fastavro and Apache's test files."""

import json
import uuid
from datetime import time
from decimal import Decimal

import fastavro
from jobs import attempt, fresh, lines, run, same, survives_damage
from parquet_checks import PARQUET, ROWS, SAMPLE, rows_of, saved

PUBLIC = None
AVRO = '"avro"'


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": ty} for key, ty in fields.items()]}


def written(schema, records, **options):
    path = fresh("table.avro")
    with open(path, "wb") as file:
        fastavro.writer(file, schema, records, **options)
    return path


def read(path):
    with open(path, "rb") as file:
        reader = fastavro.reader(file)
        return reader.writer_schema, list(reader)


def check_public_files_at_several_split_sizes():
    readings = map(json.loads, (PUBLIC / "avro/weather.json").read_text().splitlines())
    expected = ["{station}\t{time}\t{temp}".format(**reading) for reading in readings]
    for name in ["weather", "weather-deflate", "weather-snappy", "weather-zstd"]:
        for size in [7, 100, 1 << 20]:
            same(lines(PUBLIC / f"avro/{name}.avro", AVRO, source=f"split-size = {size}"), expected)


def check_fastavro_reads_every_codec_that_we_write():
    expected = [row | {"lookup": None if row["lookup"] is None else dict(row["lookup"])} for row in ROWS]
    for codec in ["none", "deflate", "snappy", "zstd", "bzip2"]:
        [ours] = run(saved(SAMPLE), PARQUET, AVRO, rest=f'compression = "{codec}"')
        same(read(ours)[1], expected)


def check_we_read_every_codec_in_splits():
    schema, records = read(run(saved(SAMPLE), PARQUET, AVRO)[0])
    for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]:
        theirs = written(schema, records, codec=codec)
        same(rows_of(run(theirs, AVRO, PARQUET, source="split-size = 99991")), ROWS)
    same(rows_of(run(theirs, '{ plugin = "avro", columns = "id" }', PARQUET)), [{"id": row["id"]} for row in ROWS])


ODD = record(
    "a.b.Odd",
    suit={"type": "enum", "name": "Suit", "symbols": ["CLUB", "HEART"]},
    again=["Suit", "null"],
    either=["long", "null", "string"],
    price={"type": "fixed", "name": "Price", "size": 5, "logicalType": "decimal", "precision": 9, "scale": 2},
    id={"type": "string", "logicalType": "uuid"},
    clock={"type": "long", "logicalType": "time-micros"},
    unknown={"type": "array", "items": {"type": "int", "logicalType": "no-such-thing"}},
    **{"not-a-name": "null"},
)
ODD_ROW = {"suit": "HEART", "price": Decimal("-1.50"), "id": uuid.UUID(int=1), "clock": time(23, 59), "unknown": [7]}
ODD_ROWS = [ODD_ROW | {"again": "CLUB", "either": 5}, ODD_ROW | {"again": None, "either": "five"}]


def check_enums_unions_and_named_types():
    rest = "-1.50\t00000000-0000-0000-0000-000000000001\t23:59:00\t[7]\t"
    assert lines(written(ODD, ODD_ROWS), AVRO) == [f"HEART\tCLUB\t5\t\t{rest}", f"HEART\t\t\tfive\t{rest}"]
    assert lines(written("string", ["bare"]), AVRO) == ["bare"]


def check_recursive_schemas_are_refused():
    path = written(record("Tree", left=["null", "Tree"], right=["null", "Tree"]), [])
    assert "contains itself" in attempt(path, AVRO)[1].stderr


def check_damage_is_never_a_crash():
    survives_damage(written(ODD, ODD_ROWS * 3, sync_marker=bytes(range(16))), AVRO, 7)
