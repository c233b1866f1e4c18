"""What was at a path at one instant."""

import functools
import hashlib
from dataclasses import dataclass, field
from enum import StrEnum

MAX_FILE_BYTES = 32 * 2**20


def sha_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Kind(StrEnum):
    MISSING = "missing"
    FILE = "file"
    LINK = "link"
    """A symlink that was not followed."""
    OTHER = "other"
    """A folder, a FIFO, a device or a loop of links."""
    UNREAD = "unread"
    """A file whose bytes could not be read, or were not: `problem` says why."""


@dataclass(frozen=True)
class FileState:
    kind: Kind
    data: bytes = field(default=b"", repr=False)
    link: str | None = None
    """The text of the symlink at the path, if there is one."""
    mode: int | None = None
    owner: tuple[int, int] | None = None
    inode: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    problem: str = ""

    @classmethod
    def with_hash(cls, data: bytes, sha: str, mode: int | None, owner: tuple[int, int] | None) -> "FileState":
        """For bytes that have just been checked against it."""
        state = cls(Kind.FILE, data, mode=mode, owner=owner)
        vars(state)["sha"] = sha
        return state

    @functools.cached_property
    def sha(self) -> str:
        return sha_of(self.data)

    @property
    def fingerprint(self) -> str:
        """Equal for states with the same content."""
        if self.kind is Kind.FILE:
            return self.sha
        return f"link:{self.link}" if self.kind is Kind.LINK else str(self.kind)


MISSING = FileState(Kind.MISSING)
