"""Keep stand-ins out of commits, with a block of each scope's own in `.git/info/exclude`."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd.model import Kind
from healthd.probes.files import read_state
from healthd.probes.git import Repository
from healthd.store import StoreError, scope_id
from healthd.system.locks import lock_for, locked
from healthd.workspace.identity import identity_of
from healthd.workspace.scope import Scope

UNHIDE = "unhide-from-git"
"""The remedy that takes a path out of the block."""
_MARK = "# healthd stand-ins"


class ExcludeBlock:
    """The methods that write raise OSError. With nothing listed, no trace of the block is left."""

    def __init__(self, scope: Scope, repository: Repository) -> None:
        self._scope = scope
        self._repository = repository
        self._file = repository.common_dir / "info" / "exclude"
        self._start, self._end = _markers(scope.key)

    def paths(self) -> list[Path]:
        _, lines, _ = self._split(read_state(self._file, follow=False).data)
        return [self._repository.top / re.sub(r"\\(.)", r"\1", os.fsdecode(line)).lstrip("/") for line in sorted(lines)]

    def replace(self, paths: Iterable[Path]) -> None:
        wanted = frozenset(map(self._line_for, paths))
        self._edit(lambda _: wanted)

    def add(self, path: Path) -> None:
        self._edit(lambda lines: lines | {self._line_for(path)})

    def remove(self, path: Path) -> None:
        self._edit(lambda lines: lines - {self._line_for(path)})

    def _line_for(self, path: Path) -> bytes:
        return os.fsencode("/" + re.sub(r"([][*?\\ ])", r"\\\1", self._repository.relative(path)).replace("\n", "?"))

    def _split(self, text: bytes) -> tuple[bytes, frozenset[bytes], bytes]:
        if _MARK.encode() in text and self._start not in text:
            text = self._with_own_markers(text)
        head, _, rest = text.partition(self._start)
        inside, _, tail = rest.partition(self._end)
        return head, frozenset(filter(None, inside.split(b"\n"))), tail

    def _with_own_markers(self, text: bytes) -> bytes:
        """A workspace that has moved wrote its block under an earlier path."""
        with contextlib.suppress(StoreError):
            identity = identity_of(self._scope.store, self._scope.key)
            for path in identity.earlier if identity else ():
                start, end = _markers(Path(path))
                text = text.replace(start, self._start).replace(end, self._end)
        return text

    def _edit(self, change: Callable[[frozenset[bytes]], frozenset[bytes]]) -> None:
        def edited(text: bytes) -> bytes:
            head, listed, tail = self._split(text)
            lines = change(listed)
            if lines == listed and (lines or self._start not in text):
                return text
            block = self._start + b"".join(line + b"\n" for line in sorted(lines)) + self._end
            return (block if lines else b"") + head + tail

        file = self._file
        was = read_state(file, follow=False).data
        if edited(was) == was:
            return
        with locked(lock_for(self._scope.store.home, file)):
            state = read_state(file, follow=False)
            if state.kind in (Kind.FILE, Kind.MISSING) and not file.parent.is_symlink():
                file.parent.mkdir(exist_ok=True)
                write_atomic(file, edited(state.data), state.mode or 0o644)
                if state.owner and os.geteuid() == 0:
                    os.chown(file, *state.owner)


def _markers(key: Path) -> list[bytes]:
    return [f"{_MARK} {scope_id(key)}: {word}\n".encode() for word in ("begin", "end")]


def exclude_stand_ins(scope: Scope, stand_ins: Iterable[Path]) -> None:
    """Make the scope's block list exactly these."""
    holders = {path: scope.repository_of(path) for path in stand_ins}
    for repository in filter(Repository.is_genuine, scope.repositories):
        # The stand-in's own marker still tells it from a real file, should this fail.
        with contextlib.suppress(OSError):
            ExcludeBlock(scope, repository).replace(path for path, holder in holders.items() if holder is repository)


def exclude_ahead(scope: Scope, stand_in: Path) -> None:
    """Add one that is about to be written, so that git never sees it."""
    repository = scope.repository_of(stand_in)
    if repository in scope.repositories and repository.is_genuine():
        with contextlib.suppress(OSError):
            ExcludeBlock(scope, repository).add(stand_in)
