"""What a parsed document holds."""

from collections.abc import Iterator
from typing import Any, TypeVar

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


def identity(item: Any) -> str:
    """Equal for two items of a list that stand for the same thing."""
    if not isinstance(item, dict):
        return repr(item)
    return f"id {item['id']!r}" if "id" in item else repr(sorted(item.items(), key=lambda pair: str(pair[0])))


def is_hollow(value: Any) -> bool:
    return value is None or value in ("", [], {})
