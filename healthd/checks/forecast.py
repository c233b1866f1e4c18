"""A disk that is filling steadily."""

from collections.abc import Iterator

from healthd.checks.base import Check
from healthd.model.finding import Finding
from healthd.workspace.scope import Scope


def _run(scope: Scope) -> Iterator[Finding]:
    from healthd.learning.predictions import full_disk

    if prediction := full_disk(scope.store, scope.root):
        yield prediction.as_finding()


CHECK = Check(
    "forecast",
    "disk",
    "The disk is not filling steadily.",
    _run,
    applies=lambda scope: bool(scope.inventory.resources),
    interval=300,
    slow=True,
)
