"""Members between brackets, separated by commas: all of JSON, and TOML's arrays and inline tables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from fallbacks.editing.paths import Keys
from fallbacks.text import indent_at, newline_of

_SPACE = " \t\r\n"


@dataclass(frozen=True)
class Syntax:
    #: Matches a comment (group `comment`), a string, a mark of punctuation or a bare word.
    token: re.Pattern[str]
    assign: str
    read_key: Callable[[str], Keys]

    def tokens(self, text: str, start: int) -> Iterator[re.Match[str]]:
        return (token for token in self.token.finditer(text, start) if not token["comment"])


@dataclass(frozen=True)
class Member:
    keys: Keys
    start: int
    value: int
    end: int
    comma: int | None


@dataclass(frozen=True)
class Container:
    start: int
    end: int
    members: list[Member]


def read_container(text: str, start: int, syntax: Syntax) -> Container:
    """The container that opens at `start`, in text that is known to be valid."""
    members: list[Member] = []
    keys: Keys = ()
    first = value = end = depth = 0
    for token in islice(syntax.tokens(text, start), 1, None):
        mark = token[0]
        if depth == 0 and mark in (",", "]", "}"):
            if first:
                comma = token.start() if mark == "," else None
                members.append(Member(keys or (len(members),), first, value, end, comma))
            if mark != ",":
                break
            keys, first, value = (), 0, 0
        elif depth == 0 and mark == syntax.assign:
            keys, value = syntax.read_key(text[first:end]), 0
        else:
            first, value, end = first or token.start(), value or token.start(), token.end()
            depth += (mark in ("[", "{")) - (mark in ("]", "}"))
    return Container(start, token.end(), members)


def descend(text: str, start: int, keys: Keys, syntax: Syntax) -> tuple[Container, Member | None, Keys]:
    """The innermost container on the way to `keys`, the member there if there is one, and the keys left."""
    while True:
        container = read_container(text, start, syntax)
        # Of two equal keys, readers take the last.
        member = next((each for each in reversed(container.members) if each.keys == keys[: len(each.keys)]), None)
        if member is None or member.keys == keys:
            return container, member, keys
        start, keys = member.value, keys[len(member.keys) :]


def line_indent(text: str, container: Container) -> str | None:
    """How far the members are indented, or None if they share the line of the opening bracket."""
    for member in reversed(container.members):
        if "\n" in _space_before(text, member.start):
            return indent_at(text, member.start)
    return None


def append(text: str, container: Container, item: str, indent: str | None, gap: str, syntax: Syntax) -> str:
    """Add a last member: on a line of its own at `indent`, or if that is None, after `gap`."""
    newline = newline_of(text)
    lead = gap if indent is None else newline + indent
    if not container.members:
        if indent is not None:
            item = lead + item + newline + indent_at(text, container.start)
        return text[: container.start + 1] + item + text[container.start + 1 :]
    last = container.members[-1]
    after = last.end if last.comma is None else last.comma + 1
    if indent is not None:
        after = _past_comments(text, after, syntax)
    if last.comma is None:
        return text[: last.end] + "," + text[last.end : after] + lead + item + text[after:]
    return text[:after] + lead + item + "," + text[after:]


def remove(text: str, container: Container, member: Member) -> str:
    """The inverse of `append`, for any member. Comments beside it stay."""
    index = container.members.index(member)
    space = _space_before(text, member.start)
    if "\n" in space:
        space = space[len(space.rpartition("\n")[0].removesuffix("\r")) :]
    start = member.start - len(space)
    head = text[:start]
    tail = text[member.end :] if member.comma is None else text[member.end : member.comma] + text[member.comma + 1 :]
    if len(container.members) == 1 and start == container.start + 1:
        closing = newline_of(text) + indent_at(text, container.start)
        return head + (tail.removeprefix(closing) if "\n" in space else tail)
    if index == 0 and "\n" not in space and len(container.members) > 1:
        return head + space + tail.lstrip(" \t")
    comma = container.members[index - 1].comma if index and member.comma is None else None
    line = head.rpartition("\n")[2]
    after_comment = not line.endswith((",", "[", "{", "*/")) or "//" in line or "#" in line
    if "\n" in space and after_comment and not tail.lstrip(" \t").startswith(("\r", "\n")):
        # What follows must not be pulled up into a comment.
        tail = space + tail.lstrip(" \t")
    return (head if comma is None else head[:comma] + head[comma + 1 :]) + tail


def _space_before(text: str, position: int) -> str:
    start = position
    while start and text[start - 1] in _SPACE:
        start -= 1
    return text[start:position]


def _past_comments(text: str, position: int, syntax: Syntax) -> int:
    """The end of this line, if nothing but comments and spaces are left on it."""
    end = position
    while True:
        while text[end] in " \t":
            end += 1
        token = syntax.token.match(text, end)
        if token is None or not token["comment"]:
            return end if text[end] in "\r\n" else position
        end = token.end()
