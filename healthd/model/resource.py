"""A file that an agent depends on."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from fallbacks.formats import Format


class Role(StrEnum):
    CONFIG = "config"
    PERSONA = "persona"
    TASK = "task"
    TEMPLATE = "template"
    CHECKLIST = "checklist"
    STATE = "state"
    RESOURCE = "resource"
    """Anything else that an install needs: scripts, manifests, reference data."""


@dataclass(frozen=True, slots=True)
class Traits:
    """What a layout knows about a kind of file. One instance serves many resources."""

    needs_mapping: bool = False
    """Its owner rejects a document that parses to anything but a mapping."""
    looks_like: str = ""
    """A pattern that any real file of this kind matches, for text that no parser can judge."""
    other_names: tuple[str, ...] = ()
    """Names under which the same config may lie in the same folder."""
    minimal: str = ""
    """The template, under `templates/configs`, of a minimal config."""
    get_from: str = ""
    """How a person gets the real file back."""
    secret: bool = False
    """Credentials: checked, but never copied or restored."""
    program_written: bool = False
    """No person edits it, so a lossy salvage needs no consent. State always counts as such."""
    blocks_start: bool = False
    """It may be absent, but its agent does not start while it is broken."""
    busy: bool = False
    """Rewritten all the time, so its changes say nothing about a burst."""


@dataclass(frozen=True, slots=True)
class Resource:
    path: Path
    role: Role
    format: Format
    required: bool = False
    """The layout cannot start without it, or something still names it."""
    named_by: Path | None = None
    names: tuple[str, ...] = ()
    """What people call it, where that is not the file's name: first the short name, then titles."""
    digest: str = ""
    """The start of the SHA-256 that a manifest gives for the file as installed."""
    copies: tuple[Path, ...] = ()
    """Where the installer put further copies."""
    traits: Traits = Traits()

    @property
    def name(self) -> str:
        return self.names[0] if self.names else self.path.stem
