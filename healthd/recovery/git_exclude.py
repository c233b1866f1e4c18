"""Keep stand-ins out of commits, with a block of healthd's own in `.git/info/exclude`."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from healthd.probes.git import Repository
from healthd.workspace.excludes import ExcludeBlock
from healthd.workspace.scope import Scope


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
