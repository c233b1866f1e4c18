"""What the rest of a document says about the inside of a gap."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterator
from typing import Any

from fallbacks.salvaging.tree import Box, Gap, Node, Section, value_of

_NEAR = 12
_LARGEST_RECORD = 20_000
_SHORTEST_SERIES = 6
_NUMBERED = re.compile(r"(\D{0,60})(\d{1,15})")


def _whole(items: list[Any]) -> list[Node]:
    return [one for one in items if isinstance(one, Node) and one.end and (one.box is None or one.box.is_whole)]


class PeerRecords:
    """Mappings that repeat the same keys. To hide the end of one and the start of the next, a gap must hold the keys
    that the first still lacks, and those that the second starts with."""

    def __init__(self, left: list[Box], right: list[Box], touched: Hashable) -> None:
        """`touched` is the key, in the innermost container on the left, whose value is in the gap."""
        dropped = (one.key for one in left[-1].items[-_NEAR:] if isinstance(one, Gap))
        self._touched = {touched, *dropped} - {None}
        self._left = left
        self._right = right
        self._peers = functools.cache(self._find_peers)
        self._lacks = functools.cache(self._find_lacks)

    def missing(self, depth: int) -> list[float]:
        """The least size of each member that a boundary at `depth` would put in the gap."""
        first = depth if self._could_be_one(depth) else depth + 1
        left = [size for at in range(first, len(self._left)) for size in self._lacks(True, at)]
        return left + [size for at in range(first, len(self._right)) for size in self._lacks(False, at)]

    def _could_be_one(self, depth: int) -> bool:
        """Records that are like only one side of the gap say nothing about the other."""
        keys = {*_keys(self._left[depth].items[-_NEAR:]), *_keys(self._right[depth].items[:_NEAR])}
        keys |= self._touched if depth == len(self._left) - 1 else set()
        return any(keys <= peer.keys() for peer in self._peers(depth))

    def is_too_wide(self, depth: int, span: float) -> bool:
        """Whether the gap is far larger than what any record on one line has between the keys on its two sides."""
        left, right = self._left[depth], self._right[depth]
        ours, theirs = _keys(left.items[-_NEAR:]), _keys(right.items[:_NEAR])
        is_innermost = depth == len(self._left) - 1 == len(self._right) - 1
        if not (ours and theirs and is_innermost and left.has_brackets and left.rank is None):
            return False
        sizes = []
        for peer in self._peers(depth):
            if ours[-1] in peer and theirs[0] in peer:
                between = list(peer)[list(peer).index(ours[-1]) + 1 : list(peer).index(theirs[0])]
                sizes.append(_size({key: peer[key] for key in between}, True))
        return bool(sizes) and span > 1.5 * max(sizes) + 16

    def least_record(self) -> list[float]:
        """The least size of a member of the innermost container after the gap, if all its members are alike."""
        box = self._right[-1]
        values = _values(box.items[:_NEAR])
        values += self._peers(len(self._right)) if values else []
        if len(values) < 2 or not all(isinstance(one, dict) for one in values):
            return []
        common = set(values[0]).intersection(*values[1:])
        indent = (box.rank or 0) // 2 + 2
        return [indent + min(_size({key: one[key]}, False) for one in values) for key in common]

    def differ(self, depth: int) -> bool:
        """Whether the right starts at a key that, in every record, comes no later than where the left stops."""
        ours, theirs = _keys(self._left[depth].items[-_NEAR:]), _keys(self._right[depth].items[:_NEAR])
        orders = [list(peer) for peer in self._peers(depth) if {*ours, *theirs} <= peer.keys()]
        if not ours or not theirs or len(orders) < 2:
            return False
        return all(order.index(theirs[0]) <= order.index(ours[-1]) for order in orders)

    def _find_peers(self, depth: int) -> list[dict[Hashable, Any]]:
        """Whole mappings at this depth: siblings, and what the parent's peers hold."""
        if depth == 0:
            return []
        near = self._left[depth - 1].items[-_NEAR - 1 : -1] if depth < len(self._left) else []
        near += self._right[depth - 1].items[:_NEAR] if depth <= len(self._right) else []
        if depth < len(self._left) and isinstance(own := self._left[depth - 1].items[-1], Node):
            near = [one for one in near if isinstance(one, Node) and _is_akin(one.key, own.key)]
        values = _values(near)
        values += [value for peer in self._peers(depth - 1) for value in itertools.islice(peer.values(), _NEAR)]
        return [value for value in values if isinstance(value, dict) and value][: 8 * _NEAR]

    def _find_lacks(self, is_left: bool, depth: int) -> list[float]:
        chain = self._left if is_left else self._right
        box = chain[depth]
        seen = _keys(box.items[-4 * _NEAR :] if is_left else box.items[: 4 * _NEAR])
        peers = [peer for peer in self._peers(depth) if not seen or peer.keys() & seen]
        if box.is_list or len(peers) < (1 if len(seen) > 1 else 2) or not all(peer.keys() >= {*seen} for peer in peers):
            return []
        # Only what every peer has on that side of the last key seen can be counted on.
        beyond = [list(peer)[:: 1 if is_left else -1] for peer in peers]
        if seen:
            beyond = [order[order.index(seen[-1 if is_left else 0]) + 1 :] for order in beyond]
        if not is_left and depth < len(chain) - 1:
            beyond = [order[1:] for order in beyond]
        common = set(beyond[0]).intersection(*beyond[1:])
        indent = (box.rank or 0) if box.has_brackets else (box.rank or 0) // 2
        trust = len(peers) / (len(peers) + 1)
        sizes = ((key, min(_size(peer[key], box.has_brackets) for peer in peers)) for key in common)
        return [indent + _size(key, box.has_brackets) + 2 + trust * size for key, size in sizes]


def _is_akin(key: Hashable, other: Hashable) -> bool:
    """All of a TOML file's tables are in one row, but only those under one name are records of a kind."""
    if not isinstance(key, Section) or not isinstance(other, Section):
        return True
    return len(key.path) == len(other.path) and key.path[:1] == other.path[:1]


def _values(items: list[Any]) -> list[Any]:
    return [value_of(one) for one in _whole(items) if one.end - one.at < _LARGEST_RECORD]


def _keys(items: list[Any]) -> list[Hashable]:
    return [one.key for one in items if isinstance(one, Node) and one.key is not None]


def _size(value: Any, is_json: bool) -> int:
    """No more than the characters that the value takes."""
    if isinstance(value, dict):
        return sum(_size(key, is_json) + 2 + _size(one, is_json) for key, one in value.items())
    if isinstance(value, list | tuple):
        return sum(1 + _size(one, is_json) for one in value)
    return len(value) + 2 * is_json if isinstance(value, str) else min(len(str(value)), 8)


def numbering_continues(left: list[Box], right: list[Box], depth: int, is_one_line: bool) -> bool:
    """Whether the members count up in even steps across the gap, which is just the size of those it skips."""
    before = left[depth].items[-_NEAR - 1 :]
    ours, theirs = _whole(before[:-1] if depth < len(left) - 1 else before), _whole(right[depth].items[:_NEAR])
    if not ours or not theirs or len(ours) + len(theirs) < _SHORTEST_SERIES:
        return False
    strides = [after.at - one.at for side in (ours, theirs) for one, after in itertools.pairwise(side)]
    numbers = [dict(_numbers(one)) for one in ours + theirs]
    for label in set(numbers[0]).intersection(*numbers[1:]):
        series = [one[label] for one in numbers]
        steps = [after - one for one, after in itertools.pairwise(series)]
        jump = steps.pop(len(ours) - 1)
        if len(set(steps)) != 1 or steps[0] <= 0 or jump <= 0 or jump % steps[0]:
            continue
        skipped = jump // steps[0] - 1
        hidden = theirs[0].at - ours[-1].end
        between = max(after.at - one.end for side in (ours, theirs) for one, after in itertools.pairwise(side))
        is_right_size = skipped * min(strides) - 2 <= hidden <= skipped * max(strides) + between + 2
        if (is_one_line or is_right_size) and not _runs_through_siblings(left, right, depth, label, series):
            return True
    return False


def _numbers(entry: Node) -> Iterator[tuple[Hashable, int]]:
    value = value_of(entry) if entry.end - entry.at < _LARGEST_RECORD else None
    fields = list(itertools.islice(value.items(), _NEAR)) if isinstance(value, dict) else [(None, value)]
    for name, one in [((), entry.key), *fields]:
        if isinstance(one, str | int | tuple) and (found := _NUMBERED.match(str(one))):
            yield (name, found[1]), int(found[2])


def _runs_through_siblings(left: list[Box], right: list[Box], depth: int, label: Hashable, series: list[int]) -> bool:
    """Numbers that carry on from one container to the next say nothing about where one ends."""
    for sibling in _whole([*left[depth - 1].items[-4:-1], *right[depth - 1].items[:3]]):
        if sibling.box is not None:
            members = _whole(sibling.box.items[:1])
        elif isinstance(sibling.value, dict):
            members = [Node(key, value=one) for key, one in itertools.islice(sibling.value.items(), 1)]
        else:
            members = [Node(None, value=one) for one in sibling.value[:1]] if isinstance(sibling.value, list) else []
        for member in members:
            first = dict(_numbers(member)).get(label)
            own = [dict(_numbers(one)).get(label) for one in _whole(left[depth].items[:1])]
            if first is not None and first != (own[0] if own else series[0]) and not isinstance(member.key, Section):
                return True
    return False
