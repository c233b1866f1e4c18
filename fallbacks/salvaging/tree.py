"""A document as a tree of its own text, with gaps where the damage is."""

import math
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fallbacks.salvaging.source import SourceText

BLANK_LINE = re.compile(r"(?m)^[ \t]*+\r?\n")


class Section(NamedTuple):
    """The key of a TOML table or of a YAML document, which adds `path` to the path of what it holds."""

    path: tuple[str, ...]
    is_repeatable: bool = False

    @property
    def parents(self) -> list[tuple[str, ...]]:
        return [self.path[:length] for length in range(1, len(self.path))]


@dataclass(slots=True, eq=False)
class Node:
    """A member of a mapping or a list. Its text is `lead`, `head`, `body` or `box`, then `trail`."""

    key: Hashable
    lead: str = ""
    head: str = ""
    body: str = ""
    box: "Box | None" = None
    trail: str = ""
    value: Any = None
    """Of a `body`: for comparing only, so it may be the text itself."""
    at: int = 0
    end: int = 0
    is_placed: bool = True
    """False where its key, or its parent, is not certain."""
    is_old: bool = False


class Swallowed(NamedTuple):
    """Intact lines after a damaged one, which read as more of it and go with it."""

    start: int
    end: int
    keys: tuple[Hashable, ...]


@dataclass(slots=True, eq=False)
class Gap:
    at: int
    why: str
    key: Hashable = None
    """The key whose value the damage touched, if that can be read."""
    room: float = math.inf
    """How many bytes of further members it may hide."""
    lead: str = ""
    """The comments just before it."""
    is_echo: bool = False
    """The same damage is reported at a deeper level."""
    is_ambiguous: bool = False
    swallowed: Swallowed | None = None


@dataclass(slots=True, eq=False)
class Box:
    """A mapping or a list. `is_list` is None until a member or a bracket tells which."""

    is_list: bool | None = None
    items: list[Node | Gap] = field(default_factory=list)
    rank: int | None = None
    """The indentation of its members, where they start lines."""
    has_brackets: bool = False
    tail: str = ""
    """What follows its last member: blanks and comments."""
    last_comma: bool = False
    indent: int | None = None
    """The indentation of the line that opens it."""
    is_whole: bool = True

    @property
    def entries(self) -> list[Node]:
        return [item for item in self.items if isinstance(item, Node) and item.is_placed]


@dataclass
class Document:
    root: Box
    source: SourceText
    open: Callable[[Node], Box | None] = lambda entry: entry.box
    """The members of an entry, even of one that was read in one piece."""


def value_of(entry: Node) -> Any:
    if entry.box is None:
        return entry.value
    if entry.box.is_list:
        return [value_of(one) for one in entry.box.entries]
    return {one.key: value_of(one) for one in entry.box.entries}


def has_content(item: Node | Gap) -> bool:
    """A container that lost all its members is dropped, since an empty one would be an invented value."""
    if not isinstance(item, Node) or not item.is_placed:
        return False
    return item.box is None or item.box.is_whole or any(map(has_content, item.box.items))


def has_own_content(box: Box) -> bool:
    own = (entry for entry in box.entries if not entry.is_old)
    return any(has_own_content(one.box) if one.box and (one.box.items or not one.head) else True for one in own)


def render(box: Box, newline: str) -> str:
    return _bracketed(box, newline) if box.has_brackets else _lines(box, newline)


def _bracketed(box: Box, newline: str) -> str:
    members, comments = [], ""
    for item in box.items:
        if isinstance(item, Gap):
            comments = _after_comments(comments, item.lead, newline).rstrip()
        elif item.is_placed and (item.box is None or has_content(item)):
            body = item.body if item.box is None else render(item.box, newline)
            lead = _after_comments(comments, item.lead, newline) if comments else item.lead
            members.append(f"{lead}{item.head}{body}{item.trail}")
            comments = ""
    opener, closer = "[]" if box.is_list else "{}"
    comma = "," if box.last_comma and members else ""
    return f"{opener}{','.join(members)}{comma}{_after_comments(comments, box.tail, newline)}{closer}"


def _after_comments(comments: str, lead: str, newline: str) -> str:
    return comments + lead if not comments or lead.lstrip(" \t")[:1] in ("\r", "\n") else comments + newline + lead


def _lines(box: Box, newline: str) -> str:
    parts: list[str] = []
    for item in [*box.items, Gap(0, "", lead=box.tail)]:
        if isinstance(item, Gap):
            text = item.lead
        elif not has_content(item):
            comments = render(item.box, newline) if item.box and not item.box.has_brackets else ""
            text = item.lead + comments if item.is_placed else ""
        elif item.box is None:
            text = item.lead + item.head + item.body + item.trail
        else:
            text = item.lead + _under(item.head, item.box, newline) + item.trail
        if text:
            if parts and not parts[-1].endswith("\n") and item.at:
                parts.append(newline)
            parts.append(text)
    return "".join(parts)


def _under(head: str, box: Box, newline: str) -> str:
    inner = render(box, newline)
    if box.has_brackets or not head or not inner or head.endswith("\n"):
        return head + inner
    # A YAML item's first member shares the line of its dash.
    if inner.startswith(" " * len(head)) and inner.lstrip(" ")[:1] not in "#\r\n":
        return head + inner[len(head) :]
    return head.rstrip() + newline + inner


def child_path(path: str, key: Hashable, index: int) -> str:
    if key is None:
        return f"{path}[{index}]"
    name = ".".join(key.path) if isinstance(key, Section) else ".".join(key) if isinstance(key, tuple) else str(key)
    name = re.sub("[\ud800-\udfff]", "\ufffd", name if len(name) <= 120 else name[:120] + "...")
    return f"{path}.{name}" if path and name else path + name


def keys_in(entry: Node) -> Iterator[Hashable]:
    if entry.key is not None or entry.box is None:
        yield "list items" if entry.key is None else entry.key
    else:
        for item in entry.box.items:
            if isinstance(item, Node):
                yield from keys_in(item)
            else:
                yield from [item.key] * (item.key is not None)
                yield from item.swallowed.keys if item.swallowed else ()


def settle_repeats(box: Box, source: SourceText, read: Callable[[str], Any]) -> None:
    """A key repeated with an equal value is mended. With different values there are two readings, so both go."""

    def meaning(entry: Node) -> str:
        text = entry.head + (render(entry.box, "\n") if entry.box else entry.body)
        try:
            return repr(read(text))
        except ValueError:
            return text

    first: dict[Hashable, int] = {}
    for index, entry in enumerate(box.items):
        if not isinstance(entry, Node) or not entry.is_placed:
            continue
        if entry.box is not None and not entry.box.has_brackets:
            settle_repeats(entry.box, source, read)
        if entry.key in (None, "<<") or isinstance(entry.key, Section) or first.setdefault(entry.key, index) == index:
            continue
        earlier = box.items[first[entry.key]]
        box.items[index] = Node(None, entry.lead if entry.lead.strip() else "", box=Box(is_whole=False), at=entry.at)
        if isinstance(earlier, Node) and meaning(earlier) == meaning(entry):
            source.mend("removed a key repeated with an equal value", entry.at)
        elif isinstance(earlier, Node):
            why = f"repeated at line {source.line_of(entry.at)} with another value, and either may be meant"
            box.items[first[entry.key]] = Gap(earlier.at, why, entry.key, 0, earlier.lead, is_ambiguous=True)
            box.is_whole = False
            _doubt_after_blank(box, first[entry.key], index, entry)


def _doubt_after_blank(box: Box, first: int, second: int, repeat: Node) -> None:
    """A blank line between a key and its repeat may be all that is left of a header, which owned what follows."""
    if box.rank == 0:
        return
    between = enumerate([*box.items[first + 1 : second], repeat], first + 1)
    start = next((at for at, one in between if BLANK_LINE.search(one.lead)), len(box.items))
    for item in box.items[start:]:
        if isinstance(item, Node):
            item.is_placed = False
