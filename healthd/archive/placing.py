"""Work out where on this machine an archive's records belong."""

import os
from pathlib import Path
from typing import NamedTuple

from healthd.archive.bounds import Bounds, links_in, own_state
from healthd.archive.container import ArchiveError
from healthd.archive.reading import Archive
from healthd.archive.records import HOME_SCOPE, File, Record
from healthd.archive.renaming import Moves, moved, renamed
from healthd.probes.files import answers, is_credentials, is_within
from healthd.store import Store
from healthd.system import places


class Placed(NamedTuple):
    records: list[Record]
    workspaces: dict[str, str]
    """The path here of each workspace there."""
    links_left_out: list[str]
    outside: list[str]
    """The workspaces, and the folders of user-level files, that lie outside the home."""


def place(store: Store, archive: Archive, *, with_home: bool = True) -> Placed:
    """It changes nothing. Raises ArchiveError."""
    home, manifest = places.user_home(), archive.manifest
    of_home = (manifest.home, home)
    scopes = {*manifest.registered, *(one.scope for one in archive.records)} - {HOME_SCOPE}
    # A workspace is known by its real path.
    workspaces = {old: _real(moved(old, [of_home])) for old in sorted(scopes)}
    moves = {
        old: [of_home] if new == moved(old, [of_home]) else [(old, new), of_home] for old, new in workspaces.items()
    }
    wanted = (one for one in archive.records if with_home or one.scope != HOME_SCOPE)
    records = [_without_secret(_placed(one, moves.get(one.scope, [of_home]))) for one in wanted]
    links = links_in(records)
    bounds = Bounds(home, own_state(store), links, on_disk=True)
    for root in workspaces.values():
        if fault := bounds.why_forbidden(root):
            raise ArchiveError(f"the workspace {root} {fault}")
    for record in records:
        if fault := bounds.fault_in(record):
            raise ArchiveError(f"{record.path} {fault}")
        for link, target in bounds.escapes(record).items():
            if fault := bounds.why_forbidden(target):
                raise ArchiveError(f"the link {link.path} would lead {record.path} to {target}, which {fault}")
    # What only this machine's links or history take out of bounds is not the archive's fault.
    files = [one for one in records if isinstance(one, File)]
    files += [one for path in {link.path for link in links} for one in _own_files(store, path)]
    bounds.cut_links(lambda: files)
    records = list(filter(None, map(bounds.confined, records)))
    left_out = {*(moved(path, [of_home]) for path in manifest.links_left_out), *(link.path for link in bounds.cut)}
    return Placed(records, workspaces, sorted(left_out), _outside(records, home))


def _placed(record: Record, moves: Moves) -> Record:
    """A workspace that held the old home, such as `/`, may not hold the new one."""
    record = renamed(record, moves)
    is_astray = record.scope != HOME_SCOPE and not is_within(record.path, record.scope)
    return record._replace(scope=places.user_home()) if is_astray else record


def _without_secret(record: Record) -> Record:
    is_secret = isinstance(record, File) and is_credentials(os.path.basename(record.path))
    return record._replace(copied=False) if isinstance(record, File) and is_secret else record


def _own_files(store: Store, path: str) -> list[File]:
    """The user-level files that this store has there. Nothing bounds a write to those."""
    if Path(HOME_SCOPE) not in store.versions.scopes_under(Path(path)):
        return []
    versions = (one for one in store.versions.under(Path(path)) if store.versions.read(one.sha) is not None)
    return [File(HOME_SCOPE, one.path, 0, 0, one.sha, 0, True, True, None, 0, None) for one in versions]


def _real(path: str) -> str:
    return os.path.realpath(path) if answers(path) else path


def _outside(records: list[Record], home: str) -> list[str]:
    files = (one for one in records if isinstance(one, File) and not is_within(one.path, home))
    found: list[str] = []
    folders = {os.path.dirname(one.path) if one.scope == HOME_SCOPE else one.scope for one in files}
    for folder in sorted(folders, key=lambda path: path.split("/")):
        if not found or not is_within(folder, found[-1]):
            found.append(folder)
    return found
