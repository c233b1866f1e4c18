"""Copies of a damaged file that an agent makes again and again."""

import os
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.layouts.runtime_files import Pile
from healthd.model import Finding
from healthd.model.codes.system import PILED_UP
from healthd.probes.disks import in_words
from healthd.probes.files import or_none
from healthd.workspace.scope import Scope

_MANY, _SEVERAL, _MUCH_BYTES = 10, 3, 100 * 2**20


@Check("piles", "disk", applies=lambda scope: bool(scope.inventory.declared(Pile)), interval=300)
def check_piles(scope: Scope) -> Iterator[Finding]:
    """No agent piles up copies of a damaged file."""
    for pile in scope.inventory.declared(Pile):
        sizes = {name: status.st_size for name in pile.find() if (status := or_none(os.lstat, name))}
        count, size = sum(not name.endswith(("-wal", "-shm")) for name in sizes), sum(sizes.values())
        if count >= _MANY or (count >= _SEVERAL and size >= _MUCH_BYTES):
            original = scope.show(pile.original)
            message = f"{pile.agent} has made {count:,} copies of a damaged {original}, which take {in_words(size)}."
            # Any of them may hold what the original has lost since, so healthd deletes none.
            advice = (
                f"Once {original} is sound and lacks nothing, delete {scope.show(pile.folder)}/{pile.pattern}. "
                "Until then, keep at least the oldest and the newest."
            )
            yield Finding(PILED_UP, message, Path(min(sizes)), advice=advice)
