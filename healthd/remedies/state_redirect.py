"""State that was saved elsewhere goes back to its own file, and neither side is lost."""

import os
from collections.abc import Iterator

from fallbacks.formats import Format
from fallbacks.stand_ins import is_stand_in
from healthd.model import MISSING, Change, Finding, Kind, Proposal
from healthd.model.codes import state_redirect as codes
from healthd.probes.files import read_state
from healthd.remedies import given, remedy
from healthd.state_redirect.redirects import MOVE_BACK, Redirect, can_write, redirects
from healthd.system.platform import PLATFORM
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in


@remedy(
    {MOVE_BACK: "Move state that was saved elsewhere back, merged, or else beside its own file."},
    codes.ELSEWHERE,
    codes.MEMORY_ONLY,
)
@given(Redirect)
def move_back(scope: Scope, finding: Finding, redirect: Redirect) -> Iterator[Proposal]:
    if not _is_next(scope, redirect):
        return
    path = redirect.path
    resource, own, saved = scope.inventory.resources.get(str(path)), read_state(path), read_state(redirect.file)
    if resource is None or saved.kind is not Kind.FILE or PLATFORM.is_open_for_writing(redirect.file):
        return
    if not can_write(path.parent) or own.kind not in (Kind.FILE, Kind.MISSING):
        return
    # A damaged file is repaired first, since it may hold what was not saved elsewhere.
    if own.data and fault_in(resource, own.data):
        return
    if own.kind is Kind.FILE and not os.access(path, os.W_OK):
        return
    base = redirect.base(scope)
    if not own.data or is_stand_in(own.data):
        merged: bytes | None = saved.data
    else:
        from fallbacks.merging.lines import merge_three_way

        merged = (
            None
            if base is None
            else merge_three_way(base, own.data, saved.data, is_log=resource.format is Format.JSONL)
        )
    shown = scope.show(path)
    if merged is None or fault_in(resource, merged):
        beside = redirect.beside(saved)
        summary = f"Keep what was saved elsewhere as {scope.show(beside)}, since it does not fit with {shown}."
        expected, change = (
            "Both versions will be there, for you to join.",
            Change.write(beside, MISSING, saved.data, own),
        )
    else:
        how = "back to" if merged == saved.data else "back, merged with the changes to"
        summary = f"Move the state that was saved elsewhere {how} {shown}."
        expected, change = "The file will have the latest state.", Change.write(path, own, merged)
    yield Proposal(MOVE_BACK, summary, expected, change, steps=(redirect.receipt(saved),))


def _is_next(scope: Scope, redirect: Redirect) -> bool:
    """A later one grew from an earlier one, so they go back in order."""
    waiting = (one for one in redirects(scope) if one.path == redirect.path and one.is_waiting(scope))
    return next(waiting, None) == redirect
