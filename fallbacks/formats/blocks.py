"""Where a Markdown file keeps its YAML, and what a heading is."""

import re
from typing import NamedTuple

from fallbacks.formats.kinds import Format

HEADING = re.compile(r"#{1,6}(?:\s+|$)")
_LINE_END = r"[ \t]*(?:\r\n|\n|\r|\Z)"
_LINE_START = r"(?<![^\r\n])"
_OPENING_RULE = re.compile(rf"---{_LINE_END}")
_OPENING_FENCE = re.compile(rf"{_LINE_START}(`{{3,}}+|~{{3,}}+)[ \t]*ya?ml{_LINE_END}", re.IGNORECASE)


class Block(NamedTuple):
    start: int
    end: int | None
    """None if it is never closed."""
    closer: str


def find_block(text: str, format: Format) -> Block | None:
    opening = _OPENING_RULE.match(text) if format is Format.FRONT_MATTER else _OPENING_FENCE.search(text)
    if opening is None:
        return None
    closer = "---" if format is Format.FRONT_MATTER else opening[1]
    closing = find_closer(text, closer, opening.end())
    return Block(opening.end(), closing and closing.start(), closer)


def find_closer(text: str, closer: str, start: int) -> re.Match[str] | None:
    line = closer if closer == "---" else f"{closer[0]}{{{len(closer)},}}+"
    return re.compile(_LINE_START + line + _LINE_END).search(text, start)
