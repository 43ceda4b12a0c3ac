"""The seeded tables that random queries read."""

import datetime
import decimal
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

TEXTS = [
    *["", "a", "ab", "Abc", "a b", " pad ", "a,b,,c", "50%", "a_b", "o'r", "écrou", "ÉTÉ", "螺丝", "null"],
    *["7", "-12", "2.5", "1e2", "true", "2024-02-29", "2023-12-31 23:59:59.5", "id=42&x=7"],
]
EPOCH = datetime.datetime(2023, 11, 25)
ROW_COUNTS = {"items.parquet": 120, "orders.parquet": 40, "sizes.parquet": 9}


@dataclass(frozen=True)
class ColumnSpec:
    """A column of every table. `sql_type` is the generator's name for its type."""

    name: str
    sql_type: str
    arrow_type: pa.DataType
    create_value: Callable[[random.Random], object]


def create_time(rng: random.Random) -> datetime.datetime:
    days = rng.randrange(100) if rng.random() < 0.8 else rng.randrange(-25_000, 3_000)
    return EPOCH + datetime.timedelta(days, rng.randrange(86_400), rng.choice([0, 0, 250_000, 123_456]))


def create_decimal(rng: random.Random, scale: int) -> decimal.Decimal:
    return decimal.Decimal(rng.randint(-20 * 10**scale, 90 * 10**scale)).scaleb(-scale)


def create_list[T](rng: random.Random, items: list[T]) -> list[T | None]:
    return rng.choices([*items, None], k=rng.randrange(5))


COLUMNS = [
    ColumnSpec("k", "int", pa.int32(), lambda rng: rng.randrange(6)),
    ColumnSpec("n", "int", pa.int64(), lambda rng: rng.randint(-20, 40)),
    ColumnSpec("x", "double", pa.float64(), lambda rng: rng.randint(-400, 400) / 8),
    ColumnSpec("y", "double", pa.float64(), lambda rng: rng.choice([0.0, 0.1, rng.gauss(0, 100)])),
    ColumnSpec("price", "decimal", pa.decimal128(9, 2), lambda rng: create_decimal(rng, 2)),
    ColumnSpec("rate", "decimal", pa.decimal128(22, 3), lambda rng: create_decimal(rng, 3)),
    ColumnSpec("s", "text", pa.string(), lambda rng: rng.choice(TEXTS)),
    ColumnSpec("tag", "text", pa.string(), lambda rng: rng.choice(TEXTS[:4])),
    ColumnSpec("flag", "bool", pa.bool_(), lambda rng: rng.random() < 0.5),
    ColumnSpec("d", "date", pa.date32(), lambda rng: create_time(rng).date()),
    ColumnSpec("ts", "timestamp", pa.timestamp("us"), create_time),
    ColumnSpec("ns", "ints", pa.list_(pa.int64()), lambda rng: create_list(rng, [1, 2, 3, 5, 8])),
    ColumnSpec("words", "texts", pa.list_(pa.string()), lambda rng: create_list(rng, TEXTS[:8])),
    ColumnSpec(
        "info",
        "struct",
        pa.struct([("size", pa.int64()), ("label", pa.string())]),
        lambda rng: {"size": rng.choice([None, 1, 2, 30]), "label": rng.choice([None, *TEXTS[:5]])},
    ),
]


def write_tables(rng: random.Random, directory: Path) -> None:
    """Writes each table, with a unique `id`, nulls in every other column, and several row groups."""
    for file_name, row_count in ROW_COUNTS.items():
        columns = {"id": pa.array(range(row_count), pa.int64())}
        for column in COLUMNS:
            values = [None if rng.random() < 0.12 else column.create_value(rng) for _ in range(row_count)]
            columns[column.name] = pa.array(values, column.arrow_type)
        pq.write_table(pa.table(columns), directory / file_name, row_group_size=50)
