"""One finding for each agent that has left something under a project's earlier paths."""

import contextlib
import math
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from healthd.layouts._left_behind import Left, Move, Stuck
from healthd.layouts.path_keys import PathKeys
from healthd.model import Finding, FindingWith, Intent, Severity
from healthd.model.codes.moves import MOVED
from healthd.modules import instances_in
from healthd.probes.files import exists, is_within, or_none
from healthd.probes.git import Repository
from healthd.store import State, Store, StoreError
from healthd.system import places
from healthd.workspace.identity import MOVED_FROM, Folder, identity_of
from healthd.workspace.intent import DAY
from healthd.workspace.scope import HOME_KEY, Scope

_KEPT_SECONDS = 30 * DAY


class Stranded(NamedTuple):
    """The evidence for the remedy."""

    keys: PathKeys
    move: Move


def move_findings(scope: Scope) -> Iterator[Finding]:
    store, notes = scope.store, scope.store.notes.on(scope.key, MOVED_FROM)
    with_the_home = {old for old in notes if _came_with_the_home(store, scope.key, old)}
    move_of = _move_of_the_home if scope.is_home else _move
    newest_first = sorted(notes.keys() - with_the_home, key=lambda old: -notes[old]["at"])
    moves = {old: move_of(store, scope.root, old, notes[old]) for old in newest_first}
    waiting = set()
    for keys in _all_keys():
        found = {old: list(keys.find(move)) for old, move in moves.items() if keys.agent not in notes[old]["closed"]}
        movable = [old for old, left in found.items() if _can_follow(left)]
        waiting.update(movable)
        for old, left in found.items():
            # From now on, whatever is under that path is the other project's.
            if not left and moves[old].reused_at < math.inf:
                _close(store, scope.key, old, [keys.agent])
        # One path at a time, so that each merges with what has followed before.
        for old in (movable or [old for old, left in found.items() if left])[:1]:
            yield _finding(scope, keys, moves[old], found[old], Path(old))
    for old in notes.keys() - waiting:
        if time.time() - notes[old]["at"] > _KEPT_SECONDS:
            _retire(store, scope.key, old)


def accept_move(store: Store, root: Path, old: Path) -> bool:
    """Leave what the agents keep under `old` where it is. False if neither `root` nor the home was there."""
    scopes = [key for key in (root, HOME_KEY) if store.notes.get(key, MOVED_FROM, str(old))]
    for key in scopes:
        _close(store, key, str(old), [keys.agent for keys in _all_keys()])
    return bool(scopes)


def in_words(left: list[Left]) -> str:
    *others, last = dict.fromkeys(part for one in left if one.what for part in one.what.split(", "))
    return f"{', '.join(others)} and {last}" if others else last


def _all_keys() -> list[PathKeys]:
    return instances_in("healthd.agents", PathKeys)


def _can_follow(left: list[Left]) -> bool:
    return any(not isinstance(one, Stuck) for one in left)


def _finding(scope: Scope, keys: PathKeys, move: Move, left: list[Left], old: Path) -> Finding:
    where = "the paths that projects had in the old home" if scope.is_home else "this project's old path"
    message = f"{keys.title} still keeps {in_words(left)} under {where}, {old}."
    impact = f"{keys.title} starts without that in the new place."
    advice = [one.advice for one in left if isinstance(one, Stuck)]
    if not _can_follow(left):
        return Finding(MOVED, message, old, Severity.INFO, advice=" ".join(advice), impact=impact)
    if first := None if scope.is_home else _must_go_first(scope, keys):
        advice.append(f"First run `healthd recover` in {first}, which was at this path and has its own there.")
    finding = FindingWith(MOVED, message, old, impact=impact, evidence=None if first else Stranded(keys, move))
    tried = (one for one in scope.store.journal.in_scope(HOME_KEY) if one.code == MOVED.name and one.at > move.at)
    latest = next((one for one in tried if one.fault.startswith(keys.title) and one.fault.endswith(f" {old}.")), None)
    finding.intent = Intent.UNDONE if latest and latest.state is State.UNDONE else None
    if finding.intent:
        advice.append(f"To move them after all, run `healthd recover --only {shlex.quote(str(old))}`.")
    if advice:
        finding.advice = " ".join([*advice, MOVED.advice.replace("{path}", shlex.quote(str(old)))])
    return finding


def _must_go_first(scope: Scope, keys: PathKeys) -> Path | None:
    """A project that has left this path. Once both have their sessions here, nothing tells them apart."""
    for root, old, note in scope.store.notes.everywhere(MOVED_FROM, str(scope.root)):
        is_open = keys.agent not in note["closed"] and exists(root)
        if is_open and _can_follow(list(keys.find(_move(scope.store, root, old, note)))):
            return root
        if is_open:
            _close(scope.store, root, old, [keys.agent])
    return None


def _move(store: Store, root: Path, name: str, note: dict[str, Any]) -> Move:
    old, identity = Path(name), identity_of(store, root)
    earlier = (name, *(identity.earlier if identity else ()))
    move = Move(old, root, Path(places.user_home()), note["at"], earlier)
    # After an import, a folder at that path matters only if it is in use with this home.
    there = or_none(Folder.at, old) if note["seen"] is not None or identity_of(store, old) else None
    if there and os.path.realpath(old) == name and old not in root.parents:
        # A folder that is was made while the project was still there has been moved in.
        born = there.born_ns / 1e9
        return move._replace(reused_at=born if born > (note["seen"] or 0) else note["at"])
    # Agents key some things by the repository, which may have moved as a whole.
    repository = Repository.holding(root)
    inner = root.relative_to(repository.top).parts if repository else ()
    if repository and inner and old.parts[-len(inner) :] == inner and not exists(top := old.parents[len(inner) - 1]):
        return move._replace(old=top, new=repository.top)
    return move


def _move_of_the_home(store: Store, home: Path, name: str, note: dict[str, Any]) -> Move:
    """After an import. It is that of each project that is here by now, unless that has moved on or was accepted."""
    apart = tuple(
        old
        for key, old, own in store.notes.everywhere(MOVED_FROM)
        if key != HOME_KEY and is_within(old, name) and (own["closed"] or not _came_with_the_home(store, key, old))
    )
    return Move(Path(name), home, home, note["at"], (name,), apart=apart)


def _came_with_the_home(store: Store, key: Path, old: str) -> bool:
    homes = store.notes.on(HOME_KEY, MOVED_FROM) if key != HOME_KEY else {}
    return any(is_within(old, one) and key == places.user_home() / Path(old).relative_to(one) for one in homes)


def _retire(store: Store, key: Path, old: str) -> None:
    """An import's note only rests, since a project may be cloned at any time."""
    with contextlib.suppress(StoreError), store.db.transaction():
        if (note := store.notes.get(key, MOVED_FROM, old)) and note["seen"] is None:
            store.notes.put(key, MOVED_FROM, old, {**note, "rests_until": time.time() + DAY})
        else:
            store.notes.clear(key, MOVED_FROM, old)


def _close(store: Store, root: Path, old: str, agents: list[str]) -> None:
    with contextlib.suppress(StoreError), store.db.transaction():
        if note := store.notes.get(root, MOVED_FROM, old):
            store.notes.put(root, MOVED_FROM, old, {**note, "closed": sorted({*note["closed"], *agents})})
