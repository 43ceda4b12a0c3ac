"""Write Millrace mappers and reducers in Python, as generator functions that yield `(key, value)`.

A decorated function is unchanged, so a test can call it. Its keyword-only parameters are the plugin's
options. Only `millrace.guest` needs the sandbox.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypedDict, TypeVar, Unpack

Function = TypeVar("Function", bound=Callable[..., Iterable[Any]])
Value_co = TypeVar("Value_co", covariant=True)


class Declaration(TypedDict, total=False):
    """What a plugin says of itself. A type is spelled as in a job file, or is `any`."""

    takes: tuple[str, str]
    """The types of the keys and values that it accepts; by default any."""
    emits: tuple[str, str]
    """The types that it yields, where `any`, the default, stands for the type that came in."""
    outputs: Mapping[str, tuple[str, str]]
    """The types that it yields with `To`, for each `[outputs.NAME]`."""
    stateless: bool
    """Promises that nothing is kept between records or keys, which lets all cores share one task."""
    finish: Callable[[], Iterable[Any]]
    """Yields last records, after a mapper's split or a reducer's task."""


def mapper(**declaration: Unpack[Declaration]) -> Callable[[Function], Function]:
    """Marks a function of a key and a value. An exception makes that a bad record."""
    return _marker("mapper", declaration)


def reducer(**declaration: Unpack[Declaration]) -> Callable[[Function], Function]:
    """Marks a function of a key and its `Values`. An exception fails the job."""
    return _marker("reducer", declaration)


def _marker(role: str, declaration: Declaration) -> Callable[[Function], Function]:
    if unknown := declaration.keys() - Declaration.__optional_keys__:
        raise TypeError(f"@{role} has no `{min(unknown)}`; it takes {', '.join(Declaration.__annotations__)}")
    if declaration.get("stateless") and "finish" in declaration:
        raise TypeError("a stateless plugin cannot have `finish`")

    def mark(function: Function) -> Function:
        vars(function)["millrace"] = role, declaration
        return function

    return mark


@dataclass
class To:
    """A record for `[outputs.NAME]`: `yield To("rejects", key, value)`."""

    output: str
    key: Any
    value: Any


class Entry(NamedTuple):
    """A value, with its whole key (which differs within a group under `group-by`) and its input's tag."""

    key: Any
    value: Any
    tag: str


class Values(Protocol[Value_co]):
    """One key's values in input order. They are streamed, so they can be read once."""

    def __iter__(self) -> Iterator[Value_co]: ...

    def entries(self) -> Iterator[Entry]:
        """The values that are left, each with its key and tag."""


class Fatal(Exception):
    """Fails the job, whatever `bad-records` allows."""


@dataclass
class Context:
    """What the host tells a plugin, and the reverse. A test may set and read it."""

    path: str = ""
    """In a mapper, the file or directory being read."""
    tag: str = ""
    """In a mapper, its input's tag."""
    counters: Counter[str] = field(default_factory=Counter)
    files: dict[str, bytes] = field(default_factory=dict)
    fetch: Callable[[str], bytes | None] = lambda _: None


context = Context()


def count(name: str, amount: int = 1) -> None:
    """Adds to a counter in the job's summary."""
    context.counters[name] += amount


def lookup(name: str) -> bytes:
    """The bytes of a file that the job grants with `files = { name = "path" }`."""
    if name not in context.files:
        found = context.fetch(name)
        if found is None:
            raise Fatal(f'it needs a lookup file; add `files = {{ {name} = "PATH" }}` to its table')
        context.files[name] = found
    return context.files[name]
