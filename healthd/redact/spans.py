"""The stretches of a text that are secret, and the text without them."""

import functools
import re
from collections.abc import Iterable, Iterator

MASK = "[masked]"
Span = tuple[int, int]
VARIABLE = r"\$\{?[\w:]+\}?"
_NO_SECRET = rf"(?i)\$?|{VARIABLE}|\{{env:\w+\}}|true|false|null|none|undefined|\d{{1,3}}|(?:\[masked\]?[ \t]*+)++"
_LINE = r"[^\s\0][^\r\n\0]*+"


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Only the first text that needs a pattern pays for compiling it."""
    return re.compile(pattern)


def value(text: str, start: int, end: int) -> Iterator[Span]:
    """A value that goes whole. The name of a variable stays, since it says where the secret is but not what."""
    if not compiled(_NO_SECRET).fullmatch(text, start, end):
        yield start, end


def unquoted(text: str, start: int, end: int) -> Span:
    for quote in ('"""', "'''", '\\"', "''", '"', "'"):
        if text.startswith(quote, start, end):
            start += len(quote)
            return start, end - len(quote) * text.endswith(quote, start, end)
    return start, end


def joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """In order and apart. None holds a line end or a NUL, so that lines and damage stay where they are."""
    runs: list[Span] = []
    for start, end in sorted(spans):
        if runs and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1])
        else:
            runs.append((start, end))
    return [line.span() for run in runs for line in compiled(_LINE).finditer(text, *run)]


def hidden(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in joined(text, spans):
        pieces += [text[done:start], MASK]
        done = end
    return "".join(pieces) + text[done:]
