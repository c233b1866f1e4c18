"""What a parsed document holds."""

from collections.abc import Iterator
from typing import Any


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def identity(item: Any) -> str:
    """Equal for two items of a list that stand for the same thing."""
    if not isinstance(item, dict):
        return repr(item)
    return f"id {item['id']!r}" if "id" in item else repr(sorted(item.items(), key=lambda pair: str(pair[0])))


def is_hollow(value: Any) -> bool:
    return value is None or value in ("", [], {})
