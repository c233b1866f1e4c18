"""Where an install came from, so that what it lacks can be fetched again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from healthd.model.resource import Resource


class Shipped(NamedTuple):
    data: bytes
    executable: bool = False
    guessed: tuple[str, ...] = ()
    """Answers given at install time that no surviving file holds, for which this has the defaults."""


Archive = Mapping[str, Shipped]
"""A release's files, by their names below its top folder."""
Files = dict[Path, Shipped]


@dataclass(frozen=True, eq=False)
class Release:
    """A layout declares one for each install."""

    major: int
    base: Path
    unpack: Callable[[Archive, str], Files]
    """From an archive and its version, every file as the installer would write it. It runs nothing."""
    supplies: Callable[[Resource], bool]
    package: str = ""
    """Its name on npm. Without one it comes from an archive or a folder."""
    version: str = ""
    """Empty where nothing in the install says."""
    archive_url: str = ""
    generated: frozenset[Path] = frozenset()
    """Files that are in no archive, because the installer makes them."""

    @property
    def title(self) -> str:
        return f"BMAD {self.version or f'v{self.major}'}"


@dataclass(frozen=True)
class Starter:
    """How a layout is set up where there is none."""

    major: int
    release: Callable[[Path, str], Release]
    """For a root, and the tool that is to run it."""
    personas: Callable[[Path, str], list[Resource]]
    """The same, for the personas that get stand-ins when nothing can be downloaded."""
