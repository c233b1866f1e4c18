"""What a parsed document holds."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

Fact = tuple[tuple[object, ...], str]
_Kind = TypeVar("_Kind")


def within(value: Any, kind: type[_Kind]) -> Iterator[_Kind]:
    """The values of one type at any depth, `value` included."""
    if isinstance(value, kind):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from within(inner, kind)


def strings_in(value: Any) -> Iterator[str]:
    return within(value, str)


def facts(value: Any, path: tuple[object, ...] = ()) -> Iterator[Fact]:
    """The type of each value, and each scalar, by its path. Items shift in a list, so a path has no indices."""
    yield path, type(value).__name__
    if isinstance(value, dict):
        for key, one in value.items():
            yield from facts(one, (*path, key))
    elif isinstance(value, list):
        for one in value:
            yield from facts(one, (*path, None))
    else:
        yield path, f"={value}"


def canonical(value: Any) -> str:
    """For comparing. Not ==, for which true is 1 and NaN is not itself."""
    return json.dumps(value, sort_keys=True, default=repr)


def identity(item: Any) -> str:
    """Equal for two items of a list that stand for the same thing."""
    if not isinstance(item, dict):
        return repr(item)
    return f"id {item['id']!r}" if "id" in item else repr(sorted(item.items(), key=lambda pair: str(pair[0])))


def is_hollow(value: Any) -> bool:
    return value is None or value in ("", [], {})
