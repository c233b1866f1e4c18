"""Declare a database intended as it is."""

from collections.abc import Callable
from pathlib import Path

from healthd.databases.catalog import databases_of
from healthd.databases.findings import database_findings
from healthd.databases.records import Census
from healthd.databases.tracking import GONE, Database, save, tracked, turn_at_databases
from healthd.errors import HealthdError
from healthd.model import Finding, Kind, evidence_in
from healthd.probes.files import is_within
from healthd.store import Label
from healthd.workspace.scope import Scope


def accept(scope: Scope, path: Path, was_shown: Callable[[Finding], bool] = lambda _: True) -> list[Path]:
    """End the warnings about a database, or about all in a folder. Returns those that had one."""
    if not any(is_within(one, path) for one, _ in databases_of(scope)):
        return []
    troubled = []
    for finding in database_findings(scope):
        if (database := evidence_in(finding, Database)) and is_within(database.path, path):
            if not was_shown(finding):
                raise HealthdError(
                    "changed", f"{database.path} has changed since it was shown, so it was not accepted."
                )
            troubled.append(database)
    with turn_at_databases(scope), scope.store.db.transaction():
        for one in troubled:
            # What it held is given up, so whatever comes next is not compared with that.
            save(scope, one.path, one.record._replace(seen=Census({}), full=None, accepted=one.signature, limits=0))
            if one.signature == GONE:
                scope.store.marks.put(scope.key, one.path, Label.ACCEPTED, Kind.MISSING)
    # The new one gets its first good snapshot.
    tracked(scope)
    return [one.path for one in troubled]
