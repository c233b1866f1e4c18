"""The part of two long texts in which they differ, so that a check costs what the damage does and not what they do."""

import re
from typing import NamedTuple

_LONG = 2**14
_CONTEXT = 2**10


class Excerpts(NamedTuple):
    damaged: str
    result: str
    skipped: int = 0
    """How many lines before the differences are left out."""


def excerpts(damaged: str, result: str, *, is_toml: bool) -> Excerpts:
    """For YAML or TOML, where the same lines under the same parents say the same."""
    if len(damaged) < _LONG:
        return Excerpts(damaged, result)
    head = in_common(damaged, result)
    tail = in_common(damaged[head:][::-1], result[head:][::-1])
    end = damaged.find("\n", len(damaged) - tail + _CONTEXT)
    dropped = 0 if end < 0 else len(damaged) - end
    start = damaged.rfind("\n[" if is_toml else "\n", 0, max(0, head - _CONTEXT)) + 1
    parents = "" if is_toml else _parents(damaged, start)
    ours, theirs = (parents + text[start : len(text) - dropped] for text in (damaged, result))
    return Excerpts(ours, theirs, damaged.count("\n", 0, start) - parents.count("\n"))


def in_common(one: str, other: str) -> int:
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
