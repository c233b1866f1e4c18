"""The kinds of thing that an agent keys by a project's path. Only a project that has moved loads this."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.documents import json_in, parsed, table_at
from healthd.probes.files import is_folder, is_within, read_state

_CWD = re.compile(rb'"cwd": ?("(?:[^"\\\n]|\\.){1,8192}")')


class Move(NamedTuple):
    old: Path
    new: Path
    home: Path
    at: float
    """When healthd noticed it."""
    earlier: tuple[str, ...] = ()
    """Every path that the project has had."""
    reused_at: float = math.inf
    """Since when another folder is at the old path. What was written later is that one's."""
    apart: tuple[str, ...] = ()
    """The folders in it that have a move of their own."""

    def of(self, path: object) -> str | None:
        """Where a folder of the project is now. None for any other, such as a sibling whose name begins alike."""
        if not isinstance(path, str) or not is_within(path, self.old):
            return None
        if is_within(self.new, self.old) and is_within(path, self.new):
            return None
        if any(is_within(path, one) for one in self.apart):
            return None
        moved = f"{self.new}{path[len(str(self.old)) :]}"
        return moved if is_folder(moved) else None

    def may_be_named_in(self, data: bytes) -> bool:
        """It spares parsing a large file, unless the path has a character that may be escaped there."""
        is_plain = re.fullmatch(r"[\w ./-]*", str(self.old), re.ASCII)
        return not is_plain or bytes(self.old) in data.replace(b"\\/", b"/")

    def is_reused_in(self, folder: Path) -> bool:
        """Whether the agent has written there for the folder that is at the old path now."""
        return self.reused_at < math.inf and any(written >= self.reused_at for written in times_in(folder))


class Files(NamedTuple):
    """A file or folder whose name has to change. It is merged with whatever is at `target`."""

    what: str
    """For the finding, as in "2 sessions, its memory"."""
    source: Path
    target: Path


class Entries(NamedTuple):
    """Those of a table whose keys are paths."""

    what: str
    file: Path
    format: Format
    table: tuple[str, ...]
    keys: dict[str, str]
    """Each old key, with its new one."""


class Content(NamedTuple):
    """A file that has to be rewritten, or with None, removed."""

    what: str
    file: Path
    sha: str
    """Of the bytes that `data` was made from."""
    data: bytes | None


class Stuck(NamedTuple):
    """What healthd cannot move safely."""

    what: str
    advice: str


Left = Files | Entries | Content | Stuck


def table_in(file: Path, format: Format, *table: str) -> dict[str, Any]:
    return table_at(parsed(read_state(file).data, format), *table)


def entries_in(move: Move, what: str, file: Path, format: Format, *table: str) -> Iterator[Entries]:
    present = table_in(file, format, *table) if move.may_be_named_in(read_state(file).data) else {}
    if keys := {key: moved for key in present if (moved := move.of(key))}:
        yield Entries(what, file, format, table, keys)


def times_in(path: Path) -> Iterator[float]:
    """When the file, or each file in the folder, was last written."""
    below = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    for file in below if is_folder(path) else [str(path)]:
        try:
            yield os.lstat(file).st_mtime
        except OSError:
            continue


def cwd_in(transcript: Path, within_bytes: int) -> str | None:
    """The first `cwd` in it. One in a message does not count, since its quotes are escaped."""
    try:
        with open(os.open(transcript, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            head = file.read(min(within_bytes, 2**13)) or b""
            found = _CWD.search(head) or _CWD.search(head + (file.read(within_bytes - len(head)) or b""))
    except OSError:
        return None
    cwd = found and json_in(found[1])
    return cwd if isinstance(cwd, str) else None
