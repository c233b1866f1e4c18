"""Is a folder the project that healthd knew at another path? A wrong yes hands a history to a stranger.

Nothing is written in a project to mark it. The same folder is known by its inode and birth time, and keeps its trust. A
copy whose original is gone is known by its files' times, or by git's reflog or index, and has to be trusted again. A
copy with neither is not recognised.
"""

import contextlib
import os
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_layouts
from healthd.probes.files import is_within, or_none, read_state
from healthd.probes.git import Repository
from healthd.store import Store, Version
from healthd.system.deadline import entries_of, status_of
from healthd.workspace.identity import Folder, Identity, is_newer_than_history, origin_of

_MOST_COMPARED = 200
_LONGEST_REMOVAL_SECONDS = 600
_SECOND = 10**9
_TICKS = (1, 100, 1000, _SECOND)
"""How finely file systems and archives keep a file's time, in nanoseconds."""
_REMOVABLE = ("/mnt", "/media", "/run/media", "/Volumes")


class Proof(IntEnum):
    NONE = 0
    COPIED = 1
    """It holds copies of the project's own files or repository, as after a move to another file system."""
    SAME_FILES = 2
    SAME_FOLDER = 3


class Known(NamedTuple):
    """A project as the store has it."""

    key: Path
    identity: Identity | None
    """None in a history from before identities were noted."""

    @property
    def path(self) -> Path:
        return Path(self.identity.was_at) if self.identity and self.identity.was_at else self.key

    def has_left(self, store: Store) -> bool:
        """Whether its folder is surely no longer at its path."""
        identity = self.identity
        if identity and (identity.until or identity.was_at):
            return True
        try:
            there = Folder.at(self.key)
        except OSError:
            return False
        if there is None:
            return True
        return there != identity.folder if identity else is_newer_than_history(store, self.key, there)

    def may_be_unmounted(self) -> bool:
        if self.identity:
            return not os.path.ismount(self.identity.mount)
        above = next(one for one in self.key.parents if os.path.isdir(one))
        if any(is_within(self.key, one) for one in _REMOVABLE) and not _is_on_a_disk(above):
            return True
        return above != self.key.parent and not or_none(entries_of, str(above))

    def files(self, store: Store) -> dict[Path, Version]:
        """The newest version of each that it had when it was last seen whole, by its path in the project."""
        until = self.identity.until if self.identity else 0
        newest = {one.path: one for one in store.versions.in_scope(self.key) if not until or one.at < until}
        gone = {one.path: one.at for one in store.deletions.in_scope(self.key) if one.until is None}
        # A daemon sees each file go when the project does.
        went = max(gone.values(), default=0) - _LONGEST_REMOVAL_SECONDS
        paths = [path for path in newest if path not in gone] or [path for path in newest if gone[path] > went]
        own = [path for path in paths if is_within(path, self.key) and newest[path].link is None]
        return {Path(path).relative_to(self.key): newest[path] for path in own[:: len(own) // _MOST_COMPARED + 1]}


def is_same_folder(known: Known, folder: Folder) -> bool:
    return known.identity is not None and known.identity.folder == folder and folder.born_ns != 0


def proof_for(store: Store, known: Known, root: Path, folder: Folder) -> Proof:
    """That the folder at `root` is a project which has left its path."""
    files = known.files(store)
    if is_same_folder(known, folder):
        proof = Proof.SAME_FOLDER
    elif has_same_files(root, files):
        proof = Proof.SAME_FILES
    elif not known.may_be_unmounted() and _is_a_copy(known.identity, root, folder, files):
        proof = Proof.COPIED
    else:
        return Proof.NONE
    # What has been recorded at the old path since the folder was replaced would make its successor look like a copy.
    is_sure = proof is Proof.SAME_FOLDER and known.identity is not None and known.identity.until > 0
    return proof if is_sure or not is_put_back(store, known) else Proof.NONE


def is_put_back(store: Store, known: Known) -> bool:
    """Whether a copy of the project has taken its place, as from a backup. The history then stays with the path."""
    there = or_none(Folder.at, known.key)
    return there is not None and _is_a_copy(known.identity, known.key, there, known.files(store))


def has_same_files(root: Path, files: dict[Path, Version]) -> bool:
    """An inode is given out again, and a copy can keep a time, but a file with both has only been renamed."""
    statuses = ((one, or_none(status_of, root / name)) for name, one in files.items())
    # A freed inode may go to a file from the same archive, so a time in whole seconds does not count.
    same = sum(
        now is not None and (now.st_ino, now.st_mtime_ns) == (one.inode, one.mtime_ns) and one.mtime_ns % _SECOND != 0
        for one, now in statuses
    )
    return same > 0 and 2 * same >= len(files)


def _is_a_copy(identity: Identity | None, root: Path, folder: Folder, files: dict[Path, Version]) -> bool:
    origin = identity.origin if identity else ""
    # A clone's reflog begins after its folder was made.
    if origin and origin == origin_of(root) and int(origin.split()[1]) < folder.born_ns // _SECOND:
        return True
    states = {name: read_state(root / name) for name in files}
    equal = {name: one for name, one in files.items() if states[name].fingerprint == one.sha}
    if not equal or 2 * len(equal) < len(files):
        return False
    for name, one in equal.items():
        is_own = one.mtime_ns >= identity.since_ns if identity and identity.since_ns else one.mtime_ns % _SECOND != 0
        if is_own and any(states[name].mtime_ns == one.mtime_ns // tick * tick for tick in _TICKS):
            return True
    return _has_its_index(root, equal)


def _has_its_index(root: Path, files: dict[Path, Version]) -> bool:
    """A copied index still describes the files in the old place."""
    repository = Repository.at(root)
    with contextlib.suppress(OSError):
        for name, one in files.items() if repository and repository.is_genuine() else ():
            entry = repository and one.git_oid and repository.entry(root / name, root)
            if entry and (entry.mtime_ns, entry.inode) == (one.mtime_ns, one.inode % 2**32):
                return True
    return False


def is_a_stranger(store: Store, key: Path) -> bool:
    """Whether the folder that has taken a project's place is another project, and no new clone or empty shell."""
    names = {name for layout in all_layouts() for name in (*layout.markers, *layout.weak_markers)}
    versions = store.versions.in_scope(key)
    if not versions or not any(os.path.lexists(key / name) for name in names):
        return False
    seen = {(one.path, one.sha) for one in versions if one.size}
    now = {path: read_state(Path(path)) for path in {one.path for one in versions}}
    if any((path, state.fingerprint) in seen for path, state in now.items()):
        return False
    repository, oids = Repository.at(key), [one.git_oid for one in versions if one.git_oid and one.size]
    try:
        return not (repository and any(repository.read(oid) for oid in oids[-3:]))
    except OSError:
        return False


def _is_on_a_disk(folder: Path) -> bool:
    return any(os.path.ismount(one) for one in (folder, *folder.parents[:-1]))
