"""Add an archive's records to the store's own history. What is on this machine stays the newest."""

import collections
import heapq
import itertools
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from healthd.archive.reading import Archive
from healthd.archive.records import HOME_SCOPE, Deletion, File, Folder, FolderLink, Record
from healthd.model import FileState, Kind
from healthd.probes.files import exists, or_none
from healthd.store import Label, Store, Version, awaited
from healthd.workspace.outline import PRIVATE_FOLDERS

_CLOCKS = "import clock 1"
_BATCH_BYTES = 2 * 2**20
_OF_NO_BYTES = "0" * 64
_Record = TypeVar("_Record", File, Deletion, FolderLink)


@dataclass
class Merged:
    versions: int = 0
    """How many are new to the store."""
    missing: dict[str, str] = field(default_factory=dict)
    """The scope of each file and link that the other machine had, and this one lacks."""
    differing: list[str] = field(default_factory=list)
    """The files that both have, with other bytes."""


def merge(store: Store, archive: Archive, records: Sequence[Record]) -> Merged:
    with store.db.transaction():
        return _Merge(store, archive).run(records)


class _Merge:
    def __init__(self, store: Store, archive: Archive) -> None:
        self._store, self._db = store, store.db
        self._archive = archive
        self._now = time.time()
        self._done = Merged()
        self._new_ids: dict[int, int] = {}
        names = [row[1] for row in self._db.rows("PRAGMA table_info(versions)")]
        self._columns = ", ".join(name for name in names if name != "id")

    def run(self, records: Sequence[Record]) -> Merged:
        records = self._not_in_the_future(records)
        files, deletions = _by_path(records, File), _by_path(records, Deletion)
        self._keep_bytes(itertools.chain(*files.values()))
        known = self._store.versions.newest_of([*files])
        own = {path: self._store.versions.of(Path(path))[::-1] if path in known else [] for path in files}
        rows = [row for path, theirs in files.items() for row in self._in_order(own[path], theirs)]
        for _, one in sorted(rows, key=lambda row: row[0]):
            self._add(one) if isinstance(one, File) else self._renumber(one)
        for path, theirs in files.items():
            self._settle(own[path], theirs, deletions.get(path, []))
        for links in _by_path(records, FolderLink).values():
            self._add_links(links)
        for folder in records:
            if isinstance(folder, Folder) and not exists(folder.path):
                self._store.notes.put(Path(folder.scope), PRIVATE_FOLDERS, folder.path, folder.mode)
        return self._done

    def _not_in_the_future(self, records: Sequence[Record]) -> Sequence[Record]:
        """The other machine's clock may be ahead. The limit is noted, so that a second import finds the same times."""
        times = ("at", "seen_at", "until", "batch")
        limit = self._store.notes.get(Path(HOME_SCOPE), _CLOCKS, self._archive.sha) or self._now
        if all((getattr(one, name, 0) or 0) <= limit for one in records for name in times):
            return records
        self._store.notes.put(Path(HOME_SCOPE), _CLOCKS, self._archive.sha, limit)
        earlier = []
        for one in records:
            changes: dict[str, Any] = {name: limit for name in times if (getattr(one, name, 0) or 0) > limit}
            earlier.append(one._replace(**changes))
        return earlier

    def _in_order(self, own: list[Version], theirs: list[File]) -> list[tuple[float, File | Version]]:
        """What needs a new id, since ids are the order: the new versions, and the store's own that come after one."""
        known = {(one.at, one.size): one for one in own}
        for file in theirs:
            if (same := known.get((file.at, file.size))) and file.seen_at > same.seen_at:
                self._db.write("UPDATE versions SET seen_at = ? WHERE id = ?", file.seen_at, same.id)
        new = [file for file in theirs if (file.at, file.size) not in known]
        both: Iterable[File | Version] = heapq.merge(own, new, key=lambda one: one.at)
        later = list(itertools.dropwhile(lambda one: isinstance(one, Version), both))
        return list(zip(itertools.accumulate((one.at for one in later), max), later, strict=True))

    def _add(self, file: File) -> None:
        """Owner, inode, signature and git's id are the other machine's, so it has none."""
        sha = file.sha256
        if not file.copied and (sha in self._archive.contents or self._store.versions.read(sha) is not None):
            # It must not gain the bytes of another file, since nothing has checked where they would go.
            sha = _OF_NO_BYTES
        link = None if file.link is None else os.fsencode(file.link)
        self._db.write(
            "INSERT INTO versions (scope, path, good, sha, size, at, link, mode, inode, mtime_ns, seen_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, '0', ?, ?)",
            *(*_names(file), file.good, sha, file.size, file.at, link, file.mode, str(file.mtime_ns), file.seen_at),
        )
        self._done.versions += 1

    def _keep_bytes(self, files: Iterable[File]) -> None:
        """Also of versions that the store has, in case its copy is damaged."""
        batch, size = [], 0
        for sha in dict.fromkeys(file.sha256 for file in files if file.copied):
            batch.append(FileState(Kind.FILE, self._archive.read(sha)))
            size += len(batch[-1].data)
            if size > _BATCH_BYTES:
                self._store.versions.keep_all(batch)
                batch, size = [], 0
        self._store.versions.keep_all(batch)

    def _repeat(self, number: int) -> int:
        columns = self._columns
        return self._db.write(f"INSERT INTO versions ({columns}) SELECT {columns} FROM versions WHERE id = ?", number)

    def _renumber(self, version: Version) -> None:
        self._new_ids[version.id] = self._repeat(version.id)
        self._db.write("DELETE FROM versions WHERE id = ?", version.id)

    def _settle(self, own: list[Version], theirs: list[File], deletions: list[Deletion]) -> None:
        """Make the end of one path's history agree with what is here."""
        last, is_here = theirs[-1], exists(theirs[-1].path)
        path, known = Path(last.path), {(one.at, one.size) for one in own}
        new = [file for file in theirs if (file.at, file.size) not in known]
        is_newer = bool(new) and (not own or new[-1].at >= own[-1].at)
        # What an earlier import brought has no inode until it is seen here.
        was_seen = bool(own) and (own[-1].inode != 0 or all(file.at != own[-1].at for file in theirs))
        if was_seen and new and is_here and os.path.isfile(path):
            self._keep_newest(own[-1], new[-1] if is_newer else None)
        is_deleted = self._add_deletions(path, deletions, [one.at for one in own] + [one.at for one in new], is_here)
        was_there = all(one.until is not None for one in deletions)
        if is_here:
            if was_seen and last.copied and own[-1].sha != last.sha256 and was_there:
                self._done.differing.append(last.path)
            return
        if is_newer:
            # As if its absence had been accepted, so that the daemon neither restores it nor calls it missing.
            self._store.marks.put(Path(last.scope), path, Label.ACCEPTED, Kind.MISSING)
        if is_deleted:
            awaited.remove(self._store, Path(last.scope), last.path)
        elif is_newer:
            awaited.add(self._store, Path(last.scope), last.path)
        if was_there and (last.copied or last.link):
            self._done.missing[last.path] = last.scope

    def _keep_newest(self, own: Version, newer: File | None) -> None:
        """Or else the file here would be judged against the other machine's, and repaired from it."""
        number = self._new_ids.get(own.id, own.id)
        if newer is None:
            at = own.at
        elif (newer.sha256, newer.good) != (own.sha, own.good):
            number, at = self._repeat(number), self._now
        else:
            return
        self._db.write("UPDATE versions SET at = ?, seen_at = ? WHERE id = ?", at, self._now, number)

    def _add_deletions(self, path: Path, theirs: list[Deletion], versions: list[float], is_here: bool) -> bool:
        """A deletion ends at the next version, from either machine. Returns whether one lasts."""
        select = "SELECT scope, at, until, coalesce(batch, at) FROM deletions WHERE path = ?"
        own = {
            at: Deletion(os.fsdecode(scope), str(path), at, *rest) for scope, at, *rest in self._db.rows(select, path)
        }
        spans = {one.at: one for one in theirs}
        spans |= {at: one for at, one in own.items() if one.until is not None or at not in spans}
        lasts = False
        for at, span in spans.items():
            ends = [span.until] * (span.until is not None) + [one for one in (*versions, *spans) if one > at]
            span = span._replace(until=min(filter(None, ends), default=None))
            if span.until is None and is_here and at not in own:
                continue
            lasts |= span.until is None
            if span != own.get(at):
                self._db.write(
                    "REPLACE INTO deletions (scope, path, at, until, batch) VALUES (?, ?, ?, ?, ?)",
                    *(*_names(span), at, span.until, span.batch),
                )
        return lasts

    def _add_links(self, theirs: list[FolderLink]) -> None:
        for span in theirs:
            scope, path = Path(span.scope), Path(span.path)
            select = "SELECT at, until FROM folder_links WHERE scope = ? AND path = ?"
            own = dict(self._db.rows(select, scope, path))
            is_here, until = exists(path), span.until
            if own.get(span.at) is not None:
                continue
            if until is None and (later := [at for at in own if at > span.at]):
                until = min(later)
            elif until is None and is_here and or_none(os.readlink, span.path) != span.link:
                until = self._now
            elif until is None and is_here and None in own.values():
                continue
            if until is None and not is_here:
                end = "UPDATE folder_links SET until = ?3 WHERE scope = ?1 AND path = ?2 AND until IS NULL AND at < ?3"
                self._db.write(end, scope, path, span.at)
                awaited.add(self._store, scope, span.path)
                self._done.missing[span.path] = span.scope
            self._db.write(
                "REPLACE INTO folder_links (scope, path, at, until, link, batch) VALUES (?, ?, ?, ?, ?, ?)",
                *(scope, path, span.at, until, os.fsencode(span.link), span.batch),
            )


def _by_path(records: Iterable[Record], kind: type[_Record]) -> dict[str, list[_Record]]:
    found = collections.defaultdict(list)
    for record in records:
        if isinstance(record, kind):
            found[record.path].append(record)
    return found


def _names(record: Record) -> tuple[bytes, bytes]:
    return os.fsencode(record.scope), os.fsencode(record.path)
