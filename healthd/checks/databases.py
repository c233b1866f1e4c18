"""Agents' SQLite databases."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.databases.catalog import databases_of
from healthd.model import Finding
from healthd.workspace.scope import Scope


@Check(
    "databases", "databases", applies=lambda scope: any(databases_of(scope)), timeout=90, slow=True, after_change=True
)
def check_databases(scope: Scope) -> Iterable[Finding]:
    """Agents' SQLite databases are sound, and still hold their data. Each gets a snapshot when one is due."""
    from healthd.databases.findings import database_findings

    return database_findings(scope, check_databases.interval_in(scope.settings))
