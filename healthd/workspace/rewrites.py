"""Writes that lose little of a config, but more than an edit does: a stale copy, or several hooks or deny rules.

A long-running session may save the config that it read hours ago. One change that is taken back is an edit, unless it
was a hook or a deny rule. Several at once are a suspected wipe.
"""

import fnmatch
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from fallbacks.editing.paths import MISSING
from fallbacks.values import canonical
from healthd.model import Traits
from healthd.store import Version
from healthd.workspace.differences import Differ, Difference, Item, Sort
from healthd.workspace.losses import Keys

_SEVERAL = 2
_SEVERAL_SETTINGS = 3
_MOST_OWN_CHANGES = 3
_MOST_RULES_COMPARED = 250_000
Older = Callable[[], Iterable[tuple[Version, Any]]]
"""The good versions before the last one, newest first, each with what it parses to."""


class Rewrite(NamedTuple):
    lost: list[Difference]
    back_to: Version | None = None


def rewrite_of(traits: Traits, was: Any, now: Any, older: Older, nearby: Callable[[], Iterable[Any]]) -> Rewrite | None:
    """`nearby` gives the configs to which a person may have moved something."""
    if traits.busy:
        return _stale_entries(traits, was, now, older)
    differ = Differ(traits)
    changes = list(differ.between(was, now))
    if not _may_be_stale(changes):
        return None
    held = {one.keys for other in nearby() for one in differ.between({}, other)}
    changes = _without_moves([one for one in changes if not (one.is_loss and one.keys in held)])
    if not _may_be_stale(changes):
        return None
    matches: list[tuple[int, Rewrite]] = []
    last_edit: set[Keys] = set()
    for steps, (version, document) in enumerate(older(), 1):
        own = list(differ.between(document, now))
        if steps == 1:
            last_edit = {one.keys for one in differ.between(document, was)}
        if lost := _undone(changes, own, steps) or ([] if own else _values_undone(changes, last_edit)):
            matches.append((len(own), Rewrite(lost, version)))
        if not own:
            break
    if matches:
        return min(matches, key=lambda match: match[0])[1]
    # In a file of which nothing is known, `exclude` may be a list of folders.
    lost = _guards_dropped(changes, now) if traits.key_sections or traits.acceptance else []
    return Rewrite(lost) if lost else None


def still_lost(traits: Traits, rewrite: Rewrite, was: Any, now: Any) -> Rewrite | None:
    """Later writes decide nothing, until what went is back, or all but one of several things."""
    if traits.busy:
        gone = set(_entries(traits, was)) - set(_entries(traits, now))
    else:
        gone = {one.keys for one in Differ(traits).between(was, now) if one.is_loss or one in rewrite.lost}
    counted = [one for one in rewrite.lost if one.sort is not Sort.ALLOW_LIST]
    lost = [one for one in counted if one.keys in gone]
    return rewrite._replace(lost=lost) if lost and len(lost) >= min(_SEVERAL, len(counted)) else None


def _may_be_stale(changes: list[Difference]) -> bool:
    if len(changes) < _SEVERAL:
        return any(map(_is_a_lost_guard, changes))
    return any(one.was is not MISSING for one in changes)


def _is_a_lost_guard(change: Difference) -> bool:
    """Not an item of a list such as `disabled`, which a command switches on and off."""
    return change.is_loss and (change.sort is Sort.HOOK or _list_of(change)[-1:] == ("deny",))


def _values_undone(changes: list[Difference], last_edit: set[Keys]) -> list[Difference]:
    """Settings of separate edits. To go from one profile to the next changes the same ones each time."""
    undone = [one for one in changes if one.was is not MISSING and (one.sort is Sort.SETTING or _lost_items(one))]
    is_stale = (
        len(set(map(_act_of, undone))) >= _SEVERAL
        and any(one.sort is Sort.SETTING for one in undone)
        and not any(one.sort is Sort.ENTRY for one in changes)
        and not all(any(_overlap(one.keys, keys) for keys in last_edit) for one in undone)
    )
    return undone if is_stale else []


def _without_moves(changes: list[Difference]) -> list[Difference]:
    """A rule in another list, a hook under another event and a server under another name are all still there."""
    arrived = Counter(canonical(value) for one in changes for value in _arrivals(one))
    left = []
    for one in changes:
        if one.is_loss and one.sort is not Sort.SETTING and arrived[canonical(one.was)]:
            arrived[canonical(one.was)] -= 1
        else:
            left.append(one)
    return left


def _arrivals(change: Difference) -> list[Any]:
    if change.sort is Sort.ALLOW_LIST and isinstance(change.now, list):
        had = set(map(canonical, change.was)) if isinstance(change.was, list) else set()
        return [item for item in change.now if canonical(item) not in had]
    return [change.now] if change.was is MISSING else []


def _guards_dropped(changes: list[Difference], now: Any) -> list[Difference]:
    dropped = []
    for sort in (Sort.HOOK, Sort.DENY_RULE):
        gone = [one for one in changes if one.sort is sort and one.is_loss and not _is_covered(one, now, len(changes))]
        # One that came beside one that went is that one, changed.
        if len(gone) - sum(one.sort is sort and one.was is MISSING for one in changes) >= _SEVERAL:
            dropped += gone
    return dropped


def _is_covered(rule: Difference, now: Any, among: int) -> bool:
    """Whether a wider rule of the same list still denies it."""
    for key in rule.keys[:-1]:
        now = now.get(key) if isinstance(now, dict) else None
    if not isinstance(rule.was, str) or not isinstance(now, list) or len(now) * among > _MOST_RULES_COMPARED:
        return False
    text, wider = rule.was.replace(":*)", " *)"), [one.replace(":*)", " *)") for one in now if isinstance(one, str)]
    return any(text.startswith(f"{one}(") or fnmatch.fnmatchcase(text, one.replace("[", "[[]")) for one in wider)


def _undone(changes: list[Difference], from_older: list[Difference], steps: int) -> list[Difference]:
    """What was lost, if the file is that older version but for a small change, and undoes a guard or several edits."""
    own = {one.server or one.keys for one in from_older}
    if len(own) > _MOST_OWN_CHANGES:
        return []
    # A stale copy knows nothing that came later, so a file that kept some of it was edited.
    if not all(any(_overlap(one.keys, change.keys) for change in changes) for one in from_older):
        return []
    undone = [one for one in changes if one.sort is Sort.ALLOW_LIST or not any(_overlap(one.keys, k) for k in own)]
    # What is merely back again is no loss: to swap one server for another and back is one edit.
    undone = [one for one in undone if one.was is not MISSING and (one.keys not in own or _lost_items(one))]
    lost = [one for one in undone if one.is_loss and not one.server and one.sort is not Sort.ALLOW_LIST]
    entries = [one for one in lost if one.sort is not Sort.SETTING]
    # An item that came beside one that went is that one, changed.
    added = [one for one in changes if one.was is MISSING and one.sort not in (Sort.SETTING, Sort.ALLOW_LIST)]
    replaced = Counter(map(_list_of, entries)) & Counter(filter(None, map(_list_of, added)))
    # A server's own rules and switches come and go with it.
    names = [name for one in entries if isinstance(name := one.keys[-1], str) and len(name) > 2][:_SEVERAL]
    acts = {_act_of(one) for one in undone if not any(_mentions(one, name) for name in names)}
    count = len(acts) - replaced.total()
    new_entries = sum(one.was is MISSING and one.sort is Sort.ENTRY and not _list_of(one) for one in from_older)
    if len(entries) > replaced.total():
        # An agent adds to an allow list by itself, so that change does not show a person's hand.
        is_untouched = all(one.sort is Sort.ALLOW_LIST and not _lost_items(one) for one in from_older)
        lost_a_guard = is_untouched and sum(map(_is_a_lost_guard, entries)) > replaced.total()
        is_stale = lost_a_guard or (count >= _SEVERAL and count > new_entries)
    else:
        grown = {_list_of(one) for one in changes if one.was is MISSING} - {()}
        settings = [one for one in lost if one.sort is Sort.SETTING and _list_of(one) not in grown]
        # Over several versions, each item of a list may have been an edit of its own.
        is_stale = len(settings) >= _SEVERAL if steps > 1 else len(set(map(_act_of, settings))) >= _SEVERAL_SETTINGS
    return [one for one in undone if one.is_loss or _lost_items(one)] if is_stale else []


def _act_of(change: Difference) -> Keys:
    """The same for the changes to one server, and for those to one list of plain values."""
    return change.server or (change.sort is Sort.SETTING and _list_of(change)) or change.keys


def _lost_items(change: Difference) -> bool:
    was, now = change.was, change.now if isinstance(change.now, list) else []
    return (
        change.sort is Sort.ALLOW_LIST and was is not MISSING and not {*map(canonical, was)} <= {*map(canonical, now)}
    )


def _list_of(change: Difference) -> Keys:
    return ("hooks",) if change.sort is Sort.HOOK else change.keys[:-1] if isinstance(change.keys[-1], Item) else ()


def _mentions(change: Difference, name: str) -> bool:
    is_an_entry = change.sort is Sort.ENTRY and isinstance(change.was, dict) and set(change.was) != {"enabled"}
    return not is_an_entry and change.sort is not Sort.HOOK and name in repr((change.keys[-2:], change.was))


def _overlap(one: Keys, other: Keys) -> bool:
    return one[: len(other)] == other or other[: len(one)] == one


def _stale_entries(traits: Traits, was: Any, now: Any, older: Older) -> Rewrite | None:
    """In a busy file only the key sections count, and the very version that it went back to may have been thinned out.

    Its writers add entries at the end, so a stale copy lacks the last ones, and its counters may be behind.
    """
    before, after = _entries(traits, was), _entries(traits, now)
    lost = [
        keys
        for keys in before
        if keys not in after and not any(keys[:end] in before and keys[:end] not in after for end in range(len(keys)))
    ]
    behind = (
        [key for key, value in now.items() if type(value) is type(was.get(key)) is int and value < was[key]]
        if lost
        else []
    )
    sections = {keys[:-1] for keys in lost}
    new = sum(keys not in before and keys[:-1] in sections for keys in after)
    if len(lost) + bool(behind) < max(_SEVERAL, new + 1):
        return None
    last_kept = {keys[:-1]: at for keys, at in before.items() if keys in after}
    are_the_last = all(before[keys] > last_kept.get(keys[:-1], -1) for keys in lost)
    for version, document in older():
        had = _entries(traits, document)
        if had.keys().isdisjoint(lost):
            is_that_version = all(keys in had for keys in after if keys in before)
            was_then = any(type(then := document.get(key, 0)) is int and then <= now[key] for key in behind)
            if (is_that_version or are_the_last) and len(lost) + was_then >= _SEVERAL:
                return Rewrite([Difference(keys, {}, MISSING) for keys in lost], version)
            break
    return None


def _entries(traits: Traits, document: Any) -> dict[Keys, int]:
    """The keys of each entry of a key section, with its place."""
    found = (keys for section in traits.key_sections for keys in _matching((*section, "*"), document, ()))
    return {keys: at for at, keys in enumerate(found)}


def _matching(pattern: Keys, value: Any, keys: Keys) -> Iterator[Keys]:
    if not pattern:
        yield keys
    elif isinstance(value, dict):
        for key in value if pattern[0] == "*" else value.keys() & pattern[:1]:
            yield from _matching(pattern[1:], value[key], (*keys, key))
