"""A disk that is filling steadily."""

from collections.abc import Iterator

from healthd.checks import Check
from healthd.learning.predictions import full_disk
from healthd.model import Finding
from healthd.workspace.scope import Scope


@Check("forecast", "disk", applies=lambda scope: bool(scope.inventory.resources), interval=300, slow=True)
def check_forecast(scope: Scope) -> Iterator[Finding]:
    """The disk is not filling steadily."""
    if prediction := full_disk(scope.store, scope.root):
        yield prediction.as_finding()
