"""A memory queue that is filling steadily."""

from collections.abc import Iterator

from healthd.checks import Check
from healthd.model import Finding
from healthd.workspace.scope import Scope


@Check("queue_forecast", "workspace", applies=lambda scope: (scope.store.home / "memory").is_dir(), slow=True)
def check_queue_forecast(scope: Scope) -> Iterator[Finding]:
    """The memory queue is not filling steadily."""
    from healthd.learning.predictions import full_queue
    from healthd.memory.backlog import fullness, queued_in

    if prediction := full_queue(scope, queued_in(scope), fullness(scope)):
        yield prediction.as_finding()
