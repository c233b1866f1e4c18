"""Put a database's snapshot in its place."""

from collections.abc import Iterator

from healthd.model import Finding, Proposal
from healthd.model.codes.databases import DATABASE_CORRUPT, DATABASE_EMPTIED, DATABASE_MISSING
from healthd.remedies import remedy
from healthd.workspace.scope import Scope

_NAME = "restore-database"


@remedy(
    {_NAME: "Replace a database with its last good snapshot, while its agent is not running."},
    DATABASE_CORRUPT,
    DATABASE_EMPTIED,
    DATABASE_MISSING,
)
def restore_database(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.databases.restoring import proposals

    return proposals(scope, finding, _NAME)
