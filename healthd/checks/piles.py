"""Files that an agent makes again and again: copies of a damaged one, or temporary ones that it leaks."""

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
    """No agent piles up copies of a damaged file, or temporary files."""
    for pile in scope.inventory.declared(Pile):
        found = {name: or_none(os.lstat, name) for name in pile.find()}
        # All users share the temporary folder.
        sizes = {
            name: one.st_size for name, one in found.items() if one and (pile.original or one.st_uid == os.getuid())
        }
        count, size = sum(not name.endswith(("-wal", "-shm")) for name in sizes), sum(sizes.values())
        if count < _MANY and (count < _SEVERAL or size < _MUCH_BYTES):
            continue
        files = f"{scope.show(pile.folder)}/{pile.pattern}"
        if pile.original is None:
            message = f"{pile.agent} has left {count:,} temporary files behind, which take {in_words(size)}."
            advice = f"Close {pile.agent}, and delete {files}."
        else:
            original = scope.show(pile.original)
            message = f"{pile.agent} has made {count:,} copies of a damaged {original}, which take {in_words(size)}."
            # Any of them may hold what the original has lost since, so healthd deletes none.
            advice = (
                f"Once {original} is sound and lacks nothing, delete {files}. "
                "Until then, keep at least the oldest and the newest."
            )
        yield Finding(PILED_UP, message, Path(min(sizes)), advice=advice)
