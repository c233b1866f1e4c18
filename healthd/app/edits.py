"""What people and their programs did to the guarded files, newest first. healthd cannot know who it was."""

import heapq
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format, LimitError, format_for, parses
from healthd.app.arrivals import Arrivals
from healthd.app.comparing import Comparing
from healthd.app.file_change import remark_on_link, remarks_on
from healthd.app.selection import Selection, VersionsById
from healthd.app.session import Session
from healthd.layouts.databases import is_database
from healthd.model import Kind, Resource
from healthd.probes.files import is_credentials, is_within
from healthd.store import Version
from healthd.store.database import as_path
from healthd.store.pruning import EDITORS_SAVE_SECONDS
from healthd.workspace.validity import copy_fault

_TOGETHER_SECONDS = 2
_ONE_PASS_SECONDS = 5
_FEWEST_IN_A_GROUP = 4
# A file that is this much older than healthd's first sight of it was not added then.
_LATE_SECONDS = 3600
_VERSION_BEFORE = "(SELECT max(id) FROM versions AS other WHERE other.path = {0}.path AND other.{1} < {0}.{1})"
_IS_A_DELETION = f"(until IS NULL OR until - at >= {EDITORS_SAVE_SECONDS})"


class Edit(NamedTuple):
    at: float
    change: str
    """`added`, `changed`, `deleted`, `renamed` or `seen`."""
    paths: list[Path]
    summary: str
    version: int | None


class _Event(NamedTuple):
    at: float
    change: str
    scope: Path
    path: Path
    words: str
    """Empty for a change of content, which is put in words only if it is listed."""
    new: Version | None = None
    old: Version | None = None
    other: Path | None = None
    """The other name of a file that was renamed."""


def edits(session: Session, selection: Selection, limit: int) -> list[Edit]:
    return _Reader(session, selection).edits(limit)


class _Reader:
    def __init__(self, session: Session, selection: Selection) -> None:
        self._session, self._store, self._selection = session, session.store, selection
        self._arrivals = Arrivals(session)

    def edits(self, limit: int) -> list[Edit]:
        streams = (self._versions(), self._deletions(), self._returns(), self._links())
        groups: list[list[_Event]] = []
        growing: dict[tuple[Path, str], list[_Event]] = {}
        for event in heapq.merge(*streams, key=lambda event: -event.at):
            growing = {key: group for key, group in growing.items() if group[-1].at - event.at <= _TOGETHER_SECONDS}
            if (key := (event.scope, event.words)) in growing:
                growing[key].append(event)
            elif len(groups) < limit:
                groups.append([event])
                if event.change != "changed":
                    growing[key] = groups[-1]
            elif not growing:
                break
        lines = [part for group in groups for part in _parts(group)]
        return [self._edit(line) for line in sorted(lines, key=lambda line: -line[0].at)[:limit]]

    def _edit(self, group: list[_Event]) -> Edit:
        event, paths = group[0], sorted({one.path for one in group})
        words = event.words or self._content(event)
        if event.other:
            other = Path(os.path.commonpath([one.other for one in group if one.other]))
            words += f" {self._session.guard_of(event.scope).scope.show(other)}"
        if group[1:]:
            return Edit(event.at, event.change, paths, f"{len(paths):,} files {words}", None)
        if event.new and not event.new.good:
            words = f"{self._doubt(event, event.new)}: {words}"
        return Edit(event.at, event.change, paths, words, event.new.id if event.new else None)

    def _versions(self) -> Iterator[_Event]:
        columns = f"at, scope, path, id, {_VERSION_BEFORE.format('versions', 'id')}"
        for page in self._selection.pages("versions", columns, "id"):
            known = VersionsById(self._store.db).get([number for row in page for number in row[3:] if number])
            for at, scope, path, number, before in page:
                new, old = known.get(number), known.get(before)
                if new and (event := self._of_version(_Event(at, "", as_path(scope), as_path(path), "", new, old))):
                    yield event

    def _of_version(self, event: _Event) -> _Event | None:
        new, old = event.new, event.old
        assert new
        is_alike = old is not None and (old.sha, old.link, old.mode) == (new.sha, new.link, new.mode)
        if is_alike or self._is_ours(event) or self._is_put_before_a_wipe(new):
            return None
        if is_database(event.path):
            return event._replace(change="seen", words="snapshot taken")
        if former := self._arrivals.former_name(new):
            return event._replace(change="renamed", words="renamed from", other=former)
        if old is None and not self._arrivals.is_new(event.scope, event.path, new, new.at - _LATE_SECONDS):
            return event._replace(change="seen", words="first seen")
        if old is None or self._was_gone(event.path, old.at, new.at):
            return event._replace(change="added", words="added")
        return event._replace(change="changed")

    def _deletions(self) -> Iterator[_Event]:
        columns = f"at, scope, path, {_VERSION_BEFORE.format('deletions', 'at')}"
        for page in self._selection.pages("deletions", columns, "at", _IS_A_DELETION):
            known = VersionsById(self._store.db).get([row[3] for row in page if row[3]])
            for at, scope, path, before in page:
                event, old = _Event(at, "deleted", as_path(scope), as_path(path), "deleted"), known.get(before)
                if self._is_ours(event._replace(old=old)):
                    continue
                if (name := old and self._arrivals.next_name(old, at)) is None:
                    yield event
                elif self._selection.path and not is_within(name, self._selection.path):
                    yield event._replace(change="renamed", words="renamed to", other=name)

    def _returns(self) -> Iterator[_Event]:
        """A file that comes back as it was gets no new version."""
        then = f"at BETWEEN deletions.at AND until + {_ONE_PASS_SECONDS}"
        has_version = f"SELECT 1 FROM versions WHERE path = deletions.path AND {then}"
        condition = f"until NOT NULL AND {_IS_A_DELETION}"
        columns = f"until, scope, path, at, EXISTS ({has_version})"
        for page in self._selection.pages("deletions", columns, "until", condition):
            for until, scope, raw, at, is_changed in page:
                if not is_changed and not self._brought_back(path := as_path(raw), at, until):
                    yield _Event(until, "added", as_path(scope), path, "came back unchanged")

    def _links(self) -> Iterator[_Event]:
        events = []
        rows = [
            row for page in self._selection.pages("folder_links", "at, scope, path, until, link", "at") for row in page
        ]
        starts = {(path, at) for at, _, path, _, _ in rows}
        for at, key, raw, until, link in rows:
            scope, path, text = as_path(key), as_path(raw), os.fsdecode(link)
            if not self._journalled(path, at - _ONE_PASS_SECONDS, at):
                is_met = self._arrivals.is_in_first_look(scope, at)
                words = remark_on_link(None, text).replace("it is now", "first seen as" if is_met else "became", 1)
                events.append(_Event(at, "seen" if is_met else "changed", scope, path, words))
            if until and (raw, until) not in starts and not self._journalled(path, until - _ONE_PASS_SECONDS, until):
                events.append(_Event(until, "deleted", scope, path, "link removed"))
        yield from sorted(events, key=lambda event: -event.at)

    def _was_gone(self, path: Path, start: float, end: float) -> bool:
        query = f"SELECT 1 FROM deletions WHERE path = ? AND at BETWEEN ? AND ? AND {_IS_A_DELETION}"
        lasted = f"coalesce(until, ?3) >= ?3 - {_ONE_PASS_SECONDS}"
        return bool(self._store.db.rows(f"{query} AND {lasted}", path, start, end))

    def _journalled(self, path: Path, start: float, end: float) -> list[Any]:
        """What healthd left at the path in that time: its hash, kind, link and mode."""
        after = ", ".join(f"json_extract(details, '$.after.{name}')" for name in ("kind", "link", "mode"))
        return self._store.db.rows(
            f"SELECT after_sha, {after} FROM journal WHERE path = ? AND at BETWEEN ? AND ? AND state != 'failed'"
            " AND json_extract(details, '$.remedy') != 'accept' ORDER BY id DESC LIMIT 1",
            path,
            start,
            end,
        )

    def _is_ours(self, event: _Event) -> bool:
        """Whether healthd's last change before the event left what was then seen."""
        old, new = event.old, event.new
        start = 0 if old is None else old.at if new else old.seen_at
        for sha, kind, link, mode in self._journalled(event.path, start, event.at):
            if new is None:
                return bool(kind == Kind.MISSING)
            if kind == Kind.LINK:
                return bool(link == new.link)
            if old and (old.sha, old.link) == (new.sha, new.link):
                return bool(mode == new.mode)
            return bool(sha == new.sha)
        return False

    def _brought_back(self, path: Path, start: float, end: float) -> bool:
        """By healthd: the file itself, or a link above it."""
        if self._journalled(path, start, end):
            return True
        return any(row[1] == Kind.LINK for folder in path.parents for row in self._journalled(folder, start, end))

    def _is_put_before_a_wipe(self, version: Version) -> bool:
        """A wipe in several steps makes an earlier copy the last good one again. Nobody wrote that to the file."""
        query = "SELECT 1 FROM versions WHERE path = ? AND NOT good AND id > ? AND at < ?"
        values = Path(version.path), version.id, version.at + _ONE_PASS_SECONDS
        return version.good and not version.inode and bool(self._store.db.rows(query, *values))

    def _content(self, event: _Event) -> str:
        old, new = event.old, event.new
        assert old and new
        words = remarks_on(old, new)
        if old.sha != new.sha:
            before, after = self._store.versions.read(old.sha), self._store.versions.read(new.sha)
            # Plain text needs nothing of its layout, which takes a survey to know.
            resource = None if format_for(event.path.name) is Format.TEXT else self._resource(event)
            if before is None or after is None or is_credentials(event.path.name):
                words.insert(0, f"{old.size:,} -> {new.size:,} bytes")
            else:
                words.insert(0, Comparing(event.path, resource, before, after).summary())
        return "; ".join(words)

    def _resource(self, event: _Event) -> Resource | None:
        return self._session.guard_of(event.scope).scope.inventory.resources.get(str(event.path))

    def _doubt(self, event: _Event, version: Version) -> str:
        """Why a version is no good copy."""
        scope, data = self._session.guard_of(event.scope).scope, self._store.versions.read(version.sha)
        resource = self._resource(event)
        try:
            if data is not None and resource and copy_fault(scope, resource, data) is None:
                return "suspected wipe" if event.old else "no good copy"
            if data is not None and not parses(data, resource.format if resource else format_for(event.path.name)):
                return "broken edit"
        except LimitError:
            pass
        return "no good copy"


def _parts(group: list[_Event]) -> list[list[_Event]]:
    is_many = len({event.path for event in group}) >= _FEWEST_IN_A_GROUP
    return [group] if is_many else [[event] for event in group]
