"""Keep stand-ins out of commits, with a block of healthd's own in `.git/info/exclude`."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd.model.file_state import Kind
from healthd.probes.files import read_state
from healthd.probes.git import Repository
from healthd.store.board import scope_id
from healthd.store.locks import lock_for, locked
from healthd.workspace.scope import Scope


def exclude_stand_ins(scope: Scope, stand_ins: Iterable[Path]) -> None:
    """Make the scope's block list exactly these. With none, no trace of it is left."""
    holders = {path: scope.repository_of(path) for path in stand_ins}
    for repository in filter(Repository.is_genuine, scope.repositories):
        _exclude(scope, repository, [path for path, holder in holders.items() if holder is repository])


def exclude_ahead(scope: Scope, stand_in: Path) -> None:
    """Add one that is about to be written, so that git never sees it."""
    repository = scope.repository_of(stand_in)
    if repository in scope.repositories and repository.is_genuine():
        _exclude(scope, repository, [stand_in], keep_listed=True)


def _line_for(repository: Repository, path: Path) -> bytes:
    return os.fsencode("/" + re.sub(r"([][*?\\ ])", r"\\\1", repository.relative(path)).replace("\n", "?"))


def _exclude(scope: Scope, repository: Repository, stand_ins: list[Path], *, keep_listed: bool = False) -> None:
    wanted = {_line_for(repository, path) for path in stand_ins}
    file = repository.common_dir / "info" / "exclude"
    start, end = (f"# healthd stand-ins {scope_id(scope.key)}: {word}\n".encode() for word in ("begin", "end"))

    def edited(text: bytes) -> bytes:
        head, _, rest = text.partition(start)
        inside, _, tail = rest.partition(end)
        listed = set(filter(None, inside.split(b"\n")))
        lines = wanted | listed if keep_listed else wanted
        if lines == listed and (lines or start not in text):
            return text
        return (start + b"".join(line + b"\n" for line in sorted(lines)) + end if lines else b"") + head + tail

    was = read_state(file, follow=False).data
    if edited(was) == was:
        return
    # The stand-in's own marker still tells it from a real file, should this fail.
    with contextlib.suppress(OSError), locked(lock_for(scope.store.home, file)):
        state = read_state(file, follow=False)
        if state.kind in (Kind.FILE, Kind.MISSING) and not file.parent.is_symlink():
            file.parent.mkdir(exist_ok=True)
            write_atomic(file, edited(state.data), state.mode or 0o644)
            if state.owner and os.geteuid() == 0:
                os.chown(file, *state.owner)
