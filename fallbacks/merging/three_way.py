"""Join two texts that grew from one, line by line, where that loses nothing of either."""

import difflib

_MOST_LINES_COMPARED = 2000
_Hunk = tuple[int, int, list[bytes]]


def merge_three_way(base: bytes, ours: bytes, theirs: bytes, *, is_log: bool = False) -> bytes | None:
    """None if both changed the same lines, or lines that touch. In a log, both may append."""
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if is_log and ours.startswith(base) and theirs.startswith(base) and ours.endswith(b"\n"):
        return ours + theirs[len(base) :] if base.endswith(b"\n") or not base else None
    lines = base.splitlines(keepends=True)
    sides = [_hunks(lines, side.splitlines(keepends=True)) for side in (ours, theirs)]
    merged: list[bytes] = []
    done = -1
    for start, end, new in sorted([*sides[0], *(edit for edit in sides[1] if edit not in sides[0])]):
        if start <= done:
            return None
        merged += [*lines[max(done, 0) : start], *new]
        done = end
    return b"".join([*merged, *lines[max(done, 0) :]])


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [(0, len(old), new)]
    codes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[first:last]) for tag, start, end, first, last in codes if tag != "equal"]
