"""Give records the paths that they have on another machine."""

from collections.abc import Sequence

from healthd.archive.records import File, FolderLink, Record
from healthd.probes.files import is_within

Moves = Sequence[tuple[str, str]]
"""Folders, each with its new path. The first that holds a path counts."""


def moved(path: str, moves: Moves) -> str:
    """What is not absolute stays as it is."""
    for old, new in moves:
        if is_within(path, old):
            return new if path == old else new.rstrip("/") + path[len(old.rstrip("/")) :]
    return path


def renamed(record: Record, moves: Moves) -> Record:
    if isinstance(record, File | FolderLink) and record.link:
        record = record._replace(link=moved(record.link, moves))
    return record._replace(scope=moved(record.scope, moves), path=moved(record.path, moves))
