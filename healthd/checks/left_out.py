"""What would be guarded but for a limit is said, so that nobody counts on a copy of it."""

from collections.abc import Iterator

from healthd.checks import Check
from healthd.layouts.declarations import LeftOut
from healthd.model import Finding
from healthd.model.codes.kept import LEFT_OUT
from healthd.workspace.scope import Scope

_MOST_NAMED = 50


@Check("left-out", "workspace", applies=lambda scope: bool(scope.inventory.declared(LeftOut)), interval=600)
def check_left_out(scope: Scope) -> Iterator[Finding]:
    """Nothing that would be guarded is past a limit of size."""
    found = [one for one in dict.fromkeys(scope.inventory.declared(LeftOut)) if not scope.inventory.ignores(one.path)]
    found = [one for one in found if one.is_partly or not scope.store.versions.knows(one.path)]
    for one in found[:_MOST_NAMED]:
        what = f"{'only part' if one.is_partly else 'no copy'} of {scope.show(one.path)}"
        yield Finding(LEFT_OUT, f"healthd keeps {what}: {one.reason}.", one.path)
    if more := found[_MOST_NAMED:]:
        message = f"{len(more):,} more files or folders are past such a limit, from {scope.show(more[0].path)} on."
        yield Finding(LEFT_OUT, message, more[0].path)
