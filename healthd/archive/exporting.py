"""Write the store's history as an archive."""

import contextlib
import hashlib
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar, cast

from healthd.archive import records
from healthd.archive.bounds import Bounds, links_in, own_state
from healthd.archive.container import CONTENTS, HISTORY, MANIFEST, SUMS, Writer, sums
from healthd.archive.records import HOME_SCOPE, Deletion, File, Folder, FolderLink, Manifest, Record
from healthd.archive.renaming import moved, renamed
from healthd.archive.snapshot import Snapshot, name_of
from healthd.errors import HealthdError
from healthd.model import sha_of
from healthd.probes.files import is_credentials
from healthd.store import Store, Versions
from healthd.system import places
from healthd.workspace.outline import PRIVATE_FOLDERS

_Record = TypeVar("_Record", bound=Record)


@dataclass
class Exported:
    files: int = 0
    versions: int = 0
    size: int = 0
    links_left_out: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each file that has a copy in the store but not in the archive, and why."""


def export(store: Store, stream: IO[bytes], *, home: bool = True) -> Exported:
    """Without `home`, the agents' user-level files are left out."""
    registered = list(map(str, store.registry.registered()))
    with contextlib.closing(Snapshot(store.db)) as snapshot:
        return _Export(snapshot, own_state(store), home).write(Writer(stream), registered)


class _Export:
    def __init__(self, snapshot: Snapshot, own: list[str], with_home: bool) -> None:
        self._db = snapshot
        self._versions = Versions(snapshot)
        self._with_home = with_home
        self._home = places.user_home()
        spelt = os.path.abspath(os.path.expanduser("~"))
        # Where $HOME is itself a link, users' links spell it that way.
        self._moves = [(self._home, self._home), (spelt, self._home)] if spelt != self._home else []
        self._done = Exported()
        self._contents_bytes = 0
        by_name = Bounds(self._home, own, set())
        linked = itertools.chain(self._files("link NOT NULL"), self._outline())
        self._bounds = Bounds(self._home, own, links_in(one for one in linked if not by_name.fault_in(one)))
        self._bounds.cut_links(self._files_behind_links)

    def write(self, writer: Writer, registered: list[str]) -> Exported:
        done = self._done
        done.links_left_out = sorted({link.path for link in self._bounds.cut})
        roots = [moved(root, self._moves) for root in registered if not self._bounds.why_forbidden(root)]
        manifest = records.manifest_bytes(
            Manifest(name_of(self._db), time.time(), self._home, roots, done.links_left_out)
        )
        writer.add(MANIFEST, manifest)
        self._db.rows("CREATE TEMP TABLE sent (sha TEXT PRIMARY KEY)")
        self._db.rows("CREATE TEMP TABLE named (path BLOB PRIMARY KEY)")
        self._db.rows("BEGIN")
        digest = hashlib.sha256()
        with tempfile.TemporaryFile() as history:
            for number, record in enumerate(self._records(writer), 1):
                history.write(line := records.line_of(record))
                digest.update(line)
                if number > records.MAX_RECORDS or history.tell() > records.MAX_HISTORY_BYTES:
                    raise _too_large(f"{records.MAX_RECORDS:,} records")
            writer.add(HISTORY, history)
        writer.add(SUMS, sums(sha_of(manifest), digest.hexdigest()))
        writer.end()
        done.size, done.files = writer.size, self._db.rows("SELECT count(*) FROM named")[0][0]
        return done

    def _records(self, writer: Writer) -> Iterator[Record]:
        """Contents go out in the order in which they came, so that the next archive has long runs in common."""
        for file in self._files():
            if fault := self._bounds.fault_in(file):
                if self._has_bytes(file):
                    self._done.left_out[file.path] = f"it {fault}"
                continue
            is_copied = file.copied and not self._bounds.escapes(file) and self._send(writer, file)
            if record := self._bounds.confined(file._replace(copied=is_copied)):
                self._done.versions += 1
                self._db.rows("INSERT OR IGNORE INTO named VALUES (?)", os.fsencode(file.path))
                yield record
        for span in self._outline():
            if not self._bounds.fault_in(span) and (record := self._bounds.confined(span)):
                yield record

    def _send(self, writer: Writer, file: File) -> bool:
        if self._db.rows("SELECT 1 FROM sent WHERE sha = ?", file.sha256):
            return True
        if file.size > records.MAX_CONTENT_BYTES:
            self._done.left_out[file.path] = f"a version is over {records.MAX_CONTENT_BYTES >> 20} MiB"
            return False
        if (data := self._versions.read(file.sha256)) is None:
            if self._versions.has(file.sha256):
                self._done.left_out[file.path] = "a version is damaged in the store"
            return False
        self._contents_bytes += len(data)
        if self._contents_bytes > records.MAX_CONTENTS_BYTES:
            raise _too_large(f"{records.MAX_CONTENTS_BYTES >> 30} GiB")
        writer.add(CONTENTS + file.sha256, data)
        self._db.rows("INSERT INTO sent VALUES (?)", file.sha256)
        return True

    def _files_behind_links(self) -> Iterator[File]:
        """Those with bytes of their own. What a workspace's link led to outside it was never copied."""
        for file in self._files():
            if self._bounds.escapes(file) and not self._bounds.fault_in(file) and self._has_bytes(file):
                others = "SELECT 1 FROM versions WHERE sha = ? AND path != ? LIMIT 1"
                if file.scope == HOME_SCOPE or not self._db.rows(others, file.sha256, os.fsencode(file.path)):
                    yield file

    def _has_bytes(self, file: File) -> bool:
        return file.copied and self._versions.read(file.sha256) is not None

    def _files(self, where: str = "1") -> Iterator[File]:
        columns = "scope, path, at, seen_at, sha, size, good, mode, mtime_ns, link"
        for scope, path, *seen, good, mode, mtime_ns, link in self._rows(columns, "versions", where, "id"):
            at, seen_at, sha, size = seen
            may_copy = not is_credentials(os.path.basename(path))
            facts = (may_copy, bool(good), mode and mode & 0o777, int(mtime_ns), link)
            yield self._named(File(scope, path, at, seen_at, sha, size, *facts))

    def _outline(self) -> Iterator[Deletion | FolderLink | Folder]:
        for row in self._rows("scope, path, at, until, coalesce(batch, at)", "deletions", "1", "at, path"):
            yield self._named(Deletion(*row))
        for row in self._rows("scope, path, at, until, link, batch", "folder_links", "link != x''", "at, path"):
            yield self._named(FolderLink(*row))
        for scope, path, mode in self._rows("scope, name, value", "notes", f"topic = '{PRIVATE_FOLDERS}'", "name"):
            yield self._named(Folder(scope, path, int(mode) & 0o777))

    def _rows(self, columns: str, table: str, where: str, order: str) -> Iterator[list[Any]]:
        for row in self._db.each(f"SELECT {columns} FROM {table} WHERE {where} ORDER BY {order}"):
            values = [os.fsdecode(value) if isinstance(value, bytes) else value for value in row]
            if self._with_home or values[0] != HOME_SCOPE:
                yield values

    def _named(self, record: _Record) -> _Record:
        return cast(_Record, renamed(record, self._moves)) if self._moves else record


def _too_large(limit: str) -> HealthdError:
    return HealthdError("limit", f"The history is over an archive's limit of {limit}. Lower `history.max_mib`.")
