"""Bring back an earlier state of a file or folder."""

import os

from fallbacks.formats import LimitError
from healthd.app.session import Session
from healthd.app.undo import finish
from healthd.checks.integrity.check_files import check_file
from healthd.errors import HealthdError
from healthd.model import Damage, Finding, Kind, Resource
from healthd.model.codes.files import BROKEN
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.recovery import undo as undoing
from healthd.recovery.settling import settle_all
from healthd.store import Version
from healthd.workspace.scope import Scope
from healthd.workspace.validity import accepted_suspects, fault_in


def restore(session: Session, name: str, number: int | None = None, *, force: bool = False) -> Action | None:
    """None if the file is that version already."""
    settle_all(session.store)
    guard, path = session.locate(name)
    scope, versions = guard.scope, session.store.versions.of(path)
    resource = scope.inventory.resources.get(str(path))
    version = next((one for one in versions if (one.good if number is None else one.id == number)), None)
    if version is None and number is None and versions and not os.path.lexists(path):
        # Its agent refused every version, and the newest is still better than no file.
        version = versions[0]
    if version is None:
        which = "good copy" if number is None else f"version {number}"
        raise HealthdError("no_copy", f"healthd has no {which} of {path}.")
    damage = None
    # Only where the suspected wipe is itself what lies there does the user ask for the version before it.
    if resource and number is None:
        newer = next(accepted_suspects(scope, resource, versions, version.seen_at), None)
        if newer and (damage := _damage_to(scope, resource)):
            version = newer
    damaged = resource is not None and _is_damaged(resource, version)
    entry = undoing.restore(scope, path, version, force=force, is_damaged=damaged, finding=damage)
    return finish(session, guard, [entry])[0] if entry else None


def _damage_to(scope: Scope, resource: Resource) -> Finding | None:
    findings = check_file(scope, resource)
    return next((one for one in findings if one.code.kind in (*BROKEN, Damage.DELETED)), None)


def _is_damaged(resource: Resource, version: Version) -> bool:
    state = read_state(resource.path)
    try:
        return state.kind is Kind.FILE and (len(state.data) * 2 < version.size or bool(fault_in(resource, state.data)))
    except LimitError:
        return False
