"""Lay the last good copy over the damage, byte for byte.

Where the text on both sides of a gap is as it was, and as far apart, the old bytes between them fit exactly. That
also settles what the tree cannot: the parent of all that follows.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from fallbacks.formats import Format, LimitError, ParseError, parse
from fallbacks.salvaging.history import is_token
from fallbacks.salvaging.source import SourceText
from fallbacks.values import strings_in

_CONTEXT = 24
_LONGEST_EDGE = 16
_MOST_TRIED = 32
_MEMBER = re.compile(rb"""[ \t]*+(?:- )?["']?[\w$./@ -]++["']?[ \t]*+[:=]|[ \t]*+["'\[{-]""")


class _Patch(NamedTuple):
    start: int
    end: int
    old: bytes


def overlay(
    data: bytes, format: Format, old: bytes, merged: bytes, never: Collection[str]
) -> tuple[bytes, list[str]] | None:
    """The document with its gaps filled, and the lines that they were on. None unless it is better than `merged`."""
    source = SourceText(data.decode("utf-8", "surrogateescape"))
    if old.startswith(data):
        options = [[_Patch(len(data), len(data), old[len(data) :])]]
    else:
        options = [_over_holes(data, source, old)] if source.holes else [[one] for one in _over_lines(data, old)]
    if len(options) == 1 and _patched(data, options[0]) == merged:
        return None
    valid = [(patches, *filled) for patches in options if patches and (filled := _filled(data, patches, format))]
    if len(valid) != 1:
        return None
    patches, text, value = valid[0]
    known = parse(merged, format)
    if repr(value) == repr(known) or [*_guarded(value, never)] != [*_guarded(known, never)]:
        return None
    # A string that is part old and part new was never written by anyone.
    own = " ".join(source.text.split())
    for string in {*strings_in(value)} - {*strings_in(known), *strings_in(parse(old, format))}:
        if " ".join(string.split()) not in own and json.dumps(string, ensure_ascii=False) not in source.text:
            return None
    return text, [_lines(data, one) for one in patches]


def _patched(data: bytes, patches: list[_Patch]) -> bytes:
    for start, end, old in reversed(patches):
        data = data[:start] + old + data[end:]
    return data


def _filled(data: bytes, patches: list[_Patch], format: Format) -> tuple[bytes, Any] | None:
    data = _patched(data, patches)
    try:
        return data, parse(data, format)
    except (ParseError, LimitError):
        return None


def _lines(data: bytes, patch: _Patch) -> str:
    first, more = data.count(b"\n", 0, patch.start) + 1, patch.old.count(b"\n", 0, -1)
    return f"lines {first} to {first + more}" if more else f"line {first}"


def _over_holes(data: bytes, source: SourceText, old: bytes) -> list[_Patch]:
    if len(source.holes) > _MOST_TRIED:
        return []
    spans: list[tuple[int, int, int]] = []
    for hole in source.holes:
        start, end = (len(source.text[:at].encode("utf-8", "surrogateescape")) for at in (hole.start, hole.end))
        edge = 0 if hole.why == "NUL bytes" else _LONGEST_EDGE
        if spans and start - spans[-1][1] < _CONTEXT + 2 * edge:
            start = spans.pop()[0]
        spans.append((start, end, edge))
    patches = [_over_hole(data, old, *span) for span in spans]
    return [one for one in patches if one] if all(patches) else []


def _over_hole(data: bytes, old: bytes, start: int, end: int, edge: int) -> _Patch | None:
    """`edge` is how far the damage may reach past the hole in bytes that look like text."""
    at = max(0, start - edge - _CONTEXT)
    anchor = data[at : max(0, start - edge)]
    found = set()
    for place in _places(old, anchor) if at else [0]:
        shift, first, last = place - at, start, end
        while first > max(0, start - edge) and data[first - 1 : first] != old[first + shift - 1 : first + shift]:
            first -= 1
        while last < min(len(data), end + edge) and data[last : last + 1] != old[last + shift : last + shift + 1]:
            last += 1
        is_same = old.startswith(data[at:first], place) and old.startswith(data[last : last + _CONTEXT], last + shift)
        if is_same and (last + _CONTEXT <= len(data) or len(data) + shift == len(old)):
            found.add(_Patch(first, last, old[first + shift : last + shift]))
    return found.pop() if len(found) == 1 else None


def _places(old: bytes, anchor: bytes) -> list[int]:
    """Empty where there are too many to try them all."""
    places: list[int] = []
    at = old.find(anchor)
    while at >= 0 and len(places) <= _MOST_TRIED**2:
        places.append(at)
        at = old.find(anchor, at + 1)
    return places if at < 0 else []


def _over_lines(data: bytes, old: bytes) -> Iterator[_Patch]:
    """Each line that stands in the place of an old one, and is a stub of it or junk."""
    ours, theirs = ([b"", b"", *text.splitlines(keepends=True), b"", b""] for text in (data, old))
    between: dict[tuple[bytes, ...], set[bytes]] = {}
    for at in range(2, len(theirs) - 2):
        between.setdefault((*theirs[at - 2 : at], *theirs[at + 1 : at + 3]), set()).add(theirs[at])
    start, tried = 0, 0
    for at in range(2, len(ours) - 2):
        line, olds = ours[at], between.get((*ours[at - 2 : at], *ours[at + 1 : at + 3]), set())
        if len(olds) == 1 and line not in olds and _is_remnant(line, *olds):
            if (tried := tried + 1) > _MOST_TRIED:
                return
            yield _Patch(start, start + len(line), *olds)
        start += len(line)


def _is_remnant(line: bytes, old: bytes) -> bool:
    """A line that looks like a member, in the old one's column, is an edit with a slip in it."""
    is_in_column = len(line) - len(line.lstrip()) == len(old) - len(old.lstrip())
    is_reindented = line.split() == old.split()
    is_moved_member = not is_in_column and line[:1].isspace()
    is_edit = is_reindented or ((is_in_column or is_moved_member) and bool(_MEMBER.match(line)))
    return old.startswith(line.rstrip(b"\r\n")) or not is_edit


def _guarded(value: Any, never: Collection[str]) -> Iterator[str]:
    """What must not come from history."""
    if isinstance(value, dict):
        for key, one in value.items():
            yield from [repr((key, one))] if key in never or is_token(key) else _guarded(one, ())
    elif isinstance(value, list):
        for one in value:
            yield from _guarded(one, never)
