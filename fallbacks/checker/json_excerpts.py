"""Long JSON texts without the values that they share far from the damage. Each is left as a 0, under its key."""

import json
import re
from collections.abc import Callable, Iterator

from fallbacks.checker.excerpts import Excerpts, in_common

_LONG = 2**16
_CONTEXT = 2**11
_SMALLEST_ENTERED = 2**11
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)
_BEFORE_A_MEMBER = re.compile(r'\s*+,?\s*+(?:("(?>(?:[^"\\]++|\\.)*)")\s*+:\s*+)?')

Span = tuple[int, int]
IsShared = Callable[[str | None, int, int], bool]


def json_excerpts(damaged: str, result: str, old: str) -> tuple[Excerpts, str]:
    """With the last good copy, likewise shortened. Texts with comments, or of JSON5, stay whole."""
    if len(damaged) < _LONG:
        return Excerpts(damaged, result), old
    head = in_common(damaged, result)
    tail = len(result) - in_common(damaged[head:][::-1], result[head:][::-1])
    shared: set[tuple[str | None, str]] = set()

    def is_far(key: str | None, start: int, end: int) -> bool:
        if far := end < head - _CONTEXT or start > tail + _CONTEXT:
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
