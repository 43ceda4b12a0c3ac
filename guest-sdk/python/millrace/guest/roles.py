"""The `mapper` and `reducer` interfaces."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from componentize_py_types import Err
from wit.imports.millrace.plugin_v0_1 import emitter
from wit.imports.millrace.plugin_v0_1 import types as wit
from wit.imports.millrace.plugin_v0_1.batches import Column

from .. import Entry, context
from ..columns import Reader, reader
from .options import loaded
from .output import Output, from_wit, to_wit

# A mapper's world does not have it.
with suppress(ImportError):
    from wit.imports.millrace.plugin_v0_1 import groups


class Stage:
    """What the two roles share."""

    def begin(self, records: wit.RecordType) -> wit.Stage:
        incoming = from_wit(records)
        self.types = [seen for ty, wanted in zip(incoming, loaded.takes, strict=True) if (seen := ty.seen_as(wanted))]
        if len(self.types) != 2:
            raise Err(f"it takes ({loaded.takes[0]}, {loaded.takes[1]})")
        self.output = Output(self.types, self.blame)
        return wit.Stage(to_wit(self.output.types[None]), loaded.declaration.get("stateless", False))

    def readers(self, columns: Sequence[Column], buffers: Sequence[bytes]) -> list[Reader]:
        slots = ((column.rows, column.values, column.heap) for column in columns)
        return [reader(ty, slots, buffers) for ty in self.types]

    def blame(self, message: str, source: Any) -> wit.Failure:
        return wit.Failure(message, source)

    def finish(self) -> None:
        self.output.finish()


class Mapper(Stage):
    def open(self, records: wit.RecordType) -> wit.Stage:
        return self.begin(records)

    def start(self, path: bytes, tag: str) -> None:
        context.path, context.tag = path.decode("utf-8", "surrogateescape"), tag

    def map(self, columns: list[Column], buffers: list[bytes]) -> None:
        (key, value), function, take = self.readers(columns, buffers), loaded.function, self.output.take

        def call(row: int) -> Iterable[Any]:
            return function(key(row), value(row))

        for row in range(columns[0].rows):
            if why := take(row, call):
                self.output.flush()
                emitter.reject(row, why)
        self.output.flush()


class Pulled:
    """One batch of sorted records."""

    def __init__(self, stage: Stage, batch: "groups.GroupBatch") -> None:
        self.key, self.value = stage.readers(batch.columns, batch.buffers)
        self.inputs = batch.inputs
        # Where each group starts and the batch ends, last first.
        self.edges = [batch.columns[0].rows, *reversed(batch.starts)]


class Group:
    """The `Values` of one key, which pulls batches for as long as the group goes on."""

    def __init__(self, reducer: "Reducer", batch: Pulled) -> None:
        self.reducer, self.first, self.start = reducer, batch, batch.edges.pop()
        self.batch, self.rows, self.ended = batch, iter(range(self.start, batch.edges[-1])), False

    def advance(self) -> bool:
        """Drops the rows that are left in this batch, and says whether the group may go on."""
        self.rows = iter(())
        following = None if self.ended or len(self.batch.edges) > 1 else self.reducer.pull()
        if following:
            self.batch, self.rows = following, iter(range(following.edges[-1]))
        self.ended = not following
        return not self.ended

    def pieces(self) -> Iterator[tuple[Pulled, Iterator[int]]]:
        while True:
            rows = self.rows
            yield self.batch, rows
            # Another iterator over the group may have moved on already.
            if rows is self.rows and not self.advance():
                return

    def __iter__(self) -> Iterator[Any]:
        for batch, rows in self.pieces():
            yield from map(batch.value, rows)

    def __next__(self) -> Any:
        return next(iter(self))

    def entries(self) -> Iterator[Entry]:
        tags = self.reducer.tags
        for batch, rows in self.pieces():
            for row in rows:
                yield Entry(batch.key(row), batch.value(row), tags[batch.inputs[row]])


class Reducer(Stage):
    latest: Pulled | None = None

    def open(self, records: wit.RecordType, tags: list[str]) -> wit.Stage:
        self.tags = tags
        return self.begin(records)

    def pull(self) -> Pulled | None:
        batch = groups.next()
        self.latest = Pulled(self, batch) if batch else None
        return self.latest

    def blame(self, message: str, source: Group | None) -> wit.Failure:
        # The host knows only its latest batch, which may have none of the group's rows.
        if source and source.first is self.latest:
            return wit.Failure(message, source.start)
        with suppress(OverflowError):
            message = f"key {reprlib.repr(source.first.key(source.start))}: {message}" if source else message
        return wit.Failure(message, None)

    def reduce(self) -> None:
        def call(group: Group) -> Iterable[Any]:
            return loaded.function(group.first.key(group.start), group)

        self.pull()
        while self.latest:
            group = Group(self, self.latest)
            if why := self.output.take(group, call):
                raise self.output.failure(why, group)
            while group.advance():
                pass
            if group.first is not self.latest:
                self.output.flush()
