"""Keep the sessions that a default would delete, and keep other repairs from bringing that default back."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fallbacks.editing import EditError, set_value
from fallbacks.formats import LimitError, ParseError, decode_text
from fallbacks.stand_ins import is_stand_in, mark
from healthd.documents import at, parsed
from healthd.layouts.retention import Retention
from healthd.model import Change, FileState, Finding, Kind, Proposal
from healthd.model.codes.quiet_losses import SESSIONS_EXPIRING
from healthd.probes.files import read_state
from healthd.remedies import given, remedy
from healthd.workspace.scope import Scope

KEEP = "keep-sessions"
_UNREADABLE = object()


@remedy({KEEP: "Have an agent keep its sessions for ten years. It is never automatic."}, SESSIONS_EXPIRING)
@given(Retention)
def keep_sessions(scope: Scope, finding: Finding, retention: Retention) -> Iterator[Proposal]:
    path, (keys, value) = retention.settings, retention.longer
    state = read_state(path)
    if state.kind not in (Kind.FILE, Kind.MISSING):
        return
    if data := _with_setting(retention, state.data if state.kind is Kind.FILE else None, keys, value):
        yield Proposal(
            KEEP,
            f"Set {'.'.join(keys)} to {json.dumps(value)} in {scope.show(path)}.",
            f"{retention.agent} will keep sessions for ten years, and they will go on taking up room.",
            Change.write(path, state, data),
            why_by_name="it changes how long your conversations are kept",
            recommended=False,
        )


def keeping_retention(scope: Scope, proposal: Proposal) -> Proposal:
    """Broken settings stop the deletion of sessions, so a repair that lost the user's choice would set it off.

    The choice is carried over into the repaired file. Where it cannot be, the repair has to be asked for by name.
    """
    change = proposal.change
    if change is None or change.mode_only or not (scope.is_home and scope.is_surveyed) or proposal.name == KEEP:
        return proposal
    retention = next((one for one in scope.inventory.declared(Retention) if one.settings == change.path), None)
    if retention is None or (chosen := _latest_choice(scope, retention, change.before)) is None:
        return proposal
    wanted = retention.days_in(chosen)
    left = retention.days_in(at(parsed(change.after.data, retention.format), *retention.keys))
    if (left is not None if wanted is None else (left or retention.default_days) >= wanted) or not any(
        retention.sessions.find()
    ):
        return proposal
    setting = ".".join(retention.keys)
    can_carry = wanted and change.after.kind is Kind.FILE
    if can_carry and (data := _with_setting(retention, change.after.data, retention.keys, chosen)):
        summary = f"{proposal.summary} Keep your {setting}, without which {retention.agent} deletes sessions."
        return replace(proposal, summary=summary, change=replace(change, after=replace(change.after, data=data)))
    from healthd.workspace.retention import expiring

    if not (due := expiring(scope, retention)):
        return proposal
    lost = f"your {setting}, without which {retention.agent} deletes {due.sessions:,} of your sessions within a week"
    return replace(
        proposal, why_by_name=f"it loses {lost}", lost=(*proposal.lost, lost), caveat=f"this was lost: {lost}"
    )


def _latest_choice(scope: Scope, retention: Retention, state: FileState) -> Any:
    """The setting in the newest text that can tell, broken or not. None if there was none."""
    versions = scope.store.versions
    # A value that cannot be read may be one that the user was changing, so an older one does not stand for it.
    for data in (state.data, *(versions.read(one.sha) or b"" for one in versions.of(retention.settings)[:1])):
        if isinstance(document := parsed(data, retention.format), dict):
            value = at(document, *retention.keys)
            return None if isinstance(value, dict) and retention.days_in(value) is None else value
        text = re.sub(r"(?m)^\s*//.*", "", decode_text(data))
        if found := re.search(rf'"{retention.keys[-1]}"\s*:\s*(\{{[^{{}}]*\}}|[^\s,{{}}\0]+(?=[\s,}}]))?', text):
            value = parsed((found[1] or "").encode(), retention.format)
            return _UNREADABLE if value is None else value
    return None


def _with_setting(retention: Retention, data: bytes | None, keys: tuple[str, ...], value: Any) -> bytes | None:
    """None where it cannot be set. A stand-in is empty, and stays a stand-in."""
    with contextlib.suppress(EditError, ParseError, LimitError):
        if data is not None and not is_stand_in(data):
            return set_value(data, retention.format, keys, value)
        for key in reversed(keys):
            value = {key: value}
        fresh = f"{json.dumps(value, indent=2)}\n".encode()
        return fresh if data is None else mark(fresh, retention.format)
    return None
