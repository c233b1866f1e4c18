"""Say as much as fits one screen. What matters most comes first, and is given room first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from healthd.cli.common import say
from healthd.redact import printable

COLUMNS = 80
ROWS = 23
"""The smallest usual terminal has 24, and the prompt takes one."""


class Line(NamedTuple):
    text: str = ""
    colour: str | None = None
    bold: bool = False


Block = Sequence[Sequence[Line]]
"""Ways to tell one thing, from the shortest to the fullest."""


class Fitted(NamedTuple):
    lines: list[Line]
    is_whole: bool
    """Each block is told at its fullest."""
    left_out: int = 0
    """The last blocks, which had no room at all."""


def rows_of(lines: Iterable[Line]) -> int:
    return sum(max(1, -(-len(printable(line.text)) // COLUMNS)) for line in lines)


def fit(blocks: Sequence[Block], rows: int, *, urgent: int | None = None, first_from: int = 0, kept: int = 1) -> Fitted:
    """The blocks after the `urgent` ones grow only once those have.

    The first is never shorter than `first_from`, and the first `kept` are never left out.
    """
    heights = [[rows_of(way) for way in block] for block in blocks]
    levels = [min(first_from, len(block) - 1) if index == 0 else 0 for index, block in enumerate(blocks)]
    used = sum(height[level] for height, level in zip(heights, levels, strict=True))
    if used > rows and levels[kept:]:
        # The caller says how many were left out.
        used += 1
        while used > rows and levels[kept:]:
            used -= heights[len(levels) - 1][levels.pop()]
    urgent = len(levels) if urgent is None else min(urgent, len(levels))
    for some in (range(urgent), range(urgent, len(levels))):
        for level in range(1, max(map(len, blocks), default=0)):
            for index in some:
                if levels[index] == level - 1 and level < len(heights[index]):
                    more = heights[index][level] - heights[index][level - 1]
                    if more <= 0 or used + more <= rows:
                        levels[index], used = level, used + more
    chosen = [block[level] for block, level in zip(blocks, levels, strict=False)]
    is_whole = len(chosen) == len(blocks) and all(way == block[-1] for way, block in zip(chosen, blocks, strict=True))
    return Fitted([line for way in chosen for line in way], is_whole, len(blocks) - len(chosen))


def cut(text: str, columns: int = COLUMNS) -> str:
    """At the end of a clause or a word, if there is one near."""
    text = printable(text)
    if len(text) <= columns:
        return text
    start = text[: columns - 3]
    if (end := max(start.rfind(": "), start.rfind(". "))) > columns // 2:
        return f"{start[:end]}."
    return f"{start.rpartition(' ')[0] if ' ' in start[columns // 2 :] else start}..."


def show_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        say(printable(line.text, keep="\t"), line.colour, bold=line.bold)
