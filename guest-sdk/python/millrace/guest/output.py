"""Gathers what the author's function yields into batches."""

import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from componentize_py_types import Err
from wit.imports.millrace.plugin_v0_1 import context as host
from wit.imports.millrace.plugin_v0_1 import emitter
from wit.imports.millrace.plugin_v0_1 import types as wit
from wit.imports.millrace.plugin_v0_1.batches import Column

from .. import Fatal, To, context
from ..columns import Batch
from ..types import KINDS, Type
from .options import loaded

# What one call may yield before that is sent on, and can no longer be taken back.
HELD_RECORDS = 16384
# Enough to make a call to the host cheap.
BATCH_RECORDS = 2048

Blame = Callable[[str, Any], wit.Failure]
"""Makes the failure for a message, and for the source given to `Output.take`."""


def from_wit(records: wit.RecordType) -> list[Type]:
    def tree(nodes: Iterator[wit.Node]) -> Type:
        node = next(nodes)
        children = tuple([tree(nodes) for _ in range(node.children)])
        return Type(KINDS[node.kind.value], children, node.name, node.class_, node.precision, node.scale)

    return [tree(iter(records.key)), tree(iter(records.value))]


def to_wit(types: Sequence[Type]) -> wit.RecordType:
    def nodes(ty: Type) -> list[wit.Node]:
        if ty.kind == "any":
            raise Err("in what it emits, `any` can stand only for a whole key or value")
        own = wit.Node(wit.Kind(KINDS.index(ty.kind)), len(ty.children), ty.name, ty.java_class, ty.precision, ty.scale)
        return [own, *(node for child in ty.children for node in nodes(child))]

    return wit.RecordType(*map(nodes, types))


def explain(error: BaseException) -> str:
    """An exception, after the last line of plugin.py that it passed through."""
    place, frame = "", error.__traceback__
    while frame:
        if frame.tb_frame.f_globals.get("__name__") == "plugin":
            place = f"plugin.py:{frame.tb_lineno}: "
        frame = frame.tb_next
    return f"{place}{type(error).__name__}: {error}".encode("utf-8", "backslashreplace").decode()


class Output:
    def __init__(self, incoming: Sequence[Type], blame: Blame) -> None:
        self.types = {
            output: [came if ty.kind == "any" else ty for ty, came in zip(types, incoming, strict=True)]
            for output, types in loaded.emits.items()
        }
        self.targets: dict[str | None, int] = {None: 0}
        self.blame = blame
        self.records: list[Any] = []
        # Where each call's records start, and its source.
        self.calls: list[tuple[int, Any]] = []

    def take(self, source: Any, call: Callable[[Any], Iterable[Any]]) -> str | None:
        """Keeps what `call(source)` yields. If that raises, takes it back and returns why."""
        records, sent_early = self.records, False
        start = len(records)
        self.calls.append((start, source))
        try:
            yielded = iter(call(source))
            records.extend(islice(yielded, HELD_RECORDS))
            while len(records) - start == HELD_RECORDS:
                self.flush()
                start, sent_early = 0, True
                self.calls.append((start, source))
                records.extend(islice(yielded, HELD_RECORDS))
        except Err:
            raise
        except BaseException as error:  # noqa: BLE001 - the author's code may raise anything
            if sent_early or isinstance(error, Fatal | MemoryError | SystemExit):
                raise self.failure(explain(error), source) from None
            del records[start:]
            return explain(error)
        if len(records) >= BATCH_RECORDS or len(self.calls) >= BATCH_RECORDS:
            self.flush()
        return None

    def failure(self, message: str, source: Any) -> Err[wit.Failure]:
        sys.stdout.flush()
        return Err(self.blame(message, source))

    def finish(self) -> None:
        why = self.take(None, lambda _: loaded.declaration.get("finish", tuple)())
        if why:
            raise self.failure(why, None)
        self.flush()

    def flush(self) -> None:
        try:
            batches = self._encode(self.records)
        except Exception as error:  # noqa: BLE001 - so may the objects that it yields
            raise self._find_misfit(error) from None
        for output, batch in batches:
            if output is not None and output not in self.targets:
                self.targets[output] = host.open_output(output, to_wit(self.types[output]))
            emitter.emit(self.targets[output], [Column(*slot) for slot in batch.slots], batch.buffers, [])
        self.records.clear()
        self.calls.clear()
        for name, amount in context.counters.items():
            host.count(name, amount)
        context.counters.clear()
        sys.stdout.flush()

    def _encode(self, records: list[Any]) -> list[tuple[str | None, Batch]]:
        streams: dict[str | None, list[Any]] = {None: records}
        if set(map(type, records)) != {tuple}:
            streams = {}
            for record in records:
                if isinstance(record, To) and record.output not in self.types:
                    raise ValueError(f"`{record.output}` is not among its `outputs`")
                output, pair = (record.output, (record.key, record.value)) if isinstance(record, To) else (None, record)
                streams.setdefault(output, []).append(pair if isinstance(pair, tuple | list) else ())
        batches = []
        for output, pairs in streams.items():
            if set(map(len, pairs)) != {2}:
                raise ValueError("expected a key and a value")
            batch = Batch()
            for ty, values in zip(self.types[output], zip(*pairs, strict=True), strict=True):
                batch.add(ty, values)
            batches.append((output, batch))
        return batches

    def _find_misfit(self, error: Exception) -> Err[wit.Failure]:
        for index, record in enumerate(self.records):
            try:
                self._encode([record])
            except Exception as why:  # noqa: BLE001 - so may the objects that it yields
                source = next(source for start, source in reversed(self.calls) if start <= index)
                return self.failure(f"it yielded {reprlib.repr(record)}: {explain(why)}", source)
        return self.failure(explain(error), None)
