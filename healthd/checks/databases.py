"""Agents' SQLite databases."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.databases.catalog import databases_of
from healthd.model import Finding
from healthd.probes.files import exists
from healthd.store import Label
from healthd.workspace.scope import Scope


def _applies(scope: Scope) -> bool:
    """Not where all that there were are meant to be gone."""
    marks = scope.store.marks
    return any(exists(path) or Label.ACCEPTED not in marks.of(path) for path, _ in databases_of(scope))


@Check("databases", "databases", applies=_applies, timeout=90, slow=True, after_change=True)
def check_databases(scope: Scope) -> Iterable[Finding]:
    """Agents' SQLite databases are sound, and still hold their data. Each gets a snapshot when one is due."""
    from healthd.databases.findings import database_findings

    return database_findings(scope, check_databases.interval_in(scope.settings))
