"""The part of two long texts in which they differ, so that a check costs what the damage does and not what they do."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

_LONG = 2**14
_CONTEXT = 2**10
_LONG_JSON = 2**16
_JSON_CONTEXT = 2**11
_SMALLEST_ENTERED = 2**11
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)
_BEFORE_A_MEMBER = re.compile(r'\s*+,?\s*+(?:("(?>(?:[^"\\]++|\\.)*)")\s*+:\s*+)?')
_SPREAD = r"(?:[\[{,:][ \t]*+\r?\n\s*+|\n\s*?(?=[ \t\]}\"])|[^\n])"
RECORD = re.compile(rf"(?m)^(?:(?:\[(?=.*[\[{{,][ \t]*+\r?$|\r?$)|\{{(?=[ \t]*+\r?$))(?>{_SPREAD}*)|.+)")
"""Of JSON Lines."""

Span = tuple[int, int]
IsShared = Callable[[str | None, int, int], bool]


class Excerpts(NamedTuple):
    damaged: str
    result: str
    skipped: int = 0
    """How many lines before the differences are left out."""


def excerpts(damaged: str, result: str, *, is_toml: bool) -> Excerpts:
    """For YAML or TOML, where the same lines under the same parents say the same."""
    if len(damaged) < _LONG:
        return Excerpts(damaged, result)
    head = _in_common(damaged, result)
    tail = _in_common(damaged[head:][::-1], result[head:][::-1])
    end = damaged.find("\n", len(damaged) - tail + _CONTEXT)
    dropped = 0 if end < 0 else len(damaged) - end
    start = damaged.rfind("\n[" if is_toml else "\n", 0, max(0, head - _CONTEXT)) + 1
    parents = "" if is_toml else _parents(damaged, start)
    ours, theirs = (parents + text[start : len(text) - dropped] for text in (damaged, result))
    return Excerpts(ours, theirs, damaged.count("\n", 0, start) - parents.count("\n"))


def _in_common(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _parents(text: str, start: int) -> str:
    """The lines that hold the one at `start`, outermost first."""
    lines: list[str] = []
    member = re.compile(r"(?m)^( *+)(?=[^\s#])(- )?").search(text, start)
    while member and (member[1] or member[2]):
        depth = len(member[1])
        shallower = f" {{0,{depth - 1}}}+" if depth else "(?!)"
        beside = f"| {{{depth}}}(?!- )" if member[2] else ""
        member = re.compile(rf"(?s:.*)(?m:^)({shallower}{beside})(?=[^\s#])(- )?.*\n").match(text, 0, start)
        if member:
            start = member.start(1)
            lines.append(text[start : member.end()])
    return "".join(reversed(lines))


def json_excerpts(damaged: str, result: str, old: str) -> tuple[Excerpts, str]:
    """Each value that they share far from the damage is left as a 0, under its key.

    With the last good copy, likewise shortened. Texts with comments, or of JSON5, stay whole.
    """
    if len(damaged) < _LONG_JSON:
        return Excerpts(damaged, result), old
    head = _in_common(damaged, result)
    tail = len(result) - _in_common(damaged[head:][::-1], result[head:][::-1])
    shared: set[tuple[str | None, str]] = set()

    def is_far(key: str | None, start: int, end: int) -> bool:
        if far := end < head - _JSON_CONTEXT or start > tail + _JSON_CONTEXT:
            shared.add((key, result[start:end]))
        return far

    try:
        spans = list(_spans(result, is_far))
        of_old = list(_spans(old, lambda key, start, end: (key, old[start:end]) in shared))
    except ValueError:
        return Excerpts(damaged, result), old
    shift = len(damaged) - len(result)
    of_damaged = [(start, end) if end < head else (start + shift, end + shift) for start, end in spans]
    skipped = sum(result.count("\n", start, end) for start, end in spans if end < head)
    return Excerpts(_without(damaged, of_damaged), _without(result, spans), skipped), _without(old, of_old)


def _spans(text: str, is_shared: IsShared, at: int | None = None) -> Iterator[Span]:
    """In the container that opens at `at`. Neighbours in a list make one span."""
    at = len(text) - len(text.lstrip()) if at is None else at
    if not text.startswith(("[", "{"), at):
        return
    run: Span | None = None
    end = at + 1
    while (before := _BEFORE_A_MEMBER.match(text, end)) and not text.startswith(("]", "}"), before.end()):
        key, start = before[1], before.end()
        end = _DECODER.raw_decode(text, start)[1]
        is_left_out = is_shared(key, start, end)
        if run and not (is_left_out and key is None):
            yield run
            run = None
        if is_left_out:
            run = (run[0] if run else start, end)
        elif end - start > _SMALLEST_ENTERED:
            yield from _spans(text, is_shared, start)
    if run:
        yield run


def _without(text: str, spans: list[Span]) -> str:
    ends = [0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(text)]
    return "0".join(text[end:start] for end, start in zip(ends, starts, strict=True))


def json_lines_excerpts(damaged: str, result: str) -> Excerpts:
    """Each with blank lines in the place of the records that both have."""
    shared = Counter(map(str.strip, RECORD.findall(damaged))) & Counter(map(str.strip, RECORD.findall(result)))

    def without(text: str, left: Counter[str]) -> str:
        def unless_shared(found: re.Match[str]) -> str:
            left[record := found[0].strip()] -= 1
            return found[0] if left[record] < 0 else ""

        return RECORD.sub(unless_shared, text)

    return Excerpts(without(damaged, shared.copy()), without(result, shared))
