"""Between Python values and the flat columns of `wit/types.wit`.

Reading is a row at a time, so that a value which cannot be read spoils one record. Writing is a column
at a time, which keeps its loops out of the interpreter.
"""

import struct
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate, chain, repeat
from typing import Any, Literal

from .types import Type

Reader = Callable[[int], Any]
Slot = tuple[int, int, int]
"""The WIT's `column`: a number of rows, and the indexes of their values and heap."""

_NUMBERS: dict[str, Literal["i", "q", "f", "d"]] = {"i32": "i", "i64": "q", "f32": "f", "f64": "d"}
_EPOCHS = {"timestamp": datetime(1970, 1, 1, tzinfo=UTC), "local-timestamp": datetime(1970, 1, 1)}
_FIRST_DAY = date(1970, 1, 1)
# A datetime has no finer digits, so finer timestamps are whole numbers of their units.
_DATETIME_SCALE = 6
_CLASSES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "bool": (bool,),
    "i32": (int,),
    "i64": (int,),
    "f32": (float, int),
    "f64": (float, int),
    "text": (str,),
    "bytes": (bytes, bytearray),
    "date": (date,),
    "timestamp": (datetime, int),
    "local-timestamp": (datetime, int),
    "decimal": (Decimal, int),
    "tuple": (tuple, list),
    "row": (Mapping,),
    "list": (list, tuple),
    "map": (Mapping,),
}


def reader(ty: Type, slots: Iterator[Slot], buffers: Sequence[bytes]) -> Reader:
    """Takes the type's columns from `slots`, and returns what reads one row."""
    _, values_at, heap_at = next(slots)
    children = [reader(child, slots, buffers) for child in ty.children]
    match ty.kind:
        case "null":
            return lambda _: None
        case "tuple":
            return lambda row: tuple([child(row) for child in children])
        case "row":
            fields = [(field.name, child) for field, child in zip(ty.children, children, strict=True)]
            return lambda row: {name: child(row) for name, child in fields}
    values = memoryview(buffers[values_at])
    match ty.kind:
        case "bool":
            return lambda row: values[row] != 0
        case "optional":
            return lambda row: children[0](row) if values[row] else None
        case "i32" | "i64" | "f32" | "f64":
            return values.cast(_NUMBERS[ty.kind]).__getitem__
        case "date":
            days = values.cast("i")
            return lambda row: _FIRST_DAY + timedelta(days[row])
        case "timestamp" | "local-timestamp":
            units = values.cast("q")
            if ty.scale > _DATETIME_SCALE:
                return units.__getitem__
            epoch, unit = _EPOCHS[ty.kind], timedelta(microseconds=10 ** (_DATETIME_SCALE - ty.scale))
            return lambda row: epoch + units[row] * unit
        case "decimal":
            # From text, since arithmetic would round to the context's 28 digits.
            return lambda row: Decimal(
                f"{int.from_bytes(values[16 * row : 16 * row + 16], 'little', signed=True)}e-{ty.scale}"
            )
    words = values.cast("I")
    if ty.kind in ("list", "map"):

        def items(child: Reader, row: int) -> Iterator[Any]:
            return map(child, range(words[row - 1] if row else 0, words[row]))

        if ty.kind == "list":
            return lambda row: list(items(children[0], row))
        return lambda row: dict(zip(items(children[0], row), items(children[1], row), strict=True))
    firsts, seconds = words[::2], words[1::2]
    if ty.kind == "one-of":
        return lambda row: children[firsts[row]](seconds[row])
    heap = buffers[heap_at]
    if ty.kind == "bytes":
        return lambda row: heap[firsts[row] : seconds[row]]
    return lambda row: heap[firsts[row] : seconds[row]].decode("utf-8", "surrogateescape")


class Batch:
    """Columns that are being written."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.buffers: list[bytes] = []

    def add(self, ty: Type, values: Sequence[Any]) -> None:
        """Adds the columns of a type. Raises if a value does not fit it."""
        for found in set(map(type, values)):
            if not issubclass(found, _CLASSES.get(ty.kind, object)) or (ty.kind == "date" and found is datetime):
                raise TypeError(f"{found.__name__} is not {ty}")
        own, children = _split(ty, values)
        self.slots.append((len(values), len(self.buffers), len(self.buffers) + 1))
        self.buffers += own
        for child, its_values in zip(ty.children, children, strict=True):
            self.add(child, its_values)


def _split(ty: Type, values: Sequence[Any]) -> tuple[list[bytes], list[Sequence[Any]]]:
    """A column's own buffers, and the values of each child."""
    match ty.kind:
        case "null":
            return [], []
        case "bool":
            return [bytes(values)], []
        case "i32" | "i64" | "f32" | "f64":
            return [_pack(_NUMBERS[ty.kind], values)], []
        case "text" | "bytes":
            if ty.kind == "text":
                values = list(map(str.encode, values, repeat("utf-8"), repeat("surrogateescape")))
            edges = array("I", accumulate(map(len, values), initial=0))
            spans = edges[1:] * 2
            spans[::2], spans[1::2] = edges[:-1], edges[1:]
            return [spans.tobytes(), b"".join(values)], []
        case "date":
            return [_pack("i", [(day - _FIRST_DAY).days for day in values])], []
        case "timestamp" | "local-timestamp":
            return [_pack("q", [_time_units(ty, time) for time in values])], []
        case "decimal":
            return [b"".join(_decimal_units(ty, number).to_bytes(16, "little", signed=True) for number in values)], []
        case "tuple":
            if set(map(len, values)) - {len(ty.children)}:
                raise ValueError(f"{ty} has {len(ty.children)} fields")
            return [], [[value[index] for value in values] for index in range(len(ty.children))]
        case "row":
            names = {field.name for field in ty.children}
            if unknown := set(chain.from_iterable(values)) - names:
                raise ValueError(f"{ty} has no field {min(map(repr, unknown))}")
            return [], [
                [row.get(field.name) if field.kind == "optional" else row[field.name] for row in values]
                for field in ty.children
            ]
        case "list" | "map":
            items: list[Sequence[Any]] = [list(chain.from_iterable(values))]
            if ty.kind == "map":
                items.append([item for value in values for item in value.values()])
            return [array("I", accumulate(map(len, values))).tobytes()], items
        case "optional":
            filler = _filler(ty.children[0])
            present = bytes(value is not None for value in values)
            return [present], [[filler if value is None else value for value in values]]
    variants: list[list[Any]] = [[] for _ in ty.children]
    places = array("I")
    for value in values:
        index = next((index for index, child in enumerate(ty.children) if _fits(child, value)), None)
        if index is None:
            raise TypeError(f"{type(value).__name__} is not {ty}")
        places.extend((index, len(variants[index])))
        variants[index].append(value)
    return [places.tobytes()], list(variants)


def _pack(code: str, numbers: Sequence[Any]) -> bytes:
    return struct.pack(f"<{len(numbers)}{code}", *numbers)


def _fits(ty: Type, value: Any) -> bool:
    try:
        Batch().add(ty, [value])
    except (TypeError, ValueError, LookupError, ArithmeticError, struct.error):
        return False
    return True


def _units(ty: Type, exact: Fraction) -> int:
    units: Fraction = exact * 10**ty.scale
    if units.denominator != 1:
        raise ValueError(f"{ty} has only {ty.scale} digits after the point; round it first")
    return units.numerator


def _time_units(ty: Type, time: datetime | int) -> int:
    if isinstance(time, int):
        return time
    if (time.utcoffset() is None) == (ty.kind == "timestamp"):
        raise ValueError("a timestamp needs a datetime with a time zone, and a local-timestamp one without")
    return _units(ty, Fraction((time - _EPOCHS[ty.kind]) // timedelta(microseconds=1), 10**_DATETIME_SCALE))


def _decimal_units(ty: Type, number: Decimal | int) -> int:
    units = _units(ty, Fraction(number))
    if abs(units) >= 10**ty.precision:
        raise ValueError(f"{ty} has only {ty.precision} digits")
    return units


def _filler(ty: Type) -> Any:
    """Any value of the type, to stand under an absent one."""
    match ty.kind:
        case "tuple":
            return tuple(map(_filler, ty.children))
        case "row":
            return {field.name: _filler(field) for field in ty.children}
        case "one-of":
            return _filler(ty.children[0])
    fillers: dict[str, Any] = {
        "null": None,
        "optional": None,
        "bool": False,
        "text": "",
        "bytes": b"",
        "list": [],
        "map": {},
    }
    return _FIRST_DAY if ty.kind == "date" else fillers.get(ty.kind, 0)
