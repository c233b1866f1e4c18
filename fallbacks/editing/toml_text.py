"""Edits of TOML. tomlkit writes the new keys and values, and they are spliced in as whole lines.

Its own document model is not used, since adding and then deleting a table there leaves blank lines behind.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fallbacks.editing import brackets
from fallbacks.editing.paths import MISSING, EditError, Keys, first_new, lookup
from fallbacks.text import TOML_STRING, indent_at, line_start, newline_of, skip, toml_path

_TOKEN = re.compile(rf"""(?P<comment>#[^\r\n]*)|{TOML_STRING}|[\[\]{{}},=]|[^\s\[\]{{}},=#"']+""")
_SYNTAX = brackets.Syntax(_TOKEN, "=", toml_path)
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_PREAMBLE = re.compile(r"(?:#[^\n]*\n)+(?=\r?\n|\Z)|(?:#:[^\n]*\n)*")


@dataclass(frozen=True)
class _Statement:
    """A header or a pair. `start` and `line_end` take in its indent and its comment."""

    keys: Keys
    table: Keys
    start: int
    value: int | None
    end: int
    line_end: int


def put(text: str, document: Any, keys: Keys, value: Any) -> str:
    keys, value = first_new(document, keys, value)
    statements = list(_statements(text))
    for pair in statements:
        if pair.value is not None and _under(keys, pair.keys):
            if pair.keys == keys:
                return text[: pair.value] + _inline(value) + text[pair.end :]
            return _put_inline(text, pair.value, keys[len(pair.keys) :], value)
    old = lookup(document, keys)
    if isinstance(old, dict) and isinstance(value, dict) and value:
        for key in value:
            if repr(old.get(key, MISSING)) != repr(value[key]):
                text = put(text, tomllib.loads(text), (*keys, key), value[key])
        for key in old.keys() - value.keys():
            text = drop(text, (*keys, key))
        return text
    if old is not MISSING:
        text = drop(text, keys)
        return put(text, tomllib.loads(text), keys, value)
    if _is_table(value):
        return _add_tables(text, statements, keys, value)
    return _add_pair(text, statements, keys, value)


def drop(text: str, keys: Keys) -> str:
    for statement in reversed(list(_statements(text))):
        if _under(statement.keys, keys):
            text = _without_lines(text, statement)
        elif statement.value is not None and _under(keys, statement.keys):
            return _drop_inline(text, statement.value, keys[len(statement.keys) :])
    return text


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    lengths: Counter[Keys] = Counter()
    position = 0
    while first := next(_SYNTAX.tokens(text, position), None):
        tokens = _SYNTAX.tokens(text, first.start())
        if first[0] == "[":
            close = next(token for token in tokens if token[0] == "]")
            repeated = text.startswith("[[", first.start())
            *parents, name = toml_path(text[first.end() + repeated : close.start()])
            table = ()
            for parent in parents:
                table += (parent,)
                table += (lengths[table] - 1,) if lengths[table] else ()
            table += (name,)
            if repeated:
                lengths[table] += 1
                table += (lengths[table] - 1,)
            keys, value, end = table, None, close.end() + repeated
        else:
            equals = next(token for token in tokens if token[0] == "=")
            keys, opening = table + toml_path(text[first.start() : equals.start()]), next(tokens)
            value, end = opening.start(), opening.end()
            if opening[0] in ("[", "{"):
                end = brackets.read_container(text, value, _SYNTAX).end
            elif text[value] not in "\"'":
                # A date and its time may have a space between them.
                end = value + len(text[value : skip(_REST_OF_LINE, text, value)].partition("#")[0].rstrip())
        position = skip(_REST_OF_LINE, text, end)
        yield _Statement(keys, table, line_start(text, first.start()), value, end, position)


def _under(keys: Keys, parent: Keys) -> bool:
    return keys[: len(parent)] == parent


def _is_table(value: Any) -> bool:
    tables = value if isinstance(value, list) and value else [value]
    return all(isinstance(each, dict) for each in tables)


def _name(keys: Keys) -> str:
    import tomlkit

    return ".".join(tomlkit.key(key).as_string() for key in keys if isinstance(key, str))


def _inline(value: Any) -> str:
    import tomlkit

    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_name((key,))} = {_inline(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None:
        raise EditError("TOML has no null")
    # tomlkit writes the escape character in a form that TOML 1.0 does not have.
    return re.sub(r"\\.", lambda found: "\\u001b" if found[0] == "\\e" else found[0], tomlkit.item(value).as_string())


def _tables(keys: Keys, value: Any) -> Iterator[list[str]]:
    """The lines of each table that `value` is written as."""
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _tables((*keys, index), each)
        return
    pairs = [f"{_name((key,))} = {_inline(each)}" for key, each in value.items() if not _is_table(each)]
    if isinstance(keys[-1], int):
        yield [f"[[{_name(keys)}]]", *pairs]
    elif pairs or not value:
        yield [f"[{_name(keys)}]", *pairs]
    for key, each in value.items():
        if _is_table(each):
            yield from _tables((*keys, key), each)


def _add_tables(text: str, statements: list[_Statement], keys: Keys, value: Any) -> str:
    newline = newline_of(text)
    block = (newline * 2).join(newline.join(lines) for lines in _tables(keys, value))
    if not text:
        return block + newline
    # A header belongs to the latest element of each array above it, so it has to follow that element.
    element = max((length for length in range(len(keys)) if length and isinstance(keys[length - 1], int)), default=0)
    if element:
        at = max(each.line_end for each in statements if _under(each.table, keys[:element]))
    else:
        at = len(text.removesuffix("\n").removesuffix("\r"))
    return text[:at] + newline * 2 + block + text[at:]


def _add_pair(text: str, statements: list[_Statement], keys: Keys, value: Any) -> str:
    newline = newline_of(text)
    if isinstance(keys[-1], int):
        raise EditError("an array of tables can hold only tables")
    above = [each for each in statements if _under(keys, each.table)]
    if not above:
        at = skip(_PREAMBLE, text, 0)
        return f"{text[:at]}{_name(keys)} = {_inline(value)}{newline}{text[at:]}"
    last = max(above, key=lambda each: (len(each.table), each.start))
    line = f"{indent_at(text, last.value or last.end)}{_name(keys[len(last.table) :])} = {_inline(value)}"
    return text[: last.line_end] + newline + line + text[last.line_end :]


def _without_lines(text: str, statement: _Statement) -> str:
    head, tail = text[: statement.start], text[statement.line_end :]
    if not head:
        return tail.removeprefix("\r").removeprefix("\n")
    head = head.removesuffix("\n").removesuffix("\r")
    if statement.value is None and head.endswith("\n"):
        head = head.removesuffix("\n").removesuffix("\r")
    return head + tail


def _put_inline(text: str, start: int, keys: Keys, value: Any) -> str:
    container, member, left = brackets.descend(text, start, keys, _SYNTAX)
    if member:
        return text[: member.value] + _inline(value) + text[member.end :]
    if any(_under(each.keys, left) for each in container.members):
        return _put_inline(_drop_inline(text, start, keys), start, keys, value)
    item = _inline(value) if isinstance(left[0], int) else f"{_name(left)} = {_inline(value)}"
    return brackets.append(text, container, item, brackets.line_indent(text, container), " ", _SYNTAX)


def _drop_inline(text: str, start: int, keys: Keys) -> str:
    container, member, left = brackets.descend(text, start, keys, _SYNTAX)
    if member:
        return brackets.remove(text, container, member)
    # Dotted keys spread one table over several members.
    while dotted := [each for each in container.members if _under(each.keys, left)]:
        text = brackets.remove(text, container, dotted[-1])
        container = brackets.read_container(text, container.start, _SYNTAX)
    return text
