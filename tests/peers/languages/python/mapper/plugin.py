"""Each line names something for the SDK to do. `js/mapper/plugin.js` does the same."""

from datetime import UTC, date, datetime
from decimal import Decimal

from millrace import To, context, count, lookup, mapper

ROW = """row<n: null, b: bool, i: i32, l: i64, f: f32, d: f64, t: text, y: bytes, day: date, at: timestamp(3),
    fine: timestamp(9), wall: local-timestamp, price: decimal(38, 2), pair: tuple<text, i32>, items: list<list<i64>>,
    table: map<text, optional<f64>>, maybe: optional<row<on: date, what: one-of<text, i64>>>>"""
FULL = {
    "n": None,
    "b": True,
    "i": -7,
    "l": 2**63 - 1,
    "f": 0.5,
    "d": -1e100,
    "t": "\ufeffé😀",
    "y": b"\x01\xff",
    "day": date(1969, 12, 31),
    "at": datetime(2024, 2, 29, 1, 2, 3, 4000, UTC),
    "fine": 1_000_000_001,
    "wall": datetime(2001, 2, 3, 4, 5, 6, 7000),
    "price": Decimal("-123456789012345678901234567890123456.05"),
    "pair": ("a", 1),
    "items": [[1, 2], [], [3]],
    "table": {"x": 1.5, "y": None},
    "maybe": {"on": date(2000, 1, 1), "what": 5},
}
MISFITS = {"type": {"i": "7"}, "range": {"i": 2**31}, "digits": {"price": Decimal("0.001")}, "field": {"extra": 1}}
seen = []


def finish():
    yield To("notes", "lines", str(len(seen)))


@mapper(takes=("any", "text"), emits=("text", ROW), outputs={"notes": ("text", "text")}, finish=finish)
def probe(
    _,
    line,
    *,
    flag: bool = False,
    whole_number=1,
    ratio: float = 1,
    label: str | None = None,
    names: list[str] = (),
    table: dict[str, str] | None = None,
):
    seen.append(line)
    count("lines")
    if line == "full":
        yield "k", FULL
    elif line == "sparse":
        yield "k", {**FULL, "t": "", "items": [], "table": {}, "maybe": None}
    elif line in MISFITS:
        yield "k", {**FULL, **MISFITS[line]}
    elif line == "options":
        yield To("notes", line, f"{int(flag)} {whole_number + 1} {ratio / 2} {label} {names[1]} {table['b']}")
    elif line == "context":
        yield To("notes", line, f"{context.path} {context.tag} {lookup('extra').decode()}")
    elif line == "many":
        yield from (To("notes", "many", "é\0" if index == 5 else "") for index in range(40000))
    else:
        yield To("notes", "taken", "back")
        raise ValueError(f"no such {line}")
