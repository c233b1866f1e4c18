"""Edits of JSON, JSONC and JSON5, in the style of the text around them."""

import json
import re
from typing import Any

from fallbacks.editing import brackets
from fallbacks.editing.paths import Keys, first_new
from fallbacks.formats import Format, parse
from fallbacks.text import JSON5_STRING, JSON_STRING, SLASH_COMMENT, indent_at, newline_of


def _read_key(source: str) -> Keys:
    if "\\" not in source:
        return (source[1:-1] if source[0] in "\"'" else source,)
    if re.fullmatch(JSON_STRING, source):
        return (json.loads(source),)
    return tuple(parse(f"{{{source}:0}}".encode(), Format.JSON5))


_TOKEN = re.compile(rf"""(?P<comment>{SLASH_COMMENT})|{JSON5_STRING}|[\[\]{{}},:]|[^\s\ufeff\[\]{{}},:/"']+""")
SYNTAX = brackets.Syntax(_TOKEN, ":", _read_key)


def put(text: str, document: Any, keys: Keys, value: Any) -> str:
    keys, value = first_new(document, keys, value)
    start = _root(text)
    container, member, _ = brackets.descend(text, start, keys, SYNTAX)
    root = container if container.start == start else brackets.read_container(text, start, SYNTAX)
    outer = brackets.line_indent(text, root)
    step = (outer or "").removeprefix(indent_at(text, start)) if root.members else "  "
    indent = brackets.line_indent(text, container)
    if not container.members and (outer is not None or not root.members):
        indent = indent_at(text, container.start) + step
    first = root.members[0] if root.members else None
    gap = "" if outer is None and first and text[first.value - 1] == ":" else " "

    def render(value: Any) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False, separators=("," + gap, ":" + gap))
        lines = json.dumps(value, ensure_ascii=False, indent=step, separators=(",", ": "))
        return lines.replace("\n", newline_of(text) + indent)

    if member:
        return text[: member.value] + render(value) + text[member.end :]
    label = f"{render(keys[-1])}:{gap}" if isinstance(keys[-1], str) else ""
    return brackets.append(text, container, label + render(value), indent, gap, SYNTAX)


def drop(text: str, keys: Keys) -> str:
    while True:
        container, member, _ = brackets.descend(text, _root(text), keys, SYNTAX)
        if member is None:
            return text
        text = brackets.remove(text, container, member)
        # An earlier twin of the key would otherwise take its place.
        if sum(each.keys == member.keys for each in container.members) == 1:
            return text


def _root(text: str) -> int:
    return next(SYNTAX.tokens(text, 0)).start()
