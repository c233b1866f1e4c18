"""What became of each part of the damaged text, and where each part of the result came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from fallbacks.checker.outline import COMMENT, KEY, LIST, MAPPING, VALUE, WORD, Outline, Part, words
from fallbacks.checker.paths import ANY, ITEM, KeyPath, may_be

_MOST_TRIED = 64


@dataclass
class Differences:
    lost: list[Part] = field(default_factory=list)
    misplaced: list[Part] = field(default_factory=list)
    """Parts of the damaged text that the result has under another parent, or as another type."""
    unexplained: list[Part] = field(default_factory=list)
    """Parts of the result that are not the damaged text's, as far as its outline shows."""
    is_in_order: bool = True


def compare(damaged: Outline, result: Outline, history: Callable[[], Outline], *, trusts_indents: bool) -> Differences:
    found = Differences()
    pairs, ours, theirs = _same(damaged.parts, result.parts)
    found.is_in_order = _is_in_order(pairs)
    found.misplaced += _mixed_records(pairs, damaged.parts)
    left = _Leftovers(ours)
    guessed = [] if trusts_indents else [(one._replace(path=(ANY, *one.path[-1:])), other) for one, other in pairs]
    reworded: list[Part] = []
    for part in theirs:
        if part.kind == VALUE and (source := left.take(part)):
            guessed.append((source, part))
        elif part.kind in (VALUE, COMMENT, WORD):
            (reworded if left.take_words(part) else found.unexplained).append(part)
    if not (ours or theirs or guessed):
        found.misplaced += _made_twice(damaged, result)
        return found
    kept = {part.path[:size] for part in result.parts for size in range(len(part.path) + 1)}
    if found.unexplained or guessed:
        old = history()
        found.misplaced += _against_history(guessed, old, kept)
        known = {part[:3] for part in old.parts}
        found.misplaced += _moved([one for one in found.unexplained if one[:3] not in known], damaged.parts)
    found.misplaced += _retyped(ours, theirs, history)
    found.misplaced += _made_twice(damaged, result)
    found.misplaced += _swallowed(reworded, history, kept)
    found.lost = _not_kept(left.rest(), damaged, result, theirs, kept)
    return found


def _same(ours: list[Part], theirs: list[Part]) -> tuple[list[tuple[Part, Part]], list[Part], list[Part]]:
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
    for part in theirs[start : len(theirs) - end]:
        if indices := waiting.get(part[:3]):
            taken.add(index := indices.pop())
            pairs.append((middle[index], part))
        else:
            left.append(part)
    pairs += zip(ours[len(ours) - end :], theirs[len(theirs) - end :], strict=True)
    return pairs, [part for index, part in enumerate(middle) if index not in taken], left


def _is_in_order(pairs: list[tuple[Part, Part]]) -> bool:
    """Among the members of one parent. Joining two parts of a table moves the second past other tables."""
    lines: dict[KeyPath, int] = {}
    for ours, _ in pairs:
        if ours.kind == VALUE:
            if lines.get(ours.path[:-1], 0) > ours.line:
                return False
            lines[ours.path[:-1]] = ours.line
    return True


def _mixed_records(pairs: list[tuple[Part, Part]], parts: list[Part]) -> list[Part]:
    """Values of two items of a list that have ended up in one. Only those that occur once can be told apart."""
    counts = Counter(part[:3] for part in parts if part.record)
    unread = {part.text for part in parts if part.kind == WORD or ANY in part.path}
    sources: dict[int, int] = {}
    return [
        ours
        for ours, theirs in pairs
        if ours.record and theirs.record and ours.kind == VALUE and counts[ours[:3]] == 1 and ours.text not in unread
        if sources.setdefault(theirs.record, ours.record) != ours.record
    ]


class _Leftovers:
    """The parts of the damaged text that have no exact partner."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._taken: set[int] = set()
        self._waiting: defaultdict[tuple[str, str], dict[KeyPath, list[int]]] = defaultdict(dict)
        for index in reversed(range(len(parts))):
            part = parts[index]
            self._waiting[part.kind, part.text].setdefault(part.path, []).append(index)

    def _find(self, kind: str, text: str, path: KeyPath | None) -> list[int] | None:
        by_path = self._waiting.get((kind, text), {})
        patterns = islice(reversed(by_path), _MOST_TRIED)
        return next((by_path[pattern] for pattern in patterns if path is None or may_be(pattern, path)), None)

    def _pop(self, indices: list[int]) -> Part:
        self._taken.add(index := indices.pop())
        part = self._parts[index]
        if not indices:
            del self._waiting[part.kind, part.text][part.path]
        return part

    def take(self, part: Part) -> Part | None:
        indices = self._find(VALUE, part.text, part.path)
        return self._pop(indices) if indices else None

    def take_words(self, part: Part) -> bool:
        path, wanted = (part.path if part.kind == VALUE else None), words(part.text)
        if not all(self._find(WORD, word, path) for word in wanted):
            return False
        for word in wanted:
            if indices := self._find(WORD, word, path):
                self._pop(indices)
        return True

    def rest(self) -> list[Part]:
        return [part for index, part in enumerate(self._parts) if index not in self._taken]


def _moved(strangers: list[Part], parts: list[Part]) -> list[Part]:
    """Those whose value the damaged text has, but only in other places."""
    wanted = {part.text for part in strangers if part.kind == VALUE}
    places: defaultdict[str, dict[KeyPath, Part]] = defaultdict(dict)
    unread = {part.text for part in parts if part.kind == WORD} if wanted else set()
    for part in parts:
        if part.kind == VALUE and part.text in wanted:
            places[part.text].setdefault(part.path, part)
    moved = []
    for part in strangers:
        others = places.get(part.text, {}) if part.kind == VALUE else {}
        vague = islice(others, _MOST_TRIED)
        if others and part.path not in others and not any(may_be(path, part.path) for path in vague):
            namesakes = [one for one in others.values() if one.path[-1:] == part.path[-1:]]
            if namesakes or not unread.issuperset(words(part.text)):
                moved.append((namesakes or list(others.values()))[0])
                if len(moved) > _MOST_TRIED:
                    break
    return moved


def _against_history(guessed: list[tuple[Part, Part]], old: Outline, kept: set[KeyPath]) -> list[Part]:
    """Where the text leaves a value's parent open, it must not leave the one that history gives it."""
    paths = {part.path for part in old.parts}
    gone: defaultdict[tuple[object, ...], list[KeyPath]] = defaultdict(list)
    for part in old.parts:
        if part.kind in (VALUE, KEY) and part.path not in kept:
            gone[part.path[-1:], part.text].append(part.path)
    return [
        ours
        for ours, theirs in guessed
        if theirs.path not in paths
        if any(
            may_be(ours.path, path) and _is_shifted(path, theirs.path)
            for path in gone[theirs.path[-1:], theirs.text][:_MOST_TRIED]
        )
    ]


def _is_shifted(old: KeyPath, new: KeyPath) -> bool:
    """Whether a bracket in the wrong place could make one the other. A parent that was renamed is an edit."""
    shorter, longer = sorted((old, new), key=len)
    steps = iter(longer)
    return len(shorter) < len(longer) and all(step in steps for step in shorter)


def _swallowed(reworded: list[Part], history: Callable[[], Outline], kept: set[KeyPath]) -> list[Part]:
    """Strings that have taken in what history shows to be the key beside them, as when two lines are joined."""
    keys = [(part, (*part.path[:-1], key)) for part in reworded for key in re.findall(r" ([\w.-]++) ?:", part.text)]
    keys = [(part, path) for part, path in keys if path not in kept]
    known = {part.path for part in history().parts} if keys else set()
    return [part for part, path in keys if path in known]


def _retyped(ours: list[Part], theirs: list[Part], history: Callable[[], Outline]) -> list[Part]:
    kinds = {(part.path, part.kind) for part in theirs}
    other = {LIST: (MAPPING, VALUE), MAPPING: (LIST,)}
    changed = [
        (part, kind)
        for part in ours
        if ITEM not in part.path[-1:] and ANY not in part.path and (part.path, part.kind) not in kinds
        for kind in other.get(part.kind, ())
        if (part.path, kind) in kinds
    ]
    known = {(part.path, part.kind) for part in history().parts} if changed else set()
    return [part for part, kind in changed if (part.path, kind) not in known]


def _made_twice(damaged: Outline, result: Outline) -> list[Part]:
    before = Counter(path[-1] for path in damaged.repeated.elements())
    names = Counter(path[-1] for path in result.repeated.elements()) - before
    return list({part.path[-1]: part for part in damaged.parts if part.path[-1:] and part.path[-1] in names}.values())


def _not_kept(
    rest: list[Part], damaged: Outline, result: Outline, theirs: list[Part], kept: set[KeyPath]
) -> list[Part]:
    """A key survives in the paths of what it holds, and a repeated value in its twin."""
    keys = {step for path in (kept if rest else ()) for step in path[-1:] if isinstance(step, str)}
    steps = {step for part in theirs for step in part.path if isinstance(step, str)}
    named = {word for step in steps for word in words(step)}
    twins = {part[:3] for part in result.parts} if damaged.repeated else set()
    lost = []
    for part in rest:
        if part.kind == WORD:
            is_kept = part.text in named
        elif part.kind in (VALUE, COMMENT):
            is_repeated = any(part.path[:size] in damaged.repeated for size in range(len(part.path) + 1))
            is_kept = is_repeated and part[:3] in twins
        elif ANY in part.path:
            is_kept = not isinstance(part.path[-1], str) or part.path[-1] in keys
        else:
            is_kept = part.path in kept
        if not is_kept:
            lost.append(part)
    return lost
