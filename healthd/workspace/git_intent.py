"""Did git remove or write a file? A path that git touched is git's doing, whichever way the index ends.

The evidence is the index, the history, what the daemon saw of git's lock, and failing that the times of files.
Times fade with the next git command, so a verdict that rests on them is written down.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fallbacks.shapes import is_zero_filled
from healthd.model import FileState, Intent
from healthd.probes.files import is_within, modified_ns, nearest_folder
from healthd.probes.git import IndexEntry, Repository, blob_ids
from healthd.probes.git_activity import GitWitness, Seen, Traces
from healthd.store import Store, StoreError, Version

_TOPIC = "git intent 1"
_BY_GIT = (Seen.WITH_INDEX, Seen.WITHOUT_INDEX)
# Less than this, such as `{}`, may be a program's default as well as an old commit.
_SMALLEST_TELLING_BYTES = 40


class GitIntent:
    """For one scope. Its methods raise GitError if git cannot say."""

    def __init__(self, root: Path, key: Path, store: Store, repository_of: Callable[[Path], Repository | None]) -> None:
        self.witness = GitWitness()
        self._traces = Traces()
        self._root = root
        self._key = key
        self._store = store
        self._repository_of = repository_of
        self._behind_links: dict[Path, Repository] = {}

    def places(self, path: Path) -> Iterator[tuple[Repository, Path]]:
        """Where git may track the file: under its own name, and where links lead, as into a dotfiles repository."""
        if repository := self._repository_of(path):
            yield repository, path
        real = Path(os.path.realpath(path))
        if real == path:
            return
        if is_within(real, self._root):
            repository = self._repository_of(real)
        elif repository := Repository.holding(real.parent):
            repository = self._behind_links.setdefault(repository.git_dir, repository)
        if repository:
            yield repository, real

    def of_absence(self, path: Path, good: Version | None) -> Intent | None:
        for repository, place in self.places(path):
            if entry := repository.entry(place, self._root):
                intent = self._of_tracked(path, good, repository, place, entry)
            elif place == path:
                intent = Intent.GIT if self._left_the_index(good, repository, path) else None
                is_unordered = str(path) in self.witness.lately_changed or "doubted" in self._noted(path)
                if intent is None and is_unordered and not repository.ignores(path):
                    intent = self._in_doubt(path, repository, modified_ns(nearest_folder(path.parent)))
                # It was last seen outside the index, so that commit may have deleted it, or only untracked it.
                if not intent and good and repository.was_deleted(path, good.seen_at) and not repository.ignores(path):
                    intent = Intent.MAYBE_GIT
            else:
                is_gone = repository.is_stashed(place, good.seen_at if good else 0)
                intent = Intent.GIT if is_gone or repository.was_committed(place, None, anywhere=True) else None
            if intent:
                return intent
        return None

    def wrote(self, path: Path, state: FileState, good: Version | None, *, is_doubted: Callable[[], bool]) -> bool:
        """Whether git wrote these bytes. Where they are doubted, it is not enough that git has them."""
        stamp = [state.sha, state.mtime_ns]
        if is_zero_filled(state.data):
            return False
        if self._noted(path).get("wrote") == stamp:
            return True
        seen = self.witness.of(str(path))
        for repository, place in self.places(path):
            entry = repository.entry(place, self._root)
            is_indexed = entry is not None and _is_indexed(repository, place, entry, state)
            if entry and is_indexed and good and place == path and entry.oid != good.git_oid:
                return True
            # With no history, what a clone brought is judged like any other file.
            was_there = (
                good is not None and seen is Seen.UNKNOWN and self._traces.ended_after(repository, state.mtime_ns)
            )
            if (seen in _BY_GIT or was_there) and (is_indexed or _could_write(repository, place, entry, state)):
                self._note(path, {"wrote": stamp})
                return True
            is_known = good is not None and _is_known(repository, place, entry, state, is_indexed=is_indexed)
            if is_known and not is_doubted():
                return True
        return False

    def saw(self, entries: dict[str, IndexEntry | None]) -> None:
        """These files are there, so whatever removes one from now on is a new deletion."""
        notes = self._store.notes
        with contextlib.suppress(StoreError):
            noted, changes = notes.on(self._key, _TOPIC), {}
            for name, entry in entries.items():
                was = noted.get(name, {})
                now = {"wrote": was["wrote"]} if "wrote" in was else {}
                now |= {"beside": entry.oid} if entry and entry.is_without_file else {}
                if now != was:
                    changes[name] = now
            with self._store.db.transaction() if changes else contextlib.nullcontext():
                for name, now in changes.items():
                    notes.put(self._key, _TOPIC, name, now) if now else notes.clear(self._key, _TOPIC, name)

    def _left_the_index(self, good: Version | None, repository: Repository, path: Path) -> bool:
        # A file that was only ever staged leaves no other trace.
        if self._noted(path).get("unstaged"):
            return True
        if self.witness.of(str(path)) is Seen.WITH_INDEX and not (good and good.git_oid):
            self._note(path, {"unstaged": True})
            return True
        # One that is checked out would have been asked itself.
        if repository.is_in_submodule(path, self._root):
            return True
        if good is None:
            return repository.is_stashed(path, 0) or repository.was_committed(path, None)
        return (
            good.git_oid is not None
            or repository.is_stashed(path, good.seen_at)
            or repository.was_committed(path, good.seen_at)
        )

    def _of_tracked(
        self, path: Path, good: Version | None, repository: Repository, place: Path, entry: IndexEntry
    ) -> Intent | None:
        """The index has the file, just as after a plain `rm`."""
        if entry.skip_worktree or entry.unmerged:
            return Intent.GIT
        seen, note, stamp = self.witness.of(str(path)), self._noted(path), [entry.oid, entry.mtime_ns]
        if note.get("removed") == stamp and (entry.is_without_file or seen is not Seen.WITHOUT_GIT):
            return Intent.GIT
        gone_by = modified_ns(nearest_folder(place.parent))
        intent = None
        if entry.is_without_file:
            if seen in _BY_GIT or (good and repository.was_deleted(place, good.seen_at)):
                intent = Intent.GIT
            else:
                was_beside, went_first = note.get("beside") == entry.oid, gone_by <= modified_ns(repository.index_file)
                if went_first and not was_beside:
                    intent = Intent.GIT
                elif seen is Seen.UNKNOWN and (went_first or not was_beside):
                    intent = Intent.MAYBE_GIT
        was_locked = seen is Seen.WITHOUT_INDEX or (
            seen is Seen.UNKNOWN and self._traces.changed_files_alone(repository, gone_by)
        )
        if intent is not Intent.GIT and was_locked and repository.has_revision_without(place):
            intent = Intent.GIT
        if intent is Intent.GIT:
            self._note(path, {"removed": stamp})
        elif (
            intent is None
            and (self.witness.is_unordered or "doubted" in note)
            and repository.has_revision_without(place)
        ):
            return self._in_doubt(path, repository, gone_by)
        return intent

    def _in_doubt(self, path: Path, repository: Repository, gone_by: int) -> Intent | None:
        """Without the order of events, any git command that ended after a file went may have removed it."""
        note = self._noted(path)
        if "doubted" not in note:
            if not repository.is_locked() and modified_ns(repository.git_dir) < gone_by:
                return None
            self._note(path, {**note, "doubted": True})
        return Intent.MAYBE_GIT

    def _noted(self, path: Path) -> dict[str, Any]:
        with contextlib.suppress(StoreError):
            return self._store.notes.get(self._key, _TOPIC, str(path)) or {}
        return {}

    def _note(self, path: Path, note: dict[str, Any]) -> None:
        with contextlib.suppress(StoreError):
            self._store.notes.put(self._key, _TOPIC, str(path), note)


def _is_indexed(repository: Repository, path: Path, entry: IndexEntry, state: FileState) -> bool:
    if entry.oid in blob_ids(state.data, entry.oid):
        return True
    # No filter is run, so there git's own record of the file has to do.
    return entry.describes(state) and b"\0" * 4 not in state.data and bool(repository.conversion_of(path))


def _could_write(repository: Repository, path: Path, entry: IndexEntry | None, state: FileState) -> bool:
    """Most repositories have an empty blob, which says nothing of this path."""
    oid = repository.blob_of(state.data, entry)
    return oid is not None and (len(state.data) >= _SMALLEST_TELLING_BYTES or repository.once_had(path, oid))


def _is_known(
    repository: Repository, path: Path, entry: IndexEntry | None, state: FileState, *, is_indexed: bool
) -> bool:
    """Whether the bytes are a version that git has checked out, or that it keeps of this very path."""
    if entry and is_indexed:
        return entry.describes(state)
    oid = repository.blob_of(state.data, entry) if len(state.data) >= _SMALLEST_TELLING_BYTES else None
    # A stash that was popped is in no history any more.
    return oid is not None and ((entry is not None and entry.is_without_file) or repository.once_had(path, oid))
