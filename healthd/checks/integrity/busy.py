"""A file that its agent rewrites all the time."""

from healthd.checks.integrity.case import Case
from healthd.workspace.losses import Comparison

MOST_VERSIONS = 12
_KEEPS_ONE_EVERY_SECONDS = 3600


def drop_superseded(case: Case, peak: int | None) -> None:
    """A busy file's version replaces the one before it, unless that was the last to hold some server or project."""
    versions = case.scope.store.versions
    history = versions.of(case.resource.path)
    if len(history) < 3:
        return
    newest, previous, older = history[:3]
    if previous.good:
        if not newest.good or previous.id == peak or previous.at - older.at > _KEEPS_ONE_EVERY_SECONDS:
            return
        comparison = Comparison.of(case.resource, versions.read(previous.sha) or b"", case.state.data)
        if comparison and comparison.lost_an_entry():
            return
    elif older.good:
        # The wipe as it was first seen.
        return
    versions.drop(previous.id, previous.sha)
