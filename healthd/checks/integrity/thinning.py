"""Keep a file's history small, without letting churn push out the copy that matters."""

from healthd.checks.integrity.case import Case
from healthd.checks.integrity.wipes import before_shrinking

_MOST_OF_A_BUSY_FILE = 12
_BUSY_KEEPS_ONE_EVERY_SECONDS = 3600


def thin(case: Case) -> None:
    """After the state of `case` has become the newest version."""
    keep, peak = case.scope.settings.history.max_versions, before_shrinking(case)
    if case.resource.traits.busy:
        keep = min(keep, _MOST_OF_A_BUSY_FILE)
        _drop_superseded(case, peak)
    case.scope.store.versions.thin(case.resource.path, keep * 2 if peak else keep)


def _drop_superseded(case: Case, peak: int | None) -> None:
    """A busy file's version replaces the one before it, unless that was the last to hold some server or project."""
    from healthd.workspace.losses import Comparison

    versions = case.scope.store.versions
    history = versions.of(case.resource.path)
    if len(history) < 3:
        return
    newest, previous, older = history[:3]
    if previous.good:
        if not newest.good or previous.id == peak or previous.at - older.at > _BUSY_KEEPS_ONE_EVERY_SECONDS:
            return
        comparison = Comparison.of(case.resource, versions.read(previous.sha) or b"", case.state.data)
        if comparison and comparison.lost_an_entry():
            return
    elif older.good:
        # The wipe as it was first seen.
        return
    versions.drop(previous.id, previous.sha)
