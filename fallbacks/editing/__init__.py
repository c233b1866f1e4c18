"""Change one value in JSON, JSONC, JSON5, TOML or YAML, and leave every other byte as it is.

Removing what was added gives back the original bytes. Where `set_value` created parents, what was added
is the topmost of them. Each result is parsed again, and refused unless it holds exactly what was asked for.
"""

import contextlib
import itertools
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from fallbacks.editing.paths import MISSING, EditError, Key, lookup, with_value
from fallbacks.formats import Format, ParseError, parse
from fallbacks.values import canonical

__all__ = ["MISSING", "EditError", "Key", "lookup", "remove_value", "rename_key", "set_value"]

_EDITABLE = (Format.JSON, Format.JSONC, Format.JSON5, Format.TOML, Format.YAML)
_MOST_PLACES = 200


def set_value(data: bytes, format: Format | str, keys: Sequence[Key], value: Any) -> bytes:
    """`data` with `value` at `keys`. Missing parents are created, and an index equal to the length appends.

    Raises ParseError if `data` is invalid, and EditError if `keys` does not fit it.
    """
    path, before = tuple(keys), _read(data, format, keys)
    roomy = _editor(format).with_room_for(before, path) if format == Format.YAML else before
    expected = with_value(roomy, path, value)
    if canonical(expected) == canonical(before):
        return data
    return _checked(_editor(format).put(data.decode(), before, path, value), format, expected, ())


def remove_value(data: bytes, format: Format | str, keys: Sequence[Key]) -> bytes:
    """`data` without what is at `keys`, or unchanged if nothing is there."""
    path, before = tuple(keys), _read(data, format, keys)
    if lookup(before, path) is MISSING:
        return data
    return _checked(_editor(format).drop(data.decode(), path), format, with_value(before, path, MISSING), path[:-1])


def rename_key(data: bytes, format: Format | str, keys: Sequence[Key], name: str) -> bytes:
    """`data` with the last of `keys` called `name`. Its value, its comments and its place stay."""
    path, before = tuple(keys), _read(data, format, keys)
    expected = with_value(with_value(before, path, MISSING), (*path[:-1], name), lookup(before, path))
    text, pattern = data.decode(), rf"(?<![\w-]){re.escape(str(path[-1]))}(?=[\"']?\s*[:=.\]])"
    places = [found.span() for found in re.finditer(pattern, text)][:_MOST_PLACES]
    renamings = (text[:start] + name + text[end:] for start, end in places)
    # In TOML, a table's name is in the header of each table below it.
    for renamed in itertools.chain(renamings, [re.sub(pattern, lambda _: name, text)]):
        with contextlib.suppress(EditError):
            return _checked(renamed, format, expected, ())
    raise EditError("the key cannot be renamed in place")


def _editor(format: Format | str) -> ModuleType:
    if format == Format.YAML:
        from fallbacks.editing import yaml_text

        return yaml_text
    from fallbacks.editing import json_text, toml_text

    return toml_text if format == Format.TOML else json_text


def _read(data: bytes, format: Format | str, keys: Sequence[Key]) -> Any:
    if format not in _EDITABLE:
        raise EditError(f"{format} cannot be edited in place")
    if not keys or isinstance(keys, str):
        raise EditError("keys must be a list that names a value inside the document")
    return parse(data, format)


def _checked(text: str, format: Format | str, expected: Any, emptied: tuple[Key, ...]) -> bytes:
    try:
        data = text.encode()
        found = parse(data, format)
    except (ParseError, UnicodeEncodeError) as error:
        raise EditError(f"the edit would leave invalid {format}: {error}") from None
    # A YAML block that has lost its last entry reads as null.
    if format == Format.YAML and lookup(found, emptied) is None and lookup(expected, emptied) in ({}, []):
        expected = with_value(expected, emptied, None)
    # A TOML table that has no header of its own goes with its last key.
    while emptied and lookup(found, emptied) is MISSING and not lookup(expected, emptied):
        expected, emptied = with_value(expected, emptied, MISSING), emptied[:-1]
    if canonical(found) != canonical(expected):
        raise EditError("the edit would change other values too")
    return data
