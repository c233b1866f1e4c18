"""Declare what is there intended."""

from collections.abc import Collection
from pathlib import Path

from healthd.app.session import Session
from healthd.checks.integrity.check_files import check_files
from healthd.errors import HealthdError
from healthd.model import Damage
from healthd.probes.files import is_within, read_state
from healthd.recovery.consent import fingerprint_of
from healthd.store import Label


def accept(session: Session, name: str, seen: Collection[str] = ()) -> list[Path]:
    """Declare the present state of a file, or of all in a folder, intended. Returns the files that had a finding.

    `seen` holds the fingerprints of the findings that were shown, if any were.
    """
    guard, path = session.locate(name)
    scope, store = guard.scope, session.store
    resources = [resource for known, resource in scope.inventory.resources.items() if is_within(known, path)]
    judged = check_files(scope, resources)
    for known, of_path in judged.items() if seen else ():
        if not any(fingerprint_of(finding) in seen for finding in of_path):
            raise HealthdError("changed", f"{known} has changed since it was shown, so nothing was accepted.")
    findings = [of_path[0] for of_path in judged.values()]
    with store.db.transaction():
        for finding in findings:
            assert finding.path is not None
            state = finding.state or read_state(finding.path)
            if finding.code.kind == Damage.WIPED:
                store.versions.add(scope.key, finding.path, state, None, copy=scope.holds(finding.path.resolve()))
            elif finding.code.kind != Damage.DATA_LOST:
                store.marks.put(scope.key, finding.path, Label.ACCEPTED, state.fingerprint)
        for one in {path, *(finding.path for finding in findings if finding.path)}:
            for label in (Label.CAVEAT, Label.BREAKER, Label.UNDONE):
                store.marks.clear(one, label)
            store.marks.put(scope.key, one, Label.RESET)
    guard.examine(slow=False)
    guard.publish()
    session.tell_daemon()
    return [finding.path for finding in findings if finding.path]
