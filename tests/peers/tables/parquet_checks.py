"""Parquet against pyarrow, DuckDB, Polars and Apache's test files."""

import csv
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from jobs import attempt, fresh, lines, run, same, survives_damage

PUBLIC = None
PARQUET = '"parquet"'


def sample(rows):
    """Every type that comes back as it went in, with absent values at every level."""
    rng = random.Random(1)

    def maybe(make):
        return lambda: None if rng.random() < 0.2 else make()

    def some(make):
        return lambda: [make() for _ in range(rng.randrange(4))]

    def number(bits):
        return lambda: rng.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))

    def decimal(digits):
        return lambda: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-2")

    def word():
        return rng.choice(["", "a", "a\0", "größe", "sixteen-bytes-xx", "a rather longer piece of text"])

    def moment():
        return datetime(1960, 1, 1) + timedelta(milliseconds=rng.randrange(10**13) // 3)

    part = maybe(lambda: {"x": maybe(number(32))(), "tags": maybe(some(maybe(word)))()})
    part_type = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    columns = {
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "small": (pa.int32(), lambda: rng.randrange(-3, 300)),
        "large": (pa.int64(), number(64)),
        "single": (pa.float32(), lambda: rng.randrange(99) / 4),
        "double": (pa.float64(), rng.random),
        "word": (pa.string(), word),
        "unique": (pa.string(), lambda: f"https://example.org/{rng.random()}"),
        "blob": (pa.binary(), lambda: rng.randbytes(rng.randrange(5))),
        "day": (pa.date32(), lambda: moment().date()),
        "instant": (pa.timestamp("ms", "UTC"), lambda: moment().replace(tzinfo=UTC)),
        "local": (pa.timestamp("us"), moment),
        "cents": (pa.decimal128(9, 2), decimal(9)),
        "money": (pa.decimal128(18, 2), decimal(18)),
        "huge": (pa.decimal128(38, 2), decimal(38)),
        "absent": (pa.string(), lambda: None),
        "grid": (pa.list_(pa.list_(pa.int64())), some(maybe(some(maybe(number(8)))))),
        "part": (part_type, part),
        "parts": (pa.list_(part_type), some(part)),
        "lookup": (pa.map_(pa.string(), part_type), lambda: [(str(key), part()) for key in range(rng.randrange(3))]),
    }
    table = pa.table({name: pa.array([maybe(make)() for _ in range(rows)], ty) for name, (ty, make) in columns.items()})
    table = table.append_column(pa.field("id", pa.int64(), nullable=False), pa.array(range(rows), pa.int64()))
    return table.append_column(pa.field("runs", pa.string(), nullable=False), [[str(n // 70) for n in range(rows)]])


SAMPLE = sample(6000)
ROWS = SAMPLE.to_pylist()


def saved(table, **options):
    path = fresh("table.parquet")
    pq.write_table(table, path, **options)
    return path


def rows_of(files):
    return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]


def through_us(path, **options):
    return rows_of(run(path, PARQUET, PARQUET, **options))


def check_public_files_at_several_split_sizes():
    directory = PUBLIC / "parquet-testing"
    with open(directory / "delta_encoding_optional_column_expect.csv", newline="") as file:
        expected = ["\t".join(row) for row in csv.reader(file)][1:]
    files = sorted(directory.glob("*.parquet"))
    assert len(files) == 6
    for size in [1, 100, 1 << 20]:
        source = f"split-size = {size}"
        same(lines(directory / "delta_encoding_optional_column.parquet", PARQUET, source=source), expected)
        for file in files:
            same(through_us(file, source=source), rows_of([file]))


def check_we_read_every_codec_and_page_version():
    for number, codec in enumerate(["none", "snappy", "gzip", "zstd", "lz4", "brotli"] * 2):
        options = {"data_page_version": "1.0" if number < 6 else "2.0", "use_dictionary": number % 3 > 0}
        path = saved(SAMPLE, compression=codec, row_group_size=2500, data_page_size=999, write_batch_size=77, **options)
        same(through_us(path, flags=["--batch-size", str(9000 << number)]), ROWS)


def check_we_read_dictionaries_that_fill_up():
    path = saved(SAMPLE, dictionary_pagesize_limit=2000, write_batch_size=50, store_decimal_as_integer=True)
    for size in ["1KiB", "1MiB"]:
        same(through_us(path, flags=["--batch-size", size]), ROWS)


def check_we_read_delta_and_split_encodings():
    for encodings in [
        {"DELTA_BINARY_PACKED": "small large id day", "DELTA_BYTE_ARRAY": "word unique huge absent", "RLE": "flag"},
        {"BYTE_STREAM_SPLIT": "small large single double money", "DELTA_LENGTH_BYTE_ARRAY": "word blob absent"},
    ]:
        by_column = {column: encoding for encoding, columns in encodings.items() for column in columns.split()}
        same(through_us(saved(SAMPLE, use_dictionary=False, column_encoding=by_column)), ROWS)


def check_we_read_duckdb_and_polars():
    source, path = saved(SAMPLE), fresh("peer.parquet")
    for version in ["v1", "v2"]:
        duckdb.sql(f"copy (from '{source}') to '{path}' (parquet_version {version})")
        same(through_us(path), ROWS)
    pl.read_parquet(source).write_parquet(path)
    same(through_us(path), rows_of([path]))


def check_peers_read_every_codec_that_we_write():
    source = saved(SAMPLE)
    for codec in ["none", "snappy", "gzip", "zstd", "lz4"]:
        [ours] = run(
            source, PARQUET, '{ plugin = "parquet", row-group-bytes = 900000 }', rest=f'compression = "{codec}"'
        )
        assert pq.ParquetFile(ours).num_row_groups > 1
        assert pq.read_table(ours).schema.equals(pq.read_table(source).schema)
        same(rows_of([ours]), ROWS)
        for query in ["from read_parquet('{}')", "from read_parquet('{}') where small > 290 and word >= 'g'"]:
            assert duckdb.sql(query.format(ours)).fetchall() == duckdb.sql(query.format(source)).fetchall()
        assert pl.read_parquet(ours).equals(pl.read_parquet(source))


def check_large_chunks_have_many_pages_and_true_bounds():
    rows = range(400_000)
    table = pa.table(
        {
            "few": [n * n % 30011 - 9 for n in rows],
            "late": [f"v{n % 9 if n < 200_000 else n}" for n in rows],
            "lists": [[n] * (n % 3) for n in rows],
        }
    )
    writer, source = '{ plugin = "parquet", row-group-bytes = 99000000 }', saved(table)
    [ours], [again] = run(source, PARQUET, writer), run(source, PARQUET, writer, flags=["--batch-size", "3KiB"])
    assert pq.read_table(ours).equals(table) and ours.read_bytes() == again.read_bytes()
    for column in range(3):
        bounds = [pq.read_metadata(file).row_group(0).column(column).statistics for file in [ours, source]]
        assert len({(bound.min, bound.max, bound.null_count) for bound in bounds}) == 1


def check_types_that_records_lack():
    table = pa.table(
        {
            "u8": pa.array([255], pa.uint8()),
            "u32": pa.array([2**32 - 1], pa.uint32()),
            "u64": pa.array([2**64 - 1], pa.uint64()),
            "half": pa.array([-1.5], pa.float32()).cast(pa.float16()),
            "clock": pa.array([time(1, 2, 3, 4000)], pa.time32("ms")),
            "id": pa.array([uuid.UUID(int=255).bytes], pa.uuid()),
            "none": pa.nulls(1),
            "fixed": pa.array([b"ab"], pa.binary(2)),
        }
    )
    expected = "255 4294967295 18446744073709551615 -1.5 01:02:03.004 00000000-0000-0000-0000-0000000000ff  61 62"
    assert [line.replace("\t", " ") for line in lines(saved(table), PARQUET)] == [expected]
    assert through_us(saved(table))[0]["none"] is None


def check_int96_loses_nothing():
    far = saved(pa.table({"t": [datetime(9999, 12, 31)]}), use_deprecated_int96_timestamps=True)
    fine = saved(pa.table({"t": pa.array([1], pa.timestamp("ns"))}), use_deprecated_int96_timestamps=True)
    assert lines(far, PARQUET) == ["9999-12-31T00:00:00"]
    assert "int96-nanos" in attempt(fine, PARQUET)[1].stderr
    assert lines(fine, '{ plugin = "parquet", int96-nanos = true }') == ["1970-01-01T00:00:00.000000001"]


def check_directories_are_columns_both_ways():
    table = pa.table({"n": [1, 2, 3], "city": ["a/b c", None, "x=%"], "day": [date(2024, 1, day) for day in [1, 2, 3]]})
    theirs = fresh("table")
    pq.write_to_dataset(table, theirs, partition_cols=["day", "city"])
    reader = '{ plugin = "parquet", directory-types = { day = "date" } }'
    same(rows_of(run(theirs, reader, PARQUET, source="recursive = true")), table.to_pylist())
    mapper = 'mapper = { plugin = "select", key = "day" }'
    ours = run(saved(table), PARQUET, PARQUET, source=mapper, rest='name = "day={key}/{part}.parquet"')[0].parents[1]
    found = duckdb.sql(f"select n, city, day from read_parquet('{ours}/*/*.parquet') order by n")
    same(found.fetchall(), [tuple(row.values()) for row in table.to_pylist()])


def check_empty_tables():
    [ours] = run(saved(SAMPLE.slice(0, 0)), PARQUET, PARQUET)
    assert pq.read_table(ours).column_names == SAMPLE.column_names
    assert duckdb.sql(f"from read_parquet('{ours}')").fetchall() == []


def check_constant_columns_pass_the_default_limits():
    source = saved(pa.table({"c": pa.repeat("some text that is repeated", 1 << 20)}))
    mapper = 'mapper = { plugin = "select", key = "c", count = true }'
    counts = lines(source, PARQUET, source=mapper, rest='[reduce]\nreducer = "sum"\ncombiner = "sum"')
    assert counts == ["some text that is repeated\t1048576"]


def check_damage_is_never_a_crash():
    survives_damage(saved(SAMPLE.slice(0, 9), compression="none", store_schema=False), PARQUET, 41)
