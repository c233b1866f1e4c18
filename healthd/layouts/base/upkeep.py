"""What a layout declares of an agent's logs, locks and transcripts. None of them is guarded, copied or watched."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from healthd.layouts.base import patterns
from healthd.model.upkeep import Dialect

PRECEDENCE = 90


class OwnFolder(NamedTuple):
    """The agent writes here, so its user must be able to, and it is the first place to look when a disk fills."""

    path: Path


@dataclass(frozen=True)
class Files:
    folder: Path
    pattern: str

    def find(self) -> list[str]:
        return list(self.each())

    def each(self) -> Iterator[str]:
        return patterns.find(str(self.folder), patterns.split(self.pattern), lambda *_: None)


@dataclass(frozen=True)
class Disposable(Files):
    """Files that the agent never reads again."""

    what: str


class Lock(NamedTuple):
    """A folder, or a file that holds JSON with its owner's `pid` and `starttime`."""

    path: Path


class Locks(Files):
    """Lock files whose names vary."""


@dataclass(frozen=True)
class Transcripts(Files):
    """Each file's name ends in its session's id."""

    dialect: Dialect
    program: str
    """What the agent's processes are called."""
    registry: Files | None = None
    """JSON files in which running sessions give their `pid` and `sessionId`."""
