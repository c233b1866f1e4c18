"""How one path differs between a version in the store and the disk."""

import os
from pathlib import Path
from typing import NamedTuple

from healthd.app.comparing import Comparing
from healthd.layouts.databases import is_database
from healthd.model import FileState, Kind
from healthd.model.wording import spoken
from healthd.probes.files import exists, is_folder, modified_ns, read_state
from healthd.redact import mask, printable
from healthd.store import Version
from healthd.workspace.scope import Scope


class FileChange(NamedTuple):
    scope: Scope
    path: Path
    change: str
    """`added`, `changed` or `deleted`."""
    old: Version | None
    remarks: list[str]
    """What changed besides the content, or why that is not shown."""
    content: Comparing | None = None

    def summary(self) -> str:
        words = [self.content.summary()] if self.content and self.change == "changed" else []
        return "; ".join([*words, *self.remarks])

    def diff(self) -> str:
        remarks = "".join(f"{printable(one[0].upper() + one[1:])}.\n" for one in self.remarks)
        return remarks + (self.content.diff() if self.content else "")


def change_of(scope: Scope, path: Path, old: Version | None) -> FileChange | None:
    """None if the path is as it was."""
    if is_database(path):
        return _of_database(scope, path, old)
    now = read_state(path)
    is_gone = now.kind is Kind.MISSING and now.link is None
    if old is None and (is_gone or is_folder(path)):
        return None
    kind = "added" if old is None else "deleted" if is_gone else "changed"
    remarks = remarks_on(old, None if is_gone else now)
    content = None
    if now.kind is Kind.MISSING and not is_gone:
        remarks.append("it is a link that leads to nothing")
    elif now.kind is Kind.OTHER:
        remarks.append(f"it is {now.problem}, not a file")
    elif now.kind is Kind.UNREAD:
        remarks.append(f"it could not be compared: {now.problem}")
    elif old is None or old.sha != now.fingerprint:
        before = scope.store.versions.read(old.sha) if old else None
        if not is_gone and not scope.may_copy(os.path.realpath(path)):
            remarks.append("it leads outside the workspace or to credentials, so its content is not shown")
        elif old and before is None:
            remarks.append(f"healthd has no copy of the {old.size:,} bytes that it held")
        else:
            content = Comparing(path, scope.inventory.resources.get(str(path)), before, None if is_gone else now.data)
    return FileChange(scope, path, kind, old, remarks, content) if remarks or content else None


def change_of_link(scope: Scope, path: Path, old: str | None, new: str | None) -> FileChange:
    """For a link to a folder, or to nothing."""
    kind = "added" if old is None else "changed" if exists(path) else "deleted"
    return FileChange(scope, path, kind, None, [remark_on_link(old, new)])


def remarks_on(old: Version | None, new: Version | FileState | None) -> list[str]:
    """On the link and the mode."""
    links = old.link if old else None, new.link if new else None
    remarks = [remark_on_link(*links)] if links[0] != links[1] else []
    if old and new and old.mode is not None and new.mode is not None and old.mode != new.mode:
        remarks.append(f"mode {old.mode:o} -> {new.mode:o}")
    return remarks


def remark_on_link(old: str | None, new: str | None) -> str:
    if old is None:
        return mask(f"it is now a link to {new}")
    return mask(f"it was a link to {old}" if new is None else f"its link to {old} now leads to {new}")


def _of_database(scope: Scope, path: Path, old: Version | None) -> FileChange | None:
    if old is None:
        return FileChange(scope, path, "added", None, ["a database"]) if exists(path) else None
    if not exists(path):
        return FileChange(scope, path, "deleted", old, [f"a database, with a snapshot from {spoken(old.at)}"])
    written = max(modified_ns(path), modified_ns(Path(f"{path}-wal"))) / 1e9
    if written <= old.seen_at and all(one.sha == old.sha for one in scope.store.versions.of(path)[:1]):
        return None
    return FileChange(scope, path, "changed", old, [f"a database, written to since its snapshot from {spoken(old.at)}"])
