"""Edits of YAML. A new entry takes the style of its container: lines of its own, or JSON between brackets.

A block that loses its last entry leaves a key with no value, and such a key takes entries like an empty block.
"""

import json
import sys
from dataclasses import dataclass, field
from typing import Any

import yaml

from fallbacks.editing.paths import MISSING, EditError, Key, Keys, first_new, lookup, with_value
from fallbacks.text import newline_of

_STEP = 2


@dataclass
class _Node:
    start: int
    end: int
    is_block: bool = False
    column: int = 0
    head: int = 0
    """Where its key or dash starts."""
    inner: dict[Key, "_Node"] = field(default_factory=dict)


def with_room_for(document: Any, keys: Keys) -> Any:
    """`document` without the null, if there is one, that stands on the way to `keys`."""
    for length in range(len(keys)):
        if lookup(document, keys[:length]) is None:
            return with_value(document, keys[:length], [] if isinstance(keys[length], int) else {})
    return document


def put(text: str, document: Any, keys: Keys, value: Any) -> str:
    keys, value = first_new(document, keys, value)
    if keys[:-1] and lookup(document, keys[:-1]) is None:
        keys, value = keys[:-1], with_value(MISSING, keys[-1:], value)
    entry = with_value(MISSING, (0 if isinstance(keys[-1], int) else keys[-1],), value)
    if document is None:
        if text.lstrip("\ufeff") and not text.endswith("\n"):
            return text + _lines(text, entry, 0)
        return text + _lines(text, entry, 0).lstrip() + newline_of(text)
    container = _find(text, keys[:-1])
    if node := container.inner.get(keys[-1]):
        return _with_new_start(text, node, lookup(document, keys), value) or _replaced(text, container, node, value)
    if container.is_block:
        end = _line_end(text, container.end)
        return text[:end] + _lines(text, entry, container.column) + text[end:]
    at = max((one.end for one in container.inner.values()), default=container.end - 1)
    return text[:at] + ", " * bool(container.inner) + _as_json(entry)[1:-1] + text[at:]


def drop(text: str, keys: Keys) -> str:
    container = _find(text, keys[:-1])
    node, nodes = _member(container, keys[-1]), list(container.inner.values())
    if not container.is_block:
        place = nodes.index(node)
        start, end = (nodes[place - 1].end, node.end) if place else (node.head, node.end)
        return text[:start] + text[nodes[1].head if not place and nodes[1:] else end :]
    start, end = text.rfind("\n", 0, node.head) + 1, _line_end(text, node.end)
    if text[start : node.head].strip("\ufeff "):
        # It shares its line with a dash.
        return text[: node.head] + text[end:]
    if not start:
        return text[: node.head] + text[end:].partition("\n")[2]
    return text[: start - 1].removesuffix("\r") + text[end:]


def _with_new_start(text: str, node: _Node, was: Any, value: Any) -> str | None:
    """For a list that only gains or loses items at its start, as a command does that is wrapped. The rest stays."""
    if not (node.inner and value and isinstance(was, list) and isinstance(value, list)):
        return None
    gained, at = len(value) - len(was), node.inner[0].head
    if gained < 0 and was[-gained:] == value:
        return text[:at] + text[node.inner[-gained].head :]
    if gained <= 0 or value[gained:] != was:
        return None
    if not node.is_block:
        return f"{text[:at]}{_as_json(value[:gained])[1:-1]}, {text[at:]}"
    gap = newline_of(text) + " " * node.column
    return text[:at] + _lines(text, value[:gained], node.column).lstrip() + gap + text[at:]


def _replaced(text: str, container: _Node, node: _Node, value: Any) -> str:
    has_no_brackets = node.is_block or text[node.start : node.start + 1] not in ("[", "{")
    if container.is_block and has_no_brackets and value and isinstance(value, dict | list):
        column = node.column if node.is_block and isinstance(value, list) else container.column + _STEP
        before, end = text[: node.start].rstrip(), _line_end(text, node.end)
        return before + text[node.end : end] + _lines(text, value, column) + text[end:]
    if node.is_block:
        return text[: node.start] + " " * _STEP * (node.column == container.column) + _as_json(value) + text[node.end :]
    written, quote = _as_json(value), text[node.start : node.start + 1]
    if isinstance(value, str) and quote != '"' and value.isprintable() and container.is_block:
        written = yaml.safe_dump([value], default_style="'" * (quote == "'"), allow_unicode=True, width=sys.maxsize)[
            2:-1
        ]
    return text[: node.start] + " " * (node.start == node.end) + written + text[node.end :]


def _lines(text: str, value: Any, column: int) -> str:
    """Each starts with a line end, so that a file that ends without one still does."""
    # Through JSON, so that a value that stands twice gets no anchor.
    dumped = yaml.safe_dump(json.loads(_as_json(value)), sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return "".join(newline_of(text) + " " * column + line for line in dumped.rstrip("\n").split("\n"))


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError as error:
        raise EditError(f"the value cannot be written in place: {error}") from None


def _line_end(text: str, at: int) -> int:
    return at + len(text[at:].partition("\n")[0].removesuffix("\r"))


def _find(text: str, keys: Keys) -> _Node:
    # libyaml does not count a byte order mark.
    skipped = text.startswith("\ufeff")
    events = yaml.parse(text[skipped:], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        node = _read(next(one for one in events if isinstance(one, yaml.NodeEvent)), events, text, skipped)
    except yaml.YAMLError as error:
        raise EditError(f"it cannot be edited in place: {error}") from None
    for key in keys:
        node = _member(node, key)
    if not node.is_block and text[node.end - 1] not in "]}":
        raise EditError("the place is an alias, which stands for a value elsewhere")
    return node


def _member(container: _Node, key: Key) -> _Node:
    if key not in container.inner:
        raise EditError(f"{key!r} is not written there, but taken from elsewhere")
    return container.inner[key]


def _read(event: Any, events: Any, text: str, skipped: int) -> _Node:
    start, end = event.start_mark.index + skipped, event.end_mark.index + skipped
    if not isinstance(event, yaml.CollectionStartEvent):
        return _Node(start, start + len(text[start:end].rstrip()))
    node, is_list = _Node(start, end, not event.flow_style), isinstance(event, yaml.SequenceStartEvent)
    while not issubclass(type(first := next(events)), yaml.CollectionEndEvent):
        key = one = _read(first, events, text, skipped)
        if not is_list:
            one = _read(next(events), events, text, skipped)
        one.head = _dash_after(text, node.end if node.inner else start) if is_list and node.is_block else key.start
        if not node.inner:
            node.column = len(text[text.rfind("\n", 0, one.head) + 1 : one.head].lstrip("\ufeff"))
        node.inner[len(node.inner) if is_list else getattr(first, "value", "")] = one
        node.end = one.end
    if not node.is_block:
        node.end = first.end_mark.index + skipped
    return node


def _dash_after(text: str, at: int) -> int:
    """Past any comment, anchor or tag."""
    while at < len(text) and not (text[at] == "-" and text[at + 1 : at + 2] in ("", " ", "\t", "\r", "\n")):
        at = max(at + 1, _line_end(text, at)) if text[at] == "#" else at + 1
    return at
