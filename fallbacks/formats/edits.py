"""Where two versions of a large document differ, found at about the speed of comparing memory.

It needs no lines, since a program may write all on one. The edits are always right, but not always the fewest.
"""

from collections.abc import Callable
from typing import NamedTuple

# Records of one kind share long stretches, so only a long anchor is sure to be found in the right record.
_ANCHORS = (1024, 24)
_NEAR = 16
_BYTES_FOR_AN_EDIT = 512
_LONGEST_STRIDE = 2**18


class Edit(NamedTuple):
    """`old[start:end]` has become `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def edits_between(old: bytes, new: bytes) -> list[Edit]:
    """In order. All between them is equal."""
    edits, most = [Edit(0, len(old), 0, len(new))], 64 + len(new) // _BYTES_FOR_AN_EDIT
    for anchor in _ANCHORS:
        coarse, edits = edits, []
        for edit in coarse:
            edits += _narrowed(memoryview(old), new, edit, anchor, most - len(edits))
    return edits


def _narrowed(old: memoryview, new: bytes, within: Edit, anchor: int, most: int) -> list[Edit]:
    at, end, new_at, new_end = within
    edits: list[Edit] = []
    while True:
        same = _same_after(old, at, new, new_at, min(end - at, new_end - new_at))
        at, new_at = at + same, new_at + same
        if (at, new_at) == (end, new_end):
            return edits
        rest = Edit(at, end, new_at, new_end)
        to, new_to = _next_in_common(old, new, rest, anchor) if len(edits) < most else (end, new_end)
        same = _same_before(old, to, new, new_to, min(to - at, new_to - new_at))
        edits.append(Edit(at, to - same, new_at, new_to - same))
        at, new_at = to, new_to


def _next_in_common(old: memoryview, new: bytes, rest: Edit, anchor: int) -> tuple[int, int]:
    """It looks further at each try, so that the work is in proportion to the edit."""
    gap = 1
    while (at := rest.start + gap) + anchor <= rest.end:
        reach = min(rest.new_end, rest.new_start + 4 * gap + _NEAR * anchor)
        if (new_at := new.find(old[at : at + anchor], rest.new_start, reach)) >= 0:
            return at, new_at
        gap += gap // 2 + anchor // 3
    return rest.end, rest.new_end


def _same_after(old: memoryview, at: int, new: bytes, new_at: int, most: int) -> int:
    return _longest(lambda done, more: new.startswith(old[at + done : at + done + more], new_at + done), most)


def _same_before(old: memoryview, to: int, new: bytes, new_to: int, most: int) -> int:
    return _longest(lambda done, more: new.endswith(old[to - done - more : to - done], 0, new_to - done), most)


def _longest(is_same: Callable[[int, int], bool], most: int) -> int:
    """Strides grow until one fails, and then halve."""
    done, stride = 0, 16
    while done + stride <= most and is_same(done, stride):
        done, stride = done + stride, min(2 * stride, _LONGEST_STRIDE)
    while stride := stride // 2:
        if done + stride <= most and is_same(done, stride):
            done += stride
    return done
