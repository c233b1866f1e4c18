"""A release that has been fetched, kept for two minutes, since many repairs in a row may need it."""

from dataclasses import dataclass, field
from pathlib import Path

from healthd.errors import HealthdError
from healthd.layouts.bmad.releases import Archive, Files, Release, Shipped
from healthd.model import sha_of
from healthd.system import clock
from healthd.workspace.scope import Memo, Scope

_CACHE: Memo["ReleaseCache | None"] = Memo(lambda: None)
_HELD_SECONDS = 120


@dataclass
class Fetched:
    release: Release
    version: str
    archive: Archive
    files: Files
    used: set[Path] = field(default_factory=set)

    @property
    def title(self) -> str:
        return f"BMAD {self.version}" if self.version else self.release.title

    def file(self, path: Path, digest: str = "") -> Shipped:
        """Where a manifest gives a digest, only bytes that have it will do."""
        own = self.files.get(path)
        if not digest or path in self.release.generated:
            found = own
        else:
            everything = [*([own] if own else []), *self.archive.values()]
            found = next((one for one in everything if sha_of(one.data).startswith(digest)), None)
        if found is None and own:
            raise HealthdError("bad_hash", f"{path.name} in {self.title} does not have the manifest's hash.")
        if found is None:
            raise HealthdError("not_in_release", f"{self.title} has no {path.name}.")
        self.used.add(path)
        return found


@dataclass
class ReleaseCache:
    fetched: dict[Path, Fetched] = field(default_factory=dict)
    """By the install's folder."""
    used_at: float = 0
    failure: HealthdError | None = None
    """The latest, so that a hundred missing files wait for a dead registry once."""
    failed_at: float = 0

    @classmethod
    def of(cls, scope: Scope) -> "ReleaseCache":
        cache = cls.if_any(scope) or cls()
        cache.used_at, _CACHE[scope] = clock.now(), cache
        return cache

    @classmethod
    def if_any(cls, scope: Scope) -> "ReleaseCache | None":
        cache = _CACHE[scope]
        if cache and clock.now() - cache.used_at < _HELD_SECONDS:
            return cache
        _CACHE[scope] = None
        return None
