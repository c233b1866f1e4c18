"""One change to one file."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from healthd.model.file_state import FileState, Kind

OTHER_DAMAGE_PATIENCE = 30.0


@dataclass(frozen=True)
class Change:
    """Turn `before` into `after` at `target`, which is `path` with any symlink that survives resolved."""

    path: Path
    target: Path
    before: FileState
    after: FileState
    backup: Path | None = None
    """Set where the new content has to name its backup."""
    mode_only: bool = False
    source: Path | None = None
    """Set in a rename: the file or folder that becomes `target`."""

    @classmethod
    def write(cls, path: Path, before: FileState, data: bytes, like: FileState | None = None) -> "Change":
        """New content, through any symlink. A new file takes the mode and owner of `like`."""
        model = before if before.kind is Kind.FILE or like is None else like
        after = FileState(Kind.FILE, data, mode=model.mode, owner=model.owner)
        return cls(path, Path(os.path.realpath(path)), replace(before, link=None), after)

    @classmethod
    def replace_entry(cls, path: Path, before: FileState, after: FileState) -> "Change":
        """Replace or remove the name itself, leaving alone whatever it links to."""
        entry = before if before.link is None else FileState(Kind.LINK, link=before.link)
        return cls(path, Path(os.path.realpath(path.parent)) / path.name, entry, after)

    @classmethod
    def set_mode(cls, path: Path, status: os.stat_result, mode: int, owner: tuple[int, int] | None = None) -> "Change":
        """A new mode or owner. The bytes are neither read nor copied."""
        was = (status.st_uid, status.st_gid)
        before = FileState(Kind.UNREAD, mode=status.st_mode & 0o7777, owner=was, inode=status.st_ino)
        after = replace(before, mode=mode, owner=owner or was)
        return cls(path, Path(os.path.realpath(path)), before, after, mode_only=True)

    @classmethod
    def rename(cls, source: Path, path: Path) -> "Change":
        """Of a file or folder of any size, to where nothing is. The bytes are neither read nor copied."""
        unread = FileState(Kind.OTHER)
        return cls(path, Path(os.path.realpath(path.parent)) / path.name, unread, unread, source=source)
