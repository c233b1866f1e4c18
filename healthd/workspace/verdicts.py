"""What an agent has against one version of its config: by its own answer where there is one, else by our tables.

Nothing here starts an agent except `ask`, so a repair never waits for one.
"""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.editing import MISSING, lookup
from fallbacks.values import canonical
from healthd.model import Acceptance, Complaint, Effect, Effective, Key, Resource, sha_of
from healthd.probes.files import signature
from healthd.store import StoreError
from healthd.workspace import installed
from healthd.workspace.answers import Question, complaint_from
from healthd.workspace.installed import Installed
from healthd.workspace.scope import Memo, Scope

ASKING = "asking"
"""The check that asks."""
UNASKED = Memo[set[str]](set)
"""The files whose agent is installed, and has not been asked about them as they are now."""
ANSWERED = Memo[set[str]](set)
"""Those that have to be judged again."""
_PROGRAMS = Memo[dict[str, Installed | None]](dict)
_TOPIC = "verdicts 1"
_MOST_COMPLAINTS = 200
_GRAVEST_FIRST = list(Effect)


class Verdict(NamedTuple):
    complaints: tuple[Complaint, ...] = ()
    """Gravest first."""
    holds: str = ""
    """What the agent misses if it drops the file."""
    is_unasked: bool = False
    """Its agent is installed, and has not been asked yet."""
    is_final: bool = True
    """False until an installed agent has answered."""

    @property
    def refusals(self) -> list[Complaint]:
        return [one for one in self.complaints if one.refuses_file]


class Judged(NamedTuple):
    verdict: Verdict
    basis: list[object]
    """All that it depends on, besides the file."""

    def holds_for(self, acceptance: Acceptance, basis: list[object], before: Any, after: Any) -> bool:
        """For the next version, given the parts of the two that differ."""
        if self.verdict.is_unasked or any(one.line for one in self.verdict.complaints) or basis != self.basis:
            return False
        return canonical(acceptance.effective(before).document) == canonical(acceptance.effective(after).document)


def basis_of(scope: Scope, acceptance: Acceptance) -> list[object]:
    program = _program(scope, acceptance)
    return [acceptance.context, program and program.version, signature(acceptance.table)]


def noted(scope: Scope, resource: Resource, sha: str) -> Judged | None:
    """What some process has found of this version, if nothing has changed since."""
    if (acceptance := resource.traits.acceptance) is None:
        return None
    basis, note = basis_of(scope, acceptance), _note(scope, resource.path)
    return Judged(_verdict_in(note), basis) if note.get("stamp") == [sha, *basis] else None


def on_file(scope: Scope, resource: Resource, sha: str, parsed: Callable[[], Any]) -> Verdict:
    """On the version that is there now. `parsed` is called only for one that has not been judged before."""
    acceptance, path = resource.traits.acceptance, str(resource.path)
    if acceptance is None:
        return Verdict()
    stamp = [sha, *basis_of(scope, acceptance)]
    note = _note(scope, resource.path)
    UNASKED[scope].discard(path)
    if note.get("stamp") == stamp:
        return _verdict_in(note)
    if (value := parsed()) is MISSING:
        return Verdict()
    verdict = on_value(scope, resource, value)
    if verdict.is_unasked:
        UNASKED[scope].add(path)
    values = [_digest_at(value, one.key) for one in verdict.complaints]
    new = {"stamp": verdict.is_final and stamp, "complaints": verdict.complaints, "holds": verdict.holds}
    if (new := json.loads(json.dumps({**new, "values": values}, default=str))) != note:
        with contextlib.suppress(StoreError):
            scope.store.notes.put(scope.key, _TOPIC, path, new)
    return verdict


def on_value(scope: Scope, resource: Resource, value: Any) -> Verdict:
    """On any version of the file, given what it parses to."""
    acceptance = resource.traits.acceptance
    if acceptance is None:
        return Verdict()
    from healthd.key_tables import complaints_about

    effective, program = acceptance.effective(value), _program(scope, acceptance)
    ours = acceptance.judge(value) if acceptance.judge else complaints_about(acceptance.table, effective.document)
    answer = program and Question(scope.store, acceptance, program, effective.document).answer()
    is_final = not program or bool(answer and not answer.failure)
    if answer and is_final:
        found = _own(effective, _weighed(answer.complaints, ours, effective))
    else:
        found = [*_own(effective, ours), *(_still_standing(scope, resource, value) if program else ())]
    if answer and answer.failure:
        found.append(Complaint((), f"could not be asked: {answer.failure}", Effect.UNSURE))
    by_place: dict[object, Complaint] = {}
    for one in sorted([*effective.complaints, *found], key=lambda one: _GRAVEST_FIRST.index(one.effect)):
        by_place.setdefault((one.key, one.line, one.effect is Effect.UNSURE), one)
    complaints = tuple(by_place.values())[:_MOST_COMPLAINTS]
    return Verdict(
        complaints, _counted(acceptance.holds(value)) if complaints else "", bool(program and not answer), is_final
    )


def ask(scope: Scope, resource: Resource, value: Any, seconds: float) -> None:
    acceptance = resource.traits.acceptance
    if acceptance and (program := _program(scope, acceptance)):
        Question(scope.store, acceptance, program, acceptance.effective(value).document).ask(seconds)


def are_awaited(scope: Scope) -> bool:
    """Whether an installed agent has yet to be heard about some config."""
    return any(path in scope.inventory.resources for path in UNASKED[scope] | ANSWERED[scope])


def take_answered(scope: Scope) -> set[str]:
    taken = ANSWERED[scope].copy()
    ANSWERED[scope].difference_update(taken)
    return taken


def notice_upgrades(scope: Scope, programs: set[str]) -> set[str]:
    """Those that were installed, upgraded or removed since they were last looked for."""
    known = _PROGRAMS[scope]
    now = {name: installed.find(scope, name) for name in programs}
    changed = {name for name, program in now.items() if program != known.get(name)}
    known.update(now)
    return changed


def _program(scope: Scope, acceptance: Acceptance) -> Installed | None:
    switches = [scope.settings.checks.get(name) for name in (ASKING, "config")]
    # Settings that did not load may be what switches asking off.
    if not acceptance.ask or not scope.has_settings or any(one and not one.enabled for one in switches):
        return None
    if acceptance.program not in _PROGRAMS[scope]:
        _PROGRAMS[scope][acceptance.program] = installed.find(scope, acceptance.program)
    return _PROGRAMS[scope][acceptance.program]


def _weighed(theirs: Sequence[Complaint], ours: Sequence[Complaint], effective: Effective) -> list[Complaint]:
    """The agent says whether and how gravely. Where a table has the same fault, it often says where and what better."""
    found = []
    for one in theirs:
        same = [own for own in ours if own.key[: len(one.key)] == one.key and own.line in (None, one.line)]
        exact = [own for own in same if own.key == one.key]
        alike = exact or [own for own in same if own.refuses_file == one.refuses_file]
        if one.effect is Effect.UNSURE or not alike:
            found.append(one)
        for own in alike if one.effect is not Effect.UNSURE else ():
            # A mere warning does not say what a real start makes of the value.
            knows_better = one.effect is Effect.WARNS or (own.effect is Effect.RETIRED and not one.refuses_file)
            effect = own.effect if knows_better else one.effect
            found.append(own._replace(effect=effect, readings=own.readings or (one.readings if exact else ())))
    # An agent that stumbled over the copy, or over another file, may not have come to the rest.
    stumbled = any(
        one.effect is Effect.UNSURE or (one.refuses_file and effective.own_key(one.key) is None) for one in theirs
    )
    return found + [own for own in ours if stumbled or own.is_silent or own.effect is Effect.RETIRED]


def _counted(counts: Mapping[str, int]) -> str:
    """As in "4 deny rules and 1 hook"."""
    named = [f"{count:,} {what}{'s' * (count > 1)}" for what, count in counts.items() if count]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def _own(effective: Effective, complaints: Sequence[Complaint]) -> list[Complaint]:
    return [one._replace(key=key) for one in complaints if (key := effective.own_key(one.key)) is not None]


def _still_standing(scope: Scope, resource: Resource, value: Any) -> list[Complaint]:
    """Until the agent is asked, what it last said of a value holds for each version that has that value."""
    note = _note(scope, resource.path)
    said = zip(map(complaint_from, note.get("complaints", ())), note.get("values", ()), strict=True)
    return [one for one, digest in said if one.effect is not Effect.UNSURE and digest == _digest_at(value, one.key)]


def _digest_at(value: Any, key: Key) -> str:
    """For a key that is missing, of what should hold it."""
    while key and lookup(value, key) is MISSING:
        key = key[:-1]
    return sha_of(ascii([key, lookup(value, key)]).encode())[:16]


def _verdict_in(note: dict[str, Any]) -> Verdict:
    return Verdict(tuple(map(complaint_from, note["complaints"])), note["holds"])


def _note(scope: Scope, path: Path) -> dict[str, Any]:
    with contextlib.suppress(StoreError):
        return scope.store.notes.get(scope.key, _TOPIC, str(path)) or {}
    return {}
