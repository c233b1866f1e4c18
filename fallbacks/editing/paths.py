"""Paths into parsed documents."""

from collections.abc import Sequence
from typing import Any

Key = str | int
Keys = tuple[Key, ...]
MISSING: Any = object()


class EditError(ValueError):
    """The document cannot take this edit."""


def lookup(document: Any, keys: Sequence[Key]) -> Any:
    """The value at `keys`, or MISSING."""
    for key in keys:
        in_list = isinstance(document, list) and isinstance(key, int) and 0 <= key < len(document)
        if not in_list and not (isinstance(document, dict) and key in document):
            return MISSING
        document = document[key]
    return document


def with_value(document: Any, keys: Keys, value: Any) -> Any:
    """A copy of `document` with `value` at `keys`. MISSING stands for no document, and for no value."""
    if not keys:
        return value
    key = keys[0]
    kind = list if isinstance(key, int) else dict
    if document is not MISSING and not isinstance(document, kind):
        raise EditError(f"the value that should hold {key!r} is not {'a list' if kind is list else 'an object'}")
    copy: Any = kind() if document is MISSING else document.copy()
    inner = with_value(lookup(copy, [key]), keys[1:], value)
    if isinstance(key, int) and not 0 <= key <= len(copy):
        raise EditError(f"a list of {len(copy)} has no index {key}")
    if inner is MISSING:
        del copy[key]
    elif key == len(copy):
        copy.append(inner)
    else:
        copy[key] = inner
    return copy


def first_new(document: Any, keys: Keys, value: Any) -> tuple[Keys, Any]:
    """The same edit, made at the first of `keys` that does not exist yet."""
    for length in range(1, len(keys)):
        if lookup(document, keys[:length]) is MISSING:
            return keys[:length], with_value(MISSING, keys[length:], value)
    return keys, value
