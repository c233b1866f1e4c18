"""What became of each item of the damaged text, and where each item of the result came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from fallbacks.checker.outline import COMMENT, KEY, LIST, MAPPING, VALUE, WORD, Item, Outline, words
from fallbacks.checker.paths import ANY, ITEM, Path, may_be

_MOST_TRIED = 64


@dataclass
class Comparison:
    lost: list[Item] = field(default_factory=list)
    misplaced: list[Item] = field(default_factory=list)
    """Items of the damaged text that the result has under another parent, or as another type."""
    unexplained: list[Item] = field(default_factory=list)
    """Items of the result that are not the damaged text's, as far as its outline shows."""
    is_in_order: bool = True


def compare(damaged: Outline, result: Outline, history: Callable[[], Outline], *, trusts_indents: bool) -> Comparison:
    found = Comparison()
    pairs, ours, theirs = _same(damaged.items, result.items)
    found.is_in_order = _is_in_order(pairs)
    found.misplaced += _mixed_records(pairs, damaged.items)
    left = _Leftovers(ours)
    guessed = [] if trusts_indents else [(one._replace(path=(ANY, *one.path[-1:])), other) for one, other in pairs]
    reworded: list[Item] = []
    for item in theirs:
        if item.kind == VALUE and (source := left.take(item)):
            guessed.append((source, item))
        elif item.kind in (VALUE, COMMENT, WORD):
            (reworded if left.take_words(item) else found.unexplained).append(item)
    if not (ours or theirs or guessed):
        found.misplaced += _made_twice(damaged, result)
        return found
    kept = {item.path[:size] for item in result.items for size in range(len(item.path) + 1)}
    if found.unexplained or guessed:
        old = history()
        found.misplaced += _against_history(guessed, old, kept)
        known = {item[:3] for item in old.items}
        found.misplaced += _moved([one for one in found.unexplained if one[:3] not in known], damaged.items)
    found.misplaced += _retyped(ours, theirs, history)
    found.misplaced += _made_twice(damaged, result)
    found.misplaced += _swallowed(reworded, history, kept)
    found.lost = _not_kept(left.rest(), damaged, result, theirs, kept)
    return found


def _same(ours: list[Item], theirs: list[Item]) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """The pairs that are alike in path and text, and what is left of each side."""
    start, limit = 0, min(len(ours), len(theirs))
    while start < limit and ours[start][:3] == theirs[start][:3]:
        start += 1
    end = 0
    while end < limit - start and ours[-1 - end][:3] == theirs[-1 - end][:3]:
        end += 1
    waiting: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    middle = ours[start : len(ours) - end]
    for index in reversed(range(len(middle))):
        waiting[middle[index][:3]].append(index)
    pairs, left, taken = list(zip(ours[:start], theirs, strict=False)), [], set()
    for item in theirs[start : len(theirs) - end]:
        if indices := waiting.get(item[:3]):
            taken.add(index := indices.pop())
            pairs.append((middle[index], item))
        else:
            left.append(item)
    pairs += zip(ours[len(ours) - end :], theirs[len(theirs) - end :], strict=True)
    return pairs, [item for index, item in enumerate(middle) if index not in taken], left


def _is_in_order(pairs: list[tuple[Item, Item]]) -> bool:
    """Among the members of one parent. Joining two parts of a table moves the second past other tables."""
    lines: dict[Path, int] = {}
    for ours, _ in pairs:
        if ours.kind == VALUE:
            if lines.get(ours.path[:-1], 0) > ours.line:
                return False
            lines[ours.path[:-1]] = ours.line
    return True


def _mixed_records(pairs: list[tuple[Item, Item]], items: list[Item]) -> list[Item]:
    """Values of two items of a list that have ended up in one. Only those that occur once can be told apart."""
    counts = Counter(item[:3] for item in items if item.record)
    unread = {item.text for item in items if item.kind == WORD or ANY in item.path}
    sources: dict[int, int] = {}
    return [
        ours
        for ours, theirs in pairs
        if ours.record and theirs.record and ours.kind == VALUE and counts[ours[:3]] == 1 and ours.text not in unread
        if sources.setdefault(theirs.record, ours.record) != ours.record
    ]


class _Leftovers:
    """The items of the damaged text that have no exact partner."""

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._taken: set[int] = set()
        self._waiting: defaultdict[tuple[str, str], dict[Path, list[int]]] = defaultdict(dict)
        for index in reversed(range(len(items))):
            item = items[index]
            self._waiting[item.kind, item.text].setdefault(item.path, []).append(index)

    def _find(self, kind: str, text: str, path: Path | None) -> list[int] | None:
        by_path = self._waiting.get((kind, text), {})
        for pattern in islice(reversed(by_path), _MOST_TRIED):
            if path is None or may_be(pattern, path):
                return by_path[pattern]
        return None

    def _pop(self, indices: list[int]) -> Item:
        self._taken.add(index := indices.pop())
        item = self._items[index]
        if not indices:
            del self._waiting[item.kind, item.text][item.path]
        return item

    def take(self, item: Item) -> Item | None:
        indices = self._find(VALUE, item.text, item.path)
        return self._pop(indices) if indices else None

    def take_words(self, item: Item) -> bool:
        path, parts = (item.path if item.kind == VALUE else None), words(item.text)
        if not all(self._find(WORD, word, path) for word in parts):
            return False
        for word in parts:
            if indices := self._find(WORD, word, path):
                self._pop(indices)
        return True

    def rest(self) -> list[Item]:
        return [item for index, item in enumerate(self._items) if index not in self._taken]


def _moved(strangers: list[Item], items: list[Item]) -> list[Item]:
    """Those whose value the damaged text has, but only in other places."""
    wanted = {item.text for item in strangers if item.kind == VALUE}
    places: defaultdict[str, dict[Path, Item]] = defaultdict(dict)
    unread = {item.text for item in items if item.kind == WORD} if wanted else set()
    for item in items:
        if item.kind == VALUE and item.text in wanted:
            places[item.text].setdefault(item.path, item)
    moved = []
    for item in strangers:
        others = places.get(item.text, {}) if item.kind == VALUE else {}
        vague = islice(others, _MOST_TRIED)
        if others and item.path not in others and not any(may_be(path, item.path) for path in vague):
            namesakes = [one for one in others.values() if one.path[-1:] == item.path[-1:]]
            if namesakes or not unread.issuperset(words(item.text)):
                moved.append((namesakes or list(others.values()))[0])
                if len(moved) > _MOST_TRIED:
                    break
    return moved


def _against_history(guessed: list[tuple[Item, Item]], old: Outline, kept: set[Path]) -> list[Item]:
    """Where the text leaves a value's parent open, it must not leave the one that history gives it."""
    paths = {item.path for item in old.items}
    gone: defaultdict[tuple[object, ...], list[Path]] = defaultdict(list)
    for item in old.items:
        if item.kind in (VALUE, KEY) and item.path not in kept:
            gone[item.path[-1:], item.text].append(item.path)
    return [
        ours
        for ours, theirs in guessed
        if theirs.path not in paths
        if any(
            may_be(ours.path, path) and _is_shifted(path, theirs.path)
            for path in gone[theirs.path[-1:], theirs.text][:_MOST_TRIED]
        )
    ]


def _is_shifted(old: Path, new: Path) -> bool:
    """Whether a bracket in the wrong place could make one the other. A parent that was renamed is an edit."""
    shorter, longer = sorted((old, new), key=len)
    steps = iter(longer)
    return len(shorter) < len(longer) and all(step in steps for step in shorter)


def _swallowed(reworded: list[Item], history: Callable[[], Outline], kept: set[Path]) -> list[Item]:
    """Strings that have taken in what history shows to be the key beside them, as when two lines are joined."""
    keys = [(item, (*item.path[:-1], key)) for item in reworded for key in re.findall(r" ([\w.-]++) ?:", item.text)]
    keys = [(item, path) for item, path in keys if path not in kept]
    known = {item.path for item in history().items} if keys else set()
    return [item for item, path in keys if path in known]


def _retyped(ours: list[Item], theirs: list[Item], history: Callable[[], Outline]) -> list[Item]:
    kinds = {(item.path, item.kind) for item in theirs}
    other = {LIST: (MAPPING, VALUE), MAPPING: (LIST,)}
    changed = [
        (item, kind)
        for item in ours
        if ITEM not in item.path[-1:] and ANY not in item.path and (item.path, item.kind) not in kinds
        for kind in other.get(item.kind, ())
        if (item.path, kind) in kinds
    ]
    known = {(item.path, item.kind) for item in history().items} if changed else set()
    return [item for item, kind in changed if (item.path, kind) not in known]


def _made_twice(damaged: Outline, result: Outline) -> list[Item]:
    before = Counter(path[-1] for path in damaged.repeated.elements())
    names = Counter(path[-1] for path in result.repeated.elements()) - before
    return list({item.path[-1]: item for item in damaged.items if item.path[-1:] and item.path[-1] in names}.values())


def _not_kept(rest: list[Item], damaged: Outline, result: Outline, theirs: list[Item], kept: set[Path]) -> list[Item]:
    """A key survives in the paths of what it holds, and a repeated value in its twin."""
    keys = {step for path in (kept if rest else ()) for step in path[-1:] if isinstance(step, str)}
    steps = {step for item in theirs for step in item.path if isinstance(step, str)}
    named = {word for step in steps for word in words(step)}
    twins = {item[:3] for item in result.items} if damaged.repeated else set()
    lost = []
    for item in rest:
        if item.kind == WORD:
            is_kept = item.text in named
        elif item.kind in (VALUE, COMMENT):
            is_repeated = any(item.path[:size] in damaged.repeated for size in range(len(item.path) + 1))
            is_kept = is_repeated and item[:3] in twins
        elif ANY in item.path:
            is_kept = not isinstance(item.path[-1], str) or item.path[-1] in keys
        else:
            is_kept = item.path in kept
        if not is_kept:
            lost.append(item)
    return lost
