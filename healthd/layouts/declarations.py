"""What a layout can declare beside its files. Checks pick these up by type."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from healthd.layouts.bmad.releases import Release
from healthd.layouts.databases import Databases
from healthd.layouts.load_limits import LoadLimit
from healthd.layouts.plugins import Plugins
from healthd.layouts.retention import Retention
from healthd.layouts.runtime_files import Files, Lock, OwnFolder
from healthd.layouts.traces import Traces
from healthd.mcp_entries.config import McpConfig
from healthd.model import Role

if TYPE_CHECKING:
    from healthd.layouts._json_schema import Schema


@dataclass(frozen=True)
class Reference:
    """`source` names `target`. A target that is a bare name is a program on the PATH."""

    source: Path
    target: Path
    purpose: str
    """Continues "for ...", as in "a hook"."""
    is_run: bool = False
    interpreter: str = ""
    """The program that the command hands `target` to, as it is written."""
    is_sure: bool = True
    """False where the command may not get as far as `target`, or allows for its absence."""
    inline: str = ""
    """A shell command that `source` holds itself. `target` is then `source`."""


@dataclass(frozen=True)
class WrongPrefix:
    """`source` refers to files by a prefix that misses the folder they are in."""

    source: Path
    pattern: str
    """Matches each wrong prefix."""
    right: str


class Correction(NamedTuple):
    pattern: bytes
    replacement: bytes
    fault: str
    """What is wrong, as a clause."""


@dataclass(frozen=True)
class ReleaseFault:
    """A fault that an install came with."""

    base: Path
    title: str
    correction: Correction
    files: tuple[Path, ...]
    """Those that may have it, with the installer's copies."""


@dataclass(frozen=True)
class Program:
    """A program that the agent needs on its PATH."""

    name: str
    needed_for: str


@dataclass(frozen=True)
class Listed:
    """An entry of `[[files]]` that leans on more than its own files."""

    name: str
    role: Role
    paths: tuple[Path, ...]
    folder: Path | None
    """Set if it is a folder whose files are required."""
    template: Path | None
    schema_file: Path | None
    schema: "Schema | None"
    """None if that file could not be read."""


class PreciousFolder(NamedTuple):
    """Its going is a big loss, even if it held one file: an agent's folder, a skill, a memory folder."""

    path: Path
    title: str
    """It begins a sentence, as in 'The skill "deploy"'."""
    impact: str
    """A sentence that names the agent and the consequence."""


class LeftOut(NamedTuple):
    """A file or a folder that would be guarded, were it not past a limit."""

    path: Path
    reason: str
    """A clause, as in "it has 40 MiB"."""
    is_partly: bool = False


_OfFiles = Listed | McpConfig | Reference | WrongPrefix | ReleaseFault | Program | Release | LoadLimit
Declaration = _OfFiles | PreciousFolder | LeftOut | OwnFolder | Files | Lock | Traces | Plugins | Retention | Databases
