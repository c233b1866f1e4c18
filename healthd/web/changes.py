"""What has changed since a time or a version, as HTTP gives it."""

from healthd.app.diff import diff
from healthd.app.file_change import FileChange
from healthd.app.history import timestamp
from healthd.app.session import Session
from healthd.web import arguments
from healthd.web.base import Facts

_MILLISECOND = 0.001


def changes_in(session: Session, asked: arguments.Diff) -> Facts:
    """As `healthd diff --json`. `restore_at` and each change's `version` say what /restore would put back."""
    found = diff(session, asked.path, asked.since, asked.version)
    return {
        "workspace": str(session.root),
        "path": found.path and str(found.path),
        "since": timestamp(found.since),
        # Rounded down, it could fall before the versions that were compared with.
        "restore_at": found.moment and timestamp(found.moment + _MILLISECOND),
        "changes": [_describe(one, with_diff=asked.diffs) for one in found.changes],
        "notes": found.notes,
    }


def _describe(change: FileChange, *, with_diff: bool) -> Facts:
    return {
        "path": str(change.path),
        "change": change.change,
        "summary": change.summary(),
        "version": change.old and str(change.old.id),
        "diff": change.diff() if with_diff else None,
    }
