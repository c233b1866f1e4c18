"""A unified diff whose cost grows with the texts, never with their product."""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3
# The most pairs of lines that are compared exactly. It takes a bit for each.
_MOST_PAIRS = 25_000_000
Lines = Sequence[str]


class Gap(NamedTuple):
    """The lines that went, and those that came in their place."""

    old: range
    new: range


def lines_in(text: str) -> list[str]:
    """With their ends. Only LF ends a line."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def gaps(old: Lines, new: Lines) -> list[Gap]:
    whole = _trimmed(old, new, Gap(range(len(old)), range(len(new))))
    parts = [whole] if _pairs(whole) <= _MOST_PAIRS else _between_anchors(old, new, whole)
    return [gap for part in parts for gap in _exact(old, new, _trimmed(old, new, part))]


def unified(old: Lines, new: Lines, shown: tuple[Lines, Lines] | None = None) -> str:
    """The hunks, without the header. `shown` has what to print for each line, if not the line itself."""
    hunks: list[list[Gap]] = []
    for gap in gaps(old, new):
        if hunks and gap.old.start - hunks[-1][-1].old.stop <= 2 * _CONTEXT:
            hunks[-1].append(gap)
        else:
            hunks.append([gap])
    lines = (line for hunk in hunks for line in _hunk(hunk, *(shown or (old, new))))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _hunk(hunk: list[Gap], old: Lines, new: Lines) -> Iterator[str]:
    first, last = hunk[0], hunk[-1]
    above, below = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)
    was = _place(first.old.start - above, last.old.stop + below)
    yield f"@@ -{was} +{_place(first.new.start - above, last.new.stop + below)} @@\n"
    done = first.old.start - above
    for gap in hunk:
        yield from (f" {line}" for line in old[done : gap.old.start])
        yield from (f"-{old[index]}" for index in gap.old)
        yield from (f"+{new[index]}" for index in gap.new)
        done = gap.old.stop
    yield from (f" {line}" for line in old[done : done + below])


def _place(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _pairs(gap: Gap) -> int:
    return len(gap.old) * len(gap.new)


def _trimmed(old: Lines, new: Lines, gap: Gap) -> Gap:
    most, head, tail = min(len(gap.old), len(gap.new)), 0, 0
    while head < most and old[gap.old[head]] == new[gap.new[head]]:
        head += 1
    while head + tail < most and old[gap.old[-1 - tail]] == new[gap.new[-1 - tail]]:
        tail += 1
    return Gap(*(range(side.start + head, side.stop - tail) for side in gap))


def _exact(old: Lines, new: Lines, gap: Gap) -> Iterator[Gap]:
    """A part that is too large to compare is shown as replaced whole, which is true, if not the shortest."""
    if not 1 < _pairs(gap) <= _MOST_PAIRS:
        if gap.old or gap.new:
            yield gap
        return
    from rapidfuzz.distance import Indel

    numbers: dict[str, int] = {}
    one = [numbers.setdefault(old[index], len(numbers)) for index in gap.old]
    other = [numbers.setdefault(new[index], len(numbers)) for index in gap.new]
    done = 0, 0
    # The last block is empty, and lies at the ends.
    for block in Indel.editops(one, other).as_matching_blocks():
        if (block.a, block.b) != done:
            yield Gap(gap.old[done[0] : block.a], gap.new[done[1] : block.b])
        done = block.a + block.size, block.b + block.size


def _between_anchors(old: Lines, new: Lines, gap: Gap) -> Iterator[Gap]:
    """Split at the longest run of lines that each side has once, and in the same order."""
    in_old, in_new = Counter(old[index] for index in gap.old), Counter(new[index] for index in gap.new)
    places = {old[index]: index for index in gap.old if in_old[old[index]] == in_new[old[index]] == 1}
    pairs = [(places[new[index]], index) for index in gap.new if new[index] in places]
    ends: list[int] = []
    lengths = []
    for place, _ in pairs:
        lengths.append(length := bisect.bisect(ends, place))
        ends[length : length + 1] = [place]
    anchors: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(anchors):
            anchors.append(pair)
    start = gap.old.start, gap.new.start
    for stop in [*reversed(anchors), (gap.old.stop, gap.new.stop)]:
        yield Gap(range(start[0], stop[0]), range(start[1], stop[1]))
        start = stop[0] + 1, stop[1] + 1
