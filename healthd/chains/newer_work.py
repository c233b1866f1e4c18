"""What a restore would pass over: work that is newer than its copy, and that the copy lacks."""

import contextlib
import shlex
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fallbacks.chain import Candidate
from fallbacks.formats import Format, LimitError
from fallbacks.shapes import is_blank, is_cut_of, is_garbage, is_zero_filled
from fallbacks.stand_ins import is_stand_in
from healthd.model import Kind, Resource, sha_of
from healthd.probes.files import modified_ns, read_state
from healthd.probes.git import GitError
from healthd.workspace.losses import Comparison, missing_lines
from healthd.workspace.scope import Scope
from healthd.workspace.validity import copy_fault

INDEX_NOTE = "git's index"
OWN_SOURCES = ("last_good", "git", "sibling")
"""Those that hold versions of the file itself, and not another file that could serve in its place."""
# A backup that was written along with the copy is not known to be the newer of the two.
_SURELY_LATER_SECONDS = 3


class Work(NamedTuple):
    text: str
    """Names the work, and where it still is."""
    is_surely_newer: bool = True


class NewerWork:
    def __init__(self, scope: Scope, resource: Resource, candidate: Candidate) -> None:
        self._scope = scope
        self._resource = resource
        self._candidate = candidate
        self._history = scope.store.versions.of(resource.path)
        self._present = read_state(resource.path)

    def find(self, backups: Iterable[Candidate]) -> list[Work]:
        newer = [*map(Work, (*self._in_history(), *self._in_index())), *self._in_backups(backups)]
        if newer and self._present.kind is Kind.FILE and self._adds_to_candidate(self._present.data):
            newer.insert(0, Work("whatever changed since that copy"))
        return newer

    def _in_history(self) -> Iterator[str]:
        good = next((version for version in self._history if version.good), None)
        since = [version for version in self._history if good is None or version.seen_at >= good.seen_at]
        command = f"`healthd history {shlex.quote(str(self._resource.path))}`"
        for version in sorted(since, key=lambda version: -version.seen_at):
            data = self._scope.store.versions.read(version.sha)
            if data is None or version.sha == self._present.sha:
                continue
            is_broken = not version.good and self._is_broken(data)
            is_lacking = self._adds_to_candidate(data) and not self._is_superseded(data)
            if is_lacking:
                when = time.strftime("%Y-%m-%d %H:%M", time.localtime(version.at))
                what = "the broken edit" if is_broken else "the version"
                yield f"what only {what} of {when} holds, which {command} lists"
            if is_lacking or not is_broken:
                return

    def _is_superseded(self, data: bytes) -> bool:
        """git has both that version and a later one, so nothing is lost."""
        repository = self._scope.repository_of(self._resource.path)
        with contextlib.suppress(GitError):
            if repository and self._is_from_index() and (oid := repository.blob_of(data)):
                return repository.once_had(self._resource.path, oid)
        return False

    def _in_index(self) -> Iterator[str]:
        repository, path = self._scope.repository_of(self._resource.path), self._resource.path
        try:
            entry = self._scope.index_entry(path)
            if repository is None or entry is None or self._is_from_index() or entry.is_without_file:
                return
            has_moved_on = self._history and all(version.git_oid != entry.oid for version in self._history)
            if not has_moved_on and self._candidate.source != "git":
                return
            is_unreadable = bool(repository.conversion_of(path))
            data = None if is_unreadable or entry.is_link else repository.checked_out(entry.oid, path)
        except GitError:
            return
        if is_unreadable or (data is not None and data != self._present.data and self._adds_to_candidate(data)):
            yield "what only the newer copy in git's index holds"

    def _in_backups(self, backups: Iterable[Candidate]) -> Iterator[Work]:
        known = {self._present.sha, *(version.sha for version in self._history)}
        for backup in backups if self._candidate.source in OWN_SOURCES else ():
            is_unknown = sha_of(backup.data) not in known
            later_by = _written_at(backup) - self._dates_from() if is_unknown else 0
            if later_by > 0 and self._adds_to_candidate(backup.data):
                yield Work(f"what only the newer backup {backup.note} holds", later_by > _SURELY_LATER_SECONDS)
                return

    def _dates_from(self) -> float:
        """When the candidate was last known to be the file."""
        if self._candidate.source == "sibling":
            return _written_at(self._candidate)
        seen = max((version.seen_at for version in self._history), default=0.0)
        with contextlib.suppress(GitError):
            if self._is_from_index() and (entry := self._scope.index_entry(self._resource.path)):
                return max(seen, (entry.mtime_ns or 0) / 1e9)
        return seen

    def _is_from_index(self) -> bool:
        return self._candidate.note == INDEX_NOTE

    def _is_broken(self, data: bytes) -> bool:
        try:
            return (fault := copy_fault(self._scope, self._resource, data)) is not None and not fault.is_read_past
        except LimitError:
            return True

    def _adds_to_candidate(self, data: bytes) -> bool:
        resource, chosen = self._resource, self._candidate.data
        if data == chosen or is_blank(data) or is_zero_filled(data) or is_cut_of(data, chosen) or is_stand_in(data):
            return False
        if resource.format is Format.BINARY:
            return True
        # In a file of counters and caches, a changed value is no work.
        if resource.traits.busy and (comparison := Comparison.of(resource, data, chosen)):
            return any(keys[0] not in resource.traits.account_keys for keys, _ in comparison.missing)
        return not is_garbage(data) and bool(missing_lines(data, chosen))


def _written_at(backup: Candidate) -> float:
    return modified_ns(backup.origin) / 1e9 if backup.origin else time.time()
