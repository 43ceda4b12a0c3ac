"""The exports of the WIT, which run only in the sandbox. `host build` writes the module that imports them."""

from functools import cache
from importlib import import_module
from types import ModuleType

from .options import Plugin, load_declaration
from .roles import Mapper, Reducer

__all__ = ["Mapper", "Plugin", "Reducer", "load"]


def load(module: ModuleType, role: str, name: str, version: str, about: str) -> None:
    """Loads the function that `module` marks with `role`, and registers the component's exports."""
    load_declaration(module, role, name, version, about)
    for interface, implementation in [("plugin", Plugin), (role, Mapper if role == "mapper" else Reducer)]:
        # componentize-py instantiates a class for each function of an interface, and they must share their state.
        import_module(f"wit.exports.millrace.plugin_v0_1.{interface}").guest(cache(implementation))
