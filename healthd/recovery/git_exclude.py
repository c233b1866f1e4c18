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


def _exclude(scope: Scope, repository: Repository, stand_ins: list[Path]) -> None:
    file = repository.common_dir / "info" / "exclude"
    names = sorted(map(repository.relative, stand_ins))
    lines = "".join("/" + re.sub(r"([][*?\\ ])", r"\\\1", name).replace("\n", "?") + "\n" for name in names)
    start, end = (f"# healthd stand-ins {scope_id(scope.key)}: {word}\n".encode() for word in ("begin", "end"))
    block = start + os.fsencode(lines) + end if lines else b""
    was = read_state(file, follow=False).data
    if block in was and (block or start not in was):
        return
    # The stand-in's own marker still tells it from a real file, should this fail.
    with contextlib.suppress(OSError), locked(lock_for(scope.store.home, file)):
        state = read_state(file, follow=False)
        if state.kind in (Kind.FILE, Kind.MISSING) and not file.parent.is_symlink():
            head, _, rest = state.data.partition(start)
            file.parent.mkdir(exist_ok=True)
            write_atomic(file, block + head + rest.partition(end)[2], state.mode or 0o644)
            if state.owner and os.geteuid() == 0:
                os.chown(file, *state.owner)
