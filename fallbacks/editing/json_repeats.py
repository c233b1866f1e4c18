"""Keys that valid JSON, JSONC or JSON5 has twice in one object. Readers take the last, which hides the others."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fallbacks.editing.json_text import SYNTAX
from fallbacks.editing.paths import EditError, Keys
from fallbacks.formats import Format, ParseError, parse, validate
from fallbacks.formats.readers import without_comments
from fallbacks.text import newline_of
from fallbacks.values import canonical

# JSON has no comments, so people write them as members, and repeat the key.
_COMMENT_KEY = re.compile(r"(?://|#|/\*).*|[_$@]*comments?_*|_*", re.IGNORECASE | re.DOTALL)
# Two command lines joined would be a third that nobody wrote, and a token must not reach another server.
_COMMAND_LINE = ("command", "args")
_IDENTITY = (*_COMMAND_LINE, "url", "httpUrl")
_LONGEST_NAME = 160
_LINE_BREAK = re.compile(r"(?:\r\n|\r|\n)[ \t]*\Z")


class Repeat(NamedTuple):
    keys: Keys
    first: int
    """The line of the key that is hidden."""
    last: int
    """The line of the key that hides it."""

    @property
    def name(self) -> str:
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys).removeprefix(".")
        return "".join(letter if letter.isprintable() else "\ufffd" for letter in name[:_LONGEST_NAME])

    @property
    def place(self) -> str:
        return f"on line {self.last}" if self.first == self.last else f"on lines {self.first} and {self.last}"


class Joined(NamedTuple):
    data: bytes
    repeats: list[Repeat]
    conflicts: list[Repeat]
    """Where two values could not be joined. The later one stays, since it is the one in use."""


def find_repeats(data: bytes, format: Format) -> list[Repeat]:
    """Those that hide something, in the order of the text. Raises ParseError if `data` is invalid."""
    return _Joiner(data, format).repeats if _may_repeat(data, format) else []


def join_repeats(data: bytes, format: Format) -> Joined:
    """Join each key that hides something with its twin, at the place of the first. All comments stay.

    Objects get the members of both, and lists the items of both. Raises ParseError if `data` is invalid.
    """
    joiner = _Joiner(data, format)
    joined = joiner.text().encode()
    with contextlib.suppress(ParseError):
        if canonical(parse(joined, format)) == canonical(joiner.root.value()):
            return Joined(joined, joiner.repeats, joiner.conflicts)
    raise EditError("joining the keys would change other values too")


def _may_repeat(data: bytes, format: Format) -> bool:
    """This rules out most files at the speed of the parser."""

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise ValueError

    with contextlib.suppress(ValueError, RecursionError):
        text = data.decode()
        json.loads(without_comments(text) if format is Format.JSONC else text, object_pairs_hook=refuse_repeats)
        return False
    return True


@dataclass(slots=True)
class _JsonValue:
    text: str
    """A scalar, or an opening bracket."""
    members: "list[_JsonMember]" = field(default_factory=list)
    tail: str = ""
    last_comma: bool = False
    # What a join has found out, so that a key which comes many times costs no more for each.
    line_break: str | None = None
    items: set[str] | None = None
    identity: dict[str, Any] | None = None

    def value(self) -> Any:
        if self.text == "{":
            return {member.key: member.node.value() for member in self.members}
        if self.text == "[":
            return [member.node.value() for member in self.members]
        try:
            return json.loads(self.text)
        except ValueError:
            return parse(self.text.encode(), Format.JSON5)


@dataclass(slots=True)
class _JsonMember:
    """Its text is `lead`, `name`, `colon`, `node`, `gap`, any comma, and `remark`: the comments that end its line."""

    line: int
    lead: str
    node: _JsonValue
    key: str = ""
    name: str = ""
    colon: str = ""
    gap: str = ""
    remark: str = ""


def _read(text: str) -> tuple[str, _JsonValue, str]:
    """The value of a valid document, with the blanks and comments on each side."""
    top = _JsonValue("[")
    stack, end, line, after_colon = [top], 0, 1, False
    for token in SYNTAX.tokens(text, 0):
        line += text.count("\n", end, token.end())
        mark, space, end = token[0], text[end : token.start()], token.end()
        parent = stack[-1]
        last = parent.members[-1] if parent.members else None
        if last and mark == ",":
            last.gap, parent.last_comma = space, True
            continue
        if last and mark == ":":
            last.name, last.colon, after_colon = last.node.text, space + mark, True
            last.key = str(SYNTAX.read_key(last.name)[0])
            continue
        if last and not after_colon:
            last.remark = _remark(space)
            space = space[len(last.remark) :]
        if mark in ("]", "}"):
            stack.pop().tail = space
            continue
        node = _JsonValue(mark)
        if last and after_colon:
            last.node, last.colon, after_colon = node, last.colon + space, False
        else:
            parent.members.append(_JsonMember(line, space, node))
            parent.last_comma = False
        if mark in ("[", "{"):
            stack.append(node)
    return top.members[0].lead, top.members[0].node, text[end:]


def _remark(space: str) -> str:
    end = 0
    for comment in SYNTAX.token.finditer(space):
        if space[end : comment.start()].strip(" \t"):
            break
        end = comment.end()
    return space[:end] if space[end:].strip(" \t") else ""


def _comments(*spaces: str) -> list[str]:
    return [token[0] for space in spaces for token in SYNTAX.token.finditer(space) if token["comment"]]


def _comments_in(node: _JsonValue) -> Iterator[str]:
    for member in node.members:
        yield from _comments(member.lead, member.colon)
        yield from _comments_in(member.node)
        yield from _comments(member.gap, member.remark)
    yield from _comments(node.tail)


def _covers(later: Any, earlier: Any, key: object) -> bool:
    """Whether `later` says all that `earlier` does."""
    if isinstance(later, dict) and isinstance(earlier, dict):
        return all(name in later and _covers(later[name], value, name) for name, value in earlier.items())
    if isinstance(later, list) and isinstance(earlier, list) and key not in _COMMAND_LINE:
        return set(map(canonical, earlier)) <= set(map(canonical, later))
    return canonical(later) == canonical(earlier)


def _are_joinable(first: _JsonValue, later: _JsonValue, key: str) -> bool:
    if first.text != later.text or first.text not in ("[", "{"):
        return False
    if first.text == "[":
        return key not in _COMMAND_LINE
    ours, theirs = _identity(first), _identity(later)
    return not ours or not theirs or _covers(ours, theirs, key) or _covers(theirs, ours, key)


def _identity(node: _JsonValue) -> dict[str, Any]:
    if node.identity is None:
        members = (one for one in node.members if one.key in _IDENTITY and one.node.text != "{")
        node.identity = {one.key: one.node.value() for one in members}
    return node.identity


def _break_before(node: _JsonValue) -> str:
    """What starts a line for a member, if they have lines of their own."""
    if node.line_break is None:
        breaks = (_LINE_BREAK.search(one.lead) for one in reversed(node.members))
        node.line_break = next((found[0] for found in breaks if found), "")
    return node.line_break


class _Joiner:
    def __init__(self, data: bytes, format: Format) -> None:
        validate(data, format)
        text = data.decode()
        self._newline = newline_of(text)
        self._space = " " if ": " in text else ""
        self._before, self.root, self._after = _read(text)
        self.repeats: list[Repeat] = []
        self.conflicts: list[Repeat] = []
        self._settle(self.root, ())
        self.repeats.sort(key=lambda one: one.last)

    def text(self) -> str:
        return self._before + self._render(self.root) + self._after

    def _settle(self, node: _JsonValue, keys: Keys) -> None:
        for index, member in enumerate(node.members):
            if member.node.members:
                self._settle(member.node, (*keys, member.key if node.text == "{" else index))
        if node.text != "{":
            return
        hiding = []
        for *earlier, last in _twins(node):
            value = last.node.value()
            if hidden := next((one for one in earlier if not _covers(value, one.node.value(), last.key)), None):
                self.repeats.append(Repeat((*keys, last.key), hidden.line, last.line))
                hiding.append([*earlier, last])
        self._join(node, hiding, keys)

    def _join(self, parent: _JsonValue, groups: list[list[_JsonMember]], keys: Keys) -> None:
        for first, *others in groups:
            path = (*keys, first.key)
            for later in others:
                comments = _comments(later.lead, later.colon, later.gap)
                if _are_joinable(first.node, later.node, first.key):
                    self._extend(first.node, later.node, comments)
                else:
                    if not _covers(later.node.value(), first.node.value(), first.key):
                        self.conflicts.append(Repeat(path, first.line, later.line))
                    first.lead = self._lead(first.lead, [*_comments_in(first.node), *comments])
                    first.node, first.line = later.node, later.line
                if first.remark:
                    first.lead = self._lead(first.lead, _comments(later.remark))
                first.remark = first.remark or later.remark
            if first.node.text == "{":
                self._join(first.node, _twins(first.node), path)
        gone = {id(later) for _, *others in groups for later in others}
        parent.members = [member for member in parent.members if id(member) not in gone]

    def _extend(self, first: _JsonValue, later: _JsonValue, comments: list[str]) -> None:
        start = _break_before(first)
        comments = [*_comments(first.tail), *comments]
        tail = first.tail[len(first.tail.rstrip()) :]
        if not start and (start := _break_before(later)):
            first.line_break, tail = start, later.tail[len(later.tail.rstrip()) :]
            for member in first.members:
                member.lead = self._lead(start, _comments(member.lead))
        if first.text == "{":
            first.identity = _identity(first) | _identity(later)
        elif first.items is None:
            first.items = set(map(canonical, first.value()))
        for member in later.members:
            if first.items and canonical(member.node.value()) in first.items:
                comments += _comments_in(_JsonValue("[", [member]))
                continue
            if comments or not _LINE_BREAK.search(member.lead) or _remark(member.lead):
                member.lead = self._lead(start or self._space * bool(first.members), comments + _comments(member.lead))
            first.members.append(member)
            comments = []
        if first.items is not None:
            first.items.update(map(canonical, later.value()))
        first.tail = self._then(self._lead(start or " ", comments + _comments(later.tail)).rstrip(), tail)

    def _lead(self, lead: str, comments: list[str]) -> str:
        """`lead`, then the comments, each on a line of its own if `lead` starts one."""
        start = found[0] if (found := _LINE_BREAK.search(lead)) else ""
        return lead + "".join(one + (start or (self._newline if one.startswith("//") else " ")) for one in comments)

    def _then(self, space: str, following: str) -> str:
        """Nothing may be pulled up into a comment that runs to the end of its line."""
        last = _comments(space)[-1] if "//" in space else ""
        is_open = last.startswith("//") and space.endswith(last) and not following.startswith(("\r", "\n"))
        return space + self._newline * is_open + following

    def _render(self, node: _JsonValue) -> str:
        if node.text not in ("[", "{"):
            return node.text
        parts, remark = [node.text], ""
        for count, one in enumerate(node.members, 1):
            comma = "," if count < len(node.members) or node.last_comma else ""
            parts += (self._then(remark, one.lead), one.name, one.colon, self._render(one.node), one.gap, comma)
            remark = one.remark
        return "".join([*parts, self._then(remark, node.tail), "]" if node.text == "[" else "}"])


def _twins(node: _JsonValue) -> list[list[_JsonMember]]:
    by_key: dict[str, list[_JsonMember]] = {}
    for member in node.members:
        by_key.setdefault(member.key, []).append(member)
    return [twins for key, twins in by_key.items() if len(twins) > 1 and not _are_comments(key, twins)]


def _are_comments(key: str, twins: list[_JsonMember]) -> bool:
    return bool(_COMMENT_KEY.fullmatch(key)) and all(one.node.text != "{" for one in twins)
