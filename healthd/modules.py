"""A folder's listing is its feature list: a check, remedy or layout is added by adding a module."""

import functools
import importlib
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")
_instances: dict[tuple[str, type], list[Any]] = {}


def module_names(package: str) -> list[str]:
    folder = importlib.import_module(package).__path__[0]
    return sorted(name[:-3] for name in os.listdir(folder) if name.endswith(".py") and name[0] not in "_.")


def _modules(package: str) -> Iterator[ModuleType]:
    """Those of subpackages too."""
    for name in module_names(package):
        yield importlib.import_module(f"{package}.{name}")
    folder = importlib.import_module(package).__path__[0]
    for name in sorted(os.listdir(folder)):
        if os.path.isfile(os.path.join(folder, name, "__init__.py")):
            yield from _modules(f"{package}.{name}")


@functools.cache
def _values(package: str) -> tuple[object, ...]:
    return tuple({id(value): value for module in _modules(package) for value in vars(module).values()}.values())


def instances_in(package: str, kind: type[T]) -> list[T]:
    """Every module-level instance of `kind` in the modules of `package`."""
    if (package, kind) not in _instances:
        _instances[package, kind] = [value for value in _values(package) if isinstance(value, kind)]
    return list(_instances[package, kind])
