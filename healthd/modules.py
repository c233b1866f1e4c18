"""A folder's listing is its feature list: a check, remedy or layout is added by adding a module."""

import functools
import importlib
import pkgutil
from typing import Any, TypeVar

T = TypeVar("T")
_found: dict[tuple[str, type], list[Any]] = {}


def module_names(package: str) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [one.name for one in found if not one.ispkg and not one.name.startswith("_")]


@functools.cache
def _values(package: str) -> list[object]:
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    # A module whose name starts with an underscore declares nothing, and is loaded only by what needs it.
    names = sorted((one.name for one in found if "._" not in one.name), key=lambda name: name.count("."))
    modules = map(importlib.import_module, names)
    return list({id(value): value for module in modules for value in vars(module).values()}.values())


def instances_in(package: str, kind: type[T]) -> list[T]:
    """Every module-level instance of `kind` in the modules of `package`, and then in those of its subpackages."""
    if (package, kind) not in _found:
        _found[package, kind] = [value for value in _values(package) if isinstance(value, kind)]
    return list(_found[package, kind])
