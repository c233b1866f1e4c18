"""Learn from each report: what was tried, whether it held, and what trouble came before what."""

import contextlib
import time
from pathlib import Path

from healthd.learning.episodes import note_trouble
from healthd.learning.lessons import HOLD_SECONDS, Lessons, has_learned
from healthd.model import Severity
from healthd.model.codes.files import BROKEN
from healthd.model.report import Action, Report, as_acts
from healthd.store import State, StoreError
from healthd.workspace.scope import Memo, Scope

_HEARD = Memo[tuple[frozenset[tuple[str, str | None]], float] | None](lambda: None)


def learn(scope: Scope, report: Report) -> None:
    troubles = [one for one in report.findings if one.severity in (Severity.WARNING, Severity.CRITICAL)]
    # What the policy held back took no time, and says nothing of its remedy.
    tried = [
        one
        for *_, one in as_acts(report.actions)
        if one.outcome == "applied" or (one.outcome == "failed" and one.seconds is not None)
    ]
    heard = (frozenset((one.code, one.path) for one in troubles), time.time() // HOLD_SECONDS)
    if not tried and (_HEARD[scope] == heard or not (troubles or has_learned(scope.store))):
        return
    _HEARD[scope] = heard
    broken = {one.path for one in troubles if one.code.partition(".")[2] in BROKEN}
    repaired = [action for action in tried if action.code.partition(".")[2] in BROKEN]
    with contextlib.suppress(StoreError):
        lessons = Lessons(scope.store)
        with lessons.together():
            _review(scope, lessons, broken | {action.path for action in repaired})
            for action in tried:
                _record(scope, lessons, action, broken)
        present = {one.code: one.severity is Severity.CRITICAL for one in troubles if not one.code.startswith("risk.")}
        note_trouble(scope.store, scope.key, present, [action.code for action in repaired])


def _review(scope: Scope, lessons: Lessons, broken: set[str | None]) -> None:
    for number, path, at in lessons.on_probation(scope.key):
        has_lasted = time.time() - at > HOLD_SECONDS
        if has_lasted or str(path) in broken:
            lessons.set_held(number, has_lasted)


def _record(scope: Scope, lessons: Lessons, action: Action, broken: set[str | None]) -> None:
    journal = scope.store.journal
    entry = journal.get(int(action.id)) if action.id else None
    if action.code:
        lessons.record(
            scope.key,
            kind="repair",
            fault=action.code,
            action=action.remedy,
            succeeded=action.outcome == "applied" and action.path not in broken,
            seconds=action.seconds or 0,
            path=Path(action.path) if action.path else None,
            entry=entry.id if entry else None,
        )
        if entry and entry.state is State.UNDONE:
            lessons.set_undone(entry.id, True)
    elif entry and entry.remedy == "undo" and entry.undoes and (undone := journal.get(entry.undoes)):
        # Undoing an undo brings the repair back.
        lessons.set_undone(undone.undoes or undone.id, undone.undoes is None)
