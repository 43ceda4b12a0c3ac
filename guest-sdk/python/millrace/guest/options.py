"""The `plugin` interface: the author's function, and the options that its signature declares."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from types import ModuleType, NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from wit.exports.millrace.plugin_v0_1 import plugin as wit
from wit.imports.millrace.plugin_v0_1 import context as host

from .. import Declaration, context
from ..types import Type, parse

_KINDS: dict[Any, tuple[wit.OptionKind, Callable[[Any], wit.OptionValue]]] = {
    bool: (wit.OptionKind.BOOLEAN, wit.OptionValue_Boolean),
    int: (wit.OptionKind.INTEGER, wit.OptionValue_Integer),
    float: (wit.OptionKind.NUMBER, lambda number: wit.OptionValue_Number(float(number))),
    str: (wit.OptionKind.TEXT, wit.OptionValue_Text),
    list[str]: (wit.OptionKind.TEXT_LIST, lambda items: wit.OptionValue_TextList(list(items))),
    dict[str, str]: (wit.OptionKind.TEXT_TABLE, lambda table: wit.OptionValue_TextTable(list(table.items()))),
}


class Loaded:
    """The plugin of this component."""

    function: Callable[..., Iterable[Any]]
    declaration: Declaration
    description: wit.Description
    takes: list[Type]
    emits: dict[str | None, list[Type]]
    """For each named output, and None for the main one."""


loaded = Loaded()


def load_declaration(module: ModuleType, role: str, name: str, version: str, about: str) -> None:
    """Runs during the build, so that a mistake in a declaration fails that."""
    functions = {each for each in vars(module).values() if inspect.isfunction(each)}
    marked = [each for each in functions if vars(each).get("millrace", [None])[0] == role]
    if len(marked) != 1:
        raise TypeError(f"plugin.py must have one function marked @{role}(...), and has {len(marked)}")
    loaded.function, loaded.declaration = marked[0], vars(marked[0])["millrace"][1]
    parameters = inspect.signature(loaded.function, eval_str=True).parameters.values()
    options = [_option(each) for each in parameters if each.kind == each.KEYWORD_ONLY]
    loaded.description = wit.Description(name, version, about, options)
    loaded.takes = _pair(loaded.declaration.get("takes", ("any", "any")))
    loaded.emits = {output: _pair(types) for output, types in loaded.declaration.get("outputs", {}).items()}
    loaded.emits[None] = _pair(loaded.declaration.get("emits", ("any", "any")))


def _pair(types: tuple[str, str]) -> list[Type]:
    if isinstance(types, str) or len(types) != 2:
        raise TypeError(f'expected the types of a key and a value, such as ("text", "i64"), not {types!r}')
    return [parse(each) for each in types]


def _option(parameter: inspect.Parameter) -> wit.OptionInfo:
    required, hint, about = parameter.default is parameter.empty, parameter.annotation, ""
    if hint is parameter.empty:
        hint = type(parameter.default)
    if get_origin(hint) is Annotated:
        hint, about, *_ = get_args(hint)
    if get_origin(hint) in (Union, UnionType) and get_args(hint)[1:] == (NoneType,):
        hint = get_args(hint)[0]
    if hint not in _KINDS:
        raise TypeError(f"the option `{parameter.name}` must be a bool, int, float, str, list[str] or dict[str, str]")
    kind, wrap = _KINDS[hint]
    default = None if required or parameter.default is None else wrap(parameter.default)
    return wit.OptionInfo(parameter.name.replace("_", "-"), kind, str(about), required, default)


def _fetch(name: str) -> bytes | None:
    whole = bytearray()
    while piece := host.lookup(name, len(whole), 1 << 20):
        whole += piece
    return None if piece is None else bytes(whole)


class Plugin:
    def describe(self) -> wit.Description:
        return loaded.description

    def configure(self, options: list[tuple[str, wit.OptionValue]]) -> None:
        context.fetch = _fetch
        given = {
            name.replace("-", "_"): dict(value.value) if isinstance(value, wit.OptionValue_TextTable) else value.value
            for name, value in options
        }
        loaded.function = partial(loaded.function, **given)
