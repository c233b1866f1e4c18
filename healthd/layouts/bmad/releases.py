"""Where an install came from, and what it takes to rebuild it from there, whatever the version."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import format_for
from fallbacks.stand_ins import is_stand_in
from healthd.documents import parsed
from healthd.model import Resource
from healthd.probes.files import read_state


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

    release: Callable[[Path, str], Release]
    """For a root, and the tool that is to run it."""
    personas: Callable[[Path, str], list[Resource]]
    """The same, for the personas that get stand-ins when nothing can be downloaded."""


def below(archive: Archive, folder: str) -> dict[str, Shipped]:
    return {name.removeprefix(f"{folder}/"): one for name, one in archive.items() if name.startswith(f"{folder}/")}


def data_in(archive: Archive, name: str) -> bytes:
    return archive[name].data if name in archive else b""


def surviving(path: Path) -> Any:
    """What a file of the install says. A stand-in says nothing."""
    data = read_state(path).data
    return None if is_stand_in(data) else parsed(data, format_for(path.name))


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_yaml(document: object) -> bytes:
    import yaml

    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1000).encode()
